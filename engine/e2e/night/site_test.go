package night

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

const memoryKey = "stackrun/night/@cdkd/drift.json"

var (
	onlyDrift = events.NightInput{Mode: events.ScrubOff, Drift: events.DriftReport}

	errThrottled = &smithy.GenericAPIError{Code: "ThrottlingException", Message: "Rate exceeded"}
	errDenied    = &smithy.GenericAPIError{Code: "AccessDenied", Message: "not authorized to perform this"}
)

// site is a pipeline whose SDK calls and handlers a test can come between.
type site struct {
	*rig.Rig
	mu sync.Mutex
	// onCall gets each call's input ahead of the SDK's retries, which take real time. Its error is the call's.
	onCall func(input any) error
	// onHandler stands for each call of the night's handler.
	onHandler func(in events.Night, handle func() error) error
}

func newSite(t *testing.T, options ...rig.Option) *site {
	t.Parallel()
	s := new(site)
	s.Rig = rig.New(t, append(options, func(o *local.Options) {
		o.Engine.AWS.APIOptions, o.Wrap = append(o.Engine.AWS.APIOptions, s.hearCalls), s.hearHandlers
	})...)
	return s
}

func shortestSlices(o *local.Options) { o.Engine.Slice = time.Nanosecond }

func (s *site) hearCalls(stack *middleware.Stack) error {
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("Test",
		func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
			s.mu.Lock()
			hear := s.onCall
			s.mu.Unlock()
			if hear != nil {
				if err := hear(in.Parameters); err != nil {
					return middleware.InitializeOutput{}, middleware.Metadata{}, err
				}
			}
			return next.HandleInitialize(ctx, in)
		}), middleware.Before)
}

func (s *site) hearHandlers(next local.Invoke) local.Invoke {
	return func(ctx context.Context, handler string, payload []byte) (answer []byte, err error) {
		var in events.Night
		s.mu.Lock()
		hear := s.onHandler
		s.mu.Unlock()
		if _ = value.Decode(payload, &in); hear == nil || in.Step == "" {
			return next(ctx, handler, payload)
		}
		err = hear(in, func() (err error) { answer, err = next(ctx, handler, payload); return })
		return answer, err
	}
}

func (s *site) duringCalls(hear func(input any) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onCall = hear
}

func (s *site) duringHandlers(hear func(in events.Night, handle func() error) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onHandler = hear
}

func stack(name string, resources ...string) rig.Stack {
	return rig.Stack{Name: name, Template: `{"Resources": {` + strings.Join(resources, ",") + `}}`}
}

func queue(logicalID string, delay int) string {
	return fmt.Sprintf(`%q: {"Type": "AWS::SQS::Queue", "Properties": {"DelaySeconds": %d}}`, logicalID, delay)
}

// queues is an app whose stacks each have the queue Jobs.
func queues(stacks ...string) fstest.MapFS {
	var all []rig.Stack
	for _, name := range stacks {
		all = append(all, stack(name, queue("Jobs", 5)))
	}
	return rig.App(all...)
}

func setDelay(r *rig.Rig, stack, logicalID string, seconds int) {
	rig.Must(cloud.Client(r.Cloud, sqs.NewFromConfig).SetQueueAttributes(r.T.Context(), &sqs.SetQueueAttributesInput{
		QueueUrl: &r.Record(stack, logicalID).PhysicalID, Attributes: map[string]string{"DelaySeconds": fmt.Sprint(seconds)},
	}))
}

func reads(input any, queueURL string) bool {
	in, ok := input.(*sqs.GetQueueAttributesInput)
	return ok && *in.QueueUrl == queueURL
}

func stackID(name string) state.ID { return state.ID{Name: name, Region: rig.Region} }

// hold has a direct run hold a stack for a time.
func (s *site) hold(stack string, life time.Duration) (release func()) {
	const run = "20260101-000000-aaaaaaaaaa"
	if _, taken, err := s.Store.Acquire(s.T.Context(), stackID(stack), store.Holder{Run: run}, s.Clock.Now().Add(life), store.Lease{}); !taken {
		s.T.Errorf("the lease of %s was not taken: %v", stack, err)
	}
	return func() { rig.Must(0, s.Store.Release(s.T.Context(), stackID(stack), run, store.Release{Closed: run})) }
}

func (s *site) install(policy string) {
	rig.Must(0, s.Engine.InstallPolicy(s.T.Context(), "policy.yaml", []byte(policy)))
}

// night runs one some hours later, and checks all that it tells, as "new A/Jobs".
func (s *site) night(want ...string) *events.Run {
	s.T.Helper()
	s.Clock.Advance(3 * time.Hour)
	s.Calls()
	run := rig.Must(s.Sweep(s.T.Context(), onlyDrift))
	s.tells(run, want...)
	return run
}

func (s *site) tells(run *events.Run, want ...string) {
	s.T.Helper()
	var got []string
	for _, why := range run.Drift.Unlisted {
		got = append(got, strings.TrimSpace(why.Code+" "+why.Account))
	}
	for _, found := range run.Drift.Stacks {
		name := strings.TrimPrefix(found.Account+":"+found.Stack, ":")
		if found.Refusal != nil {
			got = append(got, found.Refusal.Code+" "+name)
		}
		for word, rows := range map[string][]events.ResourceDrift{
			"new": found.NewlyDrifted(), "still": found.StillDrifted(), "resolved": found.Resolved, "unread": found.Unknown,
		} {
			for _, r := range rows {
				got = append(got, word+" "+name+"/"+r.LogicalID)
			}
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		s.T.Errorf("the night tells %q, want %q: %s", got, want, value.JSON(run.Drift))
	}
}

func (s *site) ended(run *events.Run, exitCode int, hasNews bool) {
	s.T.Helper()
	if run.ExitCode != exitCode || run.Drift.HasNews() != hasNews || (run.Status == events.Succeeded) != (exitCode == 0) {
		s.T.Errorf("the night %s with exit status %d, want %d, and news: %v: %s", run.Status, run.ExitCode, exitCode, hasNews, value.JSON(run))
	}
}
