package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"
)

// stackrun departs from the template's order in three ways: these two, and withoutParts. The floor does too, or it would be no lower bound.
const (
	// A policy that names one of these is written once AWS has accepted that create.
	namedEarly = "DynamoDB::Table|Lambda::Function"
	// The CDK has these wait for a VPC's routes, which only a function's invocations need.
	needNoRoutes = "IAM::(Role|Policy)|Lambda::Function|EC2::SecurityGroup"
	routes       = "EC2::(Route|SubnetRouteTableAssociation)"
)

// floor is the least time that a run could have taken in the template's order, for a deployer that
// knew every draw, never polled and kept no state.
type floor struct {
	total time.Duration
	path  []stretch
	// custom is how much of the path is spent on custom resources, their handlers and those handlers' roles and policies.
	custom time.Duration
	// customEnds is when the last of those could be complete, on the path or off it.
	customEnds time.Duration
}

// stretch is a part of the critical path. It follows a moment of one resource, and leads to one of the next.
type stretch struct {
	resource, next, why string
	lasts, ends         time.Duration
}

// work is one phase of an app, as the moments that any run of it has.
type work struct {
	resources map[string]resource
	ph        phase
	latency   time.Duration
	record    record
	// By logical id:
	draws map[string][]draw
	needs map[string][]string

	start          *moment
	calls          map[string][]*moment // the main call comes first
	complete       map[string]*moment
	limits         map[string]*limit
	answeredWithin map[*moment]time.Duration // the shortest turn that a call can have held
	expressions    map[string]*regexp.Regexp
}

// floorOf works from the template, the model's record and the physical ids that tie the two together.
func floorOf(resources map[string]resource, ph phase, latency time.Duration, r record, physicalIDs map[string]string) (floor, error) {
	if ph == destroy {
		resources = withoutParts(resources)
	}
	w := &work{
		resources: resources, ph: ph, latency: latency, record: r, draws: map[string][]draw{}, needs: map[string][]string{}, start: &moment{},
		calls: map[string][]*moment{}, complete: map[string]*moment{}, limits: map[string]*limit{},
		answeredWithin: map[*moment]time.Duration{}, expressions: map[string]*regexp.Regexp{},
	}
	ids := slices.Sorted(maps.Keys(resources))
	for _, id := range ids {
		w.draws[id], w.needs[id] = r.drawsOf(resources[id], physicalIDs[id]), resources[id].needs()
	}
	for _, id := range ids {
		if err := w.addCalls(id); err != nil {
			return floor{}, err
		}
	}
	end := &moment{}
	for _, id := range ids {
		w.order(id)
		w.addWaits(id)
		end.after = append(end.after, edge{from: w.complete[id]})
	}

	f, stock := floor{total: end.earliest()}, w.customParts()
	for id := range stock {
		f.customEnds = max(f.customEnds, w.complete[id].earliest())
	}
	for m := end; m.cause.from != nil; m = m.cause.from {
		if m.cause.lag == 0 {
			continue
		}
		s := stretch{resource: m.cause.from.resource, next: m.resource, why: m.cause.why, lasts: m.cause.lag, ends: m.at}
		if s.why == "" { // a round trip
			s.resource, s.why = m.resource, m.label
		}
		if stock[s.resource] {
			f.custom += s.lasts
		}
		f.path = append(f.path, s)
	}
	slices.Reverse(f.path)
	return f, nil
}

func (w *work) matches(expression, text string) bool {
	if w.expressions[expression] == nil {
		w.expressions[expression] = regexp.MustCompile(expression) // the model uses it too
	}
	return w.expressions[expression].MatchString(text)
}

func (w *work) is(pattern, text string) bool { return w.matches("^(?:"+pattern+")$", text) }

// named gives a resource and those that its calls can name.
func (w *work) named(id string) []string {
	return append([]string{id}, w.resources[id].references()...)
}

