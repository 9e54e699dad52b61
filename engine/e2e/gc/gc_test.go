package gc

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/report"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

func TestTheGracePeriodCountsFromWhenAnAssetWasFirstSeenUnused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Deploy(release("one"))
	s.Deploy(release("second"))
	s.Clock.Advance(100 * day)
	s.gc(events.Request{Command: events.GC, DryRun: true})
	s.Clock.Advance(100 * day)
	if g := s.gc(collect); g.Waiting != (events.Amount{Count: 1, Bytes: 3}) || g.InUse != (events.Amount{Count: 1, Bytes: 6}) {
		t.Errorf("the first gc found %+v", g)
	}
	s.Clock.Advance(29 * day)
	s.gc(collect)
	s.Clock.Advance(2 * day)
	if g := s.gc(events.Request{Command: events.GC, DryRun: true}); !slices.Equal(g.Assets, []events.UnusedAsset{{ID: key("one"), Bytes: 3}}) {
		t.Errorf("the dry run found %+v", g)
	}
	s.holds("one", "second")

	run := s.Succeeded(s.Direct(nil, collect))
	s.holds("second")
	var summary strings.Builder
	if report.Summary(&summary, run, false); !strings.Contains(summary.String(), "Deleted 1 asset (3 B).") {
		t.Errorf("the summary is %s", &summary)
	}
	s.Deploy(release("one"))
	s.holds("one", "second")
}

func TestUseBetweenTwoCollectionsBeginsTheGracePeriodAnew(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Deploy(release("one"))
	s.Deploy(release("two"))
	s.gc(collect)
	s.Clock.Advance(20 * day)
	s.Deploy(release("one"))
	s.Deploy(release("two"))
	s.Clock.Advance(20 * day)
	s.gc(collect)
	s.holds("one", "two")
	s.Clock.Advance(11 * day)
	s.gc(collect)
	s.holds("two")
}

func TestEveryKindOfReferenceKeepsItsAsset(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	app := rig.App(rig.Stack{
		Name: "App", Nested: map[string]string{"inner.json": `{"Resources": {` + user("Code", "nested") + `}}`},
		Template: `{"Parameters": {"Secret": {"Type": "String", "NoEcho": true}}, "Resources": {` +
			holder("Masked", scene.Ref("Secret")) + "," + holder("Data", `{"Fn::Base64": "aws s3 cp s3://b/`+key("encoded")+` ."}`) +
			`, "Inner": {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": "x"}, "Metadata": {"aws:asset:path": "inner.json"}}}}`,
	})
	s.Succeeded(s.Direct(app, events.Request{Parameters: events.Pairs{"Secret": key("masked")}}))
	s.write("team/b/Other/eu-west-1/state.json", stateNaming(key("prefix")))
	s.write("cdkd/Old/state.json", stateNaming(key("legacy")))
	s.write("cdkd/Old/us-east-1/rollback-journal.json", stateNaming(key("cdkd")))
	s.write("x/Left/us-east-1/state.json", `{"version": 9, "resources": {}, "stackrun": {"leftovers": {"L": {"physicalId": "`+key("leftover")+`"}}}}`)
	used := []string{"nested", "masked", "encoded", "prefix", "legacy", "cdkd", "leftover"}
	s.put(append(used, "unused")...)
	s.gc(atOnce)
	s.holds(used...)
}

func TestWhatARollbackReturnsToStaysUntilThen(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Deploy(release("one"))
	s.Failed(s.Direct(publishing("two", user("Code", "two"), scene.Broken("Code")), events.Request{NoRollback: true}), "RESOURCE_FAILED")
	s.gc(atOnce)
	s.holds("one", "two")
	s.Succeeded(s.Direct(nil, events.Request{Command: events.Rollback}))
	s.gc(atOnce)
	s.holds("one")
}

