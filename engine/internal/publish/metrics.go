package publish

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/report"
	"github.com/stackrun/stackrun/events"
)

// Metrics are log lines in CloudWatch's embedded metric format, so they need no call and no right.
const (
	runsEnded   = "RunsEnded"
	nightsEnded = "NightsEnded"
	eventsLost  = "EventsLost"
	// statusDimension is the only one. An app or a stack would make a metric, and a charge, of each.
	statusDimension = "Status"
)

type metric struct {
	name  string
	value int
}

// driftMetrics has zeros too, by which an alarm clears.
func driftMetrics(d *events.NightDrift) []metric {
	if d == nil {
		return nil
	}
	widening := 0
	for _, s := range d.Stacks {
		for _, r := range s.Drifted {
			if report.WidensAccess(r) {
				widening++
			}
		}
	}
	t := d.Totals
	return []metric{
		{"DriftNew", t.New}, {"DriftOpen", t.New + t.Still}, {"DriftWideningAccess", widening},
		{"DriftUnchecked", t.Unchecked + t.UncheckedStacks + len(d.Unlisted)},
	}
}

// metadata is the format's member "_aws". It says which members of the line are metrics.
type metadata struct {
	Timestamp         int64
	CloudWatchMetrics []directive
}

type directive struct {
	Namespace  string
	Dimensions [][]string
	Metrics    []definition
}

type definition struct{ Name, Unit string }

func (p Publisher) count(ctx context.Context, run *events.Run, o outcome, lost int) {
	if p.inst.Metrics == nil {
		return
	}
	meta := metadata{Timestamp: p.inst.Now().UnixMilli()}
	members := []any{"run", run.ID, statusDimension, string(run.Status)}
	add := func(dimensions []string, metrics ...metric) {
		d := directive{Namespace: "stackrun/" + p.inst.PipelineName(), Dimensions: [][]string{dimensions}}
		for _, m := range metrics {
			d.Metrics, members = append(d.Metrics, definition{m.name, "Count"}), append(members, m.name, m.value)
		}
		meta.CloudWatchMetrics = append(meta.CloudWatchMetrics, d)
	}
	add([]string{statusDimension}, metric{o.ended, 1})
	add([]string{}, append(o.drift, metric{eventsLost, lost})...)
	p.inst.Metrics.InfoContext(ctx, "counted", append(members, "_aws", meta)...)
}
