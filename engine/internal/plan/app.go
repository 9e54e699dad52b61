package plan

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/partition"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// App is an assembly as one caller would deploy it.
type App struct {
	Assembly        *assembly.Assembly
	Request         events.Request
	Account, Region string
	AnyAccount      bool // a sandbox stands in for whichever account a stack names
	// AssetBuckets has each region's bucket for files bound for the CDK's. Others keep theirs.
	AssetBuckets map[string]string
}

// ID names a stack of the assembly.
func (a *App) ID(s *assembly.Stack) state.ID {
	return state.ID{Name: s.Name, Region: cmp.Or(s.Region, a.Region)}
}

// Stack finds a top-level stack of the assembly, or is nil.
func (a *App) Stack(id state.ID) *assembly.Stack {
	if i := slices.IndexFunc(a.Assembly.Stacks, func(s *assembly.Stack) bool { return a.ID(s) == id && a.inAccount(s) }); i >= 0 {
		return a.Assembly.Stacks[i]
	}
	return nil
}

func (a *App) inAccount(s *assembly.Stack) bool {
	return s.Account == "" || s.Account == a.Account || a.AnyAccount
}

// Select gives the stacks that the request names, producers first. With dependencies, it
// adds the stacks that they need.
func (a *App) Select(dependencies bool) ([]*assembly.Stack, error) {
	for _, name := range a.Request.Stacks {
		if top, _, nested := strings.Cut(name, "~"); nested {
			return nil, fault.New(nestedCode(a.Request.Command), "Name "+top+" instead.",
				"%s is a nested stack, which only changes with its parent", name)
		}
	}
	chosen, err := a.Assembly.Select(a.Request.Stacks, a.Request.All)
	if err != nil {
		return nil, err
	}
	for i := 0; dependencies && i < len(chosen); i++ {
		for _, d := range chosen[i].Dependencies {
			if !slices.Contains(chosen, d) {
				chosen = append(chosen, d)
			}
		}
	}
	var errs []error
	byID := map[state.ID]*assembly.Stack{}
	for _, s := range chosen {
		if _, err := s.Load(); err != nil {
			errs = append(errs, fault.Join(fault.At(err, fault.AssemblyInvalid, s.Name, "")))
		}
		if !a.inAccount(s) {
			errs = append(errs, at(fault.New(fault.AccountMismatch, "Use credentials for that account, or select other stacks.",
				"it is for account %s, and the caller is in %s", s.Account, a.Account), s.Name, ""))
		} else if other := byID[a.ID(s)]; other != nil {
			errs = append(errs, at(fault.New(fault.DuplicateStack, "Select one of them.",
				"%s and %s are both this stack in %s", other.DisplayPath, s.DisplayPath, a.ID(s).Region), s.Name, ""))
		}
		byID[a.ID(s)] = s
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	producers := a.Producers(chosen)
	order, cycle := sorted(chosen, func(s *assembly.Stack) []*assembly.Stack { return producers[s] })
	if cycle != nil {
		names := make([]string, len(cycle))
		for i, s := range cycle {
			names[i] = s.Name
		}
		return nil, cycleError("stacks", names)
	}
	return order, nil
}

func nestedCode(c events.Command) fault.Code {
	if c == events.Destroy {
		return fault.NestedStackChildDirectDestroy
	}
	return fault.NestedStackSelected
}

// Producers gives, for each loaded stack, those among them that it depends on or reads.
func (a *App) Producers(stacks []*assembly.Stack) map[*assembly.Stack][]*assembly.Stack {
	exporters, named := map[[2]string]*assembly.Stack{}, map[string][]*assembly.Stack{}
	for _, s := range stacks {
		named[s.Name] = append(named[s.Name], s)
		for _, t := range templates(s) {
			for _, name := range t.ExportNames() {
				exporters[[2]string{a.ID(s).Region, name}] = s
			}
		}
	}
	all := map[*assembly.Stack][]*assembly.Stack{}
	for _, s := range stacks {
		producers := slices.DeleteFunc(slices.Clone(s.Dependencies), func(d *assembly.Stack) bool {
			return !slices.Contains(named[d.Name], d)
		})
		for _, t := range templates(s) {
			imports, read := t.CrossStackReads()
			for _, name := range imports {
				producers = append(producers, exporters[[2]string{a.ID(s).Region, name}])
			}
			for _, name := range read {
				if len(named[name]) == 1 { // among namesakes, only the manifest can tell
					producers = append(producers, named[name][0])
				}
			}
		}
		all[s] = slices.DeleteFunc(producers, func(p *assembly.Stack) bool { return p == nil || p == s })
	}
	return all
}

func templates(s *assembly.Stack) []*template.Template {
	contents, err := s.Load()
	if err != nil {
		return nil
	}
	var all []*template.Template
	for trees := []*assembly.Tree{contents.Tree}; len(trees) > 0; trees = trees[1:] {
		all = append(all, trees[0].Template)
		for _, row := range value.Keys(trees[0].Nested) {
			trees = append(trees, trees[0].Nested[row])
		}
	}
	return all
}

// Unit is a top-level or nested stack whose template is bound to its parameters.
type Unit struct {
	*template.Scope
	ID       state.ID
	Identity state.Identity
	Tags     map[string]string

	app  *App
	tree *assembly.Tree
}

// Bind binds a top-level stack.
func (a *App) Bind(s *assembly.Stack, identity state.Identity, env template.Env) (*Unit, error) {
	contents, err := s.Load()
	if err != nil {
		return nil, err
	}
	return a.bind(a.ID(s), identity, contents.Tree, s.Tags, a.Parameters(s, contents.Tree.Template), env)
}

// Nested binds the nested stack of a row whose properties are props.
func (u *Unit) Nested(logicalID string, identity state.Identity, props value.Object, env template.Env) (*Unit, error) {
	tree := u.tree.Nested[logicalID]
	if tree == nil {
		return nil, fault.New(fault.NestedTemplateMissing, "Synthesize with asset metadata on, as the CDK CLI does by default.",
			"the assembly names no file for its template, and TemplateURL is never fetched")
	}
	params, _ := props["Parameters"].(value.Object)
	tags := map[string]string{}
	for key, v := range u.Tags {
		tags[key] = v
	}
	list, _ := props["Tags"].([]any)
	for _, tag := range list {
		key, _ := value.Get(tag, "Key").(string)
		if text, ok := value.Text(value.Get(tag, "Value")); ok && key != "" {
			tags[key] = text
		}
	}
	return u.app.bind(u.ID.Child(logicalID), identity, tree, tags, params, env)
}

func (a *App) bind(
	id state.ID, identity state.Identity, tree *assembly.Tree, tags map[string]string, params value.Object, env template.Env,
) (*Unit, error) {
	t := tree.Template
	if a.AssetBuckets[id.Region] != "" {
		t = t.Rewrite(func(s string) string { return a.redirect(id.Region, s) })
	}
	where := Where(id, identity, a.Account)
	where.Rehearsal = a.AnyAccount
	scope, err := template.Bind(t, where, params, env)
	if err != nil {
		return nil, err
	}
	return &Unit{Scope: scope, ID: id, Identity: identity, Tags: tags, app: a, tree: tree}, nil
}

// unusedParameters refuses a value that no selected stack would receive, as a typing error.
func (a *App) unusedParameters(stacks []*assembly.Stack) error {
	var errs []error
	for _, key := range value.Keys(a.Request.Parameters) {
		stack, name, scoped := strings.Cut(key, ":")
		if !scoped {
			name = key
		}
		if !slices.ContainsFunc(stacks, func(s *assembly.Stack) bool {
			return (!scoped || stack == s.Name || stack == s.DisplayPath) && templates(s)[0].Declares(name)
		}) {
			errs = append(errs, fault.New(fault.ParameterUnknown, "Check its spelling.", "no selected stack has the parameter %q", key))
		}
	}
	return errors.Join(errs...)
}

// cdkBucket matches the name of the CDK's asset bucket. Its groups are the account and the region.
var cdkBucket = regexp.MustCompile(`cdk-[a-z0-9]{1,10}-assets-(\$\{AWS::AccountId\}|\d{12})` +
	`-(\$\{AWS::Region\}|[a-z]+(?:-[a-z]+)+-\d+)`)

// redirect points the CDK's asset bucket at ours. `cdk gc` would empty the CDK's of files
// that no CloudFormation stack refers to.
func (a *App) redirect(region, s string) string {
	if !strings.Contains(s, "-assets-") || a.AssetBuckets[region] == "" {
		return s
	}
	return cdkBucket.ReplaceAllStringFunc(s, func(name string) string {
		m := cdkBucket.FindStringSubmatch(name)
		sameAccount := strings.HasPrefix(m[1], "$") || m[1] == a.Account || a.AnyAccount
		sameRegion := strings.HasPrefix(m[2], "$") || m[2] == region
		if sameAccount && sameRegion {
			return a.AssetBuckets[region]
		}
		return name
	})
}

// fill substitutes the placeholders of an asset's destination.
func (a *App) fill(region, s string) string {
	name, _ := partition.Of(region)
	return strings.NewReplacer("${AWS::AccountId}", a.Account, "${AWS::Region}", region, "${AWS::Partition}", name).Replace(s)
}

func at(p *events.Problem, stack, resource string) *events.Problem {
	p.Stack, p.Resource = stack, resource
	return p
}

// NestedIDs lists the nested stacks that a loaded stack's templates declare, at any depth.
func (a *App) NestedIDs(s *assembly.Stack) []state.ID {
	var ids []state.ID
	var visit func(state.ID, *assembly.Tree)
	visit = func(id state.ID, tree *assembly.Tree) {
		for row, nested := range tree.Nested {
			ids = append(ids, id.Child(row))
			visit(id.Child(row), nested)
		}
	}
	if contents, err := s.Load(); err == nil && contents.Tree.Size() <= template.MaxResources {
		visit(a.ID(s), contents.Tree)
	}
	return ids
}
