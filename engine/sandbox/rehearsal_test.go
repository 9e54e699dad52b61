package sandbox_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/google/uuid"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/provider/cloudcontrol"
	"github.com/stackrun/stackrun/engine/internal/provider/snapshot"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/simulation"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
)

var (
	sdk          = provider.SDK()
	cloudControl = snapshot.Wrap(cloudcontrol.New(nil))
)

// made is a resource with its provider.
type made struct {
	resource.Request
	resource.Provider
}

func newMade(s *cloud.Session, p resource.Provider, typ string, props value.Object) *made {
	return &made{resource.Request{Cloud: s, Stack: "Stack", LogicalID: "Resource", Type: typ, Properties: props, Token: token(), Started: time.Now()}, p}
}

func token() string { return strings.ReplaceAll(uuid.NewString(), "-", "") }

// do calls a method until it is done, and records what it answers.
func (m *made) do(method func(context.Context, resource.Request) (resource.Result, error), change func(*resource.Request)) (resource.Result, error) {
	r := m.Request
	r.Now = time.Now()
	if change != nil {
		change(&r)
	}
	for range 100 {
		result, err := method(context.Background(), r)
		r.ID = cmp.Or(result.ID, r.ID)
		for name, v := range result.Attributes {
			r.Attributes = value.With(r.Attributes, v, name)
		}
		if err != nil {
			return result, err
		}
		if r.Handle, r.Now = result.Handle, r.Now.Add(max(result.RetryAfter, time.Second)); r.Handle == "" {
			m.ID, m.Attributes, m.Properties = cmp.Or(r.ID, m.ID), r.Attributes, r.Properties
			return result, nil
		}
	}
	return resource.Result{}, errors.New("it never finishes")
}

func (m *made) update(props value.Object, resend bool) error {
	_, err := m.do(m.Update, func(r *resource.Request) {
		r.Token, r.Previous, r.Properties, r.Resend = token(), r.Properties, props, resend
	})
	return err
}

func (m *made) read() (value.Object, error) {
	live, err := m.Read(context.Background(), m.Request)
	return live.Properties, err
}

func (m *made) instance() catalog.Instance {
	return catalog.Instance{ID: m.ID, Properties: m.Properties, Attributes: m.Attributes}
}

// live takes a new resource through all that a deploy may ask of it.
func (m *made) live() error {
	ctx, kind, first := context.Background(), catalog.Lookup(m.Type), m.Request
	if !m.Generated {
		if found, err := m.Probe(ctx, first); !cloud.Missing(err) {
			return fmt.Errorf("probe: found %q, %w", found.ID, err)
		}
	}
	if _, err := m.do(m.Create, nil); err != nil || kind.Custom {
		return err
	}
	first.Resumed, first.Now = true, time.Now()
	// A resource that a second create cannot duplicate need not be found.
	if found, err := resource.Recovery(m.Provider)(ctx, first); cloud.IgnoreMissing(err) != nil || err == nil && (found.Foreign || found.ID != m.ID) || err != nil && kind.CloudControl && m.Generated {
		return fmt.Errorf("find: got %+v for %s, %w", found, m.ID, err)
	}
	plain := m.Properties
	if err := m.update(plain, true); err != nil {
		return fmt.Errorf("resend: %w", err)
	}
	for _, props := range []value.Object{kind.WithTags(plain, map[string]string{"rehearsed": "yes"}), plain} {
		if len(m.Gaps(props)) > 0 {
			continue
		}
		if err := m.update(props, false); err != nil {
			return fmt.Errorf("update: %w", err)
		}
		live, err := m.read()
		visible := value.JSON(catalog.Omit(props, kind.WriteOnly))
		switch {
		case errors.Is(err, resource.ErrUnreadable):
		case err != nil:
			return fmt.Errorf("read: %w", err)
		case strings.Contains(value.JSON(live), "rehearsed") != strings.Contains(visible, "rehearsed"):
			return fmt.Errorf("tags: read %s after sending %s", value.JSON(live), value.JSON(props))
		}
	}
	return nil
}

func (m *made) destroy() error {
	if _, err := m.do(m.Delete, func(r *resource.Request) { r.Token, r.RemoveProtection = token(), true }); cloud.IgnoreMissing(err) != nil {
		return fmt.Errorf("delete: %w", err)
	}
	if _, err := m.read(); !cloud.Missing(err) && !errors.Is(err, resource.ErrUnreadable) {
		return fmt.Errorf("read after the delete: %w", cmp.Or(err, errors.New("it is still there")))
	}
	return nil
}

