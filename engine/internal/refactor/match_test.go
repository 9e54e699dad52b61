package refactor_test

import (
	"strings"
	"testing"
)

const (
	slow  = ` queue "VisibilityTimeout": 60`
	fast  = ` queue "VisibilityTimeout": 5`
	other = ` queue "VisibilityTimeout": 7`
)

// reader is a parameter that is told from others by its label, and holds a value.
func reader(id, label, v string) string {
	return "; " + id + ` param "Description": "` + label + `", "Value": ` + v
}

func TestRenamedResourcesAreMatched(t *testing.T) {
	export := func(v, name string) string {
		return `; Out output "Value": ` + v + `, "Export": {"Name": "` + name + `"}`
	}
	output := `{"Fn::GetStackOutput": {"StackName": "Data", "OutputName": "Out"}}`
	tagged := func(id string) string { return id + ` queue "Tags": [{"Key": "Name", "Value": "App/` + id + `"}]` }
	checkEdits(t, []edit{
		{name: "nothing changed", before: "A" + slow, after: "A" + slow},
		{name: "renamed", before: "A" + slow, after: "B" + slow, moves: "A=B"},
		{name: "renamed and changed", before: "A" + slow, after: "B" + fast},
		{name: "another type", before: "A queue", after: "B topic"},
		{name: "a number in quotes", before: "A" + slow, after: `B queue "VisibilityTimeout": "60"`, moves: "A=B"},
		{name: "a copy is added", before: "A" + slow, after: "B" + slow + "; A" + slow},
		{name: "a copy is added that comes first", before: "B" + slow, after: "B" + slow + "; A" + slow},
		{name: "the path in a tag", before: tagged("A"), after: tagged("B"), moves: "A=B"},
		{
			name: "by a fixed name", before: `A queue "QueueName": "q"`, after: `B queue "QueueName": "q", "VisibilityTimeout": 5`,
			moves: "A=B",
		},
		{
			name: "a fixed name leaves a logical id that stays", before: `A queue "QueueName": "q"`,
			after: `A queue "QueueName": "new"; B queue "QueueName": "q"`, moves: "A=B",
		},
		{
			name: "with its reader", before: "A" + slow + reader("P", "p", "<A.Arn>"), after: "B" + slow + reader("Q", "p", "<B.Arn>"),
			moves: "A=B P=Q",
		},
		{
			name:   "a reader of something else",
			before: "A" + slow + "; B" + fast + reader("P", "p", "<A>"), after: "A" + slow + "; B" + fast + reader("Q", "p", "<B>"),
		},
		{
			name: "to another stack", before: "A" + slow + "; K topic", after: "K topic; == Data; A" + slow,
			moves: "A=Data.A",
		},
		{name: "to another region", before: "A" + slow + "; K topic", after: "K topic; == Data eu-west-1; A" + slow},
		{
			name:   "through an export",
			before: "== Data; A" + slow + export("<A>", "a") + "; == App" + reader("P", "p", "<<a>>"),
			after:  "== Data; B" + slow + export("<B>", "b") + "; == App" + reader("Q", "p", "<<b>>"),
			moves:  "P=Q Data.A=Data.B",
		},
		{
			name:   "through a stack's output",
			before: "== Data; A" + slow + export("<A>", "a") + "; == App" + reader("P", "p", output),
			after:  "== Data; B" + slow + export("<B>", "a") + "; == App" + reader("Q", "p", output),
			moves:  "P=Q Data.A=Data.B",
		},
		{
			name:   "into a nested stack, through its parameter and output",
			before: "A" + slow + reader("P", "p", "<A>") + reader("R", "r", "<P>"),
			after: "B" + slow + `; N nested "Parameters": {"In": <B>}` + reader("S", "r", "<N.Outputs.Out>") +
				"; == App~N; In input" + reader("Q", "p", "<In>") + `; Out output "Value": <Q>`,
			moves: "A=B P=App~N.Q R=S",
		},
		{name: "out of a nested stack", before: "N nested; == App~N; A" + slow, after: "B" + slow, moves: "App~N.A=B"},
		{
			name:   "by a secret",
			before: `S secret "Default": "hunter2"; T secret "Default": "other"` + reader("A", "p", "<S>") + reader("B", "p", "<T>"),
			after:  `S secret "Default": "hunter2"; T secret "Default": "other"` + reader("C", "p", "<T>") + reader("D", "p", "<S>"),
			moves:  "A=D B=C",
		},
	})
}

