package scrub

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// index is a region's exports index as plain JSON, so that a rewrite keeps all else in it.
type index struct {
	damaged   []byte // the file, if it is no JSON
	document  value.Object
	exports   value.Object
	published map[string][]string // names, by producer
}

func parseIndex(data []byte) *index {
	x := &index{published: map[string][]string{}}
	if value.Decode(data, &x.document) != nil {
		x.damaged = data
	}
	x.exports, _ = x.document["exports"].(value.Object)
	for _, name := range value.Keys(x.exports) {
		producer, _ := value.Get(x.exports, name, "producerStack").(string)
		x.published[producer] = append(x.published[producer], name)
	}
	return x
}

func (x *index) valueOf(export string) any { return value.Get(x.exports, export, "value") }

// indexCheck is how the entries of one stack compare with its outputs.
type indexCheck struct {
	findings  []events.Finding
	repairs   value.Object
	unmatched int // entries with no output
}

func (u *unit) compareIndex(x *index) indexCheck {
	c := indexCheck{repairs: value.Object{}}
	unrepairable := func(place, why, next string) {
		c.findings = append(c.findings, events.Finding{Kind: events.InIndex, Place: place, Message: why, Next: next})
	}
	if u.secrets.in(string(x.damaged)) {
		unrepairable(u.Store.IndexKey(u.id.Region), "the index is damaged, and holds a secret",
			"Delete it; the next deploy builds it again.")
	}
	for _, name := range x.published[u.id.Name] {
		entry, place := x.valueOf(name), "index."+name
		output, has := u.after.Outputs[u.after.ExportKey(name)]
		switch {
		case has && value.Equal(entry, output):
			continue
		case has && value.HasSecret(output):
			c.repairs[name] = output
			c.findings = append(c.findings, events.Finding{Kind: events.InIndex, Place: place, Repairable: true})
		case u.secrets.within(entry) || !has && u.secrets.in(name):
			unrepairable(place, "the entry holds a secret, and the stack has no such output to copy",
				"Deploy "+u.id.Root().Name+", which replaces its entries.")
		case !has:
			c.unmatched++
		}
	}
	return c
}

// checkIndex has the entries that a stack publishes say what its outputs say.
func (u *unit) checkIndex(r *result) error {
	var c indexCheck
	if x := u.indexes[u.id.Region]; x != nil {
		c = u.compareIndex(x)
	}
	var err, leaseErr error
	unread := u.indexes[u.id.Region] == nil
	if unread || len(c.findings) > 0 {
		err = u.Store.Amend(u.ctx, u.Store.IndexKey(u.id.Region), func(data []byte) ([]byte, error) {
			x := parseIndex(data)
			u.indexes[u.id.Region] = x
			c = u.compareIndex(x)
			if len(c.repairs) == 0 || u.Mode != Write {
				return nil, nil
			}
			leaseErr = u.Hold(u.id.Root())
			if leaseErr != nil {
				return nil, leaseErr
			}
			for name, output := range c.repairs {
				x.exports[name].(value.Object)["value"] = output // only an object names a producer
			}
			return json.MarshalIndent(x.document, "", "  ")
		})
	}
	if leaseErr != nil {
		return leaseErr
	}
	if err != nil {
		delete(u.indexes, u.id.Region)
		problem := fault.New(fault.ScrubExportIndexIncomplete,
			"Allow s3:GetObject and s3:PutObject on "+u.Store.Prefix+"/_index/ in the state bucket, and scrub again.",
			"its entries in the exports index were not put right: %v", err)
		r.Errors = append(r.Errors, fault.At(problem, "", u.id.Name, "")...)
	}
	for _, f := range c.findings {
		f.Repaired = f.Repairable && u.Mode == Write && err == nil
		r.Findings = append(r.Findings, f)
	}
	if c.unmatched > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf(
			"Entries in the exports index for which the stack has no output: %d. Deploy %s to replace them.",
			c.unmatched, u.id.Root().Name))
	}
	return nil
}

// noteOthers tells of entries that hold a known secret and belong to stacks outside the run.
func (s *Scrubber) noteOthers(selected []state.ID) {
	chosen := map[state.ID]bool{}
	for _, id := range selected {
		chosen[id] = true
	}
	for _, region := range value.Keys(s.indexes) {
		x, known := s.indexes[region], s.secretsIn(region)
		for _, name := range value.Keys(x.published) {
			if chosen[state.ID{Name: name, Region: region}.Root()] {
				continue
			}
			holds := func(all secrets) bool {
				return slices.ContainsFunc(x.published[name], func(export string) bool { return all.within(x.valueOf(export)) })
			}
			if holds(known) {
				r := s.firstResult(region, holds)
				r.Notes = append(r.Notes, "The exports index holds one of its secrets for "+name+
					", which was not scrubbed in this run and may belong to another app.")
			}
		}
	}
}

// secretsIn gathers the secrets of a region's examined stacks.
func (s *Scrubber) secretsIn(region string) secrets {
	var all secrets
	seen := map[string]bool{}
	for _, r := range s.results {
		for _, one := range r.secrets {
			if r.Region == region && !seen[one.plain] {
				all = append(all, one)
				seen[one.plain] = true
			}
		}
	}
	return all
}

// firstResult is the first result in a region whose secrets pass a test, or nil.
func (s *Scrubber) firstResult(region string, holds func(secrets) bool) *result {
	if i := slices.IndexFunc(s.results, func(r *result) bool { return r.Region == region && holds(r.secrets) }); i >= 0 {
		return s.results[i]
	}
	return nil
}
