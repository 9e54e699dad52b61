package report

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/construct"
	"github.com/stackrun/stackrun/events"
)

// The CDK adds functions of its own to a stack, to serve custom resources. An uploader can give any resource
// such a name, so a name alone folds nothing: the row must be a plain create, and of its permissions only
// those are folded that let a function run and write its log.

// helperConstruct matches the ids of those functions. One of its groups is the helper's name.
var helperConstruct = regexp.MustCompile(`^(?:Custom::(\w+)CustomResourceProvider|Custom::(CDKBucketDeployment)[0-9A-F]{32}\w*|` +
	`(BucketNotificationsHandler|LogRetention|AWS)[0-9a-f]{32})$`)

var helperTypes = []string{"AWS::IAM::Role", "AWS::IAM::Policy", "AWS::Lambda::Function", "AWS::Logs::LogGroup"}

var routineOfRole = []string{"sts:AssumeRole for lambda.amazonaws.com", "AWS managed policy service-role/AWSLambdaBasicExecutionRole"}

// helperOf names the helper that a path lies in, or is empty.
func helperOf(path string) string {
	top, _, _ := strings.Cut(construct.Inner(path), "/")
	m := helperConstruct.FindStringSubmatch(top)
	switch {
	case m == nil:
		return ""
	case m[3] == "AWS":
		return "AwsCustomResource"
	}
	return m[1] + m[2] + m[3]
}

// isRoutine reports whether a permission of a helper's new resource is one that every function has.
func isRoutine(c *events.Change, p events.Permission) bool {
	helper := helperOf(c.ConstructPath)
	if helper == "" || kindOf(c) != created || p.Lost || slices.ContainsFunc(c.Permissions, isGrave) {
		return false
	}
	switch c.ResourceType {
	case "AWS::IAM::Role":
		return p.Principal == "" && slices.Contains(routineOfRole, p.Access)
	case "AWS::Lambda::Function": // a role that exists already may be allowed anything
		return p.Principal == "${"+p.Identity+".Arn}" && helperOf(p.IdentityPath) == helper
	}
	return false
}

// isGrave reports whether a permission is broader than any that the CDK gives its helpers.
func isGrave(p events.Permission) bool { return p.Breadth != "" && p.Breadth != events.AllResources }

// flagged has the rows that have a finding other than a change of access.
type flagged map[rowKey]bool

func flaggedIn(plan *events.Plan) flagged {
	f := flagged{}
	for _, finding := range plan.Findings {
		if finding.Kind != events.ChangesAccess {
			f[rowKey{finding.Account, finding.Stack, finding.Resource}] = true
		}
	}
	return f
}

// isPlainCreate reports whether the list of permissions says all that a reviewer must know of a row.
func (f flagged) isPlainCreate(s events.StackPlan, c *events.Change) bool {
	unexplained := c.Security && len(c.Gained)+len(c.Lost) == 0
	return kindOf(c) == created && c.DataLoss == "" && !unexplained && !f[keyOfRow(s, c)]
}

// folds reports whether a row may be counted among its stack's helpers, and not listed.
func (f flagged) folds(s events.StackPlan, c *events.Change) bool {
	helper := helperOf(c.ConstructPath)
	standsOut := func(p events.Permission) bool {
		isTheHelpers := p.Principal == "" || helperOf(p.IdentityPath) == helper
		return !isTheHelpers || isGrave(p)
	}
	return helper != "" && slices.Contains(helperTypes, c.ResourceType) && f.isPlainCreate(s, c) &&
		c.Note == "" && via(c) == "" && !slices.ContainsFunc(c.Permissions, standsOut)
}

// split parts a stack's rows into those to list and those to fold.
func (f flagged) split(s events.StackPlan) (listed, helpers []*events.Change) {
	for _, c := range byPath(s) {
		if f.folds(s, c) {
			helpers = append(helpers, c)
		} else {
			listed = append(listed, c)
		}
	}
	return listed, helpers
}

// helperSummary is "4 resources named as CDK helpers: LogRetention, S3AutoDeleteObjects".
func helperSummary(rows []*events.Change) string {
	helpers := make([]string, len(rows))
	for i, c := range rows {
		helpers[i] = helperOf(c.ConstructPath)
	}
	slices.Sort(helpers)
	return Plural(len(rows), "resource") + " named as CDK helpers: " + strings.Join(slices.Compact(helpers), ", ")
}
