package lookup

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/template"
)

func (a onAWS) UnmanagedExport(region, name string) (plan.Found, error) {
	exports := func() (map[string]string, error) { return a.world.cloudFormationExports(region) }
	return a.world.fallback(plan.MissingExport(region, name), name, exports)
}

func (a onAWS) UnmanagedOutput(o template.StackOutput) (plan.Found, error) {
	outputs := func() (map[string]string, error) { return a.world.cloudFormationOutputs(o.Region, o.Stack) }
	return a.world.fallback(plan.MissingOutput(o), o.Output, outputs)
}

// fallback asks CloudFormation for what no state has. If that fails too, missing stands.
func (w *World) fallback(missing error, name string, values func() (map[string]string, error)) (plan.Found, error) {
	if w.NoCloudFormation {
		return plan.Found{}, missing
	}
	all, err := values()
	if v, ok := all[name]; ok {
		return plan.Found{Value: v}, nil
	} else if err != nil {
		// A failed plan has no warnings, so this one travels with the error.
		p := fault.List(missing, "")[0]
		missing = fault.New(fault.Of(p), p.Next, "%s (warning: CloudFormation could not be asked: %v)", p.Message, err)
	}
	return plan.Found{}, missing
}

func (w *World) cloudFormationExports(region string) (map[string]string, error) {
	return once(w, "exports "+region, func() (map[string]string, error) {
		all := map[string]string{}
		client := cloud.Client(w.Cloud.In(region), cloudformation.NewFromConfig)
		for pages := cloudformation.NewListExportsPaginator(client, &cloudformation.ListExportsInput{}); pages.HasMorePages(); {
			page, err := pages.NextPage(w.ctx)
			if err != nil {
				return nil, err
			}
			for _, e := range page.Exports {
				all[aws.ToString(e.Name)] = aws.ToString(e.Value)
			}
		}
		return all, nil
	})
}

func (w *World) cloudFormationOutputs(region, stack string) (map[string]string, error) {
	client := cloud.Client(w.Cloud.In(region), cloudformation.NewFromConfig)
	out, err := client.DescribeStacks(w.ctx, &cloudformation.DescribeStacksInput{StackName: &stack})
	if cloud.Code(err) == "ValidationError" { // CloudFormation's word for no such stack
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	all := map[string]string{}
	for _, described := range out.Stacks {
		for _, output := range described.Outputs {
			all[aws.ToString(output.OutputKey)] = aws.ToString(output.OutputValue)
		}
	}
	return all, nil
}