func (w *work) addCalls(id string) error {
	r := w.resources[id]
	least, known := recipeOf(r, w.ph)
	if !known {
		return fmt.Errorf("the floor has no recipe for %s", r.Type)
	}
	if least.completeAfter != "" && w.lengths(id, least.completeAfter) == nil {
		return fmt.Errorf("the model has no draw of %q for %s", least.completeAfter, id)
	}
	w.addCall(id, least.main)
	for _, other := range least.others {
		for range other.times(r) {
			w.addCall(id, other.label)
		}
	}
	w.complete[id] = &moment{resource: id}
	return nil
}

func (w *work) addCall(id, label string) {
	call := &moment{resource: id, label: label}
	w.calls[id] = append(w.calls[id], call)
	for i, r := range w.record.Rates {
		if w.is(r.On, label) {
			w.limit(fmt.Sprintf("rate limit %d: %.3g a second after %g", i+1, r.PerSecond, r.Burst), r.spread).add(call)
		}
	}
	for _, writer := range w.record.Writers {
		for _, target := range w.named(id) {
			turns := w.lengths(target, "turn")
			if len(turns) > 0 && w.is(writer.On, label) && w.is(writer.Of, modelType(w.resources[target])) {
				w.limit("one writer at "+target, func(n int) time.Duration { return sum(turns[:min(n-1, len(turns))]) }).add(call)
				w.answeredWithin[call] = turns[0]
				break
			}
		}
	}
}

func (w *work) limit(name string, spread func(int) time.Duration) *limit {
	if w.limits[name] == nil {
		w.limits[name] = &limit{name: name, spread: spread}
	}
	return w.limits[name]
}

func (r rate) spread(n int) time.Duration {
	return time.Duration(max(0, float64(n)-r.Burst) / r.PerSecond * float64(time.Second))
}

func sum(times []time.Duration) (total time.Duration) {
	for _, d := range times {
		total += d
	}
	return total
}

// lengths gives what a resource drew for a period, shortest first.
func (w *work) lengths(id, period string) (lengths []time.Duration) {
	for _, d := range w.draws[id] {
		if d.Period == period {
			lengths = append(lengths, d.Lasts)
		}
	}
	slices.Sort(lengths)
	return lengths
}

func (w *work) waitsFor(user, used string) bool {
	isDropped := w.is(needNoRoutes, modelType(w.resources[user])) && w.is(routes, modelType(w.resources[used]))
	return slices.Contains(w.needs[user], used) && !isDropped
}

func (w *work) onlyNames(user, used string) bool {
	r := w.resources[user]
	return w.ph != destroy && r.Type == policyType && w.is(namedEarly, modelType(w.resources[used])) && !slices.Contains(r.DependsOn, used)
}

// order puts a resource's calls after each other, and after the resources that come before it.
func (w *work) order(id string) {
	before := []*moment{w.start}
	for _, other := range slices.Sorted(maps.Keys(w.resources)) {
		user, used := id, other
		if w.ph == destroy {
			user, used = other, id
		}
		switch {
		case !w.waitsFor(user, used):
		case w.onlyNames(user, used): // what comes after the policy still waits for both
			before = append(before, w.calls[other][0])
			w.complete[id].after = append(w.complete[id].after, edge{from: w.complete[other]})
		default:
			before = append(before, w.complete[other])
		}
	}
	first, second := w.calls[id][:1], w.calls[id][1:]
	if w.ph == destroy {
		first, second = second, first
	}
	for _, calls := range [][]*moment{first, second} {
		for _, call := range calls {
			for _, earlier := range before {
				call.after = append(call.after, edge{from: earlier, lag: w.answeredWithin[earlier] + w.latency})
			}
			w.complete[id].after = append(w.complete[id].after, edge{call, w.answeredWithin[call], "its turn"})
		}
		before = append(before, calls...)
	}
}

