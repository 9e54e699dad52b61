package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/permission"
	"github.com/stackrun/stackrun/events"
)

// Grant is one line of what a principal gains or loses.
type Grant struct {
	Text    string
	Breadth events.Breadth
}

// Label says in a word or two why a grant is broad, or is empty.
func (g Grant) Label() string { return strings.ReplaceAll(string(g.Breadth), "-", " ") }

var gravestFirst = []events.Breadth{
	events.Public, events.AllActions, events.MayEscalate, events.LiftsRestriction,
	events.WholeAccount, events.UnknownPermission, events.AllResources, "",
}

// rank puts a breadth that only a later version knows before all others.
func (g Grant) rank() int { return slices.Index(gravestFirst, g.Breadth) }

// permissionsOf gives a row's permissions. A plan that an earlier version stored has only lines.
func permissionsOf(c *events.Change) []events.Permission {
	if len(c.Permissions) > 0 {
		return c.Permissions
	}
	var all []events.Permission
	for _, line := range c.Gained {
		all = append(all, events.Permission{Access: line, Breadth: permission.BreadthOf(line)})
	}
	for _, line := range c.Lost {
		all = append(all, events.Permission{Access: line, Lost: true})
	}
	return all
}

// principals lists who gains or loses permissions, the broadest first, and the CDK's helpers after their like.
// It also counts the routine permissions of helpers, which it leaves out.
func principals(stacks []events.StackPlan, accounts Accounts, lost bool) (items []Item, routine int) {
	names := namesIn(stacks)
	for _, s := range stacks {
		type key struct {
			name    string
			outside bool
		}
		at := map[key]int{}
		for i := range s.Changes {
			c := &s.Changes[i]
			for _, p := range permissionsOf(c) {
				if p.Lost != lost {
					continue
				} else if isRoutine(c, p) {
					routine++
					continue
				}
				holder := holderOf(s.Stack, c, p)
				holder.Account = accounts.Of(s.Account)
				k := key{holder.Name, holder.Outside}
				if _, seen := at[k]; !seen {
					at[k], items = len(items), append(items, holder)
				}
				item := &items[at[k]]
				item.Grants = append(item.Grants, Grant{names.in(p.Access), p.Breadth})
			}
		}
	}
	for i := range items {
		items[i].settleGrants(names)
	}
	slices.SortStableFunc(items, func(a, b Item) int {
		return cmp.Or(a.Grants[0].rank()-b.Grants[0].rank(), min(len(helperOf(a.Path)), 1)-min(len(helperOf(b.Path)), 1))
	})
	return items, routine
}

func holderOf(stack string, c *events.Change, p events.Permission) Item {
	switch {
	case p.Principal == "":
		return Item{Stack: stack, Name: c.LogicalID, Path: c.ConstructPath, Type: c.ResourceType, change: c}
	case p.Identity != "":
		return Item{Stack: stack, Name: p.Identity, Path: p.IdentityPath, change: c}
	}
	return Item{Stack: stack, Name: p.Principal, Outside: true, change: c}
}

func (item *Item) settleGrants(names names) {
	slices.SortFunc(item.Grants, func(a, b Grant) int { return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.Text, b.Text)) })
	item.Grants = slices.Compact(item.Grants)
	lines := make([]string, len(item.Grants))
	for i, g := range item.Grants {
		lines[i] = g.Text
	}
	item.Detail = strings.Join(lines, "; ")
	if item.Outside {
		item.Name = names.in(item.Name)
	}
}

// permissions prints what a plan uses from outside, and who gains and loses what. A limit above zero
// shortens each list, but never by a principal with a broad permission.
func (p printer) permissions(concerns []Concern, limit int) {
	for _, c := range concerns {
		if !slices.Contains([]Topic{Uses, Gained, Lost, Access}, c.Topic) {
			continue
		}
		p.line(0, span{bold, string(c.Topic) + ":"})
		omitted := 0
		for i, item := range c.Items {
			if limit > 0 && i >= limit && !item.IsBroad() {
				omitted++
				continue
			}
			if len(item.Grants) == 0 {
				p.line(1, span{yellow, item.Title()}, span{dim, parenthesised(item.Type)}, span{plain, item.Detail})
				continue
			}
			p.line(1, span{yellow, item.Title()})
			for _, g := range item.Grants {
				var label span
				if g.Breadth != "" {
					label = span{alarm, "[" + g.Label() + "]"}
				}
				p.line(2, label, span{plain, g.Text})
			}
		}
		if omitted > 0 {
			p.line(1, span{dim, fmt.Sprintf("and %d more", omitted)})
		}
		if c.Note != "" {
			p.line(1, span{dim, c.Note})
		}
		p.line(0)
	}
}
