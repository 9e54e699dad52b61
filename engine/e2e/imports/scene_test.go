package imports

import (
	"context"
	"encoding/json"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// scene is resources that a test makes with plain SDK calls, and a template of them. In its
// texts, ${n} is a unique name and ${X} the id of resource X. In a template, <<a~b>> is a
// value that starts as a and is updated to b, and &X and &X.Y are a Ref and an Fn::GetAtt.
type scene struct {
	*rig.Rig
	cfg   aws.Config
	name  string
	vars  map[string]string
	parts []part
	// stays names the resources that a destroy leaves, or that moto still shows after one.
	stays []string
	// unkept names those whose update moto cannot keep. It must still be sent.
	unkept []string
}

type part struct {
	logicalID, typ, props string
	given, stored         string // given is empty for one that is found without an id
}

func newScene(t *testing.T, options ...rig.Option) *scene {
	r := rig.New(t, options...)
	return &scene{Rig: r, cfg: r.Cloud.Config, name: "S" + rig.Unique(), vars: map[string]string{
		"n": "n" + rig.Unique(), "account": r.Cloud.Account, "here": rig.Region + ":" + r.Cloud.Account,
	}}
}

var (
	variable  = regexp.MustCompile(`\$\{(\w+)\}`)
	changing  = regexp.MustCompile(`<<(.*?)~(.*?)>>`)
	attribute = regexp.MustCompile(`&(\w+)\.([\w.]+)`)
	reference = regexp.MustCompile(`&(\w+)`)
)

func (s *scene) fill(text string) string {
	return variable.ReplaceAllStringFunc(text, func(v string) string {
		known, ok := s.vars[v[2:len(v)-1]]
		if !ok {
			s.T.Fatalf("%s is not set", v)
		}
		return known
	})
}

// do makes one SDK call, and gives the text at a dotted path of its output.
func do[In, Out, O any](s *scene, call func(context.Context, *In, ...func(*O)) (*Out, error), input string, path ...string) string {
	s.T.Helper()
	in := new(In)
	d := json.NewDecoder(strings.NewReader("{" + s.fill(input) + "}"))
	if d.DisallowUnknownFields(); d.Decode(in) != nil {
		s.T.Fatalf("%s is no %T", input, in)
	}
	out, err := call(s.T.Context(), in)
	if err != nil {
		s.T.Fatal(err)
	} else if len(path) == 0 {
		return ""
	}
	var v any
	rig.Must(0, value.Decode(rig.Must(json.Marshal(out)), &v))
	for key := range strings.SplitSeq(path[0], ".") {
		if i, err := strconv.Atoi(key); err == nil {
			v = v.([]any)[i]
		} else {
			v = value.Get(v, key)
		}
	}
	text, _ := value.Text(v)
	return text
}

// add adds a resource that is imported by one id, and stored under another.
func (s *scene) add(logicalID, typ, props, given, stored string) {
	s.vars[logicalID] = s.fill(stored)
	s.parts = append(s.parts, part{logicalID, typ, props, s.fill(given), s.vars[logicalID]})
}

// named adds a resource that is found without an id.
func (s *scene) named(logicalID, typ, props, stored string) { s.add(logicalID, typ, props, "", stored) }

// given adds a resource that is imported by its stored id.
func (s *scene) given(logicalID, typ, props, id string) { s.add(logicalID, typ, props, id, id) }

func (s *scene) members(side string) []string {
	var all []string
	for _, p := range s.parts {
		props := attribute.ReplaceAllString(changing.ReplaceAllString(s.fill(p.props), side), `{"Fn::GetAtt": ["$1", "$2"]}`)
		all = append(all, member(p.logicalID, p.typ, "%s", reference.ReplaceAllString(props, `{"Ref": "$1"}`)))
	}
	return all
}

func (s *scene) app() fs.FS { return stack(s.name, s.members("$1")...) }

// importAll imports the scene, and checks each record's id and route.
func (s *scene) importAll() result {
	s.T.Helper()
	request := hybrid()
	for _, p := range s.parts {
		if p.given != "" {
			request.Resource[p.logicalID] = p.given
		}
	}
	out := imported(s.Rig, s.app(), request)
	for _, row := range out.plan.Imports {
		if row.Outcome != events.Imported {
			s.T.Errorf("%s is %s: %s", row.Key, row.Outcome, row.Reason)
		}
	}
	out.exits(0)
	for _, p := range s.parts {
		record := s.Record(s.name, p.logicalID)
		same(s.T, p.logicalID, []any{record.PhysicalID, record.ProvisionedBy}, []any{p.stored, events.SDK})
	}
	same(s.T, "changes in AWS", s.Changes(), nil)
	unchanged(s.Rig, s.app())
	return out
}

// live takes the scene through an import, a second one by the recorded mapping, an update and a destroy.
func (s *scene) live() {
	s.T.Helper()
	out, again := s.importAll(), with(force)
	same(s.T, "warnings", out.Warnings, nil)
	for _, row := range out.plan.Imports {
		again.Resource[row.Key] = row.MappingID
	}
	before := s.State(s.name).Resources
	imported(s.Rig, s.app(), again).exits(0)
	for logicalID, record := range before {
		same(s.T, logicalID+" after a second import", s.Record(s.name, logicalID), record)
	}

	updated := stack(s.name, s.members("$2")...)
	run, was := s.Deploy(updated), map[string]*state.Record{}
	for _, p := range s.parts {
		was[p.logicalID] = s.Record(s.name, p.logicalID)
		sent := slices.ContainsFunc(run.Operations, func(op events.Operation) bool { return op.LogicalID == p.logicalID && op.Action != "record" })
		if sent != changing.MatchString(p.props) || !before[p.logicalID].Same(was[p.logicalID]) {
			s.T.Errorf("%s is now %s, after %+v", p.logicalID, was[p.logicalID].PhysicalID, run.Operations)
		}
	}
	// An update drops the baseline, so this holds AWS against the new template.
	drifted := rig.Must(s.Engine.Drift(s.T.Context(), events.Request{Stacks: []string{s.name}}))[0].Drifted
	// What that leaves out is not judged, as moto fills it in otherwise than AWS.
	holdsTheDeclared := func(d events.ResourceDrift) bool {
		return !d.Gone && !slices.ContainsFunc(d.Differences, func(c events.PropertyChange) bool {
			property, _, _ := strings.Cut(c.Path, ".")
			return was[d.LogicalID].Properties[property] != nil
		})
	}
	isExcused := func(d events.ResourceDrift) bool {
		return slices.Contains(s.unkept, d.LogicalID) || holdsTheDeclared(d)
	}
	same(s.T, "drift", slices.DeleteFunc(drifted, isExcused), []any{})

	s.Destroy(updated)
	for logicalID, record := range was {
		if slices.Contains(s.stays, logicalID) {
			continue
		}
		if _, exists := s.Live(record); exists {
			s.T.Errorf("%s survived a destroy", logicalID)
		}
	}
}
