package apigateway

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigateway"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

const (
	// accountID is the id of the one account that a region has.
	accountID = "ApiGatewayAccount"
	rolePlace = "the logging role of API Gateway"
	// roleReadyWithin bounds how long API Gateway may refuse a role that IAM has just made.
	roleReadyWithin = time.Minute
)

type account struct{ CloudWatchRoleArn string }

func accountResult(c *kit.Call[account]) resource.Result {
	return identified("Id", new(cmp.Or(c.ID, accountID)))
}

func setRole(ctx context.Context, s *cloud.Session, arn string) error {
	var p patch
	p.replace("/cloudwatchRoleArn", arn)
	return kit.Err(client(s).UpdateAccount(ctx, &apigateway.UpdateAccountInput{PatchOperations: p}))
}

func liveRole(ctx context.Context, s *cloud.Session) (string, error) {
	out, err := client(s).GetAccount(ctx, &apigateway.GetAccountInput{})
	if err != nil {
		return "", err
	}
	return aws.ToString(out.CloudwatchRoleArn), nil
}

func accountOccupant(ctx context.Context, c *kit.Call[account]) (resource.Result, error) {
	role, err := liveRole(ctx, c.Cloud)
	return kit.Occupant(rolePlace, role), err
}

func putAccount(ctx context.Context, c *kit.Call[account]) (resource.Result, error) {
	if !c.Changed("CloudWatchRoleArn") {
		return accountResult(c), nil
	}
	err := setRole(ctx, c.Cloud, c.New.CloudWatchRoleArn)
	switch {
	case cloud.Code(err) == "BadRequestException" && c.Now.Sub(c.Started) < roleReadyWithin:
		return resource.Result{Handle: "awaiting the role", RetryAfter: time.Second}, nil
	case err != nil:
		return resource.Result{}, err
	}
	return accountResult(c), nil
}

// deleteAccount leaves a role that another stack has set since: its APIs log through it.
func deleteAccount(ctx context.Context, c *kit.Call[account]) (resource.Result, error) {
	role, err := liveRole(ctx, c.Cloud)
	switch {
	case err != nil || role == "":
		return resource.Result{}, cmp.Or(err, resource.ErrNotFound)
	case role != c.New.CloudWatchRoleArn:
		return resource.Result{Warnings: []string{"API Gateway keeps logging through " + role + ", which this stack did not set"}}, nil
	}
	earlier := c.Displaced[rolePlace]
	err = setRole(ctx, c.Cloud, earlier)
	if earlier != "" && cloud.Code(err) == "BadRequestException" { // as when that role has been deleted
		return resource.Result{Warnings: []string{"API Gateway no longer accepts its earlier logging role " + earlier}}, setRole(ctx, c.Cloud, "")
	}
	return resource.Result{}, err
}

func readAccount(ctx context.Context, c *kit.Call[account]) (resource.Result, error) {
	role, err := liveRole(ctx, c.Cloud)
	if err == nil && role == "" && c.New.CloudWatchRoleArn != "" {
		err = resource.ErrNotFound
	}
	return kit.Observed(accountResult(c), account{role}), err
}
