package installation

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	ststypes "github.com/aws/aws-sdk-go-v2/service/sts/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
)

// pooled gives the SDK's settings with our retries, and with one pool of connections for all clients.
func pooled(base aws.Config) aws.Config {
	sdk := cloud.Patient(base)
	if sdk.HTTPClient == nil {
		sdk.HTTPClient = awshttp.NewBuildableClient()
	}
	if client, ok := sdk.HTTPClient.(*awshttp.BuildableClient); ok {
		// Frozen, all clients share one pool. Otherwise each service's client copies it.
		sdk.HTTPClient = client.WithTransportOptions(boundConnections).Freeze()
	}
	sdk.HTTPClient = cloud.Watched(sdk.HTTPClient)
	return sdk
}

// boundConnections is needed since Lambda allows a process 1,024 open files.
func boundConnections(t *http.Transport) {
	const perHost = 256 // enough for every step of a lane to keep its own
	t.MaxConnsPerHost, t.MaxIdleConnsPerHost, t.MaxIdleConns = perHost, perHost, perHost+perHost/2
}

// identify asks STS who is calling.
func (i *Installation) identify(ctx context.Context, sdk aws.Config) error {
	briefly := func(o *sts.Options) { o.RetryMaxAttempts = 3 } // a wrong endpoint should not take a minute to notice
	out, err := sts.NewFromConfig(sdk).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{}, briefly)
	if err != nil {
		return fault.New(fault.CredentialsError, "Check your credentials, --profile and AWS_ENDPOINT_URL, or rehearse with --local.",
			"AWS does not say who is calling: %v", err)
	}
	i.Account, i.Caller = aws.ToString(out.Account), aws.ToString(out.Arn)
	i.sandbox = sandboxOf(out)
	return nil
}

func (i *Installation) startDeploySessions() {
	const left = 5 * time.Minute
	i.planning, i.looking = i.Own, i.Own
	if i.DeployRole != "" {
		i.planning, i.looking = i.assume(i.DeployRole, left, i.readOnly), i.assume(i.DeployRole, left, named)
	}
	i.Changing = cloud.NewSession(cloud.Mutating(i.looking.Config), i.Account)
}

func named(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = "stackrun" }

// moreReads adds what ReadOnlyAccess lacks: secrets, another account's outputs, and three reads of providers.
const moreReads = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Resource":"*","Action":[` +
	`"secretsmanager:GetSecretValue","kms:Decrypt","sts:AssumeRole",` +
	`"glue:GetConnection","elasticmapreduce:GetAutoTerminationPolicy","elasticmapreduce:GetManagedScalingPolicy"]}]}`

func (i *Installation) readOnly(o *stscreds.AssumeRoleOptions) {
	o.RoleSessionName = "stackrun-read-only" // the SAM template requires this name
	o.Policy = new(moreReads)
	o.PolicyARNs = []ststypes.PolicyDescriptorType{{Arn: new("arn:" + i.Own.Partition + ":iam::aws:policy/ReadOnlyAccess")}}
}

// assume gives a role's session, which is renewed when only so much is left of its hour.
func (i *Installation) assume(role string, left time.Duration, session func(*stscreds.AssumeRoleOptions)) *cloud.Session {
	caller := i.Home().Own
	forAnHour := func(o *stscreds.AssumeRoleOptions) { o.Duration = time.Hour } // the most for a chained role
	source := stscreds.NewAssumeRoleProvider(cloud.Client(caller, sts.NewFromConfig), role, session, forAnHour)
	sdk := caller.Config.Copy()
	sdk.Credentials = aws.NewCredentialsCache(source, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = left })
	return cloud.NewSession(sdk, i.Account)
}

// StepFunctions is the home account's client for the region of a state machine's or an execution's ARN.
func (i *Installation) StepFunctions(arn string) *sfn.Client {
	return cloud.Client(i.Home().Own.In(RegionOf(arn)), sfn.NewFromConfig)
}

// RegionOf is the region in an ARN, or empty.
func RegionOf(arn string) string {
	if parts := strings.Split(arn, ":"); len(parts) > 3 {
		return parts[3]
	}
	return ""
}
