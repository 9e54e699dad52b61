package ec2

import (
	"context"
	"maps"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// tagged is a type whose id EC2 chooses. Its create call sets the tag that Find looks for.
type tagged[P any] struct {
	kind   types.ResourceType
	prefix string // of the id
	tags   func(P) kit.Tags
	make   func(context.Context, *kit.Call[P], []types.TagSpecification) (resource.Result, error)
	// configure does what the create call cannot, and is the update but for the tags.
	configure    kit.Method[P]
	remove, read kit.Method[P]
	// ec2ID picks EC2's id out of a stored id that holds more.
	ec2ID func(string) string
	// byName replaces the search by tag.
	byName kit.Method[P]
	// probe finds what is in the way of a create, for a type without a name.
	probe kit.Method[P]
}

func (t tagged[P]) spec() kit.Spec[P] {
	return kit.Spec[P]{
		Create: patient(t.create), Update: t.addressed(patient(t.update)), Delete: t.addressed(t.remove), Read: t.addressed(t.read),
		Find: t.find,
	}
}

func (t tagged[P]) id(stored string) string {
	if t.ec2ID != nil {
		return t.ec2ID(stored)
	}
	return stored
}

func (t tagged[P]) addressed(method kit.Method[P]) kit.Method[P] {
	return func(ctx context.Context, c *kit.Call[P]) (resource.Result, error) {
		if err := addressable(t.id(c.ID), t.prefix); err != nil {
			return resource.Result{}, err
		}
		return method(ctx, c)
	}
}

func (t tagged[P]) create(ctx context.Context, c *kit.Call[P]) (resource.Result, error) {
	if c.ID == "" {
		made, err := t.makeOnce(ctx, c)
		if err != nil {
			return resource.Result{}, err
		}
		c.ID, c.Attributes = made.ID, made.Attributes
	}
	return t.configured(ctx, c)
}

func (t tagged[P]) makeOnce(ctx context.Context, c *kit.Call[P]) (resource.Result, error) {
	if c.Handle != "" && c.Resumed { // the try after a wait may have got through
		if found, err := t.find(ctx, c); !found.Foreign && !cloud.Missing(err) {
			return found, err
		}
	}
	var own kit.Tags
	if t.tags != nil {
		own = t.tags(c.New)
	}
	var specs []types.TagSpecification
	if list := tagList(c.Owned(own)); list != nil {
		specs = []types.TagSpecification{{ResourceType: t.kind, Tags: list}}
	}
	return t.make(ctx, c, specs)
}

func (t tagged[P]) configured(ctx context.Context, c *kit.Call[P]) (result resource.Result, err error) {
	if t.configure != nil {
		result, err = t.configure(ctx, c)
	}
	attributes := value.Object{}
	maps.Copy(attributes, c.Attributes)
	maps.Copy(attributes, result.Attributes)
	result.ID, result.Attributes = c.ID, attributes
	return result, err
}

func (t tagged[P]) update(ctx context.Context, c *kit.Call[P]) (resource.Result, error) {
	result, err := t.configured(ctx, c)
	if err != nil || result.Handle != "" || t.tags == nil {
		return result, err
	}
	ids := []string{t.id(c.ID)}
	return result, c.Retag(t.tags(c.Old), t.tags(c.New), func(tags kit.Tags) error {
		return kit.Err(client(c.Cloud).CreateTags(ctx, &ec2.CreateTagsInput{Resources: ids, Tags: tagList(tags)}))
	}, func(keys []string) error {
		in := &ec2.DeleteTagsInput{Resources: ids}
		for _, key := range keys {
			in.Tags = append(in.Tags, types.Tag{Key: &key})
		}
		return kit.Err(client(c.Cloud).DeleteTags(ctx, in))
	})
}

func (t tagged[P]) find(ctx context.Context, c *kit.Call[P]) (resource.Result, error) {
	if t.byName != nil {
		return t.byName(ctx, c)
	}
	if c.Probe && t.probe != nil {
		return t.probe(ctx, c)
	}
	if c.Probe {
		return resource.Result{}, resource.ErrNotFound
	}
	pager := ec2.NewDescribeTagsPaginator(client(c.Cloud), &ec2.DescribeTagsInput{Filters: where("key", kit.OwnerTag, "value", c.Token)})
	holders, err := kit.AllPages(ctx, pager, func(page *ec2.DescribeTagsOutput) []types.TagDescription { return page.Tags })
	if err != nil {
		return resource.Result{}, err
	}
	for _, holder := range holders { // tags outlive their resource for a while
		at := *c
		at.ID, at.Attributes = aws.ToString(holder.ResourceId), nil
		if live, err := t.read(ctx, &at); !cloud.Missing(err) {
			// Other resources of the stack may yet add to these.
			return resource.Result{ID: live.ID, Attributes: value.Without(live.Attributes, "CidrBlockAssociations", "Ipv6CidrBlocks", "NetworkAclAssociationId")}, err
		}
	}
	return resource.Result{}, resource.ErrNotFound
}

func tagList(tags kit.Tags) []types.Tag {
	return kit.TagList(tags, func(key, val *string) types.Tag { return types.Tag{Key: key, Value: val} })
}

func tagMap(list []types.Tag) kit.Tags {
	return kit.TagMap(list, func(tag types.Tag) (key, val *string) { return tag.Key, tag.Value })
}
