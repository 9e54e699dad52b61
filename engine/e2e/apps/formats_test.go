package apps

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// withFixtures has testdata/bucket in its state bucket: a stack V<n> for each version of the
// format up to 10, with the parameter /V<n>, and one of a version that is too new. cdkdlater_test.go has the others.
func withFixtures(t *testing.T) (*rig.Rig, map[string]value.Object) {
	r := rig.New(t)
	for version := range 10 {
		putParameter(r, rig.Region, fmt.Sprintf("/V%d", version+1), "old", ssmtypes.ParameterTypeString)
	}
	return r, load(r, "testdata/bucket")
}

// T6, T7, T8, T12, T15
func TestEveryVersionOfStateOpensAndIsUpdatedInPlace(t *testing.T) {
	t.Parallel()
	r, _ := withFixtures(t)
	if all := rig.Must(r.Engine.States(t.Context(), "", "")); len(all) != 12 {
		t.Fatalf("%d stacks are listed", len(all))
	}
	r.Deploy(rig.App(stack("Reader", probe("Indexed", imported("v9-value")), probe("Scanned", imported("V2Value")), probe("Ahead", imported("v17-value")))))
	holds(r, map[string]string{"Indexed": "old", "Scanned": "old", "Ahead": "old"})
	refused(r, rig.App(stack("Other", probe("Other", imported("V9Value")))), events.Request{}, "EXPORT_NOT_FOUND", "V9Value")
	r.Destroy(rig.App(stack("Reader")))

	for _, version := range []int{1, 2, 3, 4, 5, 6, 7, 8, 10, 9} { // V9 has importers
		name := fmt.Sprintf("V%d", version)
		run := r.Deploy(rig.App(stack(name, probe(name, quoted("new")))))
		holds(r, map[string]string{name: "new"})
		if s := r.State(name); run.Stacks[0].Updated != 1 || run.Stacks[0].Created > 0 || s.Version != max(version, 9) || s.Stored.Legacy || s.Resources[name].ProvisionedBy != events.SDK {
			t.Errorf("the run did %+v and left %s", run.Stacks, value.JSON(s))
		}
	}
	if stored(r, "cdkd/V1/state.json") != nil || slices.Contains(stateNames(r), "V6~Child") {
		t.Errorf("the bucket has %v", stateNames(r))
	}
}

// A deploy cannot show this: it scans the states if the index does not open.
func TestTheStoredExportsIndexOpensWhole(t *testing.T) {
	t.Parallel()
	r, files := withFixtures(t)
	index, _, err := r.Store.Index(t.Context(), rig.Region)
	var read value.Object
	rig.Must(0, value.Decode([]byte(value.JSON(index)), &read))
	if want := files[r.Store.IndexKey(rig.Region)]; err != nil || !value.Equal(read, want) {
		t.Errorf("it is read as %v (%v), want %v", read, err, want)
	}
}

// T9
func TestANewerStateIsNeverWritten(t *testing.T) {
	t.Parallel()
	r, files := withFixtures(t)
	app := rig.App(stack("V17", probe("V17", quoted("new"))))
	for _, command := range []events.Command{events.Deploy, events.Destroy, events.StateOrphan} {
		refused(r, app, events.Request{Command: command, Stacks: events.List{"V17"}}, "STATE_ERROR", "version 17")
	}
	if !value.Equal(stored(r, stateKey("V17")), files[stateKey("V17")]) {
		t.Error("the file has changed")
	}
	if p := preview(r, rig.App(stack("Reader", probe("Ahead", imported("v17-value")))), events.Request{}); !hasCode(p.Warnings, "STATE_TOO_NEW") {
		t.Errorf("a read warns of %+v", p.Warnings)
	}
}

// T10
func TestUnknownFieldsAndExactNumbersSurviveARewrite(t *testing.T) {
	t.Parallel()
	r, files := withFixtures(t)
	r.Deploy(rig.App(stack("V10", probe("V10", imported("v9-value"), `"DeletionPolicy": "Retain"`), probe("New", quoted("new")))))
	r.Deploy(rig.App(stack("V10", probe("V10", `{"Fn::Join": ["-", [`+imported("v9-value")+`, "again"]]}`))))
	found := func(file any) (all []string) {
		value.MapAt(file, "", func(pointer string, leaf any) any {
			if strings.Contains(pointer, "/future") {
				all = append(all, pointer+"="+value.JSON(leaf))
			}
			return nil
		})
		slices.Sort(all)
		return all
	}
	if got, want := found(stored(r, stateKey("V10"))), found(files[stateKey("V10")]); len(want) != 6 || !slices.Equal(got, want) {
		t.Errorf("the file has %v, want %v", got, want)
	}
}

