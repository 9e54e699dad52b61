package sandbox_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/schemas"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/smithy-go/transport/http/protocol/awsjson"

	"github.com/stackrun/stackrun/engine/sandbox"
)

func setAlarm(t *testing.T, api *cloudwatch.Client, name string, state types.StateValue) string {
	return codeOf(api.SetAlarmState(t.Context(), &cloudwatch.SetAlarmStateInput{AlarmName: &name, StateValue: state, StateReason: new("a test")}))
}

func TestAnAlarmHasAStateAndAHistoryInItsAccountAndRegion(t *testing.T) {
	var now atomic.Int64
	withTwoAccounts(t, sandbox.Options{Now: func() time.Time { return time.Unix(now.Load(), 0) }}, func(t *testing.T, s *sandbox.Sandbox, dev, prod string) {
		for protocol, speak := range map[string]func(*cloudwatch.Options){
			"cbor": func(*cloudwatch.Options) {},
			"json": func(o *cloudwatch.Options) { o.Protocol = awsjson.New10(schemas.GraniteServiceVersion20100801) },
		} {
			ctx, name, api := t.Context(), "errors-"+protocol, cloudwatch.NewFromConfig(s.ConfigIn(prod), speak)
			put := &cloudwatch.PutMetricAlarmInput{
				AlarmName: &name, Namespace: new("Shop"), MetricName: new("Errors"), Statistic: "Sum", Period: new(int32(60)),
				EvaluationPeriods: new(int32(1)), Threshold: new(2.0), ComparisonOperator: "GreaterThanThreshold",
			}
			describe := func(api *cloudwatch.Client, state types.StateValue) []types.MetricAlarm {
				return must(api.DescribeAlarms(ctx, &cloudwatch.DescribeAlarmsInput{AlarmNames: []string{name}, StateValue: state})).MetricAlarms
			}
			history := func(api *cloudwatch.Client, since int64) (entries []string) {
				in := &cloudwatch.DescribeAlarmHistoryInput{AlarmName: &name, HistoryItemType: "StateUpdate", StartDate: new(time.Unix(since, 0))}
				for _, item := range must(api.DescribeAlarmHistory(ctx, in)).AlarmHistoryItems {
					entries = append(entries, fmt.Sprint(item.Timestamp.Unix(), " ", strings.TrimPrefix(*item.HistorySummary, "Alarm updated from ")))
				}
				return entries
			}
			must(api.PutMetricAlarm(ctx, put))
			equal(t, "a new alarm", describe(api, "")[0].StateValue, "INSUFFICIENT_DATA")
			for i, state := range []types.StateValue{"ALARM", "OK", "OK"} {
				now.Store(int64(100 * (i + 1)))
				equal(t, "setting it", setAlarm(t, api, name, state), "")
			}
			must(api.PutMetricAlarm(ctx, put))
			got := describe(api, "OK")[0]
			equal(t, "the alarm", fmt.Sprint(*got.AlarmArn, " ", got.StateUpdatedTimestamp.Unix(), *got.Threshold, *got.Period),
				"arn:aws:cloudwatch:us-east-1:"+prod+":alarm:"+name+" 200 2 60")
			equal(t, "those in ALARM", len(describe(api, "ALARM")), 0)
			equal(t, "the history", fmt.Sprint(history(api, 0)), "[200 ALARM to OK 100 INSUFFICIENT_DATA to ALARM]")
			equal(t, "the later history", fmt.Sprint(history(api, 150)), "[200 ALARM to OK]")
			equal(t, "an unknown state", setAlarm(t, api, name, "RED"), "ValidationError")

			west := s.ConfigIn(prod)
			west.Region = "eu-west-1"
			for _, elsewhere := range []*cloudwatch.Client{cloudwatch.NewFromConfig(west, speak), cloudwatch.NewFromConfig(s.ConfigIn(dev), speak)} {
				equal(t, "what shows elsewhere", len(describe(elsewhere, ""))+len(history(elsewhere, 0)), 0)
				equal(t, "setting it elsewhere", setAlarm(t, elsewhere, name, "ALARM"), "ResourceNotFound")
			}
			must(api.DeleteAlarms(ctx, &cloudwatch.DeleteAlarmsInput{AlarmNames: []string{name}}))
			must(api.PutMetricAlarm(ctx, put))
			equal(t, "one made again", describe(api, "")[0].StateValue, "INSUFFICIENT_DATA")
		}
	})
}

func TestAlarmsMadeThroughCloudControlCanBeSet(t *testing.T) {
	withTwoAccounts(t, sandbox.Options{}, func(t *testing.T, s *sandbox.Sandbox, dev, _ string) {
		api := cloudwatch.NewFromConfig(s.ConfigIn(dev))
		for typ, properties := range map[string]string{
			"CompositeAlarm": `"AlarmRule": "ALARM(Alarm)"`,
			"Alarm": `"Namespace": "Shop", "MetricName": "Errors", "Statistic": "Sum", "Period": 60, "EvaluationPeriods": 1,
				"Threshold": 1, "ComparisonOperator": "GreaterThanThreshold"`,
		} {
			must(cloudcontrol.NewFromConfig(s.ConfigIn(dev)).CreateResource(t.Context(), &cloudcontrol.CreateResourceInput{
				TypeName: new("AWS::CloudWatch::" + typ), DesiredState: new(`{"AlarmName": "` + typ + `", ` + properties + `}`),
			}))
			equal(t, "setting "+typ, setAlarm(t, api, typ, "ALARM"), "")
		}
		firing := func(kinds ...types.AlarmType) string {
			out := must(api.DescribeAlarms(t.Context(), &cloudwatch.DescribeAlarmsInput{StateValue: "ALARM", AlarmTypes: kinds}))
			return fmt.Sprint(len(out.MetricAlarms), len(out.CompositeAlarms))
		}
		equal(t, "by default", firing(), "1 0")
		equal(t, "of both kinds", firing("MetricAlarm", "CompositeAlarm"), "1 1")
	})
}
