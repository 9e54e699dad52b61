package refactor

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

func TestRecordsReachTheirNewPlaces(t *testing.T) {
	t.Parallel()
	jobs, mail, spare := queue("Jobs", 1), queue("Mail", 2), queue("Spare", 3)
	for name, c := range map[string]struct {
		before, after []rig.Stack
		others        []string
		mapped        events.Pairs
		moves         map[string]string
		files         []string
	}{
		"into a new nested stack": {
			before: []rig.Stack{stack("App", jobs, mail)}, after: []rig.Stack{nesting(stack("App", mail), stack("Inner", jobs))},
			moves: map[string]string{"App.Jobs": "App~Inner.Jobs"}, files: []string{"App", "App~Inner"},
		},
		"out of a nested stack that goes": {
			before: []rig.Stack{nesting(stack("App", mail), stack("Inner", jobs))}, after: []rig.Stack{stack("App", jobs, mail)},
			moves: map[string]string{"App~Inner.Jobs": "App.Jobs"}, files: []string{"App"},
		},
		"a nested stack is renamed": {
			before: []rig.Stack{nesting(stack("App", mail), stack("Inner", jobs))},
			after:  []rig.Stack{nesting(stack("App", mail), stack("Core", jobs))},
			moves:  map[string]string{"App~Inner.Jobs": "App~Core.Jobs"}, files: []string{"App", "App~Core"},
		},
		"a stack is renamed with its nested one": {
			before: []rig.Stack{nesting(stack("Old", mail), stack("Inner", jobs))},
			after:  []rig.Stack{nesting(stack("New", mail), stack("Inner", jobs))}, others: []string{"Old"},
			moves: map[string]string{"Old.Mail": "New.Mail", "Old~Inner.Jobs": "New~Inner.Jobs"}, files: []string{"New", "New~Inner"},
		},
		"a stack becomes a nested one": {
			before: []rig.Stack{stack("App", mail), stack("Old", jobs)},
			after:  []rig.Stack{nesting(stack("App", mail), stack("Inner", jobs))}, others: []string{"Old"},
			moves: map[string]string{"Old.Jobs": "App~Inner.Jobs"}, files: []string{"App", "App~Inner"},
		},
		"a stack is split": {
			before: []rig.Stack{stack("App", jobs, mail)}, after: []rig.Stack{stack("App", mail), stack("Work", jobs)},
			moves: map[string]string{"App.Jobs": "Work.Jobs"}, files: []string{"App", "Work"},
		},
		"two stacks are merged": {
			before: []rig.Stack{stack("App", mail), stack("Work", jobs)}, after: []rig.Stack{stack("App", jobs, mail)}, others: []string{"Work"},
			moves: map[string]string{"Work.Jobs": "App.Jobs"}, files: []string{"App"},
		},
		"two ids are swapped": {
			before: []rig.Stack{stack("App", jobs, mail)}, after: []rig.Stack{stack("App", queue("Jobs", 2), queue("Mail", 1))},
			mapped: events.Pairs{"App.Jobs": "App.Mail", "App.Mail": "App.Jobs"},
			moves:  map[string]string{"App.Jobs": "App.Mail", "App.Mail": "App.Jobs"}, files: []string{"App"},
		},
		"two stacks trade resources": {
			before: []rig.Stack{stack("App", jobs, spare), stack("Work", mail)}, after: []rig.Stack{stack("App", mail, spare), stack("Work", jobs)},
			moves: map[string]string{"App.Jobs": "Work.Jobs", "Work.Mail": "App.Mail"}, files: []string{"App", "Work"},
		},
	} {
		for how, atOnce := range map[string]bool{"refactor": false, "deploy": true} {
			t.Run(name+"/"+how, func(t *testing.T) {
				t.Parallel()
				r := rig.New(t)
				r.Deploy(rig.App(c.before...))
				before, app, request := places(r), rig.App(c.after...), refactoring(c.others...)
				request.Move = c.mapped
				if atOnce {
					request = deploying(request)
				}
				request.DryRun = true
				move(r, app, request)
				movedSince(r, before, nil)

				request.DryRun = false
				move(r, app, request)
				movedSince(r, before, c.moves)
				var files []string
				for _, file := range rig.Must(r.Store.StateIDs(t.Context())) {
					files = append(files, file.Name)
				}
				equal(t, "the state files", files, c.files)
				move(r, app, request) // as after a kill that came too late
				unchanged(r, app, events.Request{})
				movedSince(r, before, c.moves)

				first := strings.Split(c.moves[value.Keys(c.moves)[0]], ".")
				record := r.Record(first[0], first[1])
				r.Destroy(app)
				if _, exists := r.Live(record); exists || len(places(r)) > 0 {
					t.Errorf("a destroy left %s or %v", record.PhysicalID, places(r))
				}
			})
		}
	}
}

