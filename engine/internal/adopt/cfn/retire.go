package cfn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const (
	again  = "Run the migration again: it goes on from here."
	byHand = "Set DeletionPolicy: Retain on each of its resources yourself, then delete it."
	poll   = 5 * time.Second
)

// Retirement deletes a stack and leaves its resources. It keeps nothing between two calls:
// each phase asks CloudFormation where things stand, and is safe to repeat.
type Retirement struct {
	// ID is the stack's ARN, so that a later stack of the same name is never touched.
	ID     string `json:"id"`
	Region string `json:"region"`
	// Sum is that of the stack whose resources were imported.
	Sum string `json:"sum"`
	// Leaving says that an earlier migration has begun to delete it.
	Leaving bool `json:"leaving,omitempty"`

	Run   string        `json:"-"`
	World *lookup.World `json:"-"`
	// Changing is the session for calls that change the stack.
	Changing *cloud.Session `json:"-"`
}

// Phase is one part of a retirement. With a pause, it is to be called again after that.
type Phase struct {
	Action plan.Action
	Run    func(Retirement, context.Context) (pause time.Duration, err error)
}

// Phases are in the order in which they run.
var Phases = []Phase{
	{"check-source", Retirement.check},
	{"retain-source", Retirement.retain},
	{"delete-source", Retirement.remove},
	{"await-source", Retirement.await},
}

var stable = []types.StackStatus{
	types.StackStatusCreateComplete, types.StackStatusUpdateComplete, types.StackStatusUpdateRollbackComplete,
	types.StackStatusImportComplete, types.StackStatusImportRollbackComplete,
	types.StackStatusDeleteFailed, types.StackStatusDeleteInProgress, // an earlier migration got that far
}

// Obstacle says why a stack cannot be retired as it stands, or is nil.
func Obstacle(world *lookup.World, region string, s *Stack) error {
	switch {
	case !slices.Contains(stable, s.Status):
		return fault.New(fault.MigrationFailed, "Bring it to a stable status. "+again,
			"the CloudFormation stack %s is %s", s.Name, s.statusText())
	case s.Protected:
		return fault.New(fault.MigrationFailed, "Turn that off. "+again,
			"the CloudFormation stack %s has termination protection", s.Name)
	}
	for _, p := range s.Parameters {
		// The CDK's bootstrap version is read by a rule, and by no resource.
		name := aws.ToString(p.ParameterValue)
		if p.ResolvedValue == nil || strings.HasPrefix(name, "/cdk-bootstrap/") {
			continue
		}
		current, err := world.SSM(region, name)
		if err == nil && !current.Secure && current.Value != *p.ResolvedValue {
			return fault.New(fault.MigrationFailed, "Deploy it with CloudFormation once more, then migrate with --force.",
				"the SSM parameter %s has changed since %s was deployed, and updating that stack would apply the new value",
				name, s.Name)
		}
	}
	for _, row := range s.NestedRows() {
		if err := Obstacle(world, region, s.Resources[row].Nested); err != nil {
			return err
		}
	}
	return nil
}

// current reads the stack. It gives nil if that is gone or on its way.
func (r Retirement) current(ctx context.Context) (*Stack, error) {
	s, err := Read(ctx, r.World.Cloud.In(r.Region), r.ID, true)
	if errors.Is(err, ErrAbsent) || err == nil && s.Leaving() {
		return nil, nil
	}
	return s, err
}

// whenIdle is current, but asks for a pause while CloudFormation is at work on the stack.
func (r Retirement) whenIdle(ctx context.Context) (s *Stack, pause time.Duration, err error) {
	s, err = describe(ctx, r.World.Cloud.In(r.Region), r.ID)
	if err == nil && s.busy() && !s.Leaving() {
		return nil, poll, nil
	}
	s, err = r.current(ctx)
	if s != nil && s.busy() {
		return nil, poll, err
	}
	return s, 0, err
}

func (r Retirement) checkUnchanged(s *Stack) error {
	if s.Sum() == r.Sum {
		return nil
	}
	return fault.New(fault.MigrationFailed, "Run the migration again with --force.",
		"the resources of the CloudFormation stack %s have changed since they were imported, so it is not deleted", s.Name)
}

func (r Retirement) check(ctx context.Context) (time.Duration, error) {
	s, err := r.current(ctx)
	if s == nil || err != nil {
		return 0, cmp.Or(err, r.vanished())
	}
	return 0, Obstacle(r.World, r.Region, s)
}

