package catalog

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// A resource can be told from the others of its type in two ways: by its address, and by its place.

// address says which existing resource is meant.
type address struct {
	id    string // as the SDK route stores it
	scope []any  // the parents within which id is unique; none if it is unique by itself
	// identifier is Cloud Control's, or "" if the record does not tell.
	identifier string
	// moreExact says that id tells apart things that share the identifier.
	moreExact bool
}

// place is what a resource occupies: a name within its parents, or a slot of a parent. It is
// known before the resource exists.
type place struct {
	key []any
	// exclusive says that AWS allows no second thing with this key.
	exclusive bool
}

// Same reports whether two records of this type are one live resource, on either route.
func (t *Type) Same(a, b Instance) bool {
	x, y := t.address(a), t.address(b)
	bothTell := x.identifier != "" && y.identifier != ""
	if x.id == y.id {
		onlyIdentifiersDiffer := idForms[t.key].ambiguous && bothTell && x.identifier != y.identifier
		return value.Alike(x.scope, y.scope) && !onlyIdentifiersDiffer
	}
	idsDecide := x.moreExact && y.moreExact
	return !idsDecide && bothTell && x.identifier == y.identifier
}

// Collides reports whether two resources of this type cannot exist side by side. A value that
// is not known yet matches nothing.
func (t *Type) Collides(a, b value.Object) bool {
	x, y := t.place(a), t.place(b)
	return x.exclusive && value.Alike(x.key, y.key)
}

// NamedWithinParent reports whether only another child of the same parent can have a resource's name.
func (t *Type) NamedWithinParent(props value.Object) bool {
	key := t.place(props).key
	return slices.ContainsFunc(t.Parents(props), func(parent Parent) bool {
		name, isText := parent.Name.(string)
		return isText && value.Any(key, func(leaf any) bool { return leaf == any(name) })
	})
}

func (t *Type) address(in Instance) address {
	if t.Custom { // each handler has ids of its own
		return address{id: in.ID, scope: []any{in.Properties["ServiceToken"]}}
	}
	in.ID = t.StoredID(in.ID)
	a := address{id: in.ID}
	namesItsParents := len(t.Identifier) > 1 && strings.Count(a.id, "|") >= len(t.Identifier)-1
	if !namesItsParents && !strings.HasPrefix(a.id, "arn:") {
		a.scope = t.scope(in.Properties)
	}
	if a.id != "" {
		a.identifier, _ = t.CloudControlID(in, "", "") // "" beside an error
	}
	a.moreExact = idForms[t.key].lossy && a.id != a.identifier
	return a
}

func (t *Type) place(props value.Object) place {
	if t.UniqueName() {
		name := value.Get(props, t.NamePath()...)
		return place{key: append(t.scope(props), name), exclusive: name != nil && name != ""}
	}
	if slot, ok := slots[t.key]; ok {
		return place{key: t.valuesOf(props, slot), exclusive: true}
	}
	chosenByAWS := func(field string) bool { return !t.writable(field) || props[field] == nil }
	return place{
		key:       t.valuesOf(props, t.Identifier),
		exclusive: len(t.Identifier) > 0 && !slices.ContainsFunc(t.Identifier, chosenByAWS),
	}
}

// scope names a resource's parents: the other parts of its identifier, and those in the table.
func (t *Type) scope(props value.Object) []any {
	var parents []string
	for _, field := range t.Identifier {
		if len(t.Identifier) > 1 && field != t.naming.path && t.writable(field) {
			parents = append(parents, field)
		}
	}
	return t.valuesOf(props, append(parents, scopes[t.key]...))
}

// valuesOf gives properties in one spelling, with their defaults.
func (t *Type) valuesOf(props value.Object, properties []string) []any {
	values := make([]any, len(properties))
	for i, property := range properties {
		values[i] = parentName(t.effective(props, property))
	}
	return values
}

// parentName reduces the ARN of a function or cluster to its name: templates give either.
func parentName(v any) any {
	if s, ok := v.(string); ok {
		return afterLast(afterLast(s, ":function:"), ":cluster/")
	}
	return v
}

// scopes holds the properties within which a name or id is unique, beyond the other parts
// of the identifier.
var scopes = map[string][]string{
	"AppSync::DataSource":                   {"ApiId"},
	"EC2::SecurityGroup":                    {"VpcId"},
	"Events::Rule":                          {"EventBusName"},
	"Glue::Table":                           {"CatalogId", "DatabaseName"},
	"IAM::Policy":                           {"Roles", "Users", "Groups"},
	"IAM::UserToGroupAddition":              {"GroupName"},
	"Lambda::Alias":                         {"FunctionName"},
	"Route53::RecordSet":                    {"HostedZoneId", "HostedZoneName", "Type", "SetIdentifier"},
	"Scheduler::Schedule":                   {"GroupName"},
	"ServiceDiscovery::PrivateDnsNamespace": {"Vpc"},
	"ServiceDiscovery::Service":             {"NamespaceId"},
}

// slots holds the unnamed types of which only one can exist for these values.
var slots = map[string][]string{
	"AppSync::GraphQLSchema":           {"ApiId"},
	"AppSync::Resolver":                {"ApiId", "TypeName", "FieldName"},
	"EC2::NetworkAclEntry":             {"NetworkAclId", "RuleNumber", "Egress"},
	"EC2::Route":                       {"RouteTableId", "DestinationCidrBlock", "DestinationIpv6CidrBlock", "DestinationPrefixListId"},
	"Lambda::Url":                      {"TargetFunctionArn", "Qualifier"},
	"ElasticLoadBalancingV2::Listener": {"LoadBalancerArn", "Port"},
}
