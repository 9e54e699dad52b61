package statemachine_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/statemachine"
)

func TestLoadRefusesWhatItWouldNotHonour(t *testing.T) {
	choice := func(rule string) []byte {
		return []byte(`{"StartAt":"A","States":{"A":{"Type":"Choice","Choices":[` + rule + `]},"Z":{"Type":"Succeed"}}}`)
	}
	for want, definition := range map[string][]byte{
		"field TimeoutSeconds is not":    []byte(`{"TimeoutSeconds":1,"StartAt":"Z","States":{"Z":{"Type":"Succeed"}}}`),
		"state A: the field InputPath":   single(task + `,"InputPath":"$.a"`),
		"field ItemsPath is not":         single(task + `,"ItemsPath":"$.a"`),
		"field retry is not":             single(task + `,"retry":[]`),
		"must be NONE or FULL":           single(task + `,"Retry":[{"ErrorEquals":["E"],"JitterStrategy":"HALF"}]`),
		"field Assign is not":            single(task + `,"Catch":[{"ErrorEquals":["E"],"Next":"Z","Assign":{}}]`),
		"field IsPresent is not":         choice(`{"Variable":"$.a","IsPresent":true,"Next":"Z"}`),
		"exactly one comparison":         choice(`{"Variable":"$.a","Next":"Z"}`),
		"field Choices is empty":         choice(``),
		"field Resource is missing":      single(`"Type":"Task"`),
		"field ItemProcessor is null":    single(`"Type":"Map","ItemsPath":"$","ItemProcessor":null`),
		`type "Parallel"`:                single(`"Type":"Parallel"`),
		`mode "DISTRIBUTED"`:             single(strings.Replace(mapping, `"StartAt"`, `"ProcessorConfig":{"Mode":"DISTRIBUTED"},"StartAt"`, 1)),
		"state B: the field Heartbeat":   single(strings.Replace(mapping, task, task+`,"HeartbeatSeconds":1`, 1)),
		"state Z needs a unique name":    single(strings.ReplaceAll(mapping, `"Y"`, `"Z"`)),
		"resource arn:aws:states:::sqs":  single(`"Type":"Task","Resource":"arn:aws:states:::sqs:sendMessage"`),
		"parameter Qualifier":            single(strings.Replace(callback, `"Payload"`, `"Qualifier":"1","Payload"`, 1)),
		"FunctionName is missing":        single(strings.Replace(callback, `"FunctionName":"F",`, ``, 1)),
		`path "$.a[0]"`:                  single(`"Type":"Wait","SecondsPath":"$.a[0]"`),
		`path "States.UUID()"`:           single(task + `,"Parameters":{"a":[{"b.$":"States.UUID()"}]}`),
		`path "$$.Task.Token"`:           single(task + `,"Parameters":{"a.$":"$$.Task.Token"}`),
		"States.ALL must stand alone":    single(task + `,"Retry":[{"ErrorEquals":["States.ALL","E"]}]`),
		"alone, and last":                single(task + `,"Retry":[{"ErrorEquals":["States.ALL"]},{"ErrorEquals":["E"]}]`),
		"field ErrorEquals is empty":     single(task + `,"Retry":[{"ErrorEquals":[]}]`),
		"must be at least 1":             single(task + `,"Retry":[{"ErrorEquals":["E"],"BackoffRate":0.5}]`),
		`no state "Lost"`:                single(task + `,"Catch":[{"ErrorEquals":["E"],"Next":"Lost"}]`),
		"state B is unreachable":         []byte(`{"StartAt":"A","States":{"A":{"Type":"Succeed"},"B":{"Type":"Succeed"}}}`),
		"no Succeed or Fail state":       []byte(`{"StartAt":"A","States":{"A":{` + task + `,"Next":"A"}}}`),
		"no substitution for ${Missing}": single(`"Type":"Task","Resource":"${Missing}"`),
		"unexpected end of JSON":         []byte(`{"StartAt":`),
	} {
		if _, err := statemachine.Load(definition, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestPlaceholdersAreSortedAndUnique(t *testing.T) {
	got := statemachine.Placeholders([]byte(`{"a":"${B}:${A}","b.$":"$$.c","d":"${B}"}`))
	if want := []string{"A", "B"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestASubstitutedValueStaysText(t *testing.T) {
	machine, err := statemachine.Load(single(`"Type":"Pass","Result":"<${A}>"`), map[string]string{"A": `"${A}\$1`})
	if err != nil {
		t.Fatal(err)
	}
	r := newRig(t, single(task), nil)
	r.arn = r.Register("other", machine, nil)
	r.wantOutput(r.start(`{}`), `"<\"${A}\\$1>"`)
}
