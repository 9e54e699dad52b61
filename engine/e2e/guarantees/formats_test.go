package guarantees

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
)

// interrupted is the app of the run whose remains each folder of testdata holds.
var interrupted = app{"Api": {Kind: api, Stack: producer}, "Thing": {Kind: custom, Stack: producer}}

// plant leaves what that run did: a thing with a result, and an API with only an intent.
// alter may change a file, or give nil to leave it out.
func (w *world) plant(folder string, alter func(name string, data []byte) []byte) {
	read := func(name string) []byte { return alter(name, rig.Must(os.ReadFile(filepath.Join(folder, name)))) }
	root := state.ID{Name: producer, Region: rig.Region}
	var lease object
	rig.Must(0, json.Unmarshal(read("lease.json"), &lease))
	rig.Must(cloud.Client(w.Cloud, dynamodb.NewFromConfig).PutItem(w.ctx, &dynamodb.PutItemInput{
		TableName: new(store.Table(w.Store.Bucket)), Item: rig.Must(attributevalue.MarshalMap(lease)),
	}))
	key := w.Store.StackKey
	if filepath.Base(folder) == "v1" {
		key = store.SharedKey
	}
	rig.Must(w.Store.Put(w.ctx, key(root, "vault.json"), read("vault.json")))
	for _, batch := range rig.Must(os.ReadDir(filepath.Join(folder, "journal"))) {
		if data := read("journal/" + batch.Name()); data != nil {
			rig.Must(w.Store.Put(w.ctx, key(root, store.Journals)+lease["journal"].(string)+"/"+batch.Name(), data))
		}
	}
	w.things.marks["thing-0-g0"] = interrupted["Thing"].text("Thing")
	rig.Must(cloud.Client(w.Cloud, apigatewayv2.NewFromConfig).CreateApi(w.ctx, &apigatewayv2.CreateApiInput{
		Name: new("shop"), ProtocolType: "HTTP", Description: new(interrupted["Api"].text("Api")), Tags: map[string]string{"stackrun:create": strings.Repeat("a", 32)},
	}))
}

// T22
func TestADeadRunOfEachStoredVersionIsSettled(t *testing.T) {
	t.Parallel()
	for _, version := range rig.Must(os.ReadDir("testdata")) {
		t.Run(version.Name(), func(t *testing.T) {
			w := newWorld(t)
			defer w.close()
			w.plant(filepath.Join("testdata", version.Name()), func(_ string, data []byte) []byte { return data })
			before := w.inventory()
			w.Succeeded(w.run(interrupted.assembly(), plain))
			w.matches(interrupted)
			for id := range interrupted {
				if _, kept := before[identify(w.Record(producer, id))]; !kept {
					t.Errorf("%s was made again", id)
				}
			}
			w.report("")
		})
	}
}

// G1, G3
func TestWhatTheFirstReleaseLeftIsSettledAsTheCallersAccounts(t *testing.T) {
	t.Parallel()
	w := newWorldAcross(t)
	defer w.close()
	w.plant("testdata/v1", func(_ string, data []byte) []byte { return data })
	before := w.inventory()
	w.deployEverywhere(pipeline, interrupted)
	for id := range interrupted {
		if _, kept := before[identify(w.Record(producer, id))]; !kept {
			t.Errorf("%s was made again", id)
		}
	}
	w.report("")
}

func TestEachLaneOfAStoredPlanOpensInItsAccount(t *testing.T) {
	t.Parallel()
	// Only another account has its state bucket named.
	for version, want := range map[string][]string{"v1": {""}, "v2": {"", ""}, "v2-accounts": {"", "stackrun-state-" + target}} {
		var p plan.Plan
		rig.Must(0, json.Unmarshal(rig.Must(os.ReadFile(filepath.Join("../deploy/testdata/runs", version, "plan.json"))), &p))
		var buckets []string
		for i := range p.Lanes {
			buckets = append(buckets, p.ViewOf(i).Site.StateBucket)
		}
		if slices.Sort(buckets); !slices.Equal(buckets, want) {
			t.Errorf("the lanes of %s keep their state in %q, want %q", version, buckets, want)
		}
	}
}

func TestALeaseOfEachStoredVersionOpensWhole(t *testing.T) {
	t.Parallel()
	for _, version := range rig.Must(os.ReadDir("testdata")) {
		t.Run(version.Name(), func(t *testing.T) {
			w, folder := newWorld(t), filepath.Join("testdata", version.Name())
			defer w.close()
			w.plant(folder, func(_ string, data []byte) []byte { return data })
			var want store.Lease // JSON matches the attributes to the fields by name, without the store's tags
			rig.Must(0, json.Unmarshal(rig.Must(os.ReadFile(filepath.Join(folder, "lease.json"))), &want))
			got := rig.Must(w.Store.Lease(w.ctx, state.ID{Name: producer, Region: rig.Region}))
			if !reflect.DeepEqual(got, want) || got.Mark == "" {
				t.Errorf("it is read as %+v, want %+v", got, want)
			}
		})
	}
}

// T13, T22
func TestANewerOrDamagedFileStopsTheRunBeforeAnyChange(t *testing.T) {
	t.Parallel()
	newer := func(data []byte) []byte {
		return bytes.Replace(data, []byte(`"version": 1`), []byte(`"version": 99`), 1)
	}
	const batch = "journal/00000001.json"
	for name, c := range map[string]struct {
		file  string
		alter func([]byte) []byte
	}{
		"newer lease":     {"lease.json", newer},
		"newer vault":     {"vault.json", newer},
		"newer journal":   {batch, newer},
		"truncated vault": {"vault.json", func(data []byte) []byte { return data[:len(data)-8] }},
		"truncated batch": {batch, func(data []byte) []byte { return data[:len(data)/2] }},
		"emptied batch":   {batch, func([]byte) []byte { return []byte("{}") }},
		"missing batch":   {batch, func([]byte) []byte { return nil }},
		"senseless entry": {batch, func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(`"record"`), []byte(`"other"`)) }},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			defer w.close()
			w.plant("testdata/v1", func(name string, data []byte) []byte {
				if name == c.file {
					return c.alter(data)
				}
				return data
			})
			for range 2 { // the journal stays open, so the next run is not misled either
				w.Failed(w.run(interrupted.assembly(), plain), "STATE_ERROR")
			}
			if changes := w.Changes(); len(changes) > 0 {
				t.Errorf("it called %v", changes)
			}
			w.report("")
		})
	}
}
