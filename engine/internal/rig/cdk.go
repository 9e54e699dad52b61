package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// CDKChange is a row of the change set that `cdk diff` makes.
type CDKChange struct {
	// LogicalID has a nested stack's rows as "Child/Queue".
	Stack, LogicalID, Type string
	// Action is "Add", "Modify" or "Remove", and Replacement "True", "False" or "Conditional" for a Modify.
	Action, Replacement string
	// Changed names the properties that differ, and any of Metadata, DeletionPolicy and UpdateReplacePolicy.
	Changed []string
}

// CDKDeploy does what `cdk bootstrap` and `cdk deploy --all` do, with the sandbox's CloudFormation.
// Each parameter is "Name=value", for the stacks that declare it. The others keep their previous values.
// Its calls are the test's own. The error says why a stack failed.
func (r *Rig) CDKDeploy(app fs.FS, parameters ...string) error {
	for _, s := range r.cdkStacks(app, parameters) {
		if err := s.deploy(); err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	return nil
}

// CDKDiff gives what CDKDeploy's change sets would hold, and executes none. It publishes the assets too.
func (r *Rig) CDKDiff(app fs.FS, parameters ...string) (all []CDKChange) {
	r.T.Helper()
	for _, s := range r.cdkStacks(app, parameters) {
		set, err := s.changeSet()
		if err != nil {
			r.T.Fatalf("cdk diff of %s: %v", s.Name, err)
		}
		all = append(all, s.changes(set.ChangeSetId, "")...)
		Must(s.client.DeleteChangeSet(s.ctx, &cloudformation.DeleteChangeSetInput{ChangeSetName: set.ChangeSetId}))
		if s.settled(s.Name).StackStatus == types.StackStatusReviewInProgress {
			s.remove()
		}
	}
	return all
}

// CloudFormationStack waits until no operation runs on a stack in Region, and describes it. It is nil if there is none.
func (r *Rig) CloudFormationStack(name string) *types.Stack {
	return formationIn(r.T.Context(), r.Cloud).settled(name)
}

// formation is CloudFormation in one account and region.
type formation struct {
	ctx     context.Context
	session *cloud.Session
	client  *cloudformation.Client
}

func formationIn(ctx context.Context, session *cloud.Session) formation {
	return formation{ctx, session, cloud.Client(session, cloudformation.NewFromConfig)}
}

func (f formation) settled(name string) *types.Stack {
	for {
		out, err := f.client.DescribeStacks(f.ctx, &cloudformation.DescribeStacksInput{StackName: &name})
		if cloud.Code(err) == "ValidationError" {
			return nil
		}
		s := &Must(out, err).Stacks[0]
		if s.StackStatus == types.StackStatusReviewInProgress || !strings.HasSuffix(string(s.StackStatus), "_IN_PROGRESS") {
			return s
		}
	}
}

func (s *cdkStack) remove() {
	Must(s.client.DeleteStack(s.ctx, &cloudformation.DeleteStackInput{StackName: &s.Name}))
	s.settled(s.Name)
}

func (s *cdkStack) deploy() error {
	if was := s.settled(s.Name); was != nil && was.StackStatus == types.StackStatusRollbackComplete {
		s.remove()
	}
	set, err := s.changeSet()
	if err != nil {
		return err
	}
	Must(s.client.UpdateTerminationProtection(s.ctx, &cloudformation.UpdateTerminationProtectionInput{
		StackName: &s.Name, EnableTerminationProtection: &s.TerminationProtection,
	}))
	if set.Status == types.ChangeSetStatusFailed { // for want of changes
		_, err := s.client.DeleteChangeSet(s.ctx, &cloudformation.DeleteChangeSetInput{ChangeSetName: set.ChangeSetId})
		return err
	}
	Must(s.client.ExecuteChangeSet(s.ctx, &cloudformation.ExecuteChangeSetInput{ChangeSetName: set.ChangeSetId}))
	status := s.settled(s.Name).StackStatus
	if status == types.StackStatusCreateComplete || status == types.StackStatusUpdateComplete {
		return nil
	}
	for pages := cloudformation.NewDescribeStackEventsPaginator(s.client, &cloudformation.DescribeStackEventsInput{StackName: &s.Name}); pages.HasMorePages(); {
		for _, e := range Must(pages.NextPage(s.ctx)).StackEvents {
			if strings.HasSuffix(string(e.ResourceStatus), "ROLLBACK_IN_PROGRESS") {
				return fmt.Errorf("%s: %s", status, aws.ToString(e.ResourceStatusReason))
			}
		}
	}
	return errors.New(string(status))
}

// changeSet publishes the stack's assets and makes its change set, which has failed only if nothing would change.
func (s *cdkStack) changeSet() (*cloudformation.DescribeChangeSetOutput, error) {
	in := &cloudformation.CreateChangeSetInput{
		StackName: &s.Name, ChangeSetName: new("cdk-deploy-change-set"), ChangeSetType: types.ChangeSetTypeCreate, IncludeNestedStacks: new(true),
		TemplateURL: new(s.publish()), Capabilities: types.Capability("").Values(), Tags: []types.Tag{},
	}
	if role := s.artifact.Properties.CloudFormationExecutionRoleArn; role != "" {
		in.RoleARN = new(s.fill(role))
	}
	for key, text := range s.Tags {
		in.Tags = append(in.Tags, types.Tag{Key: &key, Value: &text})
	}
	previous := map[string]bool{}
	if was := s.settled(s.Name); was != nil && was.StackStatus != types.StackStatusReviewInProgress {
		in.ChangeSetType = types.ChangeSetTypeUpdate
		for _, p := range was.Parameters {
			previous[*p.ParameterKey] = true
		}
	}
	declared, _ := s.document(s.templateFile())["Parameters"].(value.Object)
	for name := range declared {
		if text, given := s.parameters[name]; given {
			in.Parameters = append(in.Parameters, types.Parameter{ParameterKey: &name, ParameterValue: &text})
		} else if previous[name] {
			in.Parameters = append(in.Parameters, types.Parameter{ParameterKey: &name, UsePreviousValue: new(true)})
		}
	}
	made, err := s.client.CreateChangeSet(s.ctx, in)
	if err != nil {
		return nil, err
	}
	for {
		set := Must(s.client.DescribeChangeSet(s.ctx, &cloudformation.DescribeChangeSetInput{ChangeSetName: made.Id}))
		if reason := aws.ToString(set.StatusReason); reason != "" && !strings.Contains(reason, "didn't contain changes") {
			return nil, errors.New(reason)
		}
		if set.Status != types.ChangeSetStatusCreateInProgress {
			return set, nil
		}
	}
}

func (s *cdkStack) changes(changeSet *string, prefix string) (all []CDKChange) {
	for pages := cloudformation.NewDescribeChangeSetPaginator(s.client, &cloudformation.DescribeChangeSetInput{ChangeSetName: changeSet}); pages.HasMorePages(); {
		for _, change := range Must(pages.NextPage(s.ctx)).Changes {
			c := change.ResourceChange
			row := CDKChange{s.Name, prefix + *c.LogicalResourceId, *c.ResourceType, string(c.Action), string(c.Replacement), nil}
			for _, detail := range c.Details {
				row.Changed = append(row.Changed, cmp.Or(aws.ToString(detail.Target.Name), string(detail.Target.Attribute)))
			}
			if all = append(all, row); c.ChangeSetId != nil {
				all = append(all, s.changes(c.ChangeSetId, row.LogicalID+"/")...)
			}
		}
	}
	return all
}
