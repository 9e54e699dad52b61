// Package scrub tests scrubs end to end, on state as an older tool would have left it.
package scrub

import (
	"bytes"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

type o = value.Object

// The secret that every site has.
const (
	plain = "correct-horse-battery"
	ref   = "{{resolve:secretsmanager:db}}"
)

// site is a rig that knows which values must never be shown.
type site struct {
	*rig.Rig
	planted  []string
	offering bool // the last run may have kept its templates
}

func newSite(t *testing.T, options ...rig.Option) *site {
	t.Parallel()
	s := &site{Rig: rig.New(t, options...)}
	s.secret("db", plain)
	return s
}

// secret creates a secret or rotates it, and gives its reference.
func (s *site) secret(name, text string) string {
	client := cloud.Client(s.Cloud, secretsmanager.NewFromConfig)
	if _, err := client.CreateSecret(s.T.Context(), &secretsmanager.CreateSecretInput{Name: &name, SecretString: &text}); err != nil {
		rig.Must(client.PutSecretValue(s.T.Context(), &secretsmanager.PutSecretValueInput{SecretId: &name, SecretString: &text}))
	}
	if len(text) > 8 {
		s.planted = append(s.planted, text)
	}
	return "{{resolve:secretsmanager:" + name + "}}"
}

func (s *site) parameter(name string, kind ssmtypes.ParameterType, text string) {
	rig.Must(cloud.Client(s.Cloud, ssm.NewFromConfig).PutParameter(s.T.Context(), &ssm.PutParameterInput{Name: &name, Type: kind, Value: &text}))
}

func id(stack string) state.ID { return state.ID{Name: stack, Region: rig.Region} }

// plant writes a state file. Each top-level field has a default.
func (s *site) plant(stack string, fields o) {
	file := o{"version": 9, "stackName": stack, "region": rig.Region, "resources": o{}, "outputs": o{}, "lastModified": 1}
	for key, v := range fields {
		file[key] = v
	}
	s.write(s.Store.StateKey(id(stack)), file)
}

func (s *site) write(key string, v any) {
	rig.Must(s.Store.Put(s.T.Context(), key, []byte(value.JSON(v))))
}

func (s *site) read(key string) (file o) {
	s.T.Helper()
	if found, err := s.Store.GetJSON(s.T.Context(), key, &file); !found || err != nil {
		s.T.Fatalf("reading %s: found %t, %v", key, found, err)
	}
	return file
}

// holds checks the value at a dotted path of a state file.
func (s *site) holds(stack, path string, want any) {
	s.T.Helper()
	if got := value.Get(s.read(s.Store.StateKey(id(stack))), strings.Split(path, ".")...); value.JSON(got) != value.JSON(want) {
		s.T.Errorf("%s has %s at %s, want %s", stack, value.JSON(got), path, value.JSON(want))
	}
}

// copies counts a text in the current files under a prefix, or in all their versions.
func (s *site) copies(text, prefix string, earlier bool) (n int) {
	for pages := s3.NewListObjectVersionsPaginator(s.Cloud.S3(), &s3.ListObjectVersionsInput{Bucket: &s.Store.Bucket, Prefix: &prefix}); pages.HasMorePages(); {
		for _, v := range rig.Must(pages.NextPage(s.T.Context())).Versions {
			if *v.IsLatest || earlier {
				out := rig.Must(s.Cloud.S3().GetObject(s.T.Context(), &s3.GetObjectInput{Bucket: &s.Store.Bucket, Key: v.Key, VersionId: v.VersionId}))
				n += bytes.Count(rig.Must(io.ReadAll(out.Body)), []byte(text))
				_ = out.Body.Close()
			}
		}
	}
	return n
}

// writes lists the keys, outside the runs' own folders, that stackrun wrote or deleted since it was last asked.
func (s *site) writes() []string {
	var keys []string
	for _, c := range s.Calls() {
		key, ours := strings.CutPrefix(c.Path, "/"+s.Store.Bucket+"/")
		if c.Mutating && !s.Own(c) {
			s.T.Errorf("a scrub called %s %s", c.Service, c.Operation)
		} else if c.Mutating && ours && !strings.HasPrefix(key, "stackrun/runs/") && !s.isOffer(key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// isOffer reports whether a write keeps the templates of a scrub that is no dry run.
func (s *site) isOffer(key string) bool {
	return s.offering && strings.HasSuffix(key, "/templates.json")
}

func (s *site) wroteNothing() {
	s.T.Helper()
	if keys := s.writes(); len(keys) > 0 {
		s.T.Errorf("it wrote %v", keys)
	}
}

// deny has AWS refuse some calls.
func (s *site) deny(matches func(sandbox.Call) bool) {
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if !matches(c) {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusForbidden)
			_, _ = io.WriteString(w, "<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>")
		})
	})
}

