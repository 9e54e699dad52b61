package scrub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/scrub"
	"github.com/stackrun/stackrun/engine/internal/slack/slacktest"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
	"github.com/stackrun/stackrun/statemachine"
)

// office is a site with a Slack workspace, whose handlers' payloads are checked for the secret.
type office struct {
	*site
	slack *slacktest.Server
	// before, if set, hears of each payload, and may fail its handler.
	before func(payload string) error
}

func newOffice(t *testing.T, options ...rig.Option) *office {
	f := &office{slack: slacktest.New()}
	f.site = newSite(t, append(options, func(o *local.Options) {
		o.Engine.SlackSecret = "slack"
		o.Wrap = func(next local.Invoke) local.Invoke {
			return func(ctx context.Context, handler string, payload []byte) (answer []byte, err error) {
				if f.before != nil {
					err = f.before(string(payload))
				}
				if err == nil {
					answer, err = next(ctx, handler, payload)
				}
				if text := fmt.Sprintf("%s %s %v", payload, answer, err); strings.Contains(text, plain) {
					t.Errorf("a payload holds the secret: %s", text)
				}
				return answer, err
			}
		}
	})...)
	f.secret("slack", f.slack.Secret())
	t.Cleanup(func() {
		for _, m := range f.slack.Messages() {
			if strings.Contains(m.JSON, plain) || len(m.Active()) > 0 {
				t.Errorf("a message holds the secret, a link or a mention: %s", m.JSON)
			}
		}
		if refused := f.slack.Refused(); len(refused) > 0 {
			t.Errorf("Slack refused %v", refused)
		}
		f.slack.Close()
	})
	return f
}

// digests checks how many messages there are, and that the last has each text.
func (f *office) digests(n int, texts ...string) {
	f.T.Helper()
	all := f.slack.Messages()
	if len(all) != n || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(all[n-1].String(), text) }) {
		f.T.Errorf("Slack has %v, want %d messages, the last with %q", all, n, texts)
	}
}

func (s *site) night(mode events.NightMode, status int) outcome {
	s.T.Helper()
	s.Calls()
	return s.ended(rig.Must(s.Night(s.T.Context(), mode)), status)
}

// adopt leaves the lease items and kept templates that an app's deploy would.
func (s *site) adopt(name string, templates map[string]o) {
	for id, source := range rig.Must(scrub.Open(&plan.App{Assembly: rig.Must(assembly.OpenFS(app(templates))), Region: rig.Region})) {
		rig.Must(s.Store.Claim(s.T.Context(), id, name))
		rig.Must(s.Store.Put(s.T.Context(), s.Store.TemplatesKey(id), source.Encode()))
	}
}

func (s *site) lease(stack string, holder store.Holder, life time.Duration) {
	if _, taken, err := s.Store.Acquire(s.T.Context(), id(stack), holder, s.Clock.Now().Add(life), store.Lease{}); !taken {
		s.T.Errorf("the lease of %s was not taken: %v", stack, err)
	}
}

func TestANightScrubsWhatWasDeployedAndSpeaksOnlyIfItMust(t *testing.T) {
	f := newOffice(t)
	f.night(events.Audit, 0).covers()
	f.Deploy(app(map[string]o{"Z": and(deployable(ref), exporting("z", ref))}))
	f.Deploy(app(map[string]o{"A": deployable(importValue("z"))}))
	f.night(events.Repair, 0).covers("Z", "A")
	f.wroteNothing()
	f.digests(0)

	f.expose("A")
	f.night(events.Audit, 1)
	f.wroteNothing()
	f.digests(1, "Plaintext may remain (1)", "state.resources.R.", "stackrun runs show")

	f.expose("Z")
	run := f.night(events.Repair, 0)
	f.digests(2, "Scrubbed (2)", "--purge-history")
	if n, leases := f.copies(plain, "", false), rig.Must(f.Store.Leases(t.Context())); n != 0 || len(leases) != 2 || leases[id("A")].Busy() || leases[id("Z")].Busy() {
		t.Errorf("it left %d copies and the leases %+v", n, leases)
	}
	if runs := rig.Must(f.Engine.Runs(t.Context(), 0)); !slices.ContainsFunc(runs, func(r *events.Run) bool { return r.ID == run.ID }) {
		t.Errorf("the runs lack %s", run.ID)
	}
	f.night(events.Audit, 0)
	f.digests(2)
}

