package value

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"
)

// shortSecret is the length below which a secret matches too much to be searched for.
const shortSecret = 4

// Revealer turns stored values into what AWS must receive, and remembers what it revealed
// so that it can be kept out of what AWS answers. One serves one provider call.
type Revealer struct {
	Fetch func(Reference) (string, error)

	forms  map[string]bool // each spelling of each secret -> whether it is long enough to search for
	stored map[string]any  // a revealed leaf -> the leaf it came from
	err    error
}

// Reveal resolves every reference and Hidden leaf. One that cannot be fetched stays as it is written, beside the error.
func (r *Revealer) Reveal(o Object) (Object, error) {
	if r.forms == nil {
		r.forms, r.stored = map[string]bool{}, map[string]any{}
	}
	r.err = nil
	out := MapObject(o, r.leaf)
	return out, r.err
}

// remember notes a secret, also as a message or a document would quote it.
func (r *Revealer) remember(secret string) {
	if secret == "" {
		return
	}
	for _, form := range Spellings(secret) {
		r.forms[form] = r.forms[form] || len(secret) >= shortSecret
	}
}

func (r *Revealer) leaf(leaf any) any {
	var out any
	switch v := leaf.(type) {
	case Hidden:
		out = Map(v.plain, func(inner any) any {
			inner = r.leaf(inner)
			if s, ok := Text(inner); ok {
				r.remember(s)
			}
			return inner
		})
	case string:
		if !HasReference(v) {
			return v
		}
		out = r.text(v)
	default:
		return leaf
	}
	if s, ok := out.(string); ok && s != "" {
		// A reference wins over a Hidden leaf with its value, such as an older tool's plaintext.
		if _, referenced := r.stored[s].(string); !referenced {
			r.stored[s] = leaf
		}
	}
	return out
}

// text resolves the references in s, and encodes the spans that Base64 marked.
func (r *Revealer) text(s string) string {
	var out []byte
	var open []int // where each enclosing span's mark is in out
	last := 0
	for _, at := range spanToken.FindAllStringIndex(s, -1) {
		out, last = append(out, s[last:at[0]]...), at[1]
		switch token := s[at[0]:at[1]]; {
		case token == base64Open:
			open, out = append(open, len(out)), append(out, token...)
		case token != base64Close:
			out = append(out, r.reference(token)...)
		case len(open) == 0:
			out = append(out, token...)
		default:
			start := open[len(open)-1]
			encoded := base64.StdEncoding.EncodeToString(out[start+len(base64Open):])
			r.remember(encoded)
			open, out = open[:len(open)-1], append(out[:start], encoded...)
		}
	}
	return string(out) + s[last:]
}

func (r *Revealer) reference(text string) string {
	var secret string
	ref, err := ParseReference(text)
	if err == nil {
		secret, err = r.Fetch(ref)
	}
	if err != nil {
		r.err = cmp.Or(r.err, err)
		return text
	}
	r.remember(secret)
	return secret
}

// Redact masks everything revealed in a message, also where it is quoted or URL-encoded.
// Secrets that touch or overlap share one mask.
func (r *Revealer) Redact(message string) string {
	secret := make([]bool, len(message))
	for form := range r.forms {
		for from, marked := 0, 0; ; from++ {
			i := strings.Index(message[from:], form)
			if i < 0 {
				break
			}
			from += i
			for marked = max(marked, from); marked < from+len(form); marked++ {
				secret[marked] = true
			}
		}
	}
	var out strings.Builder
	for i, hide := range secret {
		if !hide {
			out.WriteByte(message[i])
		} else if i == 0 || !secret[i-1] {
			out.WriteString(Mask)
		}
	}
	return out.String()
}

// Conceal makes what AWS answered fit to store. A leaf that echoes a revealed one goes
// back to its stored form; one that merely contains a secret becomes Hidden.
func (r *Revealer) Conceal(o Object) Object {
	if len(r.forms) == 0 {
		return o
	}
	return MapObject(o, func(leaf any) any {
		switch v := leaf.(type) {
		case json.Number: // a secret of digits, which AWS took as a number
			if r.forms[v.String()] {
				return Hidden{v}
			}
		case string:
			if stored, ok := r.stored[v]; ok {
				return stored
			}
			for form, long := range r.forms {
				if v == form || long && strings.Contains(v, form) {
					return Hidden{v}
				}
			}
		}
		return leaf
	})
}
