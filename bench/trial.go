package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

const (
	// trustedKey lets the benchmark's own calls past the model.
	trustedKey = "bench"
	// rest comes before each phase. The model's buckets fill in it, and IAM's lags end.
	rest = 15 * time.Second
	// headStart is how long after its first call a run has to itself before the next one starts.
	// It outlasts either tool's opening burst, which would otherwise queue the next run's calls at moto.
	headStart = 5 * time.Second
)

var realisticPhases = []phase{firstDeploy, destroy}

// trial is one tool's deploy and destroy of a shape on the realistic model, in an account of its own.
type trial struct {
	tool     tool
	shape    shape
	seed     uint64
	outcomes map[phase]outcome // a phase after a failed one has none

	account *account
	proxy   *proxy
	before  census
}

type outcome struct {
	wall   time.Duration
	calls  int
	failed bool
	floor  floor
}

// runTrials runs them side by side, since they mostly wait. Only starting a tool and counting an account take turns.
func (b benchmark) runTrials(ctx context.Context) (trials []*trial, _ error) {
	if err := b.moto.reset(ctx); err != nil {
		return nil, err
	}
	for _, name := range b.shapesOf(realistic) {
		for _, seed := range b.seeds {
			// cdkd names a bucket after its stack alone, and moto's accounts share those names as AWS's do.
			s, err := writeShape(name, fmt.Sprint(seed), filepath.Join(b.folder, string(realistic)))
			if err != nil {
				return nil, err
			}
			for _, t := range b.tools {
				trials = append(trials, &trial{tool: t, shape: s, seed: seed, outcomes: map[phase]outcome{}})
			}
		}
	}
	log.Printf("preparing %d accounts", len(trials))
	for i, t := range trials {
		stop, err := b.prepare(ctx, t, fmt.Sprint(100000000001+i))
		if err != nil {
			return nil, fmt.Errorf("preparing %s: %w", t, err)
		}
		defer stop()
	}
	// Those with a network take longest, so they go first.
	queue := slices.Clone(trials)
	slices.SortStableFunc(queue, func(a, b *trial) int {
		return cmp.Compare(b.shape.holds["AWS::EC2::VPC"], a.shape.holds["AWS::EC2::VPC"])
	})
	var turn sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for i, t := range queue {
		group.Go(func() error {
			pause(ctx, time.Duration(i)*10*time.Millisecond) // so that they line up in this order
			if err := b.play(ctx, t, &turn); err != nil {
				return fmt.Errorf("%s: %w", t, err)
			}
			return nil
		})
	}
	return trials, group.Wait()
}

