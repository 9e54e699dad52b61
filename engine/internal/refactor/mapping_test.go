package refactor_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/refactor"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/events"
)

func TestMappingsAreCarriedOutOnce(t *testing.T) {
	const swap = "App.A=App.B App.B=App.A"
	pair, swapped := "A"+slow+"; B"+fast, "B"+slow+"; A"+fast
	checkEdits(t, []edit{
		{name: "with a change", before: "A" + slow, after: "B" + fast, request: "App.A=App.B", moves: "A=B"},
		{name: "by paths", before: "A" + slow, after: "B" + fast, request: "App/A=/App/B", moves: "A=B"},
		{name: "in an environment", before: "A" + slow, after: "B" + fast, request: "aws://123456789012/us-east-1/App.A=App.B", moves: "A=B"},
		{name: "from a stack that left", before: "== Old; A" + slow, after: "B" + fast + "; T topic", request: "Old/A=App.B", moves: "Old.A=B"},
		{name: "against a match", before: "A" + slow, after: "B" + slow + "; C" + fast, request: "App.A=App.C", moves: "A=C"},
		{name: "to itself", before: pair, after: swapped, request: "App.A=App.A"},
		{name: "to a place that a match vacates", before: pair, after: "B" + other + "; C" + fast, request: "App.A=App.B", moves: "A=B B=C"},
		{name: "again", before: "B" + slow, after: "B" + slow, request: "App.A=App.B"},
		{name: "a stack again", before: "== New; B" + slow, after: "== New; B" + slow, request: "Old=New"},
		{name: "a chain", before: pair, after: "B" + other + "; C" + other, request: "App.A=App.B App.B=App.C", moves: "A=B B=C"},
		{name: "a chain again", before: "B" + slow + "; C" + fast, after: "B" + slow + "; C" + fast, request: "App.A=App.B App.B=App.C"},
		{name: "a swap", before: pair, after: swapped, request: swap, moves: "A=B B=A"},
		{name: "a swap again", before: swapped, after: swapped, request: swap, warned: []string{"taken as carried out"}},
		{
			name: "a swap that only a reader shows", request: swap, moves: "A=B B=A",
			before: "A queue; B queue" + reader("P", "p", "<A>"), after: "A queue; B queue" + reader("P", "p", "<B>"),
		},
		{
			name: "that swap again", request: swap, warned: []string{"taken as carried out"},
			before: "A queue; B queue" + reader("P", "p", "<B>"), after: "A queue; B queue" + reader("P", "p", "<B>"),
		},
		{name: "a swap that nothing shows", before: "A queue; B queue", after: "A queue; B queue", request: swap, refused: []string{"nothing tells"}},
		{name: "half a swap", before: "A queue; B queue", after: "A queue; B queue", request: "App.A=App.B", refused: []string{"has a resource already"}},
	})
}

func TestBadMappingsAreRefused(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(synth("A" + slow + "; B" + fast + "; K" + other + "; == Kept; K topic; == Old; T topic; == Older; T topic"))
	after := synth("C queue; D queue; T topic; K" + other + "; == Kept; K topic; == New; U topic; == Far eu-west-1; F queue")
	for request, want := range map[string]string{
		"App.X=App.C":             "state has no App.X",
		"App.A=App.X":             "the app has no App.X",
		"App.A=Nowhere.X":         "the app has no Nowhere.X",
		"App.A=App/X":             "the app has no App/X",
		"App.A=App.T":             "of the type AWS::SNS::Topic",
		"App.A=App.C App.B=App.C": "the same destination",
		"App.A=App.C App/A=App.D": "the same source",
		"App.A=Far.F":             "another region",
		"App.A=App.K":             "App.K has a resource already",
		"App.A=New":               "one side is a stack",
		"App.A=":                  "names no resource or stack",
		"App.A.B=App.C":           "names no resource or stack",
		"Kept=New":                "the app still has Kept",
		"Old=Kept":                "Kept has state already",
		"Old=New Older=New":       "both Old and Older",
		"Old=App~N":               "the app has no stack App~N",

		"aws://1/us-east-1/App.A=App.C":                                         "names no resource or stack",
		"aws://999999999999/us-east-1/App.A=App.C":                              "in account 999999999999",
		"aws://123456789012/us-east-1/App.A=aws://123456789012/eu-west-1/Far.F": "another account or region",
	} {
		t.Run(request, func(t *testing.T) {
			moves, err := refactor.Match(survey(r, after, asking(request)))
			mustSay(t, told(fault.List(err, "")), "INVALID_MAPPING", want)
			mustSay(t, spelled(moves))
		})
	}
}

func TestTheMappingsOfOtherStacksAreLeftToThem(t *testing.T) {
	t.Parallel()
	const prod, queue = "222222222222", `{"Resources": {"B": {"Type": "AWS::SQS::Queue"}}}`
	r := rig.New(t)
	r.Deploy(synth("A" + slow))
	after := rig.App(
		rig.Stack{Name: "App", Template: queue},
		rig.Stack{Name: "App", Stage: "Prod", Account: prod, Template: queue},
		rig.Stack{Name: "Data", Account: prod, Template: queue})

	in, app := survey(r, after, asking("aws://"+prod+"/us-east-1/App.A=App.B Gone.A=Data.B"))
	moves, err := refactor.Match(in, app)
	if err != nil || len(moves.Resources) > 0 || len(in.Stacks) != 1 {
		t.Errorf("it reads %v, and gives %q, %v", in.Stacks, spelled(moves), err)
	}
	_, err = refactor.Match(survey(r, after, asking("App.A=Data.B")))
	mustSay(t, told(fault.List(err, "")), "Nothing moves to another account")
}

func TestAMappingFileIsRead(t *testing.T) {
	t.Parallel()
	const file = `{"environments": [{"account": "123456789012", "region": "us-east-1", "resources": {"A.B": "C.D"}}]}`
	with := func(old, instead string) string { return strings.Replace(file, old, instead, 1) }
	want := events.Pairs{"aws://123456789012/us-east-1/A.B": "C.D"}
	for _, text := range []string{file, "\ufeff" + file + "\r\n", with("environments", "mappings")} {
		if got, err := refactor.ParseMappingFile("map.json", []byte(text)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s gives %v, %v", text, got, err)
		}
	}
	for text, says := range map[string]string{
		``:                                     "ends too early",
		`[]`:                                   "must be an object",
		`{"A.B": "C.D"}`:                       `no "environments"`,
		with(`"123456789012"`, `123456789012`): "in quotes",
		with(`123456789012`, `prod`):           "an account of 12 digits",
		with(`us-east-1`, ``):                  "needs a region",
		with(`resources`, `resource`):          `no "resources"`,
		with(`"C.D"`, `["C.D"]`):               "in quotes",
		with(`"C.D"`, `null`):                  "names no resource",
		with(`"C.D"`, `"C.D", "A.B": "C.E"`):   `both "C.D" and "C.E"`,
	} {
		_, err := refactor.ParseMappingFile("map.json", []byte(text))
		mustSay(t, told(fault.List(err, "")), says)
	}
}