func TestSwapsAreToldFromEdits(t *testing.T) {
	checkEdits(t, []edit{
		{name: "a swap", before: "A" + slow + "; B" + fast, after: "B" + slow + "; A" + fast, moves: "A=B B=A"},
		{name: "a chain", before: "A" + slow + "; B" + fast, after: "B" + slow + "; C" + fast, moves: "A=B B=C"},
		{name: "two that are the same", before: "A" + slow + "; B" + slow, after: "A" + slow + "; B" + slow},
		{name: "edited to be like one that leaves", before: "A" + slow + "; B" + fast, after: "B" + slow},
		{name: "edited, beside a new one like its old self", before: "A" + slow, after: "A" + fast + "; B" + slow},
		{
			name:   "an edit does not make a rename ambiguous",
			before: "A" + slow + "; B" + slow + reader("P", "p", "<A>"), after: "A" + fast + "; C" + slow + reader("Q", "p", "<A>"),
			moves: "B=C P=Q",
		},
		{
			name:   "a swap with its readers",
			before: "A" + slow + "; B" + fast + reader("P", "p", "<A>") + reader("Q", "p", "<B>"),
			after:  "B" + slow + "; A" + fast + reader("P", "p", "<A>") + reader("Q", "p", "<B>"),
			moves:  "A=B B=A P=Q Q=P",
		},
	})
}

func TestLookAlikesAreNeverGuessed(t *testing.T) {
	checkEdits(t, []edit{
		{
			name: "two and two", before: "A queue; B queue", after: "C queue; D queue",
			refused: []string{"AMBIGUOUS_MOVE", "App.A, App.B in state, and App.C, App.D in the app", "--move App.A=App.C --move App.B=App.D"},
		},
		{name: "one and two", before: "A queue", after: "C queue; D queue", refused: []string{"App.A in state, and App.C, App.D in"}},
		{name: "two and one", before: "A queue; B queue", after: "C queue", refused: []string{"App.A, App.B in state, and App.C in"}},
		{name: "one mapping settles two", before: "A queue; B queue", after: "C queue; D queue", request: "App.A=App.D", moves: "A=D B=C"},
		{name: "one of two stays", before: "A queue; B queue", after: "A queue; C queue", moves: "B=C"},
		{
			name:   "by readers that are renamed",
			before: "A queue; B queue" + reader("P", "p", "<A.Arn>") + reader("Q", "q", "<B.Arn>"),
			after:  "C queue; D queue" + reader("R", "p", "<D.Arn>") + reader("S", "q", "<C.Arn>"),
			moves:  "A=D B=C P=R Q=S",
		},
		{
			name:   "by a reader that stays",
			before: "A queue" + reader("P", "p", "<A>"), after: "C queue; D queue" + reader("P", "p", "<D>"), moves: "A=D",
		},
		{
			name:    "readers that disagree",
			before:  "A queue; B queue" + reader("P", "p", "<A>") + reader("Q", "q", "<A>"),
			after:   "C queue; D queue" + reader("P", "p", "<C>") + reader("Q", "q", "<D>"),
			refused: []string{"AMBIGUOUS_MOVE"},
		},
		{
			name:    "readers that look alike too",
			before:  "A queue; B queue" + reader("P", "p", "<A>") + reader("Q", "p", "<B>"),
			after:   "C queue; D queue" + reader("R", "p", "<C>") + reader("S", "p", "<D>"),
			refused: []string{"AMBIGUOUS_MOVE"},
		},
	})
}

