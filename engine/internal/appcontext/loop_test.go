package appcontext

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
)

type values = map[string]json.RawMessage

// project has an app that misses the keys which asks gives, and fails if "crash" is one. AWS has all but "broken".
func project(t *testing.T, asks func(values) []string) (s *Synthesis, rounds *int) {
	t.Parallel()
	dir, rounds := t.TempDir(), new(int)
	return &Synthesis{
		Dir: dir, File: filepath.Join(t.TempDir(), File), Rehearses: func() bool { return false }, Say: t.Logf,
		App: func(_ context.Context, given values) (err error) {
			*rounds++
			var missing []assembly.Lookup
			for _, key := range asks(given) {
				if missing = append(missing, assembly.Lookup{Key: key}); key == "crash" {
					err = errors.New("the app failed")
				}
			}
			manifest, _ := encode(map[string]any{"version": "48.0.0", "missing": missing})
			return errors.Join(err, os.WriteFile(filepath.Join(dir, "manifest.json"), manifest, 0o666))
		},
		Find: func(_ context.Context, l assembly.Lookup) (json.RawMessage, error) {
			if l.Key == "broken" {
				return nil, errors.New("throttled")
			}
			return encode([]string{l.Key})
		},
	}, rounds
}

// inTurn asks for each key once it has the one before.
func inTurn(keys ...string) func(values) []string {
	return func(given values) []string {
		for _, key := range keys {
			if given[key] == nil || strings.Contains(string(given[key]), "$providerError") {
				return []string{key}
			}
		}
		return nil
	}
}

func contents(file string) string {
	data, err := os.ReadFile(file)
	if err != nil {
		return "(absent)"
	}
	return string(data)
}

func TestOneAnswerLeadsToTheNextAndAFailureIsNotSaved(t *testing.T) {
	s, rounds := project(t, inTurn("z", "a", "broken"))
	if _, err := s.Run(t.Context()); err != nil || *rounds != 4 {
		t.Errorf("%d rounds, %v", *rounds, err)
	}
	if got := contents(s.File); got != "{\n  \"z\": [\n    \"z\"\n  ],\n  \"a\": [\n    \"a\"\n  ]\n}\n" {
		t.Errorf("saved %s", got)
	}
}

func TestAnAppThatIgnoresItsAnswerIsRunTwice(t *testing.T) {
	s, rounds := project(t, func(values) []string { return []string{"a"} })
	if _, err := s.Run(t.Context()); err != nil || *rounds != 2 {
		t.Errorf("%d rounds, %v", *rounds, err)
	}
}

func TestAnAppThatAlwaysAsksAnewIsStopped(t *testing.T) {
	s, rounds := project(t, func(given values) []string { return []string{fmt.Sprint(len(given))} })
	if _, err := s.Run(t.Context()); !fault.Is(err, fault.SynthFailed) || *rounds != maxRounds {
		t.Errorf("%d rounds, %v", *rounds, err)
	}
}

func TestAnAppThatFailsOnItsDummyValuesStillGetsAnswers(t *testing.T) {
	s, rounds := project(t, inTurn("crash"))
	app, report := s.App, filepath.Join(s.Dir, "validation-report.json")
	s.App = func(ctx context.Context, given values) error {
		if err := app(ctx, given); err != nil {
			return errors.Join(err, os.WriteFile(report, []byte("failure"), 0o666))
		}
		return nil
	}
	defer func() {
		if got := contents(report); got != "(absent)" {
			t.Errorf("the report on the dummy values is left: %s", got)
		}
	}()
	if _, err := s.Run(t.Context()); err != nil || *rounds != 2 {
		t.Errorf("%d rounds, %v", *rounds, err)
	}
}

func TestStandInsMarkTheAssemblyFromBeforeTheyAreWritten(t *testing.T) {
	s, _ := project(t, inTurn("a"))
	refusal := func() error {
		opened, err := assembly.OpenDir(s.Dir)
		if err != nil {
			t.Fatal(err)
		}
		return errors.Join(opened.RefuseStandIns(), opened.Close())
	}
	app, rehearses := s.App, true
	s.Rehearses = func() bool { return rehearses }
	s.App = func(ctx context.Context, given values) error {
		err := app(ctx, given)
		if rehearses && len(given) > 0 && refusal() == nil {
			t.Error("a kill now would leave stand-ins unmarked")
		}
		return err
	}
	if keys, err := s.Run(t.Context()); err != nil || len(keys) != 1 || !fault.Is(refusal(), fault.ContextStandIns) || contents(s.File) != "(absent)" {
		t.Errorf("stand-ins %q, %v; refusal %v; saved %s", keys, err, refusal(), contents(s.File))
	}
	rehearses = false
	if _, err := s.Run(t.Context()); err != nil || refusal() != nil {
		t.Errorf("after a real synthesis: %v, %v", err, refusal())
	}
}

func TestSavingKeepsWhatTheFileHolds(t *testing.T) {
	const (
		mine = "{\"z\": 12345678901234567890, \"k\": \"stale\",\n\"a\": {\"y\": \"<é>\", \"b\": []}}"
		want = "{\n  \"z\": 12345678901234567890,\n  \"k\": 1,\n  \"a\": {\n    \"y\": \"<é>\",\n    \"b\": []\n  }\n}\n"
		bare = "{\n  \"k\": 1\n}\n"
	)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(mine)
	const conflict = "{\n<<<<<<< HEAD\n}"
	for saved, want := range map[string]string{
		mine: want, "\ufeff" + mine: want, strings.ReplaceAll(mine, "\n", "\r\n"): want, utf16: want, "": bare, "\r\n": bare, conflict: conflict, "[]": "[]",
	} {
		file := filepath.Join(t.TempDir(), File)
		if err := os.WriteFile(file, []byte(saved), 0o666); err != nil {
			t.Fatal(err)
		}
		err := Save(file, []Answer{{assembly.Lookup{Key: "k"}, json.RawMessage("1")}})
		if got, isBroken := contents(file), saved == want; got != want || isBroken != (err != nil) {
			t.Errorf("%q became %q, %v", saved, got, err)
		}
	}
}

func TestSavingKeepsALinkAndAMode(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links need a privilege there")
	}
	dir, answers := t.TempDir(), []Answer{{assembly.Lookup{Key: "k"}, json.RawMessage("1")}}
	link, shared := filepath.Join(dir, File), filepath.Join(dir, "shared.json")
	if err := errors.Join(os.WriteFile(shared, []byte("{}"), 0o600), os.Symlink(shared, link), Save(link, answers)); err != nil {
		t.Fatal(err)
	}
	entries, _ := os.ReadDir(dir)
	if info, err := os.Stat(shared); err != nil || info.Mode() != 0o600 || !strings.Contains(contents(shared), `"k"`) || len(entries) != 2 {
		t.Errorf("the folder has %v, and the link's target %s; %v", entries, contents(shared), err)
	}
	if err := errors.Join(os.Chmod(shared, 0o400), Save(link, answers)); !fault.Is(err, fault.UnwritableFile) {
		t.Errorf("a read-only file gave %v", err)
	}
}
