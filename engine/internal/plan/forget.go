package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Forget is the action that applies Edits which only drop records and files, and reports each record as forgotten.
const Forget Action = "forget"

// forgetting plans the removal of some records from state.
type forgetting struct {
	planner
	going map[Owner]bool
	// goingStacks are the nested stacks whose rows go. All that is in them goes too.
	goingStacks map[state.ID]bool
}

// ForgetResources plans to drop records, and leave their resources in AWS. Those of one top-level stack go in one step.
func ForgetResources(in Input, chosen []Owner) (*Plan, error) {
	f := &forgetting{planner: planner{Input: in}, going: map[Owner]bool{}, goingStacks: map[state.ID]bool{}}
	for _, owner := range chosen {
		f.take(owner)
	}
	f.ledger.recorded = f.recordedHoldings()
	for _, root := range in.Stacks {
		if run := f.old(root); run != nil && run.Own.Unfinished != "" {
			f.fail(fault.New(fault.DeployUnfinished, "Deploy it again, or run `stackrun rollback "+root.Name+"`.",
				"run %s did not finish, and its rollback goes by the records that the stack has now", run.Own.Unfinished), root, "")
			continue
		}
		rows, edits := f.forgetIn(root)
		f.review.Stacks = append(f.review.Stacks, rows)
		f.Add(Step{Action: Forget, Stack: root, Edits: edits}, "records")
		f.warn(fault.New(fault.StillDeclared, "Take them out of the app, or import them, before its next deploy.",
			"a deploy creates each forgotten resource that the app still has: a second one, or under a fixed name none, as that is taken"), root, "")
	}
	return f.finish(in.Stacks)
}

func (f *forgetting) take(owner Owner) {
	f.going[owner] = true
	child := owner.Stack.Child(owner.LogicalID)
	if nested := f.old(child); nested != nil && f.old(owner.Stack).Resources[owner.LogicalID].Facts().Nested {
		f.goingStacks[child] = true
		for logicalID := range nested.Resources {
			f.take(Owner{child, logicalID})
		}
	}
}

// forgetIn gives the rows and edits of a stack and those nested in it.
func (f *forgetting) forgetIn(id state.ID) (events.StackPlan, []state.Edit) {
	s, rows := f.old(id), NewStackPlan(id)
	var edits []state.Edit
	referrers := f.referrersIn(s)
	for _, logicalID := range value.Keys(s.Resources) {
		if owner, r := (Owner{id, logicalID}), s.Resources[logicalID]; f.going[owner] {
			f.refuseIfHeld(owner, r, referrers)
			f.warnOfSharers(owner, r)
			rows.Changes = append(rows.Changes, events.Change{
				LogicalID: logicalID, ResourceType: r.Type, ChangeType: events.Forget, PhysicalID: r.PhysicalID, Retained: true,
				Note: f.noteOn(owner, r),
			})
			edits = append(edits, state.Put(id, state.Resources, logicalID, nil))
		}
	}
	for _, row := range s.Nested() {
		if f.old(id.Child(row)) == nil {
			continue
		}
		if child, inside := f.forgetIn(id.Child(row)); len(inside) > 0 {
			rows.Children, edits = append(rows.Children, child), append(edits, inside...)
		}
	}
	if f.goingStacks[id] {
		f.refuseIfNeededWhole(s)
		rows.OutputChanges = droppedOutputs(s)
		edits = append(edits, state.Edit{Stack: id, Part: state.File})
	}
	return rows, edits
}

// noteOn says what a person should know before a record goes, and how to get it back.
func (f *forgetting) noteOn(owner Owner, r *state.Record) string {
	var notes []string
	staying := slices.DeleteFunc(slices.Clone(r.Dependencies), func(logicalID string) bool {
		return f.going[Owner{owner.Stack, logicalID}] || f.old(owner.Stack).Resources[logicalID] == nil
	})
	if len(staying) > 0 {
		notes = append(notes, "it needs "+strings.Join(staying, ", ")+", which the stack may still replace or delete")
	}
	if r.Wrapped() {
		notes = append(notes, "its CloudFormation stack stays too, and deleting that deletes it")
	}
	if len(r.Own.Vault) > 0 {
		notes = append(notes, "its secret values leave the vault")
	}
	return strings.Join(append(notes, wayBack(owner, r)), "; ")
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func wayBack(owner Owner, r *state.Record) string {
	if r.Facts().Nested || owner.Stack != owner.Stack.Root() {
		return "import cannot bring it back into a nested stack"
	}
	form, id := r.Facts().Import(), "<id>"
	if r.Wrapped() {
		id = r.Wrapper()
	} else if !form.Secret {
		id = form.Again(r.Instance())
	}
	pair := owner.LogicalID + "=" + id
	if !plainWord.MatchString(pair) {
		pair = "'" + strings.ReplaceAll(pair, "'", `'\''`) + "'"
	}
	return "to get it back: stackrun import " + owner.Stack.Name + " --resource " + pair
}

// warnOfSharers tells of a record that stays and stands for the same thing in AWS, such as a link that both ends state.
func (f *forgetting) warnOfSharers(owner Owner, r *state.Record) {
	for _, thing := range r.Things(owner.Stack.Region) {
		for _, held := range f.ledger.recorded[thing.Key] {
			if !held.Leftover && !f.going[held.Owner] {
				f.warn(fault.New(fault.StillHeld, "Name that one too, if the stack is to leave it alone.",
					"%s stands for the same %s, and may still change or delete it", held.seenFrom(owner.Stack), thing.Kind), owner.Stack, owner.LogicalID)
				return
			}
		}
	}
}

// checkForget reports what is wrong with a request's names of resources to forget.
func checkForget(r events.Request) error {
	switch {
	case r.Command != events.Orphan && len(r.Forget) > 0:
		return fault.New(fault.UsageError, "", "\"forget\" is only for the command orphan")
	case r.Command != events.Orphan:
		return nil
	case len(r.Forget) == 0:
		return fault.New(fault.UsageError, "Give Stack/LogicalId or a construct path. In stackrun.json, list them as \"forget\".", "no resource is named")
	case len(r.Stacks) > 0:
		return fault.New(fault.UsageError, "Begin each resource's name with its stack.", "orphan takes no list of stacks")
	}
	for _, name := range r.Forget {
		if parts := strings.Split(name, "/"); len(parts) < 2 || slices.Contains(parts, "") {
			return fault.New(fault.UsageError, "To forget a whole stack, use `stackrun state orphan`.",
				"orphan takes Stack/LogicalId or a construct path such as Stack/Table, not %q", name)
		}
	}
	return nil
}