func TestANightSaysWhatItDidNotExamine(t *testing.T) {
	f := newOffice(t)
	const odd = "<!channel> *x*"
	f.adopt(odd, map[string]o{"Refused": uses(importValue("gone-" + ref))})
	f.adopt("shop", map[string]o{"Busy": uses(ref), "Brief": exporting("b", ref), "After": uses(importValue("b")), "Abandoned": uses(ref), "Foreign": uses(ref), "Fine": uses(ref), "Killed": uses(ref)})
	for _, stack := range []string{"Refused", "Busy", "Abandoned", "Foreign", "Fine", "Killed", "Unkept", "Unkept~Child"} {
		f.plant(stack, has(plain))
	}
	f.plant("Brief", exported("b", plain))
	f.plant("After", and(has(plain), o{"imports": []any{imported("Brief", "b")}}))
	f.write("cdkd/Old/state.json", and(has(plain), o{"version": 1, "region": "eu-west-1"}))
	f.write(f.Store.Beside(id("Foreign"), "lock.json"), o{"owner": "someone", "expiresAt": time.Now().Add(24 * time.Hour).UnixMilli()})
	f.lease("Busy", store.Holder{Run: "long"}, 24*time.Hour)
	f.lease("Brief", store.Holder{Run: "short"}, 24*time.Hour)
	f.lease("Abandoned", store.Holder{Run: "dead", Execution: strings.Replace(f.NightARN, "stateMachine", "execution", 1) + ":dead"}, -time.Minute)
	f.lease("NoStateYet", store.Holder{Run: "dead"}, -time.Minute)
	f.lease("Killed", store.Holder{Run: "20260101-030000-night-0000"}, -time.Minute)
	f.before = func(payload string) error {
		if strings.Contains(payload, `"tries":2`) {
			return f.Store.Release(t.Context(), id("Brief"), "short", store.Release{Closed: "short"})
		}
		return nil
	}

	run := f.night(events.Repair, 2).says("Examined 4 stacks").refused("Refused", "SCRUB_CROSS_STACK_READ_UNRESOLVED").
		refused("Busy", "SCRUB_STACK_BUSY", "run long").refused("Foreign", "SCRUB_STACK_BUSY", "cdkd").
		refused("Abandoned", "JOURNAL_ABANDONED", "run dead").refused("NoStateYet", "JOURNAL_ABANDONED").
		refused("Unkept", "SCRUB_NO_TEMPLATES").refused("Unkept~Child", "SCRUB_NO_TEMPLATES").refused("Old", "SCRUB_NO_TEMPLATES")
	for stack, want := range map[string]string{"Fine": ref, "After": ref, "Killed": ref, "Busy": plain, "Abandoned": plain, "Foreign": plain} {
		f.holds(stack, valuePath, want)
	}
	if lease := rig.Must(f.Store.Lease(t.Context(), id("Abandoned"))); lease.Journal != "dead" || run.of("Refused").App != odd {
		t.Errorf("the abandoned lease is %+v, and Refused belongs to %q", lease, run.of("Refused").App)
	}
	f.digests(1, "Not examined (8)", "JOURNAL_ABANDONED", "Scrubbed (4)")
}

func TestANightGivesWayToADeploy(t *testing.T) {
	f := newOffice(t)
	f.adopt("shop", map[string]o{"App": exporting("x", ref)})
	f.plant("App", exported("x", ref))
	f.plantIndex(o{"x": entry("App", plain)})
	var raced atomic.Bool
	f.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if strings.HasSuffix(c.Path, indexKey) && !raced.Swap(true) { // its state has been read
			f.plant("App", exported("x", "deployed"))
			f.plantIndex(o{"x": entry("App", "deployed")})
		}
		return next
	})
	f.night(events.Repair, 0).covers("App")
	f.wroteNothing()
}

func TestANightThatFailsEndsItsExecutionAsFailed(t *testing.T) {
	f := newOffice(t)
	for _, name := range []string{"A", "B"} {
		f.adopt(name, map[string]o{name: uses(ref)})
		f.plant(name, has(plain))
	}
	fails := func(mode events.NightMode, cause string) {
		t.Helper()
		if _, err := f.Night(t.Context(), mode); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("the execution ended with %v, want %s", err, cause)
		}
	}
	fails("fix", "USAGE_ERROR")
	f.slack.Fail(7, http.StatusInternalServerError)
	fails(events.Audit, "SLACK_FAILED")
	f.digests(0)

	f.before = func(payload string) error {
		if strings.Contains(payload, `"lane":1`) && strings.Contains(payload, `"step":"scrub"`) && !strings.Contains(payload, "digest") {
			return errors.New("out of memory")
		}
		return nil
	}
	fails(events.Repair, "NightFailed")
	f.holds("A", valuePath, ref)
	f.digests(1, "Not examined (1)", "RUN_INTERRUPTED")
}

func TestABigNightStaysInsideTheLimits(t *testing.T) {
	// Each slice does one stack, which is the most history that a night can make.
	f, apps, each := newOffice(t, func(o *local.Options) { o.Engine.Slice = time.Nanosecond }), 20, 3
	if rig.Soak {
		apps, each = 100, 10
	}
	index := o{}
	for a := range apps {
		templates := map[string]o{}
		for i := range each {
			name, v, fields := fmt.Sprintf("App%dStack%d", a, each-i), any(ref), has(plain)
			if producer := fmt.Sprintf("App%dStack%d", a, each-i+1); i > 0 {
				v, fields["imports"] = importValue(producer), []any{imported(producer, producer)}
			}
			templates[name], index[name] = and(uses(v), exporting(name, v)), entry(name, ref)
			if i == 0 {
				index[name] = entry(name, plain)
			}
			f.plant(name, and(fields, exported(name, plain)))
		}
		f.adopt(fmt.Sprint("app-", a), templates)
	}
	f.plantIndex(index)

	run := f.night(events.Repair, 0).says(fmt.Sprintf("Examined %d stacks", apps*each))
	execution := f.States.Execution(run.Execution)
	t.Logf("%d stacks in %d apps: %d events, largest payload %d bytes", apps*each, apps, execution.Events(), execution.LargestPayload())
	if execution.Events() > 110*apps || execution.LargestPayload() > 100*apps+1000 || execution.Status() != statemachine.Succeeded {
		t.Errorf("the execution is %s", execution.Status())
	}
	if n := f.copies(plain, "", false); n != 0 || strings.Count(strings.Join(execution.Path(), " "), "AfterSlice") < apps*each {
		t.Errorf("it left %d copies, by the path %v", n, execution.Path())
	}
	f.digests(1, fmt.Sprintf("Scrubbed (%d)", apps*each))
}
