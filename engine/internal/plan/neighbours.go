package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// neighbours is the outside as one stack sees it: stacks planned before it answer with
// what they will hold. It notes what the stack reads, and makes it wait for that.
type neighbours struct {
	Outside
	s *stack
}

// read notes a read under the names that the template gives, which have references in the place of secrets.
func (n neighbours) read(found Found, read state.Read) {
	if found.Source.Name == "" {
		return
	}
	read.SourceStack, read.SourceRegion = cmp.Or(read.SourceStack, found.Source.Name), found.Source.Region
	if !slices.ContainsFunc(n.s.reads, read.Same) {
		n.s.reads, n.s.readFrom = append(n.s.reads, read), append(n.s.readFrom, found.Source)
		n.s.root.producers = append(n.s.root.producers, found.Source)
	}
}

func (n neighbours) Export(region, name string) (found Found, err error) {
	plain, err := n.s.Facts.Reveal(region, name)
	if err != nil {
		return found, err
	}
	if producer := n.s.exports[[2]string{region, plain}]; producer != nil {
		found = Found{Value: producer.exported[plain], Source: producer.id}
		n.s.outside.Frozen.setExporter(region, name, producer.id)
		n.await(producer, producer.last)
	} else if found, err = n.Outside.Export(region, name); err != nil {
		if slices.ContainsFunc(n.s.root.producers, func(id state.ID) bool { return n.s.stacks[id] != nil && n.s.stacks[id].failed }) {
			return Found{Value: value.Unknown{}}, nil // the producer's own error is the cause
		}
		return found, err
	}
	n.read(found, state.Read{ExportName: name})
	return found, nil
}

func (n neighbours) StackOutput(o template.StackOutput) (found Found, err error) {
	plain, err := RevealOutput(n.s.Facts, o)
	if err != nil {
		return found, err
	}
	inAccount := o.RoleARN == "" || o.Account() == n.s.app.Account
	switch producer := n.s.stacks[state.ID{Name: plain.Stack, Region: o.Region}]; {
	case producer == nil || !inAccount:
		found, err = n.Outside.StackOutput(o)
	case producer.failed:
		return Found{Value: value.Unknown{}}, nil
	case producer.outputs[plain.Output] == nil:
		return found, MissingOutput(o)
	default:
		found = Found{Value: producer.outputs[plain.Output], Source: producer.id}
		n.await(producer, producer.last)
	}
	if err == nil {
		n.read(found, state.Read{SourceStack: o.Stack, OutputName: o.Output})
	}
	return found, err
}

// await makes what is being evaluated wait for a step of a stack that was planned before.
func (n neighbours) await(producer *stack, node *Node) {
	if producer.root == n.s.root {
		n.s.reading.Follows(node)
	} else if !slices.Contains(n.s.root.producers, producer.root.id) {
		n.s.root.producers = append(n.s.root.producers, producer.root.id)
	}
}

// writer is a step that puts an SSM parameter, or a custom resource that might.
type writer struct {
	stack *stack
	node  *Node
	value any // the parameter's value, or the custom resource's properties as text
}

// noteWriter remembers a resource with a step, if later readers of SSM must allow for it.
func (s *stack) noteWriter(t *catalog.Type, props value.Object, f *outcome) {
	if f.record != nil && f.unknown == nil {
		props = f.record.Named(props)
	}
	if name, v, ok := t.PublishesSSM(props); ok {
		s.written[[2]string{s.id.Region, name}] = writer{s, f.node, v}
	} else if t.Custom && f.unknown != nil {
		s.handlers = append(s.handlers, writer{s, f.node, strings.ReplaceAll(value.JSON(props), `\`, "")})
	}
}

// SSM allows for parameters that the run itself writes. A custom resource that names one may
// write it: that is how the CDK carries a reference into another region.
func (n neighbours) SSM(region, name string) (Found, error) {
	if w, ok := n.s.written[[2]string{region, name}]; ok {
		n.await(w.stack, w.node)
		n.s.outside.Frozen.thawSSM(region, name)
		return Found{Value: w.value}, nil
	}
	found, err := n.Outside.SSM(region, name)
	missing := err != nil
	for _, w := range n.s.handlers {
		namesIt := strings.Contains(w.value.(string), `"`+name+`"`)
		mayWriteIt := namesIt && (missing || slices.Contains(n.s.root.producers, w.stack.root.id))
		if mayWriteIt && !found.Secure {
			n.await(w.stack, w.node)
			n.s.outside.Frozen.thawSSM(region, name)
			found, err = Found{Value: value.Unknown{Maybe: !missing}}, nil
		}
	}
	return found, err
}
