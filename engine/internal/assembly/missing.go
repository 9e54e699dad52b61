package assembly

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/events"
)

const maxLookups = 2000

// Lookup is a context value that the app asked for and did not get. It went on with a dummy value.
type Lookup struct {
	Key      string          `json:"key"`
	Provider string          `json:"provider"`
	Props    json.RawMessage `json:"props,omitempty"`
	// StandIn is stackrun's own mark: the app did get a value, which a rehearsal made up.
	StandIn bool `json:"standIn,omitempty"`
}

// Failure is the text of an error that the app is handed in the place of a value. It puts that on each construct
// that asks for the key, which tells for certain which stacks do.
func (l Lookup) Failure(reason string) string {
	return "the lookup " + l.Key + " has no value: " + reason
}

// noteMissing adds a stage's lookups to the assembly's, and gives their keys.
func (a *Assembly) noteMissing(lookups []Lookup) (map[string]bool, error) {
	keys := map[string]bool{}
	for _, l := range lookups {
		keys[l.Key] = true
		if !slices.ContainsFunc(a.Missing, func(known Lookup) bool { return known.Key == l.Key }) {
			a.Missing = append(a.Missing, l)
		}
		if len(a.Missing) > maxLookups {
			return nil, fault.New(fault.LimitExceeded, "Split the app.", "the app misses over %d context values", maxLookups)
		}
	}
	return keys, nil
}

const ssmDummy = "dummy-value-for-"

// dummiesOf has the values with which aws-cdk-lib goes on, by provider.
var dummiesOf = map[string][]string{
	"availability-zones":     {"dummy1a", "dummy1b", "dummy1c"},
	"vpc-provider":           {"vpc-12345", "s-12345", "s-67890", "p-12345", "p-67890", "1.2.3.4/5", "dummy1a", "dummy1b"},
	"hosted-zone":            {"DUMMY"},
	"ami":                    {"ami-1234"},
	"security-group":         {"sg-12345678"},
	"key-provider":           {"1234abcd-12ab-34cd-56ef-1234567890ab"},
	"load-balancer":          {"my-load-balancer", "Z3DZXE0EXAMPLE", "sg-1234", "vpc-12345"},
	"load-balancer-listener": {"my-load-balancer", "sg-123456789012"},
	"cc-api-provider":        {"DUMMY_ARN", "TESTARN", "TESTADDRESS", "TESTREADERADDRESS", "TESTID", "pl-xxxxxxxx"},
}

func dummyPattern() *regexp.Regexp {
	choices := []string{ssmDummy + `[\w./:-]*\w`}
	for _, dummies := range dummiesOf {
		for _, dummy := range dummies {
			choices = append(choices, regexp.QuoteMeta(dummy))
		}
	}
	return regexp.MustCompile(`\b(?:` + strings.Join(choices, "|") + `)\b`)
}

var anyDummy = dummyPattern()

func (l *loader) noteDummies(data []byte) {
	if !slices.ContainsFunc(l.stack.assembly.Missing, func(missing Lookup) bool { return !missing.StandIn }) {
		return
	}
	if l.dummies == nil {
		l.dummies = map[string]bool{}
	}
	for _, dummy := range anyDummy.FindAll(data, -1) {
		l.dummies[string(dummy)] = true
	}
}

// asked is a lookup, with the props that tell who may have asked for it.
type asked struct {
	Lookup                                        `json:"-"`
	Account, Region, LookupRoleArn, ParameterName string
	IgnoreErrorOnMissingContext                   bool
}

// isFrom reports whether a stack's environment is the lookup's. One for another region still names its stack's role.
func (q asked) isFrom(s *Stack) bool {
	inRegion := q.Region == "" || s.Region == q.Region || s.Region != "" && strings.HasSuffix(q.LookupRoleArn, "-"+s.Region)
	return inRegion && (q.Account == "" || s.Account == q.Account)
}

// failureIn gives the error that the app has put on a stack for the lookup, or is empty.
func (q asked) failureIn(c *Contents) string {
	start := q.Failure("")
	if i := slices.IndexFunc(c.Errors, func(text string) bool { return strings.Contains(text, start) }); i >= 0 {
		return c.Errors[i]
	}
	return ""
}

func (q asked) showsIn(c *Contents) bool {
	if q.Provider != "ssm" {
		return slices.ContainsFunc(dummiesOf[q.Provider], func(dummy string) bool { return c.dummies[dummy] })
	}
	for dummy := range c.dummies {
		if strings.HasPrefix(dummy, ssmDummy+q.ParameterName) { // the app may have appended to it
			return true
		}
	}
	return false
}