// addWaits keeps a resource's calls out of the periods in which the model would refuse them.
func (w *work) addWaits(id string) {
	least, _ := recipeOf(w.resources[id], w.ph)
	w.wait(w.complete[id], id, least.completeAfter)
	for _, other := range slices.Sorted(maps.Keys(w.resources)) {
		if least.heldDuring != "" && slices.Contains(w.resources[other].references(), id) {
			w.wait(w.calls[id][0], other, least.heldDuring)
		}
	}
	request := w.requestText(id)
	for _, call := range w.calls[id] {
		for _, r := range w.record.Refusals {
			if !w.is(r.On, call.label) || !w.matches(r.When, request) {
				continue
			}
			targets := w.named(id)
			if r.RunningAs {
				targets = w.handlerRoles(id)
			}
			for _, target := range targets {
				w.wait(call, target, r.During)
			}
		}
	}
}

// wait puts a moment after a resource's period. Where several like calls each start one, the first to end is taken.
func (w *work) wait(m *moment, id, period string) {
	shortest := map[string]time.Duration{}
	for _, d := range w.draws[id] {
		if known, seen := shortest[d.After]; d.Period == period && (!seen || d.Lasts < known) {
			shortest[d.After] = d.Lasts
		}
	}
	for _, after := range slices.Sorted(maps.Keys(shortest)) {
		var edges []edge
		starters := w.starters(id, after)
		if period == leftInterfaces { // a tool may take a function out of its VPC first, but its delete would have done that too
			starters = w.calls[id][:1]
		}
		for _, call := range starters {
			edges = append(edges, edge{call, shortest[after], period})
		}
		switch {
		case len(edges) == 1 && edges[0].from != m:
			m.after = append(m.after, edges[0])
		case len(edges) > 1:
			m.afterAny = append(m.afterAny, edges)
		}
	}
}

// starters gives the calls that a draw can have followed. There are none if the tool could have done without that call.
func (w *work) starters(id, after string) (calls []*moment) {
	if after == "created" && w.ph != destroy || after == "deleted" && w.ph == destroy {
		return w.calls[id][:1]
	}
	for _, other := range slices.Sorted(maps.Keys(w.resources)) {
		for _, call := range w.calls[other] {
			if call.label == after && slices.Contains(w.named(other), id) {
				calls = append(calls, call)
			}
		}
	}
	return calls
}

var attribute = regexp.MustCompile(`\{"Fn::GetAtt":\["(\w+)","Arn"\]\}`)

// requestText stands for a resource's calls where the model looks for words in them: its properties, with each role's ARN spelled out.
func (w *work) requestText(id string) string {
	text, _ := json.Marshal(w.resources[id].Properties) // they were read as JSON
	return string(attribute.ReplaceAllFunc(text, func(getAtt []byte) []byte {
		if w.resources[string(bytes.Split(getAtt, []byte(`"`))[3])].Type == roleType {
			return []byte(`"arn:aws:iam::x:role/x"`)
		}
		return getAtt
	}))
}

// handlers gives the function that a custom resource invokes, or that a mapping feeds.
func (w *work) handlers(id string) []string {
	properties := w.resources[id].Properties
	return append(referencesIn(properties["ServiceToken"]), referencesIn(properties["FunctionName"])...)
}

func (w *work) handlerRoles(id string) (roles []string) {
	for _, function := range w.handlers(id) {
		roles = append(roles, referencesIn(w.resources[function].Properties["Role"])...)
	}
	return roles
}

func (w *work) customParts() map[string]bool {
	parts := map[string]bool{}
	for id, r := range w.resources {
		if r.isCustom() {
			for _, part := range slices.Concat([]string{id}, w.handlers(id), w.handlerRoles(id)) {
				parts[part] = true
			}
		}
	}
	for id, r := range w.resources {
		if r.Type == policyType && slices.ContainsFunc(referencesIn(r.Properties["Roles"]), func(role string) bool { return parts[role] }) {
			parts[id] = true
		}
	}
	return parts
}
