package reporttest

import (
	"fmt"

	"github.com/stackrun/stackrun/events"
)

// Moves is a plan in which n tables go from the stack Old to the stack New, and the first is updated too.
func Moves(n int) *events.Plan {
	const table = "AWS::DynamoDB::Table"
	var rows []events.Change
	for i := range n {
		rows = append(rows, events.Change{
			LogicalID: fmt.Sprint("Is", i), ResourceType: table, ChangeType: events.Move, PhysicalID: fmt.Sprint("table-", i),
			MovedFrom: events.Location{Stack: "Old", LogicalID: fmt.Sprint("Was", i)},
		})
	}
	rows = append(rows, events.Change{LogicalID: "Is0", ResourceType: table, ChangeType: events.Update})
	return &events.Plan{Digest: Digest, Command: events.Deploy, Stacks: []events.StackPlan{
		{Stack: "Old", Region: "us-east-1"}, {Stack: "New", Region: "us-east-1", Changes: rows},
	}}
}

// Export is a plan with n rows for each way to CloudFormation.
func Export(n int) *events.Plan {
	var rows []events.Change
	for i := range n {
		for _, way := range []events.Handover{events.HandoverBlocking, events.HandoverImported, events.HandoverMadeAgain} {
			rows = append(rows, events.Change{
				LogicalID: fmt.Sprint("Thing", len(rows)), ResourceType: "AWS::SQS::Queue", ChangeType: events.HandOver,
				Handover: way, Note: fmt.Sprint(way, " cost ", i),
			})
		}
	}
	return &events.Plan{Digest: Digest, Command: events.Export, Stacks: []events.StackPlan{{Stack: "Shop", Region: "us-east-1", Changes: rows}}}
}
