// Package iam provides roles, users and groups, their policies, and the links between them.
package iam

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// The types of members.
const (
	keyType        = "AWS::IAM::AccessKey"
	membershipType = "AWS::IAM::UserToGroupAddition"
)

// Providers holds the service's providers by type.
var Providers = map[string]resource.Provider{
	"AWS::IAM::AccessKey":           kit.Spec[accessKey]{Create: createKey, Update: updateKey, Delete: deleteKey, Read: readKey, Find: findKey}.Provider(),
	"AWS::IAM::Group":               kit.Spec[group]{Create: createGroup, Update: updateGroup, Delete: deleteGroup, Read: readGroup, Find: findGroup}.Unlinking(unlinkGroup),
	"AWS::IAM::InstanceProfile":     kit.Spec[profile]{Create: createProfile, Update: updateProfile, Delete: deleteProfile, Read: readProfile, Find: findProfile}.Provider(),
	"AWS::IAM::ManagedPolicy":       kit.Spec[managedPolicy]{Create: createManaged, Update: updateManaged, Delete: deleteManaged, Read: readManaged, Find: findManaged}.Searching(policiesNamed),
	"AWS::IAM::Policy":              kit.Spec[policy]{Create: createPolicy, Update: updatePolicy, Delete: deletePolicy, Read: readPolicy, Find: findPolicy}.Provider(),
	"AWS::IAM::Role":                kit.Spec[role]{Create: createRole, Update: updateRole, Delete: deleteRole, Read: readRole, Find: findRole}.Unlinking(unlinkRole),
	"AWS::IAM::User":                kit.Spec[user]{Create: createUser, Update: updateUser, Delete: deleteUser, Read: readUser, Find: findUser}.Unlinking(unlinkUser),
	"AWS::IAM::UserToGroupAddition": kit.Spec[membership]{Create: createMembership, Update: updateMembership, Delete: deleteMembership, Read: readMembership, Find: findMembership}.Upserting(existingMembers),
}

func client(s *cloud.Session) *iam.Client { return cloud.Client(s, iam.NewFromConfig) }

// globalARN names a resource of a kind ("role") under a path, which is "/" if not set.
func globalARN(s *cloud.Session, kind string, path *string, name string) string {
	return fmt.Sprintf("arn:%s:iam::%s:%s%s%s", s.Partition, s.Account, kind, cmp.Or(aws.ToString(path), "/"), name)
}

func toTags(tags kit.Tags) []types.Tag {
	return kit.TagList(tags, func(key, val *string) types.Tag { return types.Tag{Key: key, Value: val} })
}

func fromTags(list []types.Tag) kit.Tags {
	return kit.TagMap(list, func(t types.Tag) (key, val *string) { return t.Key, t.Value })
}

// document undoes the percent-encoding in which IAM returns a policy.
func document(encoded *string) kit.Document {
	text := aws.ToString(encoded)
	if plain, err := url.PathUnescape(text); err == nil && !json.Valid([]byte(text)) {
		return kit.Document(plain)
	}
	return kit.Document(text)
}

func sameDocument(a, b kit.Document) bool {
	var x, y any
	return value.Decode([]byte(a), &x) == nil && value.Decode([]byte(b), &y) == nil && value.Equal(x, y)
}

func pluck[T any](list []T, field func(T) *string) []string {
	names := make([]string, len(list))
	for i, item := range list {
		names[i] = aws.ToString(field(item))
	}
	return names
}

// relink moves a set of links from old to desired. It adds first, so that nobody is
// without access in between, unless a quota leaves no room for both.
func relink[T comparable](old, desired []T, resend bool, add, remove func(T) error) error {
	addAll := func() error {
		for _, link := range desired {
			if resend || !slices.Contains(old, link) {
				if err := add(link); err != nil {
					return err
				}
			}
		}
		return nil
	}
	gone := slices.DeleteFunc(slices.Clone(old), func(link T) bool { return slices.Contains(desired, link) })
	err := addAll()
	full := cloud.Code(err) == "LimitExceeded" && len(gone) > 0
	if err != nil && !full {
		return err
	}
	if err := unlink(gone, remove); err != nil || !full {
		return err
	}
	return addAll()
}

// unlink removes links, any of which may be gone already.
func unlink[T any](links []T, remove func(T) error) error {
	return cloud.IgnoreMissing(kit.RemoveEach(links, remove))
}

// undeclared is a warning for each live link that is not declared. The format takes the link.
func undeclared(live, declared []string, format string) []string {
	var warnings []string
	for _, link := range live {
		if !slices.Contains(declared, link) {
			warnings = append(warnings, fmt.Sprintf(format, link))
		}
	}
	return warnings
}

// Outside drops, from the warnings of a principal's delete, those about links that another
// resource of the stack declares and will restore. The provider cannot know of that resource.
func Outside(warnings []string, id string, properties value.Object) []string {
	names := []any{id, properties["PolicyName"]}
	if group := properties["GroupName"]; group != nil { // a membership, which is named by either end
		users, _ := properties["Users"].([]any)
		names = append(append(names, group), users...)
	}
	return slices.DeleteFunc(slices.Clone(warnings), func(warning string) bool {
		return slices.ContainsFunc(names, func(name any) bool {
			text, _ := value.Text(name)
			return text != "" && strings.Contains(warning, strconv.Quote(text))
		})
	})
}

// among is the declared links that are live. Either end can declare a link, so the others
// may well belong to another resource.
func among(declared, live []string) []string {
	return slices.DeleteFunc(slices.Clone(declared), func(link string) bool { return !hasName(live, link) })
}

// shown is the live links that a read gives: the declared ones as the template spells them, and for an audit all others too.
func shown(declared, live []string, audit bool) []string {
	links := among(declared, live)
	for _, link := range live {
		if audit && !hasName(declared, link) {
			links = append(links, link)
		}
	}
	return links
}

// hasName compares as IAM does, which ignores case.
func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
