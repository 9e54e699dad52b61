package ec2

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

const (
	// drain is how long other services are given to let go of their network interfaces.
	drain = 25 * time.Minute
	// unmap is how long EC2 may count the public address of an instance that has ended.
	unmap = 10 * time.Minute

	releasePoll = 2 * time.Second
)

func blocked(err error) bool { return cloud.Code(err) == "DependencyViolation" }

func interfacesOf(ctx context.Context, s *cloud.Session, filter, id string) ([]types.NetworkInterface, error) {
	pages := ec2.NewDescribeNetworkInterfacesPaginator(client(s), &ec2.DescribeNetworkInterfacesInput{Filters: where(filter, id)})
	return kit.AllPages(ctx, pages, func(page *ec2.DescribeNetworkInterfacesOutput) []types.NetworkInterface {
		return page.NetworkInterfaces
	})
}

func madeByLambda(n types.NetworkInterface) bool {
	return n.InterfaceType == types.NetworkInterfaceTypeLambda || strings.HasPrefix(aws.ToString(n.Description), "AWS Lambda VPC ENI")
}

// ownedByService reports whether the interface outlives its function or load balancer for a while.
func ownedByService(n types.NetworkInterface) bool {
	return aws.ToBool(n.RequesterManaged) || madeByLambda(n)
}

// whenReleased turns the refused delete of a subnet or security group into a wait, if interfaces
// of AWS's own services are in the way. It deletes those that Lambda has detached: Lambda does
// that with the function's role, which may be gone.
func whenReleased(ctx context.Context, r resource.Request, filter string, cause error) (resource.Result, error) {
	if !blocked(cause) || r.Now.Sub(r.Started) > drain {
		return resource.Result{}, cause
	}
	all, err := interfacesOf(ctx, r.Cloud, filter, r.ID)
	if err != nil || !slices.ContainsFunc(all, ownedByService) {
		return resource.Result{}, cause
	}
	pause := releasePoll
	for _, n := range all {
		if !madeByLambda(n) || n.Status != types.NetworkInterfaceStatusAvailable {
			continue
		}
		_, err := client(r.Cloud).DeleteNetworkInterface(ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: n.NetworkInterfaceId})
		if cloud.IgnoreMissing(err) != nil {
			return resource.Result{}, err
		}
		pause = time.Second
	}
	return wait(resource.Result{}, pause)
}

// whenUnmapped turns the refused detach of a VPC's gateway into a wait. Only public addresses
// block it, and EC2 goes on counting them after their instance or load balancer has gone.
func whenUnmapped(ctx context.Context, r resource.Request, vpc string, cause error) (resource.Result, error) {
	elapsed := r.Now.Sub(r.Started)
	if !blocked(cause) || elapsed > drain {
		return resource.Result{}, cause
	}
	if elapsed > unmap {
		if all, err := interfacesOf(ctx, r.Cloud, "vpc-id", vpc); err != nil || !slices.ContainsFunc(all, ownedByService) {
			return resource.Result{}, cause
		}
	}
	return wait(resource.Result{}, releasePoll)
}
