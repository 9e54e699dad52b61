package providertest

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"os"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go/middleware"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const (
	account  = "123456789012" // moto's
	region   = "us-east-1"
	maxPolls = 100
)

// Env is one test's view of moto. It records the calls made through Cloud.
type Env struct {
	T     *testing.T
	Ctx   context.Context // outlives the test, so that cleanups can use it
	Cloud *cloud.Session  // never retries
	Name  string          // the variable "name"

	vars map[string]string
	live *realAccount // nil on moto

	mu     sync.Mutex
	calls  []Call
	stubs  map[string]any
	loseIn int // mutating calls to go until one's response is lost

	made []*Resource // by Create and by the suite

	interfere func(Call) error
}

func endpoint(t *testing.T) string {
	url := os.Getenv("STACKRUN_MOTO")
	if url == "" {
		t.Skip("STACKRUN_MOTO is not set to a moto server's URL")
	}
	return url
}

// New connects to moto, or skips the test if there is none.
func New(t *testing.T) *Env {
	e := &Env{T: t, Ctx: context.Background(), Name: "t" + token()[:11], stubs: map[string]any{}}
	e.vars = map[string]string{"name": e.Name, "account": account, "region": region}
	if e.live = accountOf(t); e.live != nil {
		e.live.connect(e)
		return e
	}
	e.Cloud = cloud.NewSession(aws.Config{
		Region:       region,
		BaseEndpoint: new(endpoint(t)),
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "test", SecretAccessKey: "test"}, nil
		}),
		Retryer:    func() aws.Retryer { return aws.NopRetryer{} },
		HTTPClient: lossyClient{},
		APIOptions: []func(*middleware.Stack) error{e.observe},
	}, account)
	return e
}

func token() string {
	b := make([]byte, 16)
	_, _ = rand.Read(b) // never fails
	return hex.EncodeToString(b)
}

// Set defines a variable from a scalar or a *string.
func (e *Env) Set(name string, v any) {
	e.T.Helper()
	if p, ok := v.(*string); ok && p != nil {
		v = *p
	}
	text, ok := value.Text(v)
	if !ok {
		e.T.Fatalf("variable %s: %v is not a scalar", name, v)
	}
	e.vars[name] = text
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

// Expand fills in the variables. Anything else in ${} stays, as policies have their own.
func (e *Env) Expand(text string) string {
	return variable.ReplaceAllStringFunc(text, func(match string) string {
		if v, ok := e.vars[match[2:len(match)-1]]; ok {
			return v
		}
		return match
	})
}

// JSON expands and parses a value. No text is null.
func (e *Env) JSON(text string) any {
	e.T.Helper()
	var v any
	if text != "" {
		if err := value.Decode([]byte(e.Expand(text)), &v); err != nil {
			e.T.Fatalf("%v in %s", err, text)
		}
	}
	return v
}

// Object is JSON for an object.
func (e *Env) Object(text string) value.Object {
	e.T.Helper()
	o, _ := e.JSON(text).(value.Object)
	return o
}

// Check ends the test on an error.
func (e *Env) Check(err error) {
	e.T.Helper()
	if err != nil {
		e.T.Fatal(err)
	}
}

// Request is a new operation with a token of its own.
func (e *Env) Request(typ, props string) resource.Request {
	e.T.Helper()
	now := time.Now()
	return resource.Request{
		Cloud: e.Cloud, Stack: "Stack", LogicalID: "Resource" + e.Name, Type: typ,
		Properties: e.Object(props), Token: token(), Started: now, Now: now,
	}
}

// Method is one method of a provider.
type Method = func(context.Context, resource.Request) (resource.Result, error)

// Do calls a provider's method until it returns no Handle. Time passes only in Request.Now.
func (e *Env) Do(method Method, r resource.Request) (resource.Result, error) {
	e.T.Helper()
	_, result, err := e.poll(method, r)
	return result, err
}

// poll is Do that also gives the last request, with what the results have named.
func (e *Env) poll(method Method, r resource.Request) (resource.Request, resource.Result, error) {
	e.T.Helper()
	var warnings []string
	for range maxPolls {
		result, err := method(e.Ctx, r)
		r = merged(r, result)
		warnings = append(warnings, result.Warnings...)
		if err != nil || result.Handle == "" {
			result.ID, result.Attributes, result.Warnings = r.ID, r.Attributes, warnings
			return r, result, err
		}
		r.Handle, r.Now = result.Handle, r.Now.Add(max(result.RetryAfter, time.Second))
	}
	e.T.Fatalf("%s is still under way after %d polls, at %q", r.Type, maxPolls, r.Handle)
	return r, resource.Result{}, nil
}

func merged(r resource.Request, result resource.Result) resource.Request {
	if result.ID != "" {
		r.ID = result.ID
	}
	for key, v := range result.Attributes {
		r.Attributes = value.With(r.Attributes, v, key)
	}
	return r
}

// Resource is a live resource with its record. The embedded Request addresses it.
type Resource struct {
	resource.Request
	Warnings []string // of the last update

	env      *Env
	provider resource.Provider
}

// Create makes a resource, which is deleted when the test ends.
func (e *Env) Create(providers map[string]resource.Provider, typ, props string) *Resource {
	e.T.Helper()
	r, provider := e.Request(typ, props), e.live.paced(providers[typ])
	result, err := e.Do(provider.Create, r)
	if err != nil {
		e.T.Fatalf("create %s: %v", typ, err)
	}
	return e.track(provider, merged(r, result))
}

func (e *Env) track(provider resource.Provider, r resource.Request) *Resource {
	res := &Resource{Request: r, env: e, provider: provider}
	e.made = append(e.made, res)
	e.T.Cleanup(func() {
		res.Empty, res.RemoveProtection = true, true
		_ = res.Delete() // only keeps the shared moto small
	})
	return res
}

// next is the request of a further operation.
func (r *Resource) next() resource.Request {
	next := r.Request
	next.Token, next.Started, next.Now, next.Generated = token(), time.Now(), time.Now(), false
	return next
}

// Update moves the resource to new properties, and records them if that succeeds.
func (r *Resource) Update(props string) error { return r.update(r.env.Object(props)) }

func (r *Resource) update(props value.Object) error {
	next := r.next()
	next.Previous, next.Properties = r.Properties, props
	result, err := r.env.Do(r.provider.Update, next)
	if err == nil {
		r.Request = merged(r.Request, result)
		r.Properties, r.Warnings = props, result.Warnings
	}
	return err
}

// Delete removes the resource. As for the executor, a missing one is no error.
func (r *Resource) Delete() error {
	_, err := r.env.Do(r.provider.Delete, r.next())
	return cloud.IgnoreMissing(err)
}

// Read is what the cloud holds.
func (r *Resource) Read() (resource.Result, error) { return r.provider.Read(r.env.Ctx, r.next()) }

// Expect fails the test unless the live properties contain these.
func (r *Resource) Expect(props string) {
	r.env.T.Helper()
	live, err := r.Read()
	r.env.Check(err)
	r.env.expect("read back", r.env.Object(props), live.Properties)
}

func (e *Env) expect(step string, want, got value.Object) {
	e.T.Helper()
	for _, key := range value.Keys(want) {
		if !Contains(field(got, key), want[key]) {
			e.T.Errorf("%s: %s is %s, want %s", step, key, value.JSON(field(got, key)), value.JSON(want[key]))
		}
	}
}
