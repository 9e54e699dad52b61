package assembly

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/template"
)

func names(stacks []*Stack) string {
	var all []string
	for _, s := range stacks {
		all = append(all, s.Name)
	}
	return strings.Join(all, " ")
}

func (f files) load(t *testing.T) *Contents {
	t.Helper()
	contents, err := f.open(t).Stacks[0].Load()
	must(t, err)
	return contents
}

func TestStacksAreReadFromEveryStage(t *testing.T) {
	// D1, D2, D5
	var got []string
	for _, s := range shop().open(t).Stacks {
		got = append(got, fmt.Sprintf("%s %s %s/%s %v %v [%s]", s.DisplayPath, s.Name, s.Account, s.Region, s.TerminationProtection, s.Tags, names(s.Dependencies)))
	}
	want := []string{
		"Api shop-api 111111111111/eu-west-1 false map[team:café] [Data]",
		"Data Data / true map[tier:gold] []",
		"Prod/Web Prod-Web / false map[] []",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestStacksAreSelectedByNamePathOrWildcard(t *testing.T) {
	// D4
	a := shop().open(t)
	for patterns, want := range map[string]string{
		"shop-api": "shop-api", "Api": "shop-api", "Prod/Web": "Prod-Web", "Prod/*": "Prod-Web", "**/W?b": "Prod-Web",
		"Data Api A*": "shop-api Data", "*": "shop-api Data Prod-Web", "": "shop-api Data Prod-Web",
	} {
		if got, err := a.Select(strings.Fields(patterns), patterns == ""); err != nil || names(got) != want {
			t.Errorf("%q selects %s, %v", patterns, names(got), err)
		}
	}
	_, err := a.Select(nil, false)
	wantProblem(t, err, "STACK_NOT_SELECTED", `shop-api ("Api"), Data, Prod-Web`)
	_, err = a.Select([]string{"Data", "D.ta", "api"}, false)
	wantProblem(t, err, "STACK_NOT_FOUND", `"D.ta"`, `"api"`)

	if got, err := shop().without(manifestFile).renamed(func(name string) string {
		return strings.TrimPrefix(name, "assembly-Prod/")
	}).open(t).Select(nil, false); err != nil || names(got) != "Prod-Web" {
		t.Errorf("the only stack: %s, %v", names(got), err)
	}
	_, err = files{manifestFile: manifestOf("")}.open(t).Select(nil, true)
	wantProblem(t, err, "STACK_NOT_FOUND", "no stacks")
	_, err = shop().replacing("assembly-Prod/"+manifestFile, "Prod-Web", "Data").open(t).Select(nil, true)
	wantProblem(t, err, fault.InvalidAssembly, `"Data" and "Prod/Web" are both stack Data`)
}

func TestAnnotationsComeFromTheManifestAndTheMetadataFile(t *testing.T) {
	// D5
	contents := shop().with(files{
		"Api.metadata.json": `{"/Api/Db": [{"type": "aws:cdk:error", "data": "no subnet"}, {"type": "aws:cdk:error", "data": {"Ref": "X"}}]}`,
	}).load(t)
	if !slices.Equal(contents.Warnings, []string{"/Api/Fn: old runtime"}) ||
		!slices.Equal(contents.Errors, []string{"/Api/Db: no subnet", `/Api/Db: {"Ref":"X"}`}) {
		t.Errorf("errors %q, warnings %q", contents.Errors, contents.Warnings)
	}
}

func TestALegacyAssetIsAnErrorAnnotation(t *testing.T) {
	got := shop().replacing(manifestFile, "aws:cdk:logicalId", "aws:cdk:asset").load(t).Errors
	if len(got) != 1 || !strings.Contains(got[0], "/Api/Fn: assets of the legacy synthesizer") {
		t.Errorf("got %q", got)
	}
}

func TestANestedTemplateIsFoundByItsPathOrItsKey(t *testing.T) {
	// D3
	byURL := func(key string) string {
		return `{"Resources": {"Child": {"Type": "AWS::CloudFormation::Stack", "Properties": {
			"TemplateURL": {"Fn::Join": ["", ["https://s3.", {"Ref": "AWS::URLSuffix"}, "/b/` + key + `"]]}}}}}`
	}
	for parent, size := range map[string]int{nesting("Child.nested.json"): 2, nesting(`.\Child.nested.json`): 2, byURL("c.json"): 2, byURL("other.json"): 1} {
		tree := shop().with(files{"Api.template.json": parent}).load(t).Tree
		if tree.Size() != size || (tree.Nested["Child"] != nil) != (size == 2) {
			t.Errorf("%s has %d resources, want %d", parent, tree.Size(), size)
		}
	}
}

func TestTheHashFollowsWhatAStackReads(t *testing.T) {
	before := shop().load(t).Hash
	for _, c := range []struct {
		file, old, now string
		changes        bool
	}{
		{manifestFile, "café", "cafe", true},
		{"Child.nested.json", "Queue", "Other", true},
		{"Api.assets.json", "a.zip", "b.zip", true},
		{"Data.template.json", "Table", "Other", false},
		{"Child.nested.json", ": ", ":\t", false},
	} {
		if changed := shop().replacing(c.file, c.old, c.now).load(t).Hash != before; changed != c.changes {
			t.Errorf("%+v: changed is %v", c, changed)
		}
	}
}

func TestBrokenAssembliesAreRefusedByName(t *testing.T) {
	// D1 to D3, D6
	edit := func(old, now string) files { return shop().replacing(manifestFile, old, now) }
	child := func(content string) files { return shop().with(files{"Child.nested.json": content}) }
	for _, c := range []struct {
		app   files
		code  fault.Code
		cause string
	}{
		{shop().without(manifestFile), fault.MissingFile, manifestFile},
		{files{"Api.template.json": "{}", "asset.site/" + manifestFile: `{"version": "1.0"}`}, fault.MissingFile, manifestFile},
		{shop().without("assembly-Prod/" + manifestFile), fault.MissingFile, "assembly-Prod/manifest.json"},
		{shop().without("Data.template.json"), fault.MissingFile, `Data: the assembly has no "Data.template.json"`},
		{shop().without("Child.nested.json"), fault.MissingFile, "Child.nested.json"},
		{shop().without("Api.assets.json"), fault.MissingFile, "Api.assets.json"},
		{shop().without("asset.txt"), fault.MissingFile, "asset.txt"},
		{shop().with(files{manifestFile: ""}), "INVALID_JSON", "manifest.json, line 1, column 1"},
		{shop().with(files{manifestFile: `{"name": "a web app"}`}), fault.InvalidAssembly, "not the manifest of a cloud assembly"},
		{shop().with(files{manifestFile: `[]`}), fault.InvalidAssembly, "cannot be a JSON array"},
		{child("{\r\n  \"é\": 1,\r\n}"), "INVALID_JSON", "Child.nested.json, line 3, column 1"},
		{child(`{"Resources": {"A": {}}}`), "INVALID_TEMPLATE", "Child.nested.json: Resources.A"},
		{child(nesting("Api.template.json")), fault.InvalidAssembly, "Api.template.json -> Child.nested.json -> Api.template.json"},
		{child(nesting("../other.json")), fault.PathOutsideAssembly, "../other.json"},
		{child(nesting("/other.json")), fault.PathOutsideAssembly, "/other.json"},
		{child(nesting(`C:\other.json`)), fault.PathOutsideAssembly, "other.json"},
		{child(linkTo + "../other.json"), fault.PathOutsideAssembly, "Child.nested.json"},
		{child(linkTo + "Child.nested.json"), fault.InvalidAssembly, "cycle"},
		{edit(`"Data.template.json"`, `"../Data.template.json"`), fault.PathOutsideAssembly, "../Data.template.json"},
		{edit(`"Data.template.json"`, `"asset.code"`), fault.InvalidAssembly, "is not a file"},
		{edit(`"Data.template.json"`, `"asset.txt/x"`), fault.MissingFile, "asset.txt/x"},
		{edit(`"templateFile": "Data`, `"other": "Data`), fault.InvalidAssembly, "no templateFile"},
		{edit(`"directoryName": "assembly-Prod"`, `"directoryName": "."`), fault.InvalidAssembly, "more than once"},
		{edit(`"directoryName": "assembly-Prod"`, `"directoryName": ".."`), fault.PathOutsideAssembly, `".."`},
		{edit("shop-api", "shop/../api"), fault.InvalidAssembly, "not a stack name"},
		{edit("shop-api", strings.Repeat("a", 129)), fault.InvalidAssembly, "at most 128"},
		{edit("eu-west-1", "eu.west.1"), fault.InvalidAssembly, "not aws://ACCOUNT/REGION"},
		{edit(`["Data",`, `["Gone",`), fault.InvalidAssembly, `depends on "Gone"`},
		{edit(`"Data": {`, `"Data": {"dependencies": ["Api"],`), "DEPENDENCY_ERROR", "shop-api -> Data -> shop-api"},
		{edit("true", `"yes"`), fault.InvalidAssembly, "properties.terminationProtection cannot be a JSON string"},
		{shop().replacing("Api.assets.json", `"objectKey": "a.zip"`, `"key": "a.zip"`), fault.InvalidAssembly, "objectKey"},
	} {
		t.Run(c.cause, func(t *testing.T) { c.app.wantRefused(t, c.code, c.cause) })
	}
}

func TestNestingAndSizeLimitsHold(t *testing.T) {
	deep := func(levels int) files {
		app := shop().with(files{"Api.template.json": nesting("1.json"), fmt.Sprint(levels, ".json"): "{}"})
		for i := 1; i < levels; i++ {
			app[fmt.Sprint(i, ".json")] = nesting(fmt.Sprint(i+1, ".json"))
		}
		return app
	}
	if size := deep(32).load(t).Tree.Size(); size != 32 {
		t.Errorf("32 levels hold %d resources", size)
	}
	deep(33).wantRefused(t, fault.LimitExceeded, "nested over 32 levels")

	// Each level uses the next twice, so 30 small files stand for a billion stacks.
	doubling := deep(30)
	for i := 1; i < 30; i++ {
		one := strings.TrimSuffix(strings.TrimPrefix(nesting(fmt.Sprint(i+1, ".json")), `{"Resources": {"Child"`), "}}")
		doubling[fmt.Sprint(i, ".json")] = `{"Resources": {"A"` + one + `, "B"` + one + `}}`
	}
	doubling.wantRefused(t, fault.LimitExceeded, "over 20000 resources")

	shop().with(files{"Data.template.json": strings.Repeat(" ", template.MaxBytes) + "{}"}).
		wantRefused(t, fault.LimitExceeded, "Data.template.json is over 16 MiB")
	shop().with(files{"Data.template.json": strings.Repeat("[", 100_000)}).
		wantRefused(t, fault.LimitExceeded, "Data.template.json, line 1, column 201: nested over 200 levels")
}

func FuzzManifest(f *testing.F) {
	app := shop()
	f.Add(app[manifestFile], app["Api.assets.json"], app["Api.template.json"])
	f.Add(app[manifestFile], `{"files": {"a": null}}`, nesting("../x"))
	f.Add(manifestOf(`"A": null, "B": {"type": "cdk:cloud-assembly"}`), "", "")
	f.Fuzz(func(t *testing.T, manifest, assets, top string) {
		fsys := fstest.MapFS{}
		for name, content := range app.with(files{manifestFile: manifest, "Api.assets.json": assets, "Api.template.json": top}) {
			fsys[name] = &fstest.MapFile{Data: []byte(content)}
		}
		a, err := OpenFS(fsys)
		if _, err = readAll(a, err); err != nil {
			if !fault.Coded(err) {
				t.Fatalf("an error without a code: %v", err)
			}
			return
		}
		for _, s := range a.Stacks {
			if s.Name == "" || strings.ContainsAny(s.Name+s.Account+s.Region, "/.~: \n") {
				t.Fatalf("unfit for a key or a host name: %q in %q, %q", s.Name, s.Account, s.Region)
			}
		}
	})
}
