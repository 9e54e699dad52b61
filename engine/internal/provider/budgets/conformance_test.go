package budgets

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/budgets"
	"github.com/aws/aws-sdk-go-v2/service/budgets/types"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

type env = providertest.Env

const kind = "AWS::Budgets::Budget"

func monthly(rest string) string {
	return `{"BudgetName": "${name}", "BudgetType": "COST", "TimeUnit": "MONTHLY", ` + rest + `}`
}

// rememberTags answers with the tags of the create, which moto drops.
func rememberTags(e *env) {
	e.Stub("CreateBudget", func(e *env, in any) any {
		e.Stub("ListTagsForResource", &budgets.ListTagsForResourceOutput{ResourceTags: in.(*budgets.CreateBudgetInput).ResourceTags})
		return nil
	})
}

func TestConformance(t *testing.T) {
	stubs := map[string]any{
		"UpdateBudget":        &budgets.UpdateBudgetOutput{},
		"TagResource":         &budgets.TagResourceOutput{},
		"UntagResource":       &budgets.UntagResourceOutput{},
		"ListTagsForResource": &budgets.ListTagsForResourceOutput{},
		"DescribeSubscribersForNotification": &budgets.DescribeSubscribersForNotificationOutput{
			Subscribers: []types.Subscriber{{SubscriptionType: types.SubscriptionTypeEmail, Address: new("costs@example.com")}},
		},
	}
	first := monthly(`"BudgetLimit": {"Amount": 100, "Unit": "USD"}, "CostFilters": {"Service": ["Amazon S3"]},
		"CostTypes": {"IncludeTax": false}, "TimePeriod": {"Start": "2030-01-01", "End": "1924992000"}`)
	const arn = `"ResourceARN": "arn:aws:budgets::${account}:budget/${name}"`
	providertest.Run(t, Providers,
		providertest.Case{
			Type: kind, Named: true, Setup: rememberTags, Stubs: stubs, Calls: 1, ID: "${name}", Base: `{"Budget": ` + first + `}`,
			Props: []providertest.Prop{
				providertest.Prop{Name: "NotificationsWithSubscribers", A: `[{
					"Notification": {"NotificationType": "ACTUAL", "ComparisonOperator": "GREATER_THAN", "Threshold": 80},
					"Subscribers": [{"SubscriptionType": "EMAIL", "Address": "costs@example.com"}]}]`}.Sent("CreateBudget", ""),
				{Name: "ResourceTags", A: `[{"Key": "team", "Value": "a"}]`, B: `[{"Key": "team", "Value": "b"}]`, Wire: &providertest.Wire{
					A:       `CreateBudget {"ResourceTags": [{"Key": "team", "Value": "a"}, {"Key": "stackrun:create"}]}`,
					B:       `TagResource {` + arn + `, "ResourceTags": [{"Key": "team", "Value": "b"}]}`,
					Removed: `UntagResource {` + arn + `, "ResourceTagKeys": ["team"]}`,
				}},
			},
		},
		providertest.Case{
			Type: kind, Variant: "updated", Named: true, Setup: rememberTags, Stubs: stubs,
			Props: []providertest.Prop{{
				Name: "Budget", Required: true, A: first, B: monthly(`"BudgetLimit": {"Amount": 12.5, "Unit": "USD"}`),
				Wire: &providertest.Wire{
					A: `CreateBudget {"Budget": {"TimePeriod": {"Start": "2030-01-01T00:00:00Z", "End": "2031-01-01T00:00:00Z"}}}`,
					B: `UpdateBudget {"NewBudget": {"BudgetLimit": {"Amount": "12.5"}, "CostFilters": null, "TimePeriod": {"End": "2087-06-15T00:00:00Z"}}}`,
				},
			}},
		},
	)
}

func TestUnreadableDateIsNamed(t *testing.T) {
	if _, err := (period{Start: "next May"}).input(period{}); err == nil || !strings.Contains(err.Error(), "next May") {
		t.Errorf("got %v, want the date refused", err)
	}
}
