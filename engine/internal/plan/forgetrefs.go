package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/construct"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// This file finds what refers to a resource that is to be forgotten. State records a resource's dependencies, but of an
// output only the value. So an output counts if it shows one of the resource's ids or attributes.

// referrers has what stays in a stack, by the logical id of a resource that it refers to.
type referrers struct{ resources, outputs map[string][]string }

func (f *forgetting) referrersIn(s *state.Stack) referrers {
	found := referrers{map[string][]string{}, map[string][]string{}}
	if f.goingStacks[s.ID()] {
		return found
	}
	// explained are the texts that a resource which has nothing to do with the forgotten ones gives as well.
	explained := map[string]bool{}
	for _, logicalID := range value.Keys(s.Resources) {
		r := s.Resources[logicalID]
		if f.going[Owner{s.ID(), logicalID}] {
			continue
		}
		needsOne := false
		for _, dependency := range r.Dependencies {
			found.resources[dependency] = append(found.resources[dependency], logicalID)
			needsOne = needsOne || f.going[Owner{s.ID(), dependency}]
		}
		for _, text := range slices.Concat(idsOf(r), textsIn(r.Attributes)) {
			explained[text] = explained[text] || !needsOne
		}
	}
	outputs := value.Without(s.Outputs, s.Aliases()...)
	for logicalID, r := range s.Resources {
		if f.going[Owner{s.ID(), logicalID}] {
			found.outputs[logicalID] = outputsShowing(r, outputs, explained)
		}
	}
	return found
}

func idsOf(r *state.Record) []string { return textsIn([]any{r.PhysicalID, r.Ref()}) }

func textsIn(v any) []string {
	var texts []string
	value.Any(value.Unhide(v), func(leaf any) bool {
		if text, _ := leaf.(string); text != "" && text != value.Mask {
			texts = append(texts, text)
		}
		return false
	})
	return texts
}

// shortestTelling is the length below which an attribute, such as a port or a status, may be in a longer text by chance.
const shortestTelling = 10

func outputsShowing(r *state.Record, outputs value.Object, explained map[string]bool) []string {
	ids := idsOf(r)
	own := slices.DeleteFunc(slices.Concat(ids, textsIn(r.Attributes)), func(text string) bool { return explained[text] })
	showsIt := func(shown string) bool {
		return !explained[shown] && slices.ContainsFunc(own, func(text string) bool {
			isTelling := len(text) >= shortestTelling || slices.Contains(ids, text)
			return shown == text || isTelling && hasWord(shown, text)
		})
	}
	return slices.DeleteFunc(value.Keys(outputs), func(name string) bool { return !slices.ContainsFunc(textsIn(outputs[name]), showsIt) })
}

// hasWord reports whether a text has another in it, and not only as part of a longer name.
func hasWord(text, word string) bool {
	const ofAName = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	around := strings.Split(text, word)
	for i := 1; i < len(around); i++ {
		if before, after := around[i-1], around[i]; strings.TrimRight(before, ofAName) == before && strings.TrimLeft(after, ofAName) == after {
			return true
		}
	}
	return false
}

// refuseIfHeld refuses to forget a resource once for each kind of thing that refers to it.
func (f *forgetting) refuseIfHeld(owner Owner, r *state.Record, found referrers) {
	id, s := owner.Stack, f.old(owner.Stack)
	refuse := func(next, format string, args ...any) {
		f.fail(fault.New(fault.ResourceReferenced, next, format, args...), id, owner.LogicalID)
	}
	if needers := found.resources[owner.LogicalID]; len(needers) > 0 {
		refuse("Name them too. Or have the app refer to it as to something outside, as with fromTableName, and deploy that first.",
			"these resources refer to it: %s", strings.Join(f.namesOf(id, needers), ", "))
	}
	for _, output := range found.outputs[owner.LogicalID] {
		if readers := f.readersOf(s, output); len(readers) > 0 {
			refuse("Deploy those stacks without that, and then this one without the output.",
				"the output %s has its value, and is read by %s", output, strings.Join(readers, ", "))
		} else {
			refuse("Deploy the stack without that output first.", "the output %s has its value", output)
		}
	}
	if due := dueWith(s, owner.LogicalID, r); len(due) > 0 {
		refuse("Deploy the stack first, which clears that away.", "an earlier run left %s to be deleted or looked for", strings.Join(due, ", "))
	}
}

// namesOf spells resources as the command takes them.
func (f *forgetting) namesOf(id state.ID, logicalIDs []string) []string {
	names := make([]string, len(logicalIDs))
	for i, logicalID := range logicalIDs {
		names[i] = construct.Qualified(id.Name, logicalID, construct.Path(logicalID, f.old(id).Resources[logicalID].WholePath()))
	}
	return names
}

// dueWith lists the leftovers and pending creates that need a resource, or whose deletion could reach it once its record is gone.
func dueWith(s *state.Stack, logicalID string, r *state.Record) []string {
	var due []string
	for _, shelf := range []map[string]*state.Record{s.Own.Leftovers, s.Own.Pending} {
		for _, key := range value.Keys(shelf) {
			left := shelf[key]
			_, shares := OwnerOf(left.Things(s.Region), []*state.Stack{{Region: s.Region, Resources: map[string]*state.Record{logicalID: r}}})
			if name := cmp.Or(left.Own.LogicalID, key); shares || left.Same(r) || name == logicalID || slices.Contains(left.Dependencies, logicalID) {
				due = append(due, fmt.Sprintf("%s (%s)", name, left.Type))
			}
		}
	}
	return due
}

// readersOf names the stacks of other trees that read an output, or import an export with its value.
func (f *forgetting) readersOf(s *state.Stack, output string) []string {
	exports := slices.DeleteFunc(s.Exports(), func(name string) bool {
		exported, _ := s.Export(name)
		return !value.Equal(exported, s.Outputs[output])
	})
	readers, err := f.consumers(s.ID(), func(r state.Read) bool {
		if isOutputRead(r) {
			return state.MayName(r.OutputName, output)
		}
		return slices.ContainsFunc(exports, func(name string) bool { return f.importsName(r, s.ID(), name) })
	})
	f.fail(err, s.ID(), "")
	names := make([]string, len(readers))
	for i, reader := range readers {
		names[i] = nameFrom(s.Region, reader)
	}
	return names
}

// refuseIfNeededWhole keeps the state file of a nested stack whose outputs are read, or that knows of more than its resources.
func (f *forgetting) refuseIfNeededWhole(s *state.Stack) {
	for _, output := range value.Keys(value.Without(s.Outputs, s.Aliases()...)) {
		if readers := f.readersOf(s, output); len(readers) > 0 {
			f.fail(fault.New(fault.ResourceReferenced, "Deploy those stacks without that first.",
				"its output %s would go, and is read by %s", output, strings.Join(readers, ", ")), s.ID(), "")
		}
	}
	if unknown := f.unknownImporter(s.ID()); unknown != nil && len(s.Exports()) > 0 {
		f.fail(unknown, s.ID(), "")
	}
	if len(s.Own.Leftovers)+len(s.Own.Pending)+len(s.Orphans) > 0 {
		f.fail(fault.New(fault.ResourceReferenced, "Deploy the stack first. `stackrun state show "+s.Name+"` lists them.",
			"its state also has resources that an earlier run left behind"), s.ID(), "")
	}
}
