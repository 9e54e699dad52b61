package control

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// inventor makes up what AWS would assign to one new resource.
type inventor struct {
	*handler
	props, schema value.Object
	id, name, arn string
	serial        string
}

var idPrefixes = map[string]string{
	"VPC": "vpc", "Subnet": "subnet", "RouteTable": "rtb", "InternetGateway": "igw", "NatGateway": "nat", "SecurityGroup": "sg",
	"SecurityGroupIngress": "sgr", "SecurityGroupEgress": "sgr", "SubnetRouteTableAssociation": "rtbassoc", "EIP": "eipalloc",
	"Instance": "i", "VPCEndpoint": "vpce", "NetworkAcl": "acl", "LaunchTemplate": "lt", "Volume": "vol", "FileSystem": "fs",
	"NetworkInterface": "eni", "VPNGateway": "vgw", "CustomerGateway": "cgw", "VPNConnection": "vpn", "FlowLog": "fl",
	"TransitGateway": "tgw", "VPCPeeringConnection": "pcx", "EgressOnlyInternetGateway": "eigw", "MountTarget": "fsmt",
	"SubnetNetworkAclAssociation": "aclassoc", "EIPAssociation": "eipassoc", "PrefixList": "pl", "DHCPOptions": "dopt",
}

func prefixed(prefix string) string {
	return prefix + "-" + strings.ReplaceAll(uuid.NewString(), "-", "")[:17]
}

// newID has the shape of the ids that the type's service gives.
func (h *handler) newID() string {
	switch strings.TrimPrefix(h.Name, "AWS::") {
	case "KMS::Key":
		return uuid.NewString()
	case "Cognito::UserPool":
		return h.cloud.Region + "_" + rand.Text()[:9]
	case "Cognito::IdentityPool":
		return h.cloud.Region + ":" + uuid.NewString()
	case "Route53::HostedZone":
		return "Z" + rand.Text()[:20]
	case "CloudFront::Distribution", "CloudFront::OriginAccessControl", "CloudFront::CloudFrontOriginAccessIdentity":
		return "E" + rand.Text()[:13]
	case "IAM::AccessKey":
		return "AKIA" + rand.Text()[:16]
	case "ApiGateway::RestApi":
		return strings.ToLower(rand.Text()[:10])
	}
	if prefix := idPrefixes[h.kind()]; prefix != "" {
		return prefixed(prefix)
	}
	return strings.ToLower(rand.Text()[:12])
}

// invent gives every attribute and part of the identifier that the properties do not.
func (h *handler) invent(props value.Object) value.Object {
	v := &inventor{handler: h, props: props, id: h.newID()}
	if h.isRegionalSetting(props) {
		v.id = strings.ToLower(h.kind())
	}
	_ = json.Unmarshal(h.Schema(), &v.schema) // the catalog has parsed it already
	if h.NamePath() != nil {
		v.name, _ = value.Text(value.Get(props, h.NamePath()...))
	}
	v.name = cmp.Or(v.name, v.given(h.kind()+"Name", "Name", "Family"), v.id)
	v.arn = v.expand(cmp.Or(h.ARN, "arn:${Partition}:"+strings.ToLower(strings.Split(h.Name, "::")[1])+":${Region}:${Account}:"+strings.ToLower(h.kind())+"/${Id}"))

	attributes, wanted := v.particular(), h.Attributes()
	for _, field := range h.Identifier {
		wanted[field] = false
	}
	for name, isList := range wanted {
		path := strings.Split(name, ".")
		if _, ok := attributes[name]; ok || value.Get(props, path...) != nil {
			continue
		}
		schema := v.schema
		for _, key := range path {
			schema = v.resolve(value.Get(schema, "properties", key))
		}
		if isList && schema["type"] != "array" {
			schema = value.Object{"type": "array"}
		}
		attributes[name] = v.typed(name, schema, 0)
	}
	return attributes
}

