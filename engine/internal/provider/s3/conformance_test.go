package s3

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type (
	env  = providertest.Env
	prop = providertest.Prop
	wire = providertest.Wire
)

const bucketType = "AWS::S3::Bucket"

func TestConformance(t *testing.T) {
	const blocked = `{"BlockPublicAcls": true, "BlockPublicPolicy": true, "IgnorePublicAcls": true, "RestrictPublicBuckets": true}`
	ownership := func(who string) string { return `{"Rules": [{"ObjectOwnership": "` + who + `"}]}` }
	retention := func(days string) string {
		return `{"ObjectLockEnabled": "Enabled", "Rule": {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": ` + days + `}}}`
	}
	policy := func(action string) string {
		return strings.Replace(providertest.Policy(action), `"*"`, `"arn:aws:s3:::${name}/*"`, 1)
	}
	providertest.RunWithReverts(t, Providers,
		providertest.Case{
			Type: bucketType, Stubs: newBucketStubs, Named: true, Base: `{"BucketName": "${name}"}`, ID: "${name}",
			Attributes: `{"Arn": "arn:aws:s3:::${name}", "DomainName": "${name}.s3.amazonaws.com", "RegionalDomainName": "${name}.s3.${region}.amazonaws.com",
				"WebsiteURL": "http://${name}.s3-website-${region}.amazonaws.com"}`,
			Gaps: []string{
				"AbacStatus", "AnalyticsConfigurations", "BucketNamePrefix", "BucketNamespace", "DefaultStorageClass", "IntelligentTieringConfigurations", "InventoryConfigurations",
				"MetadataConfiguration", "MetadataTableConfiguration", "MetricsConfigurations", "NotificationConfiguration", "ReplicationConfiguration",
			},
			Props: []prop{
				{Name: "AccelerateConfiguration", A: `{"AccelerationStatus": "Enabled"}`, B: `{"AccelerationStatus": "Suspended"}`, Default: `{"AccelerationStatus": "Suspended"}`},
				{
					Name: "BucketEncryption",
					A:    `{"ServerSideEncryptionConfiguration": [{"ServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"}}]}`,
					B:    `{"ServerSideEncryptionConfiguration": [{"ServerSideEncryptionByDefault": {"SSEAlgorithm": "aws:kms", "KMSMasterKeyID": "k"}, "BucketKeyEnabled": true}]}`,
				},
				{
					Name: "CorsConfiguration",
					A:    `{"CorsRules": [{"AllowedMethods": ["GET"], "AllowedOrigins": ["https://a.example"], "AllowedHeaders": ["a"], "ExposedHeaders": ["b"], "MaxAge": 60}]}`,
					B:    `{"CorsRules": [{"AllowedMethods": ["PUT"], "AllowedOrigins": ["https://b.example"]}]}`,
				},
				{
					Name: "LifecycleConfiguration",
					A: `{"Rules": [{"Id": "a", "Status": "Enabled", "Prefix": "a/", "TagFilters": [{"Key": "k", "Value": "v"}], "ExpirationInDays": 90,
						"Transitions": [{"StorageClass": "GLACIER", "TransitionInDays": 30}]}]}`,
					B: `{"Rules": [{"Id": "b", "Status": "Disabled", "AbortIncompleteMultipartUpload": {"DaysAfterInitiation": 1}, "NoncurrentVersionExpiration": {"NoncurrentDays": 60},
						"NoncurrentVersionTransitions": [{"StorageClass": "GLACIER", "TransitionInDays": 30}]}]}`,
				},
				{Name: "OwnershipControls", A: ownership("ObjectWriter"), B: ownership("BucketOwnerPreferred"), Default: ownership("BucketOwnerEnforced")},
				{Name: "PublicAccessBlockConfiguration", A: blocked, B: strings.Replace(blocked, "true", "false", 2), Default: blocked},
				{Name: "VersioningConfiguration", A: `{"Status": "Suspended"}`, B: `{"Status": "Enabled"}`, Default: `{"Status": "Suspended"}`},
				{
					Name: "WebsiteConfiguration",
					A: `{"IndexDocument": "index.html", "ErrorDocument": "error.html",
						"RoutingRules": [{"RoutingRuleCondition": {"KeyPrefixEquals": "a/"}, "RedirectRule": {"ReplaceKeyPrefixWith": "b/"}}]}`,
					B: `{"RedirectAllRequestsTo": {"HostName": "example.com", "Protocol": "https"}}`,
				},
				{Name: "AccessControl", A: `"LogDeliveryWrite"`, B: `"PublicRead"`, Wire: &wire{
					A: `PutBucketAcl {"ACL": "log-delivery-write"}`, B: `PutBucketAcl {"ACL": "public-read"}`, Removed: `PutBucketAcl {"ACL": "private"}`,
				}},
				providertest.Tags,
			},
		},
		providertest.Case{
			Type: bucketType, Stubs: newBucketStubs, Variant: "locked and logged", Named: true, Base: `{"BucketName": "${name}", "ObjectLockEnabled": true}`,
			Setup: func(e *env) {
				e.Create(Providers, bucketType, `{"BucketName": "${name}-logs", "AccessControl": "LogDeliveryWrite"}`)
			},
			Props: []prop{
				{Name: "ObjectLockConfiguration", A: retention("1"), B: retention("2"), Default: `{"ObjectLockEnabled": "Enabled", "Rule": null}`},
				{Name: "LoggingConfiguration", A: `{"DestinationBucketName": "${name}-logs", "LogFilePrefix": "a/"}`, B: `{"DestinationBucketName": "${name}-logs", "LogFilePrefix": "b/"}`},
			},
		},
		providertest.Case{
			Type: "AWS::S3::BucketPolicy", Calls: 1, Base: `{"Bucket": "${name}"}`, ID: "${name}",
			Setup: func(e *env) { e.Create(Providers, bucketType, `{"BucketName": "${name}"}`) },
			Props: []prop{{Name: "PolicyDocument", A: policy("s3:GetObject"), B: policy("s3:PutObject"), Required: true}},
		},
	)
}

