package kit

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Input stands for an SDK's input type.
type Input struct {
	Name    *string
	Policy  *string
	Tags    []struct{ Key, Value *string }
	Token   *string
	Aliases []string
}

type rule struct {
	Days  *int32
	Ratio float64
	Until *time.Time
}

type sample struct {
	Input
	Policy  Document
	Tags    Tags
	Token   struct{} `cfn:"-"`
	Enabled *bool
	Rules   []rule `cfn:"Lifecycle"`
	ByName  map[string]*rule
}

func object(t *testing.T, text string) value.Object {
	t.Helper()
	var o value.Object
	if err := value.Decode([]byte(text), &o); err != nil {
		t.Fatal(err)
	}
	return o
}

// D66
func TestBindTakesLooseTypes(t *testing.T) {
	want := sample{
		Input: Input{Name: new("7")}, Policy: `{"a":"<1>"}`, Tags: Tags{"k": "1", "bare": ""}, Enabled: new(false),
		Rules:  []rule{{Days: new(int32(0)), Ratio: 0.5, Until: new(time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC))}},
		ByName: map[string]*rule{"x": {Days: new(int32(1000))}},
	}
	for _, text := range []string{
		`{"Name": "7", "Policy": {"a": "<1>"}, "Tags": [{"Key": "k", "Value": "1"}, {"Key": "bare"}], "Enabled": false, "Token": "t",
		  "Lifecycle": [{"Days": 0, "Ratio": 0.5, "Until": "2030-01-02T00:00:00Z"}], "ByName": {"x": {"Days": 1000}}, "Aliases": null}`,
		`{"NAME": 7, "Policy": "{\"a\":\"<1>\"}", "Tags": {"k": 1, "bare": ""}, "Enabled": "False",
		  "Lifecycle": [{"days": "0", "Ratio": "0.5", "Until": "2030-01-02T00:00:00"}], "ByName": {"x": {"Days": 1e3}}}`,
	} {
		var got sample
		if err := Bind(object(t, text), &got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s\n%s", text, diff)
		}
	}
}

// D66
func TestBindRefusesWrongShapesByName(t *testing.T) {
	for text, name := range map[string]string{
		`{"Name": ["a"]}`:                       "Name",
		`{"Aliases": "a"}`:                      "Aliases",
		`{"Enabled": ""}`:                       "Enabled",
		`{"Lifecycle": {"Days": 1}}`:            "Lifecycle",
		`{"Lifecycle": ["x"]}`:                  "Lifecycle",
		`{"Lifecycle": [{"Days": 1.5}]}`:        "Days",
		`{"Lifecycle": [{"Days": 4294967297}]}`: "Days",
		`{"Lifecycle": [{"Until": "soon"}]}`:    "Until",
		`{"ByName": []}`:                        "ByName",
		`{"Tags": [{"Value": "v"}]}`:            "Tags",
		`{"Tags": "a=b"}`:                       "Tags",
	} {
		if err := Bind(object(t, text), new(sample)); !fault.Is(err, fault.InvalidProperty) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v, want a refusal that names %s", text, err, name)
		}
	}
}

func TestUnbindGivesTheTemplateForm(t *testing.T) {
	got := Unbind(&sample{
		Input: Input{Name: new(""), Aliases: []string{}}, Policy: `{"a":1}`, Enabled: new(false),
		Tags:  Tags{"k": "v", OwnerTag: "t", "aws:x": "y"},
		Rules: []rule{{Days: new(int32(0)), Ratio: 21000000}, {}}, ByName: map[string]*rule{},
	})
	want := `{"Enabled":false,"Lifecycle":[{"Days":0,"Ratio":21000000},{}],"Name":"","Policy":{"a":1},"Tags":[{"Key":"k","Value":"v"}]}`
	if value.JSON(got) != want {
		t.Errorf("got  %s\nwant %s", value.JSON(got), want)
	}
	if got := Unbind(sample{Tags: Tags{OwnerTag: "t"}}); len(got) != 0 {
		t.Errorf("the owner tag alone gave %v", got)
	}
}

func TestEmbeddedPointerIsMadeOnlyWhenUsed(t *testing.T) {
	type outer struct{ *Input }
	var got outer
	if o := Unbind(got); len(o) != 0 {
		t.Errorf("got %v", o)
	}
	if err := Bind(object(t, `{"Name": "n"}`), &got); err != nil || *got.Name != "n" {
		t.Errorf("got %+v, %v", got, err)
	}
}

// D71
func TestGapsAreFoundAtAnyDepth(t *testing.T) {
	provider := Spec[sample]{Unsent: func(value.Object) []string { return []string{"Enabled", "Other"} }}.Provider()
	props := object(t, `{"Name": "n", "Policy": {"Any": {"Key": 1}}, "Other": 1, "Token": "t", "Lifecycle": [{"Days": 1}, {"Weeks": 1}],
		"Tags": [{"Key": "k", "Value": "v", "PropagateAtLaunch": true}]}`)
	props["ByName"] = value.Hide(object(t, `{"x": {"Weeks": 1}}`))
	props["Aliases"] = value.Unknown{}
	if got, want := provider.Gaps(props), []string{"ByName", "Enabled", "Lifecycle", "Other", "Tags", "Token"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCheckPassesWhatOnlyApplyCanKnow(t *testing.T) {
	check := Spec[sample]{}.Provider().(interface{ Check(value.Object) error }).Check
	for _, later := range []any{value.Unknown{}, value.Hide("hunter2"), "{{resolve:ssm:days}}"} {
		props := value.Object{
			"Name": later, "Enabled": later, "Aliases": later, "Policy": value.Object{"a": later}, "ByName": value.Object{"x": later},
			"Tags": []any{value.Object{"Key": later}, later}, "Lifecycle": []any{later, value.Object{"Days": later}},
		}
		if err := check(props); err != nil {
			t.Errorf("%v: %v", later, err)
		}
		if err := check(value.With(props, "many", "ByName")); err == nil {
			t.Errorf("%v: a wrong shape beside it passed", later)
		}
	}
}
