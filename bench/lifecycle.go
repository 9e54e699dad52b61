package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"time"
)

type phase string

const (
	firstDeploy phase = "first deploy"
	noChange    phase = "no change"
	update      phase = "update"
	destroy     phase = "destroy"
)

var phases = []phase{firstDeploy, noChange, update, destroy}

// sample is what one run of a tool cost.
type sample struct {
	wall, span, cpu time.Duration
	calls           int
	peak            int64 // bytes
}

// measure runs every round, one run at a time.
func (r *results) measure(ctx context.Context, m *moto) error {
	p := startProxy(route{target: m.url, latency: r.latency, limit: r.limit})
	defer p.Close()
	for round := range r.rounds {
		tools := slices.Clone(r.tools)
		if round%2 == 1 { // neither always has the machine as the other left it
			slices.Reverse(tools)
		}
		for _, s := range r.shapes {
			for _, t := range tools {
				if err := r.lifecycle(ctx, m, p, t.at(p.URL, m.id), s); err != nil {
					return fmt.Errorf("%s on %s: %w", t.name, s.name, err)
				}
			}
		}
	}
	return nil
}

// lifecycle takes a shape through every phase in an empty account. A run counts only if
// the account then holds what it should.
func (r *results) lifecycle(ctx context.Context, m *moto, p *proxy, t tool, s shape) error {
	if err := m.reset(ctx); err != nil {
		return err
	}
	before, err := m.prepare(ctx, t)
	if err != nil {
		return err
	}
	for _, ph := range phases {
		args, want := []string{"deploy", "--app", s.original}, s.holds
		switch ph {
		case update:
			args, want = []string{"deploy", "--app", s.edited}, s.holds.plus(census{editedQueues: 1})
			delete(want, queuePolicyType) // moto forgets it when any other attribute is set
		case destroy:
			args, want = []string{"destroy", "--app", s.edited}, nil
		}
		p.begin()
		cost, _, err := t.run(ctx, append(args, "--yes")...)
		seen := p.end()
		cost.span, cost.calls = seen.span(), len(seen.calls)
		log.Printf("%-8s %-10s %-12s %6.2f s %5d calls", t.name, s.name, ph, cost.wall.Seconds(), cost.calls)
		if r.trace {
			seen.print(os.Stderr, cost.wall)
		}
		if err != nil {
			return err
		}
		if err := m.check(ctx, before.plus(want)); err != nil {
			return fmt.Errorf("after the %s: %w", ph, err)
		}
		at := cell{t.name, s.name, ph}
		r.samples[at] = append(r.samples[at], cost)
	}
	return nil
}
