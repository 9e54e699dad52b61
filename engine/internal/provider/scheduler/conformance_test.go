package scheduler

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/scheduler"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

const kind = "AWS::Scheduler::Schedule"

func target(rest string) string {
	return `{"Arn": "arn:aws:sqs:${region}:${account}:q", "RoleArn": "arn:aws:iam::${account}:role/r"` + rest + `}`
}

func withGroup(e *providertest.Env) {
	_, err := client(e.Cloud).CreateScheduleGroup(e.Ctx, &scheduler.CreateScheduleGroupInput{Name: new(e.Name + "-group")})
	e.Check(err)
}

func TestConformance(t *testing.T) {
	providertest.RunWithReverts(t, Providers, providertest.Case{
		Type: kind, Named: true, Setup: withGroup, Calls: 1, Base: `{"Name": "${name}", "GroupName": "${name}-group"}`,
		ID: "${name}", Attributes: `{"Arn": "arn:aws:scheduler:${region}:${account}:schedule/${name}-group/${name}"}`,
		Props: []providertest.Prop{
			{Name: "ScheduleExpression", A: `"rate(1 hour)"`, B: `"cron(0 3 * * ? *)"`, Required: true},
			{Name: "FlexibleTimeWindow", A: `{"Mode": "FLEXIBLE", "MaximumWindowInMinutes": "5"}`, B: `{"Mode": "OFF"}`, Required: true},
			{
				Name: "Target", Required: true,
				A: target(`, "Input": "hello", "RetryPolicy": {"MaximumRetryAttempts": 0, "MaximumEventAgeInSeconds": 60}`),
				B: target(`, "SqsParameters": {"MessageGroupId": "g"}, "DeadLetterConfig": {"Arn": "arn:aws:sqs:${region}:${account}:dead"}`),
			},
			{Name: "Description", A: `"a"`, B: `"b"`},
			{Name: "State", A: `"ENABLED"`, B: `"DISABLED"`, Default: `"ENABLED"`},
			{Name: "ScheduleExpressionTimezone", A: `"Europe/Paris"`, B: `"Asia/Tokyo"`, Default: `"UTC"`},
			{Name: "KmsKeyArn", A: `"arn:aws:kms:${region}:${account}:key/a"`, B: `"arn:aws:kms:${region}:${account}:key/b"`},
			{Name: "StartDate", A: `"2090-01-01T00:00:00.000Z"`, B: `"2091-01-01T00:00:00Z"`},
			{Name: "EndDate", A: `"2095-01-01T00:00:00.000Z"`, B: `"2096-01-01T01:00:00+01:00"`},
		},
	})
}

func TestDeleteSparesANamesakeInAnotherGroup(t *testing.T) {
	e := providertest.New(t)
	withGroup(e)
	shared := `"Name": "${name}", "ScheduleExpression": "rate(1 hour)", "FlexibleTimeWindow": {"Mode": "OFF"}, "Target": ` + target("")
	kept, gone := e.Create(Providers, kind, `{`+shared+`}`), e.Create(Providers, kind, `{"GroupName": "${name}-group", `+shared+`}`)
	gone.Properties = nil // a damaged record
	e.Check(gone.Delete())
	kept.Expect(`{"GroupName": "default"}`)
	if _, err := gone.Read(); err == nil {
		t.Error("the schedule in the group still exists")
	}
}
