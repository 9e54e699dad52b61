package export

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// remote is a CloudFormation stack as it stands. A nil one does not exist.
type remote struct {
	types.Stack
	api *cloudformation.Client
}

func client(s *cloud.Session, id state.ID) *cloudformation.Client {
	return cloud.Client(s.In(id.Region), cloudformation.NewFromConfig)
}

// describe reads a stack by its name or ARN.
func describe(ctx context.Context, api *cloudformation.Client, name string) (*remote, error) {
	out, err := api.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &name})
	switch {
	case cloud.Code(err) == "ValidationError" && strings.Contains(err.Error(), "does not exist"):
		return nil, nil
	case err != nil:
		return nil, err
	case len(out.Stacks) == 0 || out.Stacks[0].StackStatus == types.StackStatusDeleteComplete:
		return nil, nil
	}
	return &remote{out.Stacks[0], api}, nil
}

func changeSetPrefix(d *state.Departure) string { return "stackrun-export-" + d.Token + "-" }

// findOwn gives the stack that a departure has made. Any other stack of that name is an error.
func findOwn(ctx context.Context, api *cloudformation.Client, name string, d *state.Departure) (*remote, error) {
	r, err := describe(ctx, api, name)
	if r == nil || d != nil && d.StackID == aws.ToString(r.StackId) {
		return r, err
	}
	// A run may have died between making the stack's first change set and recording the ARN.
	if d != nil && r.isEmptyShell() {
		isOwn := func(c types.ChangeSetSummary) bool {
			return strings.HasPrefix(aws.ToString(c.ChangeSetName), changeSetPrefix(d))
		}
		in := &cloudformation.ListChangeSetsInput{StackName: r.StackId}
		for pages := cloudformation.NewListChangeSetsPaginator(api, in); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, err
			}
			if slices.ContainsFunc(page.Summaries, isOwn) {
				return r, nil
			}
		}
	}
	return nil, fault.New(fault.ExportStackTaken,
		"Delete that stack if nothing needs it. If it has these very resources, use `stackrun state orphan` instead.",
		"CloudFormation has a stack %s (%s) that this export did not make", name, r.StackStatus)
}

// isEmptyShell reports whether the stack has only change sets, none of which was executed.
func (r *remote) isEmptyShell() bool {
	return r != nil && r.StackStatus == types.StackStatusReviewInProgress
}

func (r *remote) isBusy() bool {
	return r != nil && !r.isEmptyShell() && strings.HasSuffix(string(r.StackStatus), "_IN_PROGRESS")
}

func (r *remote) isNested() bool { return r != nil && aws.ToString(r.ParentId) != "" }

// notHeld are the statuses of a resource that the stack never got, or has let go of.
var notHeld = []types.ResourceStatus{
	types.ResourceStatusCreateFailed, types.ResourceStatusDeleteComplete, types.ResourceStatusDeleteSkipped,
	types.ResourceStatusImportFailed, types.ResourceStatusImportRollbackComplete,
}

// held has the logical ids of the resources that the stack owns.
func (r *remote) held(ctx context.Context) (map[string]bool, error) {
	all := map[string]bool{}
	if r == nil || r.isEmptyShell() {
		return all, nil
	}
	in := &cloudformation.ListStackResourcesInput{StackName: r.StackId}
	for pages := cloudformation.NewListStackResourcesPaginator(r.api, in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, listed := range page.StackResourceSummaries {
			if !slices.Contains(notHeld, listed.ResourceStatus) {
				all[aws.ToString(listed.LogicalResourceId)] = true
			}
		}
	}
	return all, nil
}

func (r *remote) holds(ctx context.Context, items []*item) (bool, error) {
	held, err := r.held(ctx)
	return err == nil && !slices.ContainsFunc(items, func(it *item) bool { return !held[it.LogicalID] }), err
}

// runs reports whether the stack has come to rest on a template, with these tags.
func (r *remote) runs(ctx context.Context, document value.Object, tags map[string]string) (bool, error) {
	atRest := []types.StackStatus{
		types.StackStatusCreateComplete, types.StackStatusImportComplete, types.StackStatusUpdateComplete,
		types.StackStatusUpdateRollbackComplete,
	}
	if r == nil || !slices.Contains(atRest, r.StackStatus) {
		return false, nil
	}
	for key, v := range tags {
		if !slices.ContainsFunc(r.Tags, func(t types.Tag) bool { return aws.ToString(t.Key) == key && aws.ToString(t.Value) == v }) {
			return false, nil
		}
	}
	out, err := r.api.GetTemplate(ctx, &cloudformation.GetTemplateInput{StackName: r.StackId, TemplateStage: types.TemplateStageOriginal})
	if err != nil {
		return false, err
	}
	var held value.Object
	return value.Decode([]byte(aws.ToString(out.TemplateBody)), &held) == nil && value.Equal(ascii(held), ascii(document)), nil
}

// ascii is a template as GetTemplate may give it back, which has a question mark for any other character.
func ascii(document value.Object) any {
	return value.Map(document, func(leaf any) any {
		text, ok := leaf.(string)
		if !ok {
			return leaf
		}
		return strings.Map(func(c rune) rune {
			if c > '\x7f' || c == '?' {
				return -1
			}
			return c
		}, text)
	})
}

// changeSet reads one of the stack's change sets, or gives nil.
func (r *remote) changeSet(ctx context.Context, name string) (*cloudformation.DescribeChangeSetOutput, error) {
	if r == nil {
		return nil, nil
	}
	out, err := r.api.DescribeChangeSet(ctx, &cloudformation.DescribeChangeSetInput{StackName: r.StackId, ChangeSetName: &name})
	if strings.HasPrefix(cloud.Code(err), "ChangeSetNotFound") {
		return nil, nil
	}
	return out, err
}

// failure says why the stack's last operation failed, as far as its events tell.
func (r *remote) failure(ctx context.Context) string {
	if r == nil {
		return "the stack is gone"
	}
	const shown = 3
	reasons := []string{"it is " + string(r.StackStatus)}
	out, err := r.api.DescribeStackEvents(ctx, &cloudformation.DescribeStackEventsInput{StackName: r.StackId})
	if err != nil {
		return strings.TrimSpace(reasons[0] + " " + aws.ToString(r.StackStatusReason))
	}
	for _, e := range out.StackEvents { // newest first
		reason := aws.ToString(e.ResourceStatusReason)
		if reason == "User Initiated" || len(reasons) > shown {
			break
		}
		if strings.HasSuffix(string(e.ResourceStatus), "_FAILED") && !strings.Contains(reason, "cancelled") {
			reasons = append(reasons, fmt.Sprintf("%s: %s", aws.ToString(e.LogicalResourceId), reason))
		}
	}
	return strings.Join(reasons, "; ")
}
