package catalog

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	jsonata "github.com/blues/jsonata-go"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// transform is an entry of a schema's propertyTransform: JSONata expressions, any of which
// gives the form in which AWS stores a template's value. A form may be a regular expression.
type transform struct {
	path         []string
	alternatives []string
}

// corrections mends the schemas of security group rules, which would have it that ICMP types mean nothing.
var corrections = strings.NewReplacer("['imcp', 'tcp', 'udp', 'imcp']", "['icmp', 'tcp', 'udp', 'icmpv6']")

func newTransforms(byPointer map[string]string) map[string]*transform {
	all := make(map[string]*transform, len(byPointer))
	for pointer, source := range byPointer {
		path := paths([]string{pointer})[0]
		all[strings.Join(path, "/")] = &transform{path, strings.Split(corrections.Replace(source), "$OR")}
	}
	return all
}

// forms gives what AWS may store for a member of parent. Some expressions name properties
// from the resource's root, and others from the object that holds the member.
func (tr *transform) forms(root, parent value.Object) []any {
	scope := value.Object{}
	maps.Copy(scope, root)
	maps.Copy(scope, parent)
	input := []byte(value.JSON(value.MapObject(scope, func(leaf any) any {
		if !value.Known(leaf) || value.HasHidden(leaf) {
			return nil
		}
		return leaf
	})))
	var forms []any
	for _, source := range tr.alternatives {
		// An expression fails on values that it was not written for, and then states no form.
		if form, err := evaluate(source, input); err == nil {
			forms = append(forms, form)
		}
	}
	return forms
}

// evaluating serializes the library, whose built-in functions share state.
var evaluating sync.Mutex

func evaluate(source string, input json.RawMessage) (form any, err error) {
	evaluating.Lock()
	defer evaluating.Unlock()
	defer func() { // the library reflects on its input
		if cause := recover(); cause != nil {
			err = fmt.Errorf("evaluating %q: %v", source, cause)
		}
	}()
	expression, err := jsonata.Compile(source)
	if err != nil {
		return nil, err
	}
	output, err := expression.EvalBytes(input)
	if err != nil {
		return nil, err
	}
	err = value.Decode(output, &form)
	return form, err
}

// matches reports whether a form, read as a regular expression, covers a stored text.
func matches(form, stored any) bool {
	pattern, isPattern := form.(string)
	text, isText := stored.(string)
	if !isPattern || !isText {
		return false
	}
	matched, err := regexp.MatchString("^(?:"+pattern+")$", text)
	return err == nil && matched
}

// ReadsBackAs reports whether stored is what AWS makes of a template's value, by the type's
// schema. The value is the member of parent that the path ends in, and root is all properties.
func (t *Type) ReadsBackAs(root, parent value.Object, path []string, stored any) bool {
	tr := t.transforms[strings.Join(path, "/")]
	return tr != nil && slices.ContainsFunc(tr.forms(root, parent), func(form any) bool {
		return value.Alike(form, stored) || matches(form, stored)
	})
}

// SpelledLike is props with each value that only spells its counterpart in recorded
// differently, by the type's schema, replaced by that counterpart.
func (t *Type) SpelledLike(recorded, props value.Object) value.Object {
	for _, path := range value.Keys(t.transforms) {
		tr := t.transforms[path]
		props, _ = tr.respell(props, recorded, props, tr.path).(value.Object)
	}
	return props
}

func (tr *transform) respell(root value.Object, recorded, desired any, path []string) any {
	if len(path) == 0 || value.Equal(recorded, desired) {
		return desired
	}
	switch desired := desired.(type) {
	case []any:
		old, _ := recorded.([]any)
		out := slices.Clone(desired)
		for i := range min(len(old), len(out)) {
			out[i] = tr.respell(root, old[i], out[i], path[1:])
		}
		return out
	case value.Object:
		key, old := path[0], value.Get(recorded, path[0])
		switch {
		case old == nil || desired[key] == nil:
		case len(path) > 1:
			return value.With(desired, tr.respell(root, old, desired[key], path[1:]), key)
		case tr.sameValue(root, desired, key, old):
			return value.With(desired, old, key)
		}
	}
	return desired
}

// sameValue reports whether a member of parent could be other instead, with no difference to AWS.
//
// It is stricter than ReadsBackAs. A constant, or a pattern such as "any key's ARN" or "8.0.*",
// excuses what AWS fills in, and must not hide that a template names another key or version.
func (tr *transform) sameValue(root, parent value.Object, key string, other any) bool {
	a, isScalar := plainText(parent[key])
	b, otherIsScalar := plainText(other)
	if !isScalar || !otherIsScalar || a == b {
		return false
	}
	formsOf := func(v any) []any {
		if slices.Contains(tr.path, "*") { // an expression cannot reach one item from the root
			return tr.forms(root, value.With(parent, v, key))
		}
		return tr.forms(value.With(root, v, tr.path...), value.With(parent, v, key))
	}
	formsOfA, formsOfB, constants := formsOf(parent[key]), formsOf(other), formsOf("an unrelated value")
	has := func(forms []any, v any) bool {
		return slices.ContainsFunc(forms, func(form any) bool { return value.Alike(form, v) })
	}
	storesAs := func(written string, forms []any, stored string) bool {
		looksLikeItsARN := strings.HasPrefix(stored, "arn:") && strings.HasSuffix(stored, "/"+written)
		isItsARN := looksLikeItsARN && slices.ContainsFunc(forms, func(form any) bool { return matches(form, stored) })
		return isItsARN || has(forms, stored) && !has(constants, stored)
	}
	sameButForCase := strings.EqualFold(a, b) && slices.ContainsFunc(formsOfA, func(form any) bool {
		return has(formsOfB, form) && !has(constants, form)
	})
	return sameButForCase || storesAs(a, formsOfA, b) || storesAs(b, formsOfB, a)
}

// plainText is a scalar's text, unless it is unknown or secret.
func plainText(v any) (string, bool) {
	text, ok := value.Text(v)
	return text, ok && !value.HasSecret(v)
}
