package export

import (
	"context"
	"errors"
	"path"
	"time"

	"github.com/stackrun/stackrun/engine/internal/adopt/cfn"
	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// CloudFormation imports nothing that is in another stack. So a resource first leaves its wrapper, in two steps.
const (
	loosening  plan.Action = "loosen-wrapper"
	unwrapping plan.Action = "delete-wrapper"
)

const takeItOut = "Take it out of the app and deploy, which deletes it. Export, then put it back and run `cdk deploy`."

// isStuck blocks a resource that only its wrapper can hold, and reports whether it is one.
func (it *item) isStuck() bool {
	s := it.stack
	_, hasProvider := s.world.Gaps(it.Type, nil)
	wouldBeWrapped := !s.deployed() && it.t.Known && !it.t.Custom && !hasProvider
	isWrapped := s.record(it.LogicalID).Wrapped() || wouldBeWrapped
	hides := it.t.Transform(it.written()) != "" || it.t.Nested && s.unit.NestedByURL(it.LogicalID)
	switch {
	case hides:
		it.block("it stands for resources that a transform or a template at a URL makes, and those cannot be imported with it")
	case isWrapped && !it.t.Importable():
		it.block("it is in a CloudFormation stack of its own, and CloudFormation cannot import this type into another")
	default:
		return false
	}
	it.recipe = takeItOut
	return true
}

// wrapped lists the logical ids of a stack's resources that are in wrappers. The stack may be nil.
func wrapped(s *state.Stack) (logicalIDs []string) {
	if s == nil {
		return nil
	}
	for _, logicalID := range value.Keys(s.Resources) {
		if s.Resources[logicalID].Wrapped() {
			logicalIDs = append(logicalIDs, logicalID)
		}
	}
	return logicalIDs
}

// wrapperName is the name in the ARN of a record's wrapper.
func wrapperName(r *state.Record) string { return path.Base(path.Dir(r.Wrapper())) }

func (r *runner) retirement(id state.ID, record *state.Record) cfn.Retirement {
	return cfn.Retirement{ID: record.Wrapper(), Region: id.Region, Run: r.env.Plan.Run, World: r.env.World, Changing: r.env.Cloud}
}

// leaveWrapper carries out either step. The second ends with a record on Cloud Control's route.
func (r *runner) leaveWrapper(ctx context.Context, action plan.Action, now *state.Stack, logicalID string) ([]state.Edit, time.Duration, error) {
	id, record := now.ID(), now.Resources[logicalID]
	if !record.Wrapped() {
		return nil, 0, nil
	}
	retirement := r.retirement(id, record)
	if action == loosening {
		pause, err := retirement.Loosen(ctx)
		return nil, pause, leavingFailed(logicalID, record, err)
	}
	if pause, err := retirement.Dissolve(ctx); pause > 0 || err != nil {
		return nil, pause, leavingFailed(logicalID, record, err)
	}
	edit, err := r.unwrap(id, logicalID, record)
	return []state.Edit{edit}, 0, err
}

func leavingFailed(logicalID string, record *state.Record, err error) error {
	if err == nil || mayPass(err) {
		return err
	}
	return fault.New(fault.ExportFailed, goOn, "%s did not leave its CloudFormation stack %s: %s",
		logicalID, wrapperName(record), fault.List(err, fault.ExportFailed)[0].Message)
}

func (r *runner) unwrap(id state.ID, logicalID string, record *state.Record) (edit state.Edit, err error) {
	out := record.Copy()
	out.ProvisionedBy, out.Properties = events.CloudControl, catalog.Unwrapped(record.Properties)
	out.Attributes = value.Without(record.Attributes, catalog.WrapperKey)
	out.PhysicalID, err = out.Facts().CloudControlID(out.Instance(), r.env.Cloud.Account, id.Region)
	return state.Put(id, state.Resources, logicalID, out), err
}

// finishUnwrapping is for an export that is called off. A wrapper that it has loosened would no longer delete its resource.
func (r *runner) finishUnwrapping(ctx context.Context, now *state.Stack) (edits []state.Edit, pause time.Duration, err error) {
	for _, logicalID := range wrapped(now) {
		record := now.Resources[logicalID]
		pause, err := r.retirement(now.ID(), record).Dissolve(ctx)
		if errors.Is(err, cfn.ErrHolding) {
			continue
		}
		if pause > 0 || err != nil {
			return nil, pause, leavingFailed(logicalID, record, err)
		}
		edit, err := r.unwrap(now.ID(), logicalID, record)
		if err != nil {
			return nil, 0, err
		}
		edits = append(edits, edit)
	}
	return edits, 0, nil
}
