package appcontext

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/cloud"
)

// reply is AWS's answer to a request whose target, URL and body hold all the words.
type reply struct{ words, body string }

func items(set string, each ...string) string {
	return "<" + set + "><item>" + strings.Join(each, "</item><item>") + "</item></" + set + ">"
}

func members(set string, each ...string) string {
	return strings.NewReplacer("<item>", "<member>", "</item>", "</member>").Replace(items(set, each...))
}

// ec2Reply takes the action as the first word.
func ec2Reply(words, body string) reply {
	return reply{words, fmt.Sprintf("<%sResponse>%s</%[1]sResponse>", strings.Fields(words)[0], body)}
}

func zoneReply(words, body string) reply { return reply{words, "<R>" + body + "</R>"} }

func elbReply(action, words, body string) reply {
	return reply{"Action=" + action + " " + words, "<R><" + action + "Result>" + body + "</" + action + "Result></R>"}
}

func subnetXML(id, zone, more string) string {
	return "<subnetId>" + id + "</subnetId><availabilityZone>" + zone + "</availabilityZone>" + more
}

func tableXML(id, link, route string) string {
	return "<routeTableId>" + id + "</routeTableId>" + items("associationSet", link) +
		items("routeSet", "<destinationCidrBlock>0.0.0.0/0</destinationCidrBlock>"+route)
}

func zoneXML(id string, isPrivate bool) string {
	return fmt.Sprintf("<HostedZone><Id>/hostedzone/%s</Id><Name>a.org.</Name><Config><PrivateZone>%t</PrivateZone></Config></HostedZone>", id, isPrivate)
}

func balancerXML(arn, kind string) string {
	return "<LoadBalancerArn>" + arn + "</LoadBalancerArn><Type>" + kind + "</Type><IpAddressType>ipv4</IpAddressType><DNSName>d</DNSName>" +
		"<CanonicalHostedZoneId>Z</CanonicalHostedZoneId><VpcId>v</VpcId>"
}

func listenerXML(port string) string {
	return "<ListenerArn>l" + port + "</ListenerArn><LoadBalancerArn>b2</LoadBalancerArn><Port>" + port + "</Port>"
}

