package deploy

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

var appID = state.ID{Name: "App", Region: rig.Region}

// underPrefix runs requests directly, with another state prefix on the scene's bucket.
func underPrefix(s scene.Scene, prefix string) func(fs.FS, events.Request) *events.Run {
	e := rig.Must(engine.New(s.T.Context(), engine.Config{AWS: s.Config(), StatePrefix: prefix, Clock: s.Clock}))
	return func(app fs.FS, request events.Request) *events.Run {
		request.Yes = true
		return rig.Must(local.Run(s.T.Context(), e, engine.Job{FS: app, Request: request}))
	}
}

// withKey has a secret that cannot be fetched again, and a parameter that copies it.
func withKey(description string) fs.FS {
	return rig.Resources(scene.Resource("User", "IAM::User", ""), scene.Resource("Key", "IAM::AccessKey", `"UserName": `+scene.Ref("User")),
		scene.Resource("Copy", "SSM::Parameter",
			`"Type": "String", "Description": "`+description+`", "Value": `+scene.Att("Key", "SecretAccessKey")))
}

// copied is what the parameter Copy holds.
func copied(s scene.Scene) string { return parameterValue(s, "Copy") }

func parameterValue(s scene.Scene, logicalID string) string {
	in := &ssm.GetParameterInput{Name: &s.Of(logicalID).PhysicalID}
	return *rig.Must(cloud.Client(s.Cloud, ssm.NewFromConfig).GetParameter(s.T.Context(), in)).Parameter.Value
}

func keysUnder(s scene.Scene, prefix string) []string {
	return rig.Must(s.Store.List(s.T.Context(), prefix, ""))
}

// G4, G6
func TestDestroyingOneStatePrefixLeavesAnothersSecrets(t *testing.T) {
	s := scene.New(t)
	dev := underPrefix(s, "team/dev")
	s.Deploy(withKey("1"))
	secret := copied(s)
	s.Succeeded(dev(withKey("1"), events.Request{}))
	s.Succeeded(dev(withKey("1"), events.Request{Command: events.Destroy, PurgeEvents: true}))
	s.Deploy(withKey("2"))
	scene.Is(s, "the secret", copied(s), secret)
	scene.Is(s, "files of dev", len(keysUnder(s, store.SharedKey(appID, "@team"))), 0)
	scene.Is(s, "our journals", len(journalsOf(s)), 2)
}

// G6
func TestAVaultThatPrefixesSharedServesEachUntilTheLastIsDestroyed(t *testing.T) {
	s, ctx := scene.New(t), t.Context()
	dev := underPrefix(s, "dev")
	s.Deploy(withKey("1"))
	secret := copied(s)
	s.Succeeded(dev(withKey("1"), events.Request{}))
	shared, entries := store.SharedKey(appID, "vault.json"), value.Object{}
	for _, own := range []string{"@cdkd/vault.json", "@dev/vault.json"} {
		var vault struct{ Entries value.Object }
		rig.Must(s.Store.GetJSON(ctx, store.SharedKey(appID, own), &vault))
		maps.Copy(entries, vault.Entries)
		rig.Must(0, s.Store.Purge(ctx, store.SharedKey(appID, own)))
	}
	rig.Must(s.Store.Put(ctx, shared, []byte(value.JSON(value.Object{"version": 1, "entries": entries}))))

	s.Succeeded(dev(withKey("2"), events.Request{}))
	if moved := rig.Must(s.Store.Get(ctx, store.SharedKey(appID, "@dev/vault.json"))); moved.ETag == "" || bytes.Contains(moved.Data, []byte(secret)) {
		t.Errorf("dev's vault should have its own secret, and no other: it has %d bytes", len(moved.Data))
	}
	s.Succeeded(dev(withKey("2"), events.Request{Command: events.Destroy}))
	s.Deploy(withKey("2"))
	scene.Is(s, "the secret", copied(s), secret)
	s.Destroy(withKey("2"))
	scene.Is(s, "versions of the shared vault", len(keysUnder(s, shared))+len(rig.Must(s.Store.Earlier(ctx, shared))), 0)
}

