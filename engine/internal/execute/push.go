package execute

import (
	"context"
	"errors"
	"time"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/registry"
	"github.com/stackrun/stackrun/events"
)

// yield is the pause of a push that hands the rest of its work back to the scheduler.
const yield = time.Millisecond

// push puts an image in ECR unless its tag is there. It needs no intent: each turn asks ECR what it has already.
func (t *turn) push() error {
	ctx, done := t.untilStopped()
	defer done()
	p := &push{turn: t, ctx: ctx, to: t.repository(t.Image.Repository), operation: events.Operation{
		Stack: t.Stack.Name, Region: t.Stack.Region, LogicalID: t.Image.Source, Action: publish,
		PhysicalID: t.Image.Name(), Outcome: events.Begun, Started: t.Clock.Now(),
	}}
	err := p.run()
	if err != nil && p.announced {
		p.operation.Outcome, p.operation.Ended = events.Errored, t.Clock.Now()
		t.observe(p.operation)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(context.Cause(ctx), errStopped):
		t.pause = yield // the scheduler drops the step
		return nil
	case errors.Is(err, registry.ErrTagTaken):
		return fault.New(fault.AssetConflict, "Give the asset an extraHash, so that it gets another tag, or use what is there with --skip-assets.",
			"another app has pushed %s, and that is not this app's build of %s", t.Image.Name(), t.Image.Source)
	case fault.Coded(err):
		return err
	}
	next := "Check that the repository exists, and that the deploy role may push to it."
	if t.Image.Ours {
		next = "Check that the deploy role may push to that repository. If it may not create it, run `stackrun bootstrap` in that region."
	}
	return fault.New(fault.AssetPublishFailed, next, "%s could not be pushed to %s: %v", t.Image.Source, t.Image.Name(), err)
}

var errStopped = errors.New("the deploy has stopped")

// untilStopped is the turn's context, which also ends once the lane stops. A rollback need not wait for a build.
func (t *turn) untilStopped() (ctx context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(t.ctx)
	go func() {
		for !t.Cancelled() && t.stopped() == nil {
			select {
			case <-ctx.Done():
				return
			case <-time.After(cancelPoll / 10):
			}
		}
		cancel(errStopped)
	}()
	return ctx, func() { cancel(nil) }
}

func (t *turn) repository(name string) *registry.Client {
	return &registry.Client{Repository: registry.Repository{Session: t.World.Cloud.In(t.Image.Region), Name: name}, After: t.Clock.After}
}

// push is one turn at publishing a step's image.
type push struct {
	*turn
	ctx       context.Context
	to        *registry.Client
	operation events.Operation
	announced bool
}

func (p *push) run() error {
	held, err := p.to.Find(p.ctx, p.Image.Tag)
	if err != nil {
		return err
	}
	if p.accepts(p.to, held) {
		p.finish("")
		return nil
	}
	p.announced = true
	p.observe(p.operation)
	image, err := p.open()
	switch {
	case held != nil && fault.Is(err, fault.ImageNotPublished): // there is nothing to compare it with
		return registry.ErrTagTaken
	case err != nil:
		return err
	case held != nil && held.Digest != image.Digest():
		return registry.ErrTagTaken
	}
	complete, err := p.send(image)
	if err != nil {
		return err
	}
	if !complete {
		p.pause = yield
		return nil
	}
	if err := p.name(image); err != nil {
		return err
	}
	p.operation.Outcome, p.operation.Ended = events.Done, p.Clock.Now()
	p.write(p.Stack, Entry{Step: p.Key, End: &End{Operation: p.operation}, Result: &Result{Stack: p.Stack}})
	p.observe(p.operation)
	return nil
}

// accepts reports whether what a repository holds under the tag can stand for the app's image. Two builds of one
// source seldom have one digest, so that is judged by who pushed it.
func (p *push) accepts(in *registry.Client, held *registry.Held) bool {
	return held != nil && (in.Name == p.Image.DeployedFrom || !held.OnlyOthersClaim(p.Publisher, p.Image.Tag))
}

// open prefers the image that the stack runs already, then the one in the archive, then a copy, and builds last.
func (p *push) open() (*registry.Image, error) {
	app, err := p.App()
	if err != nil {
		return nil, err
	}
	carried, err := app.Assembly.CarriesImage(p.Image.ID)
	if err != nil {
		return nil, err
	}
	if twin := p.Image.Twin; twin != "" && (!carried || twin == p.Image.DeployedFrom) {
		from := p.repository(twin)
		held, err := from.Find(p.ctx, p.Image.Tag)
		if err != nil && cloud.Classify(err) != cloud.Denied { // the deploy role needs no right to a repository that is not used
			return nil, err
		}
		if p.accepts(from, held) {
			return from.Pull(p.ctx, held.Digest)
		}
	}
	layout, err := app.Assembly.OpenImage(p.ctx, p.Image.ID)
	if err != nil {
		return nil, err
	}
	return registry.FromLayout(layout)
}

func (p *push) send(image *registry.Image) (complete bool, err error) {
	p.uploads <- struct{}{}
	defer func() { <-p.uploads }()
	if p.Image.Ours {
		if err := p.to.Create(p.ctx); err != nil {
			return false, err
		}
	}
	return p.to.PushContent(p.ctx, image, p.late)
}

// name sets an upload's claim ahead of the tag, so that no kill leaves the tag without it.
func (p *push) name(image *registry.Image) error {
	if p.Publisher != "" {
		if err := p.to.Tag(p.ctx, image, registry.Claim(p.Publisher, p.Image.Tag, image.Digest())); err != nil {
			return err
		}
	}
	err := p.to.Tag(p.ctx, image, p.Image.Tag)
	if !errors.Is(err, registry.ErrTagTaken) {
		return err
	}
	// Another run was quicker, and its image counts as if it had been there from the start.
	if held, _ := p.to.Find(p.ctx, p.Image.Tag); p.accepts(p.to, held) {
		return nil
	}
	return err
}