// rehearsal deploys templates one resource at a time, without the engine.
type rehearsal struct {
	sandbox *sandbox.Sandbox
	exports value.Object
	done    map[*assembly.Stack]bool
	made    []*made
	routes  map[string]int
}

// rehearsed is the template.Env of one stack.
type rehearsed struct {
	*rehearsal
	cloud     *cloud.Session
	resources map[string]*made
}

func (s *rehearsed) Ref(id string) (any, error) {
	return catalog.Lookup(s.resources[id].Type).Ref(s.resources[id].instance()), nil
}

func (s *rehearsed) GetAtt(id, name string) (any, error) {
	kind := catalog.Lookup(s.resources[id].Type)
	v, ok := kind.Attribute(s.resources[id].instance(), name)
	if _, list := v.([]any); !kind.Custom && (!ok || !list && kind.Attributes()[name]) {
		return nil, fmt.Errorf("%s gave %v for its attribute %s", kind.Name, v, name)
	}
	if !ok {
		return "simulated", nil
	}
	return v, nil
}

func (s *rehearsed) ImportValue(name string) (any, error) {
	if v := s.exports[name]; v != nil {
		return v, nil
	}
	return "outside", nil
}

func (*rehearsed) StackOutput(template.StackOutput) (any, error) { return "outside", nil }

func (*rehearsed) AZs(region string) ([]string, error) {
	return []string{region + "a", region + "b", region + "c"}, nil
}

func (s *rehearsed) SSM(name string) (any, bool, error) {
	out, err := cloud.Client(s.cloud, ssm.NewFromConfig).GetParameter(context.Background(), &ssm.GetParameterInput{Name: &name, WithDecryption: new(true)})
	if err != nil {
		return nil, false, err
	}
	return *out.Parameter.Value, false, nil
}

func (s *rehearsed) fetch(ref value.Reference) (string, error) {
	if ref.Service != value.SecretsManager {
		v, _, err := s.SSM(ref.ID)
		return fmt.Sprint(v), err
	}
	out, err := cloud.Client(s.cloud.In(ref.Region), secretsmanager.NewFromConfig).GetSecretValue(context.Background(), &secretsmanager.GetSecretValueInput{SecretId: &ref.ID})
	if err != nil {
		return "", err
	}
	var fields value.Object
	if ref.JSONKey == "" || value.Decode([]byte(*out.SecretString), &fields) != nil {
		return *out.SecretString, nil
	}
	text, _ := value.Text(fields[ref.JSONKey])
	return cmp.Or(text, "simulated"), nil
}

func (r *rehearsal) stack(stack *assembly.Stack) error {
	if r.done[stack] {
		return nil
	}
	r.done[stack] = true
	for _, dependency := range stack.Dependencies {
		if err := r.stack(dependency); err != nil {
			return err
		}
	}
	contents, err := stack.Load()
	if err == nil {
		_, err = r.tree(contents.Tree, session(r.sandbox).In(stack.Region), stack.Name, nil)
	}
	return err
}

func (r *rehearsal) tree(tree *assembly.Tree, session *cloud.Session, name string, params value.Object) (value.Object, error) {
	var declared struct{ Parameters map[string]value.Object }
	if err := value.Decode(tree.Template.Redacted(), &declared); err != nil {
		return nil, err
	}
	for key, p := range declared.Parameters {
		if p["Default"] == nil && params[key] == nil {
			// CDK v1 passes an asset's key and version as "key||version".
			params = value.With(params, map[bool]string{true: "key||1", false: "1"}[strings.Contains(key, "VersionKey")], key)
		}
	}
	s := &rehearsed{r, session, map[string]*made{}}
	scope, err := template.Bind(tree.Template, template.Identity{Account: session.Account, Region: session.Region, Stack: name}, params, s)
	if err != nil {
		return nil, err
	}
	for pending := scope.Resources(); len(pending) > 0; {
		i := slices.IndexFunc(pending, func(next template.Resource) bool {
			return !slices.ContainsFunc(slices.Concat(next.DependsOn, next.Reads), func(id string) bool { return s.resources[id] == nil })
		})
		if err := s.resource(scope, tree, name, pending[i]); err != nil {
			return nil, fmt.Errorf("%s (%s): %w", pending[i].Type, pending[i].LogicalID, err)
		}
		pending = slices.Delete(pending, i, i+1)
	}
	outputs, err := scope.Outputs()
	attributes := value.Object{}
	for _, output := range outputs {
		attributes["Outputs."+output.Name], r.exports[fmt.Sprint(output.Export)] = output.Value, output.Value
	}
	return attributes, err
}

