package rig

import (
	"cmp"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Wrapper is a CloudFormation stack in which stackrun keeps one resource, as CloudFormation describes it.
type Wrapper struct {
	types.Stack
	// Template is as it was sent.
	Template string
	// Reasons has those of its events, newest first.
	Reasons []string
}

// Declared is a part of the resource's entry in the template.
func (w Wrapper) Declared(path ...string) any {
	var document value.Object
	Must(0, value.Decode([]byte(w.Template), &document))
	return value.Get(document, append([]string{"Resources", catalog.WrappedID}, path...)...)
}

// Wrappers gives those that exist in a region, by ARN, with no help from state. An empty region is Region.
func (r *Rig) Wrappers(region string) map[string]Wrapper {
	f, all := formationIn(r.T.Context(), r.Cloud.In(cmp.Or(region, Region))), map[string]Wrapper{}
	for pages := cloudformation.NewDescribeStacksPaginator(f.client, &cloudformation.DescribeStacksInput{}); pages.HasMorePages(); {
		for _, s := range Must(pages.NextPage(f.ctx)).Stacks {
			if s.ParentId == nil && catalog.IsWrapper(*s.StackName, aws.ToString(s.Description)) {
				all[*s.StackId] = f.wrapper(s)
			}
		}
	}
	return all
}

func (f formation) wrapper(s types.Stack) Wrapper {
	original := &cloudformation.GetTemplateInput{StackName: s.StackId, TemplateStage: types.TemplateStageOriginal}
	w := Wrapper{Stack: s, Template: aws.ToString(Must(f.client.GetTemplate(f.ctx, original)).TemplateBody)}
	for _, e := range Must(f.client.DescribeStackEvents(f.ctx, &cloudformation.DescribeStackEventsInput{StackName: s.StackId})).StackEvents {
		if e.ResourceStatusReason != nil {
			w.Reasons = append(w.Reasons, *e.ResourceStatusReason)
		}
	}
	return w
}
