package ships

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/slack/slacktest"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/functions"
	"github.com/stackrun/stackrun/infra/local"
)

// The access key of a handler is its name. That of its session as a role has a suffix, and in a target also a prefix.
const (
	asDeployer = "-as-deployer"
	asReader   = "-as-reader"
	asKeeper   = "-as-keeper" // of a target's state
)

// installation is the template on a sandbox, with Slack, and every run waiting for approval.
// As on AWS, each handler has its own engine, settings and identity.
type installation struct {
	*rig.Rig
	// site is the account to which stacks go, unless they name one.
	site *rig.Rig
	// secure, if set, is a way to the sandbox by TLS.
	secure    *httptest.Server
	template  *sam
	functions map[string]function
	slack     *slacktest.Server
	// start gives a function's handler.
	start func(function) lambda.Handler
	// rewrite, if set, comes between a caller and a handler.
	rewrite func(handler string, payload []byte) []byte
	// functionLimit is how many functions the account may run at once.
	functionLimit int

	mu       sync.Mutex
	handlers map[string]func() lambda.Handler
	before   map[string]func() error
	needs    map[string]map[need]bool // by access key
	sealed   map[string]string
	readOnly url.Values // the last request for a read-only session
}

func install(t testing.TB, options ...rig.Option) *installation {
	in := &installation{
		slack: slacktest.New(), handlers: map[string]func() lambda.Handler{}, before: map[string]func() error{},
		needs: map[string]map[need]bool{}, sealed: map[string]string{}, functionLimit: 10,
	}
	t.Cleanup(in.slack.Close)
	in.Rig = rig.New(t, append(options, func(o *local.Options) {
		o.Wrap = func(local.Invoke) local.Invoke { return in.invoke }
		o.Sandbox.Functions = func(string) http.Handler { return customResource }
	})...)
	in.site = in.Rig
	secret := rig.Must(cloud.Client(in.Cloud, secretsmanager.NewFromConfig).CreateSecret(t.Context(),
		&secretsmanager.CreateSecretInput{Name: new("stackrun/slack"), SecretString: new(in.slack.Secret())}))
	in.template = loadTemplate("SlackSecret", *secret.ARN, "ApprovalPolicy", "always", "ScrubMode", "repair", "NightlyDrift", "report")
	in.functions, in.start = in.template.functions(), in.inProcess
	for name, f := range in.functions {
		in.handlers[name] = sync.OnceValue(func() lambda.Handler { return in.start(f) })
	}
	in.Intercept(in.record)
	return in
}

func (in *installation) as(key string) aws.Config {
	cfg := in.Config()
	cfg.Credentials = credentials.NewStaticCredentialsProvider(key, "test", "")
	if in.secure != nil {
		cfg.BaseEndpoint, cfg.HTTPClient = &in.secure.URL, in.secure.Client()
	}
	return cfg
}

func (in *installation) inProcess(f function) lambda.Handler {
	config := rig.Must(functions.Config(func(name string) string { return f.Environment.Variables[name] }))
	config.AWS, config.Clock = in.as(f.Handler), in.Engine.Clock()
	return functions.Handlers(rig.Must(engine.New(context.Background(), config)))[f.Handler]
}

func (in *installation) invoke(ctx context.Context, name string, payload []byte) ([]byte, error) {
	in.mu.Lock()
	before := in.before[name]
	delete(in.before, name)
	in.mu.Unlock()
	if before != nil {
		if err := before(); err != nil {
			return nil, err
		}
	}
	if in.rewrite != nil {
		payload = in.rewrite(name, payload)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(in.functions[name].Timeout)*time.Second)
	defer cancel()
	return in.handlers[name]().Invoke(ctx, payload)
}

// ahead runs f before a handler's next invocation. An error takes that invocation's place.
func (in *installation) ahead(handler string, f func() error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.before[handler] = f
}

// record notes what each call needs, and stands in for STS so that a session shows whose it is.
func (in *installation) record(call sandbox.Call, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(call.AccessKey, asReader) && call.Mutating {
			in.T.Errorf("%s called %s %s", call.AccessKey, call.Service, call.Operation)
		}
		in.mu.Lock()
		if in.needs[call.AccessKey] == nil {
			in.needs[call.AccessKey] = map[need]bool{}
		}
		for _, n := range needsOf(call, r, in.sealed) {
			in.needs[call.AccessKey][n] = true
		}
		in.mu.Unlock()
		if asksForAccountSettings(call) {
			_, _ = fmt.Fprintf(w, `{"AccountLimit": {"UnreservedConcurrentExecutions": %d}}`, in.functionLimit)
			return
		}
		if call.Operation != "AssumeRole" {
			next.ServeHTTP(w, r)
			return
		}
		key, form := call.AccessKey+asDeployer, rig.Must(url.ParseQuery(string(call.Body)))
		if form.Get("PolicyArns.member.1.arn") == "arn:aws:iam::aws:policy/ReadOnlyAccess" {
			key = call.AccessKey + asReader
			in.mu.Lock()
			in.readOnly = form
			in.mu.Unlock()
		}
		if strings.HasSuffix(form.Get("RoleArn"), "/"+trust.StateRole(sandbox.Account)) {
			key = call.AccessKey + asKeeper
		}
		key = sandbox.KeyIn(trust.AccountOf(form.Get("RoleArn")), key)
		_, _ = fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>test</SecretAccessKey>`+
			`<SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`,
			key, sessionToken, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	})
}

const sessionToken = "token-of-the-deploy-role"

func (in *installation) readOnlySession() url.Values {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.readOnly
}

// needed gives what the calls so far under some access keys have needed.
func (in *installation) needed(keys ...string) []need {
	in.mu.Lock()
	defer in.mu.Unlock()
	var needs []need
	for _, key := range keys {
		needs = slices.AppendSeq(needs, maps.Keys(in.needs[key]))
	}
	return needs
}

// person is the pipeline as the command line sees it, under an access key.
func (in *installation) person(key string) *engine.Pipeline {
	return rig.Must(engine.FindPipeline(in.T.Context(), engine.Config{AWS: in.as(key)}, local.Name))
}

func (in *installation) submit(app fs.FS, request events.Request) string {
	request.All = true
	if in.site != in.Rig {
		app = placed(app.(fstest.MapFS), func(string) string { return in.site.Account })
	}
	return rig.Must(in.person("uploader").Submit(in.T.Context(), "app", engine.Job{FS: app, Request: request}))
}

// approve answers each wait of a run, and gives its record once it has ended.
func (in *installation) approve(id string) *events.Run {
	in.T.Helper()
	approved := ""
	eventually(in.T, "the end of run "+id, func() bool {
		run := rig.Must(in.Store.Run(in.T.Context(), id))
		if run.Status == events.AwaitingApproval && run.Digest != approved {
			rig.Must(0, in.person("approver").Decide(in.T.Context(), id, events.Decision{Approved: true}))
			approved = run.Digest
		}
		return run.Status.Ended()
	})
	return in.Await(id)
}

// carryOut uploads and approves a run that must succeed.
func (in *installation) carryOut(app fs.FS, request events.Request) {
	in.T.Helper()
	in.Succeeded(in.approve(in.submit(app, request)))
}

// eventually waits for something that must come.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(min(time.Second, 2*time.Millisecond+time.Since(start)/20)) {
		if time.Since(start) > 20*time.Minute {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
