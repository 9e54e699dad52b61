package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// declared is the record that a line, as synth reads it, stands for.
func declared(line string) *state.Record {
	words := strings.SplitN(line, " ", 3)
	r := &state.Record{Type: "AWS::" + words[1], ProvisionedBy: events.SDK}
	decoder := json.NewDecoder(strings.NewReader(words[2] + " {}"))
	var attributes struct{ UpdateReplacePolicy string }
	must(0, errors.Join(decoder.Decode(&r.Properties), decoder.Decode(&attributes)))
	r.UpdateReplacePolicy = attributes.UpdateReplacePolicy
	return r
}

// summary is a decision's kind and its main choice, and then the codes of its notices.
func summary(d decision) string {
	words := []string{strings.TrimPrefix(fmt.Sprintf("%T", d.action), "plan.")}
	var claim string
	if d.claim().probe {
		claim = "asks for the name"
	}
	switch a := d.action.(type) {
	case create:
		words = append(words, string(a.route.via))
		if a.resumes {
			words = append(words, "resumes")
		}
	case update:
		words = append(words, string(a.route.via))
		if a.replaceIfRejected {
			words = append(words, "or else replace")
		}
	case mayReplace:
		words = append(words, string(a.when))
	case replace:
		words = append(words, string(a.order))
	case recreate:
		words = append(words, string(a.route))
	}
	words = append(words, claim)
	for _, n := range d.notices() {
		words = append(words, fault.List(n.err, "uncoded")[0].Code)
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), "; ")
}

func killedCreate(unconfirmed string) func(*world) {
	return func(w *world) {
		w.edited().Own.Unconfirmed = unconfirmed
		movedTo(state.Pending, "R")(w)
	}
}

