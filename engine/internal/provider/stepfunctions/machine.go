// Package stepfunctions provides state machines.
package stepfunctions

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Providers is the package's provider of each type.
var Providers = map[string]resource.Provider{
	"AWS::StepFunctions::StateMachine": kit.Spec[machine]{Create: create, Update: update, Delete: remove, Read: read, Find: find, Unsent: unsent}.Provider(),
}

// firstRevision is CloudFormation's name for the revision of a machine never updated.
const firstRevision = "INITIAL"

type machine struct {
	StateMachineName        string
	StateMachineType        types.StateMachineType
	RoleArn                 *string
	EncryptionConfiguration *types.EncryptionConfiguration
	LoggingConfiguration    *types.LoggingConfiguration
	TracingConfiguration    *types.TracingConfiguration
	Tags                    kit.Tags
	source
}

type call = kit.Call[machine]

func client(c *call) *sfn.Client { return cloud.Client(c.Cloud, sfn.NewFromConfig) }

func tag(key, val *string) types.Tag { return types.Tag{Key: key, Value: val} }

// result leaves the recorded revision as it is if given none.
func result(id, revision string) resource.Result {
	attributes := value.Object{"Arn": id, "Name": id[strings.LastIndex(id, ":")+1:]}
	if revision != "" {
		attributes["StateMachineRevisionId"] = revision
	}
	return resource.Result{ID: id, Attributes: attributes}
}

func create(ctx context.Context, c *call) (resource.Result, error) {
	m := c.New
	definition, err := m.definition(ctx, c.Cloud)
	if err != nil {
		return resource.Result{}, err
	}
	out, err := client(c).CreateStateMachine(ctx, &sfn.CreateStateMachineInput{
		Name: &m.StateMachineName, Type: m.StateMachineType, Definition: &definition, RoleArn: m.RoleArn, Tags: kit.TagList(c.Owned(m.Tags), tag),
		EncryptionConfiguration: m.EncryptionConfiguration, LoggingConfiguration: m.LoggingConfiguration, TracingConfiguration: m.TracingConfiguration,
	})
	switch {
	case cloud.Code(err) == "StateMachineDeleting": // it lasts until the old machine's executions end
		return resource.Result{Handle: "awaiting the name"}, nil
	case err != nil:
		return resource.Result{}, err
	}
	return result(aws.ToString(out.StateMachineArn), firstRevision), nil
}

func update(ctx context.Context, c *call) (resource.Result, error) {
	revision, err := revise(ctx, c)
	if err != nil {
		return resource.Result{}, err
	}
	return result(c.ID, revision), c.Retag(c.Old.Tags, c.New.Tags, func(tags kit.Tags) error {
		return kit.Err(client(c).TagResource(ctx, &sfn.TagResourceInput{ResourceArn: &c.ID, Tags: kit.TagList(tags, tag)}))
	}, func(keys []string) error {
		return kit.Err(client(c).UntagResource(ctx, &sfn.UntagResourceInput{ResourceArn: &c.ID, TagKeys: keys}))
	})
}

// revise always sends the role, since an update must have that or a definition.
func revise(ctx context.Context, c *call) (revision string, err error) {
	redefined := c.Changed("Definition", "DefinitionS3Location", "DefinitionString", "DefinitionSubstitutions")
	if !redefined && !c.Changed("EncryptionConfiguration", "LoggingConfiguration", "RoleArn", "TracingConfiguration") {
		return "", nil
	}
	var m machine
	if err := kit.Bind(c.Delta(value.Object{
		"EncryptionConfiguration": value.Object{"Type": string(types.EncryptionTypeAwsOwnedKey)},
		"LoggingConfiguration":    value.Object{"Level": string(types.LogLevelOff)},
		"TracingConfiguration":    value.Object{"Enabled": false},
	}), &m); err != nil {
		return "", err
	}
	in := &sfn.UpdateStateMachineInput{
		StateMachineArn: &c.ID, RoleArn: c.New.RoleArn,
		EncryptionConfiguration: m.EncryptionConfiguration, LoggingConfiguration: m.LoggingConfiguration, TracingConfiguration: m.TracingConfiguration,
	}
	if redefined {
		definition, err := c.New.definition(ctx, c.Cloud)
		if err != nil {
			return "", err
		}
		in.Definition = &definition
	}
	out, err := client(c).UpdateStateMachine(ctx, in)
	if err != nil {
		return "", err
	}
	return aws.ToString(out.RevisionId), nil
}

// remove does not wait for the machine's executions to end. A create waits for the name.
func remove(ctx context.Context, c *call) (resource.Result, error) {
	if !strings.Contains(c.ID, ":stateMachine:") {
		return resource.Result{}, resource.Unaddressable("%q is not a state machine's ARN", c.ID)
	}
	return resource.Result{}, kit.Err(client(c).DeleteStateMachine(ctx, &sfn.DeleteStateMachineInput{StateMachineArn: &c.ID}))
}

func describe(ctx context.Context, c *call, id string, data types.IncludedData) (*sfn.DescribeStateMachineOutput, error) {
	out, err := client(c).DescribeStateMachine(ctx, &sfn.DescribeStateMachineInput{StateMachineArn: &id, IncludedData: data})
	if err == nil && out.Status == types.StateMachineStatusDeleting {
		return nil, resource.ErrNotFound
	}
	return out, err
}

func tags(ctx context.Context, c *call, id string) (kit.Tags, error) {
	out, err := client(c).ListTagsForResource(ctx, &sfn.ListTagsForResourceInput{ResourceArn: &id})
	if err != nil {
		return nil, err
	}
	return kit.TagMap(out.Tags, func(t types.Tag) (key, val *string) { return t.Key, t.Value }), nil
}

func read(ctx context.Context, c *call) (resource.Result, error) {
	out, err := describe(ctx, c, c.ID, types.IncludedDataAllData)
	if err != nil {
		return resource.Result{}, err
	}
	live := kit.Reshape[machine](out)
	live.StateMachineName, live.StateMachineType = aws.ToString(out.Name), out.Type
	if live.Tags, err = tags(ctx, c, c.ID); err != nil {
		return resource.Result{}, err
	}
	var survey kit.Survey
	definition := kit.Document(aws.ToString(out.Definition))
	if live.source = c.New.shaped(definition); c.Audit {
		live.source = c.New.audited(ctx, c.Cloud, definition, &survey)
	}
	return survey.Onto(c.AsDeclared(result(c.ID, cmp.Or(aws.ToString(out.RevisionId), firstRevision)), live))
}

func find(ctx context.Context, c *call) (resource.Result, error) {
	id := c.Cloud.ARN("states", "stateMachine:"+c.New.StateMachineName)
	out, err := describe(ctx, c, id, types.IncludedDataMetadataOnly) // needs no access to the holder's key
	if err != nil {
		return resource.Result{}, err
	}
	return c.Claim(result(id, cmp.Or(aws.ToString(out.RevisionId), firstRevision)), func() (kit.Tags, error) { return tags(ctx, c, id) })
}
