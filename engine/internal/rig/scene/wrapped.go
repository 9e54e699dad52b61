package scene

import "fmt"

// The resources here go through CloudFormation.

// Transforms is the section that Application and HostedRotation need, with a comma after it.
const Transforms = `"Transform": ["AWS::Serverless-2016-10-31", "AWS::SecretsManager-2024-09-16"],`

// Canary is the alias "live" of the function "api", which CodeDeploy moves.
func Canary(logicalID string, version int) string {
	return Resource(logicalID, "Lambda::Alias", fmt.Sprintf(`"FunctionName": "api", "Name": "live", "FunctionVersion": "%d"`, version),
		`"UpdatePolicy": {"CodeDeployLambdaAliasUpdate": {"ApplicationName": "shop", "DeploymentGroupName": "canary"}}`, After("Group"))
}

// CanaryGroup is the deployment group of Canary.
var CanaryGroup = Resource("Group", "CodeDeploy::DeploymentGroup", `"ApplicationName": "shop", "DeploymentGroupName": "canary",
	"ServiceRoleArn": "arn:aws:iam::123456789012:role/deploys"`)

// Application is the SAM application of a rotation function named "rotate".
func Application(logicalID string) string {
	return Resource(logicalID, "Serverless::Application", `"Parameters": {"endpoint": "https://secrets.invalid", "functionName": "rotate"},
		"Location": {"SemanticVersion": "1.1.0",
			"ApplicationId": "arn:aws:serverlessrepo:us-east-1:297356227824:applications/SecretsManagerRDSMySQLRotationSingleUser"}`)
}

// HostedRotation is a schedule for the secret "db", whose function a transform makes.
func HostedRotation(logicalID string) string {
	return Resource(logicalID, "SecretsManager::RotationSchedule", `"SecretId": "db", "HostedRotationLambda": {"RotationType": "MySQLSingleUser"}`)
}

// Unserved is of a type that has no SDK provider, and that Cloud Control lacks. The description is an expression.
func Unserved(logicalID, description string) string {
	return Resource(logicalID, "AppStream::Fleet", `"Name": "desks", "InstanceType": "stream.standard.small", "Description": `+description)
}
