package state

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/partition"
)

// Identity decides what a template sees as AWS::StackName and AWS::StackId. Resources are named
// from both, so a stack gets its identity with its first state and keeps it until it is destroyed.
//
// The zero Identity is that of a stack whose state records none. Its name is the one in its ID,
// with a "~" if it is nested, and its id ends in "cdkd".
type Identity struct {
	// Instance stands for one life of the stack. With FromInstance, the id ends in a UUID derived from it.
	Instance     string `json:"instance,omitempty"`
	FromInstance bool   `json:"fromInstance,omitempty"`
	// Name is set if it is not the name in the stack's ID.
	Name string `json:"name,omitempty"`
	// ARN is an id that was taken over whole, as from a CloudFormation stack.
	ARN string `json:"arn,omitempty"`
}

// NewIdentity is the identity of a new top-level stack. The same seed gives the same one.
func NewIdentity(seed string) Identity {
	return Identity{Instance: uuidFrom("instance", seed), FromInstance: true}
}

const (
	maxStackName       = 128
	nestedSuffixLength = 12
)

var notInStackName = regexp.MustCompile(`[^A-Za-z0-9-]`)

// NewNestedIdentity is the identity of a new nested stack. Like CloudFormation, it names
// the stack "<parent>-<logical id>-<suffix>", in letters, digits and hyphens.
func NewNestedIdentity(seed, parentName, logicalID string) Identity {
	identity := NewIdentity(seed)
	suffix := "-" + strings.ToUpper(identity.Instance[len(identity.Instance)-nestedSuffixLength:])
	stem := notInStackName.ReplaceAllString(parentName+"-"+logicalID, "-")
	identity.Name = strings.TrimRight(stem[:min(len(stem), maxStackName-len(suffix))], "-") + suffix
	return identity
}

var stackARN = regexp.MustCompile(`^arn:[^:]+:cloudformation:[^:]+:[^:]+:stack/([^/]+)/[^/]+$`)

// IdentityFromARN is the identity with a given AWS::StackId. It is zero if arn is not a stack's.
func IdentityFromARN(arn string) Identity {
	match := stackARN.FindStringSubmatch(arn)
	if match == nil {
		return Identity{}
	}
	return Identity{Name: match[1], ARN: arn}
}

// StackName is the value of AWS::StackName.
func (i Identity) StackName(id ID) string { return cmp.Or(i.Name, id.Name) }

// StackID is the value of AWS::StackId.
func (i Identity) StackID(id ID, account string) string {
	if i.ARN != "" {
		return i.ARN
	}
	end := "cdkd"
	if i.FromInstance && i.Instance != "" {
		end = uuidFrom("AWS::StackId", i.Instance) // as cdkd derives it
	}
	partitionName, _ := partition.Of(id.Region)
	return fmt.Sprintf("arn:%s:cloudformation:%s:%s:stack/%s/%s", partitionName, id.Region, account, i.StackName(id), end)
}

// uuidFrom hashes a purpose and a seed into the shape of a random UUID.
func uuidFrom(purpose, seed string) string {
	sum := sha256.Sum256([]byte(purpose + "\x00" + seed))
	sum[6] = sum[6]&0x0f | 0x40 // version 4
	sum[8] = sum[8]&0x3f | 0x80 // the variant of RFC 9562
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// Identity is what the file records. A nil stack has the zero Identity.
func (s *Stack) Identity() Identity {
	if s == nil {
		return Identity{}
	}
	// For cfn-signal, cdkd gives a template the id of a CloudFormation stack that it keeps for the purpose.
	arn := cmp.Or(s.Own.StackID, field[string](s.extra, receiverField))
	return Identity{Instance: s.InstanceID, FromInstance: s.IDFromInstance, Name: s.Own.StackName, ARN: arn}
}

func (s *Stack) setIdentity(i Identity) {
	s.InstanceID, s.IDFromInstance, s.Own.StackName, s.Own.StackID = i.Instance, i.FromInstance, i.Name, i.ARN
}

// SetIdentity gives a new stack its identity. A rollback does not undo it: what the rollback
// leaves may be named from it, and if nothing is left, the file goes.
func SetIdentity(id ID, identity Identity) Edit {
	return Edit{Stack: id, Part: Self, Identity: &identity}
}
