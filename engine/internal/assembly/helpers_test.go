package assembly

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// files maps a path to its content. One that starts with linkTo is a link, and one that
// starts with "#!" is executable.
type files map[string]string

const linkTo = "-> "

func modeOf(name, content string) fs.FileMode {
	switch {
	case strings.HasSuffix(name, "/"):
		return fs.ModeDir | 0o755
	case strings.HasPrefix(content, linkTo):
		return fs.ModeSymlink | 0o777
	case strings.HasPrefix(content, "#!"):
		return 0o700
	}
	return 0o600
}

func nesting(path string) string {
	return `{"Resources": {"Child": {"Type": "AWS::CloudFormation::Stack", "Metadata": {"aws:asset:path": ` + value.JSON(path) + `}}}}`
}

func manifestOf(artifacts string) string {
	return `{"version": "48.0.0", "artifacts": {` + artifacts + `}}`
}

// shop is an app with two stacks at its top, one in a stage, a nested stack and each kind of asset.
func shop() files {
	return files{
		manifestFile: manifestOf(`
			"Api.assets": {"type": "cdk:asset-manifest", "properties": {"file": "Api.assets.json"}},
			"Api": {
				"type": "aws:cloudformation:stack", "environment": "aws://111111111111/eu-west-1", "dependencies": ["Data", "Api.assets"],
				"properties": {"templateFile": "Api.template.json", "stackName": "shop-api", "tags": {"team": "café"}, "future": 1},
				"metadata": {"/Api/Fn": [{"type": "aws:cdk:warning", "data": "old runtime"}, {"type": "aws:cdk:logicalId", "data": "Fn"}]},
				"additionalMetadataFile": "Api.metadata.json"
			},
			"Data": {
				"type": "aws:cloudformation:stack", "environment": "aws://unknown-account/unknown-region",
				"properties": {"templateFile": "Data.template.json", "terminationProtection": true},
				"metadata": {"/Data": [{"type": "aws:cdk:stack-tags", "data": [{"Key": "tier", "Value": "gold"}]}]}
			},
			"assembly-Prod": {"type": "cdk:cloud-assembly", "properties": {"directoryName": "assembly-Prod"}},
			"Tree": {"type": "cdk:tree", "properties": {"file": "tree.json"}},
			"Later": {"type": "cdk:not-invented-yet", "properties": {"file": [1]}}`),
		"Api.assets.json": `{
			"files": {
				"a": {"source": {"path": "asset.code", "packaging": "zip"}, "destinations": {"d": {"bucketName": "b-${AWS::Region}", "objectKey": "a.zip"}}},
				"b": {"source": {"path": "Api.template.json"}, "destinations": {"d": {"bucketName": "b", "objectKey": "b.json"}}},
				"c": {"source": {"path": "Child.nested.json"}, "destinations": {"d": {"bucketName": "b", "objectKey": "c.json"}}},
				"d": {"source": {"path": "asset.txt", "packaging": "file"}, "destinations": {"d": {"bucketName": "b", "objectKey": "d.txt", "region": "us-east-2"}}}
			},
			"dockerImages": {"i": {"source": {"directory": "asset.image"}, "destinations": {"d": {"repositoryName": "r", "imageTag": "i"}}}}
		}`,
		"Api.template.json":     nesting("Child.nested.json"),
		"Child.nested.json":     "{\n\"Resources\": {\"Queue\": {\"Type\": \"AWS::SQS::Queue\"}}\n}\n",
		"Data.template.json":    `{"Resources": {"Table": {"Type": "AWS::DynamoDB::Table"}, "CDKMetadata": {"Type": "AWS::CDK::Metadata"}}}`,
		"asset.code/bootstrap":  "#!/bin/sh\n",
		"asset.code/lib/a b.js": "one",
		"asset.txt":             "text",
		"assembly-Prod/" + manifestFile: manifestOf(`
			"ProdWeb.assets": {"type": "cdk:asset-manifest", "properties": {"file": "Web.assets.json"}},
			"ProdWeb": {"type": "aws:cloudformation:stack", "displayName": "Prod/Web", "dependencies": ["ProdWeb.assets"],
				"properties": {"templateFile": "Web.template.json", "stackName": "Prod-Web"}}`),
		"assembly-Prod/Web.assets.json":   `{"files": {"a": {"source": {"path": "../asset.txt"}, "destinations": {"d": {"bucketName": "b", "objectKey": "d.txt"}}}}}`,
		"assembly-Prod/Web.template.json": `{}`,
	}
}

