package scheduler

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/scheduler"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	"github.com/stackrun/stackrun/engine/internal/value"
)

func TestAuditsOfRealResponses(t *testing.T) {
	schedule := providertest.Recorded[scheduler.GetScheduleOutput](t, "scheduler", "test_eb_scheduler")
	to := value.Object{"Arn": schedule.Target.Arn, "RoleArn": schedule.Target.RoleArn}
	providertest.RunReplays(t, Providers, providertest.Replay{
		Type: kind, ID: *schedule.Name, Answers: map[string]any{"GetSchedule": schedule},
		Declared: value.JSON(value.Object{
			"Description": schedule.Description, "FlexibleTimeWindow": value.Object{"Mode": "OFF"}, "Target": to,
			"ScheduleExpression": "rate(1 day)", "ScheduleExpressionTimezone": "Etc/UTC",
		}),
		Otherwise: map[string]string{"Description": "", "State": `"DISABLED"`, "Target": value.JSON(value.With(to, 2, "RetryPolicy", "MaximumRetryAttempts"))},
	})
}
