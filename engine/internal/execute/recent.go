package execute

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/execute/operation"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// writes is when a run wrote what, as its journal tells it. That is how a failure is told
// from lag: by whether the step relies on something that AWS may not have spread yet.
type writes struct {
	created, written map[place]time.Time
	// roles has the last write to each role or to a policy on it, by the role's name.
	roles map[string]operation.Write
	// newest is the created resource that may stay unseen for longest.
	newest operation.Write
	// stored is when each state file was last written before this slice. What it lists is no younger.
	stored map[state.ID]time.Time
}

func newWrites() writes {
	return writes{
		created: map[place]time.Time{}, written: map[place]time.Time{},
		roles: map[string]operation.Write{}, stored: map[state.ID]time.Time{},
	}
}

// note takes in an operation that has ended.
func (w *writes) note(op *openOperation, end *End) {
	if op.Record == nil || end.Absent {
		return
	}
	at, facts := place{op.Stack, state.Resources, op.LogicalID}, op.Record.Facts()
	write := operation.Write{LogicalID: op.LogicalID, At: end.Ended, Until: end.Ended.Add(facts.Timing().Lag)}
	w.written[at] = end.Ended
	if op.Action == create {
		w.created[at], w.newest = end.Ended, longer(w.newest, write)
	}
	if facts.IsRole() {
		w.roles[end.PhysicalID] = write
	} else if property := facts.AttachesToRoles(); property != "" {
		for _, role := range texts(op.Record.Properties[property]) {
			w.roles[role] = write
		}
	}
}

// born is the latest time at which a recorded resource may have been created.
func (w *writes) born(id state.ID, logicalID string) time.Time {
	if at, ours := w.created[place{id, state.Resources, logicalID}]; ours {
		return at
	}
	return w.stored[id]
}

func longer(a, b operation.Write) operation.Write {
	if b.Until.After(a.Until) {
		return b
	}
	return a
}

func newer(a, b operation.Write) operation.Write {
	if b.At.After(a.At) {
		return b
	}
	return a
}

// texts lists the strings in a value.
func texts(v any) (all []string) {
	value.Any(v, func(leaf any) bool {
		if text, ok := leaf.(string); ok && text != "" {
			all = append(all, text)
		}
		return false
	})
	return all
}

// aliases are the texts by which other resources name a record.
func aliases(r *state.Record) []string { return texts([]any{r.PhysicalID, r.Attributes["Arn"]}) }

// byAlias finds the journal state's records by what names them. It is built on first use, and then kept current.
func (j *journalState) byAlias() map[string]place {
	if j.aliases == nil {
		j.aliases = map[string]place{}
		for id, s := range j.tree {
			for logicalID, r := range s.Resources {
				j.addAliases(place{id, state.Resources, logicalID}, r)
			}
		}
	}
	return j.aliases
}

func (j *journalState) addAliases(at place, r *state.Record) {
	for _, alias := range aliases(r) {
		j.aliases[alias] = at
	}
}

// use is a record that another relies on.
type use struct {
	place
	record *state.Record
	// named says that a property holds its id, so that AWS will look for it.
	named bool
}

// uses lists what a record depends on or names, in any stack of the lane, and the same for
// each of those that carries a role. The caller holds the lane's lock.
func (l *lane) uses(id state.ID, r *state.Record) []use {
	var all []use
	seen := map[place]bool{}
	var visit func(id state.ID, from *state.Record)
	add := func(at place, named bool) {
		record := l.journalOf(at.stack).tree[at.stack].Get(at.part, at.key)
		if record == nil || seen[at] {
			return
		}
		seen[at], all = true, append(all, use{at, record, named})
		if record.Facts().CarriesRole() {
			visit(at.stack, record)
		}
	}
	visit = func(id state.ID, from *state.Record) {
		for _, text := range texts(from.Properties) {
			for _, j := range l.journals {
				if at, found := j.byAlias()[text]; found {
					add(at, from == r)
				}
			}
		}
		for _, logicalID := range from.Dependencies {
			add(place{id, state.Resources, logicalID}, false)
		}
	}
	visit(id, r)
	return all
}

// recentWrites finds the newest writes among what a resource relies on.
func (l *lane) recentWrites(id state.ID, r *state.Record) operation.Recent {
	var recent operation.Recent
	if !r.Facts().ChecksReferences() {
		return recent
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	roles := rolesNamedBy(r)
	for _, used := range l.uses(id, r) {
		writes, facts := &l.journalOf(used.stack).writes, used.record.Facts()
		lasting := func(from time.Time, lag time.Duration) operation.Write {
			return operation.Write{LogicalID: used.key, At: from, Until: from.Add(lag)}
		}
		recent.Unseen = longer(recent.Unseen, lasting(writes.born(used.stack, used.key), facts.Timing().Lag))
		if lag := facts.Timing().Misreported; used.named && lag > 0 {
			recent.Misreported = longer(recent.Misreported, lasting(writes.written[used.place], lag))
		}
		if facts.GrantsAccess() {
			recent.Access = newer(recent.Access, lasting(writes.written[used.place], 0))
		}
		if facts.IsRole() {
			roles = append(roles, used.record.PhysicalID)
		} else if facts.CarriesRole() {
			roles = append(roles, rolesNamedBy(used.record)...)
		}
	}
	for _, j := range l.journals {
		for _, role := range roles {
			recent.Access = newer(recent.Access, j.writes.roles[role])
		}
	}
	return recent
}

// rolesNamedBy lists the roles whose ARNs a record holds. They need not be the app's own.
func rolesNamedBy(r *state.Record) (names []string) {
	for _, text := range texts(r.Properties) {
		if strings.HasPrefix(text, "arn:") && strings.Contains(text, ":role/") {
			names = append(names, path.Base(text))
		}
	}
	return names
}

// functionsUsedBy lists our own functions that a custom resource's handler may run.
func (l *lane) functionsUsedBy(id state.ID, r *state.Record) (names []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, used := range l.uses(id, r) {
		if runsAsRole := used.record.Facts().RoleProperty() != ""; runsAsRole && used.stack.Region == id.Region {
			names = append(names, used.record.PhysicalID)
		}
	}
	return names
}

// newestResource is the one of the lane that may stay unseen for longest.
func (l *lane) newestResource() (newest operation.Write) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, j := range l.journals {
		newest = longer(newest, j.writes.newest)
	}
	return newest
}

// isFailedRead reports whether a template's value could not be read from AWS. A secret or
// parameter is often read by its name, so any new resource of the lane may be the cause.
func isFailedRead(err error) bool {
	codes := []fault.Code{fault.SecretUnresolved, fault.SSMParameterUnresolved, fault.AttributeUnavailable}
	return slices.ContainsFunc(codes, func(code fault.Code) bool { return fault.Is(lookup.Cause(err), code) })
}

// excuseRead keeps a failed read, which precedes the call, from being taken for the call's own
// failure: a running operation goes on, and a new secret may show in a moment.
func (c *call) excuseRead(answer operation.Answer) operation.Answer {
	switch newest := c.newestResource(); {
	case c.progress.Handle != "":
		answer.Unobserved = true
	case c.facts.Called.Before(newest.Until) && c.progress.Phase != operation.Finding:
		c.facts.Recent.Unseen = newest
		answer.Ours, answer.Class = false, cloud.NotFound
	}
	return answer
}