// T12
func TestAVersion1FileOfAnotherRegionIsLeftAlone(t *testing.T) {
	t.Parallel()
	r, files := withFixtures(t)
	const key = "cdkd/V1/state.json"
	theirs := value.With(files[key], "eu-west-1", "region")
	rig.Must(r.Store.Put(t.Context(), key, []byte(value.JSON(theirs))))
	r.Deploy(rig.App(stack("V1", queue("Queue"))))
	if holds(r, map[string]string{"V1": "old"}); !value.Equal(stored(r, key), theirs) {
		t.Error("the file has changed")
	}
}

// T13
func TestDamagedStateIsNeverAnEmptyStackAndAnEditorsSaveIsNoDamage(t *testing.T) {
	t.Parallel()
	r, app := rig.New(t), rig.App(stack("App", queue("Queue")))
	r.Deploy(app)
	good := string(object(r, r.Store.Bucket, stateKey("App"), nil))
	for _, damaged := range []string{"", "{}", "null", good[:len(good)/2], `{"version": 9, "resources": {"Queue": null}}`, `{"version": 9, "resources": []}`} {
		rig.Must(r.Store.Put(t.Context(), stateKey("App"), []byte(damaged)))
		refused(r, app, events.Request{}, "STATE_ERROR", "App")
	}
	rig.Must(r.Store.Put(t.Context(), stateKey("App"), []byte("\ufeff"+strings.ReplaceAll(good, "\n", "\r\n"))))
	unchanged(r, app, events.Request{})
}

// T5
func TestAnotherWritersStateIsNotOverwritten(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Deploy(rig.App(stack("App", probe("Value", quoted("first")))))
	theirs := value.With(value.Without(stored(r, stateKey("App")), "stackrun"), json.Number("1"), "lastModified")
	write := sync.OnceFunc(func() { rig.Must(r.Store.Put(t.Context(), stateKey("App"), []byte(value.JSON(theirs)))) })
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation == "PutParameter" {
			write()
		}
		return next
	})
	r.Failed(r.Direct(rig.App(stack("App", probe("Value", quoted("second")))), events.Request{}), "STATE_ERROR")
	if !value.Equal(stored(r, stateKey("App")), theirs) {
		t.Error("it was overwritten")
	}
}

// T1, T2, T3
func TestStateLivesUnderItsPrefixInAVersionedBucket(t *testing.T) {
	t.Parallel()
	r := rig.New(t, func(o *local.Options) { o.Engine.StatePrefix = "teams/a" })
	r.Deploy(rig.App(exporter))
	if got := rig.Must(r.Store.List(t.Context(), "teams/", "")); !slices.Equal(got, []string{"teams/a/Producer/us-east-1/state.json", "teams/a/_index/us-east-1/exports.json"}) {
		t.Errorf("the bucket has %v", got)
	}
	r.Deploy(rig.App(importer))
	if out := rig.Must(r.Cloud.S3().GetBucketVersioning(t.Context(), &s3.GetBucketVersioningInput{Bucket: &r.Store.Bucket})); out.Status != types.BucketVersioningStatusEnabled {
		t.Error("the bucket keeps no versions")
	}
}

// T30
func TestARecordOfATypeWithoutAnSDKProviderMovesToCloudControl(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := func(hours int) rig.Stack {
		return stack("App", resource("Stream", "AWS::Kinesis::Stream", fmt.Sprintf(`"RetentionPeriodHours": %d`, hours)))
	}
	r.Deploy(rig.App(app(24)))
	id := r.Record("App", "Stream").PhysicalID
	record := value.Object{"physicalId": id, "resourceType": "AWS::Kinesis::Stream", "properties": value.Object{"RetentionPeriodHours": json.Number("24")}, "provisionedBy": "sdk"}
	rig.Must(r.Store.Put(t.Context(), stateKey("App"), []byte(value.JSON(value.With(stored(r, stateKey("App")), record, "resources", "Stream")))))
	unchanged(r, rig.App(app(24)), events.Request{})
	r.Deploy(rig.App(app(48)))
	now := r.Record("App", "Stream")
	if props, _ := r.Live(now); now.PhysicalID != id || now.ProvisionedBy != events.CloudControl || !value.Alike(props["RetentionPeriodHours"], "48") {
		t.Errorf("the record is %+v, and the stream %v", now, props)
	}
}