func TestARenamedStackKeepsWhatOthersKnowOfIt(t *testing.T) {
	t.Parallel()
	producer := func(name string) rig.Stack {
		s := stack(name, queue("Jobs", 1), parameter("Self", `{"Fn::Sub": "${AWS::StackName} ${AWS::StackId}"}`))
		s.Properties = value.Object{"terminationProtection": true}
		return with(s, `"Outputs": {"Url": {"Value": {"Ref": "Jobs"}, "Export": {"Name": "jobs"}}}`)
	}
	r := rig.New(t)
	r.Succeeded(r.Await(r.Upload(rig.App(producer("Old")), events.Request{})))
	reader := rig.App(stack("Reader", parameter("Url", `{"Fn::ImportValue": "jobs"}`)))
	r.Deploy(reader)
	key := r.Store.StateKey(id("Old"))
	file := rig.Must(r.Store.Get(t.Context(), key)).Data
	file = bytes.Replace(file, []byte(`"stackName"`), []byte(`"ofTheFile": 1, "stackName"`), 1)
	rig.Must(r.Store.Put(t.Context(), key, bytes.Replace(file, []byte(`"physicalId"`), []byte(`"ofARecord": 1, "physicalId"`), 1)))

	app := rig.App(producer("New"))
	move(r, app, refactoring("Old"))
	if s := r.State("New"); r.State("Old") != nil || s.Own.Protection == nil || s.Outputs["Url"] != s.Resources["Jobs"].PhysicalID {
		t.Errorf("the new state is %+v, and the old %+v", s, r.State("Old"))
	}
	if file := value.JSON(r.State("New")); !strings.Contains(file, "ofTheFile") || !strings.Contains(file, "ofARecord") {
		t.Errorf("unknown fields are lost: %s", file)
	}
	if index, _, _ := r.Store.Index(t.Context(), rig.Region); index.Exports["jobs"].ProducerStack != "New" {
		t.Errorf("the index has %+v", index.Exports)
	}
	if owner := rig.Must(r.Store.Lease(t.Context(), id("New"))).App; owner != "app" {
		t.Errorf("the stack belongs to %q", owner)
	}
	r.Failed(r.Direct(rig.App(stack("New", queue("Jobs", 1))), events.Request{}), "EXPORT_IN_USE")
	unchanged(r, app, events.Request{})
	unchanged(r, reader, events.Request{})
}

func TestAMovedResourceStillProtectsWhatItImports(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.App(with(stack("Base", queue("Jobs", 1)), `"Outputs": {"Url": {"Value": {"Ref": "Jobs"}, "Export": {"Name": "jobs"}}}`)))
	url, mail := parameter("Url", `{"Fn::ImportValue": "jobs"}`), queue("Mail", 2)
	r.Deploy(rig.App(stack("Old", url), stack("App", mail)))
	move(r, rig.App(stack("App", url, mail)), refactoring("Old"))
	if problem := r.Failed(r.Direct(rig.App(stack("Base", queue("Jobs", 1))), events.Request{}), "EXPORT_IN_USE"); !strings.Contains(problem.Message, "App") {
		t.Errorf("the refusal is %v", problem.Message)
	}
}

func TestDependenciesFollowAMove(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	exporting := with(stack("Base", queue("Jobs", 1), parameter("Near", `{"Ref": "Jobs"}`)),
		`"Outputs": {"Url": {"Value": {"Ref": "Jobs"}, "Export": {"Name": "jobs"}}}`)
	importing := stack("App", parameter("Far", `{"Fn::Sub": ["at ${Url}", {"Url": {"Fn::ImportValue": "jobs"}}]}`))
	importing.Needs = []string{"Base"}
	r.Deploy(rig.App(exporting, importing))
	request := refactoring()
	request.Move = events.Pairs{"Base.Jobs": "App.Work"}
	move(r, rig.App(stack("Base", parameter("Near", `"none"`)), stack("App", queue("Work", 1), parameter("Far", `{"Fn::Sub": "at ${Work}"}`))), request)
	equal(t, "what Far needs", r.Record("App", "Far").Dependencies, []string{"Work"})
	equal(t, "what Near needs", r.Record("Base", "Near").Dependencies, nil)
}

