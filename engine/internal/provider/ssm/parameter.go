// Package ssm provides Parameter Store's parameters.
package ssm

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Providers is the package's provider of each type.
var Providers = map[string]resource.Provider{
	"AWS::SSM::Parameter": kit.Spec[parameter]{Create: create, Update: update, Delete: remove, Read: read, Find: find}.Provider(),
}

// imageWait bounds the wait for an image id, which SSM validates after it has answered.
// It reports a refusal to EventBridge only.
const imageWait = 5 * time.Minute

type parameter struct {
	Name, Value                           string
	AllowedPattern, DataType, Description *string
	Policies                              kit.Document
	Tier                                  types.ParameterTier
	Type                                  types.ParameterType
	Tags                                  kit.Tags
}

type call = kit.Call[parameter]

func client(c *call) *ssm.Client { return cloud.Client(c.Cloud, ssm.NewFromConfig) }

func tag(key, val *string) types.Tag { return types.Tag{Key: key, Value: val} }

func result(c *call, name string, p parameter) resource.Result {
	attributes := value.Object{"Arn": c.Cloud.ARN("ssm", "parameter/"+strings.TrimPrefix(name, "/")), "Type": string(p.Type)}
	if p.Type != types.ParameterTypeSecureString {
		attributes["Value"] = p.Value
	}
	return resource.Result{ID: name, Attributes: attributes}
}

func (p parameter) input(name string) *ssm.PutParameterInput {
	return &ssm.PutParameterInput{
		Name: &name, Value: &p.Value, Type: p.Type, Tier: p.Tier, Policies: p.Policies.Ptr(),
		AllowedPattern: p.AllowedPattern, DataType: p.DataType, Description: p.Description,
	}
}

func create(ctx context.Context, c *call) (resource.Result, error) {
	if c.Handle != "" {
		return awaitImage(ctx, c)
	}
	in := c.New.input(c.New.Name)
	in.Tags = kit.TagList(c.Owned(c.New.Tags), tag)
	return put(ctx, c, in)
}

func put(ctx context.Context, c *call, in *ssm.PutParameterInput) (resource.Result, error) {
	if _, err := client(c).PutParameter(ctx, in); err != nil {
		return resource.Result{}, err
	}
	done := result(c, *in.Name, c.New)
	if aws.ToString(in.DataType) == "aws:ec2:image" {
		done.Handle = "validating"
	}
	return done, nil
}

func awaitImage(ctx context.Context, c *call) (resource.Result, error) {
	done := result(c, c.ID, c.New)
	live, err := get(ctx, c, c.ID)
	switch {
	case cloud.IgnoreMissing(err) != nil || live.Value == c.New.Value:
		return done, err
	case c.Now.Sub(c.Started) > imageWait:
		return done, resource.Invalid("SSM did not accept the value of %s as the id of an available image", c.ID)
	}
	done.Handle = c.Handle
	return done, nil
}

func update(ctx context.Context, c *call) (resource.Result, error) {
	if c.Handle != "" {
		return awaitImage(ctx, c)
	}
	advanced := c.Old.Tier == types.ParameterTierAdvanced
	if advanced && cmp.Or(c.New.Tier, types.ParameterTierStandard) == types.ParameterTierStandard {
		return resource.Result{}, resource.NotUpdatable("%s cannot go back from the Advanced tier to Standard", c.ID)
	}
	const kind = types.ResourceTypeForTaggingParameter
	err := c.Retag(c.Old.Tags, c.New.Tags, func(tags kit.Tags) error {
		return kit.Err(client(c).AddTagsToResource(ctx, &ssm.AddTagsToResourceInput{ResourceType: kind, ResourceId: &c.ID, Tags: kit.TagList(tags, tag)}))
	}, func(keys []string) error {
		return kit.Err(client(c).RemoveTagsFromResource(ctx, &ssm.RemoveTagsFromResourceInput{ResourceType: kind, ResourceId: &c.ID, TagKeys: keys}))
	})
	if err != nil || !c.Changed("AllowedPattern", "DataType", "Description", "Policies", "Tier", "Type", "Value") {
		return result(c, c.ID, c.New), err
	}
	next := c.New // an overwrite keeps what it omits
	resets := c.Delta(value.Object{"AllowedPattern": "", "DataType": "text", "Description": "", "Policies": "[{}]"})
	if err := kit.Bind(resets, &next); err != nil {
		return resource.Result{}, err
	}
	in := next.input(c.ID)
	in.Overwrite = new(true)
	return put(ctx, c, in)
}

