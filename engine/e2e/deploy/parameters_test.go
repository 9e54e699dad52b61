package deploy

import (
	"bytes"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

var keepParameters = events.Request{PreviousParameters: true}

func passing(pairs ...string) events.Request {
	return events.Request{Parameters: rig.Must(events.ParsePairs(pairs))}
}

// copying declares the parameter P, and has the SSM parameter Copy hold its value.
func copying(declaration string, more ...string) fs.FS {
	resources := strings.Join(append(more, scene.Parameter("Copy", scene.Ref("P"))), ",")
	return rig.App(rig.Stack{Name: "App", Template: fmt.Sprintf(`{"Parameters": {"P": {%s}}, "Resources": {%s}}`, declaration, resources)})
}

func putParameter(s scene.Scene, name, text string, kind types.ParameterType) {
	in := &ssm.PutParameterInput{Name: &name, Value: &text, Type: kind, Overwrite: new(true)}
	rig.Must(cloud.Client(s.Cloud, ssm.NewFromConfig).PutParameter(s.T.Context(), in))
}

// storedNowhere expects no file of the state bucket to hold a secret, but for vaults.
func storedNowhere(s scene.Scene, secret string) {
	s.T.Helper()
	for _, key := range keysUnder(s, "") {
		if !strings.HasSuffix(key, "vault.json") && bytes.Contains(rig.Must(s.Store.Get(s.T.Context(), key)).Data, []byte(secret)) {
			s.T.Errorf("%s holds the secret", key)
		}
	}
}

const withDefault = `"Type": "String", "Default": "usual"`

func TestPreviousParametersKeepsValuesAndTheirLossDrawsAWarning(t *testing.T) {
	s, app := scene.New(t), copying(withDefault)
	s.Succeeded(s.Direct(app, passing("P=given")))
	scene.Is(s, "warnings", len(changesNothing(s, keepParameters, app).Warnings), 0)
	s.Succeeded(s.Send(keepParameters, copying(withDefault, jobs)))
	scene.Is(s, "the kept value", copied(s), "given")

	s.Succeeded(s.Send(events.Request{PreviousParameters: true, Parameters: events.Pairs{"P": "newer"}}, app))
	scene.Is(s, "the value that is passed anew", copied(s), "newer")
	s.Warned(s.Deploy(app), "PARAMETER_FALLS_BACK", "P", "--previous-parameters")
	scene.Is(s, "the value without the flag", copied(s), "usual")
	scene.Is(s, "warnings afterwards", len(changesNothing(s, events.Request{}, app).Warnings), 0)

	changesNothing(s, keepParameters, copying(`"Type": "String", "Default": "a new default"`))
}

// G4
func TestANoEchoValueIsKeptInTheVault(t *testing.T) {
	const declaration, secret = `"Type": "String", "NoEcho": true`, "correct-horse"
	s := scene.New(t)
	s.Succeeded(s.Direct(copying(declaration), passing("P="+secret)))
	changesNothing(s, keepParameters, copying(declaration))
	s.Succeeded(s.Send(keepParameters, copying(declaration, scene.Parameter("Second", scene.Ref("P")))))
	scene.Is(s, "a new reader's value", parameterValue(s, "Second"), secret)
	s.Succeeded(s.Send(keepParameters, copying(`"Type": "String"`, scene.Parameter("Third", scene.Ref("P")))))
	storedNowhere(s, secret)

	rig.Must(0, s.Store.Purge(t.Context(), store.SharedKey(appID, "@cdkd/vault.json")))
	s.Says(s.Failed(s.Send(keepParameters, copying(declaration)), "MASKED_VALUE"), "parameter P")
	scene.Is(s, "the value", copied(s), secret)
}

func TestAKeptSSMParameterIsReadAgainByItsName(t *testing.T) {
	s, app := scene.New(t), copying(`"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/usual"`)
	putParameter(s, "/given", "1", types.ParameterTypeString)
	s.Succeeded(s.Direct(app, passing("P=/given")))
	putParameter(s, "/given", "2", types.ParameterTypeString)
	s.Succeeded(s.Send(keepParameters, app))
	scene.Is(s, "the value", copied(s), "2")
}

func TestARemovedParameterIsForgotten(t *testing.T) {
	s := scene.New(t)
	s.Succeeded(s.Direct(copying(withDefault), passing("P=given")))
	s.With(keepParameters, jobs)
	s.Succeeded(s.Send(keepParameters, copying(withDefault)))
	scene.Is(s, "the value", copied(s), "usual")
}

func TestARollbackRestoresTheEarlierParameters(t *testing.T) {
	const declaration = `"Type": "String", "NoEcho": true`
	s := scene.New(t)
	s.Succeeded(s.Direct(copying(declaration), passing("P=first")))
	broken := copying(declaration, scene.Broken("Copy"))
	s.Ran(s.Direct(broken, passing("P=second")), "Copy", "update sdk, undo update sdk")
	changesNothing(s, keepParameters, copying(declaration))

	unfinished := passing("P=third")
	unfinished.NoRollback = true
	s.Ran(s.Direct(broken, unfinished), "Copy", "update sdk")
	s.Succeeded(s.Direct(nil, events.Request{Command: events.Rollback, Stacks: events.List{"App"}}))
	changesNothing(s, keepParameters, copying(declaration))
	scene.Is(s, "the value", copied(s), "first")
}

func TestAStackOfAnEarlierReleaseLearnsItsParametersWithoutAChange(t *testing.T) {
	s, app := scene.New(t), copying(withDefault)
	s.Succeeded(s.Direct(app, passing("P=given")))
	s.Rewrite(func(stack *state.Stack) { stack.Own.Inputs = nil })
	s.Warned(s.Send(events.Request{PreviousParameters: true, DryRun: true}, app), "PARAMETERS_UNRECORDED", "P")
	changesNothing(s, passing("P=given"), app)
	changesNothing(s, keepParameters, app)
}

func TestARenamedStackKeepsItsParameters(t *testing.T) {
	s := scene.New(t)
	named := func(name string) fs.FS {
		return rig.App(rig.Stack{Name: name, Template: `{"Parameters": {"P": {"Type": "String", "NoEcho": true}}, "Resources": {` +
			scene.Parameter("Copy", scene.Ref("P")) + `}}`})
	}
	s.Succeeded(s.Direct(named("Old"), passing("P=correct-horse")))
	move := passing("P=correct-horse")
	move.Command, move.AdditionalStackName = events.Refactor, events.List{"Old"}
	s.Succeeded(s.Direct(named("App"), move))
	changesNothing(s, keepParameters, named("App"))
	storedNowhere(s, "correct-horse")
}
