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
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// App is an assembly as one caller would deploy it to one account.
type App struct {
	Assembly        *assembly.Assembly
	Request         events.Request
	Account, Region string
	// Home is the account of the stacks that name none. Empty is Account.
	Home string
	// Share, if set, is the part of the run's stacks that is planned here, and Others is the rest: those of
	// other accounts and other waves.
	Share, Others []*assembly.Stack
	Rehearsal     bool // a sandbox makes up what lies outside the assembly
	// AssetBuckets has each region's bucket for files bound for the CDK's. Others keep theirs.
	AssetBuckets map[string]string
	// Repositories has stackrun's repository for each top-level stack whose images go there, by the stack's id.
	Repositories map[string]string
}

// In is the app as it is deployed to another account.
func (a *App) In(account string) *App {
	there := *a
	there.Home, there.Account = cmp.Or(a.Home, a.Account), account
	return &there
}

// AccountOf is where a stack is deployed. A rehearsal takes a dummy that is no account's id for none.
func (a *App) AccountOf(s *assembly.Stack) string {
	if isDummy := a.Rehearsal && !trust.IsAccountID(s.Account); isDummy || s.Account == "" {
		return cmp.Or(a.Home, a.Account)
	}
	return s.Account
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

func (a *App) inAccount(s *assembly.Stack) bool { return a.AccountOf(s) == a.Account }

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

// Bind binds a top-level stack. last is what its last deploy gave it, if that is known.
func (a *App) Bind(s *assembly.Stack, identity state.Identity, last *state.Inputs, env template.Env) (*Unit, error) {
	contents, err := s.Load()
	if err != nil {
		return nil, err
	}
	return a.bind(a.ID(s), identity, contents.Tree, a.tags(s), a.Parameters(s, contents.Tree.Template, last), env)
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
	if a.AssetBuckets[id.Region] != "" || a.repositoryOf(id) != "" {
		t = t.Rewrite(func(s string) string { return a.RedirectedImages(id, a.redirect(id.Region, s)) })
	}
	where := Where(id, identity, a.Account)
	where.Rehearsal = a.Rehearsal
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
		sameAccount := strings.HasPrefix(m[1], "$") || m[1] == a.Account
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
