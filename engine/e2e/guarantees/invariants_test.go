package guarantees

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// runWatch is what the invariants remember of runs.
type runWatch struct {
	approved map[string]bool // by digest
	order    map[string]int  // of each run's upload
	// rivals are the runs of the other app.
	rivals map[string]bool
	// inTurn are the runs whose waves take one stack after the other.
	inTurn map[string]bool
	// rollouts are those of the uploads that go in waves.
	rollouts map[string]rollout
}

func newRunWatch() runWatch {
	return runWatch{
		approved: map[string]bool{}, order: map[string]int{}, rivals: map[string]bool{}, inTurn: map[string]bool{}, rollouts: map[string]rollout{},
	}
}

// writer is a process under one taking of its leases. Only a direct run takes them more than once.
type writer struct {
	*process
	takings int64
}

// watch is what the invariants remember of one account.
type watch struct {
	writers []writer // whoever changed a resource, each time that was another than before
	leases  []taking
	foreign map[identity]bool
	// lent are another team's policies that a deploy may overwrite. No such deploy completes, so they must come back.
	lent map[identity]bool
	// unmanaged are resources that wait to be imported.
	unmanaged map[identity]bool
	// deployed are the resources of the last deploy that succeeded, less those that a plan has shown as going.
	deployed map[identity]bool
	// physicalIDs has those of that deploy, by stack and logical id.
	physicalIDs map[[2]string]string
	// retained are the resources that were ever deployed under Retain, less those that a plan has shown as replaced.
	retained map[identity]bool
}

func newWatch() watch {
	return watch{
		lent: map[identity]bool{}, foreign: map[identity]bool{}, unmanaged: map[identity]bool{}, retained: map[identity]bool{},
	}
}

func (w *world) scan(where string, data []byte) {
	if bytes.Contains(data, []byte(storedSecret)) || bytes.Contains(data, []byte(madeSecret)) {
		w.violate("G4: %s has a secret in the clear", where)
	}
}

// observe checks a call as it reaches the cloud.
func (w *world) observe(p *process, c sandbox.Call, label string) {
	if w.Own(c) && !strings.HasSuffix(c.Path, "/vault.json") {
		w.scan(label, c.Body)
	}
	w.scanStackCall(c, label)
	w.checkBorder(p, c, label)
	w.checkTurn(p, c)
	if takesLease(c) {
		p.takings.Add(1)
		w.noteTaking(p, c)
	}
	if !strings.HasPrefix(label, changing) {
		return
	}
	w.mu.Lock()
	if n, now := len(w.watch.writers), (writer{p, p.takings.Load()}); n == 0 || w.watch.writers[n-1] != now {
		w.watch.writers = append(w.watch.writers, now)
	}
	approved := w.runs.approved[p.event.Digest] || p.job != nil
	w.mu.Unlock()
	// Settling only completes what an approved run began.
	if w.config.Approval == engine.ApproveAlways && !approved && p.event.Next != events.NextSettle {
		w.violate("G2: %q is for a plan that was not approved", label)
	}
}

func takesLease(c sandbox.Call) bool {
	return c.Operation == "UpdateItem" && bytes.Contains(c.Body, []byte("if_not_exists(#journal"))
}

// settled reports whether state claims to be whole: no lease is held and no journal is open.
func (w *world) settled() bool {
	return !slices.ContainsFunc([]string{producer, consumer, rivalStack}, w.busy)
}

func (w *world) busy(stack string) bool {
	return rig.Must(w.Store.Lease(w.ctx, state.ID{Name: stack, Region: rig.Region})).Busy()
}

func identify(r *state.Record) identity {
	if r.Type == subscriptionType {
		return subscriptionOf(fmt.Sprint(r.Properties["TopicArn"]))
	}
	return identity{r.Type, r.PhysicalID}
}

// listsSubscription reports whether a topic's record has its subscription inline, and whether it may have.
func listsSubscription(r *state.Record) (does, may bool) {
	does = r.Type == topicType && r.Properties["Subscription"] != nil
	return does, does || r.Type == topicType && r.Own.Attempted["Subscription"] != nil
}

