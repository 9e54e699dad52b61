// Package servicediscovery provides Cloud Map's private DNS namespaces.
package servicediscovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/schemas"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"
	"github.com/aws/smithy-go/transport/http/protocol/awsjson"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Providers is the package's provider of each type.
var Providers = map[string]resource.Provider{
	"AWS::ServiceDiscovery::PrivateDnsNamespace": kit.Spec[namespace]{
		Create: create, Update: update, Delete: remove, Read: read, Find: find,
	}.Searching(byName("DNS_PRIVATE")),
}

type namespace struct {
	Description *string
	Name        string
	Properties  *types.PrivateDnsNamespaceProperties
	Tags        kit.Tags
	Vpc         string
}

// visibleWithin bounds how long Cloud Map may deny an operation that it has just begun.
const visibleWithin = 30 * time.Second

// defaultTTL is that of a private namespace's SOA record.
const defaultTTL = 15

func (n namespace) ttl() *int64 {
	if p := n.Properties; p != nil && p.DnsProperties != nil && p.DnsProperties.SOA != nil {
		return p.DnsProperties.SOA.TTL
	}
	return nil
}

// client speaks JSON. Cloud Map takes it as well as the SDK's default, CBOR, which moto lacks.
func client(s *cloud.Session) *servicediscovery.Client {
	return cloud.Client(s, servicediscovery.NewFromConfig, func(o *servicediscovery.Options) {
		o.Protocol = awsjson.New11(schemas.Route53AutoNaming_v20170314)
	})
}

func requestID(r resource.Request) *string { return new(fmt.Sprint(r.Token, "-", r.Attempt)) }

func tagList(tags kit.Tags) []types.Tag {
	return kit.TagList(tags, func(key, val *string) types.Tag { return types.Tag{Key: key, Value: val} })
}

// begun makes the handle of an operation's id. For a repeated call, the error names it.
func begun(operation *string, err error) (resource.Result, error) {
	if repeat, ok := errors.AsType[*types.DuplicateRequest](err); ok && repeat.DuplicateOperationId != nil {
		operation, err = repeat.DuplicateOperationId, nil
	}
	return resource.Result{Handle: aws.ToString(operation), RetryAfter: 2 * time.Second}, err
}

// poll gives the namespace's id once the operation has succeeded.
func poll(ctx context.Context, r resource.Request) (resource.Result, error) {
	out, err := client(r.Cloud).GetOperation(ctx, &servicediscovery.GetOperationInput{OperationId: &r.Handle})
	switch {
	case cloud.Missing(err) && r.Now.Sub(r.Started) < visibleWithin:
		return begun(&r.Handle, nil)
	case cloud.Missing(err): // as it is, it would pass for a missing namespace
		return resource.Result{}, fmt.Errorf("the operation %s has expired: %w", r.Handle, resource.ErrUnconfirmed)
	case err != nil:
		return resource.Result{}, err
	}
	switch op := out.Operation; op.Status {
	case types.OperationStatusSuccess:
		return resource.Result{ID: cmp.Or(r.ID, op.Targets[string(types.OperationTargetTypeNamespace)])}, nil
	case types.OperationStatusFail:
		return resource.Result{}, fault.New(fault.ResourceFailed, "Correct the cause and run the command again.",
			"Cloud Map reports %s: %s", aws.ToString(op.ErrorCode), aws.ToString(op.ErrorMessage))
	}
	return begun(&r.Handle, nil)
}

func describe(ctx context.Context, s *cloud.Session, id string) (*types.Namespace, error) {
	out, err := client(s).GetNamespace(ctx, &servicediscovery.GetNamespaceInput{Id: &id})
	if err != nil {
		return nil, err
	}
	return out.Namespace, nil
}

func dns(live *types.Namespace) *types.DnsProperties {
	return cmp.Or(cmp.Or(live.Properties, &types.NamespaceProperties{}).DnsProperties, &types.DnsProperties{})
}

func identify(live *types.Namespace) resource.Result {
	return resource.Result{ID: aws.ToString(live.Id), Attributes: value.Object{
		"Id": aws.ToString(live.Id), "Arn": aws.ToString(live.Arn), "HostedZoneId": aws.ToString(dns(live).HostedZoneId),
	}}
}

func create(ctx context.Context, c *kit.Call[namespace]) (resource.Result, error) {
	if c.Handle == "" {
		in := &servicediscovery.CreatePrivateDnsNamespaceInput{
			Name: &c.New.Name, Vpc: &c.New.Vpc, Description: c.New.Description, Tags: tagList(c.New.Tags), CreatorRequestId: requestID(c.Request),
		}
		if c.New.ttl() != nil {
			in.Properties = c.New.Properties
		}
		out, err := client(c.Cloud).CreatePrivateDnsNamespace(ctx, in)
		return begun(cmp.Or(out, &servicediscovery.CreatePrivateDnsNamespaceOutput{}).OperationId, err)
	}
	result, err := poll(ctx, c.Request)
	if err != nil || result.Handle != "" {
		return result, err
	}
	live, err := describe(ctx, c.Cloud, result.ID)
	if err != nil {
		return result, err
	}
	return identify(live), nil
}

