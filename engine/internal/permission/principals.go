package permission

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// parts are an entry's words once more, with its principal apart. An entry without them is about its own resource.
type parts struct {
	who, on, condition phrase
	// itself says that the resource which holds the entry is what it gives access to.
	itself bool
	// isRole says that the resource acts as the principal.
	isRole bool
	// target is set on an entry that only says what a resource policy is attached to.
	target string
}

// ByPrincipal is Diff with each permission's principal and breadth apart. self is how to name the resource.
func ByPrincipal(typ, self string, before, after value.Object) []events.Permission {
	added, removed := compare(typ, before, after)
	if before == nil || after == nil {
		added, removed = added.withoutEvidentTargets(), removed.withoutEvidentTargets()
	}
	gained := slices.Concat(added.permissions(grant, "", self),
		removed.permissions(denial, noLongerDenied, self), removed.permissions(limit, noLongerLimited, self))
	lost := slices.Concat(removed.permissions(grant, "", self),
		added.permissions(denial, denied, self), added.permissions(limit, limited, self))
	for i := range lost {
		lost[i].Lost, lost[i].Breadth = true, ""
	}
	return slices.Concat(gained, lost)
}

// withoutEvidentTargets drops what a policy is attached to, if each of its statements names that anyway.
func (es entries) withoutEvidentTargets() entries {
	statements := slices.DeleteFunc(slices.Clone(es), func(e entry) bool { return e.parts.target != "" })
	return slices.DeleteFunc(slices.Clone(es), func(e entry) bool {
		if e.parts.target == "" || len(statements) == 0 {
			return false
		}
		target := strings.Replace(e.parts.target, "}", ".Arn}", 1)
		return !slices.ContainsFunc(statements, func(s entry) bool { return !strings.Contains(s.parts.on.shown, target) })
	})
}

// permissions joins the actions on one resource, and then the resources with the same actions.
func (es entries) permissions(of effect, prefix, self string) []events.Permission {
	type scope struct {
		who, on, condition string
		breadth            events.Breadth
	}
	actions, seen := map[scope][]string{}, map[string]events.Breadth{}
	for _, e := range es {
		if e.effect != of {
			continue
		}
		s := scope{who: e.parts.who.shown, on: e.parts.on.shown, condition: e.parts.condition.shown, breadth: e.breadth(seen)}
		switch {
		case e.parts == parts{} || e.parts.target != "":
			s.condition = e.rest.shown
		case e.parts.isRole:
			s.condition = "is the role of " + self
		case e.parts.itself && (s.on == "" || s.on == "*"):
			s.on = self
		}
		if of != grant {
			s.breadth = events.LiftsRestriction
		}
		actions[s] = append(actions[s], e.action.shown)
	}
	type line struct {
		scope
		actions string
	}
	resources := map[line][]string{}
	for s, list := range actions {
		l := line{s, listed(list)}
		l.on = ""
		resources[l] = append(resources[l], s.on)
	}
	var all []events.Permission
	for l, list := range resources {
		access := join(" ", words(l.actions), words(listed(list)).after("on"), words(l.condition))
		all = append(all, events.Permission{Principal: l.who, Access: prefix + access.shown, Breadth: l.breadth})
	}
	slices.SortFunc(all, func(a, b events.Permission) int {
		return cmp.Or(cmp.Compare(a.Principal, b.Principal), cmp.Compare(a.Access, b.Access), cmp.Compare(a.Breadth, b.Breadth))
	})
	return all
}

func listed(list []string) string {
	slices.Sort(list)
	return strings.TrimPrefix(strings.Join(slices.Compact(list), ", "), ", ")
}

// The patterns of a line's breadth, the gravest first. They read the words of the whole line, so they may
// take a narrow permission for a broad one, which only lists it earlier.
var breadths = []struct {
	breadth events.Breadth
	pattern *regexp.Regexp
}{
	{events.LiftsRestriction, regexp.MustCompile(`^no longer `)},
	{events.Public, regexp.MustCompile(`for anyone|from anywhere|^Auth(orization)?Type: NONE|^AccessControl: (Public|Authenticated)|` +
		`^(PubliclyAccessible|AllowUnauthenticatedIdentities): true`)},
	{events.AllActions, regexp.MustCompile(`^every action|^\*|(^| )[\w*-]+:\*( |,|$)|Administrator|PowerUser|FullAccess`)},
	{events.MayEscalate, regexp.MustCompile(`(?i)(^| )iam:[^GL ]|^sts:Assume\S* on `)},
	{events.WholeAccount, regexp.MustCompile(`for (\S+:root|\d{12})( |$)`)},
	{events.UnknownPermission, regexp.MustCompile(`^(policy|statement) |\(known after apply\)`)},
	{events.AllResources, regexp.MustCompile(` on (\*|arn:\S*::\*)( |$)| on everything except`)},
}

// BreadthOf says why a line of Diff that is gained deserves a second look, or is empty.
func BreadthOf(line string) events.Breadth {
	for _, b := range breadths {
		if b.pattern.MatchString(line) {
			return b.breadth
		}
	}
	return ""
}

// breadth is BreadthOf for one entry. seen has that of each scope so far, as most entries differ only in a narrow action.
func (e entry) breadth(seen map[string]events.Breadth) events.Breadth {
	line := join(" ", e.action, e.rest).shown
	key := line
	if isNarrow(e.action) {
		key = " " + e.rest.shown
	}
	breadth, known := seen[key]
	if !known {
		breadth = BreadthOf(line)
		seen[key] = breadth
	}
	switch {
	case breadth == events.AllResources && e.parts.itself && e.parts.on.shown == "*": // that is only the resource itself
		return ""
	case breadth == "" && e.action.unknown:
		return events.UnknownPermission
	}
	return breadth
}

// isNarrow reports whether an action cannot by itself make a permission broad.
func isNarrow(action phrase) bool {
	service, name, _ := strings.Cut(strings.ToLower(action.shown), ":")
	return service != "iam" && service != "sts" && name != "" && !strings.HasPrefix(name, "*") && !strings.ContainsAny(service, "* ") &&
		!strings.Contains(name, " ")
}
