package trust

import (
	"encoding/json"
	"strings"
)

const (
	// MakerTag is the tag of both roles that says what made them, and so what may change them.
	MakerTag = "stackrun:made-by"
	// ByCommand is its value on the roles of `stackrun bootstrap`.
	ByCommand = "bootstrap"
	// ByTemplate is its value on the roles of infra/account.yaml.
	ByTemplate = "cloudformation"

	// PolicyName is the name of each role's one inline policy.
	PolicyName = "stackrun"
)

// Grant is what a target gives to a trusted account.
type Grant struct {
	Partition string
	Target    string
	Trusted   string

	StateBucket    string
	LockTable      string
	DeployPolicies []string
	// Principals are patterns for the ARNs of those who may assume the roles. None means the whole trusted account.
	Principals []string
}

// Role is all that one of a grant's roles has.
type Role struct {
	Name        string
	Description string
	Tags        map[string]string
	Trust       Document
	Inline      Document
	Attached    []string
}

// Roles gives the two roles. infra/account.yaml has the same.
func (g Grant) Roles() (state, deploy Role) {
	state = Role{
		Name: StateRole(g.Trusted), Description: "Lets stackrun in account " + g.Trusted + " keep state and locks here",
		Tags:  map[string]string{MakerTag: ByCommand, BucketTag: g.StateBucket},
		Trust: g.trustPolicy(), Inline: g.statePolicy(),
	}
	deploy = Role{
		Name: DeployRole(g.Trusted), Description: "Makes the resource calls of stackrun in account " + g.Trusted,
		Tags:  map[string]string{MakerTag: ByCommand},
		Trust: g.trustPolicy(), Inline: g.deployPolicy(), Attached: g.DeployPolicies,
	}
	return state, deploy
}

const principalKey = "aws:PrincipalArn"

// trustPolicy names the account and not its roles. So those need not exist yet, and each also needs its own account's leave.
func (g Grant) trustPolicy() Document {
	admit := Statement{
		Effect: "Allow", Action: Values{"sts:AssumeRole"},
		Principal: map[string]Values{"AWS": {g.arn("iam", "", g.Trusted, "root")}},
	}
	if len(g.Principals) > 0 {
		admit.Condition = Condition{"ArnLike": {principalKey: g.Principals}}
	}
	return document(admit)
}

// PrincipalsIn gives the patterns to which a role's trust policy is limited.
func PrincipalsIn(trustPolicy string) []string {
	var d Document
	if json.Unmarshal([]byte(trustPolicy), &d) != nil || len(d.Statement) == 0 {
		return nil
	}
	return d.Statement[0].Condition["ArnLike"][principalKey]
}

// statePolicy covers the whole bucket, since the trusted account chooses the state prefix.
func (g Grant) statePolicy() Document {
	bucket := g.bucketARN()
	changeObjects := Values{"s3:PutObject", "s3:DeleteObject", "s3:DeleteObjectVersion"}
	return document(
		allow(Values{"s3:GetBucketLocation", "s3:ListBucket", "s3:ListBucketVersions"}, bucket),
		allow(append(Values{"s3:GetObject", "s3:GetObjectVersion"}, changeObjects...), bucket+"/*"),
		// The target may have a pipeline of its own, whose rules, records and approvals are not the trusted account's.
		deny(changeObjects, bucket+"/stackrun/policy/*", bucket+"/stackrun/runs/*"),
		allow(Values{"dynamodb:GetItem", "dynamodb:Scan"}, g.tableARN()),
		allow(Values{"dynamodb:UpdateItem"}, g.tableARN()).when(Condition{
			"ForAllValues:StringLike": {"dynamodb:LeadingKeys": {"stack#*", "export#*", "thing#*"}},
		}),
		allow(Values{"kms:Decrypt", "kms:GenerateDataKey"}, g.arn("kms", "*", g.Target, "key/*")).when(Condition{
			"StringLike": {
				"kms:ViaService":                   {"s3.*.amazonaws.com"},
				"kms:EncryptionContext:aws:s3:arn": {bucket, bucket + "/*"}, // the first with S3 Bucket Keys
			},
		}),
		allow(Values{"iam:GetRole"}, RoleARN(g.Partition, g.Target, StateRole(g.Trusted))))
}

// deployPolicy adds stackrun's own calls to the deploy policies. Whatever those allow, it keeps a template away from
// the state that describes it, and from the roles that lead to other accounts.
func (g Grant) deployPolicy() Document {
	bucket, assets := g.bucketARN(), g.arn("s3", "", "", "stackrun-assets-"+g.Target+"-*")
	anyAccount := strings.Repeat("?", 12)
	return document(
		allow(Values{
			"s3:CreateBucket", "s3:GetBucketPolicy", "s3:PutBucketPolicy", "s3:ListBucket", "s3:GetObject", "s3:PutObject", "s3:DeleteObject",
		}, assets),
		allow(Values{
			"ecr:CreateRepository", "ecr:TagResource", "ecr:GetRepositoryPolicy", "ecr:SetRepositoryPolicy", "ecr:DescribeImages",
			"ecr:BatchCheckLayerAvailability", "ecr:InitiateLayerUpload", "ecr:UploadLayerPart", "ecr:CompleteLayerUpload", "ecr:PutImage",
			"ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer", "ecr:ListTagsForResource", "ecr:BatchDeleteImage",
		}, g.arn("ecr", "*", g.Target, "repository/"+ImageRepository(g.Target, "*"))),
		allow(Values{"iam:ListAccountAliases", "ecr:GetAuthorizationToken", "s3:ListAllMyBuckets", "dynamodb:ListTables"}, "*"),
		deny(Values{"*"}, bucket, g.tableARN(),
			RoleARN(g.Partition, "*", StateRole(anyAccount)), RoleARN(g.Partition, "*", DeployRole(anyAccount))),
		// A migration has CloudFormation read a template from the scratch folder, so reads are denied by name.
		// Under any state prefix, each file is JSON.
		Statement{Effect: "Deny", NotAction: Values{"s3:GetObject"}, Resource: Values{bucket + "/*"}},
		deny(Values{"s3:GetObject"}, bucket+"/*.json", bucket+"/*.jsonl",
			bucket+"/stackrun/runs/*", bucket+"/stackrun/stacks/*", bucket+"/stackrun/policy/*"))
}

func (g Grant) bucketARN() string { return g.arn("s3", "", "", g.StateBucket) }

// tableARN fits every region, since a role is the same in all of them.
func (g Grant) tableARN() string { return g.arn("dynamodb", "*", g.Target, "table/"+g.LockTable) }

func (g Grant) arn(service, region, account, resource string) string {
	return strings.Join([]string{"arn", g.Partition, service, region, account, resource}, ":")
}

func allow(actions Values, resources ...string) Statement {
	return Statement{Effect: "Allow", Action: actions, Resource: resources}
}

func deny(actions Values, resources ...string) Statement {
	return Statement{Effect: "Deny", Action: actions, Resource: resources}
}

func (s Statement) when(c Condition) Statement {
	s.Condition = c
	return s
}