func (t *trial) String() string {
	return fmt.Sprintf("%s on %s with seed %d", t.tool.name, t.shape.name, t.seed)
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// prepare starts what `stackrun local --realistic --simulate --backend` serves, with a proxy before it.
// The bootstrap is trusted, so that it draws nothing.
func (b benchmark) prepare(ctx context.Context, t *trial, accountID string) (stop func(), err error) {
	box, err := sandbox.Start(sandbox.Options{Backend: b.moto.url.String(), Simulate: true, Realistic: &sandbox.Realism{Seed: t.seed, Trusted: []string{trustedKey}}})
	if err != nil {
		return nil, err
	}
	target, _ := url.Parse(box.URL()) // it listens there
	t.account, t.proxy = openAccount(box.URL(), accountID, trustedKey), startProxy(route{target: target, latency: b.latency, describesTypes: true})
	stop = func() { t.proxy.Close(); _ = box.Close() } // nothing in it is kept
	if t.before, err = t.account.prepare(ctx, t.tool.at(box.URL(), sandbox.KeyIn(accountID, trustedKey))); err != nil {
		stop()
		return nil, err
	}
	t.tool = t.tool.at(t.proxy.URL, accountID)
	return stop, nil
}

// play gives an error only if the benchmark itself fails. A run that fails, or leaves the account wrong, is an outcome.
func (b benchmark) play(ctx context.Context, t *trial, turn *sync.Mutex) error {
	var physicalIDs map[string]string
	for _, ph := range realisticPhases {
		args, want := []string{"deploy", "--app", t.shape.original, "--yes"}, t.shape.holds
		if ph == destroy {
			args[0], want = "destroy", nil
			pause(ctx, rest)
		}
		if t.tool.name == ours && b.trace {
			args = append(args, "--json")
		}
		if err := t.account.startRecord(ctx, t.shape); err != nil {
			return err
		}
		cost, output, seen, failure := t.runInTurn(ctx, turn, args)
		turn.Lock()
		if failure == nil {
			failure = t.account.check(ctx, t.before.plus(want))
		}
		turn.Unlock()
		drawn, err := t.account.askModel(ctx, http.MethodGet, nil)
		if err == nil && failure == nil && ph == firstDeploy {
			physicalIDs, err = t.account.physicalIDs(ctx, t.tool, t.shape)
		}
		o := outcome{wall: cost.wall, calls: len(seen.calls), failed: failure != nil}
		if err == nil && failure == nil {
			o.floor, err = floorOf(t.shape.resources, ph, b.latency, drawn, physicalIDs)
		}
		if err != nil {
			return err
		}
		t.outcomes[ph] = o

		var report strings.Builder // one write, so that trials do not mix their lines
		fmt.Fprintf(&report, "%-8s %-10s seed %d %-12s %6.2f s %5d calls", t.tool.name, t.shape.name, t.seed, ph, o.wall.Seconds(), o.calls)
		if o.failed {
			fmt.Fprintf(&report, "  FAILED: %v\n", failure)
		} else {
			fmt.Fprintf(&report, "  floor %6.2f s\n", o.floor.total.Seconds())
		}
		if b.trace {
			o.floor.print(&report, finishes(output, seen.started))
			seen.print(&report, o.wall)
		}
		log.Print(report.String())
		if o.failed {
			break
		}
	}
	return nil
}

// runInTurn keeps the turn while the tool starts, which is when it needs the processor.
func (t *trial) runInTurn(ctx context.Context, turn *sync.Mutex, args []string) (cost sample, output string, seen timeline, err error) {
	turn.Lock()
	running, ended := context.WithCancel(ctx)
	defer ended()
	t.proxy.begin()
	go func() {
		defer turn.Unlock()
		for running.Err() == nil && len(t.proxy.end().calls) == 0 {
			pause(running, 50*time.Millisecond)
		}
		pause(running, headStart)
	}()
	cost, output, err = t.tool.run(ctx, args...)
	return cost, output, t.proxy.end(), err
}

// finishes reads from stackrun's JSON output when it finished each resource. Any other output has none.
func finishes(output string, started time.Time) map[string]time.Duration {
	var run events.Run
	_ = json.Unmarshal([]byte(output), &run)
	times := map[string]time.Duration{}
	for _, operation := range run.Operations {
		times[operation.LogicalID] = operation.Ended.Sub(started)
	}
	return times
}

// print lists the critical path. Beside the last stretch that leads to each resource is when the run really finished that.
func (f floor) print(w io.Writer, finished map[string]time.Duration) {
	if len(f.path) > 0 {
		_, _ = fmt.Fprintf(w, "%8s %8s %8s  the floor's critical path\n", "takes", "floor", "finished")
	}
	for i, s := range f.path {
		var really string
		at, known := finished[s.next]
		if isLast := i == len(f.path)-1 || f.path[i+1].next != s.next; known && isLast {
			really = seconds(at)
		}
		what := s.why
		if s.resource != s.next {
			what += ", from " + s.resource
		}
		_, _ = fmt.Fprintf(w, "%8s %8s %8s  %s: %s\n", seconds(s.lasts), seconds(s.ends), really, cmp.Or(s.next, "the end"), what)
	}
}
