//go:build unix

package main

import (
	"io/fs"
	"testing/fstest"

	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/examples"
)

const (
	exampleStack    = "Orders"
	exampleTemplate = exampleStack + ".template.json"
	functionType    = "AWS::Lambda::Function"
)

// app is a copy of the example's assembly that can be changed.
type app struct {
	files    fstest.MapFS
	template value.Object
}

// exampleNamed is the example with each of its fixed names replaced, so that it can meet nothing of the account's.
func exampleNamed(name string) (app, error) {
	a := app{files: fstest.MapFS{}}
	err := fs.WalkDir(examples.Orders(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(examples.Orders(), path)
		a.files[path] = &fstest.MapFile{Data: data, Mode: 0o644}
		return err
	})
	if err != nil {
		return a, err
	}
	var manifest value.Object
	if err := value.Decode(a.files["manifest.json"].Data, &manifest); err != nil {
		return a, err
	}
	a.files["manifest.json"].Data = []byte(value.JSON(value.With(manifest, name, "artifacts", exampleStack, "properties", "stackName")))
	if err := value.Decode(a.files[exampleTemplate].Data, &a.template); err != nil {
		return a, err
	}
	a.set("AWS::SSM::Parameter", "Name", "/"+name+"/topic-arn")
	return a, nil
}

func (a *app) resources() value.Object {
	resources, _ := a.template["Resources"].(value.Object)
	return resources
}

func (a *app) size() int { return len(a.resources()) }

// logicalID finds the example's one resource of a type.
func (a *app) logicalID(typ string) string {
	for id, declared := range a.resources() {
		if fields, _ := declared.(value.Object); fields["Type"] == typ {
			return id
		}
	}
	return ""
}

func (a *app) set(typ, property string, v any) {
	a.template = value.With(a.template, v, "Resources", a.logicalID(typ), "Properties", property)
	a.files[exampleTemplate].Data = []byte(value.JSON(a.template))
}
