package scrub

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// rewrite is a stack with references in the place of the secrets that the unit knows.
func (u *unit) rewrite(stack *state.Stack) *state.Stack {
	out := stack.Clone()
	for logicalID, r := range stack.Resources {
		out.Resources[logicalID] = u.record(logicalID, r)
	}
	for i, orphan := range stack.Orphans {
		out.Orphans[i].State = u.record(orphan.LogicalID, orphan.State)
	}
	for _, records := range []map[string]*state.Record{out.Own.Leftovers, out.Own.Pending} {
		for key, r := range records {
			records[key] = u.record(r.Own.LogicalID, r)
		}
	}
	out.Outputs = value.Object{}
	for key, v := range stack.Outputs {
		m := u.outputs[key]
		w := rewriter{unit: u, own: m.own, known: m.own}
		if m.value == nil || template.HasGap(m.value) {
			w.known = slices.Concat(w.own, u.secrets)
		}
		out.Outputs[key] = w.walk(v, m.value)
	}
	out.Imports, out.OutputReads = slices.Clone(stack.Imports), slices.Clone(stack.OutputReads)
	for i, r := range out.Imports {
		out.Imports[i] = u.recorded(r)
	}
	for i, r := range out.OutputReads {
		out.OutputReads[i] = u.recorded(r)
	}
	return out
}

func (u *unit) record(logicalID string, r *state.Record) *state.Record {
	m, child := u.resources[logicalID], u.child(logicalID)
	mayHoldSecret := len(u.secrets) > 0 || value.HasHidden(m.value) || child != nil
	if r == nil || !mayHoldSecret {
		return r
	}
	w := rewriter{unit: u, own: m.own, known: slices.Concat(m.own, u.secrets)}
	out := r.Copy()
	out.Properties = w.object(r.Properties, m.value)
	out.Observed = w.object(r.Observed, m.value)
	out.Attributes = w.object(r.Attributes, m.value)
	out.Own.Attempted = w.object(r.Own.Attempted, m.value)
	for _, key := range r.Facts().Replaces(r.Properties, out.Properties) {
		// The next deploy would put back what the template itself says, and here that means a new resource.
		written := value.Get(m.value, key)
		if !value.HasSecret(written) && value.Alike(r.Properties[key], written) {
			restoreProperty(out, r, key)
		}
	}
	if child != nil {
		for key, v := range r.Attributes {
			if output, ok := strings.CutPrefix(key, plan.OutputPrefix); ok {
				out.Attributes[key] = child.alignedCopy(output, v)
			}
		}
	}
	return out
}

// restoreProperty undoes the rewrite of a property, and of its copies in the record.
func restoreProperty(rewritten, original *state.Record, key string) {
	restore := func(to, from value.Object) {
		if value.Alike(from[key], original.Properties[key]) {
			to[key] = from[key]
		}
	}
	restore(rewritten.Properties, original.Properties)
	restore(rewritten.Observed, original.Observed)
	restore(rewritten.Attributes, original.Attributes)
}

// child is the nested stack of a row, if it is being examined.
func (u *unit) child(logicalID string) *unit {
	for _, c := range u.children {
		if c.id == u.id.Child(logicalID) && c.sketched() {
			return c
		}
	}
	return nil
}

// alignedCopy gives a parent's copy of an output the form that the output has now, if both are one value.
func (u *unit) alignedCopy(output string, copied any) any {
	outputs := u.after.Outputs
	switch {
	case onlySecrets(copied):
		return copied
	case outputs[output] == value.Mask:
		return value.Mask
	case value.Equal(copied, outputs[output]):
		return copied
	}
	for _, name := range append([]string{output}, value.Keys(outputs)...) {
		if value.HasSecret(outputs[name]) && value.Equal(u.revealed(copied), u.revealed(outputs[name])) {
			return outputs[name]
		}
	}
	return copied
}

// revealed is a value as AWS received it, and Unknown where a secret cannot be fetched.
func (u *unit) revealed(v any) any {
	return value.Map(v, func(leaf any) any {
		text, _ := leaf.(string)
		if !value.HasReference(text) {
			return leaf
		}
		if plain, ok := u.reveal(u.id.Region, text); ok {
			return plain
		}
		return value.Unknown{}
	})
}

// recorded rewrites the names of a recorded read. An import's producer stays: a destroy goes by it.
func (u *unit) recorded(r state.Read) state.Read {
	var written read
	if i := slices.IndexFunc(u.reads, func(m templateRead) bool { return m.is(r) }); i >= 0 {
		written = u.reads[i].written
	}
	w := rewriter{unit: u, known: u.secrets}
	if r.ExportName != "" {
		r.ExportName = w.text(r.ExportName, written.export)
	} else {
		r.SourceStack, r.OutputName = w.text(r.SourceStack, written.Stack), w.text(r.OutputName, written.Output)
	}
	return r
}

