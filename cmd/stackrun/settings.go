package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/synthesis"
)

// settings are the keys of cdk.json that bear on stackrun.
type settings struct {
	App              string `json:"app"`
	Build            string `json:"build"`
	Output           string `json:"output"`
	OutputsFile      string `json:"outputsFile"`
	Profile          string `json:"profile"`
	PathMetadata     bool   `json:"pathMetadata"`
	AssetMetadata    bool   `json:"assetMetadata"`
	VersionReporting bool   `json:"versionReporting"`
	Staging          bool   `json:"staging"`
	Rollback         bool   `json:"rollback"`
	Lookups          bool   `json:"lookups"`

	// RequireApproval is raw, as a wrong value must not stop a script.
	RequireApproval json.RawMessage            `json:"requireApproval"`
	Context         map[string]json.RawMessage `json:"context"`
	Watch           json.RawMessage            `json:"watch"`
}

// readSettings gives the same settings throughout a command, or throughout one round of a watch.
var readSettings = sync.OnceValues(loadSettings)

// rereadSettings begins such a round.
func rereadSettings() (settings, error) {
	readSettings = sync.OnceValues(loadSettings)
	return readSettings()
}

// loadSettings layers the CDK CLI's files as it does: cdk.json over cdk.context.json over ~/.cdk.json.
func loadSettings() (settings, error) {
	s := settings{Output: "cdk.out", PathMetadata: true, AssetMetadata: true, VersionReporting: true, Staging: true, Rollback: true, Lookups: true}
	var errs []error
	if home, err := os.UserHomeDir(); err == nil {
		errs = append(errs, readObject(filepath.Join(home, ".cdk.json"), &s))
	}
	context := map[string]json.RawMessage{}
	maps.Copy(context, s.Context)
	cached, err := synthesis.SavedContext()
	s.Context = nil
	errs = append(errs, err, readObject("cdk.json", &s))
	maps.Copy(context, cached)
	maps.Copy(context, s.Context)
	s.Context = context
	return s, errors.Join(errs...)
}

// readObject sets the fields that a file has, if the file exists.
func readObject[T any](file string, into *T) error {
	data, err := engine.ReadJSON(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var wrong *json.UnmarshalTypeError
	if err := json.Unmarshal(data, into); errors.As(err, &wrong) && wrong.Field != "" {
		return problem("INVALID_SETTINGS", "Correct the file.", "%s: %q cannot be a JSON %s", file, wrong.Field, wrong.Value)
	} else if err != nil {
		return problem("INVALID_SETTINGS", "Correct the file.", "%s must hold a JSON object", file)
	}
	return nil
}

// stateBucket is the bucket that a project which used cdkd names.
func (s settings) stateBucket() string {
	var cdkd struct {
		StateBucket string `json:"stateBucket"`
	}
	_ = json.Unmarshal(s.Context["cdkd"], &cdkd) // context is the app's, and may be anything
	return cdkd.StateBucket
}
