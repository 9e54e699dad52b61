package compare

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// isPolicy reports whether an object is a document in IAM's language. WAF's rules have a Statement too, without an Effect.
func isPolicy(o value.Object) bool {
	return slices.ContainsFunc(items(o["Statement"]), func(s any) bool { return value.Get(s, "Effect") != nil })
}

// policy compares two documents as sets of statements.
func (w *walker) policy(at place, want, got value.Object) any {
	if want == nil && !w.judgesUndeclared(at) {
		return nil
	}
	at.plain = true
	start := w.mark()
	out := value.Without(want, "Statement")
	if want == nil {
		out = value.Without(got, "Statement")
	}
	// The Id means nothing, and some services make one up.
	if want != nil && got != nil && version(want) != version(got) {
		out["Version"] = w.differ(at.at("Version"), version(want), version(got))
	}
	statements := w.statements(at.at("Statement").at("*"), items(want["Statement"]), items(got["Statement"]))
	switch {
	case !w.differsSince(start):
		return orNil(want)
	case len(statements) == 0:
		return nil
	}
	return value.With(out, statements, "Statement")
}

func version(policy value.Object) string {
	if text, isText := policy["Version"].(string); isText {
		return text
	}
	return "2008-10-17"
}

func (w *walker) statements(at place, want, got []any) []any {
	held, wanted := map[string]bool{}, map[string]bool{}
	for _, s := range want {
		wanted[statementKey(s)] = true
	}
	var extra, out []any
	for _, s := range got {
		key := statementKey(s)
		if !wanted[key] && !held[key] {
			extra = append(extra, s)
		}
		held[key] = true
	}
	var secretElements []string
	for _, s := range want {
		secret, opaque := elementsWith(s, value.HasSecret), elementsWith(s, isOpaque)
		secretElements = append(secretElements, secret...)
		if held[statementKey(s)] {
			out = append(out, s)
		} else if i := indexBeside(opaque, s, extra); i >= 0 {
			w.skipElements(at, opaque, secret)
			out, extra = append(out, s), slices.Delete(extra, i, i+1)
		} else if kept := w.differ(at, s, nil); kept != nil {
			out = append(out, kept)
		}
	}
	secretElements = slices.Compact(slices.Sorted(slices.Values(secretElements)))
	for _, s := range extra {
		if added := w.differ(at, nil, withHidden(s, secretElements)); added != nil {
			out = append(out, added)
		}
	}
	return out
}

// isOpaque reports whether an element of a statement may come back as something that cannot be told from it: a secret
// that was rotated since, or the canonical user that S3 turns into an ARN.
func isOpaque(element any) bool {
	return value.HasSecret(value.Unhide(element)) || value.Get(element, "CanonicalUser") != nil
}

func elementsWith(statement any, has func(any) bool) []string {
	fields, _ := statement.(value.Object)
	return slices.DeleteFunc(value.Keys(fields), func(name string) bool { return !has(fields[name]) })
}

// indexBeside finds the statement that differs from want only in these elements, and does not open them to anyone.
func indexBeside(elements []string, want any, got []any) int {
	if len(elements) == 0 {
		return -1
	}
	rest := func(s any) string {
		fields, _ := s.(value.Object)
		return statementKey(value.Without(fields, elements...))
	}
	key := rest(want)
	return slices.IndexFunc(got, func(s any) bool {
		isOpened := func(name string) bool {
			return value.Get(s, name) == nil || hasWildcard(value.Get(s, name)) && !hasWildcard(value.Get(want, name))
		}
		return !slices.ContainsFunc(elements, isOpened) && rest(s) == key
	})
}

func hasWildcard(v any) bool { return value.Any(v, func(leaf any) bool { return leaf == "*" }) }

func (w *walker) skipElements(at place, elements, secret []string) {
	for _, name := range elements {
		why := events.BlindUnread
		if slices.Contains(secret, name) {
			why = events.BlindSecret
		}
		w.skip(at.at(name).path, why)
	}
}

// withHidden hides the elements of a statement in which the template's statements have secrets.
func withHidden(statement any, elements []string) any {
	fields, ok := statement.(value.Object)
	if !ok {
		return statement
	}
	for _, name := range elements {
		if fields[name] != nil && fields[name] != "*" {
			fields = value.With(fields, hidden(fields[name]), name)
		}
	}
	return fields
}

// statementKey is equal for statements that differ only in their spelling.
func statementKey(statement any) string {
	fields, ok := value.Unhide(statement).(value.Object)
	if !ok {
		return value.JSON(value.Unhide(statement))
	}
	key := value.Object{}
	for name, element := range fields {
		switch name {
		case "Action", "NotAction":
			put(key, name, textSet(element, strings.ToLower))
		case "Principal", "NotPrincipal":
			put(key, name, principals(element))
		case "Condition":
			put(key, name, conditions(element))
		default:
			put(key, name, textSet(element, nil))
		}
	}
	if fields["Sid"] == "" {
		delete(key, "Sid")
	}
	return value.JSON(key)
}

// textSet is one text or a list of them as a sorted list, or nil if there is none.
func textSet(v any, spell func(string) string) any {
	var texts []string
	for _, item := range items(v) {
		text, isScalar := value.Text(item)
		if !isScalar {
			text = value.JSON(item)
		}
		if spell != nil {
			text = spell(text)
		}
		texts = append(texts, text)
	}
	if texts == nil {
		return nil
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

var accountRoot = regexp.MustCompile(`^arn:[\w-]+:iam::(\d{12}):root$`)

func principals(v any) any {
	kinds, byKind := v.(value.Object)
	if !byKind {
		kinds = value.Object{"AWS": v}
	}
	out := value.Object{}
	for kind, names := range kinds {
		put(out, kind, textSet(names, func(name string) string {
			if kind == "Service" {
				return strings.ToLower(name)
			}
			return accountRoot.ReplaceAllString(name, "$1")
		}))
	}
	return out
}

func conditions(v any) any {
	operators, ok := v.(value.Object)
	if !ok {
		return v
	}
	out := value.Object{}
	for operator, tests := range operators {
		byKey, ok := tests.(value.Object)
		if !ok {
			out[operator] = tests
		}
		for key, values := range byKey {
			out[operator+" "+strings.ToLower(key)] = textSet(values, nil)
		}
	}
	if len(out) == 0 {
		return nil
	}
	return out
}
