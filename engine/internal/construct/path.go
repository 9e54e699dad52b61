// Package construct names resources as a CDK app's author does: Data/Orders, in place of OrdersA9B65338.
//
// A template's metadata says where in the app a resource comes from, but whoever writes the template
// can say anything there. So a path counts only if the CDK would derive the resource's logical id
// from it, and one resource cannot pass for another.
package construct

import (
	"crypto/md5"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// MetadataKey is where a resource's metadata has its whole path, such as Dev/Data/Orders/Resource.
const MetadataKey = "aws:cdk:path"

const (
	maxPath     = 1000
	maxReadable = 240 // of a logical id, ahead of its hash
)

// Path shortens a resource's whole path to the one that people see, which begins with its stack's
// construct. It is empty if the logical id does not follow from the path.
func Path(logicalID, whole string) string {
	if len(whole) > maxPath {
		return ""
	}
	parts := strings.Split(whole, "/")
	for stack := range len(parts) - 1 {
		if inner := parts[stack+1:]; derives(inner, logicalID) {
			for len(inner) > 1 && isImplied(inner[len(inner)-1]) {
				inner = inner[:len(inner)-1]
			}
			return parts[stack] + "/" + strings.Join(inner, "/")
		}
	}
	return ""
}

// isImplied is true of the ids that a construct gives to its main child.
func isImplied(id string) bool { return id == "Resource" || id == "Default" }

// versionHash is what the CDK adds to the logical id of a function's version or an API's deployment.
var versionHash = regexp.MustCompile(`^([0-9a-f]{32})?$`)

// derives reports whether the CDK makes a logical id of the construct ids below a stack.
func derives(ids []string, logicalID string) bool {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id == "Default" })
	if len(ids) <= 1 {
		return len(ids) == 1 && alphanumeric(ids[0]) == logicalID
	}
	var readable, last string
	for i, id := range ids {
		if repeats := i > 0 && strings.HasSuffix(last, id); repeats {
			continue
		}
		if last = id; id != "Resource" {
			readable += alphanumeric(id)
		}
	}
	hash, ok := strings.CutPrefix(logicalID, readable[:min(len(readable), maxReadable)])
	if !ok {
		return false
	}
	sum := md5.Sum([]byte(strings.Join(ids, "/")))
	rest, ok := strings.CutPrefix(hash, fmt.Sprintf("%X", sum[:4]))
	return ok && versionHash.MatchString(rest)
}

func alphanumeric(s string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, s)
}

// Inner is a path without its stack's construct: Orders, of Data/Orders.
func Inner(path string) string {
	_, inner, _ := strings.Cut(path, "/")
	return inner
}

// nestedRow matches the end of the logical id that the CDK gives a nested stack.
var nestedRow = regexp.MustCompile(`NestedStack[A-Za-z0-9]+NestedStackResource[0-9A-F]{8}$`)

// Qualified names a resource among those of several stacks, as Dev-Data/Orders. It begins with the stack's
// real name, as nothing vouches for the first part of a path. Without a path, it ends in the logical id.
func Qualified(stack, logicalID, path string) string {
	if path == "" {
		return strings.Trim(stack+"/"+logicalID, "/")
	}
	parts := strings.Split(stack, "~")
	for i := 1; i < len(parts); i++ {
		if at := nestedRow.FindStringSubmatchIndex(parts[i]); at != nil {
			parts[i] = parts[i][:at[0]]
		}
	}
	return strings.TrimPrefix(strings.Join(parts, "/")+"/"+Inner(path), "/")
}