// leaveHistory leaves a version and a delete marker, and no current object.
func leaveHistory(e *env) {
	e.Check(kit.Err(e.Cloud.S3().PutObject(e.Ctx, &s3.PutObjectInput{Bucket: &e.Name, Key: new("k"), Body: strings.NewReader("v")})))
	e.Check(kit.Err(e.Cloud.S3().DeleteObject(e.Ctx, &s3.DeleteObjectInput{Bucket: &e.Name, Key: new("k")})))
}

const versioned = `{"BucketName": "${name}", "VersioningConfiguration": {"Status": "Enabled"}}`

// R25, R27
func TestABucketHoldsDataWhileItHasAnyVersion(t *testing.T) {
	e := providertest.New(t)
	expect := func(when string, want bool) {
		t.Helper()
		if got, err := HoldsData(e.Ctx, e.Cloud, e.Name); got != want || err != nil {
			t.Errorf("%s: got %t, %v", when, got, err)
		}
	}
	expect("missing", false)
	e.Create(Providers, bucketType, versioned)
	expect("empty", false)
	leaveHistory(e)
	expect("with only history", true)
}

func TestABucketIsEmptiedOnlyOnRequest(t *testing.T) {
	e := providertest.New(t)
	b := e.Create(Providers, bucketType, versioned)
	leaveHistory(e)
	e.Refused(b.Delete(), "BUCKET_NOT_EMPTY")
	b.Empty = true
	e.Check(b.Delete())
	if _, err := b.Read(); !cloud.Missing(err) {
		t.Errorf("after the delete: got %v, want the bucket missing", err)
	}
}

// D65
func TestRetaggingKeepsTagsThatOthersSet(t *testing.T) {
	e := providertest.New(t)
	b := e.Create(Providers, bucketType, `{"BucketName": "${name}", "Tags": [{"Key": "theirs", "Value": "x"}, {"Key": "ours", "Value": "a"}]}`)
	b.Properties = e.Object(`{"BucketName": "${name}", "Tags": [{"Key": "ours", "Value": "a"}]}`)
	e.Check(b.Update(`{"BucketName": "${name}"}`))
	b.Expect(`{"Tags": [{"Key": "theirs", "Value": "x"}]}`)
}

func TestOwnershipGoesWithTheCreateAndAnEarlyGrantIsSentAgain(t *testing.T) {
	e := providertest.New(t)
	e.Stub("PutBucketAcl", func(e *providertest.Env, _ any) any {
		e.Stub("PutBucketAcl", &s3.PutBucketAclOutput{})
		return &smithy.GenericAPIError{Code: "AccessControlListNotSupported"}
	})
	b := e.Create(Providers, bucketType, `{"BucketName": "${name}", "AccessControl": "LogDeliveryWrite",
		"OwnershipControls": {"Rules": [{"ObjectOwnership": "ObjectWriter"}]}}`)
	e.Sent(e.Calls(), `CreateBucket {"ObjectOwnership": "ObjectWriter"}`)

	e.Stub("PutBucketAcl", &smithy.GenericAPIError{Code: "AccessControlListNotSupported"})
	r := b.Request
	r.Previous, r.Properties = r.Properties, value.With(r.Properties, "PublicRead", "AccessControl")
	if result, err := Providers[bucketType].Update(e.Ctx, r); err == nil {
		t.Errorf("with no change of ownership to wait for: got %+v, want the refusal", result)
	}
}

func TestAPublicPolicyWaitsAWhileForTheBlockToLift(t *testing.T) {
	e := providertest.New(t)
	e.Stub("PutBucketPolicy", &smithy.GenericAPIError{Code: "AccessDenied", Message: "blocked by the BlockPublicPolicy setting"})
	for elapsed, waits := range map[time.Duration]bool{0: true, opensWithin: false} {
		r := e.Request("AWS::S3::BucketPolicy", `{"Bucket": "${name}", "PolicyDocument": `+providertest.Policy("s3:GetObject")+`}`)
		r.Now = r.Now.Add(elapsed)
		if result, err := Providers[r.Type].Create(e.Ctx, r); (result.Handle != "") != waits || (err == nil) != waits {
			t.Errorf("after %s: got %+v, %v", elapsed, result, err)
		}
	}
}

func TestABucketWhoseTagsDoNotShowYetIsNotSomeoneElses(t *testing.T) {
	e := providertest.New(t)
	r := e.Create(Providers, bucketType, `{"BucketName": "${name}"}`).Request
	e.Stub("GetBucketTagging", &smithy.GenericAPIError{Code: "NoSuchBucket"})
	if found, err := Providers[bucketType].Find(e.Ctx, r); !cloud.Missing(err) {
		t.Errorf("got %+v, %v; want it not found yet", found, err)
	}
}