// agree checks that state and the cloud have the same resources with the same marks, and that
// those of other teams are untouched. It gives the cloud's.
func (w *world) agree() map[identity]string {
	live := w.inventory()
	unknown := maps.Clone(live)
	for id := range w.watch.foreign {
		if delete(unknown, id); live[id] != foreign {
			w.violate("G3: another team's %v was changed or deleted", id)
		}
	}
	owners := map[identity]string{}
	for _, name := range append([]string{rivalStack}, stacks...) {
		s := cmp.Or(w.State(name), new(state.Stack))
		for _, r := range s.Own.Pending {
			if queues, _ := r.Properties["Queues"].([]any); len(queues) > 0 && w.watch.lent[identity{policyType, fmt.Sprint(queues[0])}] {
				owners[identity{policyType, fmt.Sprint(queues[0])}] = name // it may have overwritten that
			}
		}
		for _, shelf := range []map[string]*state.Record{s.Resources, s.Own.Leftovers} {
			for key, r := range shelf {
				if other := owners[identify(r)]; other != "" && other != name {
					w.violate("G3: both %s and %s own %v", other, name, identify(r))
				}
				owners[identify(r)] = name
				if does, may := listsSubscription(r); may {
					delete(unknown, subscriptionOf(r.PhysicalID))
					if _, exists := live[subscriptionOf(r.PhysicalID)]; does && !exists && !r.Own.Incomplete {
						w.violate("G1: the state of %s gives %s a subscription, and the cloud has none", name, key)
					}
				}
				mark, exists := live[identify(r)]
				delete(unknown, wrapperOf(r))
				switch delete(unknown, identify(r)); {
				case r.Facts().Nested:
				case w.watch.foreign[identify(r)]:
					w.violate("G3: the state of %s has another team's %v as %s", name, identify(r), key)
				case r.Own.Incomplete: // it says that it does not know
				case !exists:
					w.violate("G1: the state of %s has %s, and the cloud has no %v", name, key, identify(r))
				case mark != markOf(r) && !w.isHalfRenamed(s, r, mark):
					w.violate("G1: the state of %s says %q of %s, and the cloud says %q", name, markOf(r), key, mark)
				}
			}
		}
	}
	for id := range w.watch.lent {
		if delete(unknown, id); owners[id] == "" && live[id] != foreign {
			w.violate("G3: another team's %v was not put back, and is %q", id, live[id])
		}
	}
	for id, mark := range unknown {
		// Any resource under Retain may have left state: a rollback leaves even one that no deploy completed.
		if !w.watch.unmanaged[id] && !strings.HasPrefix(mark, retained) {
			w.violate("G1: the cloud has %v (%s), and no state has it", id, mark)
		}
	}
	for id := range w.watch.retained {
		if _, exists := live[id]; !exists {
			w.violate("G2: %v is gone, and its DeletionPolicy was Retain", id)
		}
	}
	return live
}

// isHalfRenamed reports whether an unfinished deploy has given a record's thing to another, which says what the cloud does.
// The record stays until that deploy is finished or taken back, and matches then checks the content.
func (w *world) isHalfRenamed(s *state.Stack, r *state.Record, mark string) bool {
	root := w.State(s.ID().Root().Name) // which says it for its nested stacks too
	for _, other := range s.Resources {
		if root.Own.Unfinished != "" && identify(other) == identify(r) && markOf(other) == mark {
			return true
		}
	}
	return false
}