// killAfter kills a direct deploy once AWS has carried out a call, and lets its lease expire.
func killAfter(s scene.Scene, operation string, app fs.FS) {
	s.T.Helper()
	ctx, kill := context.WithCancel(s.T.Context())
	defer kill()
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation != operation {
			return next
		}
		return http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			next.ServeHTTP(httptest.NewRecorder(), r)
			kill()
			<-r.Context().Done()
		})
	})
	if _, err := local.Run(ctx, s.Engine, engine.Job{FS: app}); err == nil {
		s.T.Fatalf("the run made no call of %s", operation)
	}
	s.Intercept(nil)
	s.Clock.Advance(time.Minute)
}

// G1
func TestAKilledFirstDeployIsListedAndDestroyedWithAll(t *testing.T) {
	for name, run := range map[string]func(scene.Scene, events.Request) *events.Run{
		"directly": func(s scene.Scene, r events.Request) *events.Run { return s.Direct(nil, r) },
		"by a pattern": func(s scene.Scene, r events.Request) *events.Run {
			r.Stacks = []string{"A*"}
			return s.Direct(nil, r)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := scene.New(t)
			killAfter(s, "CreateQueue", rig.Resources(jobs))
			if listed := rig.Must(s.Engine.Unsettled(t.Context(), nil)); len(listed) != 1 || listed[0].Stack != "App" {
				t.Errorf("the unsettled stacks are %+v", listed)
			}
			s.Succeeded(run(s, events.Request{Command: events.StateDestroy}))
			scene.Is(s, "queues", len(queues(s.Rig)), 0)
			scene.Is(s, "unsettled stacks", len(rig.Must(s.Engine.Unsettled(t.Context(), nil))), 0)
		})
	}
}

// G1, T22
func TestAMissingOpenJournalStopsRunsUntilItIsGivenUp(t *testing.T) {
	s := scene.New(t)
	killAfter(s, "CreateQueue", rig.Resources(jobs))
	rig.Must(0, s.Store.Purge(t.Context(), s.Store.JournalFolder(appID)))
	s.Refused(events.Request{}, []string{jobs}, "JOURNAL_MISSING", "stackrun/stacks/App")
	s.Failed(s.Direct(rig.Resources(jobs), events.Request{}), "JOURNAL_MISSING")
	scene.Is(s, "queues", len(queues(s.Rig)), 1)
	rig.Must(s.Engine.ForceUnlock(t.Context(), "App", ""))
	s.Deploy(rig.Resources(jobs))
}

func journalsOf(s scene.Scene) []string {
	var runs []string
	for _, key := range keysUnder(s, s.Store.JournalFolder(appID)) {
		runs = append(runs, path.Base(path.Dir(key)))
	}
	return slices.Compact(runs)
}

// T22
func TestOldJournalsExpireButTheOneThatARollbackNeeds(t *testing.T) {
	s := scene.New(t)
	first := s.Up(jobs)
	failed := s.Try(events.Request{NoRollback: true}, jobs, mail, scene.Broken("Mail"))
	scene.Is(s, "young journals", len(journalsOf(s)), 2)
	s.Clock.Advance(25 * time.Hour)
	s.With(events.Request{Command: events.Rollback}, jobs)
	if kept := journalsOf(s); slices.Contains(kept, first.ID) || !slices.Contains(kept, failed.ID) {
		t.Errorf("the journals are %v; %s should have gone, and %s stayed", kept, first.ID, failed.ID)
	}
	scene.Is(s, "queues", len(queues(s.Rig)), 1)
}

func TestPurgeEventsLeavesNoVersionOfAJournal(t *testing.T) {
	for _, purge := range []bool{false, true} {
		t.Run(fmt.Sprint(purge), func(t *testing.T) {
			s := scene.New(t)
			s.Up(jobs)
			rig.Must(s.Store.Put(t.Context(), store.SharedKey(appID, store.Journals+"of-the-first-release/00000000.json"), []byte("{}")))
			s.With(events.Request{Command: events.Destroy, PurgeEvents: purge}, jobs)
			folder := store.SharedKey(appID, "")
			left := keysUnder(s, folder)
			for _, version := range rig.Must(s.Store.Earlier(t.Context(), folder)) {
				left = append(left, version.Key)
			}
			scene.Is(s, "a journal is left", strings.Contains(strings.Join(left, " "), store.Journals), !purge)
		})
	}
}

