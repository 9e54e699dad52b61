package providertest

// accountUse is how much of a case may run on a real account.
type accountUse struct {
	// props names the properties to vary. The others hold values that only an emulator accepts, could
	// name something of the account's, or would open the resource to others.
	props string
	// cost says why the case costs more than cents, if it does.
	cost string
}

const (
	keyCost  = "a KMS key costs $1 a month, and stays for a week or more after its delete"
	zoneCost = "a hosted zone costs $0.50 if it lasts 12 hours"
)

// accountCases lists the cases that are safe on a real account, by type and variant. Before you add one,
// check that its Setup, Base and listed properties refer only to what has ${name} in it or was made by Env.Create.
var accountCases = map[string]accountUse{
	"ApiGateway::RestApi": {
		props: "Name ApiKeySourceType Description DisableExecuteApiEndpoint MinimumCompressionSize BinaryMediaTypes Tags",
	},
	"ApiGateway::Resource":   {},
	"ApiGateway::Method":     {props: "ApiKeyRequired OperationName RequestModels RequestParameters MethodResponses"},
	"ApiGateway::Deployment": {props: "Description"},
	"ApiGateway::Stage":      {props: "DeploymentId Description Variables Tags"},
	"ApiGatewayV2::Api":      {props: "Name CorsConfiguration DisableExecuteApiEndpoint Description Version IpAddressType Tags"},
	"ApiGatewayV2::Route":    {props: "RouteKey OperationName"},
	"ApiGatewayV2::Stage":    {props: "AutoDeploy DefaultRouteSettings StageVariables Tags"},

	"CloudFormation::WaitConditionHandle": {},
	"CloudWatch::Alarm": {
		props: "ComparisonOperator EvaluationPeriods Period Threshold ActionsEnabled AlarmDescription DatapointsToAlarm " +
			"Dimensions TreatMissingData Unit Tags",
	},
	"CloudWatch::Alarm/percentile": {},
	"CloudWatch::AnomalyDetector":  {props: "Configuration MetricCharacteristics"},

	"DynamoDB::Table":             {props: "DeletionProtectionEnabled PointInTimeRecoverySpecification StreamSpecification Tags"},
	"DynamoDB::Table/provisioned": {props: "ProvisionedThroughput"},

	"EC2::VPC":                         {props: "EnableDnsHostnames Tags"},
	"EC2::Subnet":                      {props: "MapPublicIpOnLaunch PrivateDnsNameOptionsOnLaunch Tags"},
	"EC2::InternetGateway":             {props: "Tags"},
	"EC2::VPCGatewayAttachment":        {props: "InternetGatewayId"},
	"EC2::EIP":                         {props: "Tags"},
	"EC2::RouteTable":                  {props: "Tags"},
	"EC2::SubnetRouteTableAssociation": {props: "RouteTableId"},

	"Events::EventBus":       {props: "Description Tags"},
	"Events::Rule":           {props: "EventPattern Description State Tags"},
	"Events::Rule/scheduled": {props: "ScheduleExpression"},

	"IAM::Role":                {props: "AssumeRolePolicyDocument Description MaxSessionDuration PermissionsBoundary ManagedPolicyArns Policies Tags"},
	"IAM::Policy":              {props: "PolicyName PolicyDocument Roles Users Groups"},
	"IAM::ManagedPolicy":       {props: "PolicyDocument Roles Users Groups"},
	"IAM::User":                {props: "Groups ManagedPolicyArns Policies PermissionsBoundary Tags"},
	"IAM::User/moved":          {props: "Path"},
	"IAM::Group":               {props: "Path ManagedPolicyArns Policies"},
	"IAM::UserToGroupAddition": {props: "GroupName Users"},
	"IAM::InstanceProfile":     {props: "Roles"},

	"KMS::Key":          {props: "Description Tags", cost: keyCost},
	"KMS::Key/rotating": {props: "RotationPeriodInDays", cost: keyCost},
	"KMS::Key/signing":  {cost: keyCost},
	"KMS::Alias":        {props: "TargetKeyId", cost: keyCost},

	"Lambda::Function/settings that moto keeps fixed": {props: "Architectures EphemeralStorage RecursiveLoop"},
	"Lambda::Version":                  {},
	"Lambda::Alias":                    {props: "FunctionVersion Description"},
	"Lambda::EventInvokeConfig":        {props: "MaximumEventAgeInSeconds MaximumRetryAttempts"},
	"Lambda::Permission":               {},
	"Logs::LogGroup":                   {props: "RetentionInDays DeletionProtectionEnabled Tags"},
	"Logs::MetricFilter":               {props: "FilterPattern MetricTransformations"},
	"Route53::HostedZone":              {props: "HostedZoneConfig HostedZoneTags", cost: zoneCost},
	"Route53::RecordSet":               {props: "TTL ResourceRecords Comment", cost: zoneCost},
	"Route53::RecordSet/Weight":        {props: "Weight", cost: zoneCost},
	"S3::Bucket":                       {props: "CorsConfiguration LifecycleConfiguration OwnershipControls VersioningConfiguration Tags"},
	"S3::BucketPolicy":                 {props: "PolicyDocument"},
	"SecretsManager::Secret":           {props: "SecretString Description Tags"},
	"SecretsManager::Secret/generated": {props: "GenerateSecretString"},

	"SNS::Topic":             {props: "DisplayName SignatureVersion TracingConfig Tags"},
	"SNS::Topic/fifo":        {props: "ContentBasedDeduplication"},
	"SNS::Subscription":      {props: "FilterPolicy RawMessageDelivery"},
	"SNS::TopicPolicy":       {props: "PolicyDocument Topics"},
	"SNS::TopicInlinePolicy": {props: "PolicyDocument"},
	"SQS::Queue": {
		props: "DelaySeconds MaximumMessageSize MessageRetentionPeriod ReceiveMessageWaitTimeSeconds VisibilityTimeout " +
			"RedrivePolicy RedriveAllowPolicy Tags",
	},
	"SQS::Queue/fifo":         {props: "ContentBasedDeduplication DeduplicationScope SqsManagedSseEnabled"},
	"SQS::QueuePolicy":        {props: "PolicyDocument Queues"},
	"SQS::QueueInlinePolicy":  {props: "PolicyDocument"},
	"SSM::Parameter":          {props: "Value AllowedPattern Description Tags"},
	"SSM::Parameter/advanced": {props: "Policies"},
}

