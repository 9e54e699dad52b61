package guarantees

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// alarmName is that of an alarm in each account of a world of two.
const alarmName = "errors"

func (w *world) putAlarm() {
	rig.Must(cloud.Client(w.Cloud, cloudwatch.NewFromConfig).PutMetricAlarm(w.ctx, &cloudwatch.PutMetricAlarmInput{
		AlarmName: new(alarmName), Namespace: new("Shop"), MetricName: new("Errors"), Statistic: "Sum", Period: new(int32(60)),
		EvaluationPeriods: new(int32(1)), Threshold: new(1.0), ComparisonOperator: "GreaterThanThreshold",
	}))
}

func (w *world) setAlarm(states ...types.StateValue) {
	for _, to := range states {
		in := &cloudwatch.SetAlarmStateInput{AlarmName: new(alarmName), StateValue: to, StateReason: new("the test says so")}
		rig.Must(cloud.Client(w.Cloud, cloudwatch.NewFromConfig).SetAlarmState(w.ctx, in))
	}
}

// flashAlarm has the alarm fire and clear at once.
func (w *world) flashAlarm() { w.setAlarm(types.StateValueAlarm, types.StateValueOk) }

// alarmWhile has the account's alarm fire for as long as an API there has a mark.
func (w *world) alarmWhile(mark string) {
	var mu sync.Mutex
	states, firing := map[bool]types.StateValue{true: types.StateValueAlarm, false: types.StateValueOk}, false
	w.tamper = func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation != "DescribeAlarms" {
			return next
		}
		mu.Lock()
		defer mu.Unlock()
		exists := false
		for _, a := range rig.Must(cloud.Client(w.Cloud, apigatewayv2.NewFromConfig).GetApis(w.ctx, &apigatewayv2.GetApisInput{})).Items {
			exists = exists || strings.HasPrefix(*a.Description, mark)
		}
		if exists != firing {
			firing = exists
			w.setAlarm(states[firing])
		}
		return next
	}
}

// baking gives the request with the layout's waves, of which the first bakes. Without a layout, the whole run does.
func (l layout) baking(request events.Request) events.Request {
	if request.Waves = slices.Clone(l.of(request).Waves); l == atOnce {
		request.Waves = make([]events.Wave, 1)
	}
	request.Waves[0].Bake, request.Waves[0].Alarms = "1m", events.List{alarmName}
	return request
}
