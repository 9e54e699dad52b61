package assembly

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"slices"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

func TestAssetsAreListedWithoutTheTemplates(t *testing.T) {
	// D6, D7
	contents := shop().load(t)
	wantFiles := []FileAsset{
		{Source: "asset.code", Zip: true, Bucket: "b-${AWS::Region}", Key: "a.zip"},
		{Source: "asset.txt", Bucket: "b", Key: "d.txt", Region: "us-east-2"},
	}
	recipe := &Recipe{ID: "i", Dir: ".", Instructions: Instructions{Directory: "asset.image"}}
	wantImages := []ImageAsset{{ID: "i", Source: "asset.image", Repository: "r", Tag: "i", Recipe: recipe}}
	if !slices.Equal(contents.Files, wantFiles) || !reflect.DeepEqual(contents.Images, wantImages) {
		t.Errorf("files %+v, images %+v", contents.Files, contents.Images)
	}
	staged, err := shop().open(t).Stacks[2].Load()
	must(t, err)
	if len(staged.Files) != 1 || staged.Files[0].Source != "asset.txt" {
		t.Errorf("a stage's files: %+v", staged.Files)
	}
}

func TestAFolderAssetKeepsExecutablesAndFollowsLinks(t *testing.T) {
	// D6
	a := shop().with(files{
		"asset.code/alias": linkTo + "lib", "asset.code/shared": linkTo + "../asset.txt", "asset.code/dangling": linkTo + "gone",
	}).open(t)
	var b bytes.Buffer
	must(t, a.WriteAsset(t.Context(), &b, FileAsset{Source: "asset.code", Zip: true}))
	archive, err := zip.NewReader(bytes.NewReader(b.Bytes()), int64(b.Len()))
	must(t, err)
	var got []string
	for _, f := range archive.File {
		content, err := fs.ReadFile(archive, f.Name)
		must(t, err)
		got = append(got, fmt.Sprintf("%s %o %s", f.Name, f.Mode(), content))
	}
	if want := []string{"alias/a b.js 644 one", "bootstrap 755 #!/bin/sh\n", "lib/a b.js 644 one", "shared 644 text"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAnUnusableAssetFailsOnlyWhenItIsNeeded(t *testing.T) {
	edit := func(old, now string) files { return shop().replacing("Api.assets.json", old, now) }
	for _, c := range []struct {
		app   files
		code  fault.Code
		cause string
	}{
		{edit(`"path": "asset.code"`, `"executable": ["make"]`), "UNSUPPORTED_ASSET", "nothing in an assembly is executed"},
		{edit("asset.code", "/home/me/code"), fault.PathOutsideAssembly, "/home/me/code"},
		{edit("asset.code", "asset.gone"), fault.MissingFile, "asset.gone"},
		{edit("asset.code", "asset.txt"), fault.InvalidAssembly, "not a folder"},
		{edit(`"zip"`, `"file"`), fault.InvalidAssembly, "not a file"},
		{edit(`"zip"`, `"tar"`), fault.InvalidAssembly, `"tar"`},
		{shop().with(files{"asset.code/out": linkTo + "../../x"}), fault.PathOutsideAssembly, "asset.code/out"},
		{shop().with(files{"asset.code/lib/up": linkTo + ".."}), fault.InvalidAssembly, "links to a folder that contains it"},
	} {
		a, asset := c.app.open(t), c.app.load(t).Files[0]
		wantProblem(t, a.CheckAsset(asset), c.code, c.cause)
		wantProblem(t, a.WriteAsset(t.Context(), io.Discard, asset), c.code, c.cause)
	}
}

func TestAnUploadReadsLikeItsFolder(t *testing.T) {
	dir := shop().with(files{requestFile: `{"dryRun": true}`, "asset.code/alias": linkTo + "lib"}).folder(t)
	want, err := readAll(OpenDir(dir))
	must(t, err)
	for wantRequest, request := range map[string][]byte{`{"dryRun": true}`: nil, `{}`: []byte(`{}`)} {
		from, err := OpenDir(dir)
		must(t, err)
		var upload bytes.Buffer
		must(t, from.WriteZip(&upload, request))
		must(t, from.Close())
		a, err := openBytes(upload.Bytes())
		must(t, err)
		if got, err := readAll(a, nil); err != nil || got != want || string(a.Request) != wantRequest {
			t.Errorf("request %s, same %v, %v", a.Request, got == want, err)
		}
	}
}
