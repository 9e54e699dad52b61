package assembly

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/template/jsonfile"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

var (
	commands = []events.Command{
		events.Deploy, events.Destroy, events.Rollback, events.Drift, events.Import, events.Scrub,
		events.Refactor, events.Orphan, events.Export, events.GC,
		events.StateDestroy, events.StateOrphan, events.StateRefreshObserved,
	}
	synthesisKeys = []string{"app", "context", "output"}
	locationKeys  = []string{
		"stateBucket", "statePrefix", "profile", "region", "roleArn", "pipeline", "endpointUrl",
		"outputsFile", "recordResourceMapping", "resourceMapping",
	}
)

// ParseRequest reads stackrun.json. It reports every key that is wrong, and quotes no parameter's value.
func ParseRequest(data []byte) (events.Request, error) {
	text, err := jsonfile.Clean(requestFile, data)
	if err != nil {
		return events.Request{}, err
	}
	var given map[string]json.RawMessage
	if json.Unmarshal(text, &given) != nil || given == nil {
		return events.Request{}, badRequest(`Write one such as {"command": "deploy"}.`, "it must hold a JSON object")
	}
	if key, found := repeatedKey(text); found {
		return events.Request{}, badRequest("Keep one of them.", "%q is given twice", key)
	}
	var request events.Request
	var alias events.List
	fields := requestFields(&request)
	fields["allowUnsupportedProperties"] = &alias
	var errs []error
	valid := map[string]bool{}
	for _, key := range value.Keys(given) {
		var err error
		switch key {
		case "account":
			request.Account, err = parseAccounts(`"account"`, given[key])
		case "waves":
			request.Waves, err = parseWaves(given[key])
		default:
			err = setField(fields, key, given[key])
		}
		if valid[key] = err == nil; err != nil && len(errs) < maxListed {
			errs = append(errs, err)
		}
	}
	request.PreferSdkRoute = append(request.PreferSdkRoute, alias...)
	if valid["command"] && !slices.Contains(commands, request.Command) {
		errs = append(errs, badRequest("Choose from "+value.JSON(commands)+".", "%q is not a command", request.Command))
	}
	// A script that found no stacks must not be taken to mean all of them.
	if valid["stacks"] && len(request.Stacks) == 0 {
		errs = append(errs, badRequest("Name a stack, or remove the key to select all.", `"stacks" is empty`))
	}
	if len(errs) > 0 {
		return events.Request{}, errors.Join(errs...)
	}
	return request, nil
}

// repeatedKey finds a key that a valid JSON object has twice; the decoder would keep the last.
func repeatedKey(object []byte) (key string, found bool) {
	d := json.NewDecoder(bytes.NewReader(object))
	seen := map[string]bool{}
	for _, err := d.Token(); err == nil && d.More(); err = d.Decode(new(json.RawMessage)) {
		token, _ := d.Token()
		if key, _ = token.(string); seen[key] {
			return key, true
		}
		seen[key] = true
	}
	return "", false
}

// requestFields points at each field by its exact key; the decoder alone would ignore case.
func requestFields(request *events.Request) map[string]any {
	fields := map[string]any{}
	whole := reflect.ValueOf(request).Elem()
	for _, field := range reflect.VisibleFields(whole.Type()) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			fields[key] = whole.FieldByIndex(field.Index).Addr().Interface()
		}
	}
	return fields
}

func setField(fields map[string]any, key string, raw json.RawMessage) error {
	field := fields[key]
	if field == nil {
		return unknownKey(fields, key)
	}
	err := json.Unmarshal(raw, field)
	want := "of another type"
	switch field := field.(type) {
	case *bool:
		// A script's unset variable must not be taken to mean that this is no dry run.
		if want = "true or false"; string(raw) == "null" {
			err = errors.ErrUnsupported
		}
	case *int:
		want = "a whole number that is not negative"
		*field, err = wholeNumber(raw)
	case *string, *events.Command:
		want = "a string"
	case *events.List:
		want = "a string or a list of strings"
	case *events.Origin:
		want = "an object with the strings commit, branch, author and ciLink"
	case *events.Pairs:
		want = "an object of strings, or a list of Key=Value strings"
	}
	if err != nil {
		return badRequest("Correct its value.", "%q must be %s", key, want)
	}
	return nil
}

// wholeNumber also takes 4.0 and "4", as scripts and spreadsheets write them.
func wholeNumber(raw json.RawMessage) (int, error) {
	number := json.Number("0")
	err := json.Unmarshal(raw, &number)
	n, _ := number.Float64() // too large a one becomes infinite
	if n < 0 || n > math.MaxInt32 || n != math.Trunc(n) {
		err = errors.ErrUnsupported
	}
	return int(n), err
}

func unknownKey(fields map[string]any, key string) error {
	fold := strings.NewReplacer("-", "", "_", "").Replace
	same := func(known string) bool { return strings.EqualFold(known, fold(key)) }
	keys := value.Keys(fields)
	sameButForPlural := func(known string) bool { return same(known+"s") || same(strings.TrimSuffix(known, "s")) }
	i := slices.IndexFunc(keys, same)
	if i < 0 {
		i = slices.IndexFunc(keys, sameButForPlural)
	}
	switch {
	case i >= 0:
		return badRequest("Spell it "+keys[i]+".", "unknown key %q", key)
	case slices.ContainsFunc(synthesisKeys, same):
		return badRequest("Pass it to cdk synth, and remove the key.", "%q is not allowed: an upload is already synthesized", key)
	case slices.ContainsFunc(locationKeys, same):
		return badRequest("Remove the key.", "%q is not allowed: an upload cannot choose roles, locations or paths", key)
	}
	return badRequest("Remove it; the keys are the command's flags in camelCase.", "unknown key %q", key)
}

func badRequest(next, format string, args ...any) error {
	return fault.New(fault.InvalidRequest, next, requestFile+": "+format, args...)
}
