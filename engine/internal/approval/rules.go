package approval

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/policy"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

func (g *Gate) policyKey(name string) string {
	return "stackrun/policy/@" + url.PathEscape(g.inst.StatePrefix) + "/" + name
}

const policyFile = "policy.yaml"

// Installed gives the text of the installed policy file, or nil if there is none.
func (g *Gate) Installed(ctx context.Context) ([]byte, error) {
	file, err := g.inst.Store.Get(ctx, g.policyKey(policyFile))
	if file.ETag == "" {
		return nil, err
	}
	return append([]byte{}, file.Data...), nil
}

// Policy is the installed file, or without one the installation's preset. A file that cannot be read is an error.
func (g *Gate) Policy(ctx context.Context) (policy.Policy, error) {
	text, err := g.Installed(ctx)
	switch {
	case retry.MayHelp(err):
		return policy.Policy{}, err
	case err != nil:
		return policy.Policy{}, fault.New(fault.PolicyUnreadable, installAGoodOne, "the approval policy cannot be read: %v", err)
	case text == nil && g.inst.Approval == installation.ApproveByFile:
		return policy.Policy{}, fault.New(fault.PolicyUnreadable, installAGoodOne, "this pipeline needs a policy file, and none is installed")
	case text == nil:
		return policy.Policy{Preset: g.inst.Approval}, nil
	}
	return parseInstalled(text)
}

// IgnoredDrift gives the installed file's rules for drift. A caller who may not read that file gets none, and sees all drift.
func (g *Gate) IgnoredDrift(ctx context.Context) ([]policy.Ignore, error) {
	text, err := g.Installed(ctx)
	switch {
	case cloud.Code(err) == "AccessDenied":
		return nil, nil
	case text == nil:
		return nil, err
	}
	installed, err := parseInstalled(text)
	return installed.IgnoreDrift, err
}

const installAGoodOne = "Install a good one with `stackrun policy install`."

func parseInstalled(text []byte) (policy.Policy, error) {
	installed, err := policy.Parse("the installed policy", text)
	if err != nil {
		return policy.Policy{}, fault.New(fault.PolicyUnreadable, installAGoodOne, "%s", fault.List(err, "")[0].Message)
	}
	return installed, nil
}

// Install checks a policy file, and puts it into effect for each run that plans from now on.
func (g *Gate) Install(ctx context.Context, name string, text []byte) error {
	if _, err := policy.Parse(name, text); err != nil {
		return err
	}
	asText := func(in *s3.PutObjectInput) { in.ContentType = new("application/yaml") }
	_, err := g.inst.Store.Put(ctx, g.policyKey(policyFile), text, asText)
	return err
}

// Judge applies a policy to an app's plan.
func (g *Gate) Judge(rules policy.Policy, app string, p *plan.Plan) *events.Gate {
	var shares []policy.Share
	for _, view := range p.Views() {
		shares = append(shares, policy.Share{Account: cmp.Or(view.Site.ID, g.inst.Account), Review: &view.Review, Stacks: stackNames(view)})
	}
	return rules.Judge(app, shares...)
}

// Insist has a gate that would let a plan through ask any approver, in the name of a rule that is no part of the policy.
func Insist(gate *events.Gate, p *plan.Plan, rule string) {
	if gate.Effect != events.Allow {
		return
	}
	var stacks []string
	for _, view := range p.Views() {
		stacks = append(stacks, stackNames(view)...)
	}
	slices.Sort(stacks)
	reason := events.GateReason{Rule: rule, Effect: events.Ask, Stacks: slices.Compact(stacks), Findings: []events.PlanFindingKind{events.ChangesStack}}
	gate.Effect, gate.Reasons = events.Ask, slices.Insert(gate.Reasons, 0, reason)
}

// Guard has one account's plan keep from its uploader what the policy would not grant unasked: the values of stacks that belong
// to no app, and the use of anything that shows only at apply.
func Guard(rules policy.Policy, target policy.Target, p *plan.Plan, unclaimed []state.ID) error {
	types := map[[2]string]string{}
	for _, stack := range p.Review.All() {
		for _, row := range stack.Changes {
			at := [2]string{stack.Stack, row.LogicalID}
			// A move has the record's type, and the update that follows it the template's.
			if isOutdated := row.ChangeType == events.Move && types[at] != ""; row.ChangeType != events.Delete && !isOutdated {
				types[at] = row.ResourceType
			}
		}
	}
	listed := map[[2]string][]events.Use{}
	for _, use := range p.Review.Uses {
		at := [2]string{use.Stack, use.Resource}
		listed[at] = append(listed[at], use)
	}
	for _, lane := range p.Lanes {
		for i, step := range lane.Steps {
			at := [2]string{step.Stack.Name, step.LogicalID}
			use := events.PlanFinding{Kind: events.UsesOutsideReference, Stack: at[0], Resource: at[1], Type: types[at]}
			if step.Action == plan.Ensure && !rules.Allows(target, use) {
				lane.Steps[i].Guarded, lane.Steps[i].Uses = true, listed[at]
			}
		}
	}
	return p.Withhold(slices.DeleteFunc(slices.Clone(unclaimed), func(id state.ID) bool {
		return rules.Allows(target, events.PlanFinding{Kind: events.ClaimsStack, Stack: id.Name})
	}))
}

func stackNames(p *plan.Plan) []string {
	var names []string
	for _, id := range p.Stacks() {
		names = append(names, id.Name)
	}
	return names
}

// Denials has a problem for each rule of a gate that denies.
func Denials(gate *events.Gate) []events.Problem {
	var all []events.Problem
	for _, reason := range gate.Reasons {
		if reason.Effect != events.Deny {
			continue
		}
		text := reason.String()
		if len(reason.Examples) > 0 {
			text += ": " + strings.Join(reason.Examples, ", ")
		}
		all = append(all, *fault.New(fault.PolicyDenied, "Change the app, or ask whoever keeps the pipeline's policy.",
			"the approval policy denies this: %s", text))
	}
	return all
}
