// Package formation stands in for CloudFormation. It is written from AWS's documentation, and
// facts.go names the source of each rule. Resources are made through the Cloud Control stand-in.
//
// A definition is a template with its parameters and tags. An operation takes a stack to a
// definition. Time is counted in calls: an operation is in progress until its region has had
// a few more of them, and only then does its work, all at once. For a caller who is to meet
// AWS's slowness, it also lasts a time on the clock.
package formation

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/control"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// callsPerOperation is the number of the call, after an operation's start, that finds it done.
const callsPerOperation = 3

// Service is the CloudFormation of all accounts. Set the fields before the first call.
type Service struct {
	URL      string // of the sandbox
	Simulate bool   // answer for the handlers that do not run
	Now      func() time.Time
	Control  func(account string) *control.Service
	// Runs reports whether a function of this name really answers an invocation.
	Runs func(function string) bool

	mu      sync.Mutex // one call at a time
	regions map[[2]string]*region
	answers sync.Map // request id -> chan []byte
}

// region is the stacks of one account in one region.
type region struct {
	service    *Service
	control    *control.Service
	cloud      *cloud.Session
	ctx        context.Context // of the present call
	slow       bool            // the present call's operation takes time on the clock
	lasts      time.Duration   // that time
	stacks     []*stack        // oldest first, deleted ones too
	changeSets []*changeSet
	pending    []*pending
}

type pending struct {
	calls     int
	notBefore time.Time
	work      func()
}

func (s *Service) region(ctx context.Context, account, name string) *region {
	key := [2]string{account, name}
	if s.regions == nil {
		s.regions = map[[2]string]*region{}
	}
	if s.regions[key] == nil {
		resources := s.Control(account)
		s.regions[key] = &region{service: s, control: resources, cloud: resources.Cloud.In(name)}
	}
	s.regions[key].ctx = ctx
	return s.regions[key]
}

// actions give the XML inside their results.
var actions = map[string]func(*region, form) (string, error){
	"CreateChangeSet": (*region).createChangeSet, "DescribeChangeSet": (*region).describeChangeSet, "ListChangeSets": (*region).listChangeSets,
	"ExecuteChangeSet": (*region).executeChangeSet, "DeleteChangeSet": (*region).deleteChangeSet,
	"CreateStack": (*region).createStack, "UpdateStack": (*region).updateStack, "DeleteStack": (*region).deleteStack,
	"ContinueUpdateRollback":      (*region).continueRollback,
	"UpdateTerminationProtection": (*region).updateProtection,
	"DescribeStacks":              (*region).describeStacks, "ListStacks": (*region).listStacks, "DescribeStackEvents": (*region).describeEvents,
	"DescribeStackResources": (*region).describeResources, "ListStackResources": (*region).listResources,
	"GetTemplate": (*region).getTemplate, "GetTemplateSummary": (*region).templateSummary,
	"ListExports": (*region).listExports, "ListImports": (*region).listImports,
}

// Serve answers an account's call to CloudFormation.
func (s *Service) Serve(account string, r *wire.Request, slow bool) *wire.Response {
	s.mu.Lock()
	defer s.mu.Unlock()
	here := s.region(context.WithoutCancel(r.Context()), account, r.Region)
	here.tick()
	here.slow, here.lasts = slow, operationTime
	result, err := here.dispatch(r.Operation, form{r.Values})
	if err == nil {
		return r.Result(result)
	}
	refused, ok := errors.AsType[refusal](err)
	if !ok {
		refused = refusal{rule{code: validation}, err.Error()}
	}
	if refused.code == noChangeSet.code {
		return r.Fail(http.StatusNotFound, refused.code, "%s", refused.message)
	}
	return r.Fail(http.StatusBadRequest, refused.code, "%s", refused.message)
}

// Claims reports whether a call is for this service where another emulator has a CloudFormation too: it creates a
// wrapper, or names a stack that is here.
func (s *Service) Claims(account string, r *wire.Request) bool {
	in := form{r.Values}
	if r.Operation == "CreateStack" {
		return strings.HasPrefix(in.Get("StackName"), catalog.WrapperNamePrefix)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.region(context.WithoutCancel(r.Context()), account, r.Region).find(in.Get("StackName")) != nil
}

var tokenPattern = regexp.MustCompile(`^([a-zA-Z0-9][-a-zA-Z0-9]{0,127})?$`)

// unserved has the parameters that would change what an operation does, each with the value that changes nothing.
var unserved = map[string]string{
	"ImportExistingResources": "false", "DisableRollback": "false", "RetainExceptOnCreate": "false",
	"OnFailure": "ROLLBACK", "OnStackFailure": "ROLLBACK", "DeletionMode": "STANDARD", "DeploymentMode": "", "StackPolicyURL": "", "StackPolicyDuringUpdateBody": "", "StackPolicyDuringUpdateURL": "",
}

func (g *region) dispatch(action string, in form) (string, error) {
	if actions[action] == nil {
		return "", unsupported.broken(action)
	}
	for _, name := range value.Keys(unserved) {
		if given := in.Get(name); given != "" && given != unserved[name] {
			return "", unsupported.broken(name + "=" + given)
		}
	}
	if !tokenPattern.MatchString(in.token()) {
		return "", badToken.broken(in.token())
	}
	return actions[action](g, in)
}

// later has work done once a few more calls have come.
func (g *region) later(work func()) {
	p := &pending{calls: callsPerOperation, work: work}
	if g.slow {
		p.notBefore = g.service.Now().Add(g.lasts)
	}
	g.pending = append(g.pending, p)
}

func (g *region) tick() {
	for _, p := range g.pending {
		p.calls--
		if p.calls <= 0 && !g.service.Now().Before(p.notBefore) {
			p.work()
			p.work = nil
		}
	}
	g.pending = slices.DeleteFunc(g.pending, func(p *pending) bool { return p.work == nil })
}
