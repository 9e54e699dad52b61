package realism

import (
	"encoding/json"
	"go/build"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func TestTheModelImportsNothingOfTheEngine(t *testing.T) {
	const module, wire = "github.com/stackrun/stackrun/", "engine/sandbox/internal/wire"
	for _, folder := range []string{".", "../wire"} {
		pkg, err := build.ImportDir(folder, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range pkg.Imports {
			if ours, ok := strings.CutPrefix(path, module); ok && ours != wire {
				t.Errorf("package %s imports %s", pkg.Name, ours)
			}
		}
	}
}

func TestEachFactHasASourceAndRefersToWhatExists(t *testing.T) {
	periods := map[string]bool{}
	for p := range all[period]() {
		periods[p.name] = true
		if p.cause == "" || p.lasts.least <= 0 || p.lasts.most < p.lasts.least {
			t.Errorf("the period %q has the cause %q and lasts %v", p.name, p.cause, p.lasts)
		}
	}
	for _, f := range facts {
		if f.source() == "" {
			t.Errorf("%+v has no source", f)
		}
		for field, v := range reflect.ValueOf(f).Fields() {
			switch {
			case field.Type == reflect.TypeFor[pattern]() || field.Type == reflect.TypeFor[phrase]():
				if _, err := regexp.Compile(v.String()); err != nil {
					t.Errorf("%+v: %v", f, err)
				}
			case field.Name == "during" || field.Name == "stays":
				if !periods[v.String()] {
					t.Errorf("%+v names no period", f)
				}
			}
		}
	}
	for b := range all[readBack]() {
		if b.twin == "" && !json.Valid([]byte(b.value)) {
			t.Errorf("%+v has no value", b)
		}
	}
}

// A guard that refused a call after it had taken a turn would leave the turn taken for ever.
func TestNoGuardFollowsThoseThatGiveTurns(t *testing.T) {
	giving := false
	for g := range all[guard]() {
		_, gives := g.(oneWriter)
		if giving && !gives {
			t.Errorf("%+v comes too late", g)
		}
		giving = giving || gives
	}
}

func TestExpressionsAreCheckedAsDynamoDBDoes(t *testing.T) {
	const given = `"ExpressionAttributeNames": {"#a": "owner"}, "ExpressionAttributeValues": {":v": {}}`
	for expression, want := range map[string]string{
		"#a = :v": "",
		"(#a = :v) OR (attribute_not_exists(#a) AND size(#a) > :v)": "",
		"((#a = :v) OR (#a < :v))":                                  "",
		"NOT (#a BETWEEN :v AND :v)":                                "",
		"((#a = :v))":                                               "redundant parentheses",
		"#a = :v AND ((#a < :v OR #a > :v))":                        "redundant parentheses",
		"#a = :v AND Owner = :v":                                    "reserved keyword: Owner",
		"#a = :v AND holder.size = :v":                              "reserved keyword: size",
		"#a = :v AND #b = :v":                                       "not defined; attribute name: #b",
		"#a = :w":                                                   "not defined; attribute value: :w",
		"attribute_exists(#a)":                                      "unused in expressions: keys: {:v}",
	} {
		var action document
		if err := json.Unmarshal([]byte(`{"ConditionExpression": "`+expression+`", `+given+`}`), &action); err != nil {
			t.Fatal(err)
		}
		if got := actionProblem(action); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", expression, got, want)
		}
	}
}

func TestAnUnseenThingIsLeftOutOfLists(t *testing.T) {
	vpc := &thing{names: []string{"vpc-1"}}
	for list, want := range map[string]string{
		`{"Ids":["vpc-1","vpc-12"],"Next":"x"}`: `{"Ids":["vpc-12"],"Next":"x"}`,
		`<R><set><item><id>vpc-1</id><tags><item>a</item></tags></item><item><id>vpc-12</id></item></set><e/></R>`: `<R><set><item><id>vpc-12</id></item></set><e/></R>`,
	} {
		if got := string(withoutItems([]byte(list), vpc)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
