package alarms

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/partition"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// alarm is one that exists, with what the backend says of it.
type alarm struct {
	id
	kind   kind
	fields value.Object
}

// find gives the alarms of both kinds that have the filter's AlarmNames and AlarmNamePrefix, or the backend's failure.
func (s *Service) find(r *wire.Request, filter value.Object) (found []alarm, failure *wire.Response) {
	const unpaged = 1 << 20
	filter = maps.Clone(filter)
	delete(filter, "StateValue") // the backend does not know the states
	filter["AlarmTypes"], filter["MaxRecords"] = []string{kinds[0].name, kinds[1].name}, unpaged
	answer := s.Backend(r.As("DescribeAlarms", filter))
	if !answer.OK() {
		return nil, answer
	}
	var lists value.Object
	if err := value.Decode(answer.Body, &lists); err != nil { // unlike Fields, it keeps a number's spelling
		return nil, r.Fail(http.StatusBadGateway, "InternalFailure", "the backend's alarms are not JSON: %v", err)
	}
	names := texts(filter["AlarmNames"])
	prefix, _ := filter["AlarmNamePrefix"].(string)
	for _, k := range kinds {
		listed, _ := lists[k.list].([]any)
		for _, item := range listed {
			fields, _ := item.(value.Object)
			name, _ := fields["AlarmName"].(string)
			found = append(found, alarm{id{region: r.Region, name: name}, k, fields})
		}
		models := s.Models(r.Region, k.typ)
		for _, name := range value.Keys(models) {
			if strings.HasPrefix(name, prefix) && (len(names) == 0 || slices.Contains(names, name)) {
				found = append(found, alarm{id{r.Region, name, models[name]}, k, value.Object{"AlarmName": name}})
			}
		}
	}
	return found, nil
}

// asksFor reports whether a call is about a kind. As on AWS, one that names none is about metric alarms.
func asksFor(r *wire.Request, k kind) bool {
	asked := texts(r.Fields()["AlarmTypes"])
	return slices.Contains(asked, k.name) || len(asked) == 0 && k == metric
}

func (s *Service) describe(r *wire.Request) *wire.Response {
	found, failure := s.find(r, r.Fields())
	if failure != nil {
		return failure
	}
	lists, wanted := map[string][]value.Object{}, r.Field("StateValue")
	for _, k := range kinds {
		lists[k.list] = []value.Object{}
	}
	in, _ := partition.Of(r.Region)
	for _, a := range found {
		now := s.stateOf(a.id)
		if !asksFor(r, a.kind) || wanted != "" && wanted != now.value {
			continue
		}
		maps.Copy(a.fields, value.Object{
			"AlarmArn":   strings.Join([]string{"arn", in, "cloudwatch", r.Region, s.Account, "alarm", a.name}, ":"),
			"StateValue": now.value, "StateReason": now.reason,
			"StateUpdatedTimestamp": seconds(now.since), "StateTransitionedTimestamp": seconds(now.since),
		})
		lists[a.kind.list] = append(lists[a.kind.list], a.fields)
	}
	return wire.Reply(lists)
}
