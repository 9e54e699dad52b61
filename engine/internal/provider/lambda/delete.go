package lambda

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

const (
	// releaseTime is how long Lambda may take to give up a network interface.
	releaseTime = 20 * time.Minute
	// interfacePoll is the least time between two looks at the interfaces, as each lists the region's functions.
	interfacePoll = 2 * time.Second
)

// deleteFunction takes a function out of its VPC first, and afterwards waits for its network
// interfaces, which would block the delete of its subnets and security groups.
func deleteFunction(ctx context.Context, c *kit.Call[function]) (result resource.Result, err error) {
	api := client(c.Cloud)
	if !c.New.inVPC() {
		return result, kit.Err(api.DeleteFunction(ctx, &lambda.DeleteFunctionInput{FunctionName: &c.ID}))
	}
	// A function that Lambda does not find may be too new to show, so its delete is not taken for done.
	var missing error
	next := atInterfaces
	if c.Handle != atInterfaces {
		if handle, err := detach(ctx, c); handle != "" || err != nil {
			return resource.Result{Handle: handle}, err
		}
		if _, err := api.DeleteFunction(ctx, &lambda.DeleteFunctionInput{FunctionName: &c.ID}); cloud.Missing(err) {
			missing, next = err, atStart
		} else if err != nil {
			return result, err
		}
	}
	held, err := releaseInterfaces(ctx, c.Cloud, c.New.VpcConfig)
	switch {
	case cloud.Classify(err) == cloud.Denied || cloud.Code(err) == "UnauthorizedOperation":
		result.Warnings = []string{"the function's network interfaces could not be checked: " + err.Error()}
	case err != nil:
		return result, err
	case len(held) > 0 && c.Now.Sub(c.Started) < releaseTime:
		return resource.Result{Handle: next, RetryAfter: interfacePoll, Gone: missing == nil}, nil
	case len(held) > 0:
		result.Warnings = []string{"Lambda still holds network interfaces " + strings.Join(held, ", ")}
	}
	return result, missing
}

// detach gives the handle to wait with, if any. It only speeds up the release, so a function
// that is broken or gone does not stop the delete.
func detach(ctx context.Context, c *kit.Call[function]) (handle string, err error) {
	api := client(c.Cloud)
	if c.Handle == atDetach {
		var done bool
		if done, err = settled(ctx, api, c.ID); err == nil && !done {
			return atDetach, nil
		}
	} else {
		var out *lambda.UpdateFunctionConfigurationOutput
		out, err = api.UpdateFunctionConfiguration(ctx, &lambda.UpdateFunctionConfigurationInput{
			FunctionName: &c.ID, VpcConfig: &types.VpcConfig{SubnetIds: []string{}, SecurityGroupIds: []string{}, Ipv6AllowedForDualStack: new(false)},
		})
		if busy(err) {
			return atStart, nil
		} else if err == nil && out.LastUpdateStatus == types.LastUpdateStatusInProgress {
			return atDetach, nil
		}
	}
	if cloud.Throttled(err) || cloud.Classify(err) == cloud.Ambiguous {
		return "", err
	}
	return "", nil
}

// releaseInterfaces deletes the interfaces that Lambda has let go, and names those that it
// has yet to. Functions with the same subnet and security groups share an interface, so one
// that another function needs does not count.
func releaseInterfaces(ctx context.Context, s *cloud.Session, vpc *types.VpcConfig) (held []string, err error) {
	api := cloud.Client(s, ec2.NewFromConfig)
	all, err := kit.AllPages(ctx, ec2.NewDescribeNetworkInterfacesPaginator(api, &ec2.DescribeNetworkInterfacesInput{Filters: []ec2types.Filter{
		{Name: new("subnet-id"), Values: vpc.SubnetIds}, {Name: new("description"), Values: []string{"AWS Lambda VPC ENI*"}},
	}}), func(page *ec2.DescribeNetworkInterfacesOutput) []ec2types.NetworkInterface {
		return page.NetworkInterfaces
	})
	all = slices.DeleteFunc(all, func(n ec2types.NetworkInterface) bool { return !serves(n, vpc.SubnetIds, vpc.SecurityGroupIds) })
	if err != nil || len(all) == 0 {
		return nil, err
	}
	others, err := kit.AllPages(ctx, lambda.NewListFunctionsPaginator(client(s), &lambda.ListFunctionsInput{FunctionVersion: types.FunctionVersionAll}),
		func(page *lambda.ListFunctionsOutput) []types.FunctionConfiguration { return page.Functions })
	if err != nil {
		return nil, err
	}
	for _, n := range all {
		if slices.ContainsFunc(others, func(f types.FunctionConfiguration) bool {
			return f.VpcConfig != nil && serves(n, f.VpcConfig.SubnetIds, f.VpcConfig.SecurityGroupIds)
		}) {
			continue
		}
		if n.Status != ec2types.NetworkInterfaceStatusAvailable {
			held = append(held, aws.ToString(n.NetworkInterfaceId))
		} else if _, err := api.DeleteNetworkInterface(ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: n.NetworkInterfaceId}); cloud.IgnoreMissing(err) != nil {
			return nil, err
		}
	}
	return held, nil
}

func serves(n ec2types.NetworkInterface, subnets, groups []string) bool {
	return slices.Contains(subnets, aws.ToString(n.SubnetId)) && len(n.Groups) == len(groups) &&
		!slices.ContainsFunc(n.Groups, func(g ec2types.GroupIdentifier) bool { return !slices.Contains(groups, aws.ToString(g.GroupId)) })
}
