package reporttest

import (
	"fmt"
	"time"

	"github.com/stackrun/stackrun/events"
)

// Account is the one with a number, which its alias has too.
func Account(n int) events.Account {
	return events.Account{ID: fmt.Sprint(int64(1e11) + int64(n)), Alias: fmt.Sprintf("team-%d", n)}
}

// Promotion is a run whose waves each deploy stacks of the same names to accounts of their own. It waits for the
// approval of a wave, whose plan deletes a table from each stack. The waves before that were approved and have succeeded.
func Promotion(turn, waves, accountsEach, stacksEach int) (*events.Run, *events.Plan) {
	start := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	digest := func(wave int) string { return fmt.Sprintf("%02d%062d", wave, 0) }
	run := &events.Run{
		ID: "run-1", App: "shop", Command: events.Deploy, Status: events.AwaitingApproval, Started: start,
		Expires: start.Add(24 * time.Hour), Wave: turn, Digest: digest(turn),
	}
	plan := &events.Plan{Command: events.Deploy, Digest: run.Digest, Wave: turn, Waves: waves}
	reason := events.GateReason{Rule: "prod", Effect: events.Ask, Stacks: []string{"App0"}, Findings: []events.PlanFindingKind{events.ChangesAccess}}
	for wave := 1; wave <= waves; wave++ {
		result := events.WaveResult{Wave: events.Wave{Stacks: []string{fmt.Sprintf("Stage%d/*", wave)}}}
		if wave < turn {
			result.Status, result.Digest, result.Ended = events.Succeeded, digest(wave), start.Add(time.Duration(wave)*time.Hour)
			run.Decisions = append(run.Decisions, events.Decision{
				Approved: true, By: fmt.Sprintf("approver-%d", wave), Digest: result.Digest, At: result.Ended.Add(-time.Minute),
			})
		}
		run.Waves = append(run.Waves, result)
		for range accountsEach {
			account := Account(len(run.Accounts) + 1)
			run.Accounts = append(run.Accounts, account)
			if wave == turn {
				plan.Accounts, reason.Accounts = append(plan.Accounts, account), append(reason.Accounts, account.ID)
			}
			for i := range stacksEach {
				name := fmt.Sprint("App", i)
				if wave < turn {
					run.Stacks = append(run.Stacks, events.StackResult{Stack: name, Region: "eu-west-1", Account: account.ID, Wave: wave, Created: 2})
				} else if wave == turn {
					plan.Stacks = append(plan.Stacks, events.StackPlan{Stack: name, Region: "eu-west-1", Account: account.ID, Changes: []events.Change{
						{LogicalID: "Orders", ResourceType: "AWS::DynamoDB::Table", ChangeType: events.Delete, DataLoss: "it holds items"},
					}})
				}
			}
		}
	}
	run.Gate = &events.Gate{Effect: events.Ask, Reasons: []events.GateReason{reason}}
	plan.Gate = run.Gate
	return run, plan
}