func TestWhatLeavesStateAndStaysInAWSKeepsItsAssets(t *testing.T) {
	t.Parallel()
	const retain = `"DeletionPolicy": "Retain"`
	named := func(name, asset string) string {
		return strings.Replace(user("Code", asset, `"UpdateReplacePolicy": "Retain"`), `"Type": "String"`, `"Type": "String", "Name": "`+name+`"`, 1)
	}
	for name, c := range map[string]struct {
		first string
		then  func(site)
		kept  []string
	}{
		"destroyed":      {user("Code", "one"), func(s site) { s.Destroy(release("one")) }, nil},
		"removed":        {user("Code", "one"), func(s site) { s.Deploy(rig.Resources(user("Other", "x"))) }, nil},
		"retained":       {user("Code", "one", retain), func(s site) { s.Destroy(release("one")) }, []string{"one"}},
		"replaced, kept": {named("a", "one"), func(s site) { s.Deploy(rig.Resources(named("b", "x"))) }, []string{"one"}},
		"a retained version": {user("Code", "one") + "," + holder("Version", scene.Ref("Code"), retain),
			func(s site) { s.Deploy(rig.Resources(user("Code", "x"))) }, []string{"one"}},
		"moved, then changed": {user("Code", "one"), func(s site) {
			s.Succeeded(s.Direct(rig.Resources(user("Renamed", "one")), events.Request{Command: events.Refactor}))
			s.Deploy(rig.Resources(user("Renamed", "x")))
		}, nil},
		"orphaned": {user("Code", "one"), func(s site) {
			s.Succeeded(s.Direct(nil, events.Request{Command: events.Orphan, OrphanOptions: events.OrphanOptions{Forget: events.List{"App/Code"}}}))
		}, []string{"one"}},
		"its stack orphaned": {user("Code", "one"), func(s site) { s.Succeeded(s.Direct(nil, events.Request{Command: events.StateOrphan})) }, []string{"one"}},
		"exported": {user("Code", "one"), func(s site) {
			s.Succeeded(s.Direct(rig.Resources(user("Code", "one")), events.Request{Command: events.Export}))
		}, []string{"one"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.put("one", "unused")
			s.Deploy(rig.Resources(c.first))
			c.then(s)
			s.gc(atOnce)
			s.holds(c.kept...)
		})
	}
}

func TestTheFirstVersionsOfItsFilesAreRead(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.put("kept", "old", "new")
	s.write("stackrun/stacks/Gone/us-east-1/@cdkd/kept/1.json", string(rig.Must(os.ReadFile("testdata/kept-v1.json"))))
	s.write("stackrun/stacks/(assets)/all/unused.json", strings.ReplaceAll(string(rig.Must(os.ReadFile("testdata/unused-v1.json"))), "ACCOUNT_BUCKET", s.bucket))
	s.Clock.Advance(31 * day)
	s.gc(collect)
	s.holds("kept", "new")
}

func TestNothingIsDeletedIfAnythingCannotBeRead(t *testing.T) {
	t.Parallel()
	const folder = "stackrun/stacks/S/us-east-1/@other/"
	const stateKey, unfinished = "other/S/us-east-1/state.json", `{"version": 9, "resources": {}, "stackrun": {"unfinished": "r"}}`
	for name, files := range map[string]map[string]string{
		"damaged state":   {stateKey: `{"version": 9, "resou`},
		"later state":     {stateKey: `{"version": 99, "resources": {}}`},
		"lost vault":      {stateKey: `{"version": 9, "resources": {}, "stackrun": {"vault": {"/outputs/A": "x"}}}`},
		"later vault":     {folder + "vault.json": `{"version": 2}`},
		"later record":    {folder + "kept/1.json": `{"version": 2}`},
		"later journal":   {stateKey: unfinished, folder + "journal/r/00000000.json": `{"version": 3, "epoch": "e"}`},
		"gap in journal":  {stateKey: unfinished, folder + "journal/r/00000001.json": `{"version": 2, "epoch": "e"}`},
		"later plan":      {"stackrun/runs/r/plans/1.json": `{"version": 99}`},
		"later own notes": {"stackrun/stacks/(assets)/all/unused.json": `{"version": 2}`},
		"denied":          {"denied/S/us-east-1/state.json": stateNaming("")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.put("unused")
			for key, text := range files {
				s.write(key, text)
			}
			s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
				if strings.Contains(c.Path, "/denied/") {
					return scene.Error(c, "AccessDenied")
				}
				return next
			})
			s.Failed(s.Direct(nil, atOnce), "GC_UNSURE")
			s.holds("unused")
		})
	}
}

func TestASecondStateBucketStopsItAndTerraformsDoesNot(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	withTable := func(bucket, key string) {
		rig.Must(0, store.CreateBucket(t.Context(), s.Cloud, bucket))
		rig.Must(cloud.Client(s.Cloud, dynamodb.NewFromConfig).CreateTable(t.Context(), &dynamodb.CreateTableInput{
			TableName: new(bucket + "-locks"), BillingMode: types.BillingModePayPerRequest,
			AttributeDefinitions: []types.AttributeDefinition{{AttributeName: &key, AttributeType: types.ScalarAttributeTypeS}},
			KeySchema:            []types.KeySchemaElement{{AttributeName: &key, KeyType: types.KeyTypeHash}},
		}))
	}
	withTable("terraform", "LockID")
	s.put("one")
	s.gc(atOnce)
	s.put("two")
	withTable("second", "pk")
	s.Failed(s.Direct(nil, atOnce), "GC_SHARED")
	s.holds("two")
}

