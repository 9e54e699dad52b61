package guarantees

import (
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// wrapped is an alias that goes through CloudFormation, and is found again by its wrapper. It is given a secret's
// reference, and the NoEcho data of a custom resource.
const wrapped kind = "wrapped"

const (
	aliasType   = "AWS::Lambda::Alias"
	wrapperType = "wrapper"
)

func (p part) wrappedResources(id, name string, mark any) object {
	weights := []any{
		object{"FunctionVersion": secretReference, "FunctionWeight": 0},
		object{"FunctionVersion": object{"Fn::GetAtt": []any{p.also(id), "Password"}}, "FunctionWeight": 0},
	}
	alias := declare(aliasType, object{
		"FunctionName": "api", "FunctionVersion": "1", "Name": name, "Description": mark, "RoutingConfig": object{"AdditionalVersionWeights": weights},
	})
	alias["UpdatePolicy"] = object{"CodeDeployLambdaAliasUpdate": object{"ApplicationName": "shop", "DeploymentGroupName": "canary"}}
	return object{id: alias, p.also(id): declare(thingType, object{"ServiceToken": handlerARN, "Description": mark, "Generation": 0})}
}

// listWrapped adds the aliases and the wrappers. An alias must hold the secrets, and CloudFormation must show none.
func (w *world) listWrapped(all map[identity]string) {
	aliases := rig.Must(cloud.Client(w.Cloud, cloudcontrol.NewFromConfig).ListResources(w.ctx, &cloudcontrol.ListResourcesInput{TypeName: new(aliasType)}))
	for _, a := range aliases.ResourceDescriptions {
		all[identity{aliasType, *a.Identifier}] = field(*a.Properties, "Description")
		if !strings.Contains(*a.Properties, w.secret) || !strings.Contains(*a.Properties, madeSecret) {
			w.violate("G6: an alias was given something in place of a secret: %s", *a.Properties)
		}
	}
	for arn, wrapper := range w.Wrappers("") {
		all[identity{wrapperType, arn}] = string(wrapper.StackStatus)
		shown := []string{wrapper.Template, value.JSON(wrapper.Reasons)}
		for _, p := range wrapper.Parameters {
			shown = append(shown, aws.ToString(p.ParameterValue))
		}
		for _, o := range wrapper.Outputs {
			shown = append(shown, aws.ToString(o.OutputValue))
		}
		w.scan("the wrapper "+arn, []byte(strings.Join(shown, " ")))
	}
}

// wrapperOf is in no inventory unless the record is wrapped.
func wrapperOf(r *state.Record) identity { return identity{wrapperType, r.Wrapper()} }

// scanStackCall lets CloudFormation have a hidden value only as a parameter, and a stored secret only as its reference.
func (w *world) scanStackCall(c sandbox.Call, label string) {
	if c.Service != "cloudformation" {
		return
	}
	for key, values := range rig.Must(url.ParseQuery(string(c.Body))) {
		text := strings.Join(values, " ")
		if strings.HasSuffix(key, ".ParameterValue") {
			text = strings.ReplaceAll(text, madeSecret, "")
		}
		w.scan(key+" of "+label, []byte(text))
	}
}

// routeScenarios are the runs that go through CloudFormation.
func routeScenarios() []scenario {
	deployed := app{"Live": {Kind: wrapped, Stack: producer}, "Mail": {Kind: queue, Stack: producer, Reads: "Live"}}
	after := func(name string, a app) scenario {
		s := deploying("wrapped "+name, a)
		s.other = deployed.with(func(p *part) { p.Revision = 7 }, "Live")
		s.prepare = func(w *world) events.Request {
			w.succeed(w.run(deployed.assembly(), plain))
			return plain
		}
		return s
	}
	first := after("deploy", deployed)
	first.prepare, first.other = func(*world) events.Request { return plain }, deployed.with(drop, "Live", "Mail")

	// The part that fails comes after an update and a create.
	rollback := after("rollback", deployed.with(revise, "Live").
		with(func(p *part) { *p = part{Kind: wrapped, Stack: producer, Reads: "Mail"} }, "New").
		with(func(p *part) { *p = part{Kind: queue, Stack: producer, Reads: "New", Broken: true} }, "Wrong"))
	rollback.result, rollback.fails = deployed, "RESOURCE_FAILED"
	return []scenario{
		first, after("update", deployed.with(revise, "Live")), after("replacement", deployed.with(replace, "Live")),
		after("delete", deployed.with(drop, "Live", "Mail")), rollback,
	}
}
