package realism

// Sources. None of this was measured by us, and a fact says "assumed" of each part that no source gives.
const (
	// The retry lists, providers and docs of github.com/go-to-k/cdkd 0.284.40, which record what it met on AWS.
	cdkd = "cdkd"
	// cdkd's docs/benchmarks.md, from whose whole runs the time of the slowest resource is inferred.
	benchmarks = "cdkd's benchmarks"
	// cdkd's table of Cloud Control updates that it tried on AWS in late 2026.
	measured = "cdkd's cc-update-measurements"
	// Answers of AWS in the test snapshots of LocalStack and Cloud Custodian.
	recorded  = "recorded on AWS"
	reference = "the API reference"
	quotas    = "the service's published quotas"
	assumed   = "assumed"

	timeAssumed    = "; the time is assumed"
	rare           = "; it must be rare, as cdkd does not survive it and deploys on AWS"
	wordingAssumed = "; the wording is assumed"
)

// The periods that other facts refer to.
const (
	newRole         = "new role"
	roleNewToKMS    = "role is new to KMS"
	newPolicy       = "new inline policy"
	newProfile      = "new instance profile"
	deniedContainer = "denied container"
	justDetached    = "policy just detached"

	unseenRole    = "unseen role"
	unreadRole    = "role unseen by reads"
	unseenUser    = "unseen user"
	unseenQueue   = "unseen queue"
	unseenTable   = "unseen table"
	unseenBucket  = "unseen bucket"
	unseenKey     = "unseen key"
	unseenSecret  = "unseen secret"
	unseenVPC     = "unseen VPC"
	unseenSubnet  = "unseen subnet"
	unseenGroup   = "unseen security group"
	unseenRoutes  = "unseen route table"
	unseenGateway = "unseen internet gateway"
	unseenAddress = "unseen address"

	creatingTable    = "table is being created"
	updatingTable    = "table is being updated"
	deletingTable    = "table is being deleted"
	noBackupsYet     = "backups are being enabled"
	expiryChanged    = "time to live was changed"
	pendingFunction  = "function is pending"
	updatingFunction = "function is being updated"
	leftInterfaces   = "function has left its interfaces"
	creatingMapping  = "mapping is being created"
	deletingMapping  = "mapping is being deleted"
	pendingNAT       = "NAT gateway is pending"
	deletingNAT      = "NAT gateway is being deleted"
	deletingDatabase = "database is being deleted"
	newOwnership     = "ownership was changed"

	deletedQueue  = "deleted queue"
	deletedSecret = "deleted secret"
	deletedRole   = "deleted role"
	deletedKey    = "deleted key"
	profileInUse  = "profile has its role"
)

// Labels that several facts share.
const (
	function       = `/functions/[^/]+`
	putFunction    = `lambda:POST /functions|lambda:PUT ` + function + `/configuration|(create|update) Lambda::Function`
	updateFunction = `lambda:PUT ` + function + `/(configuration|code)`
	readFunction   = `lambda:(GET|POST|PUT) /functions(/[^/]+(/configuration|/code)?)?`
	publish        = `lambda:POST ` + function + `/versions|create Lambda::Version`
	mapping        = `/event-source-mappings/[^/]+`
	putMapping     = `lambda:(POST /event-source-mappings|PUT ` + mapping + `)|(create|update) Lambda::EventSourceMapping`
	putMachine     = `states:(Create|Update)StateMachine|(create|update) StepFunctions::StateMachine`
	putStage       = `apigateway:PATCH /restapis/[^/]+/stages/[^/]+`
	put            = `(create|update) `
	httpAPI        = `apigateway:PATCH /v2/apis/[^/]+`

	inSubnets = `Lambda::Function|EC2::(NatGateway|Instance|VPCEndpoint|InstanceConnectEndpoint|NetworkInterface)|ECS::Service|` +
		`ElasticLoadBalancingV2::LoadBalancer|EFS::MountTarget|RDS::DB(Instance|Cluster|Proxy)|ElastiCache::(CacheCluster|ServerlessCache)|` +
		`(OpenSearchService|Elasticsearch)::Domain`
	databases     = `RDS::DB(Instance|Cluster)|ElastiCache::(CacheCluster|ReplicationGroup|ServerlessCache)|Redshift::Cluster`
	principalRole = `"AWS\\?":\s*(\[[^\]]*)?\\?"[^"]*:role/`
)

func bad(code, message string) failure { return failure{400, code, message} }

func badValue(message string) failure { return bad("InvalidParameterValueException", message) }

func inUse(what string) failure {
	return bad("DependencyViolation", "The "+what+" '{}' has dependencies and cannot be deleted.")
}

var (
	rateExceeded    = bad("ThrottlingException", "Rate exceeded")
	tooManyRequests = failure{429, "TooManyRequestsException", "Too Many Requests"}
	apiConflict     = failure{409, "ConflictException", "Unable to complete operation due to concurrent modification. Please try again later."}
	noRole          = failure{404, "NoSuchEntity", "The role with name {} cannot be found."}
	noQueue         = bad("AWS.SimpleQueueService.NonExistentQueue", "The specified queue does not exist.")
)

