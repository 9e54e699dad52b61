package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Version is the version of the stored plan. Version 2 added Step.DeleteFirst, Plan.Incidental,
// the edit that gives a stack its identity, accounts, waves, bakes and moves.
const Version = 2

// Plan is all that a run will do. It holds no template and no secret: each step is
// evaluated again when its turn comes, within the bounds that it states.
type Plan struct {
	Version int            `json:"version"`
	Run     string         `json:"run"`
	Request events.Request `json:"request"` // without parameters
	Source  string         `json:"source,omitempty"`
	Lanes   []Lane         `json:"lanes,omitempty"`
	Frozen  Frozen         `json:"frozen,omitempty"`
	// AssetBuckets has each region's bucket for files that were bound for the CDK's.
	AssetBuckets map[string]string `json:"assetBuckets,omitempty"`
	// Repositories is the app's.
	Repositories map[string]string `json:"repositories,omitempty"`
	Review       events.Plan       `json:"review"`
	// Idle sums up the stacks that are in no lane, since nothing about them changes.
	Idle []events.StackResult `json:"idle,omitempty"`
	// Refused are stacks that the run leaves alone while it goes on with the others.
	Refused []events.Problem `json:"refused,omitempty"`
	// Provisional says that a stack was busy. The run takes the leases only to wait and
	// settle, and then plans again.
	Provisional bool `json:"provisional,omitempty"`
	// Approval says that a person must approve the plan.
	Approval bool `json:"approval,omitempty"`
	// Watch is set if some lane has a Bake step.
	Watch *Watch `json:"watch,omitempty"`

	// Shares is set if the run goes beyond its own account. All that is about stacks is then in them, but for the
	// lanes and the review; Views puts it back together.
	Shares []Share `json:"shares,omitempty"`
	// Site and Producers are set in a view. They are its share's.
	Site      Site   `json:"site,omitzero"`
	Producers []Site `json:"producers,omitempty"`
	// Outputs has what each stack of a deploy will give. It is for the planning of other accounts, and is not stored.
	Outputs map[state.ID]value.Object `json:"-"`

	// Inputs has the ETag of each state file that was read. The digest leaves it out, so
	// that a rewrite which changes no step keeps its approval.
	Inputs []Seen `json:"inputs,omitempty"`
	// Incidental are those of the review's warnings that tell how AWS answered this time, as
	// when it was too busy to describe a type. The digest leaves them out too.
	Incidental []events.Problem `json:"incidental,omitempty"`
	// Ties are checked as Inputs are, and are not in the digest either.
	Ties Ties `json:"ties,omitzero"`
}

// Seen is a state file as the plan read it.
type Seen struct {
	Stack state.ID `json:"stack"`
	ETag  string   `json:"etag"`
}

// Known lists the stacks of a tree that had state.
func (p *Plan) Known(root state.ID) []state.ID {
	var ids []state.ID
	for _, seen := range p.Inputs {
		if seen.Stack.Root() == root {
			ids = append(ids, seen.Stack)
		}
	}
	return ids
}

// Lane is top-level stacks that depend on each other, and their steps.
type Lane struct {
	Stacks []state.ID `json:"stacks"` // in the order of their steps
	Steps  []Step     `json:"steps,omitempty"`
	Paths  Paths      `json:"paths,omitempty"`
	// Account is set if the plan has shares, and After then lists the lanes of other accounts that come first.
	Account string `json:"account,omitempty"`
	After   []int  `json:"after,omitempty"`
}

// Action is what a step does.
type Action string

// The actions.
const (
	Gate     Action = "gate"    // only joins other steps
	Barrier  Action = "barrier" // a gate that also waits until all earlier results are durable
	Edit     Action = "edit"    // applies Edits to state
	Publish  Action = "publish" // uploads Asset, or pushes Image
	Ensure   Action = "ensure"  // makes a resource match the template
	Enter    Action = "enter"   // records a nested stack's row, ahead of its resources
	Outputs  Action = "outputs" // records a stack's outputs
	Restore  Action = "restore" // makes a resource match Target
	Delete   Action = "delete"  // deletes the resource that state has at Part and Slot
	Bake     Action = "bake"    // holds the lane until the bake of its wave has passed
	Baked    Action = "baked"   // ends a stack's deploy after that, as Outputs does without a bake
	Drop     Action = "drop"    // removes the state file of a stack that has become empty
	Relocate Action = "move"    // carries out Relocation
)

