// Package unwritten tests what CloudFormation does that no template says.
package unwritten

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/rig"
	. "github.com/stackrun/stackrun/engine/internal/rig/scene" //nolint:revive,staticcheck // its shorthands spell the templates
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// slow holds back the changes whose call holds one of the words, so that a missing edge shows.
func slow(s Scene, words ...string) {
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		text := c.Operation + " " + c.Path + " " + string(c.Body)
		if c.Mutating && !s.Own(c) && slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) }) {
			time.Sleep(300 * time.Millisecond)
		}
		return next
	})
}

// precedes expects one operation, like "create Vpc" or "undo update Route", to end before another begins.
func precedes(s Scene, run *events.Run, first, second string) {
	s.T.Helper()
	find := func(what string) events.Operation {
		s.T.Helper()
		name, undo := strings.CutPrefix(what, "undo ")
		i := slices.IndexFunc(run.Operations, func(op events.Operation) bool { return op.Undo == undo && op.Action+" "+op.LogicalID == name })
		if i < 0 {
			s.T.Fatalf("the run did not %s: %+v", what, run.Operations)
		}
		return run.Operations[i]
	}
	if find(second).Started.Before(find(first).Ended) {
		s.T.Errorf("%q began before %q had ended", second, first)
	}
}

func deploy(s Scene, resources ...string) *events.Run {
	s.T.Helper()
	return s.Deploy(rig.Resources(resources...))
}

func fail(s Scene, resources ...string) *events.Run {
	s.T.Helper()
	run := s.Direct(rig.Resources(resources...), events.Request{})
	s.Failed(run, "RESOURCE_FAILED")
	return run
}

// destroy expects the cloud to have none of the stack's resources afterwards.
func destroy(s Scene, request events.Request, resources ...string) *events.Run {
	s.T.Helper()
	records := s.State("App").Resources
	request.Command = events.Destroy
	run := s.Succeeded(s.Direct(rig.Resources(resources...), request))
	for logicalID, r := range records {
		if !r.Facts().Custom && s.Exists(r) {
			s.T.Errorf("%s is still there", logicalID)
		}
	}
	return run
}

var network = []string{
	Resource("Vpc", "EC2::VPC", `"CidrBlock": "10.0.0.0/16"`),
	Resource("Subnet", "EC2::Subnet", `"CidrBlock": "10.0.0.0/24", "VpcId": `+Ref("Vpc")),
	Resource("Table", "EC2::RouteTable", `"VpcId": `+Ref("Vpc")),
}

func withNetwork(resources ...string) []string { return slices.Concat(network, resources) }

func TestAStageThatLogsWaitsForTheAccountsRole(t *testing.T) {
	s := New(t)
	api := `"RestApiId": ` + Ref("Api")
	slow(s, "/account", "ApiGateway::Account")
	run := deploy(s, Role("Role"), Resource("Api", "ApiGateway::RestApi", `"Name": "api"`),
		Resource("Account", "ApiGateway::Account", `"CloudWatchRoleArn": `+Att("Role", "Arn"), After("Api")),
		Resource("Method", "ApiGateway::Method", api+`, "HttpMethod": "GET", "AuthorizationType": "NONE",
			"Integration": {"Type": "MOCK"}, "ResourceId": `+Att("Api", "RootResourceId")),
		Resource("Deployment", "ApiGateway::Deployment", api, After("Method")),
		Resource("Stage", "ApiGateway::Stage", api+`, "StageName": "prod", "DeploymentId": `+Ref("Deployment")+`,
			"MethodSettings": [{"HttpMethod": "*", "ResourcePath": "/*", "LoggingLevel": "INFO"}]`))
	precedes(s, run, "create Account", "create Stage")
	s.Truthful()
	Is(s, "the stage's recorded dependencies", strings.Join(s.Of("Stage").Dependencies, " "), "Api Deployment")
}

// D26
func TestWhatInvokesAFunctionWaitsForItsRoutes(t *testing.T) {
	s := New(t, rig.Simulate)
	version := func(gateway string) []string {
		return withNetwork(Role("Role"), Function()[:len(Function())-1]+", "+After("Route")+"}",
			Resource("Route", "EC2::Route", `"DestinationCidrBlock": "0.0.0.0/0", "NatGatewayId": "`+gateway+`", "RouteTableId": `+Ref("Table")),
			Resource("Version", "Lambda::Version", `"FunctionName": `+Ref("Fn")),
			Resource("Trigger", "CloudFormation::CustomResource", `"ServiceToken": "arn:aws:lambda:us-east-1:000000000000:function:trigger",
				"Gateway": "`+gateway+`", "HandlerArn": `+Ref("Version")))
	}
	slow(s, `EC2::Route"`, "CreateRoute ", "ReplaceRoute ")
	precedes(s, deploy(s, version("nat-1")...), "create Route", "create Trigger")
	// State is as a release without this edge wrote it, so such a stack shows no change.
	Is(s, "the trigger's recorded dependencies", strings.Join(s.Of("Trigger").Dependencies, " "), "Version")

	run := fail(s, append(version("nat-2"), Broken("Trigger"))...)
	precedes(s, run, "update Route", "update Trigger")
	precedes(s, run, "undo update Route", "undo update Trigger")
	Is(s, "the route's target", s.Holds("Route", "NatGatewayId"), "nat-1")
}

func TestAGatewayIsAttachedBeforePublicAddressesAndDetachedAfterThem(t *testing.T) {
	s := New(t)
	resources := withNetwork(Resource("Gateway", "EC2::InternetGateway", ""),
		Resource("Attachment", "EC2::VPCGatewayAttachment", `"VpcId": `+Ref("Vpc")+`, "InternetGatewayId": `+Ref("Gateway")),
		Resource("Server", "EC2::Instance", `"ImageId": "ami-1", "SubnetId": `+Ref("Subnet")),
		Resource("Balancer", "ElasticLoadBalancingV2::LoadBalancer", `"Subnets": [`+Ref("Subnet")+`]`))
	slow(s, "EC2::Instance", "LoadBalancer")
	precedes(s, fail(s, append(resources, Broken("Server", "Balancer"))...), "undo delete Server", "undo delete Attachment")
	slow(s, "Attachment", "AttachInternetGateway")
	precedes(s, deploy(s, resources...), "create Attachment", "create Balancer")
	slow(s, "EC2::Instance", "LoadBalancer")
	run := destroy(s, events.Request{}, resources...)
	precedes(s, run, "delete Server", "delete Attachment")
	precedes(s, run, "delete Balancer", "delete Attachment")
}

func TestAChangeOfDependsOnAloneIsNoOperation(t *testing.T) {
	s := New(t)
	deploy(s, Parameter("A", `"a"`), Parameter("B", `"b"`, After("A")))
	s.Calls()
	resources := []string{Parameter("A", `"a"`, After("B")), Parameter("B", `"b"`)}
	run := deploy(s, resources...)
	Is(s, "operations and calls", len(run.Operations)+len(s.Changes()), 0)
	slow(s, "DeleteParameter")
	precedes(s, destroy(s, events.Request{}, resources...), "delete A", "delete B")
}