// particular covers the values that no rule of thumb gets right, and that others rely on.
func (v *inventor) particular() value.Object {
	function := func(property string) string {
		name := v.given(property)
		if strings.HasPrefix(name, "arn:") {
			return name
		}
		return v.cloud.ARN("lambda", "function:"+name)
	}
	switch strings.TrimPrefix(v.Name, "AWS::") {
	case "Lambda::Version":
		version := strconv.Itoa(v.store.next(function("FunctionName")))
		return value.Object{"Version": version, "FunctionArn": function("FunctionName") + ":" + version}
	case "Lambda::Alias":
		return value.Object{"AliasArn": function("FunctionName") + ":" + v.given("Name")}
	case "Lambda::Url":
		return value.Object{"FunctionArn": strings.TrimSuffix(function("TargetFunctionArn")+":"+v.given("Qualifier"), ":")}
	case "EC2::Route":
		return value.Object{"CidrBlock": cmp.Or(v.given("DestinationCidrBlock", "DestinationIpv6CidrBlock", "DestinationPrefixListId"), "0.0.0.0/0")}
	case "EC2::VPCGatewayAttachment":
		return value.Object{"AttachmentType": map[bool]string{true: "IGW", false: "VGW"}[v.props["VpnGatewayId"] == nil]}
	case "EC2::SecurityGroup":
		return value.Object{"GroupId": v.id}
	case "SecretsManager::SecretTargetAttachment":
		return value.Object{"Id": v.given("SecretId")}
	case "ECR::Repository":
		return value.Object{"RepositoryUri": fmt.Sprintf("%s.dkr.ecr.%s.%s/%s", v.cloud.Account, v.cloud.Region, v.cloud.URLSuffix, v.name)}
	case "ElasticLoadBalancingV2::Listener":
		return value.Object{"ListenerArn": strings.Replace(v.given("LoadBalancerArn"), ":loadbalancer/", ":listener/", 1) + "/" + v.id}
	case "Route53::RecordSet":
		parts := []string{v.given("HostedZoneId", "HostedZoneName"), v.name, v.given("Type"), v.given("SetIdentifier")}
		return value.Object{"Id": strings.TrimSuffix(strings.Join(parts, "|"), "|")}
	case "Glue::Table":
		return value.Object{"Id": v.given("DatabaseName") + "|" + v.name}
	case "ECS::Service":
		return value.Object{"ServiceArn": v.cloud.ARN("ecs", "service/"+path.Base(cmp.Or(v.given("Cluster"), "default"))+"/"+v.name)}
	case "AppSync::DataSource":
		return value.Object{"DataSourceArn": v.cloud.ARN("appsync", "apis/"+v.given("ApiId")+"/datasources/"+v.given("Name"))}
	case "AppSync::Resolver":
		return value.Object{"ResolverArn": v.cloud.ARN("appsync", "apis/"+v.given("ApiId")+"/types/"+v.given("TypeName")+"/resolvers/"+v.given("FieldName"))}
	case "S3Vectors::VectorBucket":
		return value.Object{"VectorBucketArn": v.cloud.ARN("s3vectors", "bucket/"+v.name)}
	case "WAFv2::WebACL":
		scope := map[bool]string{true: "global", false: "regional"}[v.given("Scope") == "CLOUDFRONT"]
		return value.Object{"Id": v.id, "Arn": v.cloud.ARN("wafv2", scope+"/webacl/"+v.name+"/"+v.id)}
	case "ECS::TaskDefinition":
		return value.Object{"TaskDefinitionArn": v.expand("arn:${Partition}:ecs:${Region}:${Account}:task-definition/${FamilyName}:${Revision}")}
	}
	return value.Object{}
}

