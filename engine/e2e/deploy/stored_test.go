package deploy

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"reflect"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/events"
)

// Each folder of testdata/runs has the files of a run that one version of the format stored.
// The first was approved, replaced a queue, failed and rolled back. The second made a stack, and
// deleted a link before it created its replacement. Only the plan has a version 2.
// The third went in two waves, and its plan is the second's, in which one account reads another.
func TestARunOfEachStoredVersionOpensWhole(t *testing.T) {
	for _, version := range rig.Must(os.ReadDir("testdata/runs")) {
		t.Run(version.Name(), func(t *testing.T) {
			r, files := rig.New(t), os.DirFS(path.Join("testdata/runs", version.Name()))
			record, planned := rig.Must(fs.ReadFile(files, "run.json")), rig.Must(fs.ReadFile(files, "plan.json"))
			var name struct{ ID, Digest string }
			rig.Must(0, json.Unmarshal(record, &name))
			rig.Must(r.Store.Put(t.Context(), store.RunKey(name.ID, "run.json"), record))
			rig.Must(r.Store.Put(t.Context(), store.RunKey(name.ID, "plans/"+name.Digest+".json"), planned))

			run := rig.Must(r.Engine.Runs(t.Context(), 0))[0]
			sameJSON(t, run, record)
			var parts struct{ Review json.RawMessage }
			rig.Must(0, json.Unmarshal(planned, &parts))
			sameJSON(t, rig.Must(r.Engine.Review(t.Context(), run)), parts.Review)

			// A run that waits during an upgrade keeps its approval only if the digest stays.
			var p plan.Plan
			if rig.Must(0, json.Unmarshal(planned, &p)); p.Sum() != name.Digest {
				t.Errorf("the plan's digest is now %s, and was %s", p.Sum(), name.Digest)
			}

			var item map[string]any
			rig.Must(0, json.Unmarshal(rig.Must(fs.ReadFile(files, "item.json")), &item))
			rig.Must(cloud.Client(r.Cloud, dynamodb.NewFromConfig).PutItem(t.Context(), &dynamodb.PutItemInput{
				TableName: new(store.Table(r.Store.Bucket)), Item: rig.Must(attributevalue.MarshalMap(item)),
			}))
			c := rig.Must(r.Store.Control(t.Context(), name.ID))
			if c.Token != item["token"] || c.Message != item["message"] || c.Digest != name.Digest || c.Expires != run.Expires.UnixMilli() ||
				c.Answer() == nil || c.Answer().Decision != run.Decisions[0] {
				t.Errorf("its item in the lock table is read as %+v", c)
			}
		})
	}
}

func TestRunsOfOneSecondAreListedNewestFirst(t *testing.T) {
	r, second := rig.New(t), time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	newestFirst := []*events.Run{
		{ID: "20260301-120000-a", Started: second},
		{ID: "20260301-120000-c", Started: second, Ended: second.Add(900 * time.Millisecond)},
		{ID: "20260301-120000-b", Started: second, Ended: second.Add(400 * time.Millisecond)},
		{ID: "20260301-115959-d", Started: second.Add(-time.Second)},
	}
	for _, run := range newestFirst {
		rig.Must(r.Store.CreateRun(t.Context(), run))
	}
	for limit := 1; limit <= len(newestFirst); limit++ {
		if got := rig.Must(r.Engine.Runs(t.Context(), limit)); !reflect.DeepEqual(got, newestFirst[:limit]) {
			t.Errorf("the newest %d are %s", limit, rig.Must(json.Marshal(got)))
		}
	}
}

func sameJSON(t *testing.T, read any, stored []byte) {
	t.Helper()
	var got, want any
	rig.Must(0, json.Unmarshal(rig.Must(json.Marshal(read)), &got))
	if rig.Must(0, json.Unmarshal(stored, &want)); !reflect.DeepEqual(got, want) {
		t.Errorf("read %v, want %v", got, want)
	}
}
