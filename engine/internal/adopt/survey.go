package adopt

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/adopt/cfn"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// atOnce is how many resources are looked up side by side.
const atOnce = 16

// survey is one search for the resources of a top-level stack.
type survey struct {
	ctx   context.Context
	world *lookup.World
	app   plan.App
	run   string
	root  state.ID
	tree  state.Tree

	given                Given
	selective, migrating bool
	source               *cfn.Stack    // nil if there is none
	slots                chan struct{} // holds one item for each look-up under way

	stacks   []*stack // each before its nested stacks
	warnings []events.Problem
}

// errMigrated says that the source is gone, and the stack has state.
var errMigrated = errors.New("nothing is left to migrate")

// newSurvey finds the resources of a top-level stack. It changes nothing.
func newSurvey(
	ctx context.Context, world *lookup.World, app *plan.App, run string, root state.ID, tree state.Tree,
) (*survey, error) {
	r := app.Request
	s := &survey{
		ctx: ctx, world: world, app: *app, run: run, root: root, tree: tree,
		migrating: r.MigrateFromCloudformation.On, slots: make(chan struct{}, atOnce),
	}
	s.selective = r.Resource != nil && !r.Auto && !s.migrating
	var err error
	if s.given, err = tidied(r.Resource); err != nil {
		return nil, err
	}
	if s.given, err = s.keyed(s.given); err != nil {
		return nil, err
	}
	switch {
	case s.migrating && r.DryRun:
		return nil, fault.New(fault.UsageError, "Preview it by a dry run without the former, or decline when asked.",
			"--migrate-from-cloudformation and --dry-run exclude each other")
	case s.selective && len(s.given) == 0:
		return nil, fault.New(fault.UsageError, "List a resource, or pass --auto to look for all.", "the mapping is empty")
	}
	if err := s.guardState(); err != nil {
		return nil, err
	}
	if err := s.readSource(); err != nil {
		return s, err
	}
	top := s.newStack(root, s.source)
	identity := top.identity(plan.TopIdentity(run, root, tree[root]))
	if err := top.bind(s.app.Bind(s.app.Stack(root), identity, tree[root].Inputs(), top.env())); err != nil {
		return nil, err
	}
	if err := top.examine(); err != nil {
		return nil, err
	}
	s.stacks = top.withNested()
	if err := s.refuseUnusedKeys(); err != nil {
		return nil, err
	}
	return s, s.refuseClaimed()
}

// guardState keeps an import from overwriting records unasked. A migration is judged once it has its ids.
func (s *survey) guardState() error {
	for _, stack := range s.tree {
		if err := stack.Writable(); err != nil {
			return err
		}
	}
	switch old := s.tree[s.root]; {
	case old == nil || s.app.Request.Force || s.migrating:
		return nil
	case !s.selective:
		return s.exists("Pass --force to rebuild its records, or list the resources to add with --resource.",
			"it has state already")
	default:
		recorded := slices.DeleteFunc(value.Keys(s.given), func(key string) bool { return old.Resources[key] == nil })
		if len(recorded) > 0 {
			return s.exists("Pass --force to overwrite.", "its state has a record of "+strings.Join(recorded, ", ")+" already")
		}
		return nil
	}
}

func (s *survey) exists(next, message string) error {
	return &events.Problem{Code: string(fault.StateExists), Stack: s.root.Name, Message: message, Next: next}
}

func (s *survey) warn(p *events.Problem, id state.ID) {
	p.Stack = id.Name
	s.warnings = append(s.warnings, *p)
}

// readSource reads the CloudFormation stack. Only a migration needs one.
func (s *survey) readSource() (err error) {
	if s.selective {
		return nil
	}
	name := cmp.Or(Tidy(s.app.Request.MigrateFromCloudformation.Stack), s.root.Name)
	s.source, err = cfn.Read(s.ctx, s.world.Cloud.In(s.root.Region), name, s.migrating)
	if s.migrating {
		if refusal := s.checkMigration(name, err); refusal != nil {
			return refusal
		}
	}
	switch {
	case err == nil && s.source.IsWrapper:
		s.source = nil
	case err == nil:
		s.inheritParameters()
	case !errors.Is(err, cfn.ErrAbsent):
		s.warn(fault.New(fault.SourceUnreadable, "",
			"only the names in the template are used, as CloudFormation did not say whether it has this stack: %s",
			brief(err)), s.root)
	}
	return nil
}

// checkMigration says why the source cannot be migrated, given how its read ended.
func (s *survey) checkMigration(name string, readErr error) error {
	absent, hasState := errors.Is(readErr, cfn.ErrAbsent), s.tree[s.root] != nil
	switch {
	case absent && hasState && name == s.root.Name:
		return errMigrated
	case absent:
		return fault.New(fault.MigrationFailed, "Name it with --migrate-from-cloudformation=<name>, or import without that flag.",
			"CloudFormation has no stack %s in %s", name, s.root.Region)
	case readErr != nil:
		return readErr
	case s.source.IsNested:
		return fault.New(fault.MigrationFailed, "Migrate its top-level stack.", "%s is a nested stack", name)
	case s.source.IsWrapper:
		return fault.New(fault.MigrationFailed, "To take its resource back, import that with --resource LogicalId="+s.source.ID+".",
			"%s is no app's stack, but one in which stackrun keeps a resource", name)
	case s.source.Leaving() && !hasState:
		return fault.New(fault.MigrationFailed, "Wait until it is gone, then import what it has retained.",
			"the CloudFormation stack %s is being deleted", name)
	}
	return nil
}

// inheritParameters has the source's parameters stand in for those that neither the app nor the request gives.
func (s *survey) inheritParameters() {
	values := s.source.Values()
	for key := range s.app.Stack(s.root).Parameters {
		delete(values, key)
	}
	maps.Copy(values, s.app.Request.Parameters)
	s.app.Request.Parameters = values
}

// refuseUnusedKeys refuses an id for a resource that no nested stack has. Each stack has checked its own.
func (s *survey) refuseUnusedKeys() error {
	unused := maps.Clone(s.given)
	for _, stack := range s.stacks {
		for _, f := range stack.findings {
			delete(unused, f.row.Key)
		}
	}
	return unknownKeys(s.root, value.Keys(unused))
}

func unknownKeys(id state.ID, keys []string) error {
	if len(keys) == 0 {
		return nil
	}
	p := fault.New(fault.ImportUnknownResource, "`stackrun import "+id.Root().Name+" --dry-run --force` lists the logical ids.",
		"its template has no resource %s", value.JSON(keys))
	p.Stack = id.Name
	return p
}

// findings lists the findings of all stacks.
func (s *survey) findings() []*finding {
	var all []*finding
	for _, stack := range s.stacks {
		all = append(all, stack.findings...)
	}
	return all
}
