package compare

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// member compares the member of an object that the place ends in. AWS may hold it in another form, which the schema states.
func (w *walker) member(at place, parent value.Object, got any) any {
	want, start := parent[at.path[len(at.path)-1]], w.mark()
	actual := w.value(at, want, got)
	if w.differsSince(start) && want != nil && w.Type.ReadsBackAs(w.rootFor(at), parent, at.path, got) {
		w.forget(start)
		return want
	}
	return actual
}

// rootFor is what a schema's expression may read of the resource. For each item of a list to read all would take quadratic time.
func (w *walker) rootFor(at place) value.Object {
	if at.item == nil {
		return w.Sent
	}
	return value.Without(w.Sent, at.path[0])
}

func (w *walker) value(at place, want, got any) any {
	setting := w.Type.Setting(at.path...)
	switch {
	case want == nil && (got == nil || setting.Chosen || setting.Moves):
		return nil
	case setting.Moves:
		w.skip(at.path, events.BlindManaged)
		return want
	case got == nil && w.Type.IsWriteOnly(at.path...):
		w.skip(at.path, events.BlindWriteOnly)
		return want
	case isSecret(want) || want != nil && isUnreadable(got):
		return w.secret(at, want, got)
	case w.isDefault(at, want, got), want == nil && w.wasChosenAtDeploy(at, got):
		return want
	case w.holdsTags(at, want, got):
		return w.tags(at, want, got)
	}
	wantDocument, wantIsText := document(want)
	gotDocument, gotIsText := document(got)
	// In a map, as of variables, a text is the user's own: AWS keeps it as it is, and its keys may be secret too.
	_, gotIsAnyText := value.Unhide(got).(string)
	isOwnText := gotIsAnyText && !isObject(want) && !w.Type.Declares(at.path...)
	if (wantIsText || gotIsText) && !isOwnText {
		return w.document(at, want, wantDocument, gotDocument, got)
	}
	return w.shaped(at, want, got)
}

// shaped compares by the kind of the two values.
func (w *walker) shaped(at place, want, got any) any {
	wantObject, wantIsObject := want.(value.Object)
	gotObject, gotIsObject := got.(value.Object)
	bothFitObjects := (wantIsObject || want == nil) && (gotIsObject || got == nil)
	switch {
	case bothFitObjects && (isPolicy(wantObject) || isPolicy(gotObject)):
		return w.policy(at, wantObject, gotObject)
	case bothFitObjects:
		return w.object(at, wantObject, gotObject)
	case isList(want) || isList(got):
		return w.list(at, want, got)
	case want == nil && !w.judgesUndeclared(at), w.sameScalar(at, want, got):
		return want
	}
	return w.differ(at, want, got)
}

func (w *walker) object(at place, want, got value.Object) any {
	out, start := value.Object{}, w.mark()
	for _, key := range value.Keys(want, got) {
		put(out, key, w.member(at.at(key), want, got[key]))
	}
	switch {
	case !w.differsSince(start):
		return orNil(want)
	case len(out) == 0:
		return nil
	}
	return out
}

// document compares two values of which at least one is JSON in a text. The result has the wanted one's form.
func (w *walker) document(at place, want, wantDocument, gotDocument, got any) any {
	if want == nil && !w.judgesUndeclared(at) {
		return nil
	}
	start := w.mark()
	at.closed = true
	actual := w.shaped(at, wantDocument, gotDocument)
	_, wantIsText := want.(string)

	switch {
	case !w.differsSince(start):
		return want
	case isSecret(got): // its parts must not be shown either
		w.forget(start)
		return w.differ(at, want, got)
	case !isObject(actual) || !wantIsText && want != nil:
		return actual
	case value.HasHidden(actual):
		return value.Hide(value.JSON(value.Unhide(actual)))
	}
	return value.JSON(actual)
}