func (s *rehearsed) resource(scope *template.Scope, tree *assembly.Tree, stack string, declared template.Resource) error {
	props, err := scope.Properties(declared.LogicalID)
	if err == nil {
		props, err = (&value.Revealer{Fetch: s.fetch}).Reveal(props)
	}
	if err != nil {
		return err
	}
	kind, m := catalog.Lookup(declared.Type), newMade(s.cloud, cloudControl, declared.Type, props)
	m.Stack, m.LogicalID, s.resources[declared.LogicalID] = stack, declared.LogicalID, m
	if name := kind.GenerateName(stack, m.LogicalID, m.Token[:12], props); name != "" {
		m.Properties, m.Generated = value.With(props, name, kind.NamePath()...), true
	}
	if declared.DeletionPolicy == "Snapshot" && snapshot.Supported(m.Type, props) {
		m.FinalSnapshot = "final-" + m.Token
	}
	route := "cloud control"
	switch p := sdk[m.Type]; {
	case kind.Nested:
		passed, _ := props["Parameters"].(value.Object)
		m.ID = stack + "-" + m.LogicalID
		m.Attributes, err = s.tree(tree.Nested[m.LogicalID], s.cloud, m.ID, passed)
		return err
	case kind.Custom:
		m.Provider, route = simulation.Handlers(), "custom"
	case p != nil && !slices.Contains(s.sandbox.StandIn(), m.Type) && (len(p.Gaps(props)) == 0 || !kind.CloudControl || kind.SDKOnly):
		m.Provider, route = p, "sdk"
	}
	s.made = append(s.made, m)
	s.routes[route]++
	return m.live()
}

// rehearse deploys and destroys an assembly, and counts its resources by route.
func rehearse(t *testing.T, dir string, options sandbox.Options) map[string]int {
	a := must(assembly.OpenDir(dir))
	defer func() { _ = a.Close() }()
	r := &rehearsal{sandbox: start(t, options), exports: value.Object{}, done: map[*assembly.Stack]bool{}, routes: map[string]int{}}
	for _, stack := range a.Stacks {
		if err := r.stack(stack); err != nil {
			t.Fatal(err)
		}
	}
	for _, m := range slices.Backward(r.made) {
		if err := m.destroy(); err != nil {
			t.Errorf("%s (%s): %v", m.Type, m.LogicalID, err)
		}
	}
	return r.routes
}

func testdata(t *testing.T, path ...string) string {
	root := os.Getenv("STACKRUN_TESTDATA")
	if root == "" {
		t.Skip("set STACKRUN_TESTDATA to rehearse the assemblies of real apps")
	}
	return filepath.Join(root, filepath.Join(path...))
}

func TestWorkloadsRunOnTheirSDKProviders(t *testing.T) {
	for _, name := range []string{"wide", "chain", "serverless", "multi"} {
		t.Run(name, func(t *testing.T) {
			routes := rehearse(t, testdata(t, "workloads", name), sandbox.Options{Simulate: name == "multi"}) // it reads an outside secret
			equal(t, "routes", fmt.Sprint(slices.Collect(maps.Keys(routes))), "[sdk]")
		})
	}
}

func TestRealAssembliesCanBeRehearsed(t *testing.T) {
	manifests := must(filepath.Glob(testdata(t, "corpus", "assemblies", "*", "manifest.json")))
	if len(manifests) == 0 {
		t.Fatal("there are no assemblies")
	}
	total := map[string]int{}
	for _, manifest := range manifests {
		t.Run(filepath.Base(filepath.Dir(manifest)), func(t *testing.T) {
			for route, n := range rehearse(t, filepath.Dir(manifest), sandbox.Options{Simulate: true}) {
				total[route] += n
			}
		})
	}
	t.Logf("%d assemblies; resources by route: %v", len(manifests), total)
}
