package lambda

import (
	"archive/zip"
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

func operations(calls []providertest.Call) string {
	var names []string
	for _, call := range calls {
		names = append(names, call.Operation)
	}
	return strings.Join(names, " ")
}

// D72
func TestCodeWaitsForTheConfigurationBeforeIt(t *testing.T) {
	e := providertest.New(t)
	roles(e)
	f := e.Create(Providers, functionType, inline("a = 1"))
	e.Stub("UpdateFunctionConfiguration", &lambda.UpdateFunctionConfigurationOutput{LastUpdateStatus: types.LastUpdateStatusInProgress})
	e.Stub("GetFunctionConfiguration", func(e *env, _ any) any {
		e.Stub("GetFunctionConfiguration", nil)
		return &lambda.GetFunctionConfigurationOutput{LastUpdateStatus: types.LastUpdateStatusInProgress}
	})
	e.Calls()
	e.Check(f.Update(strings.Replace(inline("a = 2"), "index.handler", "index.other", 1)))
	if got := operations(e.Calls()); got != "UpdateFunctionConfiguration GetFunctionConfiguration GetFunctionConfiguration UpdateFunctionCode" {
		t.Errorf("the calls were %s", got)
	}
}

func TestAnUnchangedFunctionCannotHaveASecondVersion(t *testing.T) {
	e := providertest.New(t)
	aFunction(e)
	e.Create(Providers, versionType, `{"FunctionName": "${name}"}`)
	e.Stub("PublishVersion", &lambda.PublishVersionOutput{Version: new("1")})
	made, err := e.Do(Providers[versionType].Create, e.Request(versionType, `{"FunctionName": "${name}"}`))
	if e.Refused(err, "VERSION_EXISTS"); made.ID != "" {
		t.Errorf("the refusal names %s, which the executor would delete", made.ID)
	}
}

func TestAVersionRecordWithoutANumberNeverDeletesTheFunction(t *testing.T) {
	e := providertest.New(t)
	aFunction(e)
	r := e.Request(versionType, `{"FunctionName": "${name}"}`)
	r.ID = e.Expand(functionARNs)
	e.Refused(kit.Err(e.Do(Providers[versionType].Delete, r)), fault.ResourceUnaddressable)
}

func TestInlineCodeBringsTheResponderThatItImports(t *testing.T) {
	for runtime, want := range map[types.Runtime][]string{
		types.RuntimePython313: {"cfnresponse.py", "index.py"},
		types.RuntimeNodejs22x: {"cfn-response.js", "index.js", "node_modules/cfn-response.js"},
	} {
		packed, err := code{ZipFile: new("cfnresponse cfn-response")}.forAPI(runtime)
		if err != nil {
			t.Fatal(err)
		}
		files, err := zip.NewReader(bytes.NewReader(packed.ZipFile), int64(len(packed.ZipFile)))
		if err != nil {
			t.Fatal(err)
		}
		if !slices.EqualFunc(files.File, want, func(f *zip.File, name string) bool { return f.Name == name }) {
			t.Errorf("%s: the archive does not hold exactly %v", runtime, want)
		}
	}
}

func TestAMappingIsAwaitedUntilEventsFlowAndUntilItIsGone(t *testing.T) {
	e := providertest.New(t)
	e.Stub("CreateEventSourceMapping", &lambda.CreateEventSourceMappingOutput{UUID: new("a"), State: new("Creating")})
	e.Stub("UpdateEventSourceMapping", &lambda.UpdateEventSourceMappingOutput{State: new("Updating")})
	e.Stub("DeleteEventSourceMapping", &lambda.DeleteEventSourceMappingOutput{State: new("Deleting")})
	states := []string{"Enabling", "Enabled", "Updating", "Enabled", "Deleting"}
	e.Stub("GetEventSourceMapping", func(*env, any) any {
		if len(states) == 0 {
			return resource.ErrNotFound
		}
		state := states[0]
		states = states[1:]
		return &lambda.GetEventSourceMappingOutput{State: &state}
	})
	m := e.Create(Providers, mappingType, `{"FunctionName": "f"}`)
	e.Check(m.Update(`{"FunctionName": "f", "BatchSize": 1}`))
	e.Check(m.Delete())
	if got := strings.ReplaceAll(operations(e.Calls()), "EventSourceMapping", ""); got != "Create Get Get Update Get Get Delete Get Get" {
		t.Errorf("the calls were %s", got)
	}

	hasty := e.Request(mappingType, `{"FunctionName": "f"}`)
	hasty.NoWait = true
	if result, err := Providers[mappingType].Create(e.Ctx, hasty); err != nil || result.Handle != "" {
		t.Errorf("with NoWait: got %+v, %v; want it done", result, err)
	}
}

func TestAVersionThatWaitedForItsFunctionIsPublishedOnce(t *testing.T) {
	e := providertest.New(t)
	aFunction(e)
	r := e.Create(Providers, versionType, `{"FunctionName": "${name}"}`).Request
	r.Handle, r.Resend = atStart, true // a call after the publish failed
	e.Calls()
	e.Check(kit.Err(e.Do(Providers[versionType].Create, r)))
	if got := operations(e.Calls()); strings.Contains(got, "PublishVersion") {
		t.Errorf("the calls were %s", got)
	}
}
