package report

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/construct"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// nameOf is a row's name under its stack's heading.
func nameOf(c *events.Change) string { return cmp.Or(c.ConstructPath, c.LogicalID) }

// byPath lists a stack's rows so that those of one construct stand together. Rows without a path keep their order.
func byPath(s events.StackPlan) []*events.Change {
	rows := make([]*events.Change, len(s.Changes))
	for i := range s.Changes {
		rows[i] = &s.Changes[i]
	}
	slices.SortStableFunc(rows, func(a, b *events.Change) int { return cmp.Compare(a.ConstructPath+"/", b.ConstructPath+"/") })
	return rows
}

// OperationName is the stack and resource of an operation.
func OperationName(op events.Operation) string {
	return construct.Qualified(op.Stack, op.LogicalID, op.ConstructPath)
}

// Place is the stack and resource that a problem names.
func Place(p events.Problem) string { return construct.Qualified(p.Stack, p.Resource, p.ConstructPath) }

// names has the paths within their stacks of a plan's resources, by logical id. One id has one path in
// whichever stack, as it follows from that.
type names map[string]string

func namesIn(stacks []events.StackPlan) names {
	n := names{}
	for _, s := range stacks {
		for _, c := range s.Changes {
			if c.ConstructPath != "" {
				n[c.LogicalID] = construct.Inner(c.ConstructPath)
			}
		}
	}
	return n
}

// source matches the start of a value that comes from a resource, as in ${Bucket.Arn}.
var source = regexp.MustCompile(`\$\{[A-Za-z0-9]+`)

// in spells the resources that a text refers to by their paths.
func (n names) in(text string) string {
	return source.ReplaceAllStringFunc(text, func(match string) string { return "${" + n.of(match[2:]) })
}

// inProperty does so in the new values that are not known yet. Any other text is the user's, and stays as it is.
func (n names) inProperty(p events.PropertyChange) events.PropertyChange {
	v, _ := decode(p.New)
	if v == nil || !source.Match(p.New) {
		return p
	}
	p.New = json.RawMessage(value.JSON(value.Map(v, func(leaf any) any {
		if text, _ := leaf.(string); strings.HasSuffix(text, " (known after apply)") {
			return n.in(text)
		}
		return leaf
	})))
	return p
}

func (n names) of(logicalID string) string { return cmp.Or(n[logicalID], logicalID) }

// generatedOutput matches the outputs by which the CDK passes a value to another stack, and their export names.
var generatedOutput = regexp.MustCompile(`(^|:)(Publish|Exports)Output(Ref|FnGetAtt)[A-Za-z0-9]*[0-9A-F]{8}$`)

// ownOutputs lists the names of the outputs that the app's author wrote, sorted.
func ownOutputs(s events.StackResult) []string {
	return slices.DeleteFunc(value.Keys(s.Outputs), generatedOutput.MatchString)
}

// isGenerated reports whether a change only adds or drops such an output.
func isGenerated(output events.PropertyChange) bool {
	return generatedOutput.MatchString(output.Path) && (output.Old == nil || output.New == nil)
}

func generatedSummary(n int) string {
	return Plural(n, "output") + " that the CDK generated for other stacks"
}
