// Package cfn reads the CloudFormation stack that an import takes its ids from, and retires it.
//
// To retire a stack is to delete it and leave its resources: check that nothing stands in the way,
// update it so that every resource is retained, delete it, and wait until it is gone.
package cfn

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// NestedType is the type of a nested stack's row.
const NestedType = "AWS::CloudFormation::Stack"

// ErrAbsent says that there is no such stack, or no longer.
var ErrAbsent = errors.New("CloudFormation has no such stack")

// Stack is a CloudFormation stack. A nil one has no resources.
type Stack struct {
	ID, Name  string
	Status    types.StackStatus
	Reason    string
	Protected bool
	IsNested  bool
	// IsWrapper says that it is one of stackrun's own, with one resource of the CloudFormation route.
	IsWrapper  bool
	Parameters []types.Parameter
	Resources  map[string]Resource
}

// Resource is a resource that a stack has made.
type Resource struct {
	Type, ID string
	Nested   *Stack // of a nested stack's row, once it is read
}

func client(s *cloud.Session) *cloudformation.Client {
	return cloud.Client(s, cloudformation.NewFromConfig)
}

// says reports whether err is a refusal with these words. CloudFormation has one code for all.
func says(err error, words string) bool {
	return cloud.Code(err) == "ValidationError" && strings.Contains(err.Error(), words)
}

// describe reads a stack without its resources.
func describe(ctx context.Context, s *cloud.Session, name string) (*Stack, error) {
	out, err := client(s).DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &name})
	switch {
	case says(err, "does not exist"):
		return nil, ErrAbsent
	case err != nil:
		return nil, err
	case len(out.Stacks) == 0 || out.Stacks[0].StackStatus == types.StackStatusDeleteComplete:
		return nil, ErrAbsent
	}
	d := out.Stacks[0]
	return &Stack{
		ID: aws.ToString(d.StackId), Name: aws.ToString(d.StackName),
		Status: d.StackStatus, Reason: aws.ToString(d.StackStatusReason),
		Protected: aws.ToBool(d.EnableTerminationProtection), IsNested: aws.ToString(d.ParentId) != "",
		IsWrapper: catalog.IsWrapper(aws.ToString(d.StackName), aws.ToString(d.Description)), Parameters: d.Parameters,
	}, nil
}

// Read reads a stack by name or id, with its resources. With deep, it reads its nested stacks too.
func Read(ctx context.Context, s *cloud.Session, name string, deep bool) (*Stack, error) {
	stack, err := describe(ctx, s, name)
	if err == nil {
		err = stack.list(ctx, s)
	}
	if err != nil {
		return nil, err
	}
	if !deep {
		return stack, nil
	}
	rows := stack.NestedRows()
	nested := make([]*Stack, len(rows))
	err = store.Each(rows, func(i int, row string) (err error) {
		nested[i], err = Read(ctx, s, stack.Resources[row].ID, true)
		if errors.Is(err, ErrAbsent) {
			return nil
		}
		return err
	})
	for i, row := range rows {
		if nested[i] == nil {
			delete(stack.Resources, row)
		} else {
			stack.Resources[row] = Resource{NestedType, nested[i].ID, nested[i]}
		}
	}
	return stack, err
}

// describeLimit is the most resources that DescribeStackResources gives. It does not say that there are more.
const describeLimit = 100

func (s *Stack) list(ctx context.Context, session *cloud.Session) error {
	s.Resources = map[string]Resource{}
	add := func(logicalID, typ, id *string, status types.ResourceStatus) {
		exists := aws.ToString(id) != "" && status != types.ResourceStatusDeleteComplete
		if exists && aws.ToString(typ) != "AWS::CDK::Metadata" {
			s.Resources[aws.ToString(logicalID)] = Resource{Type: aws.ToString(typ), ID: *id}
		}
	}
	out, err := client(session).DescribeStackResources(ctx, &cloudformation.DescribeStackResourcesInput{StackName: &s.ID})
	if err != nil {
		return err
	}
	for _, r := range out.StackResources {
		add(r.LogicalResourceId, r.ResourceType, r.PhysicalResourceId, r.ResourceStatus)
	}
	if len(out.StackResources) < describeLimit {
		return nil
	}
	in := &cloudformation.ListStackResourcesInput{StackName: &s.ID}
	for pages := cloudformation.NewListStackResourcesPaginator(client(session), in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, r := range page.StackResourceSummaries {
			add(r.LogicalResourceId, r.ResourceType, r.PhysicalResourceId, r.ResourceStatus)
		}
	}
	return nil
}

// Resource is the resource of a logical id, or zero.
func (s *Stack) Resource(logicalID string) Resource {
	if s == nil {
		return Resource{}
	}
	return s.Resources[logicalID]
}

// NestedRows lists the logical ids of the nested stacks, sorted.
func (s *Stack) NestedRows() []string {
	var rows []string
	for _, logicalID := range value.Keys(s.Resources) {
		if s.Resources[logicalID].Type == NestedType {
			rows = append(rows, logicalID)
		}
	}
	return rows
}

// Values gives the parameters' values, without those that CloudFormation hides.
func (s *Stack) Values() map[string]string {
	values := map[string]string{}
	for _, p := range s.Parameters {
		if text := aws.ToString(p.ParameterValue); text != "****" {
			values[aws.ToString(p.ParameterKey)] = text
		}
	}
	return values
}

// Sum changes whenever the stack, or one nested in it, gains, loses or replaces a resource.
func (s *Stack) Sum() string {
	var parts []string
	for _, logicalID := range value.Keys(s.Resources) {
		r := s.Resources[logicalID]
		parts = append(parts, logicalID, r.ID)
		if r.Nested != nil {
			parts = append(parts, r.Nested.Sum())
		}
	}
	return plan.Token(parts...)
}

func (s *Stack) busy() bool { return strings.HasSuffix(string(s.Status), "_IN_PROGRESS") }

// Leaving reports whether the stack is being deleted.
func (s *Stack) Leaving() bool { return s.Status == types.StackStatusDeleteInProgress }

func (s *Stack) statusText() string {
	if s.Reason == "" {
		return string(s.Status)
	}
	return fmt.Sprintf("%s (%s)", s.Status, s.Reason)
}
