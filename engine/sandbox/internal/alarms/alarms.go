// Package alarms keeps the states and the history of CloudWatch alarms, which emulators do not.
// An alarm is the backend's, or a model in the Cloud Control stand-in. No metric is evaluated:
// only SetAlarmState changes a state.
package alarms

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// Service is one account's alarms. Set the fields before the first call.
type Service struct {
	Account string
	Backend wire.Handler
	Now     func() time.Time
	// Models gives, by name, a text for each of the stand-in's resources that differs for each creation.
	Models func(region, typ string) map[string]string

	mu      sync.Mutex // one call at a time
	states  map[id]*state
	history []change
}

// id is an alarm. Its incarnation is empty if it is the backend's.
type id struct{ region, name, incarnation string }

type state struct {
	value, reason string
	since         time.Time
}

// kind is a kind of alarm: its name in the API, its list in DescribeAlarms' answer, and its resource type.
type kind struct{ name, list, typ string }

var (
	metric = kind{"MetricAlarm", "MetricAlarms", "AWS::CloudWatch::Alarm"}
	kinds  = []kind{metric, {"CompositeAlarm", "CompositeAlarms", "AWS::CloudWatch::CompositeAlarm"}}
)

var operations = map[string]func(*Service, *wire.Request) *wire.Response{
	"PutMetricAlarm": (*Service).put, "PutCompositeAlarm": (*Service).put, "DeleteAlarms": (*Service).remove,
	"SetAlarmState": (*Service).set, "DescribeAlarms": (*Service).describe, "DescribeAlarmHistory": (*Service).describeHistory,
}

// Serve answers a call to CloudWatch. One in the older Query protocol goes to the backend as it is.
func (s *Service) Serve(r *wire.Request) *wire.Response {
	operation := operations[r.Operation]
	if operation == nil || r.Protocol != wire.JSON {
		return s.Backend(r)
	}
	if speaksCBOR(r) {
		return viaJSON(r, s.Serve)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return operation(s, r)
}

func (s *Service) stateOf(alarm id) *state {
	if s.states == nil {
		s.states = map[id]*state{}
	}
	if s.states[alarm] == nil {
		s.states[alarm] = &state{"INSUFFICIENT_DATA", "Unchecked: Initial alarm creation", s.Now()}
	}
	return s.states[alarm]
}

// put leaves an existing alarm's state as it is.
func (s *Service) put(r *wire.Request) *wire.Response {
	answer := s.Backend(r)
	if answer.OK() {
		s.stateOf(id{region: r.Region, name: r.Field("AlarmName")})
	}
	return answer
}

func (s *Service) remove(r *wire.Request) *wire.Response {
	answer := s.Backend(r)
	if answer.OK() {
		for _, name := range texts(r.Fields()["AlarmNames"]) {
			delete(s.states, id{region: r.Region, name: name})
		}
	}
	return answer
}

func (s *Service) set(r *wire.Request) *wire.Response {
	name, next := r.Field("AlarmName"), state{r.Field("StateValue"), r.Field("StateReason"), s.Now()}
	if !slices.Contains([]string{"OK", "ALARM", "INSUFFICIENT_DATA"}, next.value) {
		return r.Fail(http.StatusBadRequest, "ValidationError", "StateValue is OK, ALARM or INSUFFICIENT_DATA, not %q", next.value)
	}
	found, failure := s.find(r, value.Object{"AlarmNames": []any{name}})
	if failure != nil {
		return failure
	}
	if len(found) == 0 {
		return r.Fail(http.StatusNotFound, "ResourceNotFound", "Alarm %s does not exist", name)
	}
	if current := s.stateOf(found[0].id); current.value != next.value {
		s.history = append(s.history, change{found[0].id, found[0].kind, *current, next})
		*current = next
	}
	return wire.Reply(value.Object{})
}

func texts(list any) (all []string) {
	items, _ := list.([]any)
	for _, item := range items {
		text, _ := item.(string)
		all = append(all, text)
	}
	return all
}

func seconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }
