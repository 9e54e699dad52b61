package command

import (
	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/events"
)

// missingContext finds the stacks that were synthesized with dummy values. It looks at those of all waves and accounts,
// so that none is found wanting after a change elsewhere.
func (c *Scope) missingContext(selected []*assembly.Stack) ([]events.Problem, error) {
	if c.Command.TakesDummies || c.App.Request.IgnoreErrors {
		return nil, nil
	}
	next := "Run `stackrun synth` with credentials for the stack's account, and commit cdk.context.json."
	if c.Run.Upload != nil {
		next = "A pipeline cannot run the app. Run `stackrun synth` with credentials for the stack's account, " +
			"commit cdk.context.json, and upload the new assembly."
	}
	return c.App.Assembly.MissingContext(selected, next)
}

// warnOfRefusals shows in a preview what a run would refuse.
func (c *Scope) warnOfRefusals(problems []events.Problem) {
	for i := range problems {
		problems[i].Message = "a deploy will refuse this: " + problems[i].Message
	}
	if len(c.Surveys) > 0 {
		c.Surveys[0].warnOfAll(problems)
	}
}
