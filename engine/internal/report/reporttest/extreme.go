package reporttest

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/stackrun/stackrun/events"
)

// Large is a plan of 5,000 changes in 50 stacks, and a run that has made them. One
// change in ten loses data, and each stack is one chain of dependencies.
func Large(status events.Status) (*events.Run, *events.Plan) {
	run, plan := Run(status), Plan()
	var kinds []events.Change
	for _, s := range plan.Stacks {
		kinds = append(kinds, s.Changes...)
	}
	kinds = append(kinds, events.Change{ResourceType: "AWS::SNS::Topic", LogicalID: "Notices", ChangeType: events.Delete})
	plan.Stacks, run.Operations = nil, nil
	for s := range 50 {
		stack := events.StackPlan{Stack: fmt.Sprintf("Tenant%02d", s), Region: region, Consumers: names{fmt.Sprintf("Reports%02d", s)}}
		for i := range 100 {
			c := kinds[i%len(kinds)]
			c.LogicalID, c.After = fmt.Sprintf("%s%04d", c.LogicalID, s*100+i), nil
			if i > 0 {
				c.After = names{stack.Changes[i-1].LogicalID}
			}
			stack.Changes = append(stack.Changes, c)
			if began := start.Add(time.Duration(i)*time.Second + time.Duration(s)*time.Millisecond); status.Ended() {
				run.Operations = append(run.Operations, events.Operation{
					Stack: stack.Stack, Region: region, LogicalID: c.LogicalID, ResourceType: c.ResourceType,
					Action: "update", Outcome: events.Done, Started: began, Ended: began.Add(time.Second),
				})
			}
		}
		plan.Stacks = append(plan.Stacks, stack)
	}
	return run, plan
}

// Hostile is text that means something to Slack, HTML, Markdown or a terminal.
const Hostile = "<!channel> <script>alert(1)</script> \"'&amp; `*b*` ``` [x](https://a.invalid) @here \x1b[2J\u009b2J\u202e\r\n# forged\xff"

// Filled is a run and a plan with s in every field that a user or AWS supplies.
func Filled(status events.Status, s string) (*events.Run, *events.Plan) {
	quoted, _ := json.Marshal(s) // a string cannot fail
	nested := func(v string) string { return fmt.Sprintf(`{%s:[%s,%s]}`, quoted, quoted, v) }
	properties := append(property(s, string(quoted), `""`, true), property(s, nested("1"), nested(string(quoted)), false)...)
	problem := events.Problem{Code: s, Stack: s, Resource: s, Message: s, Next: s}
	stack := events.StackPlan{Stack: s, Region: s, Consumers: names{s}, OutputChanges: properties}
	for i, c := range []events.Change{
		{ChangeType: events.Create, Gained: names{s}, Lost: names{s}},
		{ChangeType: events.Delete, DataLoss: s},
		{ChangeType: events.Adopt},
		{ChangeType: events.Update, Security: true},
		{ChangeType: events.Update, Replacement: events.Recreated, DataLoss: s},
		{ChangeType: events.Update, Replacement: events.Replaced},
	} {
		c.LogicalID, c.ResourceType, c.PhysicalID, c.Note = fmt.Sprint(s, i), s, s, s
		c.Properties, c.Gaps, c.After = properties, names{s}, names{s + "0"}
		stack.Changes = append(stack.Changes, c)
	}
	parent := stack
	parent.Children = []events.StackPlan{stack}

	run := Run(status)
	run.Origin = events.Origin{Commit: s, Branch: s, Author: s, CILink: s}
	run.App, run.StartedBy, run.Execution, run.Waiting, run.Simulated = s, s, s, s, names{s}
	run.Upload = &events.Upload{Bucket: s, Key: s, Version: s}
	run.Decisions = []events.Decision{{By: s, Reason: s, Digest: Digest, At: start}}
	run.Errors, run.Warnings = []events.Problem{problem, problem, problem, problem}, []events.Problem{problem}
	run.Stacks = []events.StackResult{{Stack: s, Region: s, Outputs: map[string]json.RawMessage{s: quoted}}}
	run.Operations = []events.Operation{{
		Stack: s, Region: s, LogicalID: s, ResourceType: s, PhysicalID: s, Action: "create",
		Outcome: events.Unconfirmed, Started: start, Ended: start.Add(time.Second),
	}}
	return run, &events.Plan{Digest: Digest, Stacks: []events.StackPlan{parent}, Destructive: names{s}, Warnings: []events.Problem{problem}}
}
