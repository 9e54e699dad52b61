package report

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/events"
)

const (
	markdownBytes    = 60_000 // GitHub takes 65,536 characters in a comment
	markdownList     = 4_000  // bytes for each list above the diff
	markdownGains    = 16_000 // and for that of the permissions gained
	markdownBlocking = 36_000 // and for that of what blocks an export, whose plan has few other lists
	markdownAccounts = 6_000  // and for that of the accounts
	markdownGrant    = 1_000  // characters of one permission
)

var markdownRoom = map[Topic]int{Gained: markdownGains, Blocking: markdownBlocking}

// Markdown prints a plan as a pull request comment. It says what it had to leave out.
func Markdown(w io.Writer, plan *events.Plan) {
	var b strings.Builder
	stacks, accounts := plan.All(), Accounts(plan.Accounts)
	counts, leaving := Counts(stacks...), departuresIn(stacks)
	b.WriteString(Spaced(" ", "### stackrun plan", planScope(plan)) + ": " + counts + "\n")
	list := func(heading string, n, room int, line func(int) string) (complete bool) {
		if n == 0 {
			return true
		}
		b.WriteString("\n" + heading)
		for i, start := 0, b.Len(); i < n; i++ {
			text := "- " + line(i) + "\n"
			if b.Len()-start+len(text) > room {
				fmt.Fprintf(&b, "- and %d more\n", n-i)
				return false
			}
			b.WriteString(text)
		}
		return true
	}
	list("", len(stacks), markdownList, func(i int) string {
		return code(Spaced(" ", stacks[i].Stack, accounts.where(stacks[i].Region, stacks[i].Account))) + ": " + leaving.counts(stacks[i])
	})
	list(fmt.Sprintf("**Accounts (%d)**\n\n", len(accounts)), len(accounts), markdownAccounts, func(i int) string { return code(accounts[i].String()) })
	bakes := Bakes(plan)
	list("**Bake**\n\n", len(bakes), markdownList, func(i int) string { return code(bakes[i]) })
	allPermissions := true
	for _, c := range Concerns(plan) {
		heading := fmt.Sprintf("**%s (%d)**\n\n", c.Topic, len(c.Items))
		if c.Topic == DataLoss || c.Topic == Blocking {
			heading = "⚠️ " + heading
		}
		room := cmp.Or(markdownRoom[c.Topic], markdownList)
		complete := list(heading, len(c.Items), room, func(i int) string { return markdownItem(c.Items[i]) })
		if c.Topic == Gained || c.Topic == Lost {
			allPermissions = allPermissions && complete && !slices.ContainsFunc(c.Items, hasLongGrant)
		}
		if c.Note != "" {
			b.WriteString("\n" + c.Note + "\n")
		}
	}
	list(fmt.Sprintf("**Warnings (%d)**\n\n", len(plan.Warnings)), len(plan.Warnings), markdownList, func(i int) string {
		w := plan.Warnings[i]
		w.Next = Hint(w.Next, w.Account)
		w.Stack, w.Resource, w.Account = Place(w), "", accounts.Of(w.Account).String()
		return code(w.Error())
	})
	b.WriteString(markdownSides(stacks, accounts, min(markdownGains, markdownBytes-b.Len())))
	if counts != noChanges {
		b.WriteString(fencedDiff(plan, markdownBytes-b.Len(), !allPermissions))
	}
	if plan.Digest != "" {
		b.WriteString("\nPlan digest: " + code(plan.Digest) + "\n")
	}
	_, _ = io.WriteString(w, b.String())
}

func hasLongGrant(item Item) bool {
	return slices.ContainsFunc(item.Grants, func(g Grant) bool { return len(g.Text) > markdownGrant })
}

// markdownItem is a line, and under a principal one more for each of its permissions.
func markdownItem(item Item) string {
	if len(item.Grants) == 0 {
		return Spaced(": ", Spaced(" ", code(item.Title()), parenthesised(code(item.Type))), code(item.Detail))
	}
	text := code(item.Title())
	for _, g := range item.Grants {
		text += "\n  - "
		if slices.Contains(gravestFirst, g.Breadth) && g.Breadth != "" {
			text += "**" + g.Label() + ":** "
		}
		text += codeWithin(g.Text, markdownGrant)
	}
	return text
}

func fencedDiff(plan *events.Plan, room int, withPermissions bool) string {
	var text, body strings.Builder
	p := newDiff(newPrinter(&text, false), plan)
	p.inline = withPermissions
	for _, s := range plan.Stacks {
		p.stack(0, s)
	}
	p.flush()
	omitted := 0
	for line := range strings.Lines(text.String()) {
		// Diff highlighting reads the first column. With a mark or a heading there, or four
		// spaces, no line can close the fence.
		rest := strings.TrimLeft(line, " ")
		indent := line[:len(line)-len(rest)]
		mark, rest, _ := strings.Cut(rest, " ")
		if first, ok := diffMarks[mark]; ok {
			line = first + indent + rest
		}
		if omitted > 0 || body.Len()+len(line) > room {
			omitted++
			continue
		}
		body.WriteString(line)
	}
	note := ""
	if p.leftOut {
		note = "`stackrun diff` with " + leftOutNote + "\n\n"
	}
	if omitted > 0 {
		note += "Left out: " + Plural(omitted, "more line") + ". `stackrun diff` prints them all.\n\n"
	}
	return "\n<details><summary>Diff</summary>\n\n```diff\n" + body.String() + "```\n\n" + note + "</details>\n"
}

var diffMarks = map[string]string{"+": "+", "-": "-", "~": "!", "±": "!", "✗": "-"}

var backticks = regexp.MustCompile("`+")

// code makes a code span, the only place where GitHub reads no markup, mention or link.
func code(s string) string { return codeWithin(s, 400) }

func codeWithin(s string, limit int) string {
	if s == "" {
		return ""
	}
	s = Shorten(Clean(s), limit)
	longest := 0
	for _, run := range backticks.FindAllString(s, -1) {
		longest = max(longest, len(run))
	}
	if longest > 0 {
		s = " " + s + " "
	}
	fence := strings.Repeat("`", longest+1)
	return fence + s + fence
}
