package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

const testAccount, testRegion = "111122223333", "us-east-1"

var appID = state.ID{Name: "App", Region: testRegion}

// world is a Facts that answers from memory, and notes the questions that would cost a call to AWS.
type world struct {
	states state.Tree

	deleteFirst bool // the registry says of every type that it is deleted before its replacement is made
	taken       bool // someone holds every name
	gone        bool // no recorded resource exists
	holdsData   bool
	unreachable bool // looking at a resource fails

	mu    sync.Mutex
	asked []string
}

// testGaps are the properties that the world's SDK providers cannot send. FifoQueue is create-only.
var testGaps = []string{"DelaySeconds", "FifoQueue"}

func (w *world) note(parts ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.asked = append(w.asked, strings.Join(parts, " "))
}

func (w *world) look(answer bool, question ...string) (bool, error) {
	w.note(question...)
	if w.unreachable {
		return false, errors.New("no answer")
	}
	return answer, nil
}

func (w *world) Type(_, name string) *catalog.Type {
	w.note("type", name)
	t := *catalog.Lookup(name)
	t.DeleteThenCreate = t.DeleteThenCreate || w.deleteFirst
	return &t
}

func (w *world) Gaps(typ string, props value.Object) (gaps []string, provided bool) {
	if t := catalog.Lookup(typ); !t.Known || t.Custom || typ == "AWS::Athena::WorkGroup" {
		return nil, false
	}
	return slices.DeleteFunc(slices.Clone(testGaps), func(key string) bool { return props[key] == nil }), true
}

func (w *world) Check(_ string, route events.Route, props value.Object) error {
	if props["Misspelt"] != nil && route == events.SDK {
		return errors.New("it has no property Misspelt")
	}
	return nil
}

func (w *world) Attribute(_ state.ID, _ string, r *state.Record, name string) (any, error) {
	return r.PhysicalID + "." + name, nil
}

func (w *world) Exists(_ state.ID, logicalID string, _ *state.Record) (bool, error) {
	return w.look(!w.gone, "exists", logicalID)
}

func (w *world) Taken(_ state.ID, logicalID string, r *state.Record) (bool, error) {
	return w.look(w.taken, "taken", logicalID, string(r.ProvisionedBy))
}

func (w *world) CloudFormationStatus(state.ID) string                  { return "" }
func (*world) OutsideLinks(*state.Stack, string) ([]state.Link, error) { return nil, nil }

func (*world) SecretVersion(string, value.Reference) SecretVersion { return SecretVersion{} }

func (w *world) Upserts(string) bool { return false }

func (w *world) Occupants(state.ID, string, *state.Record) (map[string]string, error) {
	return nil, nil
}

func (w *world) HoldsData(_ state.ID, r *state.Record) (bool, error) {
	return w.look(w.holdsData, "holds", r.PhysicalID)
}

func (w *world) Resolves(_ string, ref value.Reference) error {
	_, err := w.look(true, "resolves", ref.ID)
	return err
}

func (w *world) States() ([]*state.Stack, error) {
	w.note("states")
	var all []*state.Stack
	for _, id := range w.states.IDs() {
		all = append(all, w.states[id])
	}
	return all, nil
}

func (w *world) Damaged() []state.Damage                      { return nil }
func (w *world) IndexedExporter(_, _ string) (state.ID, bool) { return state.ID{}, false }
func (w *world) Reveal(_, name string) (string, error)        { return name, nil }

func (w *world) Export(region, name string) (Found, error) {
	for id, s := range w.states {
		if v, ok := s.Export(name); ok {
			return Found{Value: v, Source: id}, nil
		}
	}
	return Found{}, MissingExport(region, name)
}

func (w *world) StackOutput(o template.StackOutput) (Found, error) {
	if s := w.states[state.ID{Name: o.Stack, Region: o.Region}]; s != nil {
		return Found{Value: s.Outputs[o.Output], Source: s.ID()}, nil
	}
	return Found{}, MissingOutput(o)
}

