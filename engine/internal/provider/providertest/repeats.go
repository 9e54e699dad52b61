package providertest

import (
	"slices"
	"strings"
)

// overwrites holds, by service, the operations that set a value whatever it was before. A retry
// may send them again. Any operation that is in neither table must not be repeated.
var overwrites = map[string]string{
	// These patches replace values. What they add to a list or remove from it follows from a fresh read.
	"API Gateway":  "UpdateAuthorizer UpdateRestApi TagResource UntagResource",
	"ApiGatewayV2": "UpdateApi UpdateStage UntagResource",
	"Budgets":      "UpdateBudget",
	"CloudWatch":   "PutMetricAlarm UntagResource",
	"CloudWatch Logs": `AssociateKmsKey DisassociateKmsKey PutRetentionPolicy DeleteRetentionPolicy PutLogGroupDeletionProtection
		TagResource UntagResource`,
	"CodeBuild":   "UpdateProject UpdateWebhook",
	"DynamoDB":    "PutResourcePolicy DeleteResourcePolicy UpdateContinuousBackups TagResource UntagResource",
	"EC2":         "ModifySubnetAttribute ModifyVpcAttribute CreateTags DeleteTags",
	"EMR":         "ModifyCluster ModifyInstanceFleet PutManagedScalingPolicy RemoveManagedScalingPolicy SetVisibleToAllUsers RemoveTags",
	"EventBridge": "PutRule PutTargets RemoveTargets UpdateEventBus TagResource UntagResource",
	"IAM": `AddUserToGroup AttachGroupPolicy AttachRolePolicy AttachUserPolicy PutGroupPolicy PutRolePolicy PutUserPolicy
		PutRolePermissionsBoundary PutUserPermissionsBoundary UpdateAssumeRolePolicy UpdateGroup UpdateLoginProfile UpdateRole
		TagRole TagUser UntagRole UntagUser`,
	"KMS": "EnableKey DisableKey EnableKeyRotation DisableKeyRotation PutKeyPolicy UpdateKeyDescription TagResource UntagResource",
	"Lambda": `UpdateAlias UpdateEventSourceMapping UpdateFunctionCode UpdateFunctionConfiguration PutFunctionCodeSigningConfig
		DeleteFunctionCodeSigningConfig PutFunctionConcurrency DeleteFunctionConcurrency PutFunctionRecursionConfig
		PutRuntimeManagementConfig TagResource UntagResource`,
	"RDS":      "RemoveTagsFromResource",
	"Route 53": "UpdateHostedZoneComment ChangeTagsForResource",
	"S3": `PutBucketAccelerateConfiguration PutBucketAcl PutBucketCors PutBucketEncryption PutBucketLifecycleConfiguration
		PutBucketOwnershipControls PutBucketTagging PutBucketVersioning PutBucketWebsite PutObjectLockConfiguration PutPublicAccessBlock
		DeleteBucketCors DeleteBucketEncryption DeleteBucketLifecycle DeleteBucketTagging DeleteBucketWebsite`,
	// PutSecretValue carries the operation's token, so it stores one version.
	"Secrets Manager":  "PutSecretValue UpdateSecret UntagResource",
	"ServiceDiscovery": "TagResource UntagResource",
	"SFN":              "UpdateStateMachine UntagResource",
	// Subscribe gives the subscription that the endpoint has.
	"SNS": "PutDataProtectionPolicy SetSubscriptionAttributes SetTopicAttributes Subscribe TagResource UntagResource",
	"SQS": "SetQueueAttributes UntagQueue",
	"SSM": "AddTagsToResource RemoveTagsFromResource",
}

// repeatAnswers holds the operations whose repeat changes nothing but is answered with this error.
// The suite gives that answer, so a provider that repeats one must take it in its stride.
var repeatAnswers = map[string]string{
	"ApiGatewayV2:DeleteAccessLogSettings":     "NotFoundException",
	"ApiGatewayV2:DeleteCorsConfiguration":     "NotFoundException",
	"ApiGatewayV2:DeleteRouteRequestParameter": "NotFoundException",
	"ApiGatewayV2:DeleteRouteSettings":         "NotFoundException",
	"CodeBuild:DeleteWebhook":                  "ResourceNotFoundException",
	"IAM:CreateLoginProfile":                   "EntityAlreadyExists",
	"IAM:DeleteLoginProfile":                   "NoSuchEntity",
	"IAM:DeleteRolePermissionsBoundary":        "NoSuchEntity",
	"IAM:DeleteRolePolicy":                     "NoSuchEntity",
	"IAM:DeleteUserPermissionsBoundary":        "NoSuchEntity",
	"IAM:DeleteUserPolicy":                     "NoSuchEntity",
	"IAM:DetachGroupPolicy":                    "NoSuchEntity",
	"IAM:DetachRolePolicy":                     "NoSuchEntity",
	"IAM:DetachUserPolicy":                     "NoSuchEntity",
	"IAM:RemoveUserFromGroup":                  "NoSuchEntity",
	"Lambda:DeleteFunction":                    "ResourceNotFoundException",
}

// undoes holds the operations after which others are no repeat.
var undoes = map[string][]string{
	"DeleteMethod": {"PutMethod", "PutMethodResponse", "PutIntegration", "PutIntegrationResponse"},
	"PutMethod":    {"DeleteMethod"},
}

func mayRepeat(name string) bool {
	service, operation, _ := strings.Cut(name, ":")
	return repeatAnswers[name] != "" || slices.Contains(strings.Fields(overwrites[service]), operation)
}
