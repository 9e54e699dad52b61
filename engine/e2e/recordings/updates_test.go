package recordings

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

const updatedStack = "Updated"

// update is two deploys of one stack, with what CloudFormation planned and did.
type update struct {
	Setup, Between []struct {
		Action string
		Input  json.RawMessage
	}
	Before, After side
}

type side struct {
	deployment
	PhysicalIDs, Outputs value.Object
	Properties           map[string]value.Object // only some of each resource's
	ChangeSet            value.Object
	Did                  map[string]string
}

func TestUpdatesDoWhatCloudFormationDid(t *testing.T) {
	names := namesIn(t, "updates")
	ledger := newLedger(t, "updates", names)
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := comparison{found: differences{}}
			read[update](t, "updates", name+".json").replay(rig.New(t), c)
			ledger.judge(t, name, c.found)
		})
	}
}

func (u update) replay(r *rig.Rig, c comparison) {
	for _, call := range u.Setup {
		putParameter(r, call.Action, call.Input)
	}
	if u.Before.replay(r, c, "before") == nil {
		return
	}
	for _, call := range u.Between {
		putParameter(r, call.Action, call.Input)
	}
	plan, err := u.After.preview(r, updatedStack)
	if err != nil {
		c.found.add("plan", "%v", err)
		return
	}
	c.compare("changeSet", u.After.ChangeSet, changeSet(plan))
	if run := u.After.replay(r, c, "after"); run != nil {
		did := whatWasDone(run)
		for _, logicalID := range value.Keys(u.After.Did, did) {
			want, got := u.After.Did[logicalID], did[logicalID]
			if want != got && (want != "none" || got != "") {
				c.found.add("did."+logicalID, "CloudFormation did %q, and the replay %q", want, got)
			}
		}
	}
	if err := failure(r.Direct(u.After.app(updatedStack), events.Request{Command: events.Destroy})); err != nil {
		c.found.add("destroy", "%v", err)
	}
}

// putParameter makes the one call that these recordings have beside their deploys.
func putParameter(r *rig.Rig, action string, input json.RawMessage) {
	if action != "PutParameter" {
		r.T.Fatalf("the replay cannot call %s", action)
	}
	var in ssm.PutParameterInput
	rig.Must(0, json.Unmarshal(input, &in))
	rig.Must(cloud.Client(r.Cloud, ssm.NewFromConfig).PutParameter(r.T.Context(), &in))
}

// replay deploys one side, and compares its ids, its outputs and the properties that the cloud holds.
// It gives nil if the deploy fails.
func (s side) replay(r *rig.Rig, c comparison, place string) *events.Run {
	run, err := s.deploy(r, updatedStack)
	if err != nil {
		c.found.add(place, "%v", err)
		return nil
	}
	ids := physicalIDs(r, updatedStack)
	for logicalID, want := range s.PhysicalIDs {
		c.compare(place+".id."+logicalID, want, ids[logicalID])
	}
	for logicalID, properties := range s.Properties {
		var live value.Object
		if ids[logicalID] != nil {
			live, _ = r.Live(r.Record(updatedStack, logicalID))
		}
		for key, want := range properties {
			c.compare(place+"."+logicalID+"."+key, want, live[key])
		}
	}
	c.compare(place+".outputs", s.Outputs, outputs(run))
	return run
}

// changeSet is a plan in the shape that the recordings give CloudFormation's.
func changeSet(plan *events.Plan) value.Object {
	actions := map[events.ChangeType]string{events.Create: "Add", events.Update: "Modify", events.Delete: "Remove"}
	replacements := map[events.Replacement]string{"": "False", events.Replaced: "True", events.MayBeReplaced: "Conditional"}
	set := value.Object{}
	for _, change := range plan.Stacks[0].Changes {
		row := value.Object{"action": actions[change.ChangeType]}
		if change.ChangeType == events.Update {
			var properties []any
			for _, p := range change.Properties {
				if name, _, _ := strings.Cut(strings.ReplaceAll(p.Path, "[", "."), "."); !slices.Contains(properties, any(name)) {
					properties = append(properties, name)
				}
			}
			row["replacement"], row["properties"] = replacements[change.Replacement], properties
		}
		set[change.LogicalID] = row
	}
	return set
}

// whatWasDone gives create, update, replace or delete for each resource that the run changed in the cloud.
func whatWasDone(run *events.Run) map[string]string {
	did := map[string]string{}
	for _, op := range run.Operations {
		switch earlier := did[op.LogicalID]; {
		case op.Action == "record":
		case earlier != "" && earlier != op.Action:
			did[op.LogicalID] = "replace"
		default:
			did[op.LogicalID] = op.Action
		}
	}
	return did
}
