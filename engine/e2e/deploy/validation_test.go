package deploy

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/events"
)

// validated is an app of the stacks Bad and Good, each with a queue, and a validation report.
func validated(file, report string) fstest.MapFS {
	const template = `{"Resources": {"Q": {"Type": "AWS::SQS::Queue"}}}`
	app := rig.App(rig.Stack{Name: "Bad", Template: template}, rig.Stack{Name: "Good", Template: template})
	app[file] = &fstest.MapFile{Data: []byte(report)}
	return app
}

func failedRule(construct string) string {
	return `{"pluginReports": [{"pluginName": "nag", "conclusion": "failure", "violations": [
		{"ruleName": "ADVICE", "severity": "warning", "violatingConstructs": [{"constructPath": "Good/Q"}]},
		{"ruleName": "ENCRYPT", "description": "100%s", "severity": "error", "violatingConstructs": [` + construct + `]}]}]}`
}

func TestAFailedValidationStopsTheStacksThatItIsAbout(t *testing.T) {
	const file = "validation-report.json"
	both := []string{"Bad", "Good"}
	for name, c := range map[string]struct {
		file, report string
		stops        []string
	}{
		"by template":       {file, failedRule(`{"cloudFormationResource": {"templatePath": "Bad.template.json"}}`), both[:1]},
		"in a nested stack": {file, failedRule(`{"constructPath": "Bad/In/Q", "cloudFormationResource": {"templatePath": "In.json"}}`), both[:1]},
		"of no known stack": {file, failedRule(`{"constructPath": "Elsewhere/Q"}`), both},
		"of no construct":   {file, failedRule(""), both},
		"a plugin's crash":  {file, `{"pluginReports": [{"conclusion": "failure", "metadata": {"error": "no memory"}}]}`, both},
		"cut short":         {file, `{"pluginReports": [`, both},
		"passed":            {file, strings.Replace(failedRule(""), "failure", "success", 1), nil},
		"in the older form": {"policy-" + file, `{"pluginReports": [{"summary": {"status": "failure"},
			"violations": [{"violatingConstructs": [{"templatePath": "cdk.out/Bad.template.json"}]}]}]}`, both[:1]},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t)
			for _, stack := range both {
				run := r.Direct(validated(c.file, c.report), events.Request{Stacks: []string{stack}})
				if slices.Contains(c.stops, stack) {
					r.Failed(run, "VALIDATION_FAILED")
				} else {
					r.Succeeded(run)
				}
			}
			if got := queues(r); len(got) != len(both)-len(c.stops) {
				t.Errorf("the queues are %v", got)
			}
		})
	}
}

func TestOnlyADirectRunCanIgnoreAFailedValidation(t *testing.T) {
	r := rig.New(t, rig.Approval(engine.ApproveNever))
	app, request := validated("validation-report.json", failedRule(`{"constructPath": "Bad/Q"}`)), events.Request{All: true, IgnoreErrors: true}
	isShown := func(p events.Problem) bool {
		return p.Stack == "Bad" && strings.HasSuffix(p.Message, "Bad/Q: 100%s (rule ENCRYPT of nag)")
	}
	if refusal := r.Failed(r.Await(r.Upload(app, request)), "VALIDATION_FAILED"); !isShown(refusal) || len(queues(r)) > 0 {
		t.Fatalf("the upload ended with %v, and made %v", refusal, queues(r))
	}
	preview := rig.Must(r.Engine.Preview(t.Context(), engine.Job{FS: app, Request: events.Request{All: true}}))
	run := r.Succeeded(r.Direct(app, request))
	if !slices.ContainsFunc(preview.Warnings, isShown) || !slices.ContainsFunc(run.Warnings, isShown) || len(queues(r)) != 2 {
		t.Errorf("the preview warned of %v; the run warned of %v, and made %v", preview.Warnings, run.Warnings, queues(r))
	}
	r.Succeeded(r.Direct(app, events.Request{Command: events.Destroy, All: true, Yes: true}))
}
