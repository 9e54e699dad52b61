// Package sandbox is a stand-in AWS for local runs and tests: a front door before the kumo
// emulator, or before another one. On kumo, each Sandbox has its own state, in memory.
// It keeps accounts apart, and a call is in the account of its credentials.
package sandbox

import (
	"cmp"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/control"
	"github.com/stackrun/stackrun/engine/sandbox/internal/ecr"
	"github.com/stackrun/stackrun/engine/sandbox/internal/formation"
	"github.com/stackrun/stackrun/engine/sandbox/internal/kumo"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// Account is the account of a caller whose credentials name no other.
const Account = wire.Account

const dummyKey = "sandbox"

// Options configure a Sandbox. The zero value is kumo on a free loopback port.
type Options struct {
	Listen   string // default 127.0.0.1:0
	Backend  string // the URL of moto or another emulator; empty is kumo in process
	Simulate bool   // accept what AWS would refuse for want of something outside the assembly
	// RefuseCustomResources has a plan with a custom resource refused, for a sandbox in which nothing would answer it.
	RefuseCustomResources bool
	// Realistic, if set, has the sandbox lag and refuse as AWS does.
	Realistic *Realism
	// SessionLife, if set, is the longest that one account's session in another lasts, in real time.
	// Under five minutes, the engine renews its session for every call.
	SessionLife time.Duration
	// Now dates the changes of alarms' states, and CloudFormation's events. The default is real time.
	Now func() time.Time

	// StepFunctions wraps the calls to Step Functions in Account.
	StepFunctions func(next http.Handler) http.Handler
	// OnObject gets the EventBridge "Object Created" event of each upload to a bucket in
	// Watch. The upload's answer waits for it to return.
	OnObject func(bucket string, event []byte)
	Watch    []string
	// Functions gives the handler that answers Lambda's Invoke for a function name, or nil.
	// See Function.
	Functions func(name string) http.Handler
	// Intercept sees every call from outside, but none that the sandbox makes itself.
	Intercept func(call Call, next http.Handler) http.Handler
}

// Call describes a request to Intercept.
type Call struct {
	Service   string // the signing name: "sqs", "states", "cloudcontrolapi"
	Operation string // "CreateQueue"; for a REST service, like "PUT /bucket?tagging"
	AccessKey string
	Mutating  bool
	Path      string
	Body      []byte
	Account   string // that of the credentials
}

// Sandbox is a running stand-in.
type Sandbox struct {
	options   Options
	url       string
	server    *http.Server
	transport *http.Transport
	emulator  *url.URL // Options.Backend
	standIn   []string
	sequencer atomic.Int64
	formation *formation.Service
	registry  *ecr.Service

	keys     keyring
	accounts sync.Map // id -> func() *account
	buckets  sync.Map // name -> *account
}

// Start listens and serves until Close.
func Start(options Options) (*Sandbox, error) {
	target, err := url.Parse(options.Backend)
	if options.Backend != "" && (err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https") {
		return nil, fault.New("SANDBOX_BACKEND_INVALID", "Give the emulator's URL, such as http://127.0.0.1:5000.", "the backend %q is not an HTTP URL", options.Backend)
	}
	address := cmp.Or(options.Listen, "127.0.0.1:0")
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fault.New("SANDBOX_LISTEN_FAILED", "Stop what uses that address, or choose another with --listen.", "the sandbox cannot listen on %s: %v", address, err)
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	s := &Sandbox{options: options, url: urlOf(listener), transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}, emulator: target, standIn: standInTypes(options)}
	s.sequencer.Store(time.Now().UnixNano())
	s.formation = &formation.Service{
		URL: s.url, Simulate: options.Simulate, Now: options.Now,
		Control: func(id string) *control.Service { return s.account(id).control },
		Runs:    func(function string) bool { return options.Functions != nil && options.Functions(function) != nil },
	}
	s.registry = &ecr.Service{Now: options.Now}
	s.account(Account)
	s.server = &http.Server{Handler: http.HandlerFunc(s.admit), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.server.Serve(listener) }() // it ends with Close
	return s, nil
}

func standInTypes(options Options) []string {
	if options.Backend != "" {
		return []string{}
	}
	return slices.DeleteFunc(value.Keys(provider.SDK()), func(typ string) bool { return slices.Contains(kumo.Types, typ) })
}

func urlOf(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}

// proxy keeps the caller's Host, so that URLs in answers lead back to the front door.
func (s *Sandbox) proxy(account string) wire.Handler {
	return func(r *wire.Request) *wire.Response {
		var failure error
		answer := wire.Record(&httputil.ReverseProxy{
			Rewrite: func(p *httputil.ProxyRequest) {
				p.SetURL(s.emulator)
				p.Out.Host = p.In.Host
				p.Out.Header.Del("Accept-Encoding")
				p.Out.Header.Set("X-Moto-Account-Id", account)
			},
			Transport:    s.transport,
			ErrorLog:     log.New(io.Discard, "", 0),
			ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
		}, r)
		if failure != nil {
			return r.Fail(http.StatusBadGateway, "SandboxBackendUnreachable", "the emulator at %s does not answer: %v", s.emulator.Redacted(), failure)
		}
		return answer
	}
}

// URL is the endpoint of every service.
func (s *Sandbox) URL() string { return s.url }

// StandIn lists the types whose SDK providers the backend cannot serve. A deploy must send
// them to Cloud Control. GetCallerIdentity's X-Stackrun-Sandbox header says the same.
func (s *Sandbox) StandIn() []string { return slices.Clone(s.standIn) }

// Config is for SDK clients of this sandbox. It takes nothing from the environment.
func (s *Sandbox) Config() aws.Config { return s.ConfigIn(Account) }

// ConfigIn is Config with the credentials of an administrator in an account, whose id is any 12 digits.
func (s *Sandbox) ConfigIn(account string) aws.Config {
	return aws.Config{
		Region:       wire.Region,
		Credentials:  credentials.NewStaticCredentialsProvider(KeyIn(account, dummyKey), dummyKey, ""),
		BaseEndpoint: aws.String(s.url),
		HTTPClient:   &http.Client{Transport: s.transport},
	}
}

// Env is the variables, as NAME=value, that point an AWS client at this sandbox.
func (s *Sandbox) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.url,
		"AWS_ACCESS_KEY_ID=" + dummyKey,
		"AWS_SECRET_ACCESS_KEY=" + dummyKey,
		"AWS_REGION=" + wire.Region,
		"AWS_DEFAULT_REGION=" + wire.Region,
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// Close stops serving at once, and removes the registry's blobs from disk.
func (s *Sandbox) Close() error {
	defer s.transport.CloseIdleConnections()
	err := s.server.Close()
	if errors.Is(err, net.ErrClosed) {
		err = nil
	}
	return errors.Join(err, s.registry.Close())
}
