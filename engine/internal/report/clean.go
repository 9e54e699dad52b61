// Package report shows plans and runs to people: as terminal text, Markdown and HTML.
// Names and values come from users, and come out as text in every form.
package report

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/stackrun/stackrun/events"
)

// Clean makes text safe to print as part of one line. Whatever could move the cursor,
// start a new line, reorder text or hide in it is spelled out, as \x1b or \n.
func Clean(s string) string {
	s = strings.ToValidUTF8(s, "\uFFFD")
	if !strings.ContainsFunc(s, invisible) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if invisible(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func invisible(r rune) bool {
	if r <= unicode.MaxASCII {
		return unicode.IsControl(r)
	}
	// Emoji and several scripts need the two joiners.
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) && !unicode.Is(unicode.Join_Control, r)
}

// Shorten cuts out the middle, since names and ARNs differ at both ends.
func Shorten(s string, limit int) string {
	runes := []rune(s)
	if len(runes) <= limit {
		return s
	}
	tail := limit / 3
	return string(runes[:limit-tail-1]) + "…" + string(runes[len(runes)-tail:])
}

// Spaced joins the parts that are not empty.
func Spaced(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

// style is an SGR parameter.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	purple style = "35"
	cyan   style = "36"
	alarm  style = "1;31"
)

type span struct {
	style style
	text  string
}

// printer is the one way to a terminal, so that all text passes through Clean.
type printer struct {
	out      *bufio.Writer
	colour   bool
	accounts Accounts
	leaving  departures
}

func newPrinter(w io.Writer, colour bool) printer {
	return printer{out: bufio.NewWriter(w), colour: colour}
}

// among gives a printer that knows these accounts' aliases.
func (p printer) among(accounts Accounts) printer {
	p.accounts = accounts
	return p
}

// line prints the spans that are not empty, a space apart.
func (p printer) line(depth int, spans ...span) {
	parts := make([]string, len(spans))
	for i, s := range spans {
		parts[i] = Clean(s.text)
		if p.colour && s.style != plain && s.text != "" {
			parts[i] = "\x1b[" + string(s.style) + "m" + parts[i] + "\x1b[0m"
		}
	}
	_, _ = fmt.Fprintln(p.out, strings.Repeat("  ", depth)+Spaced(" ", parts...))
}

// flush drops the error: a closed terminal leaves nobody to tell.
func (p printer) flush() { _ = p.out.Flush() }

func (p printer) problems(label span, problems []events.Problem) {
	for _, problem := range problems {
		p.line(0)
		p.problem(label, problem)
	}
}

func (p printer) problem(label span, problem events.Problem) {
	p.line(0, label, span{dim, "[" + problem.Code + "]"}, span{bold, p.accounts.place(problem)})
	for text := range strings.Lines(problem.Message) {
		p.line(1, span{dim, "│"}, span{plain, strings.TrimRight(text, "\r\n")})
	}
	if problem.Next != "" {
		p.line(1, span{bold, "Next:"}, span{plain, Hint(problem.Next, problem.Account)})
	}
}

var (
	errorLabel   = span{alarm, "Error"}
	warningLabel = span{yellow, "Warning"}
)
