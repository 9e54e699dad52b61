package ships

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/sandbox"
)

// loadAccountTemplate gives infra/account.yaml as it would be installed in a target.
func loadAccountTemplate(target, trusted string, parameters ...string) *sam {
	usual := []string{"AWS::AccountId", target, "TrustedAccount", trusted, "StateRegion", rig.Region, "DeployPolicyArns", adminPolicy}
	return load("infra/account.yaml", append(usual, parameters...))
}

type templateRole struct {
	RoleName, Description    string
	Tags                     []struct{ Key, Value string }
	AssumeRolePolicyDocument json.RawMessage
	ManagedPolicyArns        []string
	Policies                 []struct {
		PolicyName     string
		PolicyDocument json.RawMessage
	}
}

func sameDocument(t *testing.T, what, ofCommand string, ofTemplate []byte) {
	t.Helper()
	var d trust.Document
	rig.Must(0, json.Unmarshal([]byte(ofCommand), &d))
	if !d.Is(string(ofTemplate)) {
		t.Errorf("%s is\n%s\nand in the template\n%s", what, ofCommand, ofTemplate)
	}
}

func TestTheAccountTemplateAndBootstrapMakeTheSameRoles(t *testing.T) {
	t.Parallel()
	for bucket, wish := range map[string]engine.Trusting{"": widely, "ours": narrowly} {
		r := rig.New(t)
		config := configOf(r)
		config.StateBucket = bucket
		rig.Must(engine.Trust(t.Context(), config, wish))
		s := loadAccountTemplate(sandbox.Account, tools, "StateBucketName", bucket,
			"DeployPolicyArns", strings.Join(wish.DeployPolicies, ","), "TrustedPrincipals", strings.Join(wish.Principals, ","))

		roles := all[templateRole](s, "AWS::IAM::Role")
		equal(t, "the roles", names(roles), []string{"DeployRole", "StateRole"})
		for id, declared := range roles {
			made := roleIn(r, declared.RoleName)
			sameDocument(t, id+"'s trust policy", made.Trust, declared.AssumeRolePolicyDocument)
			equal(t, id+"'s inline policies", len(declared.Policies), len(made.Inline))
			for _, inline := range declared.Policies {
				sameDocument(t, id+"'s policy", made.Inline[inline.PolicyName], inline.PolicyDocument)
			}
			equal(t, id+"'s managed policies", declared.ManagedPolicyArns, made.Attached)
			equal(t, id+"'s description", declared.Description, made.Description)
			tags := map[string]string{}
			for _, tag := range declared.Tags {
				tags[tag.Key] = tag.Value
			}
			made.Tags[trust.MakerTag] = trust.ByTemplate
			equal(t, id+"'s tags", tags, made.Tags)
		}
	}
}

// TestTheTemplateAndBootstrapMakeTheSameStorage holds the pipeline's against the command's.
func TestTheAccountTemplateHasThePipelinesStorageAndRetainsIt(t *testing.T) {
	t.Parallel()
	account, pipeline := loadAccountTemplate(sandbox.Account, tools), loadTemplate()
	for id, typ := range map[string]string{
		"StateBucket": "AWS::S3::Bucket", "StateBucketPolicy": "AWS::S3::BucketPolicy", "LockTable": "AWS::DynamoDB::Table",
	} {
		equal(t, id, string(all[json.RawMessage](account, typ)[id]), string(all[json.RawMessage](pipeline, typ)[id]))
		equal(t, id+"'s deletion policy", account.Resources[id].OnDelete, "RetainExceptOnCreate")
	}
}

func TestAStackSetCreatesEachThingOnlyWhereItIsMissing(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		"ExistingState none":             "Bucket DeployRole LockTable StateBucket StateBucketPolicy StateRole",
		"ExistingState bucket":           "Bucket DeployRole LockTable StateRole",
		"ExistingState bucket-and-table": "Bucket DeployRole StateRole",
		"AWS::Region eu-west-1":          "",
		"AWS::AccountId " + tools:        "",
	} {
		s := loadAccountTemplate(sandbox.Account, tools, strings.Fields(given)...)
		var created []string
		for _, id := range names(s.Resources) {
			if s.holds(s.Resources[id].Condition) {
				created = append(created, id)
			}
		}
		equal(t, "with "+given, strings.Join(created, " "), want)
	}
}