const (
	notReviewed   = "It is not on the list of cases that are known to be safe on an account."
	madeUpValues  = "It needs made-up roles, ids or ARNs, which AWS would refuse or which could be the account's own."
	unlistedSetup = "Its setup makes resources outside a provider, which nothing would clean up."
	publicAccess  = "It would let anyone invoke a function."
)

// notOnAccount says why a case, or the other cases of a type, cannot run on a real account.
var notOnAccount = map[string]string{
	"ApiGateway::Account":           "It would overwrite the region's logging role.",
	"Budgets::Budget":               "It would send mail to a made-up address.",
	"IAM::AccessKey":                "It would make a working credential.",
	"Lambda::Permission/conditions": publicAccess,
	"Lambda::Url":                   publicAccess,
	"S3::Bucket/locked and logged":  "A log could land in a bucket while it is being deleted.",

	"ApiGateway::Authorizer":                madeUpValues,
	"ApiGateway::Stage":                     madeUpValues,
	"ApiGatewayV2::Authorizer":              madeUpValues,
	"ApiGatewayV2::Integration":             madeUpValues,
	"CodeBuild::Project":                    madeUpValues,
	"EC2::EIP":                              madeUpValues,
	"EC2::NatGateway":                       "Its VPC has no internet gateway, which AWS requires.",
	"EC2::Subnet":                           madeUpValues,
	"EC2::VPC":                              madeUpValues,
	"EMR::Cluster":                          madeUpValues,
	"Lambda::EventSourceMapping":            "Its function's role may not read the queue, which AWS requires.",
	"RDS::DBProxyTargetGroup":               madeUpValues,
	"Scheduler::Schedule":                   madeUpValues,
	"ServiceDiscovery::PrivateDnsNamespace": madeUpValues,
	"StepFunctions::StateMachine":           madeUpValues,

	"AppSync::ApiKey":           unlistedSetup,
	"AppSync::GraphQLSchema":    unlistedSetup,
	"EC2::NetworkAclEntry":      unlistedSetup,
	"EC2::Route":                unlistedSetup,
	"EC2::SecurityGroup":        unlistedSetup,
	"EC2::SecurityGroupEgress":  unlistedSetup,
	"EC2::SecurityGroupIngress": unlistedSetup,
	"Events::EventBus/partner":  unlistedSetup,
	"Glue::Table":               unlistedSetup,
	"Lambda::Function":          unlistedSetup,
	"Lambda::LayerVersion":      unlistedSetup,
	"Logs::SubscriptionFilter":  unlistedSetup,
}
