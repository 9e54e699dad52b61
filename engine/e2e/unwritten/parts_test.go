package unwritten

import (
	"slices"
	"testing"

	. "github.com/stackrun/stackrun/engine/internal/rig/scene" //nolint:revive,staticcheck // its shorthands spell the templates
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

var apiParts = []string{"Stage", "Deployment", "Method"}

// restAPI has a method that needs the parameter Backend, and a parameter Client that needs the stage.
func restAPI(backendValue string, apiAttributes ...string) []string {
	api := `"RestApiId": ` + Ref("Api")
	return []string{
		Resource("Api", "ApiGateway::RestApi", `"Name": "api"`, apiAttributes...), Parameter("Backend", backendValue),
		Resource("Method", "ApiGateway::Method", api+`, "HttpMethod": "GET", "AuthorizationType": "NONE",
			"Integration": {"Type": "MOCK"}, "ResourceId": `+Att("Api", "RootResourceId"), After("Backend")),
		Resource("Deployment", "ApiGateway::Deployment", api, After("Method")),
		Resource("Stage", "ApiGateway::Stage", api+`, "StageName": "prod", "DeploymentId": `+Ref("Deployment")),
		Parameter("Client", Ref("Stage")),
	}
}

// The sandbox serves REST APIs through Cloud Control.
var isAPIDelete = Match("DeleteResource", "AWS::ApiGateway::")

func apiDeletes(s Scene) int {
	return len(slices.DeleteFunc(s.Calls(), func(c sandbox.Call) bool { return !isAPIDelete(c) }))
}

func destroyAll(s Scene) *events.Run {
	return s.Try(events.Request{Command: events.StateDestroy, Stacks: events.List{"App"}})
}

func TestAnAPIIsDeletedWithItsPartsInOneCall(t *testing.T) {
	for name, remove := range map[string]func(Scene) *events.Run{
		"by a destroy": destroyAll,
		"by a deploy":  func(s Scene) *events.Run { return s.Try(events.Request{}, Parameter("Other", `"x"`)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := New(t)
			s.Up(restAPI(`"x"`)...)
			records := []*state.Record{s.Of("Api"), s.Of("Stage"), s.Of("Method"), s.Of("Backend"), s.Of("Client")}
			slow(s, "DeleteParameter", "AWS::ApiGateway::")
			run := s.Succeeded(remove(s))
			Is(s, "delete calls for the API and its parts", apiDeletes(s), 1)
			Is(s, "a resource is left", slices.ContainsFunc(records, s.Exists), false)
			Is(s, "deleted", run.Stacks[0].Deleted, 6)
			for _, part := range apiParts {
				s.Ran(run, part, "delete sdk")
			}
			precedes(s, run, "delete Client", "delete Api")
			precedes(s, run, "delete Api", "delete Backend")
		})
	}
}

func TestAnAPIThatCannotBeDeletedKeepsItsPartsAndWhatTheyNeed(t *testing.T) {
	s := New(t)
	s.Up(restAPI(`"x"`)...)
	s.Deny("", isAPIDelete)
	Is(s, "the exit code", destroyAll(s).ExitCode, 2)
	for _, logicalID := range append([]string{"Api", "Backend"}, apiParts...) {
		Is(s, logicalID+" is in state and in AWS", s.Lists(logicalID) && s.Exists(s.Of(logicalID)), true)
	}
}

func TestThePartsOfARetainedAPIAreDeletedOneByOne(t *testing.T) {
	s := New(t)
	s.Up(restAPI(`"x"`, `"DeletionPolicy": "Retain"`)...)
	api, stage, method := s.Of("Api"), s.Of("Stage"), s.Of("Method")
	s.Succeeded(destroyAll(s))
	Is(s, "the API is left", s.Exists(api), true)
	Is(s, "a part is left", s.Exists(stage) || s.Exists(method), false)
}

func TestAResourceBetweenAnAPIAndItsPartsKeepsItsPlaceInADestroy(t *testing.T) {
	s := New(t)
	s.Up(restAPI(Ref("Api"))...)
	slow(s, "DeleteParameter", "AWS::ApiGateway::")
	run := s.Succeeded(destroyAll(s))
	precedes(s, run, "delete Method", "delete Backend")
	precedes(s, run, "delete Backend", "delete Api")
}