// document parses a text that is a JSON object. Any other value stays as it is.
func document(v any) (parsed any, wasText bool) {
	if isSecret(v) {
		if inner, ok := value.Unhide(v).(string); ok && !isSecret(inner) {
			if parsed, wasText = document(inner); wasText {
				return parsed, true
			}
		}
		return v, false
	}
	var o value.Object
	if text, _ := v.(string); strings.HasPrefix(strings.TrimSpace(text), "{") && value.Decode([]byte(text), &o) == nil {
		return o, true
	}
	return v, false
}

// defaults lists what AWS is known to hold at a place unless told otherwise.
func (w *walker) defaults(at place) []any {
	if known := w.Type.Defaults(at.path...); known != nil || w.SDK {
		return known
	}
	if stated := w.Type.SchemaDefault(at.path...); stated != nil {
		return []any{stated}
	}
	return nil
}

// judgesUndeclared reports whether a value that nobody declared can be told from a default.
func (w *walker) judgesUndeclared(at place) bool { return at.closed || len(w.defaults(at)) > 0 }

// isDefault reports whether one side is absent, and the other says only what that means.
func (w *walker) isDefault(at place, want, got any) bool {
	if want != nil && got != nil {
		return false
	}
	present := got
	if got == nil {
		present = want
	}
	defaults := w.defaults(at)
	if slices.ContainsFunc(defaults, func(d any) bool { return w.fingerprint(at, d, true) == w.fingerprint(at, present, true) }) {
		return true
	}
	// An entry of a map is there or is not, whatever its value.
	text, isScalar := value.Text(present)
	isOff := isScalar && (text == "" || text == "0" || strings.EqualFold(text, "false")) && w.Type.Declares(at.path...)
	return isOff && (got == nil || len(defaults) == 0 || text == "")
}

// wasChosenAtDeploy reports whether AWS gave this very value as an attribute when the resource was deployed. A document does
// not count, as an update may have recorded a policy that someone had changed.
func (w *walker) wasChosenAtDeploy(at place, got any) bool {
	_, isDocument := document(got)
	_, isScalar := value.Text(got)
	return isScalar && !isDocument && (value.Alike(w.Attributes[at.String()], got) || value.Alike(value.Get(w.Attributes, at.path...), got))
}

func (w *walker) sameScalar(at place, want, got any) bool {
	a, wantIsScalar := w.spelling(at, want)
	b, gotIsScalar := w.spelling(at, got)
	_, wantIsText := want.(string)
	_, gotIsText := value.Unhide(got).(string)
	bothAreText := wantIsText && gotIsText
	return wantIsScalar && gotIsScalar && (a == b || !bothAreText && loosely(a) == loosely(b))
}

// spelling is a scalar's text, in the one spelling of its place.
func (w *walker) spelling(at place, v any) (string, bool) {
	text, isScalar := value.Text(value.Unhide(v))
	paths := [][]string{at.path}
	if last := len(at.path) - 1; at.path[last] == "*" {
		paths = append(paths, at.path[:last])
	}
	for _, path := range paths {
		setting := w.Type.Setting(path...)
		if setting.Spelling != nil {
			text = setting.Spelling(text)
		}
		if setting.Caseless {
			text = strings.ToLower(text)
		}
	}
	return text, isScalar
}

// loosely gives one text for all that spell one number or one boolean.
func loosely(text string) string {
	if whole, err := json.Number(text).Int64(); err == nil {
		return strconv.FormatInt(whole, 10)
	}
	if n, err := json.Number(text).Float64(); err == nil {
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return strings.ToLower(text)
}

func isList(v any) bool {
	_, ok := v.([]any)
	return ok
}

func isObject(v any) bool {
	_, ok := v.(value.Object)
	return ok
}

func sameKind(a, b any) bool { return isList(a) == isList(b) && isObject(a) == isObject(b) }

// items reads a value that may be one item or a list of them.
func items(v any) []any {
	if list, ok := v.([]any); ok || v == nil {
		return list
	}
	return []any{v}
}

// orNil keeps a nil object from becoming a value.
func orNil(o value.Object) any {
	if o == nil {
		return nil
	}
	return o
}
