package scrub

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// absent is the gap that a resource leaves which is not in state. Nothing was deployed with
// it, so a reference that holds one is skipped.
const absent = template.Gap + template.Gap

// nestedReference matches a reference whose own text holds another.
var nestedReference = regexp.MustCompile(`\{\{resolve:[^{}\s]*\{\{resolve:[^{}]*\}\}[^{}\s]*\}\}`)

// learn fetches the secrets that a sketched value refers to, and gives them. stored is the
// value as state has it.
func (u *unit) learn(place string, model, stored any) secrets {
	var own secrets
	for _, text := range texts(value.Unhide(model)) {
		if nestedReference.MatchString(text) {
			u.addObjection(mismatch(place))
			continue
		}
		for _, written := range references(text) {
			candidates := []string{written}
			if template.HasGap(written) {
				candidates = u.completions(place, written, stored)
			}
			for _, reference := range candidates {
				if s, ok := u.fetch(place, reference); ok {
					own = own.with(s)
				}
			}
		}
	}
	u.secrets = u.secrets.with(own...)
	return own
}

// completions finds what a reference with a gap was when it was deployed, if state says so.
func (u *unit) completions(place, written string, stored any) []string {
	var all []string
	for _, text := range texts(stored) {
		all = append(all, references(text)...)
	}
	fits := regexp.MustCompile("^" + wildcards(written) + "$")
	all = slices.DeleteFunc(all, func(reference string) bool { return !fits.MatchString(reference) })
	wasDeployed := len(texts(stored)) > 0 && !strings.Contains(written, absent)
	masked := slices.Contains(texts(stored), value.Mask)
	if len(all) == 0 && wasDeployed && !masked {
		u.addFinding(events.Unchecked, place,
			"a reference is built from a value that is not known, so its secret cannot be looked for", passParameters)
	}
	return all
}

func mismatch(place string) *events.Problem {
	return fault.New(fault.ScrubSecretTokenScanMismatch, "Check the {{resolve:...}} expressions there.",
		"a reference in %s cannot be told apart from the text around it", place)
}

// fetch gives a reference's secret. It reports false for a public parameter, and for a failure.
func (u *unit) fetch(place, reference string) (secret, bool) {
	ref, err := value.ParseReference(reference)
	if err != nil {
		u.addObjection(mismatch(place))
		return secret{}, false
	}
	got := u.resolve(u.id.Region, ref)
	foreign := ref.Region != "" && ref.Region != u.id.Region
	switch {
	case got.public:
		return secret{}, false
	case got.err != nil && foreign:
		u.addObjection(fault.New(fault.ScrubCrossRegionSecretUnresolved,
			"Check that it exists in "+ref.Region+", and that the deploy role may read it there.",
			"%s", fault.List(got.err, "")[0].Message))
	case got.err != nil:
		u.addFinding(events.Unchecked, reference, fault.List(got.err, "")[0].Message,
			"Check that it exists, and that the deploy role may read it.")
	case foreign && value.HasReference(got.plain):
		u.addObjection(fault.New(fault.ScrubSecretResolutionReintroducedToken, "Refer to the inner secret directly.",
			"the value of %s is itself a reference, whose region cannot be known", reference))
	default:
		got.common = u.isCommonWord(got.plain)
		return got.secret, got.plain != ""
	}
	return secret{}, false
}

// isCommonWord reports whether a text is a word in lower case that the template or the stack's name has too.
func (u *unit) isCommonWord(text string) bool {
	if strings.TrimFunc(text, unicode.IsLower) != "" {
		return false
	}
	if u.templateText == "" {
		u.templateText = strings.ToLower(u.id.Name + token.ReplaceAllString(string(u.tree.Template.Redacted()), ""))
	}
	return strings.Contains(u.templateText, text)
}

// fetched is the answer for one reference.
type fetched struct {
	secret
	public bool
	err    error
}

// resolve asks once for each reference, also if that fails.
func (s *Scrubber) resolve(region string, ref value.Reference) fetched {
	key := regional{region, ref.Text}
	got, ok := s.fetched[key]
	if ok {
		return got
	}
	if ref.Service == value.SSM {
		found, err := s.parameter(region, strings.TrimSuffix(ref.ID+":"+ref.Version, ":"))
		got.err = err
		got.public = err == nil && !found.Secure
		got.plain, _ = value.Text(found.Value)
	}
	if !got.public && got.err == nil {
		var plain string
		plain, got.err = s.World.Secret(region, ref)
		got.secret = newSecret(ref.Text, plain)
	}
	s.fetched[key] = got
	return got
}

// reveal is a text as AWS received it. It reports false if a reference cannot be fetched.
func (s *Scrubber) reveal(region, text string) (string, bool) {
	r := value.Revealer{Fetch: func(ref value.Reference) (string, error) {
		if template.HasGap(ref.Text) {
			return "", errUnknown
		}
		got := s.resolve(region, ref)
		return got.plain, got.err
	}}
	out, err := r.Reveal(value.Object{"": text})
	plain, _ := out[""].(string)
	return plain, err == nil
}

func references(text string) []string {
	var all []string
	for _, t := range tokensOf(text) {
		if value.HasReference(text[t[0]:t[1]]) {
			all = append(all, text[t[0]:t[1]])
		}
	}
	return all
}

// texts lists the strings in a value, in a fixed order.
func texts(v any) []string {
	var all []string
	value.Any(v, func(leaf any) bool {
		if s, ok := leaf.(string); ok {
			all = append(all, s)
		}
		return false
	})
	slices.Sort(all)
	return all
}

// wildcards is a pattern for a text in which each gap stands for anything.
func wildcards(text string) string {
	return strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(text, template.Gap)), template.Gap, "(?s:.*)")
}
