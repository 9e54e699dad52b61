package catalog

import (
	"archive/zip"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/value"
)

//go:generate ../../../scripts/install-tool cfn-lint
//go:generate ../../../scripts/install-tool aws-service-spec
//go:generate go run ./gen ../../../.tools

//go:embed bundle.zip
var bundle string

var bundled = sync.OnceValue(indexBundle)

func indexBundle() map[string]*zip.File {
	archive, err := zip.NewReader(strings.NewReader(bundle), int64(len(bundle)))
	mustBeIntact(err)
	files := make(map[string]*zip.File, len(archive.File))
	for _, file := range archive.File {
		files[file.Name] = file
	}
	return files
}

func mustBeIntact(err error) {
	if err != nil {
		panic(fmt.Sprintf("the embedded catalog is damaged: %v", err))
	}
}

// facts is what the bundle knows beyond a type's schema.
type facts struct {
	ARN                string
	Ref                []string
	Attributes         map[string]bool
	TagProperty        string
	Security           bool
	SecurityProperties []string
}

// Names lists the bundled types, sorted.
func Names() []string { return value.Keys(bundled()) }

func (t *Type) loadBundled() {
	file := bundled()[t.Name]
	if file == nil {
		return
	}
	r, err := file.Open()
	mustBeIntact(err)
	var entry struct {
		facts
		Schema json.RawMessage
	}
	mustBeIntact(json.NewDecoder(r).Decode(&entry))
	mustBeIntact(r.Close())
	t.facts, t.ARN = entry.facts, entry.ARN
	mustBeIntact(t.load(entry.Schema))
}

// Schema is the type's schema as DescribeType gives it, or nil. The bundle's has the
// structure and the lists, without descriptions and constraints.
func (t *Type) Schema() []byte { return slices.Clone(t.document) }

// WithSchema is a copy of the type that follows the registry's schema. The hand-kept
// rules still outrank it.
func (t *Type) WithSchema(describeTypeSchema []byte) (*Type, error) {
	if t.Custom {
		return t, nil
	}
	live := *t
	if err := live.load(slices.Clone(describeTypeSchema)); err != nil {
		return nil, fmt.Errorf("the schema of %s: %w", t.Name, err)
	}
	// The registry's placeholder for a legacy type says less than the bundle.
	if !live.CloudControl && t.CloudControl && slices.Equal(live.Identifier, []string{"Id"}) {
		live.Identifier = t.Identifier
	}
	return &live, nil
}

func (t *Type) load(document []byte) error {
	var s struct {
		TypeName                        string
		Properties, Handlers            map[string]json.RawMessage
		Required, PrimaryIdentifier     []string
		ReadOnlyProperties              []string
		CreateOnlyProperties            []string
		WriteOnlyProperties             []string
		ConditionalCreateOnlyProperties []string
		ReplacementStrategy             string
		PropertyTransform               map[string]string
		Tagging                         struct {
			TagProperty  string
			TagUpdatable *bool
		}
	}
	if err := json.Unmarshal(document, &s); err != nil {
		return err
	}
	if s.TypeName != t.Name || s.Properties == nil {
		return fmt.Errorf("it describes %q, with %d properties", s.TypeName, len(s.Properties))
	}
	if !t.Known {
		t.facts.TagProperty = strings.TrimPrefix(s.Tagging.TagProperty, "/properties/")
	}
	t.Known, t.document, t.Required = true, document, s.Required
	t.CloudControl = s.Handlers["create"] != nil && s.Handlers["read"] != nil && s.Handlers["delete"] != nil
	t.immutable = t.CloudControl && s.Handlers["update"] == nil
	t.ReadOnly, t.CreateOnly = paths(s.ReadOnlyProperties), paths(s.CreateOnlyProperties)
	t.WriteOnly, t.conditional = paths(s.WriteOnlyProperties), paths(s.ConditionalCreateOnlyProperties)
	t.DeleteThenCreate = s.ReplacementStrategy == "delete_then_create"
	t.transforms = newTransforms(s.PropertyTransform)
	t.Identifier = nil
	for _, path := range paths(s.PrimaryIdentifier) {
		t.Identifier = append(t.Identifier, strings.Join(path, "."))
	}
	// A schema may call a name read-only because it is an attribute too.
	t.Properties = slices.DeleteFunc(value.Keys(s.Properties), func(name string) bool {
		return hasPath(t.ReadOnly, name) && name != namings[t.key].path
	})
	t.shapes = sync.OnceValue(func() *shapes { return parseShapes(document) })
	t.naming = t.findNaming()
	return nil
}

func paths(pointers []string) [][]string {
	var out [][]string
	for _, pointer := range pointers {
		out = append(out, strings.Split(strings.TrimPrefix(strings.TrimPrefix(pointer, "/"), "properties/"), "/"))
	}
	return out
}

func hasPath(paths [][]string, path ...string) bool {
	return slices.ContainsFunc(paths, func(p []string) bool { return slices.Equal(p, path) })
}
