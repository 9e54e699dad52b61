package assembly

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
)

func TestRequestsParse(t *testing.T) {
	for text, want := range map[string]string{
		`{}`: `{}`,
		`{"account": "012345678901", "waves": ["A", ["B", "C"]]}`:                 `{"account":["012345678901"],"waves":[{"stacks":["A"]},{"stacks":["B","C"]}]}`,
		`{"waves": [ {"accounts": "012345678901", "bake": "1m", "alarms": "a"}]}`: `{"waves":[{"accounts":["012345678901"],"bake":"1m","alarms":["a"]}]}`,
		`{"concurrency": 4.0, "stackConcurrency": "2"}`:                           `{"concurrency":4,"stackConcurrency":2}`,
		"\ufeff{\r\n\"command\": \"destroy\", \"stacks\": \"Api\"}\r\n":           `{"command":"destroy","stacks":["Api"]}`,
		`{"parameters": {"N": 10000000000000000001, "Api:On": true}}`:             `{"parameters":{"Api:On":"true","N":"10000000000000000001"}}`,
		`{"parameters": ["Url=a=b"], "concurrency": 4}`:                           `{"parameters":{"Url":"a=b"},"concurrency":4}`,
		`{"fail": true, "auto": true, "resource": ["Q=a"]}`:                       `{"resource":{"Q":"a"},"auto":true,"fail":true}`,
		`{"preferSdkRoute": ["A:x"], "allowUnsupportedProperties": "B:y"}`:        `{"preferSdkRoute":["A:x","B:y"]}`,
	} {
		if got, err := ParseRequest([]byte(text)); err != nil || value.JSON(got) != want {
			t.Errorf("%s gives %s, %v", text, value.JSON(got), err)
		}
	}
}

func TestBadRequestsNameTheKeyAndQuoteNoValue(t *testing.T) {
	for text, causes := range map[string][]string{
		`null`:                                      {"must hold a JSON object"},
		`{"command": "Deploy"}`:                     {`"Deploy" is not a command`},
		`{"dry-run": true, "colour": "hunter2"}`:    {"Spell it dryRun", `unknown key "colour"`},
		`{"dryRun": "true"}`:                        {`"dryRun" must be true or false`},
		`{"dryRun": null}`:                          {`"dryRun" must be true or false`},
		`{"dryRun": true, "dryRun": false}`:         {`"dryRun" is given twice`},
		`{"roleArn": "hunter2", "app": "x"}`:        {"cannot choose roles", "already synthesized"},
		`{"stacks": []}`:                            {`"stacks" is empty`},
		`{"stacks": null}`:                          {`"stacks" is empty`},
		`{"account": []}`:                           {`"account" is empty`},
		`{"account": null}`:                         {`"account" is empty`},
		`{"account": ""}`:                           {"not an account's 12 digits"},
		`{"account": [222222222222]}`:               {"in quotes"},
		`{"accounts": [], "wave": "A"}`:             {"Spell it account.", "Spell it waves."},
		`{"waves": []}`:                             {`"waves" is empty`},
		`{"waves": null}`:                           {`"waves" is empty`},
		`{"waves": "A"}`:                            {`"waves" must be a list`},
		`{"waves": [null, [], "", 1]}`:              {`wave 1: "stacks" is empty`, "wave 2: ", "wave 3: ", `wave 4: "stacks" must be`},
		`{"waves": [{"Bake": "1m"}]}`:               {`wave 1: unknown key "Bake"`},
		`{"waves": [{"bake": 10}, {"bake": null}]}`: {`wave 1: "bake" must be`, `wave 2: "bake" must be`},
		`{"waves": [{"bake": "1m"}]}`:               {"wave 1: bake needs alarms"},
		`{"waves": [{"alarms": []}]}`:               {`wave 1: "alarms" is empty`},
		`{"waves": [{"accounts": 222222222222}]}`:   {`wave 1: "accounts" must be`, "in quotes"},
		`{"waves": [{"alarms":"a","alarms":"b"}]}`:  {`wave 1: "alarms" is given twice`},
		`{"concurrency": 1.5}`:                      {"whole number"},
		`{"concurrency": "many"}`:                   {"whole number"},
		`{"concurrency": -1}`:                       {"not negative"},
		`{"parameters": ["hunter2"]}`:               {`"parameters" must be`},
		`{"parameters": {"P": ["hunter2"]}}`:        {`"parameters" must be`},
	} {
		_, err := ParseRequest([]byte(text))
		if wantProblem(t, err, fault.InvalidRequest, causes...); strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("a value is in %v", err)
		}
	}
	_, err := ParseRequest([]byte("{\n\"dryRun\": true,\n}"))
	wantProblem(t, err, "INVALID_JSON", "stackrun.json, line 3, column 1")
}

func TestARequestIsNeverOverlooked(t *testing.T) {
	if request := shop().open(t).Request; request != nil {
		t.Errorf("an absent request is %q", request)
	}
	if shop().with(files{requestFile: ""}).open(t).Request == nil {
		t.Error("an empty request is taken for an absent one")
	}
	for _, name := range []string{requestFile, "Stackrun.JSON", "stackrun.json.txt", "stackrun.json.json"} {
		_, err := openBytes(shop().under("cdk.out/").with(files{name: "{}"}).zipped(t))
		wantProblem(t, err, fault.InvalidRequest, name, "is not beside")
		if name != requestFile {
			_, err = openBytes(shop().with(files{name: "{}"}).zipped(t))
			wantProblem(t, err, fault.InvalidRequest, name, "would not be read")
		}
	}
}
