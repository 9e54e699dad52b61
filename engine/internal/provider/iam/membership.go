package iam

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// membership is a UserToGroupAddition. It exists only as its links, and its id is the logical id.
type membership struct {
	GroupName string
	Users     []string
}

type member struct{ group, user string }

func (m member) join(ctx context.Context, api *iam.Client) error {
	return kit.Err(api.AddUserToGroup(ctx, &iam.AddUserToGroupInput{GroupName: &m.group, UserName: &m.user}))
}

func (m member) leave(ctx context.Context, api *iam.Client) error {
	return kit.Err(api.RemoveUserFromGroup(ctx, &iam.RemoveUserFromGroupInput{GroupName: &m.group, UserName: &m.user}))
}

func (m member) place() string {
	return strings.ToLower("the membership of " + m.user + " in " + m.group)
}

// withdraw ends a membership, unless it was there before the resource.
func (m member) withdraw(ctx context.Context, c *kit.Call[membership]) error {
	if c.Displaced[m.place()] != "" {
		return nil
	}
	return m.leave(ctx, client(c.Cloud))
}

func existingMembers(ctx context.Context, c *kit.Call[membership]) (resource.Result, error) {
	users, err := usersOf(ctx, client(c.Cloud), c.New.GroupName)
	found := resource.Result{Occupants: map[string]string{}}
	for _, m := range c.New.members() {
		if found.Occupants[m.place()] = ""; hasName(users, m.user) {
			found.Occupants[m.place()] = m.user
		}
	}
	return found, err
}

func (m membership) members() []member {
	var all []member
	for _, user := range m.Users {
		all = append(all, member{m.GroupName, user})
	}
	return all
}

func membershipResult(c *kit.Call[membership]) resource.Result {
	id := cmp.Or(c.ID, c.LogicalID)
	return resource.Result{ID: id, Attributes: value.Object{"Id": id}}
}

func createMembership(ctx context.Context, c *kit.Call[membership]) (resource.Result, error) {
	var partial resource.Result
	for _, m := range c.New.members() {
		if err := m.join(ctx, client(c.Cloud)); err != nil {
			return partial, err
		}
		partial = membershipResult(c)
	}
	return membershipResult(c), nil
}

func updateMembership(ctx context.Context, c *kit.Call[membership]) (resource.Result, error) {
	api := client(c.Cloud)
	return membershipResult(c), relink(c.Old.members(), c.New.members(), c.Resend,
		func(m member) error { return m.join(ctx, api) },
		func(m member) error {
			if onlyRespelled := strings.EqualFold(m.group, c.New.GroupName) && hasName(c.New.Users, m.user); onlyRespelled {
				return nil
			}
			return m.withdraw(ctx, c)
		})
}

func deleteMembership(ctx context.Context, c *kit.Call[membership]) (resource.Result, error) {
	if c.New.GroupName == "" && len(c.New.Users) > 0 {
		return resource.Result{}, resource.Unaddressable("the record of %s names no group", c.ID)
	}
	return resource.Result{}, kit.RemoveEach(c.New.members(), func(m member) error { return m.withdraw(ctx, c) })
}

func readMembership(ctx context.Context, c *kit.Call[membership]) (resource.Result, error) {
	users, err := usersOf(ctx, client(c.Cloud), c.New.GroupName)
	if err != nil {
		return resource.Result{}, err
	}
	live := membership{c.New.GroupName, among(c.New.Users, users)}
	if len(live.Users) == 0 && len(c.New.Users) > 0 {
		return resource.Result{}, resource.ErrNotFound
	}
	result := membershipResult(c)
	result.Properties = kit.Unbind(live)
	return result, nil
}

func findMembership(ctx context.Context, c *kit.Call[membership]) (resource.Result, error) {
	if c.Probe {
		return resource.Result{}, resource.ErrNotFound
	}
	return readMembership(ctx, c)
}
