package export

import (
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
	"github.com/stackrun/stackrun/engine/internal/execute"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

const (
	poll    = 3 * time.Second
	goOn    = "Mend that and export again, which goes on from here."
	runPart = 8 // how much of a run's hash is in a change set's name
)

// handover is one look at one change of one stack. A step of it that gives a pause is called again after that.
type handover struct {
	*stack
	change    change
	run       execute.Env
	departure *state.Departure
	remote    *remote
	changing  *cloudformation.Client
}

// changeSetName differs by run, so that none executes what another has prepared from other parameters.
func (h *handover) changeSetName() string {
	return changeSetPrefix(h.departure) + plan.Token(h.run.Plan.Run)[:runPart] + "-" + h.change.name
}

func (h *handover) failed(format string, args ...any) error {
	return fault.New(fault.ExportFailed, goOn, "%s", h.redact(fmt.Sprintf(format, args...)))
}

// isDone reports whether CloudFormation has what the change would give it.
func (h *handover) isDone(ctx context.Context) (bool, error) {
	switch {
	case h.remote.isNested(): // its parent has the say now
		return true, nil
	case h.change.isFinal():
		return h.remote.runs(ctx, h.finalDocument(), h.unit.Tags)
	}
	return h.remote.holds(ctx, slices.Concat(h.change.imports, h.change.remakes))
}

// prepare makes the change set, and with the first one the stack. It ends with that stack's ARN in state.
func (h *handover) prepare(ctx context.Context) ([]state.Edit, time.Duration, error) {
	pause, err := h.ensureChangeSet(ctx)
	if pause > 0 || err != nil {
		return nil, pause, err
	}
	known := &state.Departure{Token: h.departure.Token, StackID: aws.ToString(h.remote.StackId)}
	return []state.Edit{state.SetDeparture(h.id, known)}, 0, nil
}

func (h *handover) ensureChangeSet(ctx context.Context) (time.Duration, error) {
	if h.remote != nil && h.remote.StackStatus == types.StackStatusRollbackComplete { // it can only be deleted
		return poll, deleteEmpty(ctx, h.changing, h.remote)
	}
	if done, err := h.isDone(ctx); done || err != nil {
		return 0, err
	}
	set, err := h.remote.changeSet(ctx, h.changeSetName())
	switch {
	case err != nil:
		return 0, err
	case set == nil:
		return time.Second, h.createChangeSet(ctx)
	case set.Status == types.ChangeSetStatusFailed && !h.changesNothing(set):
		return 0, h.failed("CloudFormation refused the change set %s of %s: %s", h.change.name, h.name, aws.ToString(set.StatusReason))
	case set.Status == types.ChangeSetStatusCreatePending || set.Status == types.ChangeSetStatusCreateInProgress:
		return poll, nil
	}
	return 0, h.checkHarmless(ctx, set)
}

// changesNothing reports whether CloudFormation finds the app's template in effect already.
func (h *handover) changesNothing(set *cloudformation.DescribeChangeSetOutput) bool {
	reason := aws.ToString(set.StatusReason)
	saysSo := strings.Contains(reason, "didn't contain changes") || strings.Contains(reason, "No updates are to be performed")
	return h.change.isFinal() && set.Status == types.ChangeSetStatusFailed && saysSo
}

// checkHarmless refuses a change set that, in CloudFormation's own judgement, removes or replaces a resource.
// It cannot know the values that the import has pinned to be the same, and calls those Conditional.
func (h *handover) checkHarmless(ctx context.Context, set *cloudformation.DescribeChangeSetOutput) (err error) {
	for {
		for _, c := range set.Changes {
			r := c.ResourceChange
			if r != nil && (r.Action == types.ChangeActionRemove || h.replaces(r)) {
				return h.failed("CloudFormation would remove or replace %s, so its change set is not executed", aws.ToString(r.LogicalResourceId))
			}
		}
		if aws.ToString(set.NextToken) == "" {
			return nil
		}
		next := &cloudformation.DescribeChangeSetInput{ChangeSetName: set.ChangeSetId, NextToken: set.NextToken}
		if set, err = h.remote.api.DescribeChangeSet(ctx, next); err != nil {
			return err
		}
	}
}

// replaces leaves out a resource whose import had a pin for a Ref that stays the same. A change set takes the Ref of a
// resource that is yet to be made for a new value, while the update compares the values themselves.
func (h *handover) replaces(r *types.ResourceChange) bool {
	it := h.byID[aws.ToString(r.LogicalResourceId)]
	readsSameRef := it != nil && slices.ContainsFunc(it.Reads, func(other string) bool {
		return h.byID[other] != nil && h.byID[other].remake.SameRef
	})
	return r.Replacement == types.ReplacementTrue && !readsSameRef
}

func (h *handover) createChangeSet(ctx context.Context) error {
	in := &cloudformation.CreateChangeSetInput{
		StackName: &h.name, ChangeSetName: new(h.changeSetName()), ChangeSetType: types.ChangeSetTypeUpdate,
		Parameters: h.parameters(), Capabilities: types.Capability("").Values(),
		Description: new("stackrun export, run " + h.run.Plan.Run),
	}
	if h.remote != nil {
		in.StackName = h.remote.StackId
	}
	switch {
	case len(h.change.imports) > 0:
		in.ChangeSetType = types.ChangeSetTypeImport
	case h.remote == nil && len(h.having(events.HandoverImported)) > 0:
		return h.failed("someone has deleted the CloudFormation stack %s", h.name)
	case h.remote == nil || h.remote.isEmptyShell():
		in.ChangeSetType = types.ChangeSetTypeCreate
	}
	for _, it := range h.change.imports {
		identifier, err := h.identifierOf(ctx, it)
		if err != nil {
			return err
		}
		in.ResourcesToImport = append(in.ResourcesToImport,
			types.ResourceToImport{LogicalResourceId: &it.LogicalID, ResourceType: &it.Type, ResourceIdentifier: identifier})
	}
	if len(h.change.imports) == 0 { // an import may set no tags
		for _, key := range value.Keys(h.unit.Tags) {
			in.Tags = append(in.Tags, types.Tag{Key: &key, Value: new(h.unit.Tags[key])})
		}
	}
	if err := h.attachTemplates(ctx, in); err != nil {
		return err
	}
	_, err := h.changing.CreateChangeSet(ctx, in)
	if cloud.Code(err) == "AlreadyExistsException" { // the next look shows it
		return nil
	}
	if err == nil || mayPass(err) {
		return err
	}
	return h.failed("CloudFormation refused the change set %s of %s: %v", h.change.name, h.name, err)
}

func (h *handover) identifierOf(ctx context.Context, it *item) (map[string]string, error) {
	if it.nested == nil {
		return it.identifier, nil
	}
	child, err := describe(ctx, client(h.world.Cloud, h.id), it.nested.name)
	if err != nil {
		return nil, err
	}
	if child == nil {
		return nil, h.failed("someone has deleted the CloudFormation stack %s", it.nested.name)
	}
	return map[string]string{"StackId": aws.ToString(child.StackId)}, nil
}

// attachTemplates gives a change set its template, and puts those that it needs by URL in the scratch folder.
func (h *handover) attachTemplates(ctx context.Context, in *cloudformation.CreateChangeSetInput) error {
	document := h.document(h.change)
	var files []value.Object
	if body := value.JSON(document); len(body) <= maxInlineBytes {
		in.TemplateBody = &body
	} else {
		in.TemplateURL, files = new(h.scratchURL(document)), append(files, document)
	}
	for _, it := range h.resources {
		if it.nested != nil {
			files = append(files, it.nested.finalDocument())
		}
	}
	return store.Each(files, func(_ int, file value.Object) error {
		_, err := h.world.Store.Put(ctx, h.scratchKey(file), []byte(value.JSON(file)))
		return err
	})
}

// execute carries the change set out, and waits for the end of that.
func (h *handover) execute(ctx context.Context) (time.Duration, error) {
	if done, err := h.isDone(ctx); done || err != nil {
		return 0, err
	}
	set, err := h.remote.changeSet(ctx, h.changeSetName())
	switch {
	case err != nil:
		return 0, err
	case set != nil && h.changesNothing(set):
		return 0, nil
	case set != nil && set.ExecutionStatus == types.ExecutionStatusExecuteInProgress:
		return poll, nil
	case set != nil && set.ExecutionStatus == types.ExecutionStatusAvailable:
		// With the token, CloudFormation takes a second call for the first.
		in := &cloudformation.ExecuteChangeSetInput{ChangeSetName: set.ChangeSetId, ClientRequestToken: new(h.changeSetName())}
		_, err := h.changing.ExecuteChangeSet(ctx, in)
		hasBegun := cloud.Code(err) == "InvalidChangeSetStatus" || cloud.Code(err) == "TokenAlreadyExistsException"
		if err == nil || hasBegun {
			return time.Second, nil
		}
		if mayPass(err) {
			return 0, err
		}
		return 0, errors.Join(h.failed("CloudFormation did not execute the change set %s of %s: %v", h.change.name, h.name, err), h.putBack(ctx))
	}
	return h.conclude(ctx)
}

// conclude is for a change set that is over. The stack was read before it, and may have moved on since.
func (h *handover) conclude(ctx context.Context) (pause time.Duration, err error) {
	if h.remote, err = findOwn(ctx, client(h.world.Cloud, h.id), h.name, h.departure); err != nil {
		return 0, err
	}
	if h.remote.isBusy() {
		return poll, nil
	}
	if done, err := h.isDone(ctx); done || err != nil {
		return 0, err
	}
	failure := h.failed("the change set %s of %s did not take effect: %s", h.change.name, h.name, h.remote.failure(ctx))
	return 0, errors.Join(failure, h.putBack(ctx))
}

// release removes the state of the whole tree. It trusts no earlier step, and looks at every stack once more.
func (h *handover) release(ctx context.Context) ([]state.Edit, error) {
	var edits []state.Edit
	for _, s := range h.stacks {
		r, err := describe(ctx, client(h.world.Cloud, s.id), s.name)
		if err != nil {
			return nil, err
		}
		isWhole, err := r.holds(ctx, s.resources)
		if err != nil {
			return nil, err
		}
		if r == nil || !isWhole || r.isNested() != (s.depth > 0) {
			return nil, h.failed("the CloudFormation stack %s does not have everything, so state is kept", s.name)
		}
		edits = append(edits, state.Edit{Stack: s.id, Part: state.File})
	}
	if h.source.TerminationProtection && !aws.ToBool(h.remote.EnableTerminationProtection) {
		in := &cloudformation.UpdateTerminationProtectionInput{StackName: h.remote.StackId, EnableTerminationProtection: new(true)}
		if _, err := h.changing.UpdateTerminationProtection(ctx, in); err != nil {
			return nil, err
		}
	}
	return edits, store.Scratch{Store: h.world.Store}.Purge(ctx, scratchFolder(h.id))
}

// deleteEmpty deletes a stack of ours that owns nothing.
func deleteEmpty(ctx context.Context, changing *cloudformation.Client, r *remote) error {
	if err := requireEmpty(ctx, r); err != nil {
		return err
	}
	_, err := changing.DeleteStack(ctx, &cloudformation.DeleteStackInput{StackName: r.StackId})
	return err
}

func requireEmpty(ctx context.Context, r *remote) error {
	held, err := r.held(ctx)
	if err != nil || len(held) == 0 && !r.isBusy() {
		return err
	}
	return fault.New(fault.StackBeingExported, "Finish the export, and come back with `stackrun import --migrate-from-cloudformation`.",
		"the CloudFormation stack %s is %s, and has %d of the resources", aws.ToString(r.StackName), r.StackStatus, len(held))
}

// mayPass reports whether a call's failure says nothing about the next try.
func mayPass(err error) bool {
	return err != nil && !fault.Coded(err) && (cloud.Throttled(err) || cloud.Classify(err) == cloud.Ambiguous)
}
