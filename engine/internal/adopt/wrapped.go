package adopt

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/adopt/cfn"
	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/provider/wrapper"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// This file is about the CloudFormation route. An import can take a wrapper back, but can put no resource into one.

const wrapperForm = "<ARN of its CloudFormation stack>"

// find gives the resource's record, on whichever route it is.
func (f *finding) find() (*state.Record, error) {
	s := f.stack
	given, old := s.given[f.row.Key], s.was.Resources[f.LogicalID]
	if catalog.MayBeWrapperARN(given) {
		return f.inWrapper(given)
	}
	if given == "" && old.Wrapped() && old.Type == f.Type {
		if _, err := s.world.Read(s.id, f.LogicalID, old); !cloud.Missing(lookup.Cause(err)) {
			return old, nil
		}
	}
	if f.hidesResources() {
		return nil, f.onlyInWrapper("it stands for resources that only CloudFormation knows")
	}
	live, err := f.locate()
	if err != nil {
		return nil, err
	}
	r := f.newRecord(live)
	policy, _ := s.unit.With(&lenient{Env: s.env(), stack: s}).UpdatePolicy(f.LogicalID) // a deploy reports one that is wrong
	effects := f.t.PolicyEffects(policy)
	if len(effects) == 0 {
		return r, nil
	}
	switch arn, err := f.holder(r); {
	case err != nil:
		return nil, err
	case arn != "":
		f.warnings = nil
		return f.inWrapper(arn)
	}
	f.warn(fault.PolicyIgnored, "To get that back, deploy with --recreate-via-cloudformation "+f.LogicalID+", which deletes it first.",
		"it is imported without CloudFormation, so its UpdatePolicy (%s) has no effect", strings.Join(effects, ", "))
	return r, nil
}

// holder is the ARN of the wrapper that a resource is in, or is empty.
func (f *finding) holder(r *state.Record) (string, error) {
	s := f.stack
	ref, _ := value.Text(r.Ref())
	if s.source.Resource(f.LogicalID).ID == ref {
		return "", nil
	}
	return cfn.WrapperOf(s.ctx, s.world.Cloud.In(s.id.Region), ref)
}

// hidesResources goes by the template as it is written.
func (f *finding) hidesResources() bool {
	written := value.Object{}
	for _, property := range f.t.Properties {
		if f.stack.unit.Writes(f.LogicalID, property) {
			written[property] = true
		}
	}
	return !f.t.Nested && f.t.HidesResources(written)
}

// onlyInWrapper is the miss of a resource that no other route can manage.
func (f *finding) onlyInWrapper(reason string) error {
	f.needsWrapper = true
	return &miss{events.ImportUnsupported, reason, "If stackrun has deployed it before, pass " + flag(f.row.Key, wrapperForm) + "."}
}

// inWrapper is the record of the resource in a wrapper. It is incomplete, so that the next deploy gives the
// wrapper the template's properties, whatever it has now.
func (f *finding) inWrapper(arn string) (*state.Record, error) {
	s := f.stack
	held, err := cfn.Read(s.ctx, s.world.Cloud.In(s.id.Region), arn, false)
	theirs := held.Resource(catalog.WrappedID)
	isOfType := theirs.Type == f.Type || theirs.Type != "" && strings.HasPrefix(f.Type, "AWS::Serverless::") // SAM gives it another
	switch {
	case errors.Is(err, cfn.ErrAbsent):
		return nil, &miss{events.ImportNotFound, fmt.Sprintf("CloudFormation has no stack %q", arn), f.pass(wrapperForm)}
	case err != nil:
		return nil, err
	case !held.IsWrapper || !isOfType:
		return nil, &miss{events.ImportFailed, fmt.Sprintf("%s is not a stack in which stackrun keeps a %s", held.Name, f.Type), f.pass(wrapperForm)}
	}
	props, _ := resolved(f.props, nil)
	unit := *s.unit
	unit.Scope = unit.With(&lenient{Env: s.env(), stack: s})
	r, err := unit.Wrap(f.LogicalID, plan.Desired(f.Resource, props, f.dependencies(), nil), nil)
	if err != nil {
		return nil, err
	}
	if !value.Known(r.Properties[catalog.UpdatePolicyKey]) {
		r.Properties = value.Without(r.Properties, catalog.UpdatePolicyKey)
	}
	r.Attributes = value.Object{catalog.WrapperKey: held.ID}
	live, err := s.world.Call(s.ctx, wrapper.Outputs, s.world.Request(s.id, f.LogicalID, r), false)
	if err != nil {
		return nil, err
	}
	r.PhysicalID, r.Attributes = live.ID, live.Attributes
	return r.AsIncomplete(), nil
}

const takeItOut = "Take that out of the app and deploy with CloudFormation, which deletes it. Migrate, then put it back and deploy."

// refuseHidden stops a migration that would tear apart what a transform or a foreign template has made.
func (s *stack) refuseHidden() error {
	var stuck []string
	for _, f := range s.findings {
		if f.hidesResources() && s.source.Resource(f.LogicalID).ID != "" {
			stuck = append(stuck, f.LogicalID)
		}
	}
	if len(stuck) == 0 {
		return nil
	}
	slices.Sort(stuck)
	return fault.New(fault.MigrationFailed, takeItOut,
		"what a transform or a template at a URL has made cannot leave its CloudFormation stack: %s", strings.Join(stuck, ", "))
}

// refuseStranding stops a migration after which a deploy would make a second of some resource.
func (s *survey) refuseStranding() error {
	if !s.migrating || s.app.Request.Force {
		return nil
	}
	var stuck []string
	for _, f := range s.findings() {
		if f.needsWrapper && f.stack.source.Resource(f.LogicalID).ID != "" {
			stuck = append(stuck, f.row.Key+" ("+f.Type+")")
		}
	}
	if len(stuck) == 0 {
		return nil
	}
	problem := fault.New(fault.MigrationFailed, takeItOut+" To leave it in AWS with nothing to manage it, pass --force.",
		"only CloudFormation can manage %s, and no other stack of its can import that, so the next deploy would create another", strings.Join(stuck, ", "))
	problem.Stack = s.root.Name
	return problem
}