func update(ctx context.Context, c *kit.Call[namespace]) (resource.Result, error) {
	if c.Handle != "" {
		return poll(ctx, c.Request)
	}
	api, arn := client(c.Cloud), c.Cloud.ARN("servicediscovery", "namespace/"+c.ID)
	err := c.Retag(c.Old.Tags, c.New.Tags, func(tags kit.Tags) error {
		return kit.Err(api.TagResource(ctx, &servicediscovery.TagResourceInput{ResourceARN: &arn, Tags: tagList(tags)}))
	}, func(keys []string) error {
		return kit.Err(api.UntagResource(ctx, &servicediscovery.UntagResourceInput{ResourceARN: &arn, TagKeys: keys}))
	})
	if err != nil || !c.Changed("Description", "Properties") {
		return resource.Result{ID: c.ID}, err
	}
	change := &types.PrivateDnsNamespaceChange{Description: cmp.Or(c.New.Description, new(""))}
	if c.Changed("Properties") {
		soa := &types.SOAChange{TTL: cmp.Or(c.New.ttl(), new(int64(defaultTTL)))}
		change.Properties = &types.PrivateDnsNamespacePropertiesChange{DnsProperties: &types.PrivateDnsPropertiesMutableChange{SOA: soa}}
	}
	out, err := api.UpdatePrivateDnsNamespace(ctx, &servicediscovery.UpdatePrivateDnsNamespaceInput{Id: &c.ID, Namespace: change, UpdaterRequestId: requestID(c.Request)})
	return begun(cmp.Or(out, &servicediscovery.UpdatePrivateDnsNamespaceOutput{}).OperationId, err)
}

func remove(ctx context.Context, c *kit.Call[namespace]) (resource.Result, error) {
	if !strings.Contains(c.ID, "ns-") {
		return resource.Result{}, resource.Unaddressable("%q is not a namespace's id", c.ID)
	}
	if c.Handle != "" {
		if result, err := poll(ctx, c.Request); !errors.Is(err, resource.ErrUnconfirmed) {
			return result, err
		}
	}
	out, err := client(c.Cloud).DeleteNamespace(ctx, &servicediscovery.DeleteNamespaceInput{Id: &c.ID})
	return begun(cmp.Or(out, &servicediscovery.DeleteNamespaceOutput{}).OperationId, err)
}

// vpcOf asks Route 53, as Cloud Map does not tell. Of several, it prefers the declared one.
func vpcOf(ctx context.Context, c *kit.Call[namespace], live *types.Namespace) (string, error) {
	if aws.ToString(dns(live).HostedZoneId) == "" {
		return "", nil
	}
	out, err := cloud.Client(c.Cloud, route53.NewFromConfig).GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: dns(live).HostedZoneId})
	if err != nil {
		return "", cloud.IgnoreMissing(err)
	}
	var vpc string
	for _, linked := range out.VPCs {
		if id := aws.ToString(linked.VPCId); vpc == "" || id == c.New.Vpc {
			vpc = id
		}
	}
	return vpc, nil
}

func read(ctx context.Context, c *kit.Call[namespace]) (resource.Result, error) {
	live, err := describe(ctx, c.Cloud, c.ID)
	if err != nil {
		return resource.Result{}, err
	}
	tags, err := client(c.Cloud).ListTagsForResource(ctx, &servicediscovery.ListTagsForResourceInput{ResourceARN: live.Arn})
	if err != nil {
		return resource.Result{}, err
	}
	props := kit.Reshape[namespace](live)
	props.Tags = kit.TagMap(tags.Tags, func(t types.Tag) (key, val *string) { return t.Key, t.Value })
	props.Vpc, err = vpcOf(ctx, c, live)
	return kit.Observed(identify(live), props), err
}

// find goes by the request id. A name is taken only within its VPC.
func find(ctx context.Context, c *kit.Call[namespace]) (resource.Result, error) {
	api := client(c.Cloud)
	pager := servicediscovery.NewListNamespacesPaginator(api, &servicediscovery.ListNamespacesInput{
		Filters: []types.NamespaceFilter{{Name: types.NamespaceFilterNameType, Values: []string{string(types.NamespaceTypeDnsPrivate)}}},
	})
	all, err := kit.AllPages(ctx, pager, func(page *servicediscovery.ListNamespacesOutput) []types.NamespaceSummary { return page.Namespaces })
	if err != nil {
		return resource.Result{}, err
	}
	var holder resource.Result
	for _, listed := range all {
		if !strings.EqualFold(aws.ToString(listed.Name), c.New.Name) {
			continue
		}
		live, err := describe(ctx, c.Cloud, aws.ToString(listed.Id))
		if cloud.Missing(err) {
			continue
		} else if err != nil {
			return resource.Result{}, err
		}
		if !c.Probe && strings.HasPrefix(aws.ToString(live.CreatorRequestId), c.Token+"-") {
			return ours(ctx, api, live)
		}
		if vpc, err := vpcOf(ctx, c, live); err != nil {
			return resource.Result{}, err
		} else if vpc == c.New.Vpc {
			holder = identify(live)
			holder.Foreign = true
		}
	}
	if !holder.Foreign {
		return holder, resource.ErrNotFound
	}
	return holder, nil
}

// ours is Find's answer for our own namespace, which has no hosted zone while it is being made.
func ours(ctx context.Context, api *servicediscovery.Client, live *types.Namespace) (resource.Result, error) {
	result := identify(live)
	if aws.ToString(dns(live).HostedZoneId) != "" {
		return result, nil
	}
	pager := servicediscovery.NewListOperationsPaginator(api, &servicediscovery.ListOperationsInput{
		Filters: []types.OperationFilter{{Name: types.OperationFilterNameNamespaceId, Values: []string{result.ID}}},
	})
	operations, err := kit.AllPages(ctx, pager, func(page *servicediscovery.ListOperationsOutput) []types.OperationSummary { return page.Operations })
	if len(operations) > 0 {
		result.Handle = aws.ToString(operations[0].Id)
	}
	return result, err
}