func remove(ctx context.Context, c *call) (resource.Result, error) {
	return resource.Result{}, kit.Err(client(c).DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: &c.ID}))
}

func get(ctx context.Context, c *call, name string) (parameter, error) {
	out, err := client(c).GetParameter(ctx, &ssm.GetParameterInput{Name: &name})
	if err != nil {
		return parameter{}, err
	}
	live := parameter{Name: name, Type: out.Parameter.Type, DataType: out.Parameter.DataType}
	if live.Type != types.ParameterTypeSecureString {
		live.Value = aws.ToString(out.Parameter.Value)
	}
	return live, nil
}

func read(ctx context.Context, c *call) (resource.Result, error) {
	live, err := get(ctx, c, c.ID)
	if err != nil {
		return resource.Result{}, err
	}
	pages := ssm.NewDescribeParametersPaginator(client(c), &ssm.DescribeParametersInput{
		ParameterFilters: []types.ParameterStringFilter{{Key: new("Name"), Option: new("Equals"), Values: []string{c.ID}}},
	})
	described, err := kit.AllPages(ctx, pages, func(page *ssm.DescribeParametersOutput) []types.ParameterMetadata { return page.Parameters })
	if err != nil {
		return resource.Result{}, err
	}
	for _, d := range described {
		live.AllowedPattern, live.Description, live.Tier, live.Policies = d.AllowedPattern, d.Description, d.Tier, policyList(d.Policies)
	}
	if c.Audit && c.New.Tier == types.ParameterTierIntelligentTiering { // SSM answers with the tier that it chose
		live.Tier = c.New.Tier
	}
	live.Tags, err = tags(ctx, c, c.ID)
	found := kit.Observed(result(c, c.ID, live), live)
	if c.Audit && len(described) > 0 {
		auditPolicies(c, live.Policies, found.Properties)
	}
	if len(described) == 0 { // the list lags behind
		found.Unread = []string{"AllowedPattern", "Description", "Policies", "Tier"}
	}
	return found, err
}

// auditPolicies gives the policies as text, which is the template's own if that lists the same.
func auditPolicies(c *call, live kit.Document, found value.Object) {
	switch same := slices.Equal(policySet(live), policySet(c.New.Policies)); {
	case same && c.New.Policies != "":
		found["Policies"] = c.Properties["Policies"]
	case live != "":
		found["Policies"] = string(live)
	}
}

func policySet(list kit.Document) []string {
	policies, _ := list.Value().([]any)
	var texts []string
	for _, p := range policies {
		if text := value.JSON(p); text != "{}" { // which stands for none
			texts = append(texts, text)
		}
	}
	slices.Sort(texts)
	return texts
}

// policyList is the policies as a template has them: a JSON list in a string.
func policyList(policies []types.ParameterInlinePolicy) kit.Document {
	var texts []string
	for _, p := range policies {
		texts = append(texts, aws.ToString(p.PolicyText))
	}
	if texts == nil {
		return ""
	}
	return kit.Document("[" + strings.Join(texts, ",") + "]")
}

func tags(ctx context.Context, c *call, name string) (kit.Tags, error) {
	out, err := client(c).ListTagsForResource(ctx, &ssm.ListTagsForResourceInput{ResourceType: types.ResourceTypeForTaggingParameter, ResourceId: &name})
	if err != nil {
		return nil, err
	}
	return kit.TagMap(out.TagList, func(t types.Tag) (key, val *string) { return t.Key, t.Value }), nil
}

func find(ctx context.Context, c *call) (resource.Result, error) {
	live, err := get(ctx, c, c.New.Name)
	if err != nil {
		return resource.Result{}, err
	}
	found, err := c.Claim(result(c, live.Name, live), func() (kit.Tags, error) { return tags(ctx, c, live.Name) })
	if found.Foreign {
		found.Attributes = nil // the value is someone else's
	}
	return found, err
}
