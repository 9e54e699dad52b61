package scrub

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// shortest is the length from which a secret is searched for inside other text.
const shortest = 4

// secret is a reference, and the value that it has now.
type secret struct {
	reference, plain string
	// forms are the spellings of the value.
	forms []string
	// common says that it is a word which the template uses too, such as the user name postgres.
	common bool
}

func newSecret(reference, plain string) secret {
	return secret{reference: reference, plain: plain, forms: value.Spellings(plain)}
}

// searchable reports whether the value is searched for. Another would be found by chance.
func (s secret) searchable() bool { return !s.common && utf8.RuneCountInString(s.plain) >= shortest }

func (s secret) equals(other secret) bool {
	return s.reference == other.reference && s.plain == other.plain
}

// secrets are in order of preference: of two with one value, the first gives the reference.
type secrets []secret

func (all secrets) with(more ...secret) secrets {
	all = slices.Clip(all)
	for _, s := range more {
		if !slices.ContainsFunc(all, s.equals) {
			all = append(all, s)
		}
	}
	return all
}

// referredToIn gives the secrets whose references a text has.
func (all secrets) referredToIn(text string) secrets {
	return slices.DeleteFunc(slices.Clone(all), func(s secret) bool { return !strings.Contains(text, s.reference) })
}

// token matches a reference, or a delimiter of text that is still to be encoded.
var token = regexp.MustCompile(`\{\{(resolve:[^{}]*\}\}|base64:|:base64\}\})`)

// match is a range of a text, and what is to replace it.
type match struct {
	from, to int
	with     string
}

// matches finds a text wherever it does not lie in a reference, or cut one.
func matches(text, sought string, tokens [][]int) []match {
	var all []match
	for from := 0; ; from++ {
		i := strings.Index(text[from:], sought)
		if i < 0 {
			return all
		}
		from += i
		to := from + len(sought)
		if !cutsToken(from, to, tokens) {
			all = append(all, match{from: from, to: to})
			from = to - 1
		}
	}
}

// cutsToken reports whether a range overlaps a token, other than by holding all of it and more.
func cutsToken(from, to int, tokens [][]int) bool {
	return slices.ContainsFunc(tokens, func(t []int) bool {
		overlaps := from < t[1] && t[0] < to
		encloses := from <= t[0] && t[1] <= to && to-from > t[1]-t[0]
		return overlaps && !encloses
	})
}

func tokensOf(text string) [][]int {
	if !strings.Contains(text, "{{") {
		return nil
	}
	return token.FindAllStringIndex(text, -1)
}

// replace puts each searchable secret's reference in its place, longest first.
func (all secrets) replace(text string) string {
	var present secrets
	for _, s := range all {
		if s.searchable() && strings.Contains(text, s.plain) {
			present = append(present, s)
		}
	}
	slices.SortStableFunc(present, func(a, b secret) int { return cmp.Compare(len(b.plain), len(a.plain)) })
	for _, s := range present {
		found := matches(text, s.plain, tokensOf(text))
		for i := range found {
			found[i].with = s.reference
		}
		text = splice(text, found)
	}
	return text
}

func splice(text string, ordered []match) string {
	var out strings.Builder
	last := 0
	for _, m := range ordered {
		out.WriteString(text[last:m.from])
		out.WriteString(m.with)
		last = m.to
	}
	return out.String() + text[last:]
}

// in reports whether a text holds a searchable secret in any form, or is the Base64 of one that does.
func (all secrets) in(text string) bool {
	for _, s := range all {
		for _, form := range s.forms {
			if s.searchable() && strings.Contains(text, form) && len(matches(text, form, tokensOf(text))) > 0 {
				return true
			}
		}
	}
	if len(all) == 0 || len(text) < shortest {
		return false
	}
	decoded, err := base64.StdEncoding.DecodeString(text)
	return err == nil && all.in(string(decoded))
}

// within is in for each key and scalar of a value.
func (all secrets) within(v any) bool {
	switch v := v.(type) {
	case value.Object:
		for key, member := range v {
			if all.in(key) || all.within(member) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(v, all.within)
	case string:
		return all.in(v)
	}
	return false
}

// inFile is in for a file, which need not be JSON.
func (all secrets) inFile(data []byte) bool {
	var document any
	if value.Decode(data, &document) != nil {
		return all.in(string(data))
	}
	return all.within(document)
}

// redact masks the secrets in a text that users will see.
func (all secrets) redact(text string) string {
	var forms secrets
	for _, s := range all {
		for _, form := range s.forms {
			if s.searchable() && strings.Contains(text, form) {
				forms = append(forms, secret{reference: value.Mask, plain: form})
			}
		}
	}
	return forms.replace(text)
}
