package appcontext

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/google/uuid"

	"github.com/stackrun/stackrun/engine/internal/partition"
)

// A stand-in is well formed and agrees with what the lookup says. Equal lookups get equal ones, and others differ.

// madeUp gives hexadecimal digits that depend only on the parts.
func madeUp(digits int, parts ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, parts...)))[:digits]
}

func ec2ID(prefix string, parts ...any) string { return prefix + "-0" + madeUp(16, prefix, parts) }

func standInZones(q query) []string { return []string{q.Region + "a", q.Region + "b", q.Region + "c"} }

func standInEndpointZones(q endpointQuery) []string { return standInZones(q.query) }

func standInImage(q imageQuery) string { return ec2ID("ami", q) }

func standInSecurityGroup(q securityGroupQuery) securityGroup {
	return securityGroup{cmp.Or(q.SecurityGroupID, ec2ID("sg", q)), true}
}

// standInVPC has a subnet of each kind in each zone, so that any choice by kind finds some.
func standInVPC(q vpcQuery) vpc {
	id := cmp.Or(q.Filter["vpc-id"], ec2ID("vpc", q.Account, q.Region, q.Filter))
	var groups []subnetGroup
	for i, kind := range []subnetKind{public, private, isolated} {
		group := subnetGroup{Name: string(kind), Kind: kind}
		for j, zone := range standInZones(q.query) {
			cidr := fmt.Sprintf("10.0.%d.0/24", 10*i+j)
			group.Subnets = append(group.Subnets, subnet{ec2ID("subnet", id, cidr), cidr, zone, ec2ID("rtb", id, cidr)})
		}
		groups = append(groups, group)
	}
	return vpc{ID: id, CIDR: "10.0.0.0/16", Owner: cmp.Or(q.Filter["owner-id"], q.Account)}.withSubnets(groups, q)
}

func standInHostedZone(q hostedZoneQuery) hostedZone {
	return hostedZone{"/hostedzone/Z" + strings.ToUpper(madeUp(20, q)), q.zoneName()}
}

// standInParameter is mostly the app's own dummy value: nothing else tells the form of a parameter, and apps that
// parse one know that value.
func standInParameter(q parameterQuery) string {
	namesImage := strings.Contains(q.ParameterName, "/ami-") || path.Base(q.ParameterName) == "image_id" || path.Base(q.ParameterName) == "ami-id"
	if strings.HasPrefix(q.ParameterName, "/aws/service/") && namesImage {
		return ec2ID("ami", q.ParameterName)
	}
	text := "dummy-value-for-" + q.ParameterName
	_ = json.Unmarshal(q.DummyValue, &text) // text stays as it is unless the app gives a string
	return text
}

func standInKey(q keyQuery) key {
	return key{uuid.NewSHA1(uuid.NameSpaceURL, []byte(q.Account+q.Region+q.AliasName)).String()}
}

func standInBalancer(q balancerQuery) balancer {
	id := madeUp(16, q.LoadBalancerArn, q.LoadBalancerTags)
	name, suffix := partition.Of(q.Region)
	kind, groups := "net", []string{}
	if q.LoadBalancerType == "application" {
		kind, groups = "app", []string{ec2ID("sg", id)}
	}
	arn := fmt.Sprintf("arn:%s:elasticloadbalancing:%s:%s:loadbalancer/%s/stand-in/%s", name, q.Region, q.Account, kind, id)
	return balancer{
		ARN: cmp.Or(q.LoadBalancerArn, arn), HostedZone: "Z" + strings.ToUpper(madeUp(13, q.Region)),
		DNSName: fmt.Sprintf("stand-in-%s.%s.elb.%s", id, q.Region, suffix), VPC: ec2ID("vpc", id), SecurityGroups: groups, AddressType: "ipv4",
	}
}

func standInListener(q listenerQuery) listener {
	b, port := standInBalancer(q.balancerQuery), int32(80)
	if q.ListenerProtocol == "HTTPS" || q.ListenerProtocol == "TLS" {
		port = 443
	}
	port = cmp.Or(q.ListenerPort, port)
	arn := strings.Replace(b.ARN, ":loadbalancer/", ":listener/", 1) + "/" + madeUp(16, port)
	return listener{cmp.Or(q.ListenerArn, arn), port, b.SecurityGroups}
}

// standInResources fills the app's dummy value in, as only that tells the properties' forms.
func standInResources(q resourceQuery) []object {
	id := cmp.Or(q.ExactIdentifier, "stand-in-"+madeUp(8, q.TypeName, q.PropertyMatch))
	quoted, _ := encode(id) // a string always encodes
	plausible := strings.NewReplacer(
		"DUMMY_ARN", string(quoted[1:len(quoted)-1]), ":123456789012:", ":"+q.Account+":", ":us-east-1:", ":"+q.Region+":",
		"pl-xxxxxxxx", ec2ID("pl", id))
	var results []object
	if json.Unmarshal([]byte(plausible.Replace(string(q.DummyValue))), &results) != nil {
		results = []object{nil}
		for _, name := range q.PropertiesToReturn {
			results[0].setText(name, id)
		}
	}
	for i := range results {
		results[i].setText("Identifier", id)
	}
	return list(results)
}