// vanished is the error for a stack that went before its resources were known to be retained.
func (r Retirement) vanished() error {
	if r.Leaving {
		return nil
	}
	return fault.New(fault.MigrationFailed, "See what is left with `stackrun drift`.",
		"someone else has deleted the CloudFormation stack, and its resources may have gone with it")
}

// folder is the stack's own, so that a later run clears what a killed one left.
func (r Retirement) folder() string { return "migrate/" + plan.Token(r.ID) + "/" }

func (r Retirement) rewrite(ctx context.Context) *rewrite {
	bucket := r.World.Store
	url := func(name string) string {
		key := store.ScratchKey(r.folder() + name)
		return fmt.Sprintf("https://s3.%s.%s/%s/%s", bucket.Cloud.Region, bucket.Cloud.URLSuffix, bucket.Bucket, key)
	}
	return &rewrite{ctx: ctx, run: r.Run, session: r.World.Cloud.In(r.Region), files: map[string][]byte{}, url: url}
}

func (r Retirement) deleteUploads(ctx context.Context) error {
	return store.Scratch{Store: r.World.Store}.Purge(ctx, r.folder())
}

func (r Retirement) retain(ctx context.Context) (time.Duration, error) {
	s, pause, err := r.whenIdle(ctx)
	if pause > 0 || err != nil {
		return pause, err
	}
	if s == nil {
		return 0, r.vanished()
	}
	w := r.rewrite(ctx)
	body, err := w.retaining(s)
	err = errors.Join(err, r.checkUnchanged(s))
	if body == nil || err != nil {
		return 0, err
	}
	in := &cloudformation.UpdateStackInput{StackName: &s.ID, Capabilities: types.Capability("").Values()}
	if len(body) > maxInline {
		in.TemplateURL = new(w.addFile(body))
	} else {
		in.TemplateBody = new(string(body))
	}
	for _, p := range s.Parameters {
		in.Parameters = append(in.Parameters, types.Parameter{ParameterKey: p.ParameterKey, UsePreviousValue: new(true)})
	}
	err = store.Each(value.Keys(w.files), func(_ int, name string) error {
		_, err := r.World.Store.Put(ctx, store.ScratchKey(r.folder()+name), w.files[name])
		return err
	})
	if err == nil {
		_, err = client(r.Changing.In(r.Region)).UpdateStack(ctx, in)
	}
	switch {
	case err == nil || says(err, "No updates are to be performed"):
		return 0, nil
	case cloud.Classify(err) == cloud.Ambiguous: // the next phase sees whether it took effect
		return 0, ctx.Err()
	}
	return 0, errors.Join(fault.New(fault.MigrationFailed, again, "CloudFormation did not update %s: %v", s.Name, err), r.deleteUploads(ctx))
}

// remove trusts no earlier phase: it deletes the stack only if the templates that CloudFormation
// holds at this moment retain everything.
func (r Retirement) remove(ctx context.Context) (time.Duration, error) {
	s, pause, err := r.whenIdle(ctx)
	if pause == 0 && err == nil {
		err = r.deleteUploads(ctx)
	}
	if s == nil || err != nil {
		return pause, err
	}
	body, err := r.rewrite(ctx).retaining(s)
	if err != nil {
		return 0, err
	}
	retainsAll := body == nil
	if !retainsAll || !slices.Contains(stable, s.Status) {
		return 0, fault.New(fault.MigrationFailed, "See the stack's events. "+again,
			"the update that retains the resources of %s did not take effect, so it is not deleted; it is %s",
			s.Name, s.statusText())
	}
	if err := r.checkUnchanged(s); err != nil {
		return 0, err
	}
	_, err = client(r.Changing.In(r.Region)).DeleteStack(ctx, &cloudformation.DeleteStackInput{StackName: &s.ID})
	if cloud.Classify(err) == cloud.Ambiguous {
		return 0, ctx.Err()
	} else if err != nil {
		return 0, fault.New(fault.MigrationFailed, again, "CloudFormation did not delete %s: %v", s.Name, err)
	}
	return 0, nil
}

func (r Retirement) await(ctx context.Context) (time.Duration, error) {
	s, err := describe(ctx, r.World.Cloud.In(r.Region), r.ID)
	switch {
	case errors.Is(err, ErrAbsent):
		return 0, nil
	case err != nil:
		return 0, err
	case s.busy():
		return poll, nil
	default:
		return 0, fault.New(fault.MigrationFailed, "If other stacks import its exports, migrate those first. "+again,
			"CloudFormation did not delete %s, which is %s", s.Name, s.statusText())
	}
}
