package construct

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Index has the whole paths of resources, by stack name and logical id. One that has none is listed with an empty one.
type Index map[string]map[string]string

// Add lists a resource. A path that its logical id does not follow from is left out, and an earlier one stays.
func (x Index) Add(stack, logicalID, whole string) {
	if x[stack] == nil {
		x[stack] = map[string]string{}
	}
	if x[stack][logicalID] != "" {
		return
	}
	if Path(logicalID, whole) == "" {
		whole = ""
	}
	x[stack][logicalID] = whole
}

// Path is a resource's path as people see it, or is empty.
func (x Index) Path(stack, logicalID string) string { return Path(logicalID, x[stack][logicalID]) }

// Resource is what a name stands for.
type Resource struct{ Stack, LogicalID string }

// Find gives the resources that a path stands for, in any spelling that stackrun or the CDK prints.
func (x Index) Find(name string) []Resource {
	var found []Resource
	for _, stack := range value.Keys(x) {
		for _, logicalID := range value.Keys(x[stack]) {
			if x.goesBy(stack, logicalID, name) {
				found = append(found, Resource{stack, logicalID})
			}
		}
	}
	return found
}

func (x Index) goesBy(stack, logicalID, name string) bool {
	return slices.Contains(Spellings(stack, logicalID, x[stack][logicalID]), strings.TrimPrefix(name, "/"))
}

// Spellings lists the names by which a resource with a whole path goes. Some may be the same.
func Spellings(stack, logicalID, whole string) []string {
	byLogicalID, path := Qualified(stack, logicalID, ""), Path(logicalID, whole)
	if path == "" {
		return []string{byLogicalID}
	}
	stages := whole[:strings.LastIndex(whole, path)]
	return []string{byLogicalID, Inner(path), path, stages + path, whole, Qualified(stack, logicalID, path)}
}

// stacksWith lists the stacks that have a logical id.
func (x Index) stacksWith(logicalID string) []string {
	return slices.DeleteFunc(value.Keys(x), func(stack string) bool { _, has := x[stack][logicalID]; return !has })
}

// LogicalID gives the logical id that a name stands for. A logical id, and a name that stands for nothing, come back
// as they are. A logical id applies in every stack that has it, so a path is refused if that would reach further than it says.
func (x Index) LogicalID(name string) (string, error) {
	if len(x.stacksWith(name)) > 0 {
		return name, nil
	}
	found := x.Find(name)
	if len(found) == 0 {
		return name, nil
	}
	logicalID := found[0].LogicalID
	if slices.ContainsFunc(found, func(r Resource) bool { return r.LogicalID != logicalID }) {
		return "", Ambiguous(name, found)
	}
	for _, stack := range x.stacksWith(logicalID) {
		if !slices.Contains(found, Resource{stack, logicalID}) {
			return "", fault.New(fault.UsageError, "Select only the stack that you mean, or give the logical id to mean both.",
				"%s is %s in %s, and %s has that logical id too", name, logicalID, found[0].Stack, stack)
		}
	}
	return logicalID, nil
}

// Ambiguous refuses a name that stands for several resources.
func Ambiguous(name string, found []Resource) error {
	places := make([]string, len(found))
	for i, r := range found {
		places[i] = r.LogicalID + " in " + r.Stack
	}
	return fault.New(fault.UsageError, "Give the logical id of the one that you mean.",
		"%s stands for %s", name, strings.Join(places, " and "))
}