func TestRenamedStacksAreMatched(t *testing.T) {
	const twins, named = "; A queue; B queue", `; P param "Value": {"Ref": "AWS::StackName"}`
	checkEdits(t, []edit{
		{name: "one that nobody names", before: "== Old; A" + slow, after: "== New; A" + slow},
		{
			name: "named", before: "== Old" + twins + named, after: "== New" + twins + named, request: "Old",
			moves: "Old=New Old.A=New.A Old.B=New.B Old.P=New.P",
		},
		{name: "misspelt", before: "== Old" + twins, after: "== New" + twins, request: "Odl", warned: []string{`"Odl"`}},
		{
			name: "with a change", before: "== Old; T topic; A" + slow, after: "== New; T topic; A" + fast, request: "Old",
			moves: "Old.T=New.T", warned: []string{"Old.A differs", "--move Old=New"},
		},
		{
			name: "without its bucket", before: "== Old; T topic; A queue; B bucket", after: "== New; T topic; A queue", request: "Old",
			moves: "Old.A=New.A Old.T=New.T", warned: []string{"Old.B has no match", "--move Old=New"},
		},
		{
			name: "mapped, with a change, a removal and a rename", request: "Old=New",
			before: "== Old; T topic; A" + slow + "; B" + other, after: "== New; A" + fast + "; C" + other,
			moves: "Old=New Old.A=New.A Old.B=New.C Old.T=New.T",
		},
		{
			name: "two of a kind", before: "== One; A queue; == Two; A queue", after: "== Three; A queue; == Four; A queue", request: "One Two",
			refused: []string{"AMBIGUOUS_MOVE"},
		},
		{
			name: "nested", before: "N nested; == App~N" + twins + named, after: "M nested; == App~M" + twins + named,
			moves: "App~N=App~M N=M App~N.A=App~M.A App~N.B=App~M.B App~N.P=App~M.P",
		},
		{
			name: "nested, mapped by its row", before: "N nested; == App~N; A" + slow, after: "M nested; == App~M; A" + fast,
			request: "App.N=App.M", moves: "App~N=App~M N=M App~N.A=App~M.A",
		},
		{
			name: "with a nested one", before: "== Old; N nested; == Old~N" + twins, after: "== New; N nested; == New~N" + twins, request: "Old",
			moves: "Old=New Old~N=New~N Old.N=New.N Old~N.A=New~N.A Old~N.B=New~N.B",
		},
	})
}

func TestCustomResourcesMoveOnlyWhenMapped(t *testing.T) {
	const token = `"ServiceToken": "arn:aws:lambda:us-east-1:123456789012:function:handler"`
	wiper := func(id, bucket string) string {
		return "; " + id + " Custom::S3AutoDeleteObjects " + token + `, "BucketName": <` + bucket + ">"
	}
	seeder := func(id, bucket string) string {
		return "; " + id + " Custom::Seed " + token + `, "Into": <` + bucket + ">"
	}
	checkEdits(t, []edit{
		{
			name:   "its readers move all the same",
			before: "A Custom::X " + token + reader("P", "p", "<A>"), after: "B Custom::X " + token + reader("Q", "p", "<B>"),
			moves: "P=Q", warned: []string{"NOT_MOVED", "--move App.A=App.B"},
		},
		{name: "mapped", before: "A Custom::X " + token, after: "B Custom::X " + token, request: "App.A=App.B", moves: "A=B"},
		{
			name: "with its stack", before: "== Old; A bucket" + wiper("W", "A"), after: "== New; A bucket" + wiper("W", "A"), request: "Old",
			moves: "Old=New Old.A=New.A Old.W=New.W",
		},
		{
			name: "one that would empty a bucket", before: "A bucket" + wiper("W", "A"), after: "B bucket" + wiper("X", "B"),
			refused: []string{"MOVE_LOSES_DATA", "App.B is kept", "--move App.W=App.X"},
		},
		{
			name: "that one mapped", before: "A bucket" + wiper("W", "A"), after: "B bucket" + wiper("X", "B"), request: "App.W=App.X",
			moves: "A=B W=X",
		},
		{
			name: "renamed without its bucket", before: "A bucket" + wiper("W", "A"), after: "A bucket" + wiper("X", "A"),
			refused: []string{"MOVE_LOSES_DATA", "--move App.W=App.X"},
		},
		{
			name: "mapped to another handler", before: "A bucket" + wiper("W", "A"), request: "App.W=App.X",
			after:   "B bucket" + strings.Replace(wiper("X", "B"), "handler", "other", 1),
			refused: []string{"MOVE_LOSES_DATA", "stackrun orphan App/W"},
		},
		{name: "dropped beside a rename", before: "A bucket" + wiper("W", "A"), after: "B bucket", refused: []string{"stackrun orphan App/W"}},
		{name: "removed with its bucket", before: "A bucket" + wiper("W", "A") + "; Q queue", after: "R queue", moves: "Q=R"},
		{
			name: "an unknown one that is left behind", before: "A bucket" + seeder("S", "A"), after: "B bucket",
			moves: "A=B", warned: []string{"App.S", "the data in App.B"},
		},
	})
}
