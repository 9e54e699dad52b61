package template

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// awsCase is a template with what CloudFormation made of it.
type awsCase struct {
	Env                        struct{ Account, Region, StackName string }
	Template                   json.RawMessage
	Parameters, Outputs, SSM   value.Object
	Properties, JSONProperties map[string]value.Object
	Resources                  []string
	UncheckedOutputs           []string
	Error                      bool
}

// deployed stands for AWS once the case's resources exist.
type deployed struct {
	outside
	c     *awsCase
	scope *Scope
}

func (d *deployed) instance(id string) (*catalog.Type, catalog.Instance, error) {
	kind := catalog.Lookup(value.Get(d.scope.declared, id, "Type").(string))
	props, err := d.scope.Properties(id)
	name := cmp.Or(kind.IdentifierFrom(props), id)
	if given, ok := value.Get(props, kind.NamePath()...).(string); ok {
		name = given
	}
	arn := fmt.Sprintf("arn:aws:%s:%s:%s:%s", strings.ToLower(strings.Split(kind.Name, "::")[1]), d.c.Env.Region, d.c.Env.Account, name)
	return kind, catalog.Instance{ID: name, Properties: props, Attributes: value.Object{"Arn": arn}}, err
}

func (d *deployed) Ref(id string) (any, error) {
	kind, in, err := d.instance(id)
	return kind.Ref(in), err
}

func (d *deployed) GetAtt(id, attribute string) (any, error) {
	kind, in, err := d.instance(id)
	v, _ := kind.Attribute(in, attribute)
	return v, err
}

func (d *deployed) SSM(name string) (any, bool, error) {
	if v, ok := d.c.SSM[name]; ok {
		return v, false, nil
	}
	return nil, false, fault.New("NOT_FOUND", "", "SSM has no %s", name)
}

func (c *awsCase) deploy() (resources map[string]value.Object, outputs value.Object, err error) {
	t, err := Parse("template", c.Template)
	if err != nil {
		return nil, nil, err
	}
	env := &deployed{c: c}
	if env.scope, err = Bind(t, Identity{Account: c.Env.Account, Region: c.Env.Region, Stack: c.Env.StackName}, c.Parameters, env); err != nil {
		return nil, nil, err
	}
	resources, outputs = map[string]value.Object{}, value.Object{}
	for _, r := range env.scope.Resources() {
		if resources[r.LogicalID], err = env.scope.Properties(r.LogicalID); err != nil {
			return nil, nil, err
		}
	}
	list, err := env.scope.Outputs()
	for _, output := range list {
		outputs[output.Name] = output.Value
	}
	return resources, outputs, err
}

func (c *awsCase) check(t *testing.T) {
	resources, outputs, err := c.deploy()
	if c.Error != (err != nil) || c.Error && (!fault.Coded(err) || fault.Is(err, fault.LookupFailed)) {
		t.Fatalf("got %v; AWS fails: %v", err, c.Error)
	}
	if c.Error {
		t.Log(err)
		return
	}
	if got := value.Without(outputs, c.UncheckedOutputs...); !value.Equal(got, c.Outputs) {
		t.Errorf("outputs: got %v, want %v", got, c.Outputs)
	}
	if got := value.Keys(resources); c.Resources != nil && !slices.Equal(got, slices.Sorted(slices.Values(c.Resources))) {
		t.Errorf("resources: got %v, want %v", got, c.Resources)
	}
	for id, want := range c.Properties {
		for key := range want {
			if got := resources[id][key]; !value.Alike(got, want[key]) {
				t.Errorf("%s.%s: got %v, want %v", id, key, got, want[key])
			}
		}
	}
	for id, want := range c.JSONProperties {
		for key := range want {
			var got any
			if text, _ := resources[id][key].(string); value.Decode([]byte(text), &got) != nil || !value.Equal(got, want[key]) {
				t.Errorf("%s.%s: got %s, want %v", id, key, text, want[key])
			}
		}
	}
}

func TestIntrinsicsGiveAWSsAnswers(t *testing.T) {
	root := os.Getenv("STACKRUN_TESTDATA")
	if root == "" {
		t.Skip("set STACKRUN_TESTDATA to run the cases taken from AWS")
	}
	files, err := filepath.Glob(filepath.Join(root, "corpus", "intrinsics", "*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases in %s: %v", root, err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			var c awsCase
			data, err := os.ReadFile(file)
			if err == nil {
				err = value.Decode(data, &c)
			}
			if err != nil {
				t.Fatal(err)
			}
			c.check(t)
		})
	}
}