// T13
func TestADamagedStateFileSaysHowToRestoreIt(t *testing.T) {
	s := scene.New(t)
	s.Up(jobs)
	rig.Must(s.Store.Put(t.Context(), s.Store.StateKey(appID), []byte(`{"version": 9, "reso`)))
	s.Refused(events.Request{}, []string{jobs}, "STATE_ERROR", "s3://"+s.Store.Bucket+"/cdkd/App/us-east-1/state.json", "list-object-versions")
	s.Deploy(stacksOf(map[string]string{"Other": mail}))
}

func TestSuspendedVersioningDrawsAWarning(t *testing.T) {
	s := scene.New(t)
	scene.Is(s, "warnings with versioning", len(s.Up(jobs).Warnings), 0)
	rig.Must(s.Cloud.S3().PutBucketVersioning(t.Context(), &s3.PutBucketVersioningInput{
		Bucket: &s.Store.Bucket, VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusSuspended},
	}))
	s.Warned(s.Up(jobs, mail), "VERSIONING_OFF", s.Store.Bucket)
}

// G6
func TestAResourceThatWasDeletedByHandComesBackAsItsErrorSays(t *testing.T) {
	s := scene.New(t)
	version := func(delay string) []string {
		return []string{scene.Resource("Jobs", "SQS::Queue", `"DelaySeconds": `+delay), scene.Parameter("Reader", scene.Ref("Jobs"))}
	}
	s.Up(version("1")...)
	rig.Must(cloud.Client(s.Cloud, sqs.NewFromConfig).DeleteQueue(t.Context(), &sqs.DeleteQueueInput{QueueUrl: &s.Of("Jobs").PhysicalID}))
	s.Says(s.Failed(s.Try(events.Request{}, version("2")...), "RESOURCE_FAILED"), "stackrun drift App --accept")
	s.Succeeded(s.Direct(nil, events.Request{Command: events.Drift, Accept: true, Stacks: []string{"App"}}))
	s.Deploy(rig.Resources(version("2")...))
	s.Truthful()
	scene.Is(s, "the delay", s.Holds("Jobs", "DelaySeconds"), "2")
	scene.Is(s, "what the reader has", s.Holds("Reader", "Value"), s.Of("Jobs").PhysicalID)
}

// G1, D22
func TestRecoverySendsNothingInPlaceOfASecretThatItCannotFetch(t *testing.T) {
	s := scene.New(t)
	rig.Must(cloud.Client(s.Cloud, secretsmanager.NewFromConfig).CreateSecret(t.Context(),
		&secretsmanager.CreateSecretInput{Name: new("note"), SecretString: new("plain-text")}))
	app := rig.Resources(scene.Resource("Gateway", "EC2::TransitGateway", `"Description": "{{resolve:secretsmanager:note}}"`))
	killAfter(s, "CreateResource", app)
	s.Calls()
	s.Deny("AccessDeniedException", scene.Match("GetSecretValue"))
	scene.Is(s, "the exit code", s.Direct(app, events.Request{}).ExitCode, 1)
	if changes := s.Changes(); len(changes) > 0 {
		t.Errorf("without the secret, it called %v", changes)
	}
	s.Intercept(nil)
	s.Deploy(app)
	all := rig.Must(cloud.Client(s.Cloud, cloudcontrol.NewFromConfig).ListResources(t.Context(),
		&cloudcontrol.ListResourcesInput{TypeName: new("AWS::EC2::TransitGateway")}))
	if found := all.ResourceDescriptions; len(found) != 1 || !strings.Contains(*found[0].Properties, "plain-text") {
		t.Errorf("the gateways are %s", value.JSON(found))
	}
}
