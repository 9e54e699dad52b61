package appcontext

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/template/jsonfile"
)

// File is where a project keeps the answers.
const File = "cdk.context.json"

// Answer is a lookup with its value.
type Answer struct {
	assembly.Lookup
	Value json.RawMessage
}

// Saved gives the values in a context file.
func Saved(file string) (map[string]json.RawMessage, error) {
	held, err := readObject(file)
	values := make(map[string]json.RawMessage, len(held))
	for _, m := range held {
		values[m.name] = m.value
	}
	return values, err
}

// Save adds answers to a context file, after what it holds by now.
func Save(file string, answers []Answer) error {
	held, err := readObject(file)
	if err != nil {
		return err
	}
	for _, a := range answers {
		held.set(a.Key, a.Value)
	}
	if err := writeObject(file, held); err != nil {
		return fault.New(fault.UnwritableFile, "Make it writable, or synthesize where it is and commit it.", "%s cannot be saved: %v", file, err)
	}
	return nil
}

// readObject takes a file that is absent, or that a user has emptied, for an empty object.
func readObject(file string) (held object, err error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fault.New(fault.UnreadableFile, "Check that you may read it.", "%v", err)
	}
	if data, err = jsonfile.UTF8(file, data); err != nil || len(bytes.TrimSpace(data)) == 0 {
		return nil, err
	}
	if data, err = jsonfile.Clean(file, data); err != nil {
		return nil, err
	}
	if json.Unmarshal(data, &held) != nil {
		return nil, fault.New(fault.InvalidSettings, "Correct the file.", "%s must hold a JSON object", file)
	}
	return held, nil
}

func writeObject(file string, o object) error {
	compact, err := encode(o)
	var text bytes.Buffer
	if err = errors.Join(err, json.Indent(&text, compact, "", "  ")); err != nil {
		return err
	}
	return replaceFile(file, append(text.Bytes(), '\n'))
}

// replaceFile writes all or nothing. A link stays a link, the mode stays, and a read-only file is refused.
func replaceFile(file string, data []byte) error {
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	}
	old, statErr := os.Stat(file)
	exists := statErr == nil
	if exists && old.Mode().Perm()&0o200 == 0 {
		return errors.New("it is read-only")
	}
	draft, err := os.OpenFile(file+"."+rand.Text()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name()) //nolint:errcheck // it is gone once it has been renamed
	if exists {
		err = draft.Chmod(old.Mode().Perm())
	}
	_, writeErr := draft.Write(data)
	if err := errors.Join(err, writeErr, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), file)
}

// BeginRehearsal marks an assembly's folder before an app writes stand-ins into it, in case this process dies first.
func BeginRehearsal(dir string) error {
	const text = "This assembly may hold made-up answers to context lookups. Run `stackrun synth` to replace it.\n"
	return os.WriteFile(filepath.Join(dir, assembly.UnfinishedRehearsal), []byte(text), 0o666)
}

// Finish records in a new assembly which lookups got stand-ins, if any. They go into the manifest as missing, so that
// an earlier release refuses the assembly too, and the next synthesis by any tool takes the mark away.
func Finish(dir string, standIns []assembly.Lookup) error {
	if len(standIns) > 0 {
		if err := listAsMissing(filepath.Join(dir, "manifest.json"), standIns); err != nil {
			return err
		}
	}
	if err := os.Remove(filepath.Join(dir, assembly.UnfinishedRehearsal)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func listAsMissing(file string, standIns []assembly.Lookup) error {
	manifest, err := readObject(file)
	if err != nil {
		return err
	}
	var missing []assembly.Lookup
	for _, l := range standIns {
		l.StandIn = true
		missing = append(missing, l)
	}
	for _, m := range manifest {
		var own []assembly.Lookup
		if m.name == "missing" && json.Unmarshal(m.value, &own) == nil {
			missing = append(missing, own...)
		}
	}
	listed, err := encode(missing)
	if err != nil {
		return err
	}
	manifest.set("missing", listed)
	return writeObject(file, manifest)
}
