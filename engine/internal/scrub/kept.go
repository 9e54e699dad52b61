package scrub

import (
	"encoding/json"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const keptVersion = 1

// kept is a Source as a file. It holds no NoEcho value.
type kept struct {
	Version    int          `json:"version"`
	Parameters value.Object `json:"parameters,omitempty"`
	Needs      []state.ID   `json:"needs,omitempty"`
	// Templates has each once, after its nested stacks'. The last is the top-level stack's.
	Templates []keptTemplate `json:"templates"`
}

type keptTemplate struct {
	Template json.RawMessage `json:"template"`
	Nested   map[string]int  `json:"nested,omitempty"`
}

// Encode is the source as it is kept for the nightly scrub.
func (s *Source) Encode() []byte {
	file := kept{Version: keptVersion, Parameters: withheld(s.Tree.Template, s.Parameters), Needs: s.Needs}
	file.add(s.Tree, map[*assembly.Tree]int{})
	return []byte(value.JSON(file))
}

// add appends a tree's templates, and gives the number of its top one.
func (k *kept) add(tree *assembly.Tree, numbers map[*assembly.Tree]int) int {
	if n, ok := numbers[tree]; ok {
		return n
	}
	t := keptTemplate{Template: tree.Template.Redacted(), Nested: map[string]int{}}
	if len(tree.Nested) > 0 {
		var doc value.Object
		_ = value.Decode(t.Template, &doc) // it has just been encoded
		for _, row := range value.Keys(tree.Nested) {
			t.Nested[row] = k.add(tree.Nested[row], numbers)
			properties, _ := value.Get(doc, "Resources", row, "Properties").(value.Object)
			if params, ok := properties["Parameters"].(value.Object); ok {
				properties["Parameters"] = withheld(tree.Nested[row].Template, params)
			}
		}
		t.Template = []byte(value.JSON(doc))
	}
	numbers[tree] = len(k.Templates)
	k.Templates = append(k.Templates, t)
	return numbers[tree]
}

// withheld masks the values that are written out for a template's NoEcho parameters.
func withheld(t *template.Template, params value.Object) value.Object {
	out := value.Object{}
	for name, v := range params {
		_, computed := v.(value.Object)
		literal := !computed && !slices.ContainsFunc(texts(v), value.HasReference)
		if literal && t.Withholds(name, v) {
			v = value.Mask
		}
		out[name] = v
	}
	return out
}

// Decode reads what Encode wrote. If there is nothing to read, the source has a refusal.
func Decode(id state.ID, data []byte) *Source {
	refuse := func(why string) *Source {
		const next = "Run `stackrun scrub` on it with its assembly and without --dry-run, or deploy it, even with no change."
		return &Source{ID: id, Refusal: fault.New(fault.ScrubNoTemplates, next, "%s", why)}
	}
	if len(data) == 0 {
		return refuse("no deploy, import or scrub has kept its templates")
	}
	var file kept
	err := value.Decode(data, &file)
	if err != nil || len(file.Templates) == 0 || file.Version != keptVersion {
		return refuse("its kept templates are damaged, or from a newer stackrun")
	}
	var trees []*assembly.Tree
	for _, t := range file.Templates {
		parsed, err := template.Parse("templates.json", t.Template)
		if err != nil {
			return refuse("its kept templates are damaged: " + fault.List(err, "")[0].Message)
		}
		tree := &assembly.Tree{Template: parsed, Nested: map[string]*assembly.Tree{}}
		for row, n := range t.Nested {
			if n < 0 || n >= len(trees) {
				return refuse("its kept templates do not form a tree")
			}
			tree.Nested[row] = trees[n]
		}
		trees = append(trees, tree)
	}
	return &Source{ID: id, Tree: trees[len(trees)-1], Parameters: value.MapObject(file.Parameters, hideMask), Needs: file.Needs}
}
