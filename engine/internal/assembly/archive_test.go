package assembly

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

func TestAnAssemblyReadsTheSameHoweverItWasSaved(t *testing.T) {
	want, err := readAll(OpenDir(shop().folder(t)))
	must(t, err)
	resaved := func(save func(string) string) files {
		app := shop()
		for name, content := range app {
			if strings.HasSuffix(name, ".json") {
				app[name] = save(content)
			}
		}
		return app
	}
	backslashes := strings.NewReplacer("/", `\`).Replace
	for how, app := range map[string]files{
		"clean":           shop(),
		"in cdk.out":      shop().under("cdk.out/").with(files{"cdk.out/": "", "README.md": "beside it"}),
		"in two folders":  shop().under("my app/cdk.out/"),
		"named as stages": shop().under("assembly-2/").with(files{"assembly-2/": ""}),
		"in a web app":    shop().under("cdk.out/").with(files{manifestFile: `{"name": "Shop"}`, "own.template.json": "{}"}),
		"beside a site":   shop().under("shop/cdk.out/").with(files{"shop/public/" + manifestFile: "{}"}),
		"below a site":    shop().under("infra/out/").with(files{"infra/out/cdk.out": "{}", "web/" + manifestFile: "{}"}),
		"with packages":   shop().under("a/b/cdk.out/").with(files{"node_modules/cdk.out/" + manifestFile: "{}"}),
		"over an old one": shop().with(files{"old/cdk.out/" + manifestFile: "{}"}),
		"with dots":       shop().under("./").with(files{"./": ""}),
		"by the Finder":   shop().under("cdk.out/").with(files{"__MACOSX/cdk.out/._manifest.json": "\x00\x05", "__MACOSX/manifest.json": "", "cdk.out/.DS_Store": "\x00"}),
		"backslashes":     shop().under("cdk.out/").with(files{"cdk.out/asset.code/": ""}).renamed(backslashes),
		"BOM":             resaved(func(s string) string { return "\ufeff" + s }),
		"CRLF":            resaved(strings.NewReplacer("\n", "\r\n").Replace),
		"UTF-16": resaved(func(s string) string {
			wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			must(t, err)
			return wide
		}),
	} {
		if got, err := readAll(openBytes(app.zipped(t))); err != nil || got != want {
			t.Errorf("%s: it reads differently: %v", how, err)
		}
	}
}

func TestBrokenArchivesAreRefusedByName(t *testing.T) {
	whole := shop().zipped(t)
	plus := func(headers ...zip.FileHeader) []byte { return shop().zipped(t, headers...) }
	for _, c := range []struct {
		archive []byte
		code    fault.Code
		cause   string
	}{
		{nil, fault.InvalidArchive, "not a zip archive"},
		{[]byte(shop()[manifestFile]), fault.InvalidArchive, "not a zip archive"},
		{whole[:len(whole)/2], fault.InvalidArchive, "cut short"},
		{whole[:len(whole)-1], fault.InvalidArchive, "cut short"},
		{bytes.Replace(whole, []byte("DynamoDB"), []byte("DynamoDC"), 1), "UNREADABLE_FILE", `"Data.template.json" cannot be read: zip: checksum`},
		{bytes.Replace(whole, []byte("/bin/sh"), []byte("/bin/sx"), 1), "UNREADABLE_FILE", "asset.code/bootstrap"},
		{files{}.zipped(t), fault.MissingFile, "no manifest.json"},
		{shop().without(manifestFile).under("cdk.out/").zipped(t), fault.MissingFile, "no manifest.json"},
		{shop().under("a/").with(shop().under("b/")).zipped(t), fault.InvalidArchive, `both "a/" and "b/"`},
		{shop().under("a/cdk.out/").with(shop().under("b/cdk.out/")).with(files{manifestFile: "{}"}).zipped(t), fault.InvalidArchive, `"b/cdk.out/"`},
		{files{"Template.YAML": "Resources: {}"}.zipped(t), fault.MissingFile, `"Template.YAML" is a YAML template`},
		{shop().with(files{"Data.template.json": "\ufeff# mine\r\nResources:\r\n  Q: {}"}).zipped(t), "INVALID_JSON", "is a YAML template"},
		{plus(zip.FileHeader{Name: "../x"}), fault.PathOutsideAssembly, `"../x"`},
		{plus(zip.FileHeader{Name: `a\..\..\x`}), fault.PathOutsideAssembly, "leaves the assembly"},
		{plus(zip.FileHeader{Name: "/x"}), fault.PathOutsideAssembly, `"/x"`},
		{plus(zip.FileHeader{Name: `C:\x`}), fault.PathOutsideAssembly, "leaves the assembly"},
		{plus(zip.FileHeader{Name: "./" + manifestFile}), fault.InvalidArchive, `"manifest.json" twice`},
		{plus(zip.FileHeader{Name: "asset.txt/x"}), fault.InvalidArchive, `"asset.txt" twice`},
		{plus(zip.FileHeader{Name: "caf\x82"}), fault.InvalidArchive, "not UTF-8"},
		{plus(zip.FileHeader{Name: "x", Flags: 1}), fault.InvalidArchive, "encrypted"},
		{plus(zip.FileHeader{Name: strings.Repeat("x/", 3000)}), fault.LimitExceeded, "over 4096 bytes"},
		{plus(zip.FileHeader{Name: "x", UncompressedSize64: 5 << 30}, zip.FileHeader{Name: "y", UncompressedSize64: 3 << 30}), fault.LimitExceeded, "over 8 GiB"},
		{plus(zip.FileHeader{Name: "x", UncompressedSize64: 1<<64 - 1}), fault.LimitExceeded, "over 8 GiB"},
	} {
		_, err := readAll(openBytes(c.archive))
		wantProblem(t, err, c.code, c.cause)
	}
}

func TestTheNumberOfEntriesIsLimited(t *testing.T) {
	filler := make([]zip.FileHeader, 200_001-len(shop()))
	for i := range filler {
		filler[i].Name = strconv.Itoa(i)
	}
	_, err := openBytes(shop().zipped(t, filler...))
	wantProblem(t, err, fault.LimitExceeded, "over 200000 entries")
}

// storage counts what is read from it, and fails while it is down.
type storage struct {
	io.ReaderAt
	reads, bytes int
	down         bool
}

var errDown = errors.New("the storage is down")

func (s *storage) ReadAt(p []byte, offset int64) (int, error) {
	if s.down {
		return 0, errDown
	}
	s.reads, s.bytes = s.reads+1, s.bytes+len(p)
	return s.ReaderAt.ReadAt(p, offset)
}

func TestAnOversizedArchiveIsRefusedUnread(t *testing.T) {
	_, err := OpenZip(&storage{down: true}, 2<<30+1)
	wantProblem(t, err, fault.LimitExceeded, "over 2 GiB")
}

func TestArchivesAreReadByRangeAndAFailedReadIsRetried(t *testing.T) {
	archive := shop().with(files{"asset.txt": strings.Repeat("x", 24<<20)}).zipped(t)
	s := &storage{ReaderAt: bytes.NewReader(archive), down: true}
	retryable := func(err error) {
		t.Helper()
		if !errors.Is(err, errDown) || fault.Coded(err) {
			t.Errorf("got %v, want the storage's error with no code", err)
		}
		s.down = false
	}
	_, err := OpenZip(s, int64(len(archive)))
	retryable(err)
	a, err := OpenZip(s, int64(len(archive)))
	must(t, err)
	contents, err := a.Stacks[0].Load()
	must(t, err)
	must(t, a.CheckAsset(contents.Files[1]))
	if s.reads > 3 || s.bytes > 2<<20 {
		t.Errorf("planning read %d bytes in %d calls", s.bytes, s.reads)
	}
	s.down = true
	retryable(a.WriteAsset(t.Context(), io.Discard, contents.Files[1]))
	must(t, a.WriteAsset(t.Context(), io.Discard, contents.Files[1]))

	// The asset has pushed the first block, which holds the templates, out of memory.
	s.down = true
	_, err = a.Stacks[1].Load()
	retryable(err)
	_, err = a.Stacks[1].Load()
	must(t, err)
}

func FuzzArchive(f *testing.F) {
	small := files{
		manifestFile: manifestOf(`"S": {"type": "aws:cloudformation:stack", "properties": {"templateFile": "t"}}`),
		"t":          linkTo + "d/t", "d/t": "{}",
	}
	f.Add(small.zipped(f))
	f.Add(small.under(`cdk.out\`).zipped(f, zip.FileHeader{Name: "__MACOSX/x"}))
	f.Add(small.zipped(f, zip.FileHeader{Name: "../x"}))
	f.Fuzz(func(t *testing.T, archive []byte) {
		a, err := openBytes(archive)
		want, err := readAll(a, err)
		var again bytes.Buffer
		if err == nil {
			err = a.WriteZip(&again, nil)
		}
		if err != nil {
			if !fault.Coded(err) {
				t.Fatalf("an error without a code: %v", err)
			}
			return
		}
		if got, err := readAll(openBytes(again.Bytes())); err != nil || got != want {
			t.Fatalf("packed again, it reads differently: %v", err)
		}
	})
}
