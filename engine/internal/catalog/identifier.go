package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/partition"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// idForm converts between a type's stored id and Cloud Control's identifier, where they
// differ by more than missing parts. Each function leaves the form it produces unchanged.
type idForm struct {
	// identifier gives "" if the record does not tell. arn gives "" without an account.
	identifier func(in Instance, arn func(service, resource string) string) string
	stored     func(identifier string) string // nil if the identifier does not tell
	// lossy says that the identifier leaves out a part of the stored id, as an attachment's does its gateway.
	lossy bool
	// ambiguous says that several resources can have one stored id, as a group's rules for one port do.
	ambiguous bool
}

var idForms = map[string]idForm{
	"EC2::VPCGatewayAttachment": {identifier: ofID(attachmentIdentifier), lossy: true},
	"EC2::SecurityGroupIngress": {identifier: recordedIfCompound("Id"), ambiguous: true},
	"EC2::SecurityGroupEgress":  {identifier: recordedIfCompound("Id"), ambiguous: true},
	"S3Tables::Table":           {identifier: recordedIfCompound("TableARN")},
	"WAFv2::WebACL":             {identifier: ofID(webACLIdentifier)},
	"ECS::Service":              {identifier: serviceIdentifier, stored: serviceARN},

	"CloudTrail::Trail":                 nameInARN(":trail/"),
	"Route53::HostedZone":               nameInARN("/hostedzone/"),
	"BedrockAgentCore::Runtime":         nameInARN(":runtime/"),
	"BedrockAgentCore::Browser":         nameInARN(":browser/"),
	"BedrockAgentCore::CodeInterpreter": nameInARN(":code-interpreter/"),

	"AppSync::DataSource":     partsInARN("appsync", "apis", "datasources"),
	"AppSync::Resolver":       partsInARN("appsync", "apis", "types", "resolvers"),
	"S3Vectors::VectorBucket": partsInARN("s3vectors", "bucket"),
}

// storedAsRef lists the types stored under their own id alone, without their parent's.
var storedAsRef = types(`Lambda::Permission ApiGateway::{Authorizer,Resource,Deployment,Stage}
	ApiGatewayV2::{Stage,Integration,Route,Authorizer}`)

// CloudControlID converts a stored id to Cloud Control's identifier. An id that already is
// one is unchanged. Missing parts come from the record's properties, then its attributes.
func (t *Type) CloudControlID(in Instance, account, region string) (string, error) {
	id := in.ID
	if form, ok := idForms[t.key]; ok && id != "" {
		id = form.identifier(in, func(service, resource string) string {
			if account == "" {
				return ""
			}
			name, _ := partition.Of(region)
			return fmt.Sprintf("arn:%s:%s:%s:%s:%s", name, service, region, account, resource)
		})
	} else if parts := strings.Split(id, "|"); id != "" && len(parts) < len(t.Identifier) {
		id = t.complete(in, parts)
	}
	if id == "" {
		return "", fault.New(fault.ResourceUnaddressable, "Give the whole identifier with `stackrun import --force --resource`, in quotes.",
			"%q is not enough to address a %s: Cloud Control needs <%s>", in.ID, t.Name, strings.Join(t.Identifier, ">|<"))
	}
	return id, nil
}

// complete fills in an identifier of which only some parts are given, or gives "".
func (t *Type) complete(in Instance, given []string) string {
	parts := make([]string, len(t.Identifier))
	for i, field := range t.Identifier {
		if parts[i] = addressable(dotted(in.Properties, field)); parts[i] == "" && t.key == "Lambda::EventInvokeConfig" && field == "Qualifier" {
			parts[i] = "$LATEST"
		}
	}
	// What the id says and no property repeats belongs in the parts that are still open.
	given = slices.DeleteFunc(given, func(part string) bool { return slices.Contains(parts, part) })
	open := func() (n int) {
		for _, part := range parts {
			if part == "" {
				n++
			}
		}
		return n
	}
	if open() > len(given) {
		for i, field := range t.Identifier {
			parts[i] = cmp.Or(parts[i], addressable(dotted(in.Attributes, field)))
		}
		given = slices.DeleteFunc(given, func(part string) bool { return slices.Contains(parts, part) })
	}
	if open() != len(given) {
		return ""
	}
	for _, part := range given {
		parts[slices.Index(parts, "")] = part
	}
	return compose(parts)
}

// compose gives "" if a part is missing, or if one of several holds the separator, which has no escape.
func compose(parts []string) string {
	if slices.ContainsFunc(parts, func(part string) bool { return part == "" || len(parts) > 1 && strings.Contains(part, "|") }) {
		return ""
	}
	return strings.Join(parts, "|")
}

