package lookup

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Request addresses a record. Its secrets are not revealed yet.
func (w *World) Request(id state.ID, logicalID string, r *state.Record, waived ...string) resource.Request {
	return resource.Request{
		Cloud: w.Cloud.In(id.Region), Stack: id.Name, LogicalID: logicalID, Type: r.Type, ID: r.PhysicalID,
		Attributes: r.Attributes, Properties: w.Sent(r, r.Properties, waived), Generated: r.Own.GeneratedName != "",
		Displaced: r.Displaced(), Masked: r.MaskedKeys(), StackTags: r.Own.StackTags,
	}
}

// Method is one method of a provider.
type Method func(context.Context, resource.Request) (resource.Result, error)

// Call is the only place where a provider meets secrets. It reveals them in the request, and
// takes them out of the result and the error. If sending is set, each secret of Properties
// must resolve. Others only describe what was, so one that cannot be fetched stays a reference.
func (w *World) Call(ctx context.Context, method Method, request resource.Request, sending bool) (resource.Result, error) {
	if err := refuseMasks(request); err != nil && sending {
		return resource.Result{}, err
	}
	secrets := w.revealer(request.Cloud.Region, request.SecretVersions)
	properties, unfetched := secrets.Reveal(request.Properties)
	if unfetched != nil && sending {
		return resource.Result{}, unfetched
	}
	request.Unrevealed, request.Properties = request.Properties, properties
	request.Previous, _ = secrets.Reveal(request.Previous)
	request.Attributes, _ = secrets.Reveal(request.Attributes)

	result, err := method(ctx, request)
	if sending && result.Handle == "" {
		w.changes.Add(1)
	}
	result.Attributes, result.Properties = secrets.Conceal(result.Attributes), secrets.Conceal(result.Properties)
	for i, member := range result.Members {
		result.Members[i].Properties = secrets.Conceal(member.Properties)
	}
	for i, warning := range result.Warnings {
		result.Warnings[i] = secrets.Redact(warning)
	}
	if err != nil {
		problems := fault.List(err, fault.ResourceFailed)
		for i := range problems {
			problems[i].Message, problems[i].Next = secrets.Redact(problems[i].Message), secrets.Redact(problems[i].Next)
		}
		err = &Failure{cause: err, Shown: fault.Join(problems)}
	}
	return result, err
}

// Recover asks what became of a create whose answer was lost. Some providers ask by sending the create again. So if
// a secret of the request cannot be fetched, they may only read, and cannot say that a resource named from it is absent.
func (w *World) Recover(ctx context.Context, p resource.Provider, request resource.Request) (resource.Result, error) {
	secrets := w.revealer(request.Cloud.Region, request.SecretVersions)
	revealed, unfetched := secrets.Reveal(request.Properties)
	if unfetched == nil {
		return w.Call(ctx, resource.Recovery(p), request, false)
	}
	readOnly := cloud.WithGuard(ctx, func() error { return unfetched })
	result, err := w.Call(readOnly, resource.Recovery(p), request, false)
	name, _ := value.Get(revealed, catalog.Lookup(request.Type).NamePath()...).(string)
	if cloud.Missing(Cause(err)) && value.HasReference(name) {
		return resource.Result{}, unfetched
	}
	return result, err
}

// Failure is a provider's error. Its cause can be classified, and only Shown is ever printed.
type Failure struct {
	cause error
	Shown error
}

func (f *Failure) Error() string { return f.Shown.Error() }

// Cause is the provider's own error, which may quote a secret.
func Cause(err error) error {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f.cause
	}
	return err
}

// Shown is err as it may be printed and stored.
func Shown(err error) error {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f.Shown
	}
	return err
}

// Read reads a recorded resource from AWS. Pass its error to Cause or Shown.
func (w *World) Read(id state.ID, logicalID string, r *state.Record) (resource.Result, error) {
	return w.read(r, w.Request(id, logicalID, r))
}

// Audit is Read for all that someone could have changed.
func (w *World) Audit(id state.ID, logicalID string, r *state.Record) (resource.Result, error) {
	request := w.Request(id, logicalID, r)
	request.Audit = true
	return w.read(r, request)
}

func (w *World) read(r *state.Record, request resource.Request) (resource.Result, error) {
	p, _ := w.Provider(r)
	request.Now = time.Now()
	return w.Call(w.ctx, p.Read, request, false)
}

// EveryStack calls see, side by side, with the state of each stack of the account, under any prefix. Masks stay unopened.
func (w *World) EveryStack(see func(state.ID, *state.Stack)) error {
	return w.Store.EveryState(w.ctx, func(at store.Prefixed, s *state.Stack, _ []byte) {
		if s != nil {
			id := at.ID
			id.Region = cmp.Or(id.Region, s.Region, w.Cloud.Region)
			see(id, s)
		}
	})
}

// Exists implements plan.Facts. What cannot be read is taken to exist.
func (w *World) Exists(id state.ID, logicalID string, r *state.Record) (bool, error) {
	switch _, err := w.Read(id, logicalID, r); {
	case cloud.Missing(Cause(err)):
		return false, nil
	case errors.Is(Cause(err), resource.ErrUnreadable):
		return true, nil
	default:
		return err == nil, Shown(err)
	}
}

func (a onAWS) Attribute(id state.ID, logicalID string, r *state.Record, name string) (any, error) {
	key := "read " + a.world.epoch() + " " + id.String() + " " + logicalID + " " + r.PhysicalID
	live, err := once(a.world, key, func() (resource.Result, error) { return a.world.Read(id, logicalID, r) })
	if err != nil && !errors.Is(Cause(err), resource.ErrUnreadable) {
		return nil, fault.New(fault.AttributeUnavailable, "See `stackrun drift`.", "state lacks %s.%s, and reading the resource failed: %v", logicalID, name, err)
	}
	fresh := r.Copy()
	fresh.Attributes = live.Attributes
	if v, ok := fresh.Attribute(name); ok {
		return v, nil
	}
	return nil, fault.New(fault.AttributeUnavailable, "Check that the resource has this attribute as it is configured.", "%s (%s) gave no value for %s", logicalID, r.Type, name)
}

// Taken implements plan.Facts.
func (w *World) Taken(id state.ID, logicalID string, r *state.Record) (bool, error) {
	p, _ := w.Provider(r)
	found, err := w.Call(w.ctx, p.Probe, w.probeRequest(id, logicalID, r), false)
	if cause := Cause(err); cloud.Missing(cause) || errors.Is(cause, resource.ErrUnconfirmed) {
		return false, nil
	}
	return err == nil && (found.Foreign || found.ID != ""), Shown(err)
}

// HoldsData implements plan.Facts.
func (w *World) HoldsData(id state.ID, r *state.Record) (bool, error) {
	return w.Inspect(w.ctx, w.Cloud.In(id.Region), r)
}

func (a onAWS) HasImage(region, repository, tag string) (bool, error) {
	out, err := cloud.Client(a.world.Cloud.In(region), ecr.NewFromConfig).DescribeImages(a.world.ctx, &ecr.DescribeImagesInput{
		RepositoryName: &repository, ImageIds: []types.ImageIdentifier{{ImageTag: &tag}},
	})
	return err == nil && len(out.ImageDetails) > 0, cloud.IgnoreMissing(err)
}
