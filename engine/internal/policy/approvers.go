package policy

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/stackrun/stackrun/events"
)

// An approver is named by the id of a Slack member or user group, or by the ARN of an IAM user or role.
var (
	slackID = regexp.MustCompile(`^[UWS][A-Z0-9]{2,}$`)
	iamARN  = regexp.MustCompile(`^arn:aws[a-z-]*:iam::\d{12}:(user|role)/[\w+=,.@/*-]+$`)
)

// IsSlackID reports whether an approver is a Slack member or group.
func IsSlackID(approver string) bool { return slackID.MatchString(approver) }

// NamesCaller reports whether an approver stands for the identity that STS gives as caller.
// A role stands for its sessions, whose ARNs lack its path.
func NamesCaller(approver, caller string) bool {
	named, err := arn.Parse(approver)
	if err != nil {
		return false
	}
	actual, err := arn.Parse(caller)
	if err != nil || actual.Partition != named.Partition || actual.AccountID != named.AccountID {
		return false
	}
	session, isSession := strings.CutPrefix(actual.Resource, "assumed-role/")
	if !isSession {
		return fits(named.Resource, actual.Resource)
	}
	role, _, _ := strings.Cut(session, "/")
	return strings.HasPrefix(named.Resource, "role/") && fits(path.Base(named.Resource), role)
}

// Outstanding gives the reasons of a gate that still need a person, after some approvals. The gate may be nil.
func Outstanding(gate *events.Gate, approvals []events.Decision) []events.GateReason {
	if gate == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(gate.Reasons), func(reason events.GateReason) bool {
		answered := slices.ContainsFunc(approvals, func(d events.Decision) bool { return Answers(d, reason) })
		return reason.Effect != events.Ask || answered
	})
}

// Answers reports whether a decision is by someone whom a reason accepts.
func Answers(d events.Decision, reason events.GateReason) bool {
	isListed := func(name string) bool { return slices.Contains(reason.Approvers, name) }
	return len(reason.Approvers) == 0 || slices.ContainsFunc(strings.Fields(d.As), isListed)
}
