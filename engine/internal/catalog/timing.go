package catalog

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"
)

// Timing is how long AWS may take over a type's resources. All but Usual are bounds on patience:
// a wait ends as soon as AWS answers well.
type Timing struct {
	// Lag is how long a new resource may be "not found" by its own service.
	Lag time.Duration
	// Misreported is how long other services may refuse a reference to a new resource as invalid.
	Misreported time.Duration
	// Busy is how long a conflict, or a dependant that has not let go yet, is waited out.
	Busy time.Duration
	// Limit is how long one operation of a slow type may take. It is zero for other types.
	Limit time.Duration
	// Usual is when the operations that AWS finishes later mostly end. It only decides what starts
	// first and when to look, so a wrong one costs time or calls. It is zero if that is not known.
	Usual Span
}

// Span is a range of times since an operation began.
type Span struct{ From, Until time.Duration }

// byTime maps a time to the types that have it. "Service::*" stands for the rest of a service.
type byTime[T comparable] map[T]string

type durations = byTime[time.Duration]

const (
	usualLag  = 20 * time.Second
	usualBusy = 2 * time.Minute
)

var (
	// EC2 and KMS document the longest lag, and several of their creates have no client token.
	lags = durations{
		30 * time.Second: "IAM::* S3::*",
		time.Minute:      "EC2::* KMS::*",
	}.index()

	misreported = durations{
		15 * time.Second: `SQS::Queue SNS::Topic S3::Bucket Logs::LogGroup SecretsManager::Secret Kinesis::Stream
			EC2::{Subnet,SecurityGroup,LaunchTemplate}`,
		30 * time.Second: "KMS::{Key,Alias,ReplicaKey}",
	}.index()

	busy = durations{
		// An attachment that is still there after this is someone else's.
		45 * time.Second: "IAM::*",
		// Network interfaces and addresses outlive the instances and tasks that had them.
		5 * time.Minute: `EC2::{VPC,Subnet,SecurityGroup,RouteTable,EIP} ApiGateway::* ApiGatewayV2::* AppSync::* ECS::*
			ElasticLoadBalancingV2::* ServiceDiscovery::*`,
		15 * time.Minute: `EC2::{VPCGatewayAttachment,InternetGateway} CertificateManager::Certificate CloudFront::* RDS::*
			DocDB::* Neptune::* ElastiCache::* Redshift::* EKS::*`,
		// A table refuses changes while one of its indexes is built.
		time.Hour: "DynamoDB::*",
	}.index()

	limits = durations{
		time.Hour: "Lambda::* EC2::{Subnet,SecurityGroup,VPC}", // Lambda may hold its interfaces for most of that
		3 * time.Hour: `EMR::* ECS::Service EKS::* CloudFront::* MSK::* AmazonMQ::* DirectoryService::* FSx::* MWAA::*
			CertificateManager::Certificate ImageBuilder::Image SageMaker::* DMS::*`,
		// These copy their data.
		12 * time.Hour: `DynamoDB::* RDS::* DocDB::* Neptune::* Redshift::* ElastiCache::* MemoryDB::* OpenSearchService::*
			Elasticsearch::*`,
	}.index()

	// Each span covers a type's creates, updates and deletes, as AWS's guides and others' benchmarks report them.
	usual = byTime[Span]{
		{250 * time.Millisecond, 4 * time.Minute}: "Lambda::Function", // the minutes are for one in a VPC
		{time.Second, 30 * time.Second}:           "DynamoDB::{Table,GlobalTable} ApiGateway::Account",
		{2 * time.Second, 90 * time.Second}:       "Lambda::EventSourceMapping Kinesis::Stream KinesisFirehose::DeliveryStream",
		{5 * time.Second, 3 * time.Minute}:        "EC2::{Instance,VPCEndpoint} EFS::MountTarget",
		{30 * time.Second, 4 * time.Minute}:       "EC2::NatGateway ECS::Service",
		{time.Minute, 6 * time.Minute}:            "CloudFront::Distribution ElasticLoadBalancingV2::LoadBalancer",
		{2 * time.Minute, 20 * time.Minute}: `RDS::{DBInstance,DBCluster} Redshift::Cluster EKS::{Cluster,Nodegroup}
			ElastiCache::{CacheCluster,ReplicationGroup,ServerlessCache} OpenSearchService::Domain Elasticsearch::Domain`,
	}.index()
)

func (d byTime[T]) index() func(key string) T {
	byKey := sync.OnceValue(func() map[string]T {
		all := map[string]T{}
		for duration, list := range d {
			for _, key := range types(list) {
				all[key] = duration
			}
		}
		return all
	})
	return func(key string) T {
		service, _, _ := strings.Cut(key, "::")
		return cmp.Or(byKey()[key], byKey()[service+"::*"])
	}
}

// Timing is how long AWS may take over the type.
func (t *Type) Timing() Timing {
	return Timing{
		Lag:         cmp.Or(lags(t.key), usualLag),
		Misreported: misreported(t.key),
		Busy:        cmp.Or(busy(t.key), usualBusy),
		Limit:       limits(t.key),
		Usual:       usual(t.key),
	}
}

// AccessLag is how long IAM usually takes to spread a new role or policy. AWS promises no bound.
var AccessLag = Span{5 * time.Second, 15 * time.Second}

// Delay is the least time for which a resource of the type usually holds up those that need it.
func (t *Type) Delay() time.Duration {
	if t.IsRole() || t.AttachesToRoles() != "" {
		return AccessLag.From
	}
	return usual(t.key).From
}

var (
	grantAccess = types(`IAM::{Role,User,Group,Policy,ManagedPolicy,RolePolicy,UserPolicy,GroupPolicy,InstanceProfile,ServiceLinkedRole}
		IAM::{UserToGroupAddition,OIDCProvider,SAMLProvider} S3::BucketPolicy SQS::{QueuePolicy,QueueInlinePolicy}
		SNS::{TopicPolicy,TopicInlinePolicy} Lambda::Permission Logs::ResourcePolicy SecretsManager::ResourcePolicy`)
	carryRoles = types(`Lambda::{Function,Version,Alias} IAM::InstanceProfile EC2::LaunchTemplate AutoScaling::LaunchConfiguration
		ECS::TaskDefinition ApiGateway::Account AppSync::DataSource CodeDeploy::DeploymentGroup`)
	namedEarly = types(`DynamoDB::Table Lambda::Function`)
	storeText  = types(`SSM::Parameter CloudWatch::{Alarm,Dashboard} CloudFormation::WaitConditionHandle`)
)

// GrantsAccess reports whether the type is an identity or a policy, which takes a while to apply.
func (t *Type) GrantsAccess() bool { return slices.Contains(grantAccess, t.key) }

// IsRole reports whether the type is an IAM role, whose physical id is its name.
func (t *Type) IsRole() bool { return t.key == "IAM::Role" }

// CarriesRole reports whether using a resource of the type uses the role that it names, as an
// event source mapping needs the rights of its function.
func (t *Type) CarriesRole() bool { return slices.Contains(carryRoles, t.key) }

// NamedOnAcceptance reports whether the type's SDK provider gives a new resource's id and ARNs as
// soon as AWS accepts its create, which is well before it is ready.
func (t *Type) NamedOnAcceptance() bool { return slices.Contains(namedEarly, t.key) }

// ChecksReferences is false for a type that stores the ids in its properties without a look at
// them, so that no other resource's lag can explain its failure.
func (t *Type) ChecksReferences() bool { return !slices.Contains(storeText, t.key) }
