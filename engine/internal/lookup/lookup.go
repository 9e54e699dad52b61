// Package lookup answers questions about the world by reading AWS and the store. It changes
// no resource. A World serves one handler call, and remembers its answers for that long.
package lookup

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/cenkalti/backoff/v5"

	"github.com/stackrun/stackrun/engine/internal/account"
	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/simulation"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// World implements plan.Facts. It is safe for concurrent use.
type World struct {
	*provider.Set
	account.Facts
	Store *store.Store
	Cloud *cloud.Session
	// NoCloudFormation keeps exports and outputs from being looked for in CloudFormation.
	NoCloudFormation bool
	// WatchProducers has the lease of each stack that is asked for a value read beside its state.
	WatchProducers bool
	// Elsewhere, if set, gives the outputs of a stack in another account that the run reaches by itself.
	// For any other stack it gives nil.
	Elsewhere func(plan.Placed) (value.Object, error)
	// Schemas, if set, has the registry's answers to earlier Worlds.
	Schemas *Schemas

	ctx     context.Context // of the handler call; templates ask without one
	answers sync.Map
	// changes counts the creates and updates that have ended. Any may have changed a secret or
	// an attribute, so those are remembered only from one to the next.
	changes atomic.Int64
	// namesakesAsked counts the stacks that were looked for in CloudFormation.
	namesakesAsked atomic.Int64

	mu        sync.Mutex
	warnings  []events.Problem
	producers map[state.ID]Producer
}

// New reads resources through session. It is the one place where a sandbox's simulation is applied.
func New(ctx context.Context, s *store.Store, session *cloud.Session, sandbox provider.Sandbox) *World {
	w := &World{Store: s, Cloud: session, ctx: ctx, producers: map[state.ID]Producer{}}
	w.Set = provider.NewSet(store.Scratch{Store: s}, func(_ context.Context, in *cloud.Session, name string) *catalog.Type {
		if t := catalog.Lookup(name); t.Known {
			return t
		}
		return w.Type(in.Region, name)
	})
	w.Router = simulation.Router(sandbox, w.Router)
	w.Facts = simulation.Facts(sandbox, onAWS{w}, session)
	return w
}

// onAWS implements account.Facts by asking AWS. It makes nothing up, and lets nothing pass.
type onAWS struct{ world *World }

func (onAWS) Leniency() account.Leniency             { return account.Leniency{} }
func (onAWS) Excuse(*events.Problem) *events.Problem { return nil }
func (onAWS) Pretended([]events.Operation) []string  { return nil }

// once asks a question one time, however many callers have it. An error is not kept.
func once[T any](w *World, key string, ask func() (T, error)) (T, error) {
	f, _ := w.answers.LoadOrStore(key, sync.OnceValues(ask))
	answer, err := f.(func() (T, error))()
	if err != nil {
		w.answers.Delete(key)
	}
	return answer, err
}

func (w *World) epoch() string { return strconv.FormatInt(w.changes.Load(), 10) }

func (w *World) warn(p *events.Problem) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Contains(w.warnings, *p) {
		w.warnings = append(w.warnings, *p)
	}
}

// Notes gives what went wrong without stopping an answer, and what was only simulated.
func (w *World) Notes() (warnings []events.Problem, simulated []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.warnings), w.Pretended(nil)
}

// Incidental picks the warnings that the same questions may not raise a second time.
func Incidental(warnings []events.Problem) []events.Problem {
	return slices.DeleteFunc(slices.Clone(warnings), func(p events.Problem) bool {
		return !slices.Contains(incidental, fault.Of(p))
	})
}

var incidental = []fault.Code{fault.SchemaBundled, fault.CloudFormationUnchecked, fault.SecretUnchecked, fault.SecretRotated}

// Simulated implements plan.Facts.
func (w *World) Simulated() bool { return w.Leniency().AnyType }

// Type implements plan.Facts.
func (w *World) Type(region, name string) *catalog.Type {
	t, _ := once(w, "type "+region+" "+name, func() (*catalog.Type, error) {
		bundled := catalog.Lookup(name)
		if bundled.Custom || bundled.Nested {
			return bundled, nil
		}
		kept := w.Schemas
		if !bundled.Known { // a stack may have just registered it anew
			kept = nil
		}
		schema, err := kept.get(region, name, func() ([]byte, error) { return w.describe(region, name) })
		if err == nil {
			var t *catalog.Type
			if t, err = bundled.WithSchema(schema); err == nil {
				return t, nil
			}
		}
		if bundled.Known && cloud.Code(err) != "TypeNotFoundException" {
			next := "Allow cloudformation:DescribeType to use the newest."
			if cloud.Throttled(err) {
				next = "The registry was busy. Run again to use the newest."
			}
			w.warn(fault.New(fault.SchemaBundled, next, "the registry did not describe %s, so the bundled schema is used", name))
		}
		return bundled, nil
	})
	return t
}

// describePatience is how long a throttled DescribeType is asked again.
const describePatience = 15 * time.Second

// describe gives a type's schema in the registry. Only a throttle is worth waiting out, as the bundle is at hand.
func (w *World) describe(region, name string) ([]byte, error) {
	client := cloud.Client(w.Cloud.In(region), cloudformation.NewFromConfig)
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = 200 * time.Millisecond
	return backoff.Retry(w.ctx, func() ([]byte, error) {
		out, err := client.DescribeType(w.ctx, &cloudformation.DescribeTypeInput{Type: types.RegistryTypeResource, TypeName: &name},
			func(o *cloudformation.Options) { o.Retryer = aws.NopRetryer{} })
		switch {
		case err == nil:
			return []byte(aws.ToString(out.Schema)), nil
		case cloud.Throttled(err):
			return nil, err
		}
		return nil, backoff.Permanent(err)
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(describePatience))
}
