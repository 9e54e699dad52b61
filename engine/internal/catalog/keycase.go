package catalog

import (
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// InSchemaCase is props with each key that the schema names in its letter case. An SDK writes KMSKeyArn for a template's KmsKeyArn.
func (t *Type) InSchemaCase(props value.Object) value.Object { return t.shape().recasedObject(props) }

func (s shape) recasedObject(o value.Object) value.Object {
	out := make(value.Object, len(o))
	for key, member := range o {
		key = s.nameOf(key)
		out[key] = s.field(key).recased(member)
	}
	return out
}

func (s shape) recased(v any) any {
	switch v := v.(type) {
	case value.Object:
		return s.recasedObject(v)
	case []any:
		out, item := make([]any, len(v)), s.item()
		for i, member := range v {
			out[i] = item.recased(member)
		}
		return out
	}
	return v
}

// nameOf is the schema's name for a key, or else the key.
func (s shape) nameOf(key string) string {
	if len(s.declared(key).alternatives) > 0 {
		return key
	}
	for _, o := range s.alternatives {
		properties, _ := o["properties"].(value.Object)
		for name := range properties {
			if strings.EqualFold(name, key) {
				return name
			}
		}
	}
	return key
}
