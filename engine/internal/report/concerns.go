package report

import (
	"cmp"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/construct"
	"github.com/stackrun/stackrun/events"
)

// Topic is a kind of thing that a reviewer must not miss. Its value is its heading.
type Topic string

// The topics.
const (
	DataLoss     Topic = "Data loss"
	Blocking     Topic = "Blocking the export"
	Recreates    Topic = "Recreates"
	Replacements Topic = "Replacements"
	Deletes      Topic = "Deletes"
	Unused       Topic = "Unused assets to delete"
	Forgotten    Topic = "Forgotten, and kept in AWS"
	MadeAgain    Topic = "Made again by CloudFormation"
	Exported     Topic = "Imported by CloudFormation"
	Moves        Topic = "Moves"
	Wrapped      Topic = "Deployed through CloudFormation"
	Uses         Topic = "Uses from outside"
	Gained       Topic = "Permissions gained"
	Lost         Topic = "Permissions lost"
	Access       Topic = "Other access changes"
	Consumers    Topic = "Consumer stacks that keep old values"
)

var topics = []Topic{
	DataLoss, Blocking, Recreates, Replacements, Deletes, Unused, Forgotten, MadeAgain, Exported, Moves, Wrapped, Uses, Gained, Lost, Access,
	Consumers,
}

// Concern is a plan's items on one topic.
type Concern struct {
	Topic Topic
	Items []Item
	// Note says what is left out.
	Note string
}

// Item is one resource of a concern or, for permissions, one principal. Its text is not yet made safe for any medium.
type Item struct {
	Account events.Account // zero if the plan names none
	Stack   string
	Name    string // a logical id, a principal that is Outside, or for Consumers the consuming stack
	Path    string // the construct path, if it has one
	// Outside says that the principal is no resource of the stack.
	Outside bool
	Type    string
	Detail  string
	Grants  []Grant // the broadest first
	change  *events.Change
}

// Title names the item among those of several accounts.
func (item Item) Title() string {
	if item.Outside {
		return item.Name + " (in " + inAccount(item.Stack, item.Account) + ")"
	}
	return inAccount(item.TitleInAccount(), item.Account)
}

// TitleInAccount names the item among those of several stacks.
func (item Item) TitleInAccount() string {
	if item.Outside {
		return item.Name + " (in " + item.Stack + ")"
	}
	return construct.Qualified(item.Stack, item.Name, item.Path)
}

// ShortTitle names the item where its stack is plain.
func (item Item) ShortTitle() string { return cmp.Or(item.Path, item.Name, item.Stack) }

// IsBroad reports whether the item is a principal that gains a broad permission.
func (item Item) IsBroad() bool { return len(item.Grants) > 0 && item.Grants[0].Breadth != "" }

// Concerns lists the topics that a plan touches, the gravest first.
func Concerns(plan *events.Plan) []Concern {
	found, stacks := map[Topic][]Item{}, plan.All()
	accounts := Accounts(plan.Accounts)
	for _, s := range stacks {
		for i := range s.Changes {
			c := &s.Changes[i]
			add := func(t Topic, details ...string) {
				found[t] = append(found[t], Item{
					Account: accounts.Of(s.Account), Stack: s.Stack, Name: c.LogicalID, Path: c.ConstructPath, Type: c.ResourceType,
					Detail: Spaced("; ", details...), change: c,
				})
			}
			if c.DataLoss != "" {
				add(DataLoss, c.DataLoss)
			}
			switch {
			case c.ChangeType == events.Move:
				add(Moves, movedFrom(c))
			case c.ChangeType == events.Forget:
				add(Forgotten)
			case c.ChangeType == events.HandOver:
				add(handoverTopics[kindOf(c)], c.Note)
			case c.ChangeType == events.Delete:
				add(Deletes, kept(c))
			case c.Replacement == events.Recreated:
				add(Recreates, direction(c), cause(c), kept(c))
			case c.Replacement == events.Replaced:
				add(Replacements, direction(c), cause(c), kept(c))
			case c.Replacement != "":
				add(Replacements, replacementWords[c.Replacement], cause(c), kept(c))
			}
			if c.RouteReason != "" {
				add(Wrapped, c.RouteReason)
			}
			if c.Security && len(c.Gained)+len(c.Lost) == 0 {
				add(Access, changedPaths(c))
			}
		}
		for _, consumer := range s.Consumers {
			found[Consumers] = append(found[Consumers], Item{Name: consumer, Detail: "reads outputs of " + accounts.in(s.Stack, s.Account)})
		}
	}
	found[Uses] = outsideUses(plan.Uses, stacks, accounts)
	found[Unused] = dueAssets(plan)
	var routine int
	found[Gained], routine = principals(stacks, accounts, false)
	found[Lost], _ = principals(stacks, accounts, true)
	notes := map[Topic]string{}
	if routine > 0 {
		notes[Gained] = "Not listed: " + Plural(routine, "permission") + " by which the CDK's new helper functions run and write logs."
	}
	var all []Concern
	for _, t := range topics {
		if len(found[t]) > 0 || notes[t] != "" {
			all = append(all, Concern{t, found[t], notes[t]})
		}
	}
	return all
}

func outsideUses(uses []events.Use, stacks []events.StackPlan, accounts Accounts) []Item {
	if len(uses) == 0 {
		return nil
	}
	rows, names := map[rowKey]*events.Change{}, namesIn(stacks)
	for _, s := range stacks {
		for i, c := range s.Changes {
			if c.ChangeType != events.Move || rows[keyOfRow(s, &c)] == nil { // a use belongs to the update that follows a move
				rows[keyOfRow(s, &c)] = &s.Changes[i]
			}
		}
	}
	items := make([]Item, len(uses))
	for i, use := range uses {
		item := Item{Account: accounts.Of(use.Account), Stack: use.Stack, Name: use.Resource, Detail: Spaced(" ", use.Kind, use.Name)}
		if use.Unknown {
			item.Detail = names.in(item.Detail) + ", not known until apply"
		}
		if c := rows[rowKey{use.Account, use.Stack, use.Resource}]; c != nil {
			item.Path, item.Type, item.change = c.ConstructPath, c.ResourceType, c
		}
		items[i] = item
	}
	return items
}

func changedPaths(c *events.Change) string {
	paths := make([]string, len(c.Properties))
	for i, p := range c.Properties {
		paths[i] = p.Path
	}
	return strings.Join(paths, ", ")
}
