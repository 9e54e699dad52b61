package ships

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// lockTable is an installation whose lock table is on dynalite, which parses expressions as DynamoDB does.
type lockTable struct {
	*installation
	store *store.Store // reaches dynalite, unlike the rig's own

	mu   sync.Mutex
	sent map[string]bool // each as its operation and expressions
}

func installOnDynalite(t *testing.T) *lockTable {
	address := os.Getenv("STACKRUN_DYNALITE")
	if address == "" {
		t.Skip("STACKRUN_DYNALITE is not set; `make conformance` runs this")
	}
	in := install(t)
	table := &lockTable{installation: in, sent: map[string]bool{}}
	table.store = &store.Store{Cloud: cloud.NewSession(in.as("store"), sandbox.Account), Bucket: in.Store.Bucket, Prefix: in.Store.Prefix}
	dynalite := httputil.NewSingleHostReverseProxy(rig.Must(url.Parse(address)))
	dynalite.Transport = &http.Transport{DisableKeepAlives: true} // Node closes an idle connection just as it is used again
	in.Intercept(func(call sandbox.Call, next http.Handler) http.Handler {
		if call.Service == "dynamodb" && in.Own(call) && call.Operation != "UpdateTimeToLive" { // dynalite lacks that
			next = table.checked(call, dynalite)
		}
		return in.record(call, next)
	})
	rig.Must(engine.Bootstrap(t.Context(), engine.Config{AWS: in.as("installer")}))
	rig.Must(engine.Bootstrap(t.Context(), engine.Config{AWS: in.Trust(target).Config()}))
	return table
}

// checked notes a call, and fails the test if dynalite finds it invalid. Some callers would only log that.
func (table *lockTable) checked(call sandbox.Call, dynalite http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in struct{ UpdateExpression, ConditionExpression string }
		rig.Must(0, json.Unmarshal(call.Body, &in))
		form := strings.TrimSpace(call.Operation + " " + in.UpdateExpression + " " + in.ConditionExpression)
		answer := httptest.NewRecorder()
		dynalite.ServeHTTP(answer, r)
		expected := answer.Code == http.StatusOK || r.Context().Err() != nil || call.Operation == "DescribeTable" ||
			bytes.Contains(answer.Body.Bytes(), []byte("ConditionalCheckFailedException"))
		if !expected {
			table.T.Errorf("dynalite refused %s: %s", form, answer.Body)
		}
		table.mu.Lock()
		table.sent[form] = true
		table.mu.Unlock()
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	})
}

func (table *lockTable) forms() []string {
	table.mu.Lock()
	defer table.mu.Unlock()
	return names(table.sent)
}

var shopStack = state.ID{Name: "Shop", Region: rig.Region}

// tourDirectRuns deploys, queues behind a live holder, takes over from a dead one, and destroys.
func (table *lockTable) tourDirectRuns() {
	ctx, request := table.T.Context(), events.Request{Parameters: withPassword}
	table.Succeeded(table.Direct(shop(), request))

	until := table.Clock.Now().Add(time.Minute)
	if _, taken, err := table.store.Acquire(ctx, shopStack, store.Holder{Run: "dies"}, until, store.Lease{}); !taken {
		table.T.Fatalf("the lease was not free after the deploy: %v", err)
	}
	impatient := request
	impatient.LockTimeout = "5s"
	table.Failed(table.Direct(shop(extra), impatient), "LOCK_ERROR")
	table.Succeeded(table.Direct(shop(extra), request))
	if table.Clock.Now().Before(until) {
		table.T.Error("a run took a lease that had not expired")
	}

	table.Succeeded(table.Direct(shop(extra), events.Request{Command: events.Destroy}))
	if lease := rig.Must(table.store.Lease(ctx, shopStack)); lease.Busy() {
		table.T.Errorf("the destroy left the lease as %+v", lease)
	}

	for _, name := range []string{"First", "Second"} { // the second meets the lapsed reservation of the first
		app := rig.App(rig.Stack{Name: name, Template: `{"Resources": {"Q": {"Type": "AWS::SQS::Queue", "Properties": {"QueueName": "passed-on"}}}}`})
		table.Deploy(app)
		table.Destroy(app)
	}
}

// joinEachOption sends the expressions that the store builds from parts, in each combination.
func (table *lockTable) joinEachOption() {
	ctx, id, either := table.T.Context(), state.ID{Name: "Options", Region: rig.Region}, []string{"", "x"}
	for _, text := range either {
		_, _, err := table.store.RaiseMark(ctx, id, "mark", "run", text)
		rig.Must(0, err)
		_, _, err = table.store.Acquire(ctx, id, store.Holder{Run: "run"}, time.Now(), store.Lease{Owner: text})
		rig.Must(0, err)
		for _, disown := range either {
			for _, unused := range either {
				rig.Must(0, table.store.Release(ctx, id, "another", store.Release{Closed: text, Disown: disown != "", Unused: unused != ""}))
			}
		}
	}
}

// expressionPart is a string of the store's source that names an attribute.
var expressionPart = regexp.MustCompile(`(^|[ (])#[a-z]`)

func expressionPartsInSource() []string {
	var parts []string
	for _, file := range rig.Must(filepath.Glob(root + "engine/internal/store/*.go")) {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		for node := range ast.Preorder(rig.Must(parser.ParseFile(token.NewFileSet(), file, nil, 0))) {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				if text := rig.Must(strconv.Unquote(literal.Value)); expressionPart.MatchString(text) {
					parts = append(parts, text)
				}
			}
		}
	}
	return parts
}

func TestOnDynaliteEveryCallToTheLockTableIsValid(t *testing.T) {
	table := installOnDynalite(t)
	tourEverything(table.installation)
	table.tourDirectRuns() // last, as the clock is ahead of S3's by now, so they would supersede any upload

	byRuns, parts := table.forms(), expressionPartsInSource()
	if len(parts) == 0 {
		t.Fatal("the store's source has no expressions, so this test no longer finds them")
	}
	for _, part := range append(parts, "CreateTable", "GetItem", "Scan") {
		if !slices.ContainsFunc(byRuns, func(form string) bool { return strings.Contains(form, part) }) {
			t.Errorf("no run sent %q", part)
		}
	}
	table.joinEachOption()
	t.Logf("runs sent %d forms of call, and %d with the other options:\n%s", len(byRuns), len(table.forms()), strings.Join(table.forms(), "\n"))
}

// Were dynalite as lenient as the sandbox's emulator, the test above would prove nothing.
func TestOnDynaliteWhatDynamoDBRefusesIsRefused(t *testing.T) {
	table := installOnDynalite(t)
	api := dynamodb.NewFromConfig(table.Config(), func(o *dynamodb.Options) { o.BaseEndpoint = new(os.Getenv("STACKRUN_DYNALITE")) })
	for condition, reason := range map[string]string{
		"((attribute_not_exists(pk)))": "redundant parentheses",
		"attribute_not_exists(owner)":  "reserved keyword",
	} {
		_, err := api.Scan(t.Context(), &dynamodb.ScanInput{TableName: new(store.Table(table.Store.Bucket)), FilterExpression: &condition})
		if err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: got %v, want it refused for %s", condition, err, reason)
		}
	}
}
