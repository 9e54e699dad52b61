package s3

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const policyType = "AWS::S3::BucketPolicy"

// audit reads what a plain read does not, and leaves out the defaults that depend on other properties.
func audit(ctx context.Context, c *call) (resource.Result, error) {
	var survey kit.Survey
	live := bucket{BucketName: c.ID}
	for _, s := range sections {
		if s.get != nil {
			survey.Read(s.property, func() error { return unlessUnoffered(s.get(ctx, c.Cloud.S3(), &c.ID, &live)) })
		}
	}
	survey.Read("Tags", func() (err error) {
		live.Tags, err = tags(ctx, c.Cloud, c.ID)
		return err
	})
	survey.Read("AccessControl", func() (err error) {
		live.AccessControl, err = accessControl(ctx, c, live)
		return err
	})
	survey.Read(policyType, func() error {
		policy, err := policies.Get(ctx, c.Cloud, c.ID)
		policies.Note(&survey, policyType, c.ID, policy)
		return err
	})
	live.PublicAccessBlockConfiguration = auditedBlock(live.PublicAccessBlockConfiguration, c.New.PublicAccessBlockConfiguration)
	if live.OwnershipControls == nil { // without the setting, access lists count
		live.OwnershipControls = &types.OwnershipControls{Rules: []types.OwnershipControlsRule{{ObjectOwnership: types.ObjectOwnershipObjectWriter}}}
	}
	found := kit.Observed(result(c.Cloud, c.ID), withoutImplied(live, c.New))
	if rules := found.Properties["LifecycleConfiguration"]; rules != nil {
		found.Properties["LifecycleConfiguration"] = withDatesOf(c.Properties["LifecycleConfiguration"], rules)
	}
	return survey.Onto(found)
}

func withoutImplied(live, declared bucket) bucket {
	if declaresLock := declared.ObjectLockEnabled || declared.ObjectLockConfiguration != nil; declaresLock {
		if declared.VersioningConfiguration.Status == "" {
			live.VersioningConfiguration.Status = ""
		}
		live.ObjectLockEnabled = live.ObjectLockEnabled && declared.ObjectLockEnabled
	}
	logsToItself := declared.LoggingConfiguration != nil && declared.LoggingConfiguration.DestinationBucketName == nil
	if l := live.LoggingConfiguration; l != nil && logsToItself && aws.ToString(l.DestinationBucketName) == live.BucketName {
		l.DestinationBucketName = nil
	}
	return live
}

// auditedBlock spells out that a bucket with no block has each switch off. A switch is on by default only
// while the template has no block at all, so one that a declared block leaves out is not shown for being off.
func auditedBlock(live, declared *types.PublicAccessBlockConfiguration) *types.PublicAccessBlockConfiguration {
	switches := func(b *types.PublicAccessBlockConfiguration) []**bool {
		return []**bool{&b.BlockPublicAcls, &b.BlockPublicPolicy, &b.IgnorePublicAcls, &b.RestrictPublicBuckets}
	}
	if live == nil {
		live = &types.PublicAccessBlockConfiguration{}
	}
	for i, setting := range switches(live) {
		isOn, leftOut := aws.ToBool(*setting), declared != nil && *switches(declared)[i] == nil
		if *setting = &isOn; leftOut && !isOn {
			*setting = nil
		}
	}
	return live
}

// withDatesOf spells each date of live as declared does: one instant has many spellings.
func withDatesOf(declared, live any) any {
	spellings := map[string]string{}
	value.Map(declared, func(leaf any) any {
		var date time.Time
		if text, isText := leaf.(string); isText && kit.Bind(text, &date) == nil {
			spellings[date.UTC().Format(time.RFC3339)] = text
		}
		return leaf
	})
	return value.Map(live, func(leaf any) any {
		if text, _ := leaf.(string); spellings[text] != "" {
			return spellings[text]
		}
		return leaf
	})
}

// cloudFrontLogs is the account to which CloudFront itself grants a bucket that it logs to.
const cloudFrontLogs = "c4c1ede66af53448b93c283ce9448c4ba468c9432aa01d700d3878632f77d2d0"

// cannedGrants names the canned lists by what they grant to others than the owner.
var cannedGrants = map[string]string{
	"":                              "Private",
	"AllUsers READ":                 "PublicRead",
	"AllUsers READ, AllUsers WRITE": "PublicReadWrite",
	"AuthenticatedUsers READ":       "AuthenticatedRead",
	"LogDelivery READ_ACP, LogDelivery WRITE": "LogDeliveryWrite",
}

// accessControl names the bucket's access list as a template would, or else lists its grants.
func accessControl(ctx context.Context, c *call, live bucket) (string, error) {
	var grants []string
	controls := live.OwnershipControls
	listsAreOff := controls != nil && len(controls.Rules) > 0 && controls.Rules[0].ObjectOwnership == types.ObjectOwnershipBucketOwnerEnforced
	if !listsAreOff {
		out, err := c.Cloud.S3().GetBucketAcl(ctx, &s3.GetBucketAclInput{Bucket: &c.ID})
		if err != nil {
			return "", err
		}
		grants = grantsToOthers(out)
	}
	text, declared := strings.Join(grants, ", "), c.New.AccessControl
	switch {
	case text == "" && strings.HasPrefix(declared, "BucketOwner"): // these mean something only on an object
		return declared, nil
	case len(grants) == 1 && declared == "AwsExecRead" && cannedGrants[text] == "" && strings.HasSuffix(text, " READ"):
		return declared, nil
	case cannedGrants[text] != "":
		return cannedGrants[text], nil
	}
	return "(" + text + ")", nil
}

func grantsToOthers(list *s3.GetBucketAclOutput) []string {
	var grants []string
	for _, g := range list.Grants {
		if g.Grantee == nil {
			continue
		}
		id, group := aws.ToString(g.Grantee.ID), aws.ToString(g.Grantee.URI)
		isOwner := list.Owner != nil && id != "" && id == aws.ToString(list.Owner.ID)
		if !isOwner && id != cloudFrontLogs {
			grants = append(grants, id+group[strings.LastIndex(group, "/")+1:]+" "+string(g.Permission))
		}
	}
	slices.Sort(grants)
	return grants
}