// request reads a command line.
func request(line string) events.Request {
	r := events.Request{Command: events.Scrub}
	flags := map[string]*bool{"--all": &r.All, "--dry-run": &r.DryRun, "--fail": &r.Fail, "--purge-history": &r.PurgeHistory}
	for word := range strings.FieldsSeq(line) {
		if key, v, isParameter := strings.Cut(word, "="); isParameter {
			r.Parameters = events.Pairs{key: v}
		} else if flags[word] != nil {
			*flags[word] = true
		} else {
			r.Stacks = append(r.Stacks, word)
		}
	}
	return r
}

const gate = "--all --dry-run --fail"

// outcome is a scrub's record, and its summary as a terminal shows it.
type outcome struct {
	*events.Run
	t       testing.TB
	summary string
}

// scrub runs a scrub that must end with an exit status, and show no secret.
func (s *site) scrub(app fs.FS, line string, status int) outcome {
	s.T.Helper()
	s.Calls()
	return s.ended(s.Direct(app, request(line)), status)
}

func (s *site) ended(run *events.Run, status int) outcome {
	s.T.Helper()
	s.offering = !run.DryRun && !strings.HasPrefix(run.StartedBy, "the nightly")
	var summary strings.Builder
	engine.Printer{Out: &summary}.Summary(run)
	if run.ExitCode != status || (run.Status == events.Succeeded) != (status == 0) {
		s.T.Fatalf("the scrub ended as %s with exit status %d, want %d:\n%s", run.Status, run.ExitCode, status, &summary)
	}
	for _, text := range s.planted {
		if strings.Contains(summary.String()+string(rig.Must(json.Marshal(run))), text) {
			s.T.Errorf("the run shows the secret %q:\n%s", text, &summary)
		}
	}
	return outcome{run, s.T, summary.String()}
}

func (r outcome) of(stack string) events.ScrubResult {
	r.t.Helper()
	i := slices.IndexFunc(r.Scrubbed, func(result events.ScrubResult) bool { return result.Stack == stack })
	if i < 0 {
		r.t.Fatalf("there is no result for %s:\n%s", stack, r.summary)
	}
	return r.Scrubbed[i]
}

// covers checks which stacks have a result, in order.
func (r outcome) covers(want ...string) outcome {
	r.t.Helper()
	var got []string
	for _, result := range r.Scrubbed {
		got = append(got, result.Stack)
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("there are results for %v, want %v", got, want)
	}
	return r
}

func (r outcome) says(texts ...string) outcome {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.summary, text) {
			r.t.Errorf("the summary lacks %q:\n%s", text, r.summary)
		}
	}
	return r
}

// refused checks a refusal's code, and that its message or remedy has each text.
func (r outcome) refused(stack, code string, texts ...string) outcome {
	r.t.Helper()
	result := r.of(stack)
	if result.Refusal == nil || result.Refusal.Code != code || result.Clean() || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(result.Refusal.Error(), text) }) {
		r.t.Errorf("%s has the refusal %v, want %s with %q", stack, result.Refusal, code, texts)
	}
	return r
}

// stuck checks the places of App's findings that cannot be repaired.
func (r outcome) stuck(want ...string) outcome {
	r.t.Helper()
	var got []string
	for _, f := range r.of("App").Findings {
		if !f.Repairable {
			got = append(got, f.Place)
		}
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("the unrepairable findings are at %q, want %q", got, want)
	}
	return r
}

// expose puts the plaintext in the place of each reference in a state file that stackrun wrote.
func (s *site) expose(stack string) {
	key := s.Store.StateKey(id(stack))
	rig.Must(s.Store.Put(s.T.Context(), key, bytes.ReplaceAll(rig.Must(s.Store.Get(s.T.Context(), key)).Data, []byte(ref), []byte(plain))))
}