func (f files) with(changes files) files {
	out := maps.Clone(f)
	maps.Copy(out, changes)
	return out
}

func (f files) without(name string) files {
	out := maps.Clone(f)
	delete(out, name)
	return out
}

func (f files) replacing(name, old, now string) files {
	return f.with(files{name: strings.Replace(f[name], old, now, 1)})
}

func (f files) renamed(rename func(string) string) files {
	out := files{}
	for name, content := range f {
		out[rename(name)] = content
	}
	return out
}

func (f files) under(folder string) files {
	return f.renamed(func(name string) string { return folder + name })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// zipped adds the raw headers after the files, with no content.
func (f files) zipped(t testing.TB, raw ...zip.FileHeader) []byte {
	t.Helper()
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, name := range value.Keys(f) {
		header := &zip.FileHeader{Name: name}
		header.SetMode(modeOf(name, f[name]))
		entry, err := w.CreateHeader(header)
		must(t, err)
		_, err = entry.Write([]byte(strings.TrimPrefix(f[name], linkTo)))
		must(t, err)
	}
	for i := range raw {
		_, err := w.CreateRaw(&raw[i])
		must(t, err)
	}
	must(t, w.Close())
	return b.Bytes()
}

func (f files) folder(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "cdk.out")
	for name, content := range f {
		at := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(at), 0o755))
		if target, ok := strings.CutPrefix(content, linkTo); ok {
			must(t, os.Symlink(target, at))
		} else {
			must(t, os.WriteFile(at, []byte(content), modeOf(name, content)))
		}
	}
	return dir
}

func openBytes(archive []byte) (*Assembly, error) {
	return OpenZip(bytes.NewReader(archive), int64(len(archive)))
}

func (f files) open(t testing.TB) *Assembly {
	t.Helper()
	a, err := openBytes(f.zipped(t))
	must(t, err)
	return a
}

// readAll reads all that a deploy would, and gives what a deploy would depend on.
func readAll(a *Assembly, err error) (string, error) {
	if err != nil {
		return "", err
	}
	var seen bytes.Buffer
	for _, s := range a.Stacks {
		contents, err := s.Load()
		if err != nil {
			return "", errors.Join(err, a.Close())
		}
		seen.WriteString(value.JSON([]any{s.Name, s.Tags, contents.Hash, contents.Tree.Size()}))
		for _, asset := range contents.Files {
			if err := a.WriteAsset(context.Background(), &seen, asset); err != nil {
				return "", errors.Join(err, a.Close())
			}
		}
	}
	return seen.String(), a.Close()
}

func wantProblem(t *testing.T, err error, code fault.Code, phrases ...string) {
	t.Helper()
	if !fault.Is(err, code) {
		t.Errorf("got %.300v, want %s %q", err, code, phrases)
		return
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%.300q lacks %q", err, phrase)
		}
	}
}

// wantRefused checks that a folder and its archive fail alike.
func (f files) wantRefused(t *testing.T, code fault.Code, phrases ...string) {
	t.Helper()
	_, err := readAll(OpenDir(f.folder(t)))
	wantProblem(t, err, code, phrases...)
	_, err = readAll(openBytes(f.zipped(t)))
	wantProblem(t, err, code, phrases...)
}
