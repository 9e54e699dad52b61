package policy

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/events"
)

func TestAppsAreReadWithTheirAccountsAndWaves(t *testing.T) {
	const text = `
apps:
  - name: shop
    waves:
      - Dev/*
      - [Test/*, Tools]
      - &last {stacks: Prod/*, accounts: &prod "222222222222", bake: 10m, alarms: [errors]}
    accounts: [012345678901, 000000000017, *prod]
  - {name: [blog, shop-*], accounts: *prod, waves: [*last]}
  - name: "*"
`
	prod := events.Wave{Stacks: events.List{"Prod/*"}, Accounts: events.List{"222222222222"}, Bake: "10m", Alarms: events.List{"errors"}}
	all := []string{"012345678901", "000000000017", "222222222222"}
	policy := parsed(t, text)
	for name, want := range map[string]App{
		"shop":   {[]string{"shop"}, all, []events.Wave{{Stacks: events.List{"Dev/*"}}, {Stacks: events.List{"Test/*", "Tools"}}, prod}},
		"shop-2": {[]string{"blog", "shop-*"}, all[2:], []events.Wave{prod}},
		"other":  {Names: []string{"*"}},
	} {
		if got := policy.App(name); !reflect.DeepEqual(got, want) {
			t.Errorf("%s has %+v", name, got)
		}
	}
	if got := policy.Accounts(); !slices.Equal(got, slices.Sorted(slices.Values(all))) {
		t.Errorf("the accounts are %q", got)
	}
	if err := schemaError(t, text); err != nil {
		t.Error(err)
	}
}

func TestABrokenAppIsRefusedOnceWithItsLine(t *testing.T) {
	const app = "apps:\n  - name: shop\n"
	const waves = app + "    accounts: 111111111111\n    waves:\n      - Dev/*\n      - "
	refused := func(text, want string) {
		t.Helper()
		_, err := Parse("policy.yaml", []byte(text))
		if !fault.Is(err, fault.PolicyInvalid) || !strings.Contains(err.Error(), want) || len(fault.List(err, "")) != 1 {
			t.Errorf("%q gives %v, want only %q", text, err, want)
		}
	}
	for text, want := range map[string]string{
		"apps: shop":                                           "line 1: apps must be a list",
		"apps: [shop]":                                         "line 1: an app must be a mapping",
		"apps:\n  - accounts: 111111111111":                    "line 2: the app lacks a name",
		app + "    account: 111111111111":                      `line 3: an app has no key "account"`,
		app + "    accounts: '1111*'":                          `line 3: "1111*" is not an account's 12 digits`,
		app + "    accounts: []":                               "line 3: the list is empty",
		app + "    accounts:":                                  "line 3: ",
		app + "    waves: []":                                  "line 3: the list is empty",
		app + "    waves:":                                     "line 3: waves must be a list",
		app + "    waves: [" + strings.Repeat("A, ", 21) + "]": "line 3: there are 21 waves",
		waves + "''":                                           `line 6: "" is not a stack's name or path`,
		waves + "[]":                                           "line 6: the list is empty",
		waves + "{stack: A}":                                   `line 6: a wave has no key "stack"`,
		waves + "{accounts: prod}":                             `line 6: "prod" is not an account's`,
		waves + "{bake: 10m}":                                  "line 6: wave 2: bake needs alarms",
		waves + "{bake: 10, alarms: a}":                        "line 6: wave 2: bake takes a positive duration",
		waves + "{alarms: 'arn:aws:sns:a'}":                    `line 6: wave 2: "arn:aws:sns:a" is neither`,
	} {
		refused(text, want)
		if schemaError(t, text) == nil {
			t.Errorf("the schema accepts %q", text)
		}
	}
	for text, want := range map[string]string{ // which a schema cannot see
		waves + "{accounts: 222222222222}":            "line 6: wave 2: account 222222222222 is not among the app's",
		app + "    waves: [{accounts: 222222222222}]": "line 3: wave 1: account 222222222222 is not among the app's",
		waves + "{bake: 4h, alarms: a}":               "line 6: wave 2: bake may be at most 3h",
		"apps:\n  - name: s*\n  - name: [a, shop*]":   `line 3: the entry would never apply to "shop*"`,
	} {
		refused(text, want)
	}
}
