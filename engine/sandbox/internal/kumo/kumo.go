// Package kumo is the kumo emulator, made to answer as AWS does where stackrun depends on it.
package kumo

import (
	"cmp"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

const (
	kumoAccount    = "000000000000"
	kumoIAMAccount = "123456789012"
	kumoURL        = "http://localhost:4566"
)

// Types are the resource types whose SDK providers work here.
var Types = []string{
	"AWS::ApiGatewayV2::Api", "AWS::ApiGatewayV2::Authorizer", "AWS::ApiGatewayV2::Integration", "AWS::ApiGatewayV2::Route", "AWS::ApiGatewayV2::Stage",
	"AWS::CloudFormation::WaitConditionHandle",
	"AWS::DynamoDB::Table",
	"AWS::Events::Rule",
	"AWS::IAM::Policy", "AWS::IAM::Role",
	"AWS::Lambda::EventInvokeConfig", "AWS::Lambda::EventSourceMapping", "AWS::Lambda::Function", "AWS::Lambda::Permission",
	"AWS::Logs::LogGroup",
	"AWS::S3::Bucket", "AWS::S3::BucketPolicy",
	"AWS::SecretsManager::Secret",
	"AWS::SNS::Subscription", "AWS::SNS::Topic", "AWS::SNS::TopicPolicy",
	"AWS::SQS::Queue", "AWS::SQS::QueuePolicy",
	"AWS::SSM::Parameter",
}

// Elsewhere holds the resources of all other types, which those here may refer to.
type Elsewhere interface {
	// Lookup finds a resource by its name or ARN. The result differs for each creation.
	Lookup(region, typ, name string) (incarnation string, found bool)
	// Declared gives the properties of all resources of a type, in order of their identifiers.
	Declared(region, typ string) []doc
	// Cascade drops the resources of a service whose property names a deleted parent.
	Cascade(region, service, property, parent string)
}

// Cloud is one account, with its own state in each region.
type Cloud struct {
	url       string
	account   string
	simulate  bool // what the account lacks may exist on AWS
	elsewhere Elsewhere
	global    http.Handler
	regions   sync.Map
	objects   sync.RWMutex // held alone by a conditional delete
	items     sync.Mutex   // held for each write to a table

	mu     sync.Mutex // held for each call that uses memory
	memory map[string]*kept
}

type region struct {
	handler http.Handler
	// kumo has a fixed account and region. Exchanging them with ours on the way in and again
	// on the way out gives ARNs the right ones, and leaves stored text as it was.
	account, name *strings.Replacer
}

// New starts an empty account whose clients reach it at url.
func New(url, account string, simulate bool, elsewhere Elsewhere) *Cloud {
	return &Cloud{url: url, account: account, simulate: simulate, elsewhere: elsewhere, global: newInstance(globalServices...), memory: map[string]*kept{}}
}

var kinds = map[string]*kind{
	"apigateway": &apis, "dynamodb": &tables, "events": &rules, "iam": &identities, "lambda": &functions, "logs": &logGroups,
	"secretsmanager": &secrets, "sns": &topics, "sqs": &queues, "ssm": &parameters,
}

// Serve answers a call. kumo delivers events by dialing a fixed port, so it never learns of
// a bucket notification, a rule, a function's subscription or an API, and invokes nothing.
func (c *Cloud) Serve(r *wire.Request) *wire.Response {
	switch {
	case r.Service == "s3":
		return c.s3(r)
	case r.Service == "ec2" && r.Operation == "DescribeAvailabilityZones":
		return zones(r)
	case r.Service == "dynamodb" && carriesData(r) && r.Mutating():
		return c.write(r)
	case r.Service == "monitoring" && speaksJSON(r):
		return alarms.serve(c, r)
	case carriesData(r), slices.Contains([]string{"ec2", "ecr", "kms", "monitoring", "route53"}, r.Service):
		return c.raw(r)
	case kinds[r.Service] != nil:
		return kinds[r.Service].serve(c, r)
	}
	return unsupported(r)
}

var data = regexp.MustCompile(`^(dynamodb (.*Items?|Query|Scan)|sqs .*Message.*)$`)

func carriesData(r *wire.Request) bool { return data.MatchString(r.Service + " " + r.Operation) }

func unsupported(r *wire.Request) *wire.Response {
	return r.Fail(http.StatusBadRequest, "UnsupportedOperation", "the sandbox does not serve %s %s", r.Service, r.Operation)
}

func (c *Cloud) region(name string) *region {
	once, _ := c.regions.LoadOrStore(name, sync.OnceValue(func() *region {
		return &region{
			handler: newInstance(regionalServices...),
			account: exchange(kumoAccount, c.account, ":", "%3A", "/", `"`),
			name:    exchange(cmp.Or(os.Getenv("AWS_DEFAULT_REGION"), wire.Region), name, ":", "%3A"),
		}
	}))
	return once.(func() *region)()
}

func exchange(a, b string, delimiters ...string) *strings.Replacer {
	var pairs []string
	for _, d := range delimiters {
		pairs = append(pairs, d+a+d, d+b+d, d+b+d, d+a+d)
	}
	return strings.NewReplacer(pairs...)
}

func (g *region) translate(text string) string { return g.name.Replace(g.account.Replace(text)) }

// raw is kumo's own answer, in our account and the caller's region.
func (c *Cloud) raw(r *wire.Request) *wire.Response {
	r = r.Copy()
	r.Host = "localhost" // other hosts reach kumo's API and function proxies
	r.Header.Set("User-Agent", "api/"+strings.Replace(r.Service, "monitoring", "cloudwatch", 1))
	if r.Service == "iam" && c.account != kumoIAMAccount {
		ids := exchange(kumoIAMAccount, c.account, ":", "%3A")
		r.Payload = []byte(ids.Replace(string(r.Payload)))
		answer := wire.Record(c.global, r)
		answer.Body = []byte(ids.Replace(string(answer.Body)))
		return answer
	}
	if slices.Contains([]string{"s3", "iam", "route53"}, r.Service) {
		return wire.Record(c.global, r)
	}
	g := c.region(r.Region)
	if r.Service == "dynamodb" && carriesData(r) || r.Header.Get("Smithy-Protocol") != "" {
		return wire.Record(g.handler, r)
	}
	r.URL.Path, r.URL.RawPath, r.URL.RawQuery = g.translate(r.URL.Path), g.translate(r.URL.RawPath), g.translate(r.URL.RawQuery)
	if carriesData(r) { // clients check the bodies' digests
		fields := r.Fields()
		fields["QueueUrl"] = g.translate(r.Field("QueueUrl"))
		return wire.Record(g.handler, r.As(r.Operation, fields))
	}
	r.Payload = []byte(g.translate(string(r.Payload)))
	answer := wire.Record(g.handler, r)
	if r.Protocol == wire.Query && !answer.OK() && answer.Fields()["__type"] != nil { // kumo sends these as JSON
		failure := answer.Fields()
		answer = r.Fail(answer.Status, text(failure["__type"]), "%s", text(failure["message"]))
	}
	body := g.translate(string(answer.Body))
	if r.Service == "sqs" || r.Service == "lambda" {
		body = strings.ReplaceAll(body, kumoURL, c.url)
	}
	answer.Body = []byte(body)
	answer.Header.Del("X-Amz-Crc32")
	return answer
}
