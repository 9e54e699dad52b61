package dynamodb

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type input = dynamodb.UpdateTableInput

func update(ctx context.Context, c *call) (resource.Result, error) {
	if err := refuse(c); err != nil {
		return resource.Result{}, err
	}
	var steps []step
	add := func(s step, keys ...string) { steps = append(steps, stepIf(c.Changed(keys...), s)) }
	// Old indexes go first: a switch to provisioned billing needs a capacity for each one left.
	for _, x := range c.Old.GlobalSecondaryIndexes {
		if _, kept := c.New.index(x.IndexName); !kept {
			steps = append(steps, change(x.drop))
		}
	}
	add(change(provision), "BillingMode", "ProvisionedThroughput", "GlobalSecondaryIndexes")
	add(change(limit), "OnDemandThroughput", "GlobalSecondaryIndexes")
	for _, x := range c.New.GlobalSecondaryIndexes {
		add(change(x.build), "GlobalSecondaryIndexes")
	}
	add(change(stopStream), "StreamSpecification")
	add(change(startStream), "StreamSpecification")
	add(change(encrypt), "SSESpecification")
	add(change(reclassify), "TableClass")
	add(change(protect), "DeletionProtectionEnabled")
	add(setPolicy, "ResourcePolicy")
	add(setTags, "Tags")
	return resume(ctx, c, append(steps, extras(c)...))
}

// refuse rejects, before any call, what DynamoDB cannot do in one deploy.
func refuse(c *call) error {
	for _, x := range c.New.GlobalSecondaryIndexes {
		if old, ok := c.Old.index(x.IndexName); ok && !value.Equal(old.shape(), x.shape()) {
			return fault.New(fault.InvalidProperty, "Give the changed index a new name.", "the keys and projection of index %s cannot be changed", x.IndexName)
		}
	}
	if was, now := expiry(c.Old), expiry(c.New); was != "" && now != "" && was != now {
		return fault.New(fault.InvalidProperty, "Deploy with time to live disabled, then enable it on the new attribute an hour later.",
			"the time to live attribute cannot be changed from %s to %s while it is enabled", was, now)
	}
	return nil
}

func (x index) shape() value.Object {
	if x.Projection != nil {
		x.Projection = &types.Projection{ProjectionType: x.Projection.ProjectionType, NonKeyAttributes: slices.Sorted(slices.Values(x.Projection.NonKeyAttributes))}
	}
	return kit.Unbind(index{KeySchema: x.KeySchema, Projection: x.Projection})
}

// change is the step that sends one UpdateTable, unless there is nothing to send.
func change(build func(c *call, live table) *input) step {
	return func(ctx context.Context, c *call, live table) (*types.TableDescription, error) {
		in := build(c, live)
		if in == nil {
			return nil, nil
		}
		in.TableName = &c.ID
		out, err := client(c).UpdateTable(ctx, in)
		switch {
		case err == nil:
			return out.TableDescription, nil
		case in.SSESpecification != nil && strings.Contains(err.Error(), "already encrypted"): // by the key under another of its names
			return nil, nil
		}
		return nil, err
	}
}

func when(needed bool, in input) *input {
	if !needed {
		return nil
	}
	return &in
}

func (x index) drop(_ *call, live table) *input {
	_, exists := live.index(x.IndexName)
	return when(exists, input{GlobalSecondaryIndexUpdates: []types.GlobalSecondaryIndexUpdate{{
		Delete: &types.DeleteGlobalSecondaryIndexAction{IndexName: &x.IndexName},
	}}})
}

func (x index) build(c *call, live table) *input {
	_, exists := live.index(x.IndexName)
	// The attributes of indexes still to come would be unused, which DynamoDB refuses.
	attributes := slices.DeleteFunc(slices.Clone(c.New.AttributeDefinitions), func(a types.AttributeDefinition) bool {
		name := aws.ToString(a.AttributeName)
		return !slices.ContainsFunc(x.KeySchema, func(k types.KeySchemaElement) bool { return aws.ToString(k.AttributeName) == name }) &&
			!slices.ContainsFunc(live.AttributeDefinitions, func(d types.AttributeDefinition) bool { return aws.ToString(d.AttributeName) == name })
	})
	return when(!exists, input{AttributeDefinitions: attributes, GlobalSecondaryIndexUpdates: []types.GlobalSecondaryIndexUpdate{{
		Create: &types.CreateGlobalSecondaryIndexAction{
			IndexName: &x.IndexName, KeySchema: x.KeySchema, Projection: x.Projection,
			ProvisionedThroughput: x.provisioned(), OnDemandThroughput: x.OnDemandThroughput,
		},
	}}})
}

