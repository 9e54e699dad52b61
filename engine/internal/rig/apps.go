package rig

import (
	"cmp"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// Stack is one stack of a test's app.
type Stack struct {
	Name string
	// Template is its JSON.
	Template string
	// Nested has the templates of its nested stacks at any depth, by the file name that a
	// row gives as Metadata["aws:asset:path"].
	Nested map[string]string
	Region string
	// Account is the one that it names, and Stage the construct that it is in. Needs has <stage><name> of each.
	Account, Stage string
	Needs          []string
	// Properties are added to those of its artifact in the manifest.
	Properties value.Object
}

// App builds a cloud assembly.
func App(stacks ...Stack) fstest.MapFS {
	files, artifacts := fstest.MapFS{}, value.Object{}
	for _, s := range stacks {
		id := s.Stage + s.Name
		file, properties := id+".template.json", s.Properties
		artifact := value.Object{
			"type": "aws:cloudformation:stack", "dependencies": append([]string{}, s.Needs...),
			"environment": "aws://" + cmp.Or(s.Account, "unknown-account") + "/" + cmp.Or(s.Region, "unknown-region"),
		}
		if s.Stage != "" {
			artifact["displayName"], properties = s.Stage+"/"+s.Name, value.With(properties, s.Name, "stackName")
		}
		artifact["properties"], artifacts[id] = value.With(properties, file, "templateFile"), artifact
		files[file] = &fstest.MapFile{Data: []byte(s.Template)}
		for name, template := range s.Nested {
			files[name] = &fstest.MapFile{Data: []byte(template)}
		}
	}
	files["manifest.json"] = &fstest.MapFile{Data: []byte(value.JSON(value.Object{"version": "36.0.0", "artifacts": artifacts}))}
	return files
}

// Resources is an app with one stack, App, whose Resources section has these members.
func Resources(members ...string) fstest.MapFS {
	return App(Stack{Name: "App", Template: `{"Resources": {` + strings.Join(members, ",") + `}}`})
}

// Workload is one of the assemblies in testdata/workloads, as a copy that a test may change.
func Workload(name string) fstest.MapFS {
	_, here, _, _ := runtime.Caller(0)
	folder := os.DirFS(filepath.Join(filepath.Dir(here), "..", "..", "..", "testdata", "workloads", name))
	files := fstest.MapFS{}
	Must(0, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = &fstest.MapFile{Data: Must(fs.ReadFile(folder, path)), Mode: 0o644}
		}
		return err
	}))
	return files
}

// Edit changes one JSON file of an app in place.
func Edit(app fstest.MapFS, file string, change func(value.Object)) {
	var document value.Object
	Must(0, value.Decode(app[file].Data, &document))
	change(document)
	app[file] = &fstest.MapFile{Data: []byte(value.JSON(document))}
}

// Outside is a path in the outside test data. Without that, it skips the test.
func Outside(t testing.TB, path ...string) string {
	root := os.Getenv("STACKRUN_TESTDATA")
	if root == "" {
		t.Skip("STACKRUN_TESTDATA is not set")
	}
	return filepath.Join(append([]string{root}, path...)...)
}

// Unique is a short text in lower case that no other test has.
func Unique() string { return strings.ToLower(rand.Text()[:10]) }
