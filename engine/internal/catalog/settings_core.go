package catalog

import "strings"

// keyID reduces a KMS key's or alias's ARN to what a template may give instead.
func keyID(ref string) string {
	if _, alias, isAlias := strings.Cut(ref, ":alias/"); isAlias {
		return "alias/" + alias
	}
	return afterLast(ref, ":key/")
}

var (
	iamPath       = Setting{Default: `"/"`}
	iamName       = Setting{Chosen: true, Caseless: true}
	iamNames      = Setting{Unordered: true, Caseless: true}
	iamPolicies   = Setting{Key: "PolicyName"}
	ofFunction    = Setting{Spelling: functionName}
	filterPattern = Setting{Default: `" "`, Spelling: strings.TrimSpace} // one that matches all may be a space, or nothing
	kmsKey        = Setting{Spelling: keyID}
)

// coreSettings is for IAM, Lambda, S3, SQS, SNS, KMS, Logs, SSM, Secrets Manager, Step Functions and Scheduler.
// The defaults are those of the services' API references and of the resource types' reference.
var coreSettings = settings{
	"IAM::AccessKey":       {"Status": {Default: `"Active"`}},
	"IAM::Group":           {"GroupName": iamName, "Path": iamPath, "ManagedPolicyArns": iamNames, "Policies": iamPolicies},
	"IAM::InstanceProfile": {"InstanceProfileName": iamName, "Path": iamPath, "Roles": iamNames},
	"IAM::ManagedPolicy":   {"ManagedPolicyName": iamName, "Path": iamPath, "Groups": iamNames, "Roles": iamNames, "Users": iamNames},
	"IAM::Policy":          {"PolicyName": iamName, "Groups": iamNames, "Roles": iamNames, "Users": iamNames},
	"IAM::Role": {
		"RoleName": iamName, "Path": iamPath, "ManagedPolicyArns": iamNames, "Policies": iamPolicies,
		"MaxSessionDuration": {Default: `3600`},
	},
	"IAM::User":                {"UserName": iamName, "Path": iamPath, "Groups": iamNames, "ManagedPolicyArns": iamNames, "Policies": iamPolicies},
	"IAM::UserToGroupAddition": {"Users": iamNames},

	"KMS::Alias": {"TargetKeyId": kmsKey},
	"KMS::Key": {
		"Enabled":              {Default: `true`},
		"KeySpec":              {Default: `"SYMMETRIC_DEFAULT"`},
		"KeyUsage":             {Default: `"ENCRYPT_DECRYPT"`},
		"Origin":               {Default: `"AWS_KMS"`},
		"RotationPeriodInDays": {Default: `365`},
	},

	"Lambda::Alias": {"FunctionName": ofFunction, "RoutingConfig.AdditionalVersionWeights": {Key: "FunctionVersion"}},
	"Lambda::EventInvokeConfig": {
		"FunctionName":             ofFunction,
		"MaximumEventAgeInSeconds": {Default: `21600`},
		"MaximumRetryAttempts":     {Default: `2`},
		"Qualifier":                {Default: `"$LATEST"`},
	},
	"Lambda::EventSourceMapping": {
		"AmazonManagedKafkaEventSourceConfig.ConsumerGroupId": {Chosen: true},
		"DocumentDBEventSourceConfig.FullDocument":            {Default: `"Default"`},
		"Enabled":                                                {Default: `true`},
		"FilterCriteria.Filters":                                 {Unordered: true},
		"FunctionName":                                           ofFunction,
		"MaximumRecordAgeInSeconds":                              {Default: `-1`},
		"MaximumRetryAttempts":                                   {Default: `-1`},
		"MetricsConfig.Metrics":                                  {Unordered: true},
		"ParallelizationFactor":                                  {Default: `1`},
		"ProvisionedPollerConfig.MaximumPollers":                 {Default: `200`},
		"ProvisionedPollerConfig.MinimumPollers":                 {Default: `1`, Or: `2`}, // for Kafka, and for SQS
		"SelfManagedEventSource.Endpoints.KafkaBootstrapServers": {Unordered: true},
		"SelfManagedKafkaEventSourceConfig.ConsumerGroupId":      {Chosen: true},
		"SourceAccessConfigurations":                             {Unordered: true},
	},
	"Lambda::Function": {
		"Architectures":                       {Default: `["x86_64"]`},
		"DurableConfig.RetentionPeriodInDays": {Default: `14`},
		"Environment.Variables.*":             {Private: true},
		"EphemeralStorage":                    {Default: `{"Size": 512}`},
		"FunctionName":                        {Chosen: true, Spelling: functionName},
		"LoggingConfig":                       {Default: `{"LogFormat": "Text", "ApplicationLogLevel": "INFO", "SystemLogLevel": "INFO"}`},
		"MemorySize":                          {Default: `128`},
		"PackageType":                         {Chosen: true}, // it follows from Code, and cannot change
		"RecursiveLoop":                       {Default: `"Terminate"`},
		"ReservedConcurrentExecutions":        {Default: `-1`}, // none: 0 stops the function, so it must not pass for empty
		"RuntimeManagementConfig":             {Default: `{"UpdateRuntimeOn": "Auto"}`},
		"SnapStart":                           {Default: `{"ApplyOn": "None"}`},
		"Timeout":                             {Default: `3`},
		"TracingConfig":                       {Default: `{"Mode": "PassThrough"}`},
		"VpcConfig.SecurityGroupIds":          {Unordered: true},
		"VpcConfig.SubnetIds":                 {Unordered: true},
	},
	"Lambda::LayerVersion": {"LayerName": {Chosen: true}, "CompatibleArchitectures": {Unordered: true}, "CompatibleRuntimes": {Unordered: true}},
	"Lambda::Permission":   {"FunctionName": ofFunction},
	"Lambda::Url": {
		"Cors.AllowHeaders":  {Unordered: true, Caseless: true},
		"Cors.AllowMethods":  {Unordered: true},
		"Cors.AllowOrigins":  {Unordered: true, Caseless: true},
		"Cors.ExposeHeaders": {Unordered: true, Caseless: true},
		"InvokeMode":         {Default: `"BUFFERED"`},
		"Qualifier":          {Chosen: true}, // the target's ARN may hold it
		"TargetFunctionArn":  ofFunction,
	},
	"Lambda::Version": {"CodeSha256": {Chosen: true}, "Description": {Chosen: true}, "FunctionName": ofFunction}, // the function's, when it was published

	"Logs::LogGroup": {"LogGroupClass": {Default: `"STANDARD"`}, "LogGroupName": {Chosen: true}},
	"Logs::MetricFilter": {
		"EmitSystemFieldDimensions":          {Unordered: true},
		"FilterName":                         {Chosen: true},
		"FilterPattern":                      filterPattern,
		"MetricTransformations.*.Dimensions": {Key: "Key"},
		"MetricTransformations.*.Unit":       {Default: `"None"`},
	},
	"Logs::SubscriptionFilter": {
		"Distribution": {Default: `"ByLogStream"`}, "EmitSystemFields": {Unordered: true}, "FilterName": {Chosen: true}, "FilterPattern": filterPattern,
	},

	"S3::Bucket": {
		"AccelerateConfiguration": {Default: `{"AccelerationStatus": "Suspended"}`},
		"AccessControl":           {Default: `"Private"`},
		"BucketEncryption.ServerSideEncryptionConfiguration.*.ServerSideEncryptionByDefault": {Default: `{"SSEAlgorithm": "AES256"}`},
		// S3 has blocked customers' keys in new buckets since 2026, and in some of the older ones.
		"BucketEncryption.ServerSideEncryptionConfiguration.*.BlockedEncryptionTypes": {Chosen: true},
		"BucketName": {Chosen: true},
		"CorsConfiguration.CorsRules.*.AllowedHeaders":                               {Unordered: true},
		"CorsConfiguration.CorsRules.*.AllowedMethods":                               {Unordered: true},
		"CorsConfiguration.CorsRules.*.AllowedOrigins":                               {Unordered: true},
		"CorsConfiguration.CorsRules.*.ExposedHeaders":                               {Unordered: true},
		"LifecycleConfiguration.Rules":                                               {Unordered: true},
		"LifecycleConfiguration.Rules.*.Id":                                          {Chosen: true},
		"LifecycleConfiguration.Rules.*.NoncurrentVersionTransitions":                {Unordered: true},
		"LifecycleConfiguration.Rules.*.NoncurrentVersionTransitions.*.StorageClass": {Caseless: true},
		"LifecycleConfiguration.Rules.*.TagFilters":                                  {Key: "Key"},
		"LifecycleConfiguration.Rules.*.Transitions":                                 {Unordered: true},
		"LifecycleConfiguration.Rules.*.Transitions.*.StorageClass":                  {Caseless: true},
		// The second is what rules from before September 2024 have kept.
		"LifecycleConfiguration.TransitionDefaultMinimumObjectSize":                        {Default: `"all_storage_classes_128K"`, Or: `"varies_by_storage_class"`},
		"LoggingConfiguration.TargetObjectKeyFormat.PartitionedPrefix.PartitionDateSource": {Default: `"EventTime"`},
		"ObjectLockConfiguration.ObjectLockEnabled":                                        {Default: `"Enabled"`},
		"OwnershipControls.Rules.*.ObjectOwnership":                                        {Default: `"BucketOwnerEnforced"`},
		"PublicAccessBlockConfiguration": {
			Default: `{"BlockPublicAcls": true, "BlockPublicPolicy": true, "IgnorePublicAcls": true, "RestrictPublicBuckets": true}`,
		},
		"VersioningConfiguration": {Default: `{"Status": "Suspended"}`}, // once enabled, it can only be suspended
	},

	"Scheduler::Schedule": {
		"GroupName":                  {Default: `"default"`},
		"Name":                       {Chosen: true},
		"ScheduleExpressionTimezone": {Default: `"UTC"`},
		"State":                      {Default: `"ENABLED"`},
		"Target.EcsParameters.NetworkConfiguration.AwsvpcConfiguration.AssignPublicIp": {Default: `"DISABLED"`},
		"Target.EcsParameters.NetworkConfiguration.AwsvpcConfiguration.SecurityGroups": {Unordered: true},
		"Target.EcsParameters.NetworkConfiguration.AwsvpcConfiguration.Subnets":        {Unordered: true},
		"Target.EcsParameters.TaskCount":                                               {Default: `1`},
		"Target.RetryPolicy":                                                           {Default: `{"MaximumEventAgeInSeconds": 86400, "MaximumRetryAttempts": 185}`},
	},

	"SecretsManager::Secret": {
		"KmsKeyId":                  {Default: `"alias/aws/secretsmanager"`, Spelling: keyID},
		"Name":                      {Chosen: true},
		"ReplicaRegions":            {Key: "Region"},
		"ReplicaRegions.*.KmsKeyId": {Default: `"alias/aws/secretsmanager"`, Spelling: keyID},
	},

	"SNS::Subscription": {
		"DeliveryPolicy.healthyRetryPolicy": {Default: `{"minDelayTarget": 20, "maxDelayTarget": 20, "numRetries": 3, "backoffFunction": "linear"}`},
		"DeliveryPolicy.requestPolicy":      {Default: `{"headerContentType": "text/plain; charset=UTF-8"}`},
		"FilterPolicyScope":                 {Default: `"MessageAttributes"`},
		"Protocol":                          {Caseless: true},
	},
	"SNS::Topic": {
		"DeliveryStatusLogging": {Key: "Protocol"},
		"FifoThroughputScope":   {Default: `"Topic"`},
		"MaximumMessageSize":    {Default: `262144`},
		"SignatureVersion":      {Default: `"1"`},
		"Subscription":          {Unordered: true},
		"TopicName":             {Chosen: true},
		"TracingConfig":         {Default: `"PassThrough"`},
	},
	"SNS::TopicPolicy": {"Topics": {Unordered: true}},

	"SQS::Queue": {
		"DeduplicationScope":                 {Default: `"queue"`},
		"FifoThroughputLimit":                {Default: `"perQueue"`},
		"KmsDataKeyReusePeriodSeconds":       {Default: `300`},
		"MaximumMessageSize":                 {Default: `1048576`, Or: `262144`}, // the second is of older queues, and what a reset sends
		"MessageRetentionPeriod":             {Default: `345600`},
		"QueueName":                          {Chosen: true},
		"RedriveAllowPolicy.sourceQueueArns": {Unordered: true},
		"RedrivePolicy.maxReceiveCount":      {Default: `10`},
		"SqsManagedSseEnabled":               {Default: `true`},
		"VisibilityTimeout":                  {Default: `30`},
	},
	"SQS::QueuePolicy": {"Queues": {Unordered: true}},

	"SSM::Parameter": {
		"DataType": {Default: `"text"`},
		"Name":     {Chosen: true},
		"Policies": {Unordered: true},
		"Tier":     {Default: `"Standard"`},
	},

	"StepFunctions::StateMachine": {
		"EncryptionConfiguration":          {Default: `{"Type": "AWS_OWNED_KEY", "KmsDataKeyReusePeriodSeconds": 300}`},
		"EncryptionConfiguration.KmsKeyId": kmsKey,
		"LoggingConfiguration":             {Default: `{"Level": "OFF"}`},
		"StateMachineName":                 {Chosen: true},
		"StateMachineType":                 {Default: `"STANDARD"`},
	},
}
