package catalog

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// spelling gives one text for all those that AWS takes to mean the same.
type spelling = func(string) string

func asIs(s string) string { return s }

var octalEscape = regexp.MustCompile(`\\[0-3][0-7]{2}`)

func dnsName(name string) string {
	return strings.ToLower(octalEscape.ReplaceAllStringFunc(strings.TrimSuffix(name, "."), func(code string) string {
		n, _ := strconv.ParseUint(code[1:], 8, 8) // the pattern admits nothing else
		return string([]byte{byte(n)})
	}))
}

func hostedZone(idOrName string) string { return dnsName(afterLast(idOrName, "/hostedzone/")) }

func functionName(nameOrARN string) string { return afterLast(nameOrARN, ":function:") }

func busName(nameOrARN string) string { return afterLast(nameOrARN, ":event-bus/") }

// queuePath is a queue's account and name: its URL can have several hosts.
func queuePath(url string) string {
	if _, rest, isURL := strings.Cut(url, "://"); isURL {
		host, path, _ := strings.Cut(rest, "/")
		return queueRegion.FindString(host) + "/" + path
	}
	return url
}

var queueRegion = regexp.MustCompile(`[a-z]{2}(-[a-z]+)+-\d+`)

// network drops the host bits of a CIDR block.
func network(cidr string) string {
	if prefix, err := netip.ParsePrefix(cidr); err == nil {
		return prefix.Masked().String()
	}
	return cidr
}

var protocolNames = map[string]string{"1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6", "all": "-1"}

// tidyTraffic names the protocol of a rule's key, and drops the ports of a protocol that has none.
func tidyTraffic(parts []any) {
	const protocol, from, to = 1, 2, 3
	text, known := value.Text(parts[protocol])
	if !known {
		return
	}
	name := cmp.Or(protocolNames[strings.ToLower(text)], strings.ToLower(text))
	parts[protocol] = name
	if !slices.Contains([]string{"tcp", "udp", "icmp", "icmpv6"}, name) {
		parts[from], parts[to] = nil, nil
	}
}

// caselessNames holds the types whose names are the same in any letter case.
var caselessNames = types(`IAM::{Role,User,Group,InstanceProfile,ManagedPolicy} EC2::SecurityGroup Glue::{Database,Table}
	RDS::{DBInstance,DBCluster,DBSubnetGroup,DBParameterGroup,DBClusterParameterGroup} Redshift::Cluster
	DocDB::{DBInstance,DBCluster,DBSubnetGroup} Neptune::{DBInstance,DBCluster,DBSubnetGroup}
	ElastiCache::{CacheCluster,ReplicationGroup,SubnetGroup} DAX::Cluster ServiceDiscovery::PrivateDnsNamespace`)

// sharedNames holds the types that draw their names from another type's supply.
var sharedNames = map[string]string{
	"DynamoDB::GlobalTable":      "AWS::DynamoDB::Table",
	"CloudWatch::CompositeAlarm": "AWS::CloudWatch::Alarm",
	"Elasticsearch::Domain":      "AWS::OpenSearchService::Domain",
	"DocDB::DBCluster":           "AWS::RDS::DBCluster",
	"DocDB::DBInstance":          "AWS::RDS::DBInstance",
	"Neptune::DBCluster":         "AWS::RDS::DBCluster",
	"Neptune::DBInstance":        "AWS::RDS::DBInstance",
}

// globalServices have one supply of names for all regions.
var globalServices = []string{"IAM", "Route53", "CloudFront", "Budgets", "Organizations"}
