package report

import (
	"fmt"
	"strings"

	"github.com/stackrun/stackrun/events"
)

// kind is how a row is counted and drawn.
type kind int

const (
	created kind = iota
	updated
	replaced
	deleted
	forgotten // it leaves state, and stays in AWS
	imported
	moved
	exported  // CloudFormation imports it
	madeAgain // CloudFormation makes it again
	blocking  // it keeps its stack from being exported
)

var kinds = [...]struct {
	verb, mark string
	style      style
}{
	created:   {"create", "+", green},
	updated:   {"update", "~", yellow},
	replaced:  {"replace", "±", purple},
	deleted:   {"delete", "-", red},
	forgotten: {"forget", "-", cyan},
	imported:  {"import", "←", cyan},
	moved:     {"move", "→", cyan},
	exported:  {"export", "↑", cyan},
	madeAgain: {"remake", "±", purple},
	blocking:  {"blocking", "✗", alarm},
}

// label follows a count of such rows.
func (k kind) label() string {
	switch k {
	case madeAgain:
		return "to make again"
	case blocking:
		return "blocking"
	}
	return "to " + kinds[k].verb
}

func kindOf(c *events.Change) kind {
	switch {
	case c.ChangeType == events.Move:
		return moved
	case c.ChangeType == events.HandOver:
		return handoverKind(c.Handover)
	case c.ChangeType == events.Forget, c.ChangeType == events.Delete && c.Retained:
		return forgotten
	case c.ChangeType == events.Delete:
		return deleted
	case c.ChangeType == events.Adopt:
		return imported
	case c.Replacement != "":
		return replaced
	case c.ChangeType == events.Create:
		return created
	}
	return updated
}

const noChanges = "no changes"

// Counts sums up the stacks' own rows, as "2 to create, 1 to delete".
func Counts(stacks ...events.StackPlan) string {
	var n [len(kinds)]int
	outputs := 0
	for _, s := range stacks {
		for i := range s.Changes {
			n[kindOf(&s.Changes[i])]++
		}
		outputs += len(s.OutputChanges)
	}
	var parts []string
	for k, count := range n {
		parts = append(parts, counted(count, kind(k).label()))
	}
	if outputs > 0 {
		parts = append(parts, Plural(outputs, "output change"))
	}
	if text := Spaced(", ", parts...); text != "" {
		return text
	}
	return noChanges
}

func counted(n int, what string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%d %s", n, what)
}

// Plural is "1 stack" or "2 stacks".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

var routeNames = map[events.Route]string{events.SDK: "SDK", events.CloudControl: "CC", events.CloudFormation: "CloudFormation"}

func direction(c *events.Change) string {
	if c.FromRoute == "" || c.FromRoute == c.Route {
		return ""
	}
	return "[" + routeNames[c.FromRoute] + " → " + routeNames[c.Route] + "]"
}

func via(c *events.Change) string {
	if len(c.Gaps) == 0 {
		return viaCloudFormation(c)
	}
	return "[via CC API: " + strings.Join(c.Gaps, ", ") + "]"
}

func viaCloudFormation(c *events.Change) string {
	if c.RouteReason == "" {
		return ""
	}
	return "[via CloudFormation: " + c.RouteReason + "]"
}

var replacementWords = map[events.Replacement]string{
	events.Replaced:      "replaced",
	events.Recreated:     "deleted, then created again",
	events.IfIDChanges:   "replaced if the id changes",
	events.MayBeReplaced: "may be replaced",
	events.Restored:      "made again with its parent",
}

// fate says what the row's mark alone does not.
func fate(c *events.Change) string {
	text := replacementWords[c.Replacement]
	if c.Conditional {
		text = Spaced("; ", text, "only if a value known after apply differs")
	}
	return Spaced("; ", text, kept(c), movedFrom(c))
}

func kept(c *events.Change) string {
	switch {
	case c.Gone:
		return "gone from AWS already"
	case kindOf(c) == forgotten:
		return "stays in AWS"
	case !c.Retained:
		return ""
	}
	return "the old one stays in AWS"
}

// cause names the properties that force a replacement.
func cause(c *events.Change) string {
	var paths []string
	for _, p := range c.Properties {
		if p.RequiresReplacement {
			paths = append(paths, p.Path)
		}
	}
	if len(paths) == 0 {
		return ""
	}
	return "because of " + strings.Join(paths, ", ")
}

func hasRows(s events.StackPlan) bool { return len(s.Changes)+len(s.OutputChanges) > 0 }

func parenthesised(s string) string {
	if s == "" {
		return ""
	}
	return "(" + s + ")"
}

const consumerAdvice = "They keep the old values until their own next deploy. Work from leaf stacks towards the root."