func TestDecide(t *testing.T) {
	unknown, maybe := value.Object{"TopicName": value.Unknown{}}, value.Object{"TopicName": value.Unknown{Maybe: true}}
	for _, c := range []struct {
		name          string
		old, want     string
		values        value.Object // of want, which JSON cannot spell
		readsReplaced bool
		parents       parentLoss
		request       events.Request
		given         []func(*world)
		decision      string
	}{
		{name: "new", want: queue, decision: "create; sdk"},
		{name: "new, with a name", want: topicA, decision: "create; sdk; asks for the name"},
		{name: "new, with a gap", want: delayedQueue, decision: "create; cc-api"},
		{name: "a killed create", old: queue, want: queue, given: given(killedCreate("")), decision: "create; sdk; resumes"},
		{name: "a create that cannot be confirmed", old: queue, want: queue, given: given(killedCreate("too old")), decision: "create; sdk"},
		{name: "a property with --replace", old: queue, want: slowQueue, request: withReplace, decision: "update; sdk; or else replace"},
		{
			name: "a handler is never overruled", request: withReplace, decision: "update; sdk",
			old: `R CloudFormation::CustomResource {"ServiceToken":"f"}`, want: `R CloudFormation::CustomResource {"ServiceToken":"f","A":"1"}`,
		},
		{name: "the same", old: queue, want: queue, decision: "unchanged"},
		{name: "a policy", old: queue, want: queue + retained, decision: "rewrite"},
		{name: "a withheld value is dropped", old: fifoQueue, want: queue, given: given(fifoWithheld), decision: "rewrite"},
		{name: "a property", old: queue, want: slowQueue, decision: "update; sdk"},
		{name: "Cloud Control is sticky", old: queue, want: slowQueue, given: given(onCloudControl), decision: "update; cc-api"},
		{name: "an incomplete record", old: queue, want: queue, given: given(incomplete), decision: "update; sdk"},
		{
			name: "a masked name", old: topicA, want: topic, values: value.Object{"TopicName": value.Hide("a")},
			given: given(nameMasked), decision: "unchanged; VALUE_UNCONFIRMED",
		},
		{name: "from a nested stack", old: nestedStack, want: topic, decision: "impossible; TYPE_CHANGE_UNSUPPORTED"},

		{name: "a new name", old: topicA, want: topicB, decision: "replace; create first; asks for the name"},
		{name: "a new type", old: topic, want: role, decision: "replace; create first"},
		{
			name: "a new type never deletes first",
			old:  topic, want: role, given: given(typeDeletesFirst), decision: "replace; create first",
		},
		{
			name: "the same name", old: roleA, want: movedRoleA,
			decision: "replace; " + string(nameCollision) + "; NAMED_REPLACEMENT_COLLISION",
		},
		{
			name: "the same name with --replace", old: roleA, want: movedRoleA, request: withReplace,
			decision: "replace; " + string(deleteFirstForName) + "; RECREATE_CAUTION",
		},
		{
			name: "what is retained is never deleted for its name", old: roleA, want: movedRoleA + retained, request: withReplace,
			decision: "replace; " + string(nameCollision) + "; NAMED_REPLACEMENT_COLLISION",
		},
		{
			name: "the type deletes first", old: roleA, want: movedRoleA, given: given(typeDeletesFirst),
			decision: "replace; " + string(deleteFirstForType) + "; RECREATE_CAUTION",
		},
		{
			name: "what is retained is never deleted for its type", old: role, want: movedRole + retained,
			given: given(typeDeletesFirst), decision: "replace; create first",
		},
		{name: "data", old: tableA, want: tableB, decision: "replace; create first; asks for the name; STATEFUL_REPLACE_BLOCKED"},
		{name: "data, forced", old: tableA, want: tableB, request: withForce, decision: "replace; create first; asks for the name"},
		{name: "data, retained", old: tableA, want: tableB + retained, decision: "replace; create first; asks for the name"},
		{
			name: "a withheld value", old: fifoQueue, want: fifoQueue, request: withForce, given: given(fifoWithheld),
			decision: "replace; create first; CREATE_ONLY_DROP_NEEDS_REPLACEMENT",
		},

		{
			name: "it reads a new id",
			old:  topicA, want: topic, values: unknown, readsReplaced: true, decision: "replace; create first",
		},
		{name: "it reads a recreated resource", old: topicA, want: topic, values: unknown, decision: "mayReplace; if-id-changes"},
		{name: "it reads what may stay", old: topicA, want: topic, values: maybe, decision: "mayReplace; maybe"},
		{
			name: "data that reads a recreated resource",
			old:  bucketA, want: bucketA, values: value.Object{"BucketName": value.Unknown{}},
			decision: "mayReplace; if-id-changes; STATEFUL_REPLACE_BLOCKED",
		},

		{name: "a target", old: topicA, want: topicA, request: toCC, decision: "recreate; cc-api"},
		{
			name: "a target with a new name",
			old:  topicA, want: topicB, request: toCC, decision: "recreate; cc-api; asks for the name",
		},
		{
			name: "a target with data", old: bucketA, want: bucketA, request: toCC, given: given(holdingData),
			decision: "recreate; cc-api; RECREATE_TARGETS_INVALID",
		},
		{
			name: "its parent takes it",
			old:  topicA, want: topicB, parents: parentLoss{affected: true, gone: true}, decision: "restoreChild",
		},
		{
			name: "its parent takes it, and its type changes", old: topic, want: role, parents: parentLoss{affected: true, gone: true},
			decision: "replace; create first",
		},
		{name: "it loses a link", old: topic, want: topic, parents: parentLoss{affected: true}, decision: "update; sdk"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := &world{states: state.Tree{appID: state.New(appID)}}
			if c.old != "" {
				w.states.Apply(state.Put(appID, state.Resources, "R", declared(c.old)))
			}
			for _, change := range c.given {
				change(w)
			}
			want := desired{logicalID: "R", record: declared(c.want), readsReplaced: func(string) bool { return c.readsReplaced }}
			maps.Copy(want.record.Properties, c.values)
			inputs := func() string { return string(must(json.Marshal([]any{w.states[appID], want.record}))) }
			before := inputs()

			d := decide(recorded{stack: w.states[appID], parents: c.parents}, want, w, options{run: "run", request: c.request})
			if got := summary(d); got != c.decision {
				t.Errorf("got  %s\nwant %s", got, c.decision)
			}
			step, _ := d.step()
			if row, _ := d.row(); step.Replacement != "" && step.Replacement != row.Replacement {
				t.Errorf("the step allows %q, and the review shows %q", step.Replacement, row.Replacement)
			}
			if after := inputs(); after != before {
				t.Errorf("deciding changed its inputs to %s", after)
			}
		})
	}
}