// account answers as the API references show, with each list on two pages. The first reply that fits is given.
var account = []reply{
	ec2Reply("DescribeAvailabilityZones", items("availabilityZoneInfo",
		"<zoneName>a</zoneName><zoneState>available</zoneState>", "<zoneName>b</zoneName><zoneState>impaired</zoneState>")),
	ec2Reply("DescribeVpcEndpointServices ServiceName.1=s3", items("serviceDetailSet", items("availabilityZoneSet", "b", "a"))),
	ec2Reply("DescribeImages =none", ""),
	ec2Reply("DescribeImages NextToken", items("imagesSet",
		"<imageId>new</imageId><creationDate>2024-02-01T00:00:00.000Z</creationDate>", "<imageId>undated</imageId>")),
	ec2Reply("DescribeImages Owner.1=me", items("imagesSet", "<imageId>old</imageId><creationDate>2024-01-01T00:00:00.000Z</creationDate>")+"<nextToken>2</nextToken>"),
	ec2Reply("DescribeSecurityGroups GroupId.1=sg-1", items("securityGroupInfo", "<groupId>sg-1</groupId>"+
		items("ipPermissionsEgress", "<ipProtocol>-1</ipProtocol>"+items("ipRanges", "<cidrIp>0.0.0.0/0</cidrIp>")))),
	ec2Reply("DescribeSecurityGroups =web =vpc-1", items("securityGroupInfo", "<groupId>sg-2</groupId>"+items("ipPermissionsEgress",
		"<ipProtocol>-1</ipProtocol>"+items("ipRanges", "<cidrIp>0.0.0.0/0</cidrIp>")+items("ipv6Ranges", "<cidrIpv6>::/0</cidrIpv6>")))),
	ec2Reply("DescribeSecurityGroups =web", items("securityGroupInfo", "<groupId>sg-2</groupId>", "<groupId>sg-3</groupId>")),
	ec2Reply("DescribeVpcs =none", ""),
	ec2Reply("DescribeVpcs NextToken", items("vpcSet", "<vpcId>vpc-1</vpcId><cidrBlock>10.0.0.0/16</cidrBlock><ownerId>1</ownerId>")),
	ec2Reply("DescribeVpcs =twin", items("vpcSet", "<vpcId>vpc-2</vpcId>")+"<nextToken>2</nextToken>"),
	ec2Reply("DescribeVpcs", "<nextToken>2</nextToken>"),
	ec2Reply("DescribeSubnets =vpc-1 NextToken", items("subnetSet", subnetXML("s3", "a", "<mapPublicIpOnLaunch>true</mapPublicIpOnLaunch>"), subnetXML("s4", "a", ""))),
	ec2Reply("DescribeSubnets =vpc-1", items("subnetSet", subnetXML("s1", "b", ""), subnetXML("s2", "a", ""))+"<nextToken>2</nextToken>"),
	ec2Reply("DescribeRouteTables =vpc-1 NextToken", items("routeTableSet", tableXML("t2", "<subnetId>s2</subnetId>", "<natGatewayId>nat-1</natGatewayId>"))),
	ec2Reply("DescribeRouteTables =vpc-1", items("routeTableSet", tableXML("main", "<main>true</main>", "<gatewayId>vgw-1</gatewayId>"),
		tableXML("t1", "<subnetId>s1</subnetId>", "<gatewayId>igw-1</gatewayId>"))+"<nextToken>2</nextToken>"),
	ec2Reply("DescribeVpnGateways =vpc-1", items("vpnGatewaySet", "<vpnGatewayId>vgw-1</vpnGatewayId>")),
	zoneReply("hostedzonesbyname hostedzoneid=Z2", "<HostedZones>"+zoneXML("Z2", true)+zoneXML("Z3", false)+"</HostedZones>"+
		"<IsTruncated>true</IsTruncated><NextDNSName>b.org.</NextDNSName><NextHostedZoneId>Z4</NextHostedZoneId>"),
	zoneReply("hostedzonesbyname", "<HostedZones>"+zoneXML("Z1", true)+"</HostedZones>"+
		"<IsTruncated>true</IsTruncated><NextDNSName>a.org.</NextDNSName><NextHostedZoneId>Z2</NextHostedZoneId>"),
	zoneReply("hostedzone/Z1", ""),
	zoneReply("hostedzone/Z2", "<VPCs><VPC><VPCId>vpc-1</VPCId></VPC></VPCs>"),
	{"GetParameter /plain", `{"Parameter": {"Type": "String", "Value": "<é>"}}`},
	{"GetParameter /secure", `{"Parameter": {"Type": "SecureString", "Value": "ciphertext"}}`},
	{"GetParameter /denied", `{"__type": "AccessDeniedException", "message": "not allowed"}`},
	{"GetParameter", `{"__type": "ParameterNotFound"}`},
	{"ListAliases Marker", `{"Aliases": [{"AliasName": "alias/app", "TargetKeyId": "k"}]}`},
	{"ListAliases", `{"Aliases": [{"AliasName": "alias/aws/s3"}], "Truncated": true, "NextMarker": "2"}`},
	elbReply("DescribeLoadBalancers", "=b2", members("LoadBalancers", balancerXML("b2", "application"))),
	elbReply("DescribeLoadBalancers", "Marker", members("LoadBalancers", balancerXML("b2", "application"), balancerXML("b3", "network"))),
	elbReply("DescribeLoadBalancers", "", members("LoadBalancers", balancerXML("b1", "application"))+"<NextMarker>2</NextMarker>"),
	elbReply("DescribeTags", "", members("TagDescriptions", "<ResourceArn>b1</ResourceArn>"+members("Tags", "<Key>app</Key><Value>x</Value>"),
		"<ResourceArn>b2</ResourceArn>"+members("Tags", "<Key>app</Key><Value>x</Value>", "<Key>n</Key><Value>2</Value>"))),
	elbReply("DescribeListeners", "=l443", members("Listeners", listenerXML("443"))),
	elbReply("DescribeListeners", "=b2 Marker", members("Listeners", listenerXML("443"))),
	elbReply("DescribeListeners", "=b2", members("Listeners", listenerXML("80"))+"<NextMarker>2</NextMarker>"),
	{`GetResource "db"`, `{"ResourceDescription": {"Identifier": "db", "Properties": "{\"End\": {\"Port\": 5432}, \"Type\": \"SecureString\"}"}}`},
	{"GetResource", `{"__type": "ResourceNotFoundException"}`},
	{"ListResources NextToken", `{"ResourceDescriptions": [{"Identifier": "2", "Properties": "{\"Name\": \"b\", \"Size\": 1}"}]}`},
	{"ListResources", `{"ResourceDescriptions": [{"Identifier": "1", "Properties": "{\"Name\": \"a\", \"Size\": 1}"}], "NextToken": "2"}`},
}