// matches checks that state and the cloud are exactly the app. A nil app has been destroyed.
func (w *world) matches(a app) {
	a, live := w.share(a), w.agree()
	w.watch.deployed, w.watch.physicalIDs = map[identity]bool{}, map[[2]string]string{}
	for _, name := range stacks {
		s := w.State(name)
		if (s == nil) != (a == nil) {
			w.violate("G6: the run succeeded, and the state of %s is %+v", name, s)
		}
		if s == nil || a == nil {
			continue
		}
		want := map[string]any{link: "first"}
		if name != producer {
			want[link] = w.Record(producer, link).PhysicalID
		}
		for id, p := range a {
			mark := p.text(id)
			if other, ok := a.read(id); ok && s.Resources[other] != nil {
				mark += s.Resources[other].Ref().(string)
			}
			for logicalID, declared := range a.resources(id) {
				if p.Stack != name {
					continue
				}
				if want[logicalID] = mark; value.Get(declared, "Type") == subscriptionType {
					want[logicalID] = ""
				}
			}
		}
		got := map[string]any{}
		for logicalID, r := range s.Resources {
			if !r.Facts().Nested && !r.Own.Incomplete {
				got[logicalID], w.watch.deployed[identify(r)] = live[identify(r)], true
				w.watch.physicalIDs[[2]string{name, logicalID}] = r.PhysicalID
			}
			if r.Own.Displaced != nil {
				w.violate("G4: the run succeeded, and %s still keeps what it overwrote", logicalID)
			}
			if r.Type == topicType {
				w.watch.deployed[subscriptionOf(r.PhysicalID)] = true
				if _, exists := live[subscriptionOf(r.PhysicalID)]; !exists {
					w.violate("G6: the run succeeded, and %s has no subscription", logicalID)
				}
			}
			if strings.HasPrefix(live[identify(r)], retained) {
				w.watch.retained[identify(r)] = true
			}
			if r.Type == parameterType && logicalID != link && logicalID != readerID {
				w.checkSecret(r)
			}
		}
		if !maps.Equal(got, want) || len(s.Own.Leftovers) > 0 || s.Own.Unfinished != "" {
			w.violate("G6: the run succeeded, and %s has %v and %+v, want %v", name, got, s.Own, want)
		}
	}
}

// checkSecret makes sure that what is masked in state reached the cloud as it is.
func (w *world) checkSecret(r *state.Record) {
	out, err := cloud.Client(w.Cloud, ssm.NewFromConfig).GetParameter(w.ctx, &ssm.GetParameterInput{Name: &r.PhysicalID})
	if err == nil && *out.Parameter.Value != w.secret && *out.Parameter.Value != madeSecret {
		w.violate("G6: the parameter %s was given %q in place of a secret", r.PhysicalID, *out.Parameter.Value)
	}
}

// withinPlans checks that every deployed resource still exists, unless a plan showed it as going.
func (w *world) withinPlans(runs ...*events.Run) {
	var reviews []*events.Plan
	for _, run := range runs {
		reviews = append(reviews, w.reviews(run)...)
	}
	for _, in := range w.accounts {
		in.withinReviews(reviews)
	}
}

// reviews gives the last plan of each of a run's waves.
func (w *world) reviews(run *events.Run) (all []*events.Plan) {
	if shown, isDirect := w.shown.Load(run); isDirect {
		return shown.([]*events.Plan)
	}
	digests := []string{run.Digest}
	for _, wave := range run.Waves {
		digests = append(digests, wave.Digest)
	}
	for _, digest := range digests {
		at := *run
		at.Digest = digest
		all = append(all, cmp.Or(rig.Must(w.Engine.Review(w.ctx, &at)), new(events.Plan)))
	}
	return all
}

func (w *world) withinReviews(reviews []*events.Plan) {
	for _, review := range reviews {
		for _, s := range review.All() {
			if cmp.Or(s.Account, w.Account) != w.Account {
				continue
			}
			for _, c := range s.Changes {
				// An upload is not told the ids in a stack that a direct run made.
				if has(review.Warnings, "STACK_UNCLAIMED") && c.PhysicalID == "" {
					c.PhysicalID = w.watch.physicalIDs[[2]string{s.Stack, c.LogicalID}]
				}
				// A custom resource's handler decides for itself whether an update replaces it.
				going := c.ChangeType == events.Delete || c.Replacement != "" || c.ResourceType == thingType
				// A row has the new type if that changes. A policy or subscription has its parent's id, and goes only with that.
				maps.DeleteFunc(w.watch.deployed, func(id identity, _ bool) bool {
					isItsQueue := c.ResourceType == policyType && id.typ == queueType
					onlyRenamed := c.Retained && c.ResourceType == policyType
					return going && id.id == c.PhysicalID && !isItsQueue && !onlyRenamed
				})
				if c.Replacement != "" { // the old side goes by UpdateReplacePolicy, which no part has
					maps.DeleteFunc(w.watch.retained, func(id identity, _ bool) bool { return id.id == c.PhysicalID })
				}
			}
		}
	}
	live := w.inventory()
	for id, kept := range w.watch.deployed {
		if _, exists := live[id]; kept && !exists {
			w.violate("G2: %v is gone, and no plan showed that", id)
		}
	}
}