func (w *world) CanSnapshot(*state.Record) bool              { return false }
func (w *world) HasImage(_, _, _ string) (bool, error)       { return true, nil }
func (w *world) Simulated() bool                             { return false }
func (w *world) AZs(region string) (Found, error)            { return Found{Value: []any{region + "a"}}, nil }
func (w *world) SSM(_, _ string) (Found, error)              { return Found{Value: "30"}, nil }
func (w *world) Query(string, template.Query) (Found, error) { return Found{}, nil }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// synth makes an assembly of lines "<logical id> <type> <properties> [<attributes>]". An output has the type
// "output". A line "== <stack>" begins another stack than App, which is nested if its name has a "~".
func synth(t *testing.T, text string) *assembly.Assembly {
	t.Helper()
	templates, name := map[string]map[string]value.Object{}, appID.Name
	for line := range strings.Lines(strings.TrimSpace(text)) {
		words := strings.SplitN(strings.TrimSpace(line), " ", 3)
		if words[0] == "==" {
			name = words[1]
			continue
		}
		if templates[name] == nil {
			templates[name] = map[string]value.Object{"Resources": {}, "Outputs": {}}
		}
		props, entry := value.Object{}, value.Object{}
		decoder := json.NewDecoder(strings.NewReader(words[2] + " {}"))
		if err := errors.Join(decoder.Decode(&props), decoder.Decode(&entry)); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		if words[1] == "output" {
			templates[name]["Outputs"][words[0]] = props
			continue
		}
		entry["Type"], entry["Properties"] = "AWS::"+words[1], props
		if words[1] == "CloudFormation::Stack" {
			entry["Metadata"] = value.Object{"aws:asset:path": name + "~" + words[0] + ".json"}
		}
		templates[name]["Resources"][words[0]] = entry
	}
	files, artifacts := fstest.MapFS{}, value.Object{}
	for name, body := range templates {
		files[name+".json"] = &fstest.MapFile{Data: must(json.Marshal(body))}
		if !strings.Contains(name, "~") {
			artifacts[name] = value.Object{
				"type": "aws:cloudformation:stack", "environment": "aws://unknown-account/unknown-region",
				"properties": value.Object{"templateFile": name + ".json"},
			}
		}
	}
	files["manifest.json"] = &fstest.MapFile{Data: must(json.Marshal(value.Object{"version": "55.0.0", "artifacts": artifacts}))}
	return must(assembly.OpenFS(files))
}

func testApp(a *assembly.Assembly, request events.Request) (*App, []*assembly.Stack) {
	request.Command, request.All = cmp.Or(request.Command, events.Deploy), len(request.Stacks) == 0
	app := &App{Assembly: a, Request: request, Account: testAccount, Region: testRegion}
	return app, must(app.Select(false))
}

// deployed gives the world the state that a deploy of an assembly would leave, all on the SDK route.
func (w *world) deployed(a *assembly.Assembly) {
	app, stacks := testApp(a, events.Request{})
	for _, s := range stacks {
		id := app.ID(s)
		w.record(must(app.Bind(s, TopIdentity("earlier", id, nil), nil, w.env(id))))
	}
}

// importer records a stack's imports as its template is evaluated.
type importer struct {
	*world
	stack *state.Stack
}

func (i importer) Export(region, name string) (Found, error) {
	found, err := i.world.Export(region, name)
	read := state.Read{SourceStack: found.Source.Name, SourceRegion: region, ExportName: name}
	if !slices.ContainsFunc(i.stack.Imports, read.Same) {
		i.stack.Imports = append(i.stack.Imports, read)
	}
	return found, err
}

func (w *world) env(id state.ID) Env {
	s := state.New(id)
	w.states[id] = s
	record := func(key string) *state.Record { return s.Resources[key] }
	return Env{Stack: id, Outside: importer{w, s}, Read: w.Attribute, Record: record}
}

func (w *world) record(u *Unit) value.Object {
	w.states.Apply(state.SetIdentity(u.ID, u.Identity))
	for _, declared := range must(u.Ordered()) {
		id, props := declared.LogicalID, must(u.Properties(declared.LogicalID))
		r := Desired(declared, props, distinct(declared.DependsOn, declared.Reads), nil)
		if t := r.Facts(); t.Nested {
			identity := u.NestedIdentity("earlier", id, nil, nil)
			r.PhysicalID = NestedID(u.ID.Child(id), identity, testAccount)
			r.Attributes = RowAttributes(w.record(must(u.Nested(id, identity, props, w.env(u.ID.Child(id))))))
		} else {
			r.Own.GeneratedName, r.PhysicalID = t.GenerateName(u.ID.Name, id, "0123456789", props), "id-of-"+id
			if t.NamePath() != nil {
				r.PhysicalID = fmt.Sprint(value.Get(r.Named(props), t.NamePath()...))
			}
			r.Attributes = value.Object{"Arn": "arn:aws:test:::" + r.PhysicalID}
		}
		w.states.Apply(state.Put(u.ID, state.Resources, id, r))
	}
	published := PublishOutputs(must(u.Outputs()))
	w.states.Apply(published.Edit(u.ID))
	return published.Named
}

// plan plans the request's command for an assembly.
func (w *world) plan(a *assembly.Assembly, request events.Request, preview bool) (*Plan, error) {
	app, stacks := testApp(a, request)
	in := Input{Run: "run", Request: app.Request, States: map[state.ID]state.Tree{}, Facts: w, Preview: preview}
	for _, s := range stacks {
		root := app.ID(s)
		in.Stacks, in.States[root] = append(in.Stacks, root), state.Tree{}
		for id, stack := range w.states {
			if id.Root() == root {
				in.States[root][id] = stack
			}
		}
	}
	if request.Command == events.Destroy {
		return Destroy(in, nil, nil)
	}
	return Deploy(in, app)
}
