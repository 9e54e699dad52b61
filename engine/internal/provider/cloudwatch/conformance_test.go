package cloudwatch

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

type (
	env  = providertest.Env
	prop = providertest.Prop
	wire = providertest.Wire
)

const (
	alarmType    = "AWS::CloudWatch::Alarm"
	detectorType = "AWS::CloudWatch::AnomalyDetector"
	queries      = `[{"Id": "m", "ReturnData": false, "MetricStat": {"Period": 60, "Stat": "Sum", "Metric": {"Namespace": "${name}", "MetricName": "m"}}}, {"Id": "e", "Expression": "m * 2"}]`
)

// detectors stands in for the three operations, which moto lacks.
func detectors() map[string]any {
	held := map[*env]types.AnomalyDetector{}
	return map[string]any{
		"PutAnomalyDetector": func(e *env, in any) any {
			held[e] = kit.Reshape[types.AnomalyDetector](in)
			return &cloudwatch.PutAnomalyDetectorOutput{}
		},
		"DeleteAnomalyDetector": func(e *env, _ any) any {
			delete(held, e)
			return &cloudwatch.DeleteAnomalyDetectorOutput{}
		},
		"DescribeAnomalyDetectors": func(e *env, _ any) any {
			return &cloudwatch.DescribeAnomalyDetectorsOutput{AnomalyDetectors: []types.AnomalyDetector{held[e]}}
		},
	}
}

// T25
func TestConformance(t *testing.T) {
	put := func(p prop) prop { return p.Sent("PutMetricAlarm", "PutMetricAlarm") }
	actions := func(name string) prop {
		return prop{Name: name, A: `["arn:aws:sns:${region}:${account}:a"]`, B: `["arn:aws:sns:${region}:${account}:b"]`}
	}
	const metric = `{"Namespace": "${name}", "MetricName": "m", "Stat": "Sum", "Dimensions": [{"Name": "d", "Value": "v"}]}`
	providertest.RunWithReverts(t, Providers,
		providertest.Case{
			Type: alarmType, Named: true, Calls: 1, Base: `{"AlarmName": "${name}", "Namespace": "${name}", "MetricName": "m", "Statistic": "Sum"}`,
			ID: "${name}", Attributes: `{"Arn": "arn:aws:cloudwatch:${region}:${account}:alarm:${name}"}`,
			Props: []prop{
				{Name: "ComparisonOperator", A: `"GreaterThanThreshold"`, B: `"LessThanThreshold"`, Required: true},
				{Name: "EvaluationPeriods", A: `2`, B: `"3"`, Required: true},
				{Name: "Period", A: `60`, B: `300`, Required: true},
				{Name: "Threshold", A: `0`, B: `1.5`, Required: true},
				{Name: "ActionsEnabled", A: `true`, B: `"false"`, Default: `true`},
				{Name: "AlarmDescription", A: `"a"`, B: `"b"`},
				{Name: "DatapointsToAlarm", A: `1`, B: `2`},
				{Name: "Dimensions", A: `[{"Name": "d", "Value": "a"}]`, B: `[{"Name": "d", "Value": "b"}]`},
				{Name: "TreatMissingData", A: `"breaching"`, B: `"ignore"`},
				{Name: "Unit", A: `"Count"`, B: `"Bytes"`},
				actions("AlarmActions"), actions("OKActions"), actions("InsufficientDataActions"), providertest.Tags,
			},
		},
		providertest.Case{
			Type: alarmType, Variant: "percentile", Named: true,
			Base: `{"AlarmName": "${name}", "Namespace": "${name}", "MetricName": "m", "ExtendedStatistic": "p99", "EvaluateLowSampleCountPercentile": "ignore",
				"Period": 60, "EvaluationPeriods": 1, "Threshold": 1, "ComparisonOperator": "GreaterThanThreshold"}`,
			Props: []prop{
				put(prop{Name: "WarmUpConfiguration", A: `{"WarmUpPeriodDurationInMinutes": 5}`, B: `{"WarmUpPeriodDurationInMinutes": 10}`}),
				put(prop{Name: "ActionConfiguration", A: `{"AlarmTagsPropagation": {"Enabled": true}}`}),
				{Name: "EvaluationWindow", A: `{"WallClockWindow": {"Timezone": "UTC"}}`, Wire: &wire{A: `PutMetricAlarm {"EvaluationWindow": {"Value": {"Timezone": "UTC"}}}`}},
			},
		},
		providertest.Case{
			Type: alarmType, Variant: "expression", Named: true,
			Base: `{"AlarmName": "${name}", "Metrics": ` + queries + `, "ThresholdMetricId": "e", "EvaluationPeriods": 1, "ComparisonOperator": "GreaterThanUpperThreshold"}`,
		},
		providertest.Case{
			Type: alarmType, Variant: "PromQL", Named: true, Base: `{"AlarmName": "${name}"}`,
			Props: []prop{
				put(prop{Name: "EvaluationInterval", A: `30`, B: `60`, Required: true}),
				{Name: "EvaluationCriteria", A: `{"PromQLCriteria": {"Query": "up == 0"}}`, Wire: &wire{A: `PutMetricAlarm {"EvaluationCriteria": {"Value": {"Query": "up == 0"}}}`}},
			},
		},
		providertest.Case{
			Type: detectorType, Named: true, Calls: 1, Stubs: detectors(), Base: metric, ID: "${name}:m:Sum:d=v",
			Deleted: `DeleteAnomalyDetector {"SingleMetricAnomalyDetector": ` + metric + `}`,
			Props: []prop{
				{Name: "Configuration", A: `{"MetricTimeZone": "UTC"}`, B: `{"ExcludedTimeRanges": [{"StartTime": "2026-01-01T00:00:00", "EndTime": "2026-01-02T00:00:00"}]}`, Wire: &wire{
					A:       `PutAnomalyDetector {"SingleMetricAnomalyDetector": ` + metric + `, "Configuration": {"MetricTimezone": "UTC"}}`,
					B:       `PutAnomalyDetector {"Configuration": {"ExcludedTimeRanges": [{"StartTime": "2026-01-01T00:00:00Z"}]}}`,
					Removed: `PutAnomalyDetector {"Configuration": ` + providertest.Empty + `}`,
				}},
				prop{Name: "MetricCharacteristics", A: `{"PeriodicSpikes": true}`}.Sent("PutAnomalyDetector", ""),
			},
		},
		providertest.Case{
			Type: detectorType, Variant: "single", Named: true, Stubs: detectors(),
			Props: []prop{prop{Name: "SingleMetricAnomalyDetector", A: metric}.Sent("PutAnomalyDetector", "")},
		},
		providertest.Case{
			Type: detectorType, Variant: "expression", Named: true, Stubs: detectors(),
			Props: []prop{prop{Name: "MetricMathAnomalyDetector", A: `{"MetricDataQueries": ` + queries + `}`}.Sent("PutAnomalyDetector", "")},
		},
	)
}
