package kumo

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// alarms live only in memory, since kumo does not take CloudWatch's JSON. Their states are kept outside.
var alarms = kind{
	address: func(k *call) { k.name = "alarms" },
	special: func(k *call) *wire.Response {
		held := k.kept().settings
		switch k.op {
		case "PutMetricAlarm", "PutCompositeAlarm":
			held[k.first("AlarmName")] = k.in
		case "DeleteAlarms":
			for _, name := range list(k.in["AlarmNames"]) {
				delete(held, text(name))
			}
		case "DescribeAlarms":
			return describeAlarms(k, inOrder(held, k.first("AlarmNamePrefix")))
		default:
			return unsupported(k.Request)
		}
		return k.done()
	},
}

func describeAlarms(k *call, held []doc) *wire.Response {
	lists, names := map[string][]doc{}, list(k.in["AlarmNames"])
	for _, alarm := range held {
		field := "MetricAlarms"
		if alarm["AlarmRule"] != nil {
			field = "CompositeAlarms"
		}
		if len(names) == 0 || slices.Contains(names, any(text(alarm["AlarmName"]))) {
			lists[field] = append(lists[field], alarm)
		}
	}
	return wire.Reply(lists)
}

func speaksJSON(r *wire.Request) bool { return strings.Contains(r.Header.Get("Content-Type"), "json") }