func same(a, b any) bool { return value.Equal(kit.Unbind(a), kit.Unbind(b)) }

// resize gathers the capacities to send, of the table and of the indexes that exist.
func resize(c *call, live table, toSend func(old, desired, live capacity) capacity) *input {
	own := toSend(c.Old.capacity, c.New.capacity, live.capacity)
	in := &input{ProvisionedThroughput: own.ProvisionedThroughput, OnDemandThroughput: own.OnDemandThroughput}
	for _, x := range c.New.GlobalSecondaryIndexes {
		old, _ := c.Old.index(x.IndexName)
		now, exists := live.index(x.IndexName)
		if send := toSend(old.capacity, x.capacity, now.capacity); exists && send != (capacity{}) {
			in.GlobalSecondaryIndexUpdates = append(in.GlobalSecondaryIndexUpdates, types.GlobalSecondaryIndexUpdate{
				Update: &types.UpdateGlobalSecondaryIndexAction{IndexName: &x.IndexName, ProvisionedThroughput: send.ProvisionedThroughput, OnDemandThroughput: send.OnDemandThroughput},
			})
		}
	}
	return when(own != capacity{} || in.GlobalSecondaryIndexUpdates != nil, *in)
}

// provision leaves alone a capacity that the template did not change: auto scaling may own it.
func provision(c *call, live table) *input {
	switching := c.New.billing() != live.billing() && (c.Resend || c.New.billing() != c.Old.billing())
	in := resize(c, live, func(old, desired, now capacity) capacity {
		changed := (c.Resend || !same(old.provisioned(), desired.provisioned())) && !same(now.provisioned(), desired.provisioned())
		if c.New.billing() == types.BillingModeProvisioned && (switching || changed) {
			return capacity{ProvisionedThroughput: desired.provisioned()}
		}
		return capacity{}
	})
	if switching {
		in = cmp.Or(in, &input{})
		in.BillingMode = c.New.billing()
	}
	return in
}

// limits spells out both on-demand limits: -1 is none.
func (c capacity) limits() *types.OnDemandThroughput {
	set, none := cmp.Or(c.OnDemandThroughput, &types.OnDemandThroughput{}), new(int64(-1))
	return &types.OnDemandThroughput{MaxReadRequestUnits: cmp.Or(set.MaxReadRequestUnits, none), MaxWriteRequestUnits: cmp.Or(set.MaxWriteRequestUnits, none)}
}

func limit(c *call, live table) *input {
	return resize(c, live, func(old, desired, now capacity) capacity {
		changed := c.Resend && desired.OnDemandThroughput != nil || !same(old.limits(), desired.limits())
		if c.New.billing() == types.BillingModePayPerRequest && changed && !same(now.limits(), desired.limits()) {
			return capacity{OnDemandThroughput: desired.limits()}
		}
		return capacity{}
	})
}

// stopStream also precedes a new view type, which takes a new stream.
func stopStream(c *call, live table) *input {
	return when(live.stream() != nil && live.StreamSpecification != c.New.StreamSpecification,
		input{StreamSpecification: &types.StreamSpecification{StreamEnabled: new(false)}})
}

func startStream(c *call, live table) *input {
	return when(c.New.stream() != nil && live.StreamSpecification != c.New.StreamSpecification, input{StreamSpecification: c.New.stream()})
}

func encrypt(c *call, live table) *input {
	desired, now := c.New.SSESpecification.sdk(), live.SSESpecification.sdk()
	if desired == nil {
		return when(now != nil, input{SSESpecification: &types.SSESpecification{Enabled: new(false)}})
	}
	// The live key is always an ARN. A create has sent the template's, whatever it calls it.
	sent := now != nil && (c.Previous == nil || same(desired, now))
	return when(!sent, input{SSESpecification: desired})
}

func reclassify(c *call, live table) *input {
	class := cmp.Or(c.New.TableClass, types.TableClassStandard)
	return when(class != cmp.Or(live.TableClass, types.TableClassStandard), input{TableClass: class})
}

func protect(c *call, live table) *input {
	on := aws.ToBool(c.New.DeletionProtectionEnabled)
	return when(on != aws.ToBool(live.DeletionProtectionEnabled), input{DeletionProtectionEnabled: &on})
}