// suspects are the stacks that may have asked: those of the lookup's stage and environment, or else any.
func (q asked) suspects(all []*Stack) []*Stack {
	return narrow(narrow(all, q.isFrom), func(s *Stack) bool { return s.missingContext[q.Key] })
}

// narrow keeps the stacks that pass a test, unless none does.
func narrow(stacks []*Stack, passes func(*Stack) bool) []*Stack {
	if kept := slices.DeleteFunc(slices.Clone(stacks), func(s *Stack) bool { return !passes(s) }); len(kept) > 0 {
		return kept
	}
	return stacks
}

// needers are the stacks that need a lookup. A manifest does not say, so they are those that show its failure or its
// dummy value, or else all suspects. An app may only test an optional value, so that one's dummy clears nobody.
func (q asked) needers(all []*Stack, loaded map[*Stack]*Contents) []*Stack {
	failed := func(s *Stack) bool { return q.failureIn(loaded[s]) != "" }
	suspects := q.suspects(all)
	if q.IgnoreErrorOnMissingContext && !slices.ContainsFunc(suspects, failed) {
		return suspects
	}
	return narrow(suspects, func(s *Stack) bool { return failed(s) || q.showsIn(loaded[s]) })
}

// MissingContext gives a problem, with the advice next, for each lookup that one of the stacks needs and lacks.
func (a *Assembly) MissingContext(stacks []*Stack, next string) ([]events.Problem, error) {
	var lookups []asked
	for _, l := range a.Missing {
		if q := (asked{Lookup: l}); !l.StandIn {
			_ = json.Unmarshal(l.Props, &q) // without props, any stack may have asked
			lookups = append(lookups, q)
		}
	}
	if len(lookups) == 0 {
		return nil, nil
	}
	loaded, err := a.loadAll()
	if err != nil {
		return nil, err
	}
	needs := map[*Stack][]asked{}
	for _, q := range lookups {
		for _, s := range q.needers(a.Stacks, loaded) {
			needs[s] = append(needs[s], q)
		}
	}
	var problems []events.Problem
	for _, s := range stacks {
		needed := needs[s]
		if len(needed) == 0 { // the app may have handed it another stack's dummy value
			needed = slices.DeleteFunc(slices.Clone(lookups), func(q asked) bool { return !q.showsIn(loaded[s]) && q.failureIn(loaded[s]) == "" })
		}
		for _, q := range needed[:min(len(needed), maxListed-len(problems))] {
			text := cmp.Or(q.failureIn(loaded[s]), "it was synthesized with a dummy value for the lookup "+q.Key)
			problem := fault.New(fault.ContextMissing, next, "%.2000s", text)
			problem.Stack = s.Name
			problems = append(problems, *problem)
		}
	}
	return problems, nil
}

// loadAll takes a stack that is malformed for an empty one. That is reported if it is selected.
func (a *Assembly) loadAll() (map[*Stack]*Contents, error) {
	loaded := map[*Stack]*Contents{}
	for _, s := range a.Stacks {
		contents, err := s.Load()
		if err != nil && !fault.Coded(err) {
			return nil, err
		}
		loaded[s] = cmp.Or(contents, &Contents{})
	}
	return loaded, nil
}

// UnfinishedRehearsal is the file that lies in an assembly's folder while the app writes stand-ins into it.
const UnfinishedRehearsal = "stackrun-rehearsal.txt"

// RefuseStandIns is the error of using for real an assembly that a rehearsal has made.
func (a *Assembly) RefuseStandIns() error {
	const next = "Run `stackrun synth` without --local, and use the assembly that it makes."
	if i := slices.IndexFunc(a.Missing, func(l Lookup) bool { return l.StandIn }); i >= 0 {
		return fault.New(fault.ContextStandIns, next, "the assembly is from a rehearsal, which made up the answer to %.500s", a.Missing[i].Key)
	}
	switch _, err := a.read(UnfinishedRehearsal, maxRequestBytes); {
	case fault.Is(err, fault.MissingFile):
		return nil
	case err != nil:
		return err
	}
	return fault.New(fault.ContextStandIns, next, "the assembly holds %s, from a rehearsal that was cut short", UnfinishedRehearsal)
}

// Template gives a stack's own template as compact JSON.
func (s *Stack) Template() ([]byte, error) {
	contents, err := s.Load()
	if err != nil {
		return nil, err
	}
	return s.assembly.readTemplate(contents.Tree.File)
}
