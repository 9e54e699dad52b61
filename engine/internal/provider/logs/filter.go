package logs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// address names a filter.
type address struct{ LogGroupName, FilterName string }

func (a address) where() address { return a }

// prefix is nil for all of the group's filters: an empty one is refused.
func (a address) prefix() *string {
	if a.FilterName == "" {
		return nil
	}
	return &a.FilterName
}

// filters is what the two kinds of filter share: one call that creates or overwrites, no
// tags, and Cloud Control's identifier as the id.
type filters[P interface{ where() address }] struct {
	groupFirst bool // in the id
	put        func(context.Context, *cloudwatchlogs.Client, address, P) error
	remove     func(context.Context, *cloudwatchlogs.Client, address) error
	// list gives the filters whose names begin with the address's.
	list func(context.Context, *cloudwatchlogs.Client, address) ([]P, error)
	// same compares what AWS returns just as it was sent.
	same func(live, declared P) bool
}

func (f filters[P]) provider() resource.Provider {
	return kit.Spec[P]{Create: f.create, Update: f.update, Delete: f.delete, Read: f.read, Find: f.find}.Provider()
}

func (f filters[P]) id(a address) string {
	if f.groupFirst {
		return a.LogGroupName + "|" + a.FilterName
	}
	return a.FilterName + "|" + a.LogGroupName
}

// decode also takes CloudFormation's id, the filter's name alone.
func (f filters[P]) decode(c *kit.Call[P]) (address, error) {
	a := address{c.New.where().LogGroupName, c.ID}
	if group, name, ok := strings.Cut(c.ID, "|"); ok && f.groupFirst {
		a = address{group, name}
	} else if i := strings.LastIndex(c.ID, "|"); ok {
		a = address{c.ID[i+1:], c.ID[:i]}
	}
	if a.LogGroupName == "" || a.FilterName == "" {
		return a, resource.Unaddressable("%q does not name both a log group and a filter", c.ID)
	}
	return a, nil
}

func (f filters[P]) create(ctx context.Context, c *kit.Call[P]) (resource.Result, error) {
	a := c.New.where()
	if strings.Contains(a.FilterName, "|") {
		return resource.Result{}, resource.Invalid("FilterName cannot contain %q, which separates the parts of its id", "|")
	}
	if err := f.put(ctx, client(c.Cloud), a, c.New); err != nil {
		return resource.Result{}, err
	}
	return resource.Result{ID: f.id(a)}, nil
}

func (f filters[P]) update(ctx context.Context, c *kit.Call[P]) (resource.Result, error) {
	a, err := f.decode(c)
	if err == nil {
		err = f.put(ctx, client(c.Cloud), a, c.New)
	}
	return resource.Result{ID: c.ID}, err
}

func (f filters[P]) delete(ctx context.Context, c *kit.Call[P]) (resource.Result, error) {
	a, err := f.decode(c)
	if err == nil {
		err = f.remove(ctx, client(c.Cloud), a)
	}
	return resource.Result{}, err
}

func (f filters[P]) get(ctx context.Context, s *cloud.Session, a address) (live P, err error) {
	all, err := f.list(ctx, client(s), a)
	if i := slices.IndexFunc(all, func(p P) bool { return p.where().FilterName == a.FilterName }); i >= 0 {
		return all[i], nil
	}
	return live, cmp.Or(err, resource.ErrNotFound)
}

func (f filters[P]) read(ctx context.Context, c *kit.Call[P]) (resource.Result, error) {
	a, err := f.decode(c)
	if err != nil {
		return resource.Result{}, err
	}
	live, err := f.get(ctx, c.Cloud, a)
	return kit.Observed(resource.Result{ID: c.ID}, live), err
}

// survey lists all of a group's filters as members of this type.
func (f filters[P]) survey(ctx context.Context, c *kit.Call[group], typ string, survey *kit.Survey) {
	survey.Read(typ, func() error {
		all, err := f.list(ctx, client(c.Cloud), address{LogGroupName: c.ID})
		for _, filter := range all {
			survey.Found(typ, f.id(filter.where()), filter)
		}
		return err
	})
}

func (f filters[P]) find(ctx context.Context, c *kit.Call[P]) (resource.Result, error) {
	live, err := f.get(ctx, c.Cloud, c.New.where())
	if err != nil {
		return resource.Result{}, err
	}
	return resource.Result{ID: f.id(c.New.where()), Foreign: c.Probe || !c.Generated && !f.same(live, c.New)}, nil
}
