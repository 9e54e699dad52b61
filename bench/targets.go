package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// target is how many times smaller than the peer's one of stackrun's figures should be.
type target struct {
	what   string
	phases []phase
	figure func(sample) float64
	times  map[string]float64 // by shape
}

func everywhere(times float64) map[string]float64 {
	return map[string]float64{"wide": times, "serverless": times, "chain": times, "wide500": times}
}

func wall(s sample) float64 { return s.wall.Seconds() }

var (
	targets = []target{
		{"First deploy, wall time", []phase{firstDeploy}, wall, map[string]float64{"wide": 5, "serverless": 3, "chain": 2, "wide500": 4}},
		{"Destroy, wall time", []phase{destroy}, wall, map[string]float64{"wide": 5, "serverless": 3, "chain": 3, "wide500": 4}},
		{"No change, wall time", []phase{noChange}, wall, everywhere(8)},
		{"API span, the worse of first deploy and destroy", []phase{firstDeploy, destroy}, func(s sample) float64 { return s.span.Seconds() }, everywhere(1)},
		{"First deploy, calls", []phase{firstDeploy}, func(s sample) float64 { return float64(s.calls) }, map[string]float64{"wide": 3, "wide500": 3}},
		{"Peak memory, the worst phase", phases, func(s sample) float64 { return float64(s.peak) }, everywhere(4)},
	}
	// nearFloor is the most that a first deploy's wall time should be, in floors.
	nearFloor = map[string]float64{"chain": 1.5}
)

// nearLimit is the most that a throttled run should take, in the times that the limit allows.
const nearLimit = 1.3

// nearModel is the most that a run on the realistic model should take.
func nearModel(floor time.Duration) time.Duration { return floor + floor/10 + 1500*time.Millisecond }

// verdicts is the table of ratios, each with its target if it has one.
func (r *results) verdicts() string {
	var b strings.Builder
	row := func(label string, text func(shape) string) {
		b.WriteString("\n| " + label + " |")
		for _, s := range r.shapes {
			b.WriteString(" " + text(s) + " |")
		}
	}
	row("Ratio (target)", func(s shape) string { return "`" + s.name + "`" })
	row("---", func(shape) string { return "---:" })
	for _, t := range targets {
		if len(r.tools) == 1 {
			break
		}
		row(t.what+": "+theirs+" ÷ "+ours, func(s shape) string {
			var ratios []float64
			for _, ph := range t.phases {
				ratios = append(ratios, t.figure(r.median(theirs, s.name, ph))/t.figure(r.median(ours, s.name, ph)))
			}
			worst := slices.Min(ratios)
			return verdict(worst, "≥", t.times[s.name], worst >= t.times[s.name])
		})
	}
	if r.latency > 0 {
		row("First deploy, wall time: "+ours+" ÷ floor", func(s shape) string {
			ratio := wall(r.median(ours, s.name, firstDeploy)) / r.floor(s, firstDeploy).Seconds()
			return verdict(ratio, "≤", nearFloor[s.name], ratio <= nearFloor[s.name])
		})
	}
	return b.String() + "\n"
}

func verdict(ratio float64, relation string, goal float64, met bool) string {
	switch {
	case goal == 0:
		return fmt.Sprintf("%.1f", ratio)
	case met:
		return fmt.Sprintf("%.1f (%s %g)", ratio, relation, goal)
	}
	return fmt.Sprintf("**%.2f (misses %s %g)**", ratio, relation, goal)
}
