package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
)

// realisticMarkdown has a row for each shape, seed and phase. The trials of a row follow each other, stackrun's first.
func (b benchmark) realisticMarkdown(trials []*trial) string {
	var page strings.Builder
	fmt.Fprintf(&page, "These times come from a model of AWS, not from AWS. Single runs, side by side, with %s added to each call, on %s/%s with %d cores.",
		b.latency, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	columns := []string{"Seed", "Wall, s", "Floor, s", "Calls", "Over the floor, s (target)", "Custom resources on the critical path"}
	if len(b.tools) > 1 {
		fmt.Fprintf(&page, " A cell with two figures has %s's, then that of %s %s.", ours, theirs, b.tools[1].version)
		columns = append(columns, theirs+" ÷ "+ours+" (target)")
	}
	fmt.Fprintf(&page, "\n\n| Shape | Phase | %s |\n| --- | --- |%s\n", strings.Join(columns, " | "), strings.Repeat(" ---: |", len(columns)))
	runs, failures := map[string]int{}, map[string]int{}
	early := false
	for row := range slices.Chunk(trials, len(b.tools)) {
		for _, ph := range realisticPhases {
			var wall, floor, calls []string
			for _, t := range row {
				o, ran := t.outcomes[ph]
				figures := [3]string{seconds(o.wall), seconds(o.floor.total), fmt.Sprint(o.calls)}
				switch {
				case !ran:
					figures = [3]string{"not run", "–", "–"}
				case o.failed:
					figures[0], figures[1] = "**failed** after "+figures[0], "–"
					failures[t.tool.name]++
				case o.wall < o.floor.total:
					figures[0], early = figures[0]+" †", true
				}
				if ran {
					runs[t.tool.name]++
				}
				wall, floor, calls = append(wall, figures[0]), append(floor, figures[1]), append(calls, figures[2])
			}
			cells := []string{
				fmt.Sprintf("`%s` (%d)", row[0].shape.name, len(row[0].shape.resources)), string(ph), fmt.Sprint(row[0].seed),
				strings.Join(wall, " / "), strings.Join(floor, " / "), strings.Join(calls, " / "),
			}
			fmt.Fprintf(&page, "| %s |\n", strings.Join(append(cells, realisticVerdicts(row, ph)...), " | "))
		}
	}
	if early {
		page.WriteString("\n† Below its floor: the run left out a wait or an order that the floor keeps.\n")
	}
	page.WriteString("\nFailed runs:")
	for _, t := range b.tools {
		fmt.Fprintf(&page, " %s, %d of %d.", t.name, failures[t.name], runs[t.name])
	}
	return page.String() + " The model leaves new resources unseen far more often than AWS does, so a failure here need not happen there.\n"
}

func (t *trial) succeeded(ph phase) (_ outcome, ok bool) {
	o, ran := t.outcomes[ph]
	return o, ran && !o.failed
}

func realisticVerdicts(row []*trial, ph phase) []string {
	cells := []string{"**misses**", "–", "**misses**"}[:len(row)+1]
	o, ok := row[0].succeeded(ph)
	if !ok {
		return cells
	}
	over, allowed := o.wall-o.floor.total, nearModel(o.floor.total)-o.floor.total
	cells[0] = fmt.Sprintf("%s (≤ %s)", seconds(over), seconds(allowed))
	if over > allowed {
		cells[0] = fmt.Sprintf("**%s (misses ≤ %s)**", seconds(over), seconds(allowed))
	}
	cells[1] = fmt.Sprintf("%.0f%%", 100*o.floor.custom.Seconds()/o.floor.total.Seconds())
	if o.floor.customEnds > 0 {
		cells[1] += ", done by " + seconds(o.floor.customEnds) + " s"
	}
	if len(row) > 1 {
		cells[2] = "–"
		if peer, ok := row[1].succeeded(ph); ok {
			ratio := peer.wall.Seconds() / o.wall.Seconds()
			cells[2] = verdict(ratio, "≥", 1, ratio >= 1)
		}
	}
	return cells
}
