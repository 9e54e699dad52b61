package recordings

import (
	"cmp"
	"errors"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// This file stands in for CloudFormation's API: a change set is a dry run, and a stack is its state.

type planned struct {
	deployment
	stack string
}

// stackOf finds the stack that a name, an id or a reference to either stands for.
func (p *player) stackOf(written any) string {
	text, _ := written.(string)
	if match := reference.FindStringSubmatch(text); match != nil && p.stacks[match[1]] != "" {
		return p.stacks[match[1]]
	}
	return text
}

// submit carries out a step that hands CloudFormation a template.
func (p *player) submit(s step) error {
	resolved, err := p.results.resolve(value.Object{"Template": s.Template, "Parameters": s.Parameters})
	if err != nil {
		return err
	}
	var d deployment
	rig.Must(0, value.Decode([]byte(value.JSON(resolved)), &d))
	stack := cmp.Or(p.stackOf(s.Stack), "Unnamed")
	p.stacks[s.ID] = stack
	switch s.Op {
	case "deploy":
		return p.outcome(s, p.deploy(s.ID, planned{d, stack}))
	case "start":
		p.deployErr = p.deploy("", planned{d, stack})
		err = p.deployErr
	default:
		_, p.planErr = d.preview(p.rig, stack)
		p.changeSets[stack], err = planned{d, stack}, p.planErr
	}
	if s.Fails {
		return p.outcome(s, err)
	}
	return nil // CloudFormation has only accepted the request; a wait tells how it ended
}

func (p *player) deploy(id string, change planned) error {
	p.deployed = append(p.deployed, change.stack)
	run, err := change.deploy(p.rig, change.stack)
	if err == nil && id != "" {
		p.results[id] = partial{"outputs": outputs(run), "stack_name": change.stack}
	}
	p.outputs[change.stack] = outputs(run)
	return err
}

func (p *player) remove(stack string) error {
	if p.rig.State(stack) == nil {
		return nil
	}
	return failure(p.rig.Direct(nil, events.Request{Command: events.StateDestroy, Stacks: events.List{stack}}))
}

func (p *player) wait(s step) error {
	switch s.Until {
	case "change_set_create_complete":
		if s.Fails && p.planErr == nil {
			return errUnanswered // a change set also fails for having no changes
		}
		return p.outcome(s, p.planErr)
	case "stack_create_complete", "stack_update_complete", "stack_delete_complete", "change_set_executed":
		return p.outcome(s, p.deployErr)
	}
	return nil // a deploy has waited for its resources
}

func (p *player) callCloudFormation(s step) error {
	stack := p.stackOf(cmp.Or(value.Get(s.Input, "StackName"), value.Get(s.Input, "ChangeSetName")))
	switch change, isPlanned := p.changeSets[stack]; {
	case s.Fails:
	case s.Action == "ExecuteChangeSet" && isPlanned:
		p.deployErr = p.deploy("", change)
	case s.Action == "ExecuteChangeSet":
		return errors.New("no change set of " + stack + " was planned")
	case s.Action == "DeleteStack":
		p.deployErr = p.remove(stack)
	case p.rig.State(cmp.Or(stack, "Unnamed")) == nil:
	case s.Action == "DescribeStacks":
		p.results[s.ID] = partial{"Stacks": []any{p.describeStack(stack)}}
	case s.Action == "DescribeStackResources":
		p.results[s.ID] = partial{"StackResources": p.describeResources(stack, value.Get(s.Input, "LogicalResourceId"))}
	case s.Action == "DescribeStackResource":
		p.results[s.ID] = partial{"StackResourceDetail": item(p.describeResources(stack, value.Get(s.Input, "LogicalResourceId")), "0")}
	}
	return nil
}

func (p *player) describeStack(stack string) partial {
	s := p.rig.State(stack)
	listed := []any{}
	for name, v := range p.outputs[stack] {
		listed = append(listed, partial{"OutputKey": name, "OutputValue": v})
	}
	return partial{"StackName": stack, "StackId": s.Identity().StackID(s.ID(), sandbox.Account), "Outputs": listed}
}

// describeResources lists a stack's resources in CloudFormation's order, or only the one that is named.
func (p *player) describeResources(stack string, only any) []any {
	s, ids := p.rig.State(stack), physicalIDs(p.rig, stack)
	all := []any{}
	for _, logicalID := range value.Keys(ids) {
		if only == nil || only == logicalID {
			all = append(all, partial{"LogicalResourceId": logicalID, "PhysicalResourceId": ids[logicalID], "ResourceType": s.Resources[logicalID].Type})
		}
	}
	return all
}
