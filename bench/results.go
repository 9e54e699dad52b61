package main

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"
)

// overhead is the round trips that the floor allows for setting up and finishing.
const overhead = 12

type cell struct {
	tool, shape string
	phase       phase
}

// results are those of moto alone, which provisions at once.
type results struct {
	options
	tools   []tool
	shapes  []shape
	samples map[cell][]sample
}

// median takes the median of each figure by itself.
func (r *results) median(tool, shape string, ph phase) sample {
	all := r.samples[cell{tool, shape, ph}]
	return sample{
		wall:  median(all, func(s sample) time.Duration { return s.wall }),
		span:  median(all, func(s sample) time.Duration { return s.span }),
		cpu:   median(all, func(s sample) time.Duration { return s.cpu }),
		calls: median(all, func(s sample) int { return s.calls }),
		peak:  median(all, func(s sample) int64 { return s.peak }),
	}
}

func median[T ~int | ~int64](samples []sample, figure func(sample) T) T {
	all := make([]T, len(samples))
	for i, s := range samples {
		all[i] = figure(s)
	}
	slices.Sort(all)
	return (all[(len(all)-1)/2] + all[len(all)/2]) / 2
}

// floor allows one call for each resource of the longest chain that a phase changes. It is
// zero for a phase that changes none.
func (r *results) floor(s shape, ph phase) time.Duration {
	switch ph {
	case noChange:
		return 0
	case update:
		return (1 + overhead) * r.latency
	}
	return time.Duration(s.depth+overhead) * r.latency
}

func (r *results) markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Medians of %d, with %s added to each call, on %s/%s with %d cores.", r.rounds, r.latency, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if len(r.tools) > 1 {
		fmt.Fprintf(&b, " Each cell has %s's figure, then that of %s %s.", ours, theirs, r.tools[1].version)
	}
	b.WriteString("\n\n| Shape | Phase | Wall, s | API span, s | Floor, s | Calls | CPU, s | Peak memory, MB |\n| --- | --- |" + strings.Repeat(" ---: |", 6) + "\n")
	for _, s := range r.shapes {
		label := fmt.Sprintf("`%s` (%d)", s.name, len(s.resources))
		for _, ph := range phases {
			var wall, span, calls, cpu, peak []string
			for _, t := range r.tools {
				m := r.median(t.name, s.name, ph)
				wall, span, cpu = append(wall, seconds(m.wall)), append(span, seconds(m.span)), append(cpu, seconds(m.cpu))
				calls, peak = append(calls, fmt.Sprint(m.calls)), append(peak, fmt.Sprint(m.peak/1e6))
			}
			floor := []string{""}
			if r.floor(s, ph) > 0 {
				floor[0] = seconds(r.floor(s, ph))
			}
			fmt.Fprintf(&b, "| %s | %s |", label, ph)
			for _, figures := range [][]string{wall, span, floor, calls, cpu, peak} {
				fmt.Fprintf(&b, " %s |", strings.Join(figures, " / "))
			}
			b.WriteString("\n")
			label = ""
		}
	}
	return b.String() + r.verdicts()
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f", d.Seconds()) }

// throttledMarkdown sets each run beside what the limit allows: one call for each resource of the commonest type.
func (r *results) throttledMarkdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Medians of %d for %s alone, with each operation throttled to %d calls a second and %s added to each call.\n\n", r.rounds, ours, r.limit, r.latency)
	b.WriteString("| Shape | Phase | Wall, s | The limit allows, s | Calls | Ratio (target) |\n| --- | --- |" + strings.Repeat(" ---: |", 4) + "\n")
	for _, s := range r.shapes {
		allowed := route{latency: r.latency, limit: r.limit}.allows(slices.Max(slices.Collect(maps.Values(s.holds))))
		for _, ph := range []phase{firstDeploy, destroy} {
			m := r.median(ours, s.name, ph)
			ratio := m.wall.Seconds() / allowed.Seconds()
			fmt.Fprintf(&b, "| `%s` (%d) | %s | %s | %s | %d | %s |\n", s.name, len(s.resources), ph, seconds(m.wall), seconds(allowed), m.calls,
				verdict(ratio, "≤", nearLimit, ratio <= nearLimit))
		}
	}
	return b.String()
}