func (m templateRead) is(r state.Read) bool {
	return r.Source() == m.source && r.ExportName == m.plain.export && r.OutputName == m.plain.Output
}

// rewriter rewrites the stored values of one resource or output.
type rewriter struct {
	*unit
	own   secrets // those that its own part of the template refers to
	known secrets // those that are searched for
}

func (w rewriter) object(stored value.Object, model any) value.Object {
	if stored == nil {
		return nil
	}
	out := make(value.Object, len(stored))
	for key, member := range stored {
		out[key] = w.walk(member, value.Get(model, key))
	}
	return out
}

func (w rewriter) walk(stored, model any) any {
	if _, secret := model.(value.Hidden); secret && w.masking && !onlySecrets(stored) {
		return value.Mask
	}
	switch stored := stored.(type) {
	case value.Object:
		return w.object(stored, model)
	case []any:
		out, paired := make([]any, len(stored)), counterparts(stored, model)
		for i, item := range stored {
			out[i] = w.walk(item, paired[i])
		}
		return out
	}
	written, _ := model.(string)
	text, ok := value.Text(stored)
	if _, isString := stored.(string); isString {
		return w.text(text, written)
	}
	if placed := w.place(text, written); ok && placed != text {
		return placed
	}
	return stored
}

// onlySecrets reports whether a value is nothing but masks and references.
func onlySecrets(v any) bool {
	return !value.Any(v, func(leaf any) bool {
		text, _ := value.Text(leaf)
		return text != value.Mask && token.ReplaceAllString(text, "") != ""
	})
}

// counterparts gives each item of a stored list its counterpart: the one with its Name or Key, or in
// lists of one length whose items have neither, the one in its place.
func counterparts(stored []any, model any) []any {
	paired := make([]any, len(stored))
	written, _ := model.([]any)
	if !value.HasSecret(written) {
		return paired
	}
	named := map[string]any{}
	for _, item := range written {
		if _, twice := named[label(item)]; twice {
			named[label(item)] = nil
		} else {
			named[label(item)] = item
		}
	}
	for i, item := range stored {
		name := label(item)
		if name != "" && named[name] != nil {
			paired[i] = named[name]
		} else if len(written) == len(stored) && (label(written[i]) == "" || label(written[i]) == name) {
			paired[i] = written[i]
		}
	}
	return paired
}

func label(item any) string {
	for _, key := range []string{"Name", "Key"} {
		if text, ok := value.Get(item, key).(string); ok {
			return key + "=" + text
		}
	}
	return ""
}

// text rewrites one stored text. written is its counterpart.
func (w rewriter) text(stored, written string) string {
	if stored == value.Mask {
		return stored
	}
	stored = w.place(stored, written)
	known := w.known
	if len(w.own) > 1 && value.HasReference(written) { // the leaf's own spellings go first
		known = append(w.own.referredToIn(written), known...)
	}
	for _, s := range w.own { // a secret that is not searched for still counts as a whole value
		if !s.searchable() && s.plain == stored && stored != written {
			return s.reference
		}
	}
	return known.replace(stored)
}

// place gives a stored text the references of its counterpart, if it is that with their current values.
func (w rewriter) place(stored, written string) string {
	if !value.HasReference(written) || value.HasReference(stored) {
		return stored
	}
	if !template.HasGap(written) {
		if plain, ok := w.reveal(w.id.Region, written); ok && plain == stored {
			return written
		}
		return stored
	}
	return w.placeAroundGaps(stored, written)
}

// placeAroundGaps is place for a counterpart with gaps, each of which matches any text.
func (w rewriter) placeAroundGaps(stored, written string) string {
	var found []match
	pattern, last := "^", 0
	for _, span := range value.ReferenceSpans(written) {
		plain, ok := w.reveal(w.id.Region, written[span[0]:span[1]])
		if !ok {
			return stored
		}
		pattern += wildcards(written[last:span[0]]) + "(" + regexp.QuoteMeta(plain) + ")"
		found = append(found, match{with: written[span[0]:span[1]]})
		last = span[1]
	}
	shape, err := regexp.Compile(pattern + wildcards(written[last:]) + "$")
	if err != nil || !shape.MatchString(stored) {
		return stored
	}
	at := shape.FindStringSubmatchIndex(stored)
	for i := range found {
		found[i].from, found[i].to = at[2*i+2], at[2*i+3]
	}
	return splice(stored, found)
}
