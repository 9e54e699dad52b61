package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/events"
)

func TestBakeAndAlarmBelongToTheWaveBeforeThem(t *testing.T) {
	for line, want := range map[string]string{
		"--wave A,B --alarm x --wave C --bake 5m --alarm y,z --alarm w": `[{"stacks":["A","B"],"alarms":["x"]},` +
			`{"stacks":["C"],"bake":"5m","alarms":["y,z","w"]}]`,
		"--bake 5m --alarm x": `[{"bake":"5m","alarms":["x"]}]`,
		"":                    "null",
	} {
		j, flags := new(job), pflag.NewFlagSet("", pflag.ContinueOnError)
		j.addWaveFlags(flags)
		must(0, flags.Parse(strings.Fields(line)))
		equal(t, line, string(must(json.Marshal(j.Request.Waves))), want)
	}
}

func TestMistakenAccountsAndWavesAreRefused(t *testing.T) {
	u := newUser(t).app("App", greeting)
	for line, complaint := range map[string]string{
		"deploy --account prod":             "12 digits",
		"drift --account=":                  "12 digits",
		"deploy --wave A,":                  "a pattern is empty",
		"deploy --alarm Errors --wave A":    "go after the --wave",
		"diff --wave A --bake 1m --bake 2m": "has a --bake already",
		"state show App --account 111111111111 --account 222222222222": "one account",
	} {
		u.run(1, strings.Fields(line)...).says("USAGE_ERROR", complaint)
	}
}

func TestTheOutputsFileKeepsNamesakesApart(t *testing.T) {
	u := newUser(t)
	result := func(stack, account string) events.StackResult {
		return events.StackResult{Stack: stack, Region: "r", Account: account, Outputs: map[string]json.RawMessage{"From": []byte(account)}}
	}
	run := &events.Run{Stacks: []events.StackResult{result("App", "1"), result("App", "2"), result("Only", "2")}}
	must(0, writeOutputs(filepath.Join(u.folder, "out.json"), run))
	equal(t, "the file", strings.Join(strings.Fields(u.read("out.json")), ""), `{"1/r/App":{"From":"1"},"2/r/App":{"From":"2"},"Only":{"From":"2"}}`)
}

func TestADirectRunSaysWhatItsEarlierWavesDid(t *testing.T) {
	log := newWaveLog([]events.Wave{{Stacks: []string{"Dev/*"}}, {Stacks: []string{"Prod/*"}}})
	log.planned(&events.Plan{Wave: 1, Accounts: []events.Account{{ID: "1", Alias: "dev"}, {ID: "2"}}})
	for _, op := range [][3]string{{"1", "Queue", "create"}, {"2", "Queue", "create"}, {"1", "Queue", "delete"}, {"1", "Old", "delete"}} {
		log.observe(events.Operation{Account: op[0], Stack: "App", LogicalID: op[1], Action: op[2], Outcome: events.Done})
	}
	for range 2 { // a wave may be planned again
		log.planned(&events.Plan{Wave: 2, Accounts: []events.Account{{ID: "3"}}})
	}
	var said strings.Builder
	engine.Printer{Out: &said}.Question(&log.run)
	equal(t, "the question", said.String(),
		"Wave 1 (Dev/*) succeeded: 1 created, 1 updated, 1 deleted in 1 (dev), 2\nWave 2 (Prod/*) needs approval\n")
}

func TestLocalShowsABakeAndDoesNotWaitForIt(t *testing.T) {
	const alarm = "arn:aws:cloudwatch:us-east-1:123456789012:alarm:Errors"
	u := newUser(t).app("App", greeting)
	u.run(0, "diff", "--local", "--bake", "1h", "--alarm", "Errors").says("Bake: wave 1, 1h before the deletes; rolled back by Errors")
	u.run(0, "deploy", "--local", "--rollback-trigger-alarm-arns", alarm, "--monitoring-time-minutes", "90").says(
		"Bake: 90m before the deletes; rolled back by "+alarm, "its 90m were not waited for")
	u.run(1, "deploy", "--local", "--monitoring-time-minutes", "5").says("USAGE_ERROR", "needs --rollback-trigger-alarm-arns")
}
