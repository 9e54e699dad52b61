package apps

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// withPayloads copies an assembly, with a placeholder for each file asset that it lacks.
func withPayloads(folder string) fs.FS {
	files, source := fstest.MapFS{}, os.DirFS(folder)
	rig.Must(0, fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = &fstest.MapFile{Data: rig.Must(fs.ReadFile(source, path))}
		}
		return err
	}))
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	rig.Must(w.Create("index.js"))
	rig.Must(0, w.Close())
	opened, err := assembly.OpenFS(source)
	if err != nil {
		return files // the deploy says why
	}
	for _, stack := range opened.Stacks {
		contents, err := stack.Load()
		if err != nil {
			continue
		}
		for _, asset := range contents.Files {
			switch _, err := fs.Stat(source, asset.Source); {
			case err == nil:
			case asset.Zip:
				files[asset.Source+"/index.js"] = &fstest.MapFile{}
			case strings.HasSuffix(asset.Key, ".zip") || strings.HasSuffix(asset.Key, ".jar"):
				files[asset.Source] = &fstest.MapFile{Data: archive.Bytes()}
			default:
				files[asset.Source] = &fstest.MapFile{Data: []byte("{}")}
			}
		}
	}
	return files
}

// motoLimits has the errors that are no fault of stackrun's, by their cause.
var motoLimits = map[string]*regexp.Regexp{
	"moto lacks a hosted zone outside the app":     regexp.MustCompile(`NoSuchHostedZone`),
	"moto fills a bucket with access logs at once": regexp.MustCompile(`^BUCKET_NOT_EMPTY: \S*AccessLogs`),
}

var realRegion = regexp.MustCompile(`^[a-z]{2}(-[a-z]+)+-\d$`)

func limit(run *events.Run, p events.Problem) string {
	if slices.ContainsFunc(run.Operations, func(op events.Operation) bool { return op.Stack == p.Stack && !realRegion.MatchString(op.Region) }) {
		return "moto has no such region"
	}
	for _, cause := range value.Keys(motoLimits) {
		if motoLimits[cause].MatchString(p.Error()) {
			return cause
		}
	}
	return "failed"
}

func TestOnMotoRealAssembliesDeployRedeployAndDestroy(t *testing.T) {
	rig.OnMoto(t)
	outcomes := map[string]int{}
	for _, folder := range rig.Corpus(t, 6) {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			try := func() *events.Run {
				// Drift is not looked for: moto drops values that these apps declare, and makes up others.
				return lifecycle(t, rig.New(t, rig.OnMoto(t), rig.Simulate), withPayloads(folder), events.Request{NoRollback: true}, nil)
			}
			// Emptying moto takes longer than most deploys, so it waits until what one has retained is in the way.
			run := try()
			if run != nil && slices.ContainsFunc(run.Errors, func(p events.Problem) bool { return taken.MatchString(p.Error()) }) {
				emptyMoto()
				run = try()
			}
			outcome := "passed"
			if run != nil && refusal(run) {
				outcome = "refused"
			} else if run != nil {
				for _, p := range run.Errors {
					if outcome = limit(run, p); outcome == "failed" {
						t.Errorf("the %s failed: %v", run.Command, p.Error())
					}
				}
			}
			outcomes[outcome]++
			t.Log(outcome)
		})
	}
	t.Log(value.JSON(outcomes))
}

func emptyMoto() {
	rig.Must(0, rig.Must(http.Post(os.Getenv("STACKRUN_MOTO")+"/moto-api/reset", "", nil)).Body.Close())
}

var taken = regexp.MustCompile(`(?i)already|exists|duplicate|conflict`)
