package scrub

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// checkOtherFiles looks into cdkd's rollback journal and event history, which scrub never writes.
func (u *unit) checkOtherFiles(r *result) error {
	if len(u.secrets) == 0 {
		return nil
	}
	keys, err := u.Store.List(u.ctx, u.Store.Beside(u.id, ""), "")
	if err != nil {
		return err
	}
	keys = slices.DeleteFunc(keys, func(key string) bool {
		isJournal := key == u.Store.Beside(u.id, "rollback-journal.json")
		isHistory := strings.HasPrefix(key, u.Store.Beside(u.id, "deployments/"))
		return !isJournal && !isHistory
	})
	holds := make([]bool, len(keys))
	err = store.Each(keys, func(i int, key string) error {
		o, err := u.Store.Get(u.ctx, key)
		holds[i] = u.secrets.inFile(o.Data)
		return err
	})
	for i, key := range keys {
		if holds[i] {
			r.Findings = append(r.Findings, events.Finding{
				Kind: events.InOtherFile, Place: key, Message: "this file of cdkd's holds a secret",
				Next: "Delete it once cdkd no longer needs it, and scrub with --purge-history.",
			})
		}
	}
	return err
}

// purge deletes the earlier versions of a stack's files that hold one of its secrets.
func (u *unit) purge(r *result) error {
	if !u.Purge {
		return nil
	}
	known := u.secrets
	for _, child := range u.children {
		known = known.with(child.secrets...)
	}
	for _, prefix := range u.Store.StatePrefixes(u.id) {
		err := u.purgeUnder(prefix, r, func(data []byte) *result {
			if known.inFile(data) || u.wouldRewrite(data) {
				return r
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// wouldRewrite finds in a state file what a search cannot: short secrets and NoEcho values are only known by their places.
func (u *unit) wouldRewrite(data []byte) bool {
	old, err := state.Parse(u.id, data)
	return err == nil && !same(old, u.rewrite(old))
}

// purgeIndexes comes last, as each write to an index leaves another earlier version.
func (s *Scrubber) purgeIndexes() error {
	for _, region := range value.Keys(s.indexes) {
		first := slices.IndexFunc(s.results, func(r *result) bool { return r.Region == region && r.Refusal == nil })
		if !s.Purge || first < 0 {
			continue
		}
		known := s.secretsIn(region)
		err := s.purgeUnder(s.Store.IndexKey(region), s.results[first], func(data []byte) *result {
			if known.inFile(data) {
				return s.firstResult(region, func(all secrets) bool { return all.inFile(data) })
			}
			x := parseIndex(data)
			for _, r := range s.results {
				if r.Region == region && x.showsMaskedOutputOf(r) {
					return r
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *index) showsMaskedOutputOf(r *result) bool {
	return slices.ContainsFunc(x.published[r.Stack], func(name string) bool {
		return slices.Contains(r.masked, name) && !onlySecrets(x.valueOf(name))
	})
}

// purgeUnder deletes each earlier version for which owner names a stack. The store's failures are
// reported in fallback. It gives an error only if the lease is lost.
func (s *Scrubber) purgeUnder(prefix string, fallback *result, owner func(data []byte) *result) error {
	const atOnce = 16 // versions in memory
	incomplete := func(err error) {
		problem := fault.New(fault.ScrubHistoryIncomplete,
			"Allow s3:ListBucketVersions, s3:GetObjectVersion and s3:DeleteObjectVersion on the state bucket, and scrub again.",
			"earlier versions may still hold a secret: %v", err)
		fallback.Errors = append(fallback.Errors, fault.At(problem, "", fallback.Stack, "")...)
	}
	versions, err := s.Store.Earlier(s.ctx, prefix)
	if err != nil {
		incomplete(err)
		return nil
	}
	for batch := range slices.Chunk(versions, atOnce) {
		contents, err := s.readVersions(batch)
		if err != nil {
			incomplete(err)
			return nil
		}
		for i, version := range batch {
			r := owner(contents[i])
			if r == nil {
				continue
			}
			if s.Mode == Write {
				if err := s.Hold(state.ID{Name: r.Stack, Region: r.Region}.Root()); err != nil {
					return err
				}
				err = s.Store.DeleteVersion(s.ctx, version)
			}
			r.Findings = append(r.Findings, events.Finding{
				Kind: events.InHistory, Place: version.Key + " version " + version.ID,
				Repairable: true, Repaired: s.Mode == Write && err == nil,
			})
			if err != nil {
				incomplete(err)
				return nil
			}
		}
	}
	return nil
}

func (s *Scrubber) readVersions(versions []store.Version) ([][]byte, error) {
	contents := make([][]byte, len(versions))
	err := store.Each(versions, func(i int, v store.Version) (err error) {
		contents[i], err = s.Store.GetVersion(s.ctx, v)
		return err
	})
	return contents, err
}
