// Package provider lists the SDK providers. Each service has a package below it.
package provider

import (
	"maps"

	"github.com/stackrun/stackrun/engine/internal/provider/agentcore"
	"github.com/stackrun/stackrun/engine/internal/provider/apigateway"
	"github.com/stackrun/stackrun/engine/internal/provider/apigatewayv2"
	"github.com/stackrun/stackrun/engine/internal/provider/appsync"
	"github.com/stackrun/stackrun/engine/internal/provider/budgets"
	"github.com/stackrun/stackrun/engine/internal/provider/cloudformation"
	"github.com/stackrun/stackrun/engine/internal/provider/cloudwatch"
	"github.com/stackrun/stackrun/engine/internal/provider/codebuild"
	"github.com/stackrun/stackrun/engine/internal/provider/dynamodb"
	"github.com/stackrun/stackrun/engine/internal/provider/ec2"
	"github.com/stackrun/stackrun/engine/internal/provider/emr"
	"github.com/stackrun/stackrun/engine/internal/provider/events"
	"github.com/stackrun/stackrun/engine/internal/provider/glue"
	"github.com/stackrun/stackrun/engine/internal/provider/iam"
	"github.com/stackrun/stackrun/engine/internal/provider/kms"
	"github.com/stackrun/stackrun/engine/internal/provider/lambda"
	"github.com/stackrun/stackrun/engine/internal/provider/logs"
	"github.com/stackrun/stackrun/engine/internal/provider/rds"
	"github.com/stackrun/stackrun/engine/internal/provider/readonly"
	"github.com/stackrun/stackrun/engine/internal/provider/route53"
	"github.com/stackrun/stackrun/engine/internal/provider/s3"
	"github.com/stackrun/stackrun/engine/internal/provider/scheduler"
	"github.com/stackrun/stackrun/engine/internal/provider/secretsmanager"
	"github.com/stackrun/stackrun/engine/internal/provider/servicediscovery"
	"github.com/stackrun/stackrun/engine/internal/provider/sns"
	"github.com/stackrun/stackrun/engine/internal/provider/sqs"
	"github.com/stackrun/stackrun/engine/internal/provider/ssm"
	"github.com/stackrun/stackrun/engine/internal/provider/stepfunctions"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Services has the providers of each service.
var Services = []map[string]resource.Provider{
	agentcore.Providers,
	apigateway.Providers,
	apigatewayv2.Providers,
	appsync.Providers,
	budgets.Providers,
	cloudformation.Providers,
	cloudwatch.Providers,
	codebuild.Providers,
	dynamodb.Providers,
	ec2.Providers,
	emr.Providers,
	events.Providers,
	glue.Providers,
	iam.Providers,
	kms.Providers,
	lambda.Providers,
	logs.Providers,
	rds.Providers,
	route53.Providers,
	s3.Providers,
	scheduler.Providers,
	secretsmanager.Providers,
	servicediscovery.Providers,
	sns.Providers,
	sqs.Providers,
	ssm.Providers,
	stepfunctions.Providers,
}

// SDK gives the provider of each type that has one.
func SDK() map[string]resource.Provider { return merged(Services...) }

// Readers has the types that can be imported although neither route manages them.
var Readers = merged(readonly.Readers, servicediscovery.Readers)

func merged[T any](packages ...map[string]T) map[string]T {
	all := map[string]T{}
	for _, byType := range packages {
		maps.Copy(all, byType)
	}
	return all
}
