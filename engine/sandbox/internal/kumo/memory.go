package kumo

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/partition"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

type doc = value.Object

// kept is what kumo would forget about one resource.
type kept struct {
	shown    doc // laid over kumo's description; nil hides a field
	settings map[string]doc
	tags     map[string]string
}

// kind says, as data where it can, what to remember about a service's resources.
type kind struct {
	// address sets the call's name, and for a REST service its op.
	address func(*call)
	// probe is a call that fails if the resource does not exist.
	probe func(*call) *wire.Response
	// special answers what the tables cannot express, or returns nil.
	special func(*call) *wire.Response

	create, remove string
	updates        []string
	// describe folds a successful create or update into what is shown.
	describe func(k *call, shown doc)
	// views maps an operation to the field of its answer that describes one resource or a
	// list. Each description names its resource in the field id, or is the call's own.
	views map[string]string
	id    string
	// The resources elsewhere that go with this one: their service, and the property naming it.
	children [2]string

	settings []setting
	tagging  tagging
}

// setting is a sub-configuration that is stored by one call and given back by another.
type setting struct {
	put, get, remove string
	// show turns the stored request, nil if there is none, into the answer. By default it is the answer.
	show func(k *call, stored doc) doc
	// absent is the error code for reading one that is not set, if that is an error.
	absent string
}

// call is a request being served by a kind.
type call struct {
	*wire.Request
	cloud    *Cloud
	kind     *kind
	in       doc
	op, name string
	variant  string // tells apart several settings of one kind, such as a function's qualifiers
}

func (d *kind) serve(c *Cloud, r *wire.Request) *wire.Response {
	c.mu.Lock()
	defer c.mu.Unlock()
	k := &call{Request: r.Copy(), cloud: c, kind: d, in: r.Fields(), op: r.Operation}
	d.address(k)
	if d.special != nil {
		if answer := d.special(k); answer != nil {
			return answer
		}
	}
	if slices.Contains([]string{d.tagging.add, d.tagging.remove, d.tagging.list}, k.op) {
		return k.ifExists(k.tag)
	}
	for _, s := range d.settings {
		if slices.Contains([]string{s.put, s.get, s.remove}, k.op) {
			return k.ifExists(func() *wire.Response { return k.set(s) })
		}
	}
	return k.pass()
}

// pass gives the call to kumo, remembers its effect, and completes the answer.
func (k *call) pass() *wire.Response {
	d := k.kind
	fresh := k.op == d.create && !d.probe(k).OK() // some creates succeed on what exists
	answer := k.cloud.raw(k.Request)
	if !answer.OK() {
		return answer
	}
	if fresh {
		k.forget()
		k.addTags()
	}
	if d.describe != nil && (fresh || slices.Contains(d.updates, k.op)) {
		d.describe(k, k.kept().shown)
	}
	if field, ok := d.views[k.op]; ok {
		out := answer.Fields()
		k.overlay(map[bool]any{true: out, false: out[field]}[field == ""])
		answer.Body = wire.Marshal(out)
	}
	if k.op == d.remove {
		k.forget()
	}
	return answer
}

func (k *call) overlay(view any) {
	switch view := view.(type) {
	case []any:
		for _, item := range view {
			k.overlay(item)
		}
	case doc:
		maps.Copy(view, k.keptOf(cmp.Or(text(view[k.kind.id]), k.name)).shown)
		maps.DeleteFunc(view, func(_ string, v any) bool { return v == nil })
	}
}

func (k *call) set(s setting) *wire.Response {
	settings, slot := k.kept().settings, s.put+k.variant
	if k.op == s.put {
		settings[slot] = k.in
	}
	stored := settings[slot]
	if stored == nil && s.absent != "" {
		return k.Fail(http.StatusNotFound, s.absent, "%s has no such configuration", k.name)
	}
	if k.op == s.remove {
		delete(settings, slot)
		return k.done()
	}
	if s.show != nil {
		stored = s.show(k, stored)
	}
	if k.Protocol != wire.Query {
		return wire.Reply(with(stored))
	}
	var elements string
	for name, v := range stored {
		elements += wire.Tags(name, text(v))
	}
	return k.Result(elements)
}

func (k *call) ifExists(then func() *wire.Response) *wire.Response {
	if answer := k.kind.probe(k); !answer.OK() {
		return answer
	}
	return then()
}

// ask makes another call to kumo.
func (k *call) ask(operation string, fields doc) *wire.Response {
	return k.cloud.raw(k.As(operation, fields))
}

// resend makes kumo see the changes made to the call's fields.
func (k *call) resend() { k.Request = k.As(k.Operation, k.in) }

func (k *call) done() *wire.Response {
	if k.Protocol == wire.Query {
		return k.Result("")
	}
	return wire.Reply(doc{})
}

func (k *call) key(name string) string {
	if k.Service == "iam" {
		return "iam " + name
	}
	return k.Service + " " + k.Region + " " + name
}

func (k *call) kept() *kept { return k.keptOf(k.name) }

func (k *call) keptOf(name string) *kept { return k.cloud.keep(k.key(name)) }

func (c *Cloud) keep(key string) *kept {
	if c.memory[key] == nil {
		c.memory[key] = &kept{shown: doc{}, settings: map[string]doc{}, tags: map[string]string{}}
	}
	return c.memory[key]
}

// held gives, in order of name, the resources that live only in memory under a prefix.
func (k *call) held(prefix string) []doc {
	var keys []string
	for key, m := range k.cloud.memory {
		if rest, ok := strings.CutPrefix(key, k.key(prefix)); ok && !strings.Contains(rest, "/") && len(m.shown) > 0 {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	list := []doc{}
	for _, key := range keys {
		list = append(list, k.cloud.memory[key].shown)
	}
	return list
}

// probeMemory is the probe for resources that live only in memory.
func probeMemory(status int, code string) func(*call) *wire.Response {
	return func(k *call) *wire.Response {
		if len(k.kept().shown) == 0 {
			return k.Fail(status, code, "%s does not exist", k.name)
		}
		return wire.Reply(k.kept().shown)
	}
}

func (k *call) forget() {
	delete(k.cloud.memory, k.key(k.name))
	if service, property := k.kind.children[0], k.kind.children[1]; service != "" && k.op == k.kind.remove {
		k.cloud.elsewhere.Cascade(k.Region, service, property, k.name)
	}
}

// first is the first of these fields that the call has.
func (k *call) first(fields ...string) string {
	for _, field := range fields {
		if s := text(k.in[field]); s != "" {
			return s
		}
	}
	return ""
}

// show copies those of the fields that the call has.
func (k *call) show(shown doc, fields ...string) {
	for _, field := range fields {
		if v, ok := k.in[field]; ok {
			shown[field] = v
		}
	}
}

func (k *call) arn(resource string) string {
	name, _ := partition.Of(k.Region)
	return strings.Join([]string{"arn", name, k.Service, k.Region, k.cloud.account, resource}, ":")
}

// with merges objects into a new one; later ones win.
func with(docs ...doc) doc {
	out := doc{}
	for _, d := range docs {
		maps.Copy(out, d)
	}
	return out
}

func text(v any) string {
	s, _ := v.(string)
	return s
}

func object(v any) doc {
	d, _ := v.(doc)
	return d
}

func list(v any) []any {
	l, _ := v.([]any)
	return l
}

// after is what follows the last separator, or all of s.
func after(s, separator string) string {
	if i := strings.LastIndex(s, separator); i >= 0 {
		return s[i+len(separator):]
	}
	return s
}
