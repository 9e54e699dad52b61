package sandbox

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
)

// resourcePolicy is a role's trust policy or a bucket's policy, as far as it says whom it lets in.
type resourcePolicy []statement

type statement struct {
	Effect    string
	Action    oneOrMany[string]
	Principal principals
	Condition map[string]json.RawMessage
}

// oneOrMany is a list, which a policy may write as its only member.
type oneOrMany[T any] []T

func (l *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]T)(l))
}

// principals are the accounts and identities that a statement names. Services are left out.
type principals []string

func (p *principals) UnmarshalJSON(data []byte) error {
	if string(data) == `"*"` {
		*p = principals{"*"}
		return nil
	}
	var named struct{ AWS oneOrMany[string] }
	err := json.Unmarshal(data, &named)
	*p = principals(named.AWS)
	return err
}

// parsePolicy takes a document that it cannot read for one that lets nobody in.
func parsePolicy(document []byte) resourcePolicy {
	var parsed struct{ Statement oneOrMany[statement] }
	if json.Unmarshal(document, &parsed) != nil {
		return nil
	}
	return resourcePolicy(parsed.Statement)
}

// anyAction stands for whatever action a statement is about.
const anyAction = ""

// admits evaluates no condition: an Allow that has one counts, and such a Deny does not.
func (p resourcePolicy) admits(who caller, action string) (allowed bool) {
	for _, s := range p {
		if !s.covers(action) || !slices.ContainsFunc(s.Principal, who.isNamedBy) {
			continue
		}
		if s.Effect == "Deny" && len(s.Condition) == 0 {
			return false
		}
		allowed = allowed || s.Effect == "Allow"
	}
	return allowed
}

func (s statement) covers(action string) bool {
	return action == anyAction || slices.ContainsFunc(s.Action, func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(action)) // a bad pattern matches nothing
		return matched
	})
}

func (c caller) isNamedBy(principal string) bool {
	if principal == "*" || principal == c.account || principal == c.arn() {
		return true
	}
	named, err := arn.Parse(principal)
	if err != nil || named.AccountID != c.account {
		return false
	}
	kind, _, _ := strings.Cut(named.Resource, "/")
	name := path.Base(named.Resource)
	return kind == "root" || kind == "role" && name == c.role || kind == "user" && name == c.user
}
