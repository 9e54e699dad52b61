package cfn

import (
	"bytes"
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// document is a template that can be edited and written again in its own form.
type document interface {
	// resources lists the logical ids.
	resources() []string
	// get gives the text at a path below a resource. A function, as anything else, is "?".
	get(logicalID string, path ...string) string
	// set puts a text there. An empty one removes the key.
	set(text, logicalID string, path ...string)
	encode() ([]byte, error)
}

var errNoResources = errors.New("it has no Resources")

func parse(body string) (document, error) {
	var object value.Object
	if value.Decode([]byte(body), &object) == nil {
		if _, ok := object["Resources"].(value.Object); !ok {
			return nil, errNoResources
		}
		return &jsonDocument{object}, nil
	}
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(body), &root); err != nil {
		return nil, err
	}
	if len(root.Content) == 0 || member(root.Content[0], "Resources") == nil {
		return nil, errNoResources
	}
	return yamlDocument{&root}, nil
}

type jsonDocument struct{ root value.Object }

func (d *jsonDocument) resources() []string { return value.Keys(d.root["Resources"].(value.Object)) }

func (d *jsonDocument) get(logicalID string, path ...string) string {
	switch v := value.Get(value.Get(d.root, "Resources", logicalID), path...).(type) {
	case nil:
		return ""
	case string:
		return v
	}
	return "?"
}

func (d *jsonDocument) set(text, logicalID string, path ...string) {
	last := len(path) - 1
	parent, ok := value.Get(value.Get(d.root, "Resources", logicalID), path[:last]...).(value.Object)
	if !ok {
		return
	}
	if text == "" {
		delete(parent, path[last])
	} else {
		parent[path[last]] = text
	}
}

func (d *jsonDocument) encode() ([]byte, error) { return []byte(value.JSON(d.root)), nil }

// yamlDocument keeps the tree of nodes, so that tags such as !Ref and the spelling of scalars survive.
type yamlDocument struct{ root *yaml.Node }

func keyIndex(mapping *yaml.Node, key string) int {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return -1
	}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

func member(node *yaml.Node, path ...string) *yaml.Node {
	for _, key := range path {
		i := keyIndex(node, key)
		if i < 0 {
			return nil
		}
		node = node.Content[i+1]
	}
	return node
}

func (d yamlDocument) resource(logicalID string) *yaml.Node {
	return member(d.root.Content[0], "Resources", logicalID)
}

func (d yamlDocument) resources() []string {
	var ids []string
	for pair := range slices.Chunk(member(d.root.Content[0], "Resources").Content, 2) {
		ids = append(ids, pair[0].Value)
	}
	return ids
}

func (d yamlDocument) get(logicalID string, path ...string) string {
	switch node := member(d.resource(logicalID), path...); {
	case node == nil:
		return ""
	case node.Kind == yaml.ScalarNode && node.Tag == "!!str":
		return node.Value
	}
	return "?"
}

func (d yamlDocument) set(text, logicalID string, path ...string) {
	last := len(path) - 1
	parent := member(d.resource(logicalID), path[:last]...)
	if parent == nil || parent.Kind != yaml.MappingNode {
		return
	}
	if i := keyIndex(parent, path[last]); i >= 0 {
		parent.Content = slices.Delete(parent.Content, i, i+2)
	}
	if text != "" {
		parent.Content = append(parent.Content, textNode(path[last]), textNode(text))
	}
}

func textNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// quoteBlocks has block scalars written in quotes. The encoder can change the line breaks of a block.
func quoteBlocks(node *yaml.Node) {
	if blocks := yaml.LiteralStyle | yaml.FoldedStyle; node.Style&blocks != 0 {
		node.Style = node.Style&^blocks | yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteBlocks(child)
	}
}

func (d yamlDocument) encode() ([]byte, error) {
	quoteBlocks(d.root)
	var out bytes.Buffer
	e := yaml.NewEncoder(&out)
	e.SetIndent(2)
	err := errors.Join(e.Encode(d.root), e.Close())
	return out.Bytes(), err
}
