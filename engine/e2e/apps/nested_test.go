package apps

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/events"
)

// tower is App > Db > Replica > Deep. A queue's name goes down, and comes back with a suffix.
func tower(suffix string, deep ...member) fstest.MapFS {
	in := parameter("In", `"Type": "String"`)
	level := func(child string) string {
		return template(in, nested(child, `"In": `+ref("In")), output("Out", getAtt(child, "Outputs.Out")))
	}
	s := stack("App", queue("Queue"), nested("Db", `"In": `+getAtt("Queue", "QueueName")), probe("Top", getAtt("Db", "Outputs.Out")))
	s.Nested = map[string]string{
		"Db.json": level("Replica"), "Replica.json": level("Deep"),
		"Deep.json": template(append(deep, in, probe("Bottom", `{"Fn::Sub": "${In} in ${AWS::StackName}"}`), output("Out", `{"Fn::Sub": "${In}`+suffix+`"}`))...),
	}
	return rig.App(s)
}

// D3, D29, D50, D53, T23, T24
func TestValuesPassThroughNestedStacksAtAnyDepth(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Succeeded(upload(r, tower("-1"), events.Request{}))
	name := attribute(r, "App", "Queue", "QueueName")
	holds(r, map[string]string{"Top": name + "-1"})
	matches(r, "Bottom", name+` in App-Db-\w+-Replica-\w+-Deep-\w+`)
	if got := stateNames(r); !slices.Equal(got, []string{"App", "App~Db", "App~Db~Replica", "App~Db~Replica~Deep"}) {
		t.Errorf("state has %v", got)
	}
	if s := r.State("App~Db~Replica"); s.ParentStack != "App~Db" || s.ParentLogicalID != "Replica" || s.ParentRegion != rig.Region {
		t.Errorf("the child's state is %+v", s)
	}
	if row := r.Record("App~Db", "Replica"); !strings.HasPrefix(row.PhysicalID, stackARNs+"App-Db-") || row.Attributes["Outputs.Out"] != name+"-1" {
		t.Errorf("the row is %+v", row)
	}
	unchanged(r, tower("-1"), events.Request{})

	r.Calls()
	r.Deploy(tower("-2"))
	if holds(r, map[string]string{"Top": name + "-2"}); !slices.Equal(r.Changes(), []string{"ssm PutParameter"}) {
		t.Error("a changed output did not update just its reader")
	}
	refused(r, tower("-2"), events.Request{Command: events.Destroy, Stacks: events.List{"App~Db"}}, "NESTED_STACK_CHILD_DIRECT_DESTROY", "App")

	run := r.Deploy(rig.App(stack("App", probe("Top", quoted("alone")))))
	precedes(t, run, "delete Bottom", "delete Queue")
	if holds(r, map[string]string{"Top": "alone", "Bottom": absent}); !slices.Equal(stateNames(r), []string{"App"}) {
		t.Errorf("state has %v", stateNames(r))
	}
}

// D40, D50
func TestAChildsFailureRollsBackItsWholeTree(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	broken := probe("Broken", quoted("{{resolve:secretsmanager:absent}}"), `"DependsOn": "Bottom"`)
	if p := r.Failed(r.Direct(tower("-1", broken), events.Request{}), "SECRET_UNRESOLVED"); !strings.HasSuffix(p.Stack, "~Deep") || p.Resource != "Broken" {
		t.Errorf("the error is %+v", p)
	}
	if holds(r, map[string]string{"Bottom": absent, "Top": absent}); len(stateNames(r)) > 0 {
		t.Errorf("the rollback left %v", stateNames(r))
	}

	r.Deploy(tower("-1"))
	r.Failed(r.Direct(tower("-2", broken, probe("New", quoted("new"))), events.Request{}), "SECRET_UNRESOLVED")
	holds(r, map[string]string{"Top": attribute(r, "App", "Queue", "QueueName") + "-1", "New": absent})
	unchanged(r, tower("-1"), events.Request{})
}

// D11, D50
func TestANestedStackIsCheckedInThePlan(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := func(members ...member) fstest.MapFS {
		s := stack("App", append(members, queue("Queue"))...)
		s.Nested = map[string]string{"Child.json": template(parameter("Size", `"Type": "Number", "MaxValue": 9`), queue("Queue"))}
		return rig.App(s)
	}
	refused(r, app(nested("Child", "")), events.Request{}, "MISSING_PARAMETER", "Size")
	refused(r, app(nested("Child", `"Size": 10`)), events.Request{}, "INVALID_PARAMETER", "Size")
	refused(r, app(nested("Child", `"Size": 1`), probe("Read", getAtt("Child", "Outputs.Absent"))), events.Request{}, "UNKNOWN_ATTRIBUTE", "Absent")
	refused(r, app(resource("Remote", "AWS::CloudFormation::Stack", `"TemplateURL": "https://sandbox.invalid/t.json"`)),
		events.Request{NoCloudFormationRoute: true}, "NESTED_TEMPLATE_MISSING", "Remote")
}

// D16, D51, D52
func TestANestedStackExportsAndImports(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	producer, consumer := stack("Producer", nested("Source", "")), stack("Consumer", nested("Sink", ""))
	producer.Nested = map[string]string{"Source.json": exporter.Template}
	consumer.Nested = map[string]string{"Sink.json": importer.Template}
	r.Deploy(rig.App(consumer, producer))
	holds(r, map[string]string{"Read": attribute(r, "Producer~Source", "Queue", "Arn")})
	emptied := stack("Producer", queue("Other"))
	refused(r, rig.App(emptied), events.Request{}, "EXPORT_IN_USE", "Consumer~Sink")
	refused(r, rig.App(producer), events.Request{Command: events.Destroy}, "STACK_HAS_ACTIVE_IMPORTS", "Consumer~Sink")

	slow(r, "DeleteParameter")
	precedes(t, r.Deploy(rig.App(stack("Consumer", queue("Other")), emptied)), "delete Read", "delete Queue")
	if got := stateNames(r); !slices.Equal(got, []string{"Consumer", "Producer"}) || len(index(r)) > 0 {
		t.Errorf("state has %v, and the index %v", got, index(r))
	}
}
