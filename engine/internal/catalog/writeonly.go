package catalog

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// sentOnce holds the write-only properties that a handler takes for a change each time that
// Cloud Control gives them to it. It would overwrite a secret or a password, or refuse to
// restore a database that exists. Without them, it leaves those as they are.
var sentOnce = map[string][]string{
	"SecretsManager::Secret": {"GenerateSecretString", "SecretString"},
	"RDS::DBCluster":         {"MasterUserPassword"},
	"RDS::DBInstance":        {"MasterUserPassword", "DBSnapshotIdentifier", "DBClusterSnapshotIdentifier", "RestoreTime", "UseLatestRestorableTime"},
}

// SentOnce reports whether a write-only property must be sent only when it changes.
func (t *Type) SentOnce(property string) bool { return slices.Contains(sentOnce[t.key], property) }

// Resent lists the top-level properties that an update must carry even if unchanged: they
// hold a write-only value, which Cloud Control cannot read back to hand to its handler.
func (t *Type) Resent(props value.Object) []string {
	var keys []string
	for _, path := range t.WriteOnly {
		fixed := slices.ContainsFunc(t.CreateOnly, func(p []string) bool { return len(p) <= len(path) && slices.Equal(p, path[:len(p)]) })
		if !fixed && !t.SentOnce(path[0]) && holds(props, path) {
			keys = append(keys, path[0])
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func holds(v any, path []string) bool {
	if len(path) == 0 {
		return v != nil
	}
	if list, ok := v.([]any); ok {
		if path[0] == "*" {
			path = path[1:]
		}
		return slices.ContainsFunc(list, func(item any) bool { return holds(item, path) })
	}
	return holds(value.Get(v, path[0]), path[1:])
}

// Omit copies props without what lies at the paths, such as ReadOnly or WriteOnly.
func Omit(props value.Object, paths [][]string) value.Object {
	for _, path := range paths {
		props, _ = omit(props, path).(value.Object)
	}
	return props
}

func omit(v any, path []string) any {
	if len(path) == 0 || !holds(v, path) {
		return v
	}
	switch v := v.(type) {
	case value.Object:
		if len(path) == 1 {
			return value.Without(v, path[0])
		}
		return value.With(v, omit(v[path[0]], path[1:]), path[0])
	case []any:
		if path[0] == "*" {
			path = path[1:]
		}
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = omit(item, path)
		}
		return out
	}
	return v
}

// Regenerates reports whether sending a property again makes AWS generate a new value, such as a password.
func (t *Type) Regenerates(property string) bool {
	return t.key == "SecretsManager::Secret" && property == "GenerateSecretString"
}
