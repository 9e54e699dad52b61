package refactor_test

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/refactor"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// shorthand matches <Id> for a Ref, <Id.Name> for an attribute, and <<name>> for an import.
var shorthand = regexp.MustCompile(`<<([\w-]+)>>|<(\w+)(?:\.([\w.]+))?>`)

var shortTypes = map[string]string{
	"queue": "AWS::SQS::Queue", "topic": "AWS::SNS::Topic", "param": "AWS::SSM::Parameter", "bucket": "AWS::S3::Bucket",
	"nested": "AWS::CloudFormation::Stack",
}

// synth makes an app of items "<logical id> <type> [<properties>]", parted by semicolons or lines. The type "output" makes an
// output, and "secret" a NoEcho parameter. "== <stack> [<region>]" begins another stack than App, which is nested if its name has a "~".
func synth(text string) fstest.MapFS {
	text = shorthand.ReplaceAllStringFunc(text, func(s string) string {
		switch m := shorthand.FindStringSubmatch(s); {
		case m[1] != "":
			return fmt.Sprintf(`{"Fn::ImportValue": %q}`, m[1])
		case m[3] != "":
			return fmt.Sprintf(`{"Fn::GetAtt": [%q, %q]}`, m[2], m[3])
		default:
			return fmt.Sprintf(`{"Ref": %q}`, m[2])
		}
	})
	templates, regions, stack := map[string]map[string]value.Object{}, map[string]string{}, "App"
	for _, item := range strings.FieldsFunc(text, func(r rune) bool { return r == ';' || r == '\n' }) {
		words := append(strings.SplitN(strings.TrimSpace(item), " ", 3), "", "")
		if words[0] == "==" {
			stack, regions[words[1]] = words[1], words[2]
			continue
		}
		if templates[stack] == nil {
			templates[stack] = map[string]value.Object{"Resources": {}, "Outputs": {}, "Parameters": {}}
		}
		id, typ, body := words[0], words[1], value.Object{}
		rig.Must(0, value.Decode([]byte("{"+words[2]+"}"), &body))
		switch typ {
		case "output":
			templates[stack]["Outputs"][id] = body
		case "input", "secret":
			body["Type"], body["NoEcho"] = "String", typ == "secret"
			templates[stack]["Parameters"][id] = body
		default:
			templates[stack]["Resources"][id] = resourceOf(stack, id, typ, body)
		}
	}
	var stacks []rig.Stack
	nested := map[string]string{}
	for _, name := range value.Keys(templates) {
		if strings.Contains(name, "~") {
			nested[name+".json"] = value.JSON(templates[name])
		} else {
			stacks = append(stacks, rig.Stack{Name: name, Region: regions[name], Template: value.JSON(templates[name]), Nested: nested})
		}
	}
	return rig.App(stacks...)
}

func resourceOf(stack, id, typ string, props value.Object) value.Object {
	metadata := value.Object{"aws:cdk:path": stack + "/" + id}
	switch typ {
	case "param":
		props["Type"] = "String"
	case "nested":
		props["TemplateURL"], metadata["aws:asset:path"] = "https://example.com/t.json", stack+"~"+id+".json"
	}
	if long := shortTypes[typ]; long != "" {
		typ = long
	}
	return value.Object{"Type": typ, "Properties": props, "Metadata": metadata}
}

// survey gathers what Match is given, for all stacks of an app that are in the rig's account.
func survey(r *rig.Rig, files fs.FS, request events.Request) (plan.Input, *plan.App) {
	ctx := r.T.Context()
	request.Command, request.All = events.Deploy, len(request.Stacks) == 0
	app := &plan.App{
		Assembly: rig.Must(assembly.OpenFS(files)), Request: request, Account: r.Account, Region: rig.Region, AssetBuckets: map[string]string{},
	}
	in := plan.Input{
		Run: "run", Request: request, States: map[state.ID]state.Tree{},
		Facts: lookup.New(ctx, r.Store, r.Cloud, provider.Sandbox{Simulate: true}),
	}
	for _, s := range rig.Must(app.Select(false)) {
		if id := app.ID(s); app.AccountOf(s) == r.Account {
			app.Share, in.Stacks = append(app.Share, s), append(in.Stacks, id)
			app.AssetBuckets[id.Region] = rig.Must(r.Store.AssetBucket(ctx, id.Region))
		} else {
			app.Others = append(app.Others, s)
		}
	}
	in.Stacks = append(in.Stacks, refactor.OtherStacks(request, app)...)
	for _, id := range in.Stacks {
		in.States[id] = rig.Must(r.Store.Tree(ctx, id))
		rig.Must(0, r.Store.Unmask(ctx, in.States[id]))
	}
	return in, app
}

// asking is a request with these mappings. A word without "=" is an additional stack.
func asking(words string) events.Request {
	var request events.Request
	request.Move = events.Pairs{}
	for word := range strings.FieldsSeq(words) {
		if from, to, isMapping := strings.Cut(word, "="); isMapping {
			request.Move[from] = to
		} else {
			request.AdditionalStackName = append(request.AdditionalStackName, word)
		}
	}
	return request
}

// spelled lists the moves as mappings, stacks first, leaving out the stack App.
func spelled(moves refactor.Moves) string {
	var all []string
	for from, to := range moves.Stacks {
		all = append(all, from.Name+"="+to.Name)
	}
	slices.Sort(all)
	for _, mv := range moves.Resources {
		all = append(all, fmt.Sprintf("%s.%s=%s.%s", mv.From.Stack.Name, mv.From.LogicalID, mv.To.Stack.Name, mv.To.LogicalID))
	}
	return strings.ReplaceAll(strings.Join(all, " "), "App.", "")
}

func told(problems []events.Problem) string {
	var lines []string
	for _, p := range problems {
		lines = append(lines, fmt.Sprintf("%s %s.%s: %s. %s", p.Code, p.Stack, p.Resource, p.Message, p.Next))
	}
	return strings.Join(lines, "\n")
}

func mustSay(t *testing.T, got string, wanted ...string) {
	t.Helper()
	if len(wanted) == 0 && got != "" {
		t.Errorf("it says %s", got)
	}
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("it does not say %q, but: %s", want, got)
		}
	}
}

// edit is a case of matching: an app that is deployed, and what it is changed to.
type edit struct {
	name, before, after, request string
	moves                        string
	// refused and warned are parts of the error and of the warnings. There must be none unless they are set.
	refused, warned []string
}

func checkEdits(t *testing.T, edits []edit) {
	t.Parallel()
	for _, e := range edits {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, rig.Simulate)
			r.Deploy(synth(e.before))
			moves, err := refactor.Match(survey(r, synth(e.after), asking(e.request)))
			if got := spelled(moves); got != e.moves {
				t.Errorf("it moves %q, want %q", got, e.moves)
			}
			mustSay(t, told(fault.List(err, "")), e.refused...)
			mustSay(t, told(moves.Warnings), e.warned...)
		})
	}
}
