package formation

import (
	"cmp"
	"html"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// form is the parameters of a call, or of one member of a list in it.
type form struct{ url.Values }

func (f form) flag(name string) bool { return f.Get(name) == "true" }
func (f form) token() string         { return f.Get("ClientRequestToken") }

// items gives the structures of a list, as in "Tags.member", or the entries of a map.
func (f form) items(name string) []form {
	byNumber := map[string]url.Values{}
	for key, values := range f.Values {
		if rest, ok := strings.CutPrefix(key, name+"."); ok {
			number, field, _ := strings.Cut(rest, ".")
			if byNumber[number] == nil {
				byNumber[number] = url.Values{}
			}
			byNumber[number][field] = values
		}
	}
	items := make([]form, len(byNumber))
	for i := range items {
		items[i] = form{byNumber[strconv.Itoa(i+1)]}
	}
	return items
}

func (f form) texts(name string) (texts []string) {
	for _, item := range f.items(name + ".member") {
		texts = append(texts, item.Get(""))
	}
	return texts
}

func (f form) pairs(name, key, val string) map[string]string {
	pairs := map[string]string{}
	for _, item := range f.items(name) {
		pairs[item.Get(key)] = item.Get(val)
	}
	return pairs
}

// fields writes XML elements from pairs of name and text, and leaves out the empty ones.
func fields(pairs ...string) (out string) {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			out += wire.Tags(pairs[i], pairs[i+1])
		}
	}
	return out
}

func list[T any](name string, items []T, member func(T) string) string {
	var out strings.Builder
	for _, item := range items {
		out.WriteString(wire.Nest("member", member(item)))
	}
	return wire.Nest(name, out.String())
}

func texts(name string, items []string) string { return list(name, items, html.EscapeString) }

// page is the part of a list that the call's NextToken asks for.
func page[T any](in form, name string, items []T, member func(T) string) (string, error) {
	from, err := strconv.Atoi(cmp.Or(in.Get("NextToken"), "0"))
	if err != nil || from < 0 || from > len(items) {
		return "", badValue.broken(in.Get("NextToken"), "nextToken")
	}
	to := min(from+pageSize, len(items))
	out := list(name, items[from:to], member)
	if to < len(items) {
		out += fields("NextToken", strconv.Itoa(to))
	}
	return out, nil
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000Z")
}

// bracketed is a list as CloudFormation's messages have it.
func bracketed(items []string) string { return "[" + strings.Join(items, ", ") + "]" }
