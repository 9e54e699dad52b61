package catalog

const (
	anARN = `arn:[a-z-]+:.+`
	// aName is anything but an ARN, which many services would take for a read and refuse later.
	aName = `[^:]+|(?:[^a]|a[^r]|ar[^n]|arn[^:]).*`
	aPart = `[^|]+`
	noBar = `[^|:]+`
)

// named is the form of a type whose id is its name. Without properties, the catalog's naming says where that is.
func named(properties ...string) ImportForm {
	return ImportForm{Form: "<name>", Search: ByName, Names: properties, pattern: aName, suggests: nameOfARN}
}

// prefixed is the form of an id such as vpc-0a1b.
func prefixed(prefix string, search Search) ImportForm {
	return ImportForm{Form: prefix + "<id>", Search: search, pattern: prefix + noBar, suggests: nameOfARN}
}

// namedImports holds the types that a name in the template finds.
var namedImports = []importRow{
	{`Lambda::Function`, ImportForm{Form: "<name>", Also: "its ARN", Search: ByName, pattern: `[^:]+|arn:[^:]+:lambda:[^:]+:\d+:function:[^:]+`}},
	{`IAM::{Role,User,Group,InstanceProfile} DynamoDB::{Table,GlobalTable} Logs::LogGroup Events::EventBus KMS::Alias
		RDS::{DBInstance,DBCluster,DBSubnetGroup} DocDB::{DBInstance,DBCluster,DBSubnetGroup} Neptune::{DBInstance,DBCluster,DBSubnetGroup}
		ElastiCache::{CacheCluster,SubnetGroup} ECS::Cluster ECR::Repository CodeCommit::Repository CodeBuild::Project CloudWatch::Alarm
		Glue::{Database,Connection,Job,Crawler,Trigger,Workflow,SecurityConfiguration} Kinesis::Stream KinesisFirehose::DeliveryStream
		Pipes::Pipe Budgets::Budget`, named()},
	{`S3::Bucket S3Express::DirectoryBucket`, named("BucketName")},
	{`RDS::DBProxy`, named("DBProxyName")},
	{`RDS::DBProxyEndpoint`, named("DBProxyEndpointName")},
	{`S3Vectors::VectorBucket`, ImportForm{Form: "<name>", Also: "its ARN", Search: ByName, Names: []string{"VectorBucketName"}, convert: after(":bucket/"), pattern: noBar}},
	{`IAM::ManagedPolicy`, ImportForm{Form: "<policyArn>", Search: ByListing, pattern: `arn:[^:]+:iam::\d+:policy/.+`}},
	{`SNS::Topic`, ImportForm{Form: "<topicArn>", Also: "its name", Search: ByName, convert: arnOfName("sns", ""), pattern: `arn:[^:]+:sns:[^:]+:\d+:[^:]+`}},
	{`SQS::Queue`, ImportForm{Form: "<queueUrl>", Search: ByProbe, pattern: `https?://.+`}},
	{`Events::Rule`, ImportForm{
		Form: "<ruleArn>", Also: "its name, or <bus>|<name>", Search: ByName, Scope: []string{"EventBusName"}, convert: ruleARN, pattern: `arn:.+:rule/.+`,
	}},
	{`SecretsManager::Secret`, ImportForm{Form: "<secretArn>", Also: "its name", Search: ByName, stored: attribute("Id")}},
	{`SSM::Parameter`, ImportForm{Form: "<name>", Search: ByName, pattern: `[^:]+`, suggests: plainParameter}},
	{`ECS::Service`, ImportForm{
		Form: "<serviceArn>", Also: "<clusterArn>|<serviceName>, or its name", Search: ByName, Scope: []string{"Cluster"},
		convert: ecsServiceARN, pattern: `arn:.+:service/[^|]+`, stored: attribute("ServiceArn"),
	}},
	{`CloudTrail::Trail`, ImportForm{Form: "<name>", Also: "its ARN", Stored: "it is given", Search: ByName}},
	{`Cognito::UserPool`, ImportForm{Form: "<userPoolId>", Search: ByListing, pattern: `[\w-]+_\w+`, suggests: nameOfARN}},
	{`Route53::HostedZone`, ImportForm{
		Form: "<hostedZoneId>", Search: ByListing, Names: []string{"Name"}, ListingVerifies: true, convert: after("hostedzone/"), pattern: `[\w-]+`,
	}},
	{`Glue::Table`, ImportForm{
		Form: "<databaseName>|<tableName>", Also: "the table's name alone", Search: ByRead, Scope: []string{"DatabaseName", "CatalogId"}, pattern: aName,
	}},
	{`ServiceDiscovery::{PrivateDnsNamespace,PublicDnsNamespace,HttpNamespace}`, ImportForm{
		Form: "<namespaceId>", Search: ByListing, Names: []string{"Name"}, pattern: noBar, suggests: nameOfARN,
	}},
	{`S3Tables::TableBucket`, ImportForm{
		Form: "<tableBucketArn>", Also: "its name", Search: ByName, Names: []string{"TableBucketName"}, convert: arnOfName("s3tables", "bucket/"), pattern: anARN,
	}},
	{`Scheduler::Schedule`, ImportForm{Form: "<name>", Search: ByName, Scope: []string{"GroupName"}, ScopedID: true, pattern: `[^:/]+`, suggests: nameOfARN}},
	{`EMR::Cluster`, ImportForm{Form: "j-<id>", Search: ByRead, Names: []string{"Name"}, pattern: `j-\w+`, suggests: nameOfARN}},
	{`BedrockAgentCore::{Browser,CodeInterpreter}`, ImportForm{Form: "<arn>", Search: Singular, Shared: true}},
}