// given is the first of these properties that is set.
func (v *inventor) given(keys ...string) string {
	for _, key := range keys {
		if s, _ := value.Text(v.props[key]); s != "" {
			return s
		}
	}
	return ""
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

// expand fills in an ARN template. The ARN repeats only if the name must be unique.
func (v *inventor) expand(template string) string {
	distinct := v.UniqueName()
	arn := variable.ReplaceAllStringFunc(template, func(match string) string {
		name := match[2 : len(match)-1]
		if fixed := map[string]string{"Partition": v.cloud.Partition, "Region": v.cloud.Region, "Account": v.cloud.Account}[name]; fixed != "" {
			return fixed
		}
		switch stem := strings.TrimSuffix(name, "Name"); {
		case v.given(name, stem) != "":
			given := v.given(name, stem)
			return given[strings.LastIndexAny(given, ":/")+1:]
		case strings.HasSuffix(name, "NameWithPath"):
			return strings.TrimPrefix(v.given("Path"), "/") + v.name
		case strings.HasSuffix(name, "Name"):
			return v.name
		case strings.Contains(name, "Version") || strings.Contains(name, "Revision"):
			distinct, v.serial = true, strconv.Itoa(v.store.next(v.cloud.Region+v.Name+v.name))
			return v.serial
		}
		distinct = true
		return v.id
	})
	if !distinct && !strings.Contains(arn, v.id) && slices.ContainsFunc(v.Identifier, isARN) {
		return arn + "-" + v.id
	}
	return arn
}

func isARN(name string) bool { return strings.HasSuffix(strings.ToLower(name), "arn") }

func (v *inventor) resolve(schema any) value.Object {
	o, _ := schema.(value.Object)
	if ref, ok := o["$ref"].(string); ok {
		o, _ = value.Get(v.schema, strings.Split(ref, "/")[1:]...).(value.Object)
	}
	return o
}

const maxInventedDepth = 3

func (v *inventor) typed(name string, schema value.Object, depth int) any {
	switch schema["type"] {
	case "boolean":
		return false
	case "integer", "number":
		return json.Number(map[bool]string{true: "443", false: "1"}[strings.HasSuffix(name, "Port")])
	case "array":
		if depth == maxInventedDepth {
			return []any{}
		}
		item, singular := v.resolve(schema["items"]), strings.TrimSuffix(name, "s")
		return []any{v.typed(singular, item, depth+1), v.typed(singular, item, depth+1)}
	}
	fields, _ := schema["properties"].(value.Object)
	if fields == nil && schema["type"] != "object" {
		return v.text(name)
	}
	out := value.Object{}
	for key, field := range fields {
		if depth < maxInventedDepth {
			out[key] = v.typed(name+"."+key, v.resolve(field), depth+1)
		}
	}
	return out
}

// text goes by how the attribute's name ends.
func (v *inventor) text(name string) string {
	lower := strings.ToLower(name[strings.LastIndex(name, ".")+1:])
	ends := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(lower, suffix) })
	}
	service := strings.ToLower(strings.Split(v.Name, "::")[1])
	host := strings.ToLower(v.id) + "." + service + "." + v.cloud.Region + ".sandbox.invalid"
	switch {
	case ends("secretarn"):
		return v.cloud.ARN("secretsmanager", "secret:"+v.id+"-AbCdEf")
	case isARN(lower):
		return v.arn
	case ends("url", "uri") || ends("endpoint") && !slices.Contains(bareEndpoints, service):
		return "https://" + host + "/"
	case ends("ip", "ipaddress"):
		return "192.0.2." + strconv.Itoa(v.store.next("ip")%254+1)
	case ends("endpoint", "address", "domainname", "dnsname", "host", "hostname", "nameserver"):
		return host
	case ends("dnsentrie"):
		return "Z" + strings.ToUpper(v.id) + ":" + host
	case strings.Contains(lower, "ipv6cidr"):
		return "2001:db8:1200::/56"
	case ends("cidrblock", "cidr"):
		return "10.0.0.0/16"
	case ends("port"):
		return "443"
	case ends("availabilityzone"):
		return v.cloud.Region + "a"
	case ends("account", "accountid", "ownerid"):
		return v.cloud.Account
	case ends("fullname"):
		return v.arn[strings.Index(v.arn, "/")+1:]
	case ends("name"), name == "Id" && !v.CloudControl && v.UniqueName():
		return v.name
	case ends("version", "revision", "number"):
		return cmp.Or(v.serial, "1")
	case ends("status", "state"):
		return "ACTIVE"
	case ends("time", "date", "timestamp") || strings.HasSuffix(name, "At"):
		return time.Now().UTC().Format(time.RFC3339)
	case slices.Contains(v.Identifier, name), lower == "id", lower == strings.ToLower(v.kind())+"id":
		return v.id
	case ends("hostedzoneid"):
		return "Z" + rand.Text()[:13]
	}
	for kind, prefix := range idPrefixes { // the id of another resource
		if bare := strings.TrimSuffix(strings.TrimPrefix(lower, "default"), "id"); bare == strings.ToLower(kind) {
			return prefixed(prefix)
		}
	}
	return strings.ToLower(rand.Text()[:12])
}

// bareEndpoints are the services whose endpoints are host names, not URLs.
var bareEndpoints = []string{"docdb", "elasticache", "elasticsearch", "neptune", "opensearchservice", "rds", "redshift"}
