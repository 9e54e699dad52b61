// Package trust names what lets one account deploy to another. It makes no call.
//
// The trusted account is where a pipeline or a direct run has its credentials. A target account trusts it through two
// roles, which mirror an installation's two identities: the state role reaches the target's state bucket and lock
// table, and the deploy role makes every call to a resource's service.
package trust

import (
	"regexp"
	"strings"
)

// BucketTag is the state role's tag that names the target's state bucket.
const BucketTag = "stackrun:state-bucket"

// StateRole is the name of a target's state role.
func StateRole(trusted string) string { return "stackrun-state-" + trusted }

// DeployRole is the name of a target's deploy role.
func DeployRole(trusted string) string { return "stackrun-deploy-" + trusted }

// RoleARN is the ARN of a role in a target.
func RoleARN(partition, target, name string) string {
	return "arn:" + partition + ":iam::" + target + ":role/" + name
}

var (
	accountID = regexp.MustCompile(`^[0-9]{12}$`)
	roleName  = regexp.MustCompile(`(?i)^stackrun-(state|deploy)-[0-9]{12}$`)
)

// IsAccountID reports whether a text has the form of an account's id.
func IsAccountID(text string) bool { return accountID.MatchString(text) }

// IsRole reports whether a role's name or ARN is that of a state or deploy role.
func IsRole(role string) bool { return roleName.MatchString(role[strings.LastIndexByte(role, '/')+1:]) }

// Command is what prepares a target, when it is run there.
func Command(trusted string) string {
	return "stackrun bootstrap --trust " + trusted + " --deploy-policy <policy ARN>"
}

// ImageRepository is the name of stackrun's repository for an account's images in a region.
func ImageRepository(account, region string) string {
	return "stackrun-assets-" + account + "-" + region
}

// ClaimPrefix starts the image tags that say which app has pushed an image. No assembly may use such a tag.
const ClaimPrefix = "stackrun-claim-"