// unnamedImports holds the types that have no name to search by.
var unnamedImports = []importRow{
	{`EC2::VPC`, prefixed("vpc-", NoSearch)},
	{`EC2::Subnet`, prefixed("subnet-", NoSearch)},
	{`EC2::SecurityGroup`, prefixed("sg-", NoSearch)},
	{`EC2::NatGateway`, prefixed("nat-", NoSearch)},
	{`EC2::InternetGateway`, prefixed("igw-", ByNameTag)},
	{`EC2::RouteTable`, prefixed("rtb-", ByNameTag)},
	{`EC2::NetworkAcl`, prefixed("acl-", ByNameTag)},
	{`EC2::Instance`, ImportForm{Form: "i-<id>", Search: ByNameTag, pattern: `i-\w+`, suggests: nameOfARN, declines: endedInstance}},
	{`EC2::EIP`, ImportForm{
		Form: "eipalloc-<id>", Also: "its public IP, or <publicIp>|<allocationId>", Stored: "<publicIp>|<allocationId>", Search: ByNameTag,
		convert: addressInOrder, pattern: `(?:[\d.]+\|)?eipalloc-\w+|\d+(?:\.\d+){3}`,
	}},
	{`KMS::Key`, ImportForm{Form: "<keyId>", Also: "its ARN", convert: after(":key/"), pattern: `[\w-]+`}},
	{`CertificateManager::Certificate ECS::TaskDefinition StepFunctions::StateMachine ElasticLoadBalancingV2::{LoadBalancer,TargetGroup}
		Kinesis::StreamConsumer Lambda::{LayerVersion,MicrovmImage,Alias,Version}`, ImportForm{Form: "<arn>", pattern: anARN}},
	{`WAFv2::WebACL`, ImportForm{Form: "<arn>", Also: "<name>|<id>|<scope>", pattern: anARN + `|[^|]+\|[^|]+\|[A-Z]+`, stored: attribute("Arn")}},
	{`CloudFront::{Distribution,OriginAccessControl} ApiGatewayV2::Api ApiGateway::RestApi ServiceDiscovery::Service DLM::LifecyclePolicy
		EFS::{FileSystem,AccessPoint} FSx::FileSystem`, ImportForm{Form: "<id>", pattern: noBar, suggests: nameOfARN}},
	{`AppSync::GraphQLApi`, ImportForm{Form: "<apiId>", Also: "its ARN", convert: after(":apis/"), pattern: noBar}},
	{`IAM::AccessKey`, ImportForm{Form: "AKIA<id>", pattern: `[A-Z0-9]{16,}`, Unreadable: []string{"SecretAccessKey"}}},
	{`IAM::Policy`, ImportForm{Form: "<policyName>", Unverified: true}},
	{`IAM::UserToGroupAddition ApiGateway::Account`, ImportForm{Form: "<anyText>", Unverified: true, Shared: true}},
	{`CloudWatch::AnomalyDetector`, ImportForm{Form: "<anyText>", Unverified: true}},
	{`CloudFormation::WaitConditionHandle`, ImportForm{Form: "<anyText>", Search: Singular, Shared: true}},
}