func reachAccount(t *testing.T) Reach {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := r.Header.Get("X-Amz-Target") + " " + r.URL.String() + " " + string(body)
		for _, reply := range account {
			if !holdsAll(request, strings.Fields(reply.words)) {
				continue
			}
			if strings.Contains(reply.body, "__type") {
				w.WriteHeader(http.StatusBadRequest)
			}
			_, _ = io.WriteString(w, reply.body)
			return
		}
		t.Errorf("unexpected: %s", request)
		w.WriteHeader(http.StatusBadRequest)
	}))
	t.Cleanup(server.Close)
	config := aws.Config{Region: "eu-west-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
	return func(context.Context, string, string) (*cloud.Session, error) {
		return cloud.NewSession(config, "111111111111"), nil
	}
}

func holdsAll(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

func TestLookupsGiveTheShapesThatTheCDKReads(t *testing.T) {
	t.Parallel()
	const (
		optional = `"dummyValue": "d", "ignoreErrorOnMissingContext": true, `
		balancer = `"loadBalancerType": "application", `
	)
	reach := reachAccount(t)
	for _, c := range []struct{ provider, props, want, wantError string }{
		{"availability-zones", ``, `["a"]`, ""},
		{"endpoint-service-availability-zones", `"serviceName": "s3"`, `["b","a"]`, ""},
		{"ami", `"owners": ["me"], "filters": {"name": ["x"]}`, `"new"`, ""},
		{"ami", `"filters": {"name": ["none"]}`, "", "no AMI"},
		{"security-group", `"securityGroupId": "sg-1"`, `{"securityGroupId":"sg-1","allowAllOutbound":false}`, ""},
		{"security-group", `"securityGroupName": "web", "vpcId": "vpc-1"`, `{"securityGroupId":"sg-2","allowAllOutbound":true}`, ""},
		{"security-group", `"securityGroupName": "web"`, "", "2 security groups match"},
		{"security-group", ``, "", "either securityGroupId"},
		{"vpc-provider", `"returnAsymmetricSubnets": true`, `{"vpcId":"vpc-1","vpcCidrBlock":"10.0.0.0/16","ownerAccountId":"1",` +
			`"availabilityZones":[],"vpnGatewayId":"vgw-1","subnetGroups":[{"name":"Public","type":"Public","subnets":[` +
			`{"subnetId":"s3","availabilityZone":"a","routeTableId":"main"},{"subnetId":"s1","availabilityZone":"b","routeTableId":"t1"}]},` +
			`{"name":"Private","type":"Private","subnets":[{"subnetId":"s2","availabilityZone":"a","routeTableId":"t2"}]},` +
			`{"name":"Isolated","type":"Isolated","subnets":[{"subnetId":"s4","availabilityZone":"a","routeTableId":"main"}]}]}`, ""},
		{"vpc-provider", ``, "", "are in the zones [a b]"},
		{"vpc-provider", `"subnetGroupNameTag": "tier"`, "", `lacks the tag "tier"`},
		{"vpc-provider", optional + `"filter": {"tag:Name": "none"}`, "", "no VPCs match"},
		{"vpc-provider", `"filter": {"tag:Name": "twin"}`, "", "2 VPCs match"},
		{"vpc-provider", `"filter": []`, "", "malformed"},
		{"hosted-zone", `"domainName": "a.org"`, `{"Id":"/hostedzone/Z3","Name":"a.org."}`, ""},
		{"hosted-zone", `"domainName": "a.org.", "privateZone": true, "vpcId": "vpc-1"`, `{"Id":"/hostedzone/Z2","Name":"a.org."}`, ""},
		{"hosted-zone", `"domainName": "a.org", "privateZone": true`, "", "2 private hosted zones match"},
		{"hosted-zone", `"domainName": "0.org"`, "", "no public hosted zones match"},
		{"ssm", `"parameterName": "/plain"`, `"<é>"`, ""},
		{"ssm", optional + `"parameterName": "/none"`, `"d"`, ""},
		{"ssm", `"dummyValue": "d", "parameterName": "/none"`, "", "not available in account 111111111111"},
		{"ssm", optional + `"parameterName": "/denied"`, "", "not allowed"},
		{"ssm", optional + `"parameterName": "/secure"`, "", "SecureString"},
		{"key-provider", `"aliasName": "alias/app"`, `{"keyId":"k"}`, ""},
		{"key-provider", optional + `"aliasName": "alias/none"`, `"d"`, ""},
		{"key-provider", optional + `"aliasName": "alias/aws/s3"`, "", "no key yet"},
		{"load-balancer", balancer + `"loadBalancerTags": [{"key": "app", "value": "x"}, {"key": "n", "value": "2"}]`, `{"loadBalancerArn":"b2",` +
			`"loadBalancerCanonicalHostedZoneId":"Z","loadBalancerDnsName":"d","vpcId":"v","securityGroupIds":[],"ipAddressType":"ipv4"}`, ""},
		{"load-balancer", balancer + `"loadBalancerTags": [{"key": "app", "value": "x"}]`, "", "2 load balancers match"},
		{"load-balancer", `"loadBalancerType": "network", "loadBalancerArn": "b2"`, "", "no load balancers match"},
		{"load-balancer-listener", balancer + `"listenerArn": "l443"`, `{"listenerArn":"l443","listenerPort":443,"securityGroupIds":[]}`, ""},
		{"load-balancer-listener", balancer + `"loadBalancerArn": "b2", "listenerPort": 80`, `{"listenerArn":"l80","listenerPort":80,"securityGroupIds":[]}`, ""},
		{"load-balancer-listener", balancer + `"loadBalancerArn": "b2"`, "", "2 listeners match"},
		{"cc-api-provider", `"exactIdentifier": "db", "propertiesToReturn": ["End.Port"]`, `[{"End.Port":5432,"Identifier":"db"}]`, ""},
		{"cc-api-provider", `"exactIdentifier": "db", "propertiesToReturn": ["End.Host"]`, "", "no property End.Host"},
		{"cc-api-provider", `"exactIdentifier": "db", "typeName": "AWS::SSM::Parameter"`, "", "SecureString"},
		{"cc-api-provider", optional + `"exactIdentifier": "none"`, `"d"`, ""},
		{"cc-api-provider", `"propertyMatch": {"Name": "b"}, "propertiesToReturn": ["Size"]`, `[{"Size":1,"Identifier":"2"}]`, ""},
		{"cc-api-provider", `"propertyMatch": {"Size": "1"}`, `[]`, ""},
		{"cc-api-provider", `"propertyMatch": {"Size": 2}, "expectedMatchCount": "at-least-one"`, "", "at least one must"},
		{"cc-api-provider", optional + `"propertyMatch": {"Size": 1}, "expectedMatchCount": "exactly-one"`, "", "2 resources"},
		{"plugin", ``, "", "loads no plugin"},
	} {
		got, err := Find(t.Context(), reach, assembly.Lookup{Provider: c.provider, Props: json.RawMessage("{" + c.props + "}")})
		if string(got) != c.want || !strings.Contains(fmt.Sprint(err), c.wantError) {
			t.Errorf("%s {%s}: got %s, %v\nwant %s%s", c.provider, c.props, got, err, c.want, c.wantError)
		}
	}
}

func TestStandInsAgreeWithWhatWasAsked(t *testing.T) {
	for _, c := range []struct{ provider, props, want string }{
		{"availability-zones", ``, `["eu-west-1a","eu-west-1b","eu-west-1c"]`},
		{"endpoint-service-availability-zones", ``, `["eu-west-1a",`},
		{"ami", ``, `"ami-0`},
		{"security-group", `, "securityGroupId": "sg-1"`, `"securityGroupId":"sg-1"`},
		{"vpc-provider", `, "filter": {"vpc-id": "vpc-1"}, "returnAsymmetricSubnets": true`, `"vpcId":"vpc-1" "Public" "Private" "Isolated" "eu-west-1c"`},
		{"vpc-provider", ``, `"availabilityZones":["eu-west-1a", "privateSubnetNames":["Private"]`},
		{"hosted-zone", `, "domainName": "a.org"`, `"Id":"/hostedzone/Z "Name":"a.org."`},
		{"ssm", `, "parameterName": "/p", "dummyValue": "d"`, `"d"`},
		{"ssm", `, "parameterName": "/aws/service/ami-amazon-linux-latest/x", "dummyValue": "d"`, `"ami-0`},
		{"key-provider", ``, `{"keyId":"`},
		{"load-balancer", `, "loadBalancerType": "application"`, `:eu-west-1:222222222222:loadbalancer/app/ ["sg-0`},
		{"load-balancer-listener", `, "loadBalancerType": "network", "listenerProtocol": "TLS"`, `:listener/net/ "listenerPort":443`},
		{"cc-api-provider", `, "exactIdentifier": "r", "dummyValue": [{"Arn": "arn:aws:iam::123456789012:role/DUMMY_ARN"}]`,
			`[{"Arn":"arn:aws:iam::222222222222:role/r","Identifier":"r"}]`},
		{"cc-api-provider", `, "exactIdentifier": "r", "propertiesToReturn": ["Name"]`, `[{"Name":"r","Identifier":"r"}]`},
		{"plugin", `, "dummyValue": 7`, `7`},
	} {
		got, err := StandIn(assembly.Lookup{Provider: c.provider, Props: json.RawMessage(`{"account": "222222222222", "region": "eu-west-1"` + c.props + "}")})
		if err != nil || !holdsAll(string(got), strings.Fields(c.want)) {
			t.Errorf("%s {%s}: got %s, %v; want %s", c.provider, c.props, got, err, c.want)
		}
	}
}
