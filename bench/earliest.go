package main

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// moment is when the model admits a call, or when a resource is complete.
type moment struct {
	resource string
	label    string // empty unless it is a call
	after    []edge
	afterAny [][]edge // one edge of each list is enough
	limits   []*limit

	// What earliest found:
	found  bool
	at     time.Duration
	cause  edge
	behind map[*moment]time.Duration // the least time from each moment that must come first, and from itself
}

// edge says that a moment comes at least so long after another.
type edge struct {
	from *moment
	lag  time.Duration
	why  string
}

// limit is a token bucket, or the turns at one resource.
type limit struct {
	name  string
	calls []*moment
	// spread is the least time between the first and the last of any n calls.
	spread func(n int) time.Duration
}

func (l *limit) add(call *moment) {
	l.calls, call.limits = append(l.calls, call), append(call.limits, l)
}

// earliest is a time before which the moment cannot come, in whatever order calls are sent. It builds no schedule,
// since a better one might exist.
func (m *moment) earliest() time.Duration {
	if m.found {
		return m.at
	}
	m.found, m.behind = true, map[*moment]time.Duration{m: 0}
	for _, e := range m.after {
		m.follow(e)
		for earlier, lag := range e.from.behind {
			m.behind[earlier] = max(m.behind[earlier], lag+e.lag)
		}
	}
	for _, edges := range m.afterAny {
		m.follow(slices.MinFunc(edges, func(a, b edge) int { return cmp.Compare(a.end(), b.end()) }))
	}
	limits := map[string]*limit{}
	for earlier := range m.behind {
		for _, l := range earlier.limits {
			limits[l.name] = l
		}
	}
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		m.follow(m.queueAt(limits[name]))
	}
	return m.at
}

func (e edge) end() time.Duration { return e.from.earliest() + e.lag }

func (m *moment) follow(e edge) {
	if e.from != m && e.end() > m.at {
		m.at, m.cause = e.end(), e
	}
}

// queueAt finds the longest wait that a limit forces. Take any n of its calls that come before the moment. None is
// admitted before the earliest of them could be, the last is a spread later, and the least of their lags is still to go.
func (m *moment) queueAt(l *limit) edge {
	calls := slices.DeleteFunc(slices.Clone(l.calls), func(call *moment) bool { _, before := m.behind[call]; return !before })
	slices.SortStableFunc(calls, func(a, b *moment) int { return cmp.Compare(b.at, a.at) })
	lags := map[time.Duration]bool{}
	for _, call := range calls {
		lags[m.behind[call]] = true
	}
	longest := edge{from: m}
	for _, lag := range slices.Sorted(maps.Keys(lags)) {
		n := 0
		for _, first := range calls {
			if m.behind[first] < lag {
				continue
			}
			n++
			if e := (edge{first, l.spread(n) + lag, l.name}); e.end() > longest.end() {
				longest = e
			}
		}
	}
	return longest
}