// facts is all that the model knows of AWS. Where several would refuse a call, the first does.
//
// On AWS a new resource is seldom unseen. Here that happens far more often, so that a small test meets it.
var facts = []fact{
	// How services make and delete things.
	kind{typ: "IAM::Role", create: "iam:CreateRole", remove: "iam:DeleteRole", names: []string{"RoleName"}, address: []string{"RoleName"}},
	kind{typ: "IAM::User", create: "iam:CreateUser", remove: "iam:DeleteUser", names: []string{"UserName"}, address: []string{"UserName"}},
	kind{typ: "IAM::InstanceProfile", create: "iam:CreateInstanceProfile", remove: "iam:DeleteInstanceProfile",
		names: []string{"InstanceProfileName"}, address: []string{"InstanceProfileName"}},
	kind{typ: "Lambda::Function", create: "lambda:POST /functions", update: `lambda:PUT ` + function + `/configuration`, remove: `lambda:DELETE ` + function,
		names: []string{"FunctionName"}, address: []string{inPath, "FunctionName"}},
	kind{typ: "Lambda::EventSourceMapping", create: "lambda:POST /event-source-mappings", remove: `lambda:DELETE ` + mapping,
		names: []string{"UUID"}, address: []string{inPath}},
	kind{typ: "SQS::Queue", create: "sqs:CreateQueue", remove: "sqs:DeleteQueue", names: []string{"QueueName"}, address: []string{"QueueName", "QueueUrl"}},
	kind{typ: "DynamoDB::Table", create: "dynamodb:CreateTable", remove: "dynamodb:DeleteTable",
		names: []string{"TableName"}, address: []string{"TableName", "ResourceArn"}},
	kind{typ: "S3::Bucket", create: "s3:PUT /[^/?]+", remove: "s3:DELETE /[^/?]+", names: []string{inPath}, address: []string{inPath, "Bucket"}},
	kind{typ: "KMS::Key", create: "kms:CreateKey", remove: "kms:ScheduleKeyDeletion", names: []string{"KeyId"}, address: []string{"KeyId", "TargetKeyId"}},
	kind{typ: "SecretsManager::Secret", create: "secretsmanager:CreateSecret", remove: "secretsmanager:DeleteSecret",
		names: []string{"Name", "ARN"}, address: []string{"Name", "SecretId"}},
	kind{typ: "ApiGateway::RestApi", create: "apigateway:POST /restapis", remove: "apigateway:DELETE /restapis/[^/]+",
		names: []string{"id"}, address: []string{inPath, "RestApiId"}},
	kind{typ: "ApiGateway::Account", create: "apigateway:PATCH /account", names: []string{inPath}, address: []string{inPath}},
	kind{typ: "ApiGatewayV2::Api", create: "apigateway:POST /v2/apis", remove: "apigateway:DELETE /v2/apis/[^/]+",
		names: []string{"apiId"}, address: []string{inPath, "ApiId"}},
	kind{typ: "RDS::DBInstance", create: "rds:CreateDBInstance", remove: "rds:DeleteDBInstance",
		names: []string{"DBInstanceIdentifier"}, address: []string{"DBInstanceIdentifier"}},
	kind{typ: "RDS::DBCluster", create: "rds:CreateDBCluster", remove: "rds:DeleteDBCluster",
		names: []string{"DBClusterIdentifier"}, address: []string{"DBClusterIdentifier"}},
	kind{typ: "ElastiCache::CacheCluster", remove: "elasticache:DeleteCacheCluster", address: []string{"CacheClusterId"}},
	kind{typ: "EC2::VPC", create: "ec2:CreateVpc", remove: "ec2:DeleteVpc", names: []string{"vpcId"}},
	kind{typ: "EC2::Subnet", create: "ec2:CreateSubnet", update: "ec2:ModifySubnetAttribute", remove: "ec2:DeleteSubnet", names: []string{"subnetId"}},
	kind{typ: "EC2::SecurityGroup", create: "ec2:CreateSecurityGroup", remove: "ec2:DeleteSecurityGroup", names: []string{"groupId"}},
	kind{typ: "EC2::RouteTable", create: "ec2:CreateRouteTable", remove: "ec2:DeleteRouteTable", names: []string{"routeTableId"}},
	kind{typ: "EC2::InternetGateway", create: "ec2:CreateInternetGateway", remove: "ec2:DeleteInternetGateway", names: []string{"internetGatewayId"}},
	kind{typ: "EC2::VPCGatewayAttachment", create: "ec2:AttachInternetGateway", remove: "ec2:DetachInternetGateway", names: []string{"InternetGatewayId"}},
	kind{typ: "EC2::EIP", create: "ec2:AllocateAddress", remove: "ec2:ReleaseAddress", names: []string{"allocationId"}},
	kind{typ: "EC2::NatGateway", create: "ec2:CreateNatGateway", remove: "ec2:DeleteNatGateway", names: []string{"natGatewayId"}},

	// Rate limits.
	rate{on: "ssm:(Put|Delete)Parameter", perSecond: 3, burst: 10, with: rateExceeded, from: quotas + "; the burst is assumed"},
	rate{on: "logs:CreateLogGroup", perSecond: 10, burst: 10, with: rateExceeded, from: quotas},
	rate{on: "logs:DeleteLogGroup", perSecond: 10, burst: 10, with: rateExceeded, from: quotas},
	rate{on: "logs:DescribeLogGroups", perSecond: 10, burst: 10, with: rateExceeded, from: quotas},
	rate{on: `lambda:(POST|PUT|DELETE) /(functions(/[^/]+(/(configuration|code|policy|versions|aliases).*)?)?|event-source-mappings.*)`,
		perSecond: 15, burst: 15, with: failure{429, "TooManyRequestsException", "Rate exceeded"}, from: quotas + "; reads are left out"},
	rate{on: "iam:(Create|Delete|Put|Attach|Detach|Update).*", perSecond: 15, burst: 40, with: bad("Throttling", "Rate exceeded"), from: assumed},
	rate{on: "ec2:(Create|Delete|Modify|Attach|Detach|Associate|Disassociate|Authorize|Revoke).*", perSecond: 5, burst: 200,
		with: failure{503, "RequestLimitExceeded", "Request limit exceeded."}, from: quotas + "; one bucket for all is assumed"},
	rate{on: "route53:.*", perSecond: 5, burst: 5, with: bad("Throttling", "Rate exceeded"), from: quotas},
	rate{on: "apigateway:.*", perSecond: 10, burst: 40, with: tooManyRequests, from: quotas},
	rate{on: "apigateway:POST /restapis|create ApiGateway::RestApi", perSecond: 1.0 / 3, burst: 1, with: tooManyRequests, from: quotas},
	rate{on: "apigateway:POST /restapis/[^/]+/deployments|create ApiGateway::Deployment", perSecond: 1.0 / 5, burst: 1, with: tooManyRequests, from: quotas},
	rate{on: "apigateway:DELETE /restapis/[^/]+|delete ApiGateway::RestApi", perSecond: 1.0 / 30, burst: 1, with: tooManyRequests, from: quotas},
	rate{on: "cloudformation:DescribeType", perSecond: 2, burst: 10, with: bad("Throttling", "Rate exceeded"), from: cdkd + "; the rate is assumed"},
	rate{on: "cloudformation:(Create|Update|Delete)Stack", perSecond: 2, burst: 5, with: bad("Throttling", "Rate exceeded"), from: assumed},
	rate{on: "cloudformation:DescribeStack.*", perSecond: 10, burst: 10, with: bad("Throttling", "Rate exceeded"), from: assumed},
	rate{on: "cloudcontrolapi:(Create|Update|Delete)Resource", perSecond: 10, burst: 50, with: rateExceeded, from: assumed},

	// Validation that emulators skip.
	grammar{on: "dynamodb:(.*Items?|Query|Scan)", from: "DynamoDB's developer guide; DynamoDB Local and dynalite agree on the parentheses"},
	invalid{on: putStage, when: `log-group:[^"]*:\*"`, from: cdkd + ", which has the first words",
		with: bad("BadRequestException", "Access log destination must only contain characters a-z, A-Z, 0-9, '_', '-', '/', '.' and '#'")},
	invalid{on: putStage + "|" + put + "ApiGateway::Stage", unless: "ApiGateway::Account", from: "aws-cdk pull request 33977",
		when: `/logging/loglevel","value":"(INFO|ERROR)|"LoggingLevel":"(INFO|ERROR)|(destinationArn","value"|"DestinationArn"):"arn:[^:]+:logs:`,
		with: bad("BadRequestException", "CloudWatch Logs role ARN must be set in account settings to enable logging")},
	invalid{on: httpAPI + "/routes/[^/]+", when: `"target":""`, with: bad("BadRequestException", "Invalid target specified"), from: cdkd + wordingAssumed},
	invalid{on: httpAPI + "/integrations/[^/]+", when: `"(integrationUri|integrationMethod|payloadFormatVersion)":""`,
		with: bad("BadRequestException", "Invalid integration URI specified"), from: cdkd},
	invalid{on: httpAPI + "/authorizers/[^/]+", when: `"(authorizerUri|authorizerPayloadFormatVersion)":""`,
		with: bad("BadRequestException", "Invalid authorizer specified"), from: cdkd + wordingAssumed},
	invalid{on: "iam:(Create|Tag)(Role|User|Policy)|kms:(CreateKey|TagResource)|ec2:Create.*", when: `Key":"aws:`,
		with: bad("InvalidParameterValue", "Tags beginning with aws: are reserved"), from: recorded + " for KMS; assumed alike for the others"},
	invalid{on: "ssm:PutParameter", when: `"Overwrite":true.*"Tags":\[\{`, from: reference + wordingAssumed,
		with: bad("ValidationException", "Invalid request: tags and overwrite can't be used together.")},

	// IAM's lag, and each service's words for it.
	period{name: newRole, cause: IAMLag, of: "IAM::Role", after: created + "|iam:UpdateAssumeRolePolicy", lasts: seconds(7, 12), from: cdkd},
	period{name: newPolicy, cause: IAMLag, of: "IAM::Role", after: "iam:PutRolePolicy|" + put + "IAM::RolePolicy", each: "PolicyName",
		lasts: seconds(7, 12), from: cdkd + "; that a role with an older inline policy has what it needs is assumed"},
	period{name: newProfile, cause: IAMLag, of: "IAM::InstanceProfile", after: created, lasts: seconds(7, 9), from: benchmarks},
	refuse{during: newRole, by: mentioning, on: putFunction, with: badValue("The role defined for the function cannot be assumed by Lambda."), from: cdkd},
	period{name: roleNewToKMS, cause: IAMLag, of: "IAM::Role", after: created, oneIn: 8, lasts: seconds(10, 14), from: cdkd + "; how often and how long are assumed"},
	refuse{during: roleNewToKMS, by: mentioning, on: putFunction, when: `"Variables":\{"`, from: cdkd,
		with: badValue("Lambda was unable to configure access to your environment variables because the KMS key is invalid for CreateGrant. " +
			"Please check your KMS key settings. KMS Exception: InvalidArnException KMS Message: ARN does not refer to a valid principal: {}")},
	refuse{during: newPolicy, by: mentioning, on: putFunction, when: `"DeadLetterConfig":\{"`, from: cdkd,
		with: badValue("The provided execution role does not have permissions to call SendMessage on SQS")},
	refuse{during: newPolicy, by: runningAs, on: putMapping, when: `:sqs:`, from: cdkd,
		with: badValue("The function execution role does not have permissions to call ReceiveMessage on SQS")},
	refuse{during: newPolicy, by: runningAs, on: putMapping, from: cdkd,
		with: badValue("Cannot access stream. Please ensure the role can perform the GetRecords, GetShardIterator, DescribeStream, and ListStreams Actions on your stream in IAM.")},
	refuse{during: newPolicy, by: runningAs, on: `lambda:(PUT|POST) ` + function + `/event-invoke-config`, when: `"Destination":"arn`, from: cdkd,
		with: badValue("The function's execution role does not have permissions to call SendMessage on the destination")},
	refuse{during: newRole, by: mentioning, on: `lambda:POST ` + function + `/policy|create Lambda::Permission`, when: `"Principal":"[^"]*:role/`,
		with: badValue("The provided principal was invalid. Please check the principal and try again."), from: "public reports"},
	refuse{during: newRole, by: mentioning, on: putMachine, from: cdkd, with: bad("AccessDeniedException",
		"Neither the global service principal states.amazonaws.com, nor the regional one is authorized to assume the provided role.")},
	refuse{during: newPolicy, by: mentioning, on: putMachine, when: `\.sync`, from: "public reports",
		with: bad("AccessDeniedException", "'{}' is not authorized to create managed-rule.")},
	refuse{during: newPolicy, by: mentioning, on: putMachine, when: `(?i)"level":"(ALL|ERROR|FATAL)`, from: "public reports",
		with: bad("AccessDeniedException", "The state machine IAM Role is not authorized to access the Log Destination")},
	refuse{during: newRole, by: mentioning, on: `s3:PUT /[^/]+\?policy|` + put + "S3::BucketPolicy", when: principalRole,
		with: bad("MalformedPolicy", "Invalid principal in policy"), from: cdkd},
	refuse{during: newRole, by: mentioning, on: "iam:(CreateRole|UpdateAssumeRolePolicy)", when: principalRole,
		with: bad("MalformedPolicyDocument", `Invalid principal in policy: "AWS":"{}"`), from: "public reports"},
	refuse{during: newRole, by: mentioning, on: "sns:SetTopicAttributes|" + put + "SNS::Topic(Inline)?Policy", when: principalRole,
		with: bad("InvalidParameter", "Invalid parameter: Policy Error: PrincipalNotFound"), from: cdkd},
	refuse{during: newRole, by: mentioning, on: "sns:(CreateTopic|SetTopicAttributes)|" + put + "SNS::Topic", when: "FeedbackRoleArn",
		with: bad("InvalidParameter", "Invalid parameter: {} is not a valid role to allow SNS to write to Cloudwatch Logs"), from: cdkd},
	refuse{during: newRole, by: mentioning, on: "sqs:SetQueueAttributes|" + put + "SQS::Queue(Inline)?Policy", when: principalRole,
		with: bad("InvalidAttributeValue", "Invalid value for the parameter Policy."), from: cdkd},
	refuse{during: newRole, by: mentioning, on: "kms:(CreateKey|PutKeyPolicy)|" + put + "KMS::Key", when: principalRole,
		with: bad("MalformedPolicyDocumentException", "Policy contains a statement with one or more invalid principals."), from: cdkd},
	refuse{during: newRole, by: mentioning, on: "apigateway:PATCH /account|" + put + "ApiGateway::Account", from: cdkd,
		with: bad("BadRequestException", "The role ARN does not have required permissions configured. Please grant trust permission for API Gateway and add the required role policy.")},
	refuse{during: newRole, by: mentioning, on: "events:Put(Rule|Targets)|" + put + "Events::Rule", from: cdkd + wordingAssumed,
		with: bad("ValidationException", "Provided role '{}' cannot be assumed by principal 'events.amazonaws.com'.")},
	refuse{during: newRole, by: mentioning, on: "scheduler:(POST|PUT) /schedules/.+|" + put + "Scheduler::Schedule", from: "public reports",
		with: bad("ValidationException", "The execution role you provide must allow AWS EventBridge Scheduler to assume the role.")},
	refuse{during: newRole, by: mentioning, on: "codebuild:(Create|Update)Project|" + put + "CodeBuild::Project", from: "public reports",
		with: bad("InvalidInputException", "CodeBuild is not authorized to perform: sts:AssumeRole on service role {}")},
	refuse{during: newPolicy, by: mentioning, on: "logs:PutSubscriptionFilter|" + put + "Logs::SubscriptionFilter", from: cdkd,
		with: bad("InvalidParameterException", "Could not deliver test message to specified destination. Check if the destination is valid.")},
	refuse{during: newRole, by: mentioning, on: "firehose:CreateDeliveryStream|" + put + "KinesisFirehose::DeliveryStream", from: cdkd,
		with: bad("InvalidArgumentException", "Firehose is unable to assume role {}. Please check the role provided.")},
	refuse{during: newRole, by: mentioning, on: "glue:Create(Crawler|Job)|" + put + "Glue::(Crawler|Job)", from: cdkd,
		with: bad("InvalidInputException", "Service is unable to assume provided role. Please verify role's TrustPolicy")},
	refuse{during: newPolicy, by: mentioning, on: "glue:CreateCrawler|" + put + "Glue::Crawler", from: cdkd, with: bad("InvalidInputException",
		"The security token included in the request is invalid. (Service: AmazonDynamoDBv2; Status Code: 400; Error Code: UnrecognizedClientException)")},
	refuse{during: newRole, by: mentioning, on: "cloudtrail:CreateTrail|" + put + "CloudTrail::Trail", from: cdkd,
		with: bad("InvalidCloudWatchLogsRoleArnException", "Access denied. Verify in IAM that the role has adequate trust relationships.")},
	refuse{during: newRole, by: mentioning, on: "rds:CreateDB(Instance|Cluster)|" + put + "RDS::DB(Instance|Cluster)", when: "MonitoringRoleArn", from: cdkd,
		with: bad("InvalidParameterValue", "IAM role ARN value is invalid or does not include the required permissions for: ENHANCED_MONITORING")},
	refuse{during: newRole, by: mentioning, on: put + "ECS::CapacityProvider", from: cdkd,
		with: bad("ClientException", "Caught ServiceAccessDeniedException for ECSInfrastructureRole[{}]")},
	refuse{during: newRole, by: mentioning, on: put + "CodeDeploy::DeploymentGroup", from: cdkd,
		with: bad("InvalidRoleException", "AWS CodeDeploy does not have the permissions required to assume the role {}.")},
	refuse{during: newRole, by: mentioning, on: put + "CodePipeline::Pipeline", from: "public reports",
		with: bad("InvalidStructureException", "CodePipeline is not authorized to perform AssumeRole on role {}")},
	refuse{during: newRole, by: mentioning, on: put + "IoT::TopicRule", from: "public reports",
		with: bad("InvalidRequestException", "AWS IoT (iot.amazonaws.com) is unable to assume role (sts:AssumeRole) on resource: {}")},
	refuse{during: newRole, by: mentioning, on: put + "Cognito::UserPool", when: "SnsCallerArn", from: "public reports",
		with: bad("InvalidSmsRoleTrustRelationshipException", "Role does not have a trust relationship allowing Cognito to assume the role")},
	refuse{during: newRole, by: mentioning, on: put + "(Kendra::(Index|DataSource)|SageMaker::Model)", from: assumed,
		with: bad("ValidationException", "Could not assume the role {}. Please ensure that the role exists and allows the service to assume it.")},
	refuse{during: newRole, by: mentioning, on: put + "Synthetics::Canary", leaves: true, from: cdkd,
		with: badValue("The role defined for the function cannot be assumed by Lambda.")},
	refuse{during: newRole, by: mentioning, on: put + "Pipes::Pipe", leaves: true, from: assumed,
		with: bad("ValidationException", "Pipe creation failed: the source could not be read with role {}")},
	refuse{during: newProfile, by: mentioning, on: "ec2:RunInstances|" + put + "EC2::Instance", from: cdkd,
		with: bad("InvalidParameterValue", "Value ({}) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name")},
	refuse{during: newProfile, by: mentioning, on: "elasticmapreduce:RunJobFlow", with: bad("ValidationException", "Invalid InstanceProfile: {}."), from: cdkd},
	period{name: deniedContainer, cause: IAMLag, of: "Lambda::Function", after: denied, until: updateFunction, oneIn: 2, lasts: minutes(5, 10),
		from: cdkd + "; how often and how long are assumed"},
	denial{during: newPolicy, stays: deniedContainer, when: "Custom::CDKBucketDeployment", from: cdkd,
		reason: "Command '['/opt/awscli/aws', 's3', 'cp']' returned non-zero exit status 1."},
	denial{during: newPolicy, stays: deniedContainer, from: cdkd,
		reason: "AccessDenied: User: {} is not authorized to perform this action because no identity-based policy allows it"},

	// New things that are not seen yet.
	period{name: unseenRole, cause: Unseen, of: "IAM::Role", after: created, oneIn: 32, lasts: seconds(1, 6), from: "IAM's user guide" + timeAssumed + rare},
	period{name: unreadRole, cause: Unseen, of: "IAM::Role", after: created, oneIn: 4, lasts: seconds(1, 6), from: "IAM's user guide" + timeAssumed},
	refuse{during: unreadRole, on: "iam:GetRole", with: noRole, from: reference},
	refuse{during: unseenRole, on: "iam:(Get|Put|Attach|Detach|Delete|Tag|Update|List|ListAttached)Role.*", with: noRole, from: reference},
	hide{during: unreadRole, on: "iam:ListRoles", from: assumed},
	period{name: unseenUser, cause: Unseen, of: "IAM::User", after: created, oneIn: 4, lasts: seconds(1, 6), from: cdkd + timeAssumed},
	refuse{during: unseenUser, on: "iam:(CreateAccessKey|AddUserToGroup|(Get|Put|Attach|Delete)User.*)", from: cdkd,
		with: failure{404, "NoSuchEntity", "The user with name {} cannot be found."}},
	period{name: unseenQueue, cause: Unseen, of: "SQS::Queue", after: created, oneIn: 4, lasts: seconds(0.5, 1), from: reference},
	refuse{during: unseenQueue, on: "sqs:(Get|Set|Tag|Untag|Delete|ListQueueTags).*", with: noQueue, from: reference},
	refuse{during: unseenQueue, by: mentioning, on: "sqs:(CreateQueue|SetQueueAttributes)", when: "deadLetterTargetArn", from: "public reports",
		with: bad("InvalidParameterValue", "Value for parameter RedrivePolicy is invalid. Reason: Dead letter target does not exist.")},
	hide{during: unseenQueue, on: "sqs:ListQueues", from: reference},
	period{name: unseenTable, cause: Unseen, of: "DynamoDB::Table", after: created, oneIn: 50, lasts: seconds(1, 4), from: reference + timeAssumed + rare},
	refuse{during: unseenTable, on: "dynamodb:(Describe.*|ListTagsOfResource)", from: reference,
		with: bad("ResourceNotFoundException", "Requested resource not found: Table: {} not found")},
	period{name: unseenBucket, cause: Unseen, of: "S3::Bucket", after: created, oneIn: 8, lasts: seconds(1, 3), from: "S3's user guide" + timeAssumed},
	refuse{during: unseenBucket, on: `s3:(PUT|GET) /[^/]+\?.+`, with: failure{404, "NoSuchBucket", "The specified bucket does not exist"}, from: reference},
	period{name: unseenKey, cause: Unseen, of: "KMS::Key", after: created, oneIn: 2, lasts: seconds(1, 6), from: reference + timeAssumed},
	refuse{during: unseenKey, on: "kms:.*", with: bad("NotFoundException", "Key '{}' does not exist"), from: reference},
	refuse{during: unseenKey, by: mentioning, on: "dynamodb:(Create|Update)Table", from: assumed,
		with: bad("ValidationException", "KMS validation error: Key '{}' does not exist")},
	refuse{during: unseenKey, by: mentioning, on: "logs:(CreateLogGroup|AssociateKmsKey)", from: "public reports",
		with: bad("AccessDeniedException", "The specified KMS key does not exist or is not allowed to be used")},
	hide{during: unseenKey, on: "kms:List(Keys|Aliases)", from: reference},
	period{name: unseenSecret, cause: Unseen, of: "SecretsManager::Secret", after: created, oneIn: 4, lasts: seconds(1, 3), from: assumed},
	refuse{during: unseenSecret, on: "secretsmanager:(GetSecretValue|DescribeSecret)", from: assumed,
		with: bad("ResourceNotFoundException", "Secrets Manager can't find the specified secret.")},
	period{name: unseenVPC, cause: Unseen, of: "EC2::VPC", after: created, oneIn: 4, lasts: seconds(1, 6), from: reference + timeAssumed},
	refuse{during: unseenVPC, on: "ec2:.*", with: bad("InvalidVpcID.NotFound", "The vpc ID '{}' does not exist"), from: reference},
	hide{during: unseenVPC, on: "ec2:DescribeVpcs", from: reference},
	period{name: unseenSubnet, cause: Unseen, of: "EC2::Subnet", after: created, oneIn: 4, lasts: seconds(1, 6), from: reference + timeAssumed},
	refuse{during: unseenSubnet, on: "ec2:.*", with: bad("InvalidSubnetID.NotFound", "The subnet ID '{}' does not exist"), from: reference},
	hide{during: unseenSubnet, on: "ec2:DescribeSubnets", from: reference},
	period{name: unseenGroup, cause: Unseen, of: "EC2::SecurityGroup", after: created, oneIn: 4, lasts: seconds(1, 6), from: reference + timeAssumed},
	refuse{during: unseenGroup, on: "ec2:.*", with: bad("InvalidGroup.NotFound", "The security group '{}' does not exist"), from: reference},
	hide{during: unseenGroup, on: "ec2:DescribeSecurityGroups", from: reference},
	period{name: unseenRoutes, cause: Unseen, of: "EC2::RouteTable", after: created, oneIn: 4, lasts: seconds(1, 6), from: reference + timeAssumed},
	refuse{during: unseenRoutes, on: "ec2:.*", with: bad("InvalidRouteTableID.NotFound", "The routeTable ID '{}' does not exist"), from: reference},
	hide{during: unseenRoutes, on: "ec2:DescribeRouteTables", from: reference},
	period{name: unseenGateway, cause: Unseen, of: "EC2::InternetGateway", after: created, oneIn: 4, lasts: seconds(1, 6), from: reference + timeAssumed},
	refuse{during: unseenGateway, on: "ec2:.*", from: reference,
		with: bad("InvalidInternetGatewayID.NotFound", "The internetGateway ID '{}' does not exist")},
	hide{during: unseenGateway, on: "ec2:DescribeInternetGateways", from: reference},
	period{name: unseenAddress, cause: Unseen, of: "EC2::EIP", after: created, oneIn: 4, lasts: seconds(1, 6), from: reference + timeAssumed},
	refuse{during: unseenAddress, on: "ec2:.*", with: bad("InvalidAllocationID.NotFound", "The allocation ID '{}' does not exist"), from: reference},
	hide{during: unseenAddress, on: "ec2:DescribeAddresses", from: reference},
	period{name: newOwnership, cause: Unseen, of: "S3::Bucket", after: `s3:PUT /[^/]+\?ownershipControls`, oneIn: 4, lasts: seconds(1, 3), from: assumed},
	refuse{during: newOwnership, on: `s3:PUT /[^/]+\?acl`, with: bad("AccessControlListNotSupported", "The bucket does not allow ACLs"), from: assumed},

	// Provisioning.
	handling{takes: seconds(1, 4), from: assumed},
	period{name: creatingTable, cause: Provisioning, of: "DynamoDB::(Global)?Table", after: created, lasts: seconds(6, 12), from: benchmarks},
	show{during: creatingTable, on: "dynamodb:(Create|Describe)Table", status: `"TableStatus":\s*"ACTIVE"`, as: `"TableStatus":"CREATING"`, from: reference},
	refuse{during: creatingTable, on: "dynamodb:(UpdateTable|DeleteTable|UpdateTimeToLive)", from: reference,
		with: bad("ResourceInUseException", "Attempt to change a resource which is still in use: Table is being created: {}")},
	period{name: noBackupsYet, cause: Provisioning, of: "DynamoDB::Table", after: created, lasts: seconds(10, 18), from: "amplify-backend issue 1654" + timeAssumed},
	refuse{during: noBackupsYet, on: "dynamodb:UpdateContinuousBackups", from: "amplify-backend issue 1654",
		with: bad("ContinuousBackupsUnavailableException", "Backups are being enabled for the table: {}. Please retry later")},
	period{name: updatingTable, cause: Provisioning, of: "DynamoDB::Table", after: "dynamodb:UpdateTable", lasts: seconds(2, 10), from: reference + timeAssumed},
	period{name: updatingTable, cause: Provisioning, of: "DynamoDB::Table", after: "dynamodb:UpdateTable", when: `"Create":`, lasts: minutes(2, 9), from: cdkd + timeAssumed},
	show{during: updatingTable, on: "dynamodb:(Update|Describe)Table", status: `"TableStatus":\s*"ACTIVE"`, as: `"TableStatus":"UPDATING"`, from: reference},
	refuse{during: updatingTable, on: "dynamodb:(Update|Delete)Table", from: cdkd,
		with: bad("ResourceInUseException", "Attempt to change a resource which is still in use: Table is being updated: {}")},
	period{name: pendingFunction, cause: Provisioning, of: "Lambda::Function", after: created, lasts: seconds(0.5, 2), from: reference + timeAssumed},
	period{name: pendingFunction, cause: Provisioning, of: "Lambda::Function", after: created, when: `"SubnetIds":\["`, lasts: minutes(1, 3), from: reference + timeAssumed},
	show{during: pendingFunction, on: readFunction, status: `"State":\s*"Active"`, as: `"State":"Pending"`, from: reference},
	refuse{during: pendingFunction, on: updateFunction + "|" + publish + "|" + invoke, from: cdkd, with: failure{409, "ResourceConflictException",
		"The operation cannot be performed at this time. The function is currently in the following state: Pending"}},
	period{name: updatingFunction, cause: Provisioning, of: "Lambda::Function", after: updateFunction, lasts: seconds(1, 3), from: reference + timeAssumed},
	show{during: updatingFunction, on: readFunction, status: `"LastUpdateStatus":\s*"Successful"`, as: `"LastUpdateStatus":"InProgress"`, from: reference},
	refuse{during: updatingFunction, on: updateFunction + "|" + publish, from: recorded, with: failure{409, "ResourceConflictException",
		"The operation cannot be performed at this time. An update is in progress for resource: {}"}},
	period{name: creatingMapping, cause: Provisioning, of: "Lambda::EventSourceMapping", after: created, lasts: seconds(5, 15), from: reference + timeAssumed},
	show{during: creatingMapping, on: "lambda:(POST|GET) /event-source-mappings.*", status: `"State":\s*"(En|Dis)abled"`, as: `"State":"Creating"`, from: reference},
	refuse{during: creatingMapping, on: `lambda:(PUT|DELETE) ` + mapping, from: cdkd,
		with: bad("ResourceInUseException", "Cannot change the event source mapping because it is in use.")},
	period{name: pendingNAT, cause: Provisioning, of: "EC2::NatGateway", after: created, lasts: seconds(80, 110), from: benchmarks},
	show{during: pendingNAT, on: "ec2:(Create|Describe)NatGateways?", status: "<state>available<", as: "<state>pending<", from: reference},
	period{name: deletingNAT, cause: Provisioning, of: "EC2::NatGateway", after: deleted, lasts: seconds(40, 70), from: assumed},
	show{during: deletingNAT, on: "ec2:DescribeNatGateways", status: "<state>deleted<", as: "<state>deleting<", from: reference},
	period{name: "distribution", cause: Provisioning, of: "CloudFront::Distribution", after: created + "|" + deleted + "|update CloudFront::Distribution",
		lasts: seconds(155, 210), from: benchmarks},
	period{name: "load balancer", cause: Provisioning, of: "ElasticLoadBalancingV2::LoadBalancer", after: created, lasts: seconds(130, 160), from: benchmarks},
	period{name: "service", cause: Provisioning, of: "ECS::Service", after: created + "|" + deleted + "|update ECS::Service", lasts: seconds(50, 80), from: benchmarks},
	period{name: "instance", cause: Provisioning, of: "EC2::Instance", after: created + "|" + deleted, lasts: seconds(10, 30), from: benchmarks},
	period{name: "stream or endpoint", cause: Provisioning, of: "Kinesis::Stream|KinesisFirehose::DeliveryStream|EC2::VPCEndpoint|EFS::MountTarget",
		after: created + "|" + deleted, lasts: seconds(10, 90), from: assumed},
	period{name: "database", cause: Provisioning, of: databases, after: created, lasts: minutes(4, 10), from: assumed},
	period{name: "slow database", cause: Provisioning, of: databases, after: created, oneIn: 4, lasts: minutes(25, 40),
		from: cdkd + ", which allows them an hour" + timeAssumed},
	period{name: "search domain", cause: Provisioning, of: "(OpenSearchService|Elasticsearch)::Domain", after: created + "|" + deleted,
		lasts: minutes(15, 45), from: cdkd + ", which allows it an hour" + timeAssumed},

	// Deleted things that are still listed, and names that are still held.
	period{name: deletedQueue, cause: HeldName, of: "SQS::Queue", after: deleted, lasts: seconds(60, 60), from: reference},
	refuse{during: deletedQueue, on: "sqs:CreateQueue|create SQS::Queue", from: reference, with: bad("AWS.SimpleQueueService.QueueDeletedRecently",
		"You must wait 60 seconds after deleting a queue before you can create another with the same name.")},
	linger{during: deletedQueue, remove: "sqs:DeleteQueue", read: "ListQueues", on: "sqs:ListQueues", list: "QueueUrls", from: reference},
	period{name: deletedSecret, cause: HeldName, of: "SecretsManager::Secret", after: deleted, lasts: seconds(3, 15), from: reference + timeAssumed},
	refuse{during: deletedSecret, on: "secretsmanager:CreateSecret|create SecretsManager::Secret", from: recorded, with: bad("InvalidRequestException",
		"You can't create this secret because a secret with this name is already scheduled for deletion.")},
	period{name: deletingTable, cause: Provisioning, of: "DynamoDB::Table", after: deleted, lasts: seconds(2, 8), from: reference + timeAssumed},
	linger{during: deletingTable, remove: "dynamodb:DeleteTable", read: "DescribeTable", on: "dynamodb:DescribeTable", from: reference},
	show{during: deletingTable, on: "dynamodb:(Delete|Describe)Table", status: `"TableStatus":\s*"ACTIVE"`, as: `"TableStatus":"DELETING"`, from: reference},
	refuse{during: deletingTable, on: "dynamodb:CreateTable", with: bad("ResourceInUseException", "Table already exists: {}"), from: reference},
	period{name: deletingMapping, cause: Provisioning, of: "Lambda::EventSourceMapping", after: deleted, lasts: seconds(5, 20), from: reference + timeAssumed},
	linger{during: deletingMapping, remove: `lambda:DELETE ` + mapping, read: "GET", on: `lambda:GET ` + mapping, from: reference},
	show{during: deletingMapping, on: `lambda:(DELETE|GET) ` + mapping, status: `"State":\s*"(En|Dis)abled"`, as: `"State":"Deleting"`, from: reference},
	period{name: deletingDatabase, cause: Provisioning, of: databases, after: deleted, lasts: minutes(2, 8), from: assumed},
	linger{during: deletingDatabase, remove: "rds:DeleteDBInstance", read: "DescribeDBInstances", on: "rds:DescribeDBInstances", from: reference},
	linger{during: deletingDatabase, remove: "rds:DeleteDBCluster", read: "DescribeDBClusters", on: "rds:DescribeDBClusters", from: reference},
	linger{during: deletingDatabase, remove: "elasticache:DeleteCacheCluster", read: "DescribeCacheClusters", on: "elasticache:DescribeCacheClusters",
		from: reference},
	show{during: deletingDatabase, on: "(rds|elasticache):Describe(DB|Cache)(Instance|Cluster)s", status: "Status>available<", as: "Status>deleting<",
		from: reference},
	period{name: deletedRole, cause: StillListed, of: "IAM::Role", after: deleted, oneIn: 8, lasts: seconds(1, 3), from: "IAM's user guide" + timeAssumed},
	linger{during: deletedRole, remove: "iam:DeleteRole", read: "GetRole", on: "iam:GetRole", from: assumed},

	// Repeats.
	period{name: expiryChanged, cause: Repeat, of: "DynamoDB::Table", after: "dynamodb:UpdateTimeToLive", lasts: minutes(60, 60), from: reference},
	refuse{during: expiryChanged, on: "dynamodb:UpdateTimeToLive", from: reference,
		with: bad("ValidationException", "Time to live has been modified multiple times within a fixed interval")},
	period{name: deletedKey, cause: Repeat, of: "KMS::Key", after: "kms:ScheduleKeyDeletion", until: "kms:CancelKeyDeletion", lasts: forever, from: reference},
	refuse{during: deletedKey, on: "kms:ScheduleKeyDeletion", with: bad("KMSInvalidStateException", "{} is pending deletion."), from: reference},
	period{name: profileInUse, cause: Repeat, of: "IAM::InstanceProfile", after: "iam:AddRoleToInstanceProfile", until: "iam:RemoveRoleFromInstanceProfile",
		lasts: forever, from: reference},
	refuse{during: profileInUse, on: "iam:AddRoleToInstanceProfile", from: reference,
		with: failure{409, "LimitExceeded", "Cannot exceed quota for InstanceSessionsPerInstanceProfile: 1"}},

	// What stands in the way of a delete.
	period{name: justDetached, cause: Dependency, of: "IAM::Role", after: "iam:(Detach|Delete)RolePolicy", oneIn: 8, lasts: seconds(1, 3), from: assumed},
	refuse{during: justDetached, on: "iam:DeleteRole", from: assumed,
		with: failure{409, "DeleteConflict", "Cannot delete entity, must detach all policies first."}},
	period{name: leftInterfaces, cause: Dependency, of: "Lambda::Function", after: deleted + `|lambda:PUT ` + function + `/configuration|update Lambda::Function`,
		lasts: minutes(0.5, 3), once: true, from: cdkd + timeAssumed},
	period{name: leftInterfaces, cause: Dependency, of: "Lambda::Function", after: deleted, oneIn: 8, lasts: minutes(15, 22),
		from: cdkd + ", which has seen over 20 minutes; how often is assumed"},
	interfaces{during: leftInterfaces, from: cdkd},
	period{name: "public address", cause: Dependency, of: "EC2::Instance|ElasticLoadBalancingV2::LoadBalancer", after: deleted, lasts: minutes(0.5, 6), from: cdkd},
	hold{on: "ec2:DeleteSubnet|delete EC2::Subnet", of: "EC2::Subnet", by: inSubnets, with: inUse("subnet"), from: recorded},
	hold{on: "ec2:DeleteSecurityGroup|delete EC2::SecurityGroup", of: "EC2::SecurityGroup", by: inSubnets, from: reference,
		with: bad("DependencyViolation", "resource {} has a dependent object")},
	hold{on: "ec2:DeleteVpc|delete EC2::VPC", of: "EC2::VPC", by: "EC2::(Subnet|SecurityGroup|RouteTable|VPCGatewayAttachment|VPCEndpoint|NetworkAcl)",
		with: inUse("vpc"), from: reference},
	hold{on: "delete EC2::RouteTable", of: "EC2::RouteTable", by: "EC2::SubnetRouteTableAssociation", with: inUse("routeTable"), from: reference},
	hold{on: "ec2:DeleteInternetGateway|delete EC2::InternetGateway", of: "EC2::InternetGateway", by: "EC2::VPCGatewayAttachment",
		with: inUse("internetGateway"), from: recorded},
	hold{on: "ec2:DetachInternetGateway|delete EC2::VPCGatewayAttachment", of: "EC2::VPC", through: "EC2::Subnet", from: cdkd,
		by:   "EC2::(NatGateway|Instance)|ElasticLoadBalancingV2::LoadBalancer",
		when: `"AllocationId"|internet-facing|"ImageId".*(MapPublicIpOnLaunch|AssociatePublicIpAddress)(\.Value)?\W+true`,
		with: bad("DependencyViolation", "Network {} has some mapped public address(es). Please unmap those public address(es) before detaching the gateway.")},
	hold{on: "ec2:ReleaseAddress|delete EC2::EIP", of: "EC2::EIP", by: "EC2::NatGateway", from: reference,
		with: bad("InvalidIPAddress.InUse", "Address {} is in use.")},
	hold{on: "delete ElasticLoadBalancingV2::TargetGroup", of: "ElasticLoadBalancingV2::TargetGroup", by: "ElasticLoadBalancingV2::Listener(Rule)?",
		with: bad("ResourceInUse", "Target group '{}' is currently in use by a listener or a rule"), from: reference},
	hold{on: "delete ECS::Cluster", of: "ECS::Cluster", by: "ECS::Service", from: reference,
		with: bad("ClusterContainsServicesException", "The Cluster cannot be deleted while Services are active.")},
	hold{on: "delete RDS::DBSubnetGroup", of: "RDS::DBSubnetGroup", by: "RDS::DB(Instance|Cluster)", from: reference,
		with: bad("InvalidDBSubnetGroupStateFault", "Cannot delete the subnet group '{}' because at least one database is still using it.")},
	hold{on: "delete CloudFront::(OriginAccessControl|CachePolicy|OriginRequestPolicy|ResponseHeadersPolicy|Function)", of: "CloudFront::.*",
		by: "CloudFront::Distribution", with: failure{409, "InUse", "{} is still in use by a distribution."}, from: reference + wordingAssumed},

	// One writer at a time.
	oneWriter{of: "Lambda::Function", takes: seconds(0.03, 0.1), from: cdkd + timeAssumed,
		on:   `lambda:(POST|DELETE) ` + function + `/policy.*|` + updateFunction + `|(create|delete) Lambda::Permission`,
		with: failure{409, "ResourceConflictException", "The function could not be updated due to a concurrent update operation."}},
	oneWriter{of: "ApiGatewayV2::Api", on: "apigateway:(POST|PUT|PATCH|DELETE) /v2/apis/.+|(create|update|delete) ApiGatewayV2::.*",
		takes: seconds(0.03, 0.1), with: apiConflict, from: cdkd + timeAssumed},
	oneWriter{of: "ApiGateway::RestApi", on: "apigateway:(POST|PUT|PATCH|DELETE) /restapis/.+|(create|update|delete) ApiGateway::.*",
		takes: seconds(0.03, 0.1), with: apiConflict, from: "the wording is " + recorded + "; that REST APIs behave as HTTP APIs do is assumed"},
	oneWriter{of: "S3::Bucket", on: `s3:(PUT|DELETE) /[^/]+\?.+|(create|update|delete) S3::BucketPolicy`, takes: seconds(0.03, 0.1), from: cdkd + timeAssumed,
		with: failure{409, "OperationAborted", "A conflicting conditional operation is currently in progress against this resource. Please try again."}},

	// What Cloud Control reads back, and then refuses in an update.
	readBack{typ: "WAFv2::WebACL", key: "Description", value: `""`, from: "cdk-real-drift pull request 265",
		with: bad("ValidationException", "Model validation failed (#/Description: failed validation constraint for keyword [pattern])")},
	readBack{typ: "WAFv2::WebACL", in: "ByteMatchStatement", key: "SearchStringBase64", twin: "SearchString", base64: true, from: "pulumi-aws-native issue 3078",
		with: bad("WAFInvalidParameterException", "You must only specify exactly one of SearchString and SearchStringBase64")},
	readBack{typ: "OpenSearchService::Domain", in: "AdvancedOptions", key: "override_main_response_version", value: `"false"`, from: "pulumi-aws-native issue 2841",
		with: bad("ValidationException", "Unrecognized advanced option 'override_main_response_version' passed in advancedOptions.")},
	readBack{typ: "Cognito::UserPool", when: "TemporaryPasswordValidityDays", in: "AdminCreateUserConfig", key: "UnusedAccountValidityDays", value: "7",
		with: bad("InvalidParameterException", "Please use TemporaryPasswordValidityDays in PasswordPolicy instead of UnusedAccountValidityDays"),
		from: "pulumi-aws-native issue 1256"},
	readBack{typ: "ElasticLoadBalancingV2::ListenerRule", in: "Conditions", key: "Values", twin: "PathPatternConfig.Values", from: measured + wordingAssumed,
		with: bad("ValidationError", "You cannot provide both a 'Values' and a 'PathPatternConfig' for a condition")},
	readBack{typ: "ElasticLoadBalancingV2::ListenerRule", in: "Conditions", key: "Values", twin: "HostHeaderConfig.Values", from: measured + wordingAssumed,
		with: bad("ValidationError", "You cannot provide both a 'Values' and a 'HostHeaderConfig' for a condition")},
	readBack{typ: "DataSync::Task", key: "Schedule", value: "{}", from: measured + wordingAssumed,
		with: bad("ValidationException", "Value null at 'schedule.scheduleExpression' failed to satisfy constraint: Member must not be null")},
	readBack{typ: "DataSync::Task", key: "Name", value: `""`, from: measured + wordingAssumed,
		with: bad("ValidationException", "Model validation failed (#/Name: expected minLength: 1, actual: 0)")},
	readBack{typ: "ImageBuilder::InfrastructureConfiguration", key: "ResourceTags", value: "{}", from: measured + wordingAssumed,
		with: bad("InvalidParameterValueException", "The value supplied for parameter 'resourceTags' is not valid.")},
	readBack{typ: "Connect::User", key: "VoiceEnhancementConfigs", value: `[{"Channel":"VOICE"}]`, from: measured + wordingAssumed,
		with: bad("ValidationException", "Model validation failed (#/VoiceEnhancementConfigs/0: required key [VoiceEnhancementMode] not found)")},
}
