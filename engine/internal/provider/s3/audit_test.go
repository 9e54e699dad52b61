package s3

import (
	"maps"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// newBucketStubs give a new bucket the block and the ownership that S3 does, and moto does not.
var newBucketStubs = map[string]any{"CreateBucket": func(e *env, input any) any {
	in := input.(*s3.CreateBucketInput)
	direct := cloud.NewSession(e.Direct(), e.Cloud.Account).S3()
	out, err := direct.CreateBucket(e.Ctx, in)
	if err != nil {
		return err
	}
	fresh := &call{Request: resource.Request{ID: *in.Bucket}}
	if in.ObjectOwnership != "" {
		fresh.New.OwnershipControls = &types.OwnershipControls{Rules: []types.OwnershipControlsRule{{ObjectOwnership: in.ObjectOwnership}}}
	}
	e.Check(putAccessBlock(e.Ctx, direct, fresh))
	e.Check(putOwnership(e.Ctx, direct, fresh))
	return out
}}

func TestAnAuditSeesABucketOpenedByHand(t *testing.T) {
	e := providertest.New(t)
	e.Stub("CreateBucket", newBucketStubs["CreateBucket"])
	b := e.Create(Providers, bucketType, `{"BucketName": "${name}"}`)
	b.ExpectStrays(e.Create(Providers, policyType, `{"Bucket": "${name}", "PolicyDocument": `+providertest.Policy("s3:GetObject")+`}`))
	expect := func(keys ...string) {
		t.Helper()
		if found := b.Drift(b.Properties); !slices.Equal(found.Keys, keys) {
			t.Errorf("the drift is in %q, want %q", found.Keys, keys)
		}
	}
	api := e.Cloud.S3()
	expect()
	e.Check(kit.Err(api.DeletePublicAccessBlock(e.Ctx, &s3.DeletePublicAccessBlockInput{Bucket: &e.Name})))
	expect("PublicAccessBlockConfiguration")
	e.Check(kit.Err(api.DeleteBucketOwnershipControls(e.Ctx, &s3.DeleteBucketOwnershipControlsInput{Bucket: &e.Name})))
	e.Check(kit.Err(api.PutBucketAcl(e.Ctx, &s3.PutBucketAclInput{Bucket: &e.Name, ACL: types.BucketCannedACLPublicRead})))
	expect("AccessControl", "OwnershipControls", "PublicAccessBlockConfiguration")
	b.Properties = b.Drift(b.Properties).Actual
	e.Check(b.Update(`{"BucketName": "${name}"}`))
	expect()
}

func TestASwitchThatADeclaredBlockLeavesOutIsNoDrift(t *testing.T) {
	e := providertest.New(t)
	e.Stub("CreateBucket", newBucketStubs["CreateBucket"])
	b := e.Create(Providers, bucketType, `{"BucketName": "${name}", "PublicAccessBlockConfiguration": {"BlockPublicAcls": true}}`)
	if found := b.Drift(b.Properties); found.Drifted() {
		t.Errorf("got %+v", found.Differences)
	}
}

func TestAuditsOfRealResponses(t *testing.T) {
	with := func(answers map[string]any) map[string]any {
		all := map[string]any{
			"HeadBucket": &s3.HeadBucketOutput{}, "GetBucketAcl": &s3.GetBucketAclOutput{},
			"GetBucketOwnershipControls": providertest.Recorded[s3.GetBucketOwnershipControlsOutput](t, "s3", "test_s3_ownership_defined"),
			"GetPublicAccessBlock": func(*env, any) any {
				return providertest.Recorded[s3.GetPublicAccessBlockOutput](t, "s3", "test_s3_check_public_block")
			},
		}
		for _, part := range []string{"Encryption", "Versioning", "LifecycleConfiguration", "Logging", "Cors", "Website", "AccelerateConfiguration", "Tagging", "Policy"} {
			all["GetBucket"+part] = resource.ErrNotFound
		}
		all["GetObjectLockConfiguration"] = resource.ErrNotFound
		maps.Copy(all, answers)
		return all
	}
	const base = `"OwnershipControls": {"Rules": [{"ObjectOwnership": "BucketOwnerPreferred"}]},
		"PublicAccessBlockConfiguration": {"BlockPublicAcls": true, "BlockPublicPolicy": true, "RestrictPublicBuckets": true}`
	lifecycle := func(folder, rule string) providertest.Replay {
		return providertest.Replay{
			Type: bucketType, ID: "b", Declared: `{` + base + `, "LifecycleConfiguration": {"Rules": [{"Status": "Enabled", ` + rule + `}]}}`,
			Answers:   with(map[string]any{"GetBucketLifecycleConfiguration": providertest.Recorded[s3.GetBucketLifecycleConfigurationOutput](t, "s3", folder)}),
			Otherwise: map[string]string{"LifecycleConfiguration": `{"Rules": [{"Status": "Disabled", ` + rule + `}]}`},
		}
	}
	providertest.RunReplays(t, Providers,
		lifecycle("test_s3_dataaccesspointaccount_cross_account", `"ExpiredObjectDeleteMarker": true,
			"NoncurrentVersionExpiration": {"NoncurrentDays": 14}, "AbortIncompleteMultipartUpload": {"DaysAfterInitiation": 4}`),
		lifecycle("test_s3_remove_lifecycle_rule_id", `"ExpirationDate": "2022-03-04T00:00:00", "TagFilters": [{"Key": "dataSetRegistered", "Value": "2022-12-03"}]`),
		lifecycle("test_s3_lifecycle", `"Prefix": "foo/", "Transitions": [{"StorageClass": "Glacier", "TransitionInDays": "60"}]`),
		providertest.Replay{
			Type: bucketType, ID: "superduper-and-magic", Members: []string{"superduper-and-magic"},
			Declared: `{` + base + `, "ObjectLockEnabled": true, "ObjectLockConfiguration": {"Rule": {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 7}}},
				"BucketEncryption": {"ServerSideEncryptionConfiguration": [{"ServerSideEncryptionByDefault": {"SSEAlgorithm": "aws:kms", "KMSMasterKeyID": "alias/aws/s3"}}]},
				"LoggingConfiguration": {"LogFilePrefix": "custodian-skunkworks/superduper-and-magic"},
				"WebsiteConfiguration": {"IndexDocument": "index.html", "ErrorDocument": "error.html"}}`,
			Answers: with(map[string]any{
				"GetBucketEncryption":        providertest.Recorded[s3.GetBucketEncryptionOutput](t, "s3", "test_s3_bucket_encryption_filter_kms"),
				"GetBucketLogging":           providertest.Recorded[s3.GetBucketLoggingOutput](t, "s3", "test_s3_enable_logging"),
				"GetBucketPolicy":            providertest.Recorded[s3.GetBucketPolicyOutput](t, "s3", "test_cloudtrail_enable"),
				"GetBucketVersioning":        providertest.Recorded[s3.GetBucketVersioningOutput](t, "s3", "bedrock_evaluation_job_output_bucket"),
				"GetBucketWebsite":           providertest.Recorded[s3.GetBucketWebsiteOutput](t, "s3", "test_s3_delete_website_config"),
				"GetObjectLockConfiguration": providertest.Recorded[s3.GetObjectLockConfigurationOutput](t, "s3", "test_s3_bucket_object_lock_configuration"),
			}),
			Otherwise: map[string]string{
				"BucketEncryption": "", "LoggingConfiguration": "", "ObjectLockConfiguration": "", "OwnershipControls": "",
				"PublicAccessBlockConfiguration": "", "WebsiteConfiguration": "", "AccessControl": `"PublicRead"`,
			},
		},
	)
}