// G4
func TestASecretMovesFromVaultToVault(t *testing.T) {
	t.Parallel()
	const secret = "hunter2-of-the-move"
	holder := func(name string, more ...string) rig.Stack {
		s := stack(name, append(more, parameter("Key", `{"Ref": "Secret"}`))...)
		return with(s, `"Parameters": {"Secret": {"Type": "String", "NoEcho": true}}, "Outputs": {"Key": {"Value": {"Ref": "Secret"}}}`)
	}
	for name, after := range map[string][]rig.Stack{
		"a record": {holder("App", queue("Jobs", 1))},
		"a stack":  {holder("New"), stack("App", queue("Jobs", 1))},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, given := rig.New(t), events.Request{Parameters: events.Pairs{"Secret": secret}}
			r.Succeeded(r.Direct(rig.App(holder("Old"), stack("App", queue("Jobs", 1))), given))
			r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
				if bytes.Contains(c.Body, []byte(secret)) && !strings.HasSuffix(c.Path, "/vault.json") {
					t.Errorf("%s %s has the secret", c.Operation, c.Path)
				}
				return next
			})
			request := refactoring("Old")
			request.Parameters = given.Parameters
			move(r, rig.App(after...), request)

			tree := rig.Must(r.Store.Tree(t.Context(), id(after[0].Name)))
			rig.Must(0, r.Store.Unmask(t.Context(), tree))
			s := tree[id(after[0].Name)]
			if got := value.Unhide(s.Resources["Key"].Properties["Value"]); got != secret {
				t.Errorf("the new vault gives %v", got)
			}
			if got := value.Unhide(s.Outputs["Key"]); s.Name == "New" && got != secret {
				t.Errorf("the output is %v", got)
			}
			if old := rig.Must(r.Store.Get(t.Context(), r.Store.StackKey(id("Old"), "vault.json"))); old.ETag != "" {
				t.Error("the old vault is still there")
			}
			unchanged(r, rig.App(after...), given)
		})
	}
}

// G4
func TestASecretThatStateHasInTheClearIsNotCopied(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.Resources(parameter("Old", `"hunter2"`)))
	request := refactoring()
	request.Move, request.Parameters = events.Pairs{"App.Old": "App.New"}, events.Pairs{"Secret": "hunter2"}
	app := rig.App(with(stack("App", parameter("New", `{"Ref": "Secret"}`)), `"Parameters": {"Secret": {"Type": "String", "NoEcho": true}}`))
	r.Failed(r.Direct(app, request), "MOVE_REFUSED")
}

func TestADoubtMovesNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.Resources(queue("A", 1), queue("B", 1), queue("Plain", 2)))
	before, app := places(r), rig.Resources(queue("C", 1), queue("D", 1), queue("Clear", 2))
	for _, request := range []events.Request{refactoring(), deploying(refactoring())} {
		if run := r.Direct(app, request); run.ExitCode != 1 {
			t.Errorf("%s exits %d", request.Command, run.ExitCode)
		}
		movedSince(r, before, nil)
	}
	request := refactoring()
	request.Move = events.Pairs{"App.A": "App.D", "App.B": "App.C"}
	move(r, app, request)
	movedSince(r, before, map[string]string{"App.A": "App.D", "App.B": "App.C", "App.Plain": "App.Clear"})
}

const failing = `"Bad": {"Type": "AWS::Lambda::Permission", "DependsOn": "Extra",
	"Properties": {"FunctionName": "absent", "Action": "lambda:InvokeFunction", "Principal": "sns.amazonaws.com"}}`

func TestAFailedDeployRollsBackToAfterItsMoves(t *testing.T) {
	t.Parallel()
	for name, later := range map[string]bool{"at once": false, "by command": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Deploy(rig.Resources(queue("Jobs", 1), queue("Mail", 2)))
			before, request := places(r), deploying(refactoring())
			request.NoRollback = later
			app := rig.App(stack("App", queue("Mail", 2)), stack("Work", queue("Tasks", 1), parameter("Extra", `"x"`), failing))
			r.Failed(r.Direct(app, request), "RESOURCE_FAILED")
			if later {
				r.Succeeded(r.Direct(nil, events.Request{Command: events.Rollback, Stacks: []string{"Work"}}))
			}
			movedSince(r, before, map[string]string{"App.Jobs": "Work.Tasks"})
			if _, exists := r.Live(r.Record("Work", "Tasks")); !exists {
				t.Error("the rollback deleted what had moved")
			}
		})
	}
}

func TestNothingMovesWhileADeployIsUnfinished(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.Resources(queue("Jobs", 1)))
	r.Failed(r.Direct(rig.Resources(queue("Jobs", 1), parameter("Extra", `"x"`), failing), events.Request{NoRollback: true}), "RESOURCE_FAILED")
	app := rig.Resources(queue("Tasks", 1))
	if problem := r.Failed(r.Direct(app, refactoring()), "MOVE_REFUSED"); !strings.Contains(problem.Next, "stackrun rollback App") {
		t.Errorf("the advice is %q", problem.Next)
	}
	r.Succeeded(r.Direct(nil, events.Request{Command: events.Rollback, Stacks: []string{"App"}}))
	before := places(r)
	move(r, app, refactoring())
	movedSince(r, before, map[string]string{"App.Jobs": "App.Tasks"})
}