// IdentifierFrom is the identifier that a resource with these properties will have, or ""
// if AWS chooses some part of it, or a part holds the separator.
func (t *Type) IdentifierFrom(props value.Object) string {
	parts := make([]string, len(t.Identifier))
	for i, field := range t.Identifier {
		parts[i] = addressable(dotted(props, field))
	}
	return compose(parts)
}

// addressable is a value's text if it can stand in an identifier.
func addressable(v any) string {
	if s, _ := value.Text(v); !value.HasSecret(v) {
		return s
	}
	return ""
}

// StoredID converts Cloud Control's identifier to the id that the SDK route stores. Where
// the identifier does not hold enough for that, it is unchanged.
func (t *Type) StoredID(cloudControlID string) string {
	if form := idForms[t.key]; form.stored != nil {
		return form.stored(cloudControlID)
	}
	if slices.Contains(storedAsRef, t.key) {
		id, _ := t.Ref(Instance{ID: cloudControlID}).(string)
		return id
	}
	return cloudControlID
}

// identifierPart is the value of one field of the identifier, or "".
func (t *Type) identifierPart(in Instance, field string) string {
	i := slices.Index(t.Identifier, field)
	if i < 0 || !t.CloudControl && strings.Contains(in.ID, "|") {
		return ""
	}
	id, err := t.CloudControlID(in, "", "")
	if err != nil {
		if slices.Contains(storedAsRef, t.key) && field == cmp.Or(t.refField(), "Id") {
			return in.ID
		}
		return ""
	}
	if parts := strings.SplitN(id, "|", len(t.Identifier)); len(parts) == len(t.Identifier) {
		return parts[i]
	}
	return ""
}

func ofID(convert func(string) string) func(Instance, func(string, string) string) string {
	return func(in Instance, _ func(string, string) string) string { return convert(in.ID) }
}

func nameInARN(marker string) idForm {
	return idForm{identifier: ofID(func(id string) string { return afterLast(id, marker) })}
}

func recordedIfCompound(attribute string) func(Instance, func(string, string) string) string {
	return func(in Instance, _ func(string, string) string) string {
		if strings.Contains(in.ID, "|") {
			return addressable(in.Attributes[attribute])
		}
		return in.ID
	}
}

// partsInARN is for a stored "a|b" whose identifier is an ARN that ends "label/a/label/b".
func partsInARN(service string, labels ...string) idForm {
	return idForm{
		identifier: func(in Instance, arn func(string, string) string) string {
			parts := strings.Split(in.ID, "|")
			if strings.HasPrefix(in.ID, "arn:") {
				return in.ID
			} else if len(parts) != len(labels) {
				return ""
			}
			for i, label := range labels {
				parts[i] = label + "/" + parts[i]
			}
			return arn(service, strings.Join(parts, "/"))
		},
		stored: func(identifier string) string {
			segments := strings.Split(afterLast(identifier, ":"), "/")
			if len(segments) != 2*len(labels) {
				return identifier
			}
			parts := make([]string, len(labels))
			for i := range parts {
				parts[i] = segments[2*i+1]
			}
			return strings.Join(parts, "|")
		},
	}
}

func attachmentIdentifier(id string) string {
	gateway, vpc, ok := strings.Cut(id, "|")
	switch {
	case !ok:
		return ""
	case strings.HasPrefix(gateway, "igw-"):
		return "IGW|" + vpc
	case strings.HasPrefix(gateway, "vgw-"):
		return "VGW|" + vpc
	}
	return id
}

// webACLIdentifier reads "<name>|<id>|<scope>" out of an ARN.
func webACLIdentifier(id string) string {
	segments := strings.Split(afterLast(id, ":"), "/")
	if !strings.HasPrefix(id, "arn:") || len(segments) != 4 {
		return id
	}
	scope := "REGIONAL"
	if segments[0] == "global" {
		scope = "CLOUDFRONT"
	}
	return segments[2] + "|" + segments[3] + "|" + scope
}

// serviceARN accepts an ARN, "<serviceArn>|<cluster>" and "<clusterArn>|<serviceName>".
func serviceARN(id string) string {
	first, second, _ := strings.Cut(id, "|")
	if strings.Contains(first, ":cluster/") {
		return strings.Replace(first, ":cluster/", ":service/", 1) + "/" + second
	}
	return first
}

func serviceIdentifier(in Instance, _ func(string, string) string) string {
	arn := serviceARN(in.ID)
	if strings.HasPrefix(in.ID, arn+"|") {
		return in.ID
	}
	if cluster, _, ok := strings.Cut(afterLast(arn, ":service/"), "/"); ok {
		return arn + "|" + cluster
	}
	return arn + "|" + cmp.Or(addressable(in.Properties["Cluster"]), "default")
}