// Step is one node of a lane's graph.
type Step struct {
	Key       string      `json:"key"`
	Action    Action      `json:"action"`
	Kind      events.Next `json:"kind,omitempty"` // the handler that runs it; empty is any
	Stack     state.ID    `json:"stack"`
	LogicalID string      `json:"logicalId,omitempty"`
	After     []int       `json:"after,omitempty"` // always lower than the step's own index
	// Overlaps has the logical ids of those steps of After that need not end. For an Ensure it is enough that AWS
	// has accepted their creates, and for a Delete that their resources are gone.
	Overlaps []string `json:"overlaps,omitempty"`

	Token string `json:"token,omitempty"`
	// Name is for a new resource that the template does not name.
	Name string `json:"name,omitempty"`
	// Route is for an update, and NewRoute for a create. Without one, that may not happen.
	Route    events.Route `json:"route,omitempty"`
	NewRoute events.Route `json:"newRoute,omitempty"`
	// Replacement is the most that may happen to an existing resource.
	Replacement events.Replacement `json:"replacement,omitempty"`
	// DeleteFirst says that a replacement begins by deleting the resource, as its type requires.
	DeleteFirst bool `json:"deleteFirst,omitempty"`
	// Guarded says that the resource may use only what is familiar, or in Uses: the review's list for it.
	Guarded bool         `json:"guarded,omitempty"`
	Uses    []events.Use `json:"uses,omitempty"`
	// Forced says that it is replaced even if no create-only property differs.
	Forced       bool     `json:"forced,omitempty"`
	Waived       []string `json:"waived,omitempty"` // gaps that the SDK route leaves out
	Dependencies []string `json:"dependencies,omitempty"`
	// Retags says that the resource is updated for the stack's tags, and Resends for the secrets in these properties.
	Retags  bool     `json:"retags,omitempty"`
	Resends []string `json:"resends,omitempty"`
	// Early is what is known of a create that can be found by its generated name alone.
	// Its intent is written up front, so that the create does not wait for the journal.
	Early *state.Record `json:"early,omitempty"`

	// Overwrites has the places, hashed, where the review shows that the step overwrites what is not ours.
	Overwrites []string `json:"overwrites,omitempty"`
	// TakesOver is the resource that was renamed to this one. The step starts from a copy of its record.
	TakesOver *Owner `json:"takesOver,omitempty"`
	// Leaves has the indices of those of the record's things that an update drops and leaves to
	// another resource. They stay in the record until the step that Releases them.
	Leaves   []int `json:"leaves,omitempty"`
	Releases bool  `json:"releases,omitempty"`

	Part state.Part `json:"part,omitempty"`
	Slot string     `json:"slot,omitempty"` // of a Delete, or where the replaced resource waits for one
	// Parts has the logical ids of the resources that AWS removes with this Delete. Their own steps follow it, and have GoesWithContainer.
	Parts             []string `json:"parts,omitempty"`
	GoesWithContainer bool     `json:"goesWithContainer,omitempty"`
	// Undo says that the step belongs to a rollback.
	Undo bool `json:"undo,omitempty"`

	Target *state.Record `json:"target,omitempty"`
	// Follow has earlier records of resources that Target reads, and that may have a new id now.
	Follow map[string]*state.Record `json:"follow,omitempty"`
	// Edits are applied by an Edit, Enter or Outputs step, and ahead of an Ensure.
	Edits []state.Edit `json:"edits,omitempty"`
	// Producers are, for a Baked step, the stacks that a rollback undoes only after this one.
	Producers []state.ID `json:"producers,omitempty"`
	// Keep names exports that the template has dropped and a consumer still needs.
	Keep       []string    `json:"keep,omitempty"`
	Asset      *Asset      `json:"asset,omitempty"`
	Image      *Image      `json:"image,omitempty"`
	Relocation *Relocation `json:"relocation,omitempty"`
	// Mending is the drift that the step undoes or accepts.
	Mending *Mending `json:"mending,omitempty"`
	// Sides is for a Restore that brings back the drift which a deploy undid.
	Sides *Sides `json:"sides,omitempty"`
	// Verifies has the resources that a Verify step reads, each with what it ignores.
	Verifies map[string][]string `json:"verifies,omitempty"`
	// Detail belongs to the package that carries out an action which is not listed here.
	Detail json.RawMessage `json:"detail,omitempty"`
}

// Asset is a file and its destination.
type Asset struct {
	Source string `json:"source"`
	Zip    bool   `json:"zip,omitempty"`
	Built  bool   `json:"built,omitempty"` // a command makes it, and Source is its id
	Bucket string `json:"bucket"`
	Key    string `json:"key"`
	Region string `json:"region"`
	Ours   bool   `json:"ours,omitempty"` // the bucket is stackrun's, and is made if it is missing
	// New says that the file is small and probably not there yet, so it is sent without asking first.
	New bool `json:"new,omitempty"`
}

// File is the asset as the assembly takes it.
func (a *Asset) File() assembly.FileAsset {
	return assembly.FileAsset{Source: a.Source, Zip: a.Zip, Built: a.Built}
}

// Stacks lists the top-level stacks that the run must lock. Only in a view are they all of one account.
func (p *Plan) Stacks() []state.ID {
	var all []state.ID
	for _, lane := range p.Lanes {
		all = append(all, lane.Stacks...)
	}
	return all
}

// Sum is the plan's digest.
func (p *Plan) Sum() string {
	covered := *p
	covered.Inputs, covered.Incidental, covered.Review.Digest = nil, nil, ""
	covered.Ties = Ties{}
	covered.Shares = slices.Clone(p.Shares)
	for i := range covered.Shares {
		covered.Shares[i].Inputs, covered.Shares[i].Ties = nil, Ties{}
	}
	// The findings say nothing that the rest does not, and a plan from before they existed must keep its digest.
	covered.Review.Findings = nil
	covered.Review.Garbage = onlyDue(p.Review.Garbage)
	covered.Review.Warnings = slices.DeleteFunc(slices.Clone(p.Review.Warnings), func(warning events.Problem) bool {
		return slices.Contains(p.Incidental, warning)
	})
	// Marshal escapes the raw JSON of the review as storing the plan does, so the sum outlasts that.
	data, err := json.Marshal(covered)
	if err != nil {
		panic(fmt.Sprintf("a plan is not JSON: %v", err))
	}
	return hash(string(data))
}

func hash(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Token derives an idempotency token.
func Token(parts ...string) string { return hash(parts...)[:32] }

// suffixLength makes a clash between two generated names of one resource a one in 10^12 event.
const suffixLength = 10
