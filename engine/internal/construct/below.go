package construct

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// Below gives the resources of the construct that a name stands for, or the one whose logical id it ends in. The name
// begins with a stack: its name, or its whole path in the app. A nested stack's construct stands for its row.
func (x Index) Below(name string) []Resource {
	var found []Resource
	for _, stack := range value.Keys(x) {
		for _, logicalID := range x.belowIn(stack, name) {
			found = append(found, Resource{stack, logicalID})
		}
	}
	return found
}

func (x Index) belowIn(stack, name string) []string {
	for _, spelling := range x.spellingsOf(stack) {
		inner, isInStack := strings.CutPrefix(name, spelling+"/")
		if !isInStack {
			continue
		}
		ids := slices.DeleteFunc(value.Keys(x[stack]), func(logicalID string) bool { return !x.liesIn(stack, logicalID, inner) })
		if _, isLogicalID := x[stack][inner]; isLogicalID && !slices.Contains(ids, inner) {
			return []string{inner}
		}
		if len(ids) > 0 {
			return ids
		}
	}
	return nil
}

// spellingsOf lists the ways in which a name may begin with a stack.
func (x Index) spellingsOf(stack string) []string {
	all := []string{stack, strings.ReplaceAll(stack, "~", "/"), strings.TrimSuffix(Qualified(stack, "", "_/_"), "/_")}
	for logicalID, whole := range x[stack] {
		if ofStack, _ := split(logicalID, whole); ofStack != "" {
			all = append(all, ofStack)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// liesIn reports whether a resource is, or is part of, the construct at a path within its stack.
func (x Index) liesIn(stack, logicalID, construct string) bool {
	_, inner := split(logicalID, x[stack][logicalID])
	if inner == "" { // no path is recorded, but a construct's main resource has an id that follows from it
		ids := strings.Split(construct, "/")
		return derives(ids, logicalID) || derives(append(ids, "Resource"), logicalID)
	}
	return inner == construct || strings.HasPrefix(inner, construct+"/") || strings.HasPrefix(inner, construct+".NestedStack/")
}

// split parts a whole path into its stack's, and the rest. Both are empty if the logical id does not follow from it.
func split(logicalID, whole string) (ofStack, inner string) {
	parts := strings.Split(whole, "/")
	for i := 1; i < len(parts); i++ {
		if derives(parts[i:], logicalID) {
			return strings.Join(parts[:i], "/"), strings.Join(parts[i:], "/")
		}
	}
	return "", ""
}
