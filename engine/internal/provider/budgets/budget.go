// Package budgets provides budgets with their notifications.
package budgets

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/budgets"
	"github.com/aws/aws-sdk-go-v2/service/budgets/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Providers is the package's provider of each type.
var Providers = map[string]resource.Provider{
	"AWS::Budgets::Budget": kit.Spec[budget]{
		Create: createBudget, Update: updateBudget, Delete: deleteBudget, Read: readBudget, Find: findBudget,
	}.Provider(),
}

func client(s *cloud.Session) *budgets.Client { return cloud.Client(s, budgets.NewFromConfig) }

type budget struct {
	Budget                       data
	NotificationsWithSubscribers []types.NotificationWithSubscribers
	ResourceTags                 kit.Tags
}

type data struct {
	types.Budget
	TimePeriod period
}

func name(c *kit.Call[budget]) string { return cmp.Or(c.ID, aws.ToString(c.New.Budget.BudgetName)) }

func arn(c *kit.Call[budget]) *string {
	return new(fmt.Sprintf("arn:%s:budgets::%s:budget/%s", c.Cloud.Partition, c.Cloud.Account, name(c)))
}

func budgetResult(c *kit.Call[budget]) resource.Result {
	return resource.Result{ID: name(c), Attributes: value.Object{"Id": name(c)}}
}

func input(c *kit.Call[budget]) (*types.Budget, error) {
	in := c.New.Budget.Budget
	in.BudgetName = new(name(c))
	var err error
	in.TimePeriod, err = c.New.Budget.TimePeriod.input(c.Old.Budget.TimePeriod)
	return &in, err
}

func tagList(tags kit.Tags) []types.ResourceTag {
	return kit.TagList(tags, func(key, val *string) types.ResourceTag { return types.ResourceTag{Key: key, Value: val} })
}

func createBudget(ctx context.Context, c *kit.Call[budget]) (resource.Result, error) {
	in, err := input(c)
	if err == nil {
		_, err = client(c.Cloud).CreateBudget(ctx, &budgets.CreateBudgetInput{
			AccountId: &c.Cloud.Account, Budget: in,
			NotificationsWithSubscribers: c.New.NotificationsWithSubscribers, ResourceTags: tagList(c.Owned(c.New.ResourceTags)),
		})
	}
	if err != nil {
		return resource.Result{}, err
	}
	return budgetResult(c), nil
}

func updateBudget(ctx context.Context, c *kit.Call[budget]) (resource.Result, error) {
	api := client(c.Cloud)
	if c.Changed("Budget") { // an update zeroes the spend until AWS works it out again
		in, err := input(c)
		if err == nil {
			_, err = api.UpdateBudget(ctx, &budgets.UpdateBudgetInput{AccountId: &c.Cloud.Account, NewBudget: in})
		}
		if err != nil {
			return resource.Result{}, err
		}
	}
	// A template's change to them replaces the budget, so this only undoes what someone did by hand.
	if key := "NotificationsWithSubscribers"; c.Previous != nil && !value.Equal(c.Previous[key], c.Properties[key]) {
		if err := restoreNotifications(ctx, c); err != nil {
			return resource.Result{}, err
		}
	}
	return budgetResult(c), c.Retag(c.Old.ResourceTags, c.New.ResourceTags, func(tags kit.Tags) error {
		return kit.Err(api.TagResource(ctx, &budgets.TagResourceInput{ResourceARN: arn(c), ResourceTags: tagList(tags)}))
	}, func(keys []string) error {
		return kit.Err(api.UntagResource(ctx, &budgets.UntagResourceInput{ResourceARN: arn(c), ResourceTagKeys: keys}))
	})
}

func deleteBudget(ctx context.Context, c *kit.Call[budget]) (resource.Result, error) {
	return resource.Result{}, kit.Err(client(c.Cloud).DeleteBudget(ctx, &budgets.DeleteBudgetInput{AccountId: &c.Cloud.Account, BudgetName: &c.ID}))
}

func findBudget(ctx context.Context, c *kit.Call[budget]) (resource.Result, error) {
	if _, err := describe(ctx, c); err != nil {
		return resource.Result{}, err
	}
	return c.Claim(budgetResult(c), func() (kit.Tags, error) { return budgetTags(ctx, c) })
}

// restoreNotifications makes anew each notification that is not as declared, with its subscribers.
func restoreNotifications(ctx context.Context, c *kit.Call[budget]) error {
	api, account, budgetName := client(c.Cloud), &c.Cloud.Account, new(name(c))
	live, err := notifications(ctx, c)
	if err != nil {
		return err
	}
	for _, n := range without(live, c.New.NotificationsWithSubscribers) {
		_, err := api.DeleteNotification(ctx, &budgets.DeleteNotificationInput{AccountId: account, BudgetName: budgetName, Notification: n.Notification})
		if cloud.IgnoreMissing(err) != nil {
			return err
		}
	}
	for _, n := range without(c.New.NotificationsWithSubscribers, live) {
		in := &budgets.CreateNotificationInput{AccountId: account, BudgetName: budgetName, Notification: n.Notification, Subscribers: n.Subscribers}
		if _, err := api.CreateNotification(ctx, in); err != nil {
			return err
		}
	}
	return nil
}

func without(list, others []types.NotificationWithSubscribers) []types.NotificationWithSubscribers {
	return slices.DeleteFunc(slices.Clone(list), func(n types.NotificationWithSubscribers) bool {
		return slices.ContainsFunc(others, func(other types.NotificationWithSubscribers) bool {
			return describeNotification(n) == describeNotification(other)
		})
	})
}

// describeNotification is the same for two that tell the same people at the same time.
func describeNotification(n types.NotificationWithSubscribers) string {
	var subscribers []string
	for _, s := range n.Subscribers {
		subscribers = append(subscribers, value.JSON(kit.Unbind(s)))
	}
	slices.Sort(subscribers)
	when := cmp.Or(n.Notification, &types.Notification{})
	return fmt.Sprintln(when.NotificationType, when.ComparisonOperator, when.Threshold, cmp.Or(when.ThresholdType, types.ThresholdTypePercentage), subscribers)
}
