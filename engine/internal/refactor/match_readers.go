package refactor

import (
	"slices"

	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// This file tells look-alikes apart by what reads them. The roles of two functions are the same, but each function's
// record has the ARN of one. Only readers in the look-alike's own stack are asked.

// maxTrials bounds how often one reader is evaluated again.
const maxTrials = 64

// settleByReaders settles each look-alike on which its readers agree.
func (m *matcher) settleByReaders(p *pass) (learnt bool) {
	recordFor, targetFor := map[*target]*record{}, map[*record]*target{}
	disputed := map[*group]bool{}
	for reader, was := range m.readersOfLookAlikes(p) {
		for t, r := range m.testimony(reader, was) {
			if recordFor[t] != nil && recordFor[t] != r || targetFor[r] != nil && targetFor[r] != t {
				disputed[t.group] = true
			}
			recordFor[t], targetFor[r] = r, t
		}
	}
	for t, r := range recordFor {
		if !disputed[t.group] {
			m.settle(t.at, r)
			learnt = true
		}
	}
	return learnt
}

// lookAlikes lists what a target reads that may be one of several records. One that would displace a record, or that
// moves only when it is mapped, is left out.
func (m *matcher) lookAlikes(reader *target) []*target {
	var all []*target
	for _, logicalID := range reader.reads {
		t := reader.scope.target(logicalID)
		if t != nil && t.group != nil && t.record == nil && !t.onlyResembles() && m.atHome[t.at] == nil {
			all = append(all, t)
		}
	}
	return all
}

// readersOfLookAlikes gives each such reader's record: the one that it has, or else the only one that fits what is known of it.
func (m *matcher) readersOfLookAlikes(p *pass) map[*target]*record {
	found, claims := map[*target]*record{}, map[*record]int{}
	search := partialSearch{m: m, pass: p, byGaps: map[likeness]map[likeness][]*record{}}
	for _, t := range p.targets {
		if len(m.lookAlikes(t)) == 0 {
			continue
		}
		if t.record != nil {
			found[t] = t.record
		} else if fitting := search.find(t); len(fitting) == 1 {
			found[t] = fitting[0]
		}
		claims[found[t]]++
	}
	for t, r := range found {
		if claims[r] > 1 {
			delete(found, t)
		}
	}
	return found
}

// testimony tries, for each look-alike that a reader reads, the candidates that its record depended on.
func (m *matcher) testimony(reader *target, was *record) map[*target]*record {
	said, trials := map[*target]*record{}, 0
	for _, t := range m.lookAlikes(reader) {
		var fitting []*record
		for _, logicalID := range was.Dependencies {
			r := m.stored[plan.Owner{Stack: was.at.Stack, LogicalID: logicalID}]
			if r == nil || !reader.scope.pass.isCandidate(r, t.group) {
				continue
			}
			if trials++; trials > maxTrials {
				return said
			}
			if reader.fitsWith(t, r, was) {
				fitting = append(fitting, r)
			}
		}
		if len(fitting) == 1 {
			said[t] = fitting[0]
		}
	}
	return said
}

// isCandidate reports whether a record is in a group, and has left its template.
func (p *pass) isCandidate(r *record, g *group) bool {
	return r.Type == g.like.typ && g.like.evidence <= r.weakest && p.declared[r.home] == nil &&
		slices.Contains(likenesses(r.at.Stack.Region, r.Record), g.like)
}

// fitsWith reports whether taking a look-alike for a record fills some of the target's gaps, and only with what it was.
func (t *target) fitsWith(lookAlike *target, r, was *record) bool {
	lookAlike.record = r
	props, err := t.scope.unit.Properties(t.at.LogicalID)
	lookAlike.record = nil
	filled := slices.DeleteFunc(value.Keys(props), func(key string) bool {
		before := t.want.Properties[key]
		return digest(props[key], props[key]) == digest(before, before)
	})
	differs := func(key string) bool {
		return digest(props[key], props[key]) != digest(was.Properties[key], props[key])
	}
	return err == nil && len(filled) > 0 && !slices.ContainsFunc(filled, differs)
}

// partialSearch finds the records that have left their templates, and equal a target wherever that is known.
type partialSearch struct {
	m    *matcher
	pass *pass
	// byGaps has an index of the records for each pattern of unknown values.
	byGaps map[likeness]map[likeness][]*record
}

// maxPatterns bounds how often the records are indexed.
const maxPatterns = 64

func (s partialSearch) find(t *target) []*record {
	props, _ := withoutPathTag(t.want)
	like := func(v any) likeness {
		return likeness{region: t.at.Stack.Region, typ: t.want.Type, sum: digest(v, props)}
	}
	var pointers []string
	value.MapAt(props, "", func(pointer string, leaf any) any {
		if !value.Known(leaf) {
			pointers = append(pointers, pointer)
		}
		return nil
	})
	slices.Sort(pointers)
	gaps := like(value.JSON(pointers))
	if s.byGaps[gaps] == nil && len(s.byGaps) < maxPatterns {
		index := map[likeness][]*record{}
		for _, r := range s.m.records {
			hasLeft := r.weakest != byNothing && s.pass.declared[r.home] == nil
			if hasLeft && r.Type == t.want.Type && r.at.Stack.Region == t.at.Stack.Region {
				recorded, _ := withoutPathTag(r.Record)
				key := like(recorded)
				index[key] = append(index[key], r)
			}
		}
		s.byGaps[gaps] = index
	}
	return s.byGaps[gaps][like(props)]
}
