package appcontext

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol"
	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// resourceQuery asks Cloud Control. Its properties are named by paths with dots.
type resourceQuery struct {
	query
	TypeName, ExactIdentifier, ExpectedMatchCount string
	PropertyMatch                                 map[string]json.RawMessage
	PropertiesToReturn                            []string
	ResourceModel                                 json.RawMessage
}

func findResources(ctx context.Context, s *cloud.Session, q resourceQuery) ([]object, error) {
	if (q.ExactIdentifier == "") == (q.PropertyMatch == nil) {
		return nil, errors.New("it takes either exactIdentifier or propertyMatch")
	}
	find := q.search
	if q.ExactIdentifier != "" {
		find = q.get
	}
	found, err := find(ctx, cloud.Client(s, cloudcontrol.NewFromConfig))
	if err != nil {
		return nil, err
	}
	results := make([]object, len(found))
	for i, r := range found {
		if results[i], err = q.result(r); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (q resourceQuery) get(ctx context.Context, client *cloudcontrol.Client) ([]types.ResourceDescription, error) {
	out, err := client.GetResource(ctx, &cloudcontrol.GetResourceInput{TypeName: &q.TypeName, Identifier: &q.ExactIdentifier})
	switch {
	case cloud.Code(err) == "ResourceNotFoundException":
		return nil, absent{fmt.Errorf("no %s has the identifier %s", q.TypeName, q.ExactIdentifier)}
	case err != nil:
		return nil, err
	case out.ResourceDescription == nil:
		return nil, errors.New("the answer of Cloud Control is empty")
	}
	return []types.ResourceDescription{*out.ResourceDescription}, nil
}

func (q resourceQuery) search(ctx context.Context, client *cloudcontrol.Client) ([]types.ResourceDescription, error) {
	in := &cloudcontrol.ListResourcesInput{TypeName: &q.TypeName, MaxResults: new(int32(100))}
	if q.ResourceModel != nil {
		in.ResourceModel = new(string(q.ResourceModel))
	}
	all, err := gather(ctx, cloudcontrol.NewListResourcesPaginator(client, in),
		func(p *cloudcontrol.ListResourcesOutput) []types.ResourceDescription { return p.ResourceDescriptions })
	if err != nil {
		return nil, err
	}
	var matches []types.ResourceDescription
	for _, r := range all {
		fits, err := q.fits(r)
		if err != nil {
			return nil, err
		}
		if fits {
			matches = append(matches, r)
		}
	}
	return matches, q.checkCount(len(matches))
}

func (q resourceQuery) checkCount(n int) error {
	expected := strings.ReplaceAll(q.ExpectedMatchCount, "-", " ")
	switch {
	case n == 0 && (expected == "exactly one" || expected == "at least one"):
		return absent{fmt.Errorf("no resources of %s match, and %s must", q.TypeName, expected)}
	case n > 1 && (expected == "exactly one" || expected == "at most one"):
		return fmt.Errorf("%d resources of %s match, and %s may; narrow the search", n, q.TypeName, expected)
	}
	return nil
}

// fits fails on a property that the list lacks. Taken for a mismatch, it would have a dummy value saved.
func (q resourceQuery) fits(r types.ResourceDescription) (bool, error) {
	for _, path := range value.Keys(q.PropertyMatch) {
		held, err := property(r, path)
		if err != nil {
			return false, err
		}
		var got, want any
		if err := errors.Join(value.Decode(held, &got), value.Decode(q.PropertyMatch[path], &want)); err != nil || !value.Equal(got, want) {
			return false, err
		}
	}
	return true, nil
}

func (q resourceQuery) result(r types.ResourceDescription) (object, error) {
	if kind, _ := property(r, "Type"); q.TypeName == "AWS::SSM::Parameter" && string(kind) == `"SecureString"` {
		return nil, errSecure
	}
	var result object
	for _, path := range q.PropertiesToReturn {
		held, err := property(r, path)
		if err != nil {
			return nil, err
		}
		result.set(path, held)
	}
	result.setText("Identifier", aws.ToString(r.Identifier))
	return result, nil
}

func property(r types.ResourceDescription, path string) (json.RawMessage, error) {
	held := json.RawMessage(aws.ToString(r.Properties))
	for name := range strings.SplitSeq(path, ".") {
		if held = child(held, name); held == nil {
			return nil, fmt.Errorf("%s has no property %s", aws.ToString(r.Identifier), path)
		}
	}
	return held, nil
}

// child is an object's member or a list's item, or nil.
func child(parent json.RawMessage, name string) json.RawMessage {
	var items []json.RawMessage
	if at, err := strconv.Atoi(name); err == nil && json.Unmarshal(parent, &items) == nil && at >= 0 && at < len(items) {
		return items[at]
	}
	var members map[string]json.RawMessage
	_ = json.Unmarshal(parent, &members) // anything else has no members
	return members[name]
}
