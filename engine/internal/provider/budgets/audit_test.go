package budgets

import (
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/budgets"
	"github.com/aws/aws-sdk-go-v2/service/budgets/types"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

func TestNotificationsThatWereChangedByHandArePutBack(t *testing.T) {
	e := providertest.New(t)
	e.Stub("DescribeSubscribersForNotification", &budgets.DescribeSubscribersForNotificationOutput{
		Subscribers: []types.Subscriber{{SubscriptionType: types.SubscriptionTypeEmail, Address: new("costs@example.com")}},
	})
	at := func(thresholds ...string) string {
		for i, threshold := range thresholds {
			thresholds[i] = `{"Notification": {"NotificationType": "ACTUAL", "ComparisonOperator": "GREATER_THAN", "Threshold": ` + threshold + `},
				"Subscribers": [{"SubscriptionType": "EMAIL", "Address": "costs@example.com"}]}`
		}
		return `{"Budget": ` + monthly(`"BudgetLimit": {"Amount": 100, "Unit": "USD"}`) + `, "NotificationsWithSubscribers": [` + strings.Join(thresholds, ",") + `]}`
	}
	b := e.Create(Providers, kind, at("50", "999"))
	e.Calls()
	e.Check(b.Update(at("50", "80")))
	changes := slices.DeleteFunc(e.Calls(), func(c providertest.Call) bool { return !c.Mutates() })
	e.Sent(changes, `DeleteNotification {"Notification": {"Threshold": 999}}`)
	e.Sent(changes, `CreateNotification {"Notification": {"Threshold": 80}, "Subscribers": [{"Address": "costs@example.com"}]}`)
	if len(changes) != 2 {
		t.Errorf("the update made %d changes, want the two", len(changes))
	}
}
