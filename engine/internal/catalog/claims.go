package catalog

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// A claim is a key for something that a record accounts for: a Thing, or a setting of another resource.
// Like a Thing's key, it may hold a secret.

// Claims lists all that a record of this type accounts for.
func (t *Type) Claims(region string, in Instance) []string {
	if statement := t.statementClaim(region, in); statement != "" {
		return []string{statement}
	}
	keys := thingKeys(t.Things(region, in))
	if len(keys) == 0 || value.HasSecret(in.Properties) { // AWS's answer may spell its key otherwise
		keys = append(keys, t.idClaim(region, in))
	}
	for _, member := range t.impliedRecords(in.Properties) {
		keys = append(keys, thingKeys(Lookup(recordSet).Things(region, Instance{Properties: member}))...)
	}
	if t.key == "ApiGateway::Deployment" && in.Properties["StageName"] != nil { // it makes that stage
		keys = append(keys, thingKeys(Lookup("AWS::ApiGateway::Stage").Things(region, Instance{Properties: in.Properties}))...)
	}
	for _, i := range influences {
		if target := i.target(t, in.Properties); target != "" {
			keys = append(keys, i.claim(region, target))
		}
	}
	return keys
}

// MemberClaims lists the claims that account for a resource of this type, which was found on a parent. Any one will do.
func (t *Type) MemberClaims(region string, member, parent Instance) []string {
	things := slices.DeleteFunc(t.Things(region, member), func(th Thing) bool { return th.Form == Inline })
	if t.Name == recordSet { // a template may give the zone by its name
		byName := value.With(value.Without(member.Properties, "HostedZoneId"), parent.Properties["Name"], "HostedZoneName")
		things = append(things, t.Things(region, Instance{Properties: byName})...)
	}
	if member.ID == "" {
		return thingKeys(things)
	}
	keys := append(thingKeys(things), t.idClaim(region, member))
	if statement := t.statementClaim(region, member); statement != "" {
		keys = append(keys, statement)
	}
	return keys
}

// statementClaim is the claim of a function's permission, whose id other functions may use too. It is empty for anything else.
func (t *Type) statementClaim(region string, in Instance) string {
	function := t.ParentKey(in.Properties)
	if !t.NamedApartOnOthers() || function == "" {
		return ""
	}
	return joinKey("statement", region, []string{function, t.StoredID(in.ID)})
}

// ItemClaim is the claim on one item of a list that the type shares with other resources, or is empty.
func (t *Type) ItemClaim(region string, in Instance, property string, item any) string {
	in.Properties = value.With(in.Properties, []any{item}, property)
	for _, row := range attachmentsOf()[t.key] {
		if row.list != property || row.form != Inline {
			continue
		}
		if things := t.attached(row, region, in); len(things) > 0 {
			return things[0].Key
		}
	}
	return ""
}

func (t *Type) idClaim(region string, in Instance) string {
	return joinKey("record of "+t.Name, region, []string{t.StoredID(in.ID)})
}

func thingKeys(things []Thing) []string {
	keys := make([]string, len(things))
	for i, thing := range things {
		keys[i] = thing.Key
	}
	return keys
}

const recordSet = "AWS::Route53::RecordSet"

// impliedRecords lists the DNS records that a resource of another type writes.
func (t *Type) impliedRecords(props value.Object) []value.Object {
	var all []value.Object
	switch t.Name {
	case "AWS::Route53::RecordSetGroup":
		items, _ := props["RecordSets"].([]any)
		for _, item := range items {
			record, _ := item.(value.Object)
			for _, key := range []string{"HostedZoneId", "HostedZoneName"} {
				if props[key] != nil {
					record = value.With(record, props[key], key)
				}
			}
			all = append(all, record)
		}
	case "Custom::CrossAccountZoneDelegation":
		all = append(all, value.Object{
			"HostedZoneId": props["ParentZoneId"], "HostedZoneName": props["ParentZoneName"], "Name": props["DelegatedZoneName"], "Type": "NS",
		})
	}
	return all
}

// ValidatesCertificate reports whether a resource is a DNS record that Certificate Manager asked for. CloudFormation's
// handler and the CDK's custom resource both write those, and leave them behind.
func (t *Type) ValidatesCertificate(props value.Object) bool {
	values, _ := props["ResourceRecords"].([]any)
	if t.Name != recordSet || text(props, "Type") != "CNAME" || len(values) != 1 {
		return false
	}
	target, _ := value.Text(values[0])
	return strings.HasPrefix(text(props, "Name"), "_") && strings.HasSuffix(dnsName(target), ".acm-validations.aws")
}