// partImports holds the parts of other resources, and the links between them.
var partImports = []importRow{
	{`ApiGateway::Method`, ImportForm{
		Form: "<restApiId>|<resourceId>|<httpMethod>", pattern: parts(3), derived: "{RestApiId}|{ResourceId}|{HttpMethod}",
		Unverified: true, Whole: true,
	}},
	{`AppSync::DataSource`, ImportForm{
		Form: "<apiId>|<name>", Also: "its ARN", convert: storedAs("AppSync::DataSource"), pattern: parts(2), Unverified: true, Whole: true,
	}},
	{`AppSync::Resolver`, ImportForm{
		Form: "<apiId>|<typeName>|<fieldName>", Also: "its ARN", convert: storedAs("AppSync::Resolver"), pattern: parts(3),
		Unverified: true, Whole: true,
	}},
	{`AppSync::ApiKey`, ImportForm{
		Form: "<apiId>|<apiKeyId>", Also: "its ARN", Stored: "<apiId>|<digest>", pattern: parts(2) + `|arn:.+:apis/[^/]+/apikeys?/.+`, Secret: true,
	}},
	{`S3Tables::Namespace`, ImportForm{Form: "<tableBucketArn>|<namespace>", pattern: `arn:` + parts(2)}},
	{`S3Tables::Table`, ImportForm{
		Form: "<tableBucketArn>|<namespace>|<name>", Also: "its ARN", pattern: `arn:` + parts(3) + `|arn:[^|]+`, stored: s3TableID,
		Parts: []string{"TableBucketARN", "Namespace", "TableName"},
	}},
	{`Route53::RecordSet`, ImportForm{
		Form: "<hostedZoneId>|<name>|<type>", Also: "its name alone", convert: recordSetID, pattern: parts(3) + `|[^|]+`, Unverified: true,
	}},
	{`EC2::Route`, ImportForm{
		Form: "<routeTableId>|<destination>", pattern: `rtb-` + parts(2),
		derived: "{RouteTableId}|{DestinationCidrBlock/DestinationIpv6CidrBlock/DestinationPrefixListId}",
	}},
	{`EC2::NetworkAclEntry`, ImportForm{
		Form: "<networkAclId>|<ruleNumber>|<egress>", Also: "CloudFormation's id", pattern: `acl-\w+\|\d+\|(?:true|false)`,
		derived: "{NetworkAclId}|{RuleNumber}|{Egress=false}", opaque: true,
	}},
	{`EC2::SecurityGroupIngress`, ImportForm{
		Form: "sgr-<id>", Stored: "<groupId>|<ipProtocol>|<fromPort>|<toPort>", pattern: `sgr-\w+`, declines: storedRule, again: "Id",
		derived: "{GroupId}|{IpProtocol}|{FromPort=-1}|{ToPort=-1}", Mismatch: "it is an egress rule",
	}},
	{`EC2::SecurityGroupEgress`, ImportForm{Form: "sgr-<id>", pattern: `sgr-\w+`, derived: "{GroupId}|{IpProtocol}", Mismatch: "it is an ingress rule"}},
	{`EC2::SubnetRouteTableAssociation`, prefixed("rtbassoc-", NoSearch)},
	{`EC2::SubnetNetworkAclAssociation`, prefixed("aclassoc-", NoSearch)},
	{`EC2::VPCGatewayAttachment`, ImportForm{
		Form: "<internetGatewayId>|<vpcId>", Also: "IGW|<vpcId>", pattern: `(?:IGW|igw-\w+)\|vpc-\w+`, derived: "IGW|{VpcId}", declines: vpnAttachment,
	}},
	{`Lambda::Permission`, ImportForm{
		Form: "<statementId>", Also: "<functionArn>|<statementId>", convert: statementID, pattern: parts(1) + `|` + parts(2), Unverified: true, stored: lastPart,
	}},
	{`Lambda::EventInvokeConfig`, ImportForm{
		Form: "<functionName>|<qualifier>", Also: "the function's name alone, for $LATEST", convert: invokeConfigID, pattern: parts(2),
		derived: "{FunctionName}|{Qualifier=$LATEST}", Unverified: true, Whole: true,
	}},
	{`BedrockAgentCore::Runtime`, ImportForm{
		Form: "<arn>", Also: "its id", convert: arnOfName("bedrock-agentcore", "runtime/"), pattern: anARN, Unverified: true, Whole: true,
	}},
	{`BedrockAgentCore::Evaluator`, ImportForm{Form: "<arn>", Also: "its id", convert: arnOfName("bedrock-agentcore", "evaluator/"), pattern: anARN}},
	{`ApiGateway::{Authorizer,Resource,Deployment} ApiGatewayV2::{Integration,Route,Authorizer} EFS::MountTarget CloudFront::CloudFrontOriginAccessIdentity`,
		ImportForm{Form: "<id>", convert: ownPart, pattern: noBar, suggests: nameOfARN, Unverified: true}},
	{`ApiGateway::Stage ApiGatewayV2::Stage`, ImportForm{Form: "<stageName>", convert: ownPart, pattern: noBar, suggests: nameOfARN, Unverified: true}},
	{`AppSync::GraphQLSchema`, ImportForm{Form: "<apiId>", convert: schemaAPI, pattern: noBar, Unverified: true}},
	{`ElasticLoadBalancingV2::Listener RDS::DBProxyTargetGroup SNS::Subscription`,
		ImportForm{Form: "<arn>", pattern: anARN, Unverified: true, Whole: true}},
	{`Lambda::EventSourceMapping`, ImportForm{Form: "<uuid>", pattern: noBar, suggests: nameOfARN, Unverified: true, Whole: true}},
	{`Lambda::Url`, ImportForm{Form: "<functionArn>", pattern: anARN, Unverified: true, Whole: true}},
	{`CloudFormation::CustomResource`, ImportForm{Form: "<physicalResourceId>", Unverified: true, Shared: true}},
	{`Logs::MetricFilter`, ImportForm{Form: "<logGroupName>|<filterName>", Also: "its name alone", convert: filterID("{LogGroupName}|{FilterName}")}},
	{`Logs::SubscriptionFilter`, ImportForm{Form: "<filterName>|<logGroupName>", Also: "its name alone", convert: filterID("{FilterName}|{LogGroupName}")}},

	{`S3::BucketPolicy`, attached("<bucketName>", `[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]`, "{Bucket}")},
	{`SQS::QueuePolicy`, attached("<firstQueueUrl>", `https?://.+`, "{Queues}")},
	{`SQS::QueueInlinePolicy`, attached("<queueUrl>", `https?://.+`, "{Queue}")},
	{`SNS::TopicPolicy`, attached("<topicArn>,<topicArn>", anARN, "{Topics,}")},
	{`SNS::TopicInlinePolicy`, attached("<topicArn>", anARN, "{TopicArn}")},
}

// attached is the form of a policy that goes by the id of what it is attached to.
func attached(form, pattern, derived string) ImportForm {
	return ImportForm{
		Form: form, Also: "CloudFormation's id", pattern: pattern, derived: derived, opaque: true, Unverified: true, Whole: true,
	}
}