func TestOnlyWhatStackrunPublishedInItsOwnBucketsGoes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	cdks, far := site{s.Rig, "cdk-hnb659fds-assets-" + s.Account + "-" + rig.Region}, site{s.Rig, "stackrun-assets-" + s.Account + "-eu-west-1"}
	for _, other := range []site{cdks, far} {
		rig.Must(0, store.CreateBucket(t.Context(), s.Cloud, other.bucket))
		other.put("unused")
	}
	s.put("unused")
	s.putAs(key("foreign"), "x", nil)
	s.write("cdkd-bootstrap/eu-west-1.json", `{"assetBucket": "`+far.bucket+`"}`)
	if g := s.gc(atOnce); !strings.Contains(g.Skipped, key("foreign")) {
		t.Errorf("it says %+v", g)
	}
	s.holds("unused", "foreign")
	far.holds("unused")

	rig.Must(0, s.Store.Delete(t.Context(), "cdkd-bootstrap/eu-west-1.json", ""))
	s.putAs(key("foreign"), "x", map[string]string{store.PublisherMetadata: "app="}) // as the first release did
	s.gc(atOnce)
	s.holds("foreign")
	far.holds()
	cdks.holds("unused")

	s.putAs("notes.txt", "x", asPublished)
	if g := s.gc(events.Request{Command: events.GC, GCOptions: events.GCOptions{Grace: "0", IncludeUnrecorded: true}}); g.Deleted.Count != 1 || g.Other.Count != 1 {
		t.Errorf("it says %+v", g)
	}
}

func deletesFiles(c sandbox.Call) bool {
	return c.Service == "s3" && bytes.Contains(c.Body, []byte("<Delete"))
}

func TestARefusedBatchLeavesTheOthersDeletedAndIsTriedAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.put(numbered(1001)...)
	var calls atomic.Int32
	last := slices.MaxFunc(numbered(1001), func(a, b string) int { return strings.Compare(key(a), key(b)) })
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if !deletesFiles(c) || calls.Add(1) != 2 {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "<DeleteResult><Error><Key>"+key(last)+"</Key><Code>AccessDenied</Code></Error></DeleteResult>")
		})
	})
	run := s.Direct(nil, atOnce)
	s.Failed(run, "GC_INCOMPLETE")
	if g := s.found(run, events.AssetBucket); run.ExitCode != 2 || g.Deleted != (events.Amount{Count: 1000, Bytes: 5000}) {
		t.Errorf("it exits with %d, and deleted %+v", run.ExitCode, g.Deleted)
	}
	s.holds(last)
	s.gc(atOnce)
	s.holds()
}

// G2
func TestItAsksAndDeletesOnlyWhatWasShownAndIsStillUnused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.put("one", "two")
	ask := func(confirm func(*events.Plan) bool) *events.Run {
		return rig.Must(local.Run(t.Context(), s.Engine, engine.Job{Request: atOnce, Confirm: confirm}))
	}
	s.Failed(ask(nil), "CONFIRMATION_REQUIRED")
	ask(func(*events.Plan) bool { return false })
	s.holds("one", "two")
	s.Succeeded(ask(func(*events.Plan) bool {
		s.write("late/S/us-east-1/state.json", stateNaming(key("one")))
		s.put("unseen")
		return true
	}))
	s.holds("one", "unseen")
}

func TestItWorksInAnotherAccount(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	there := siteOf(s.Trust(rig.NewAccount()))
	there.Deploy(release("one"))
	there.put("unused")
	s.put("unused")
	request := atOnce
	request.Account = events.List{there.Account}
	if g := there.found(s.Succeeded(s.Direct(nil, request)), events.AssetBucket); g.Account != there.Account || g.Deleted.Count != 1 {
		t.Errorf("it says %+v", g)
	}
	there.holds("one")
	s.holds("unused")
}

func BenchmarkGC(b *testing.B) {
	for _, n := range []int{1000, 4000} {
		b.Run(fmt.Sprint(n, " assets"), func(b *testing.B) {
			s, names := newSite(b), numbered(n)
			for i, used := range slices.Collect(slices.Chunk(names[:n/2], 10)) {
				var keys []string
				for _, name := range used {
					keys = append(keys, key(name))
				}
				s.write(fmt.Sprintf("cdkd/S%d/us-east-1/state.json", i), stateNaming(strings.Join(keys, " ")))
			}
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				s.put(names...)
				b.StartTimer()
				if g := s.gc(atOnce); g.Deleted.Count != n/2 {
					b.Fatalf("it deleted %+v", g.Deleted)
				}
			}
		})
	}
}
