// Package alarm reads the CloudWatch alarms of a wave that bakes, and says what they mean for it.
package alarm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/wave"
)

// Reading is one alarm that exists.
type Reading struct {
	wave.Alarm
	// Firing says that it is in ALARM, and Fired that it has gone to ALARM in the time that was asked about.
	Firing, Fired bool
	Reason        string
}

// Look is what was found in all the places of a wave's alarms.
type Look struct {
	Readings []Reading
	// Missing has the alarms, as the wave gives them, that are in none of their places. It is empty if Unread is set.
	Missing []string
	// Unread is the error of a place that could not be read.
	Unread error
}

const (
	namesPerCall = 100
	// readTime keeps a place that does not answer from hiding an alarm in another for long.
	readTime = time.Minute
)

// Without these, CloudWatch leaves out composite alarms.
var kinds = []types.AlarmType{types.AlarmTypeMetricAlarm, types.AlarmTypeCompositeAlarm}

// Read looks at alarms, and at what they have done since a time. With the zero time it looks only at the present.
func Read(ctx context.Context, home *installation.Installation, places []plan.AlarmPlace, since time.Time) Look {
	found, errs := make([][]Reading, len(places)), make([]error, len(places))
	_ = store.Each(places, func(i int, place plan.AlarmPlace) error {
		ctx, cancel := context.WithTimeout(ctx, readTime)
		defer cancel()
		r := reader{cloud.Client(home.At(place.Site).ReadOnly().In(place.Region), cloudwatch.NewFromConfig), place, since}
		var err error
		if found[i], err = r.read(ctx); err != nil {
			errs[i] = fmt.Errorf("the alarms of account %s in %s could not be read: %w", place.Site.ID, place.Region, err)
		}
		return nil
	})
	look := Look{Readings: slices.Concat(found...), Unread: cmp.Or(errs...)}
	if look.Unread == nil {
		look.Missing = missing(places, found)
	}
	return look
}

func missing(places []plan.AlarmPlace, found [][]Reading) []string {
	var all []string
	exists := map[string]bool{}
	for i, place := range places {
		for _, text := range place.Alarms {
			if _, listed := exists[text]; !listed {
				all = append(all, text)
			}
			name := wave.ParseAlarm(text).Name
			exists[text] = exists[text] || slices.ContainsFunc(found[i], func(r Reading) bool { return r.Name == name })
		}
	}
	return slices.DeleteFunc(all, func(text string) bool { return exists[text] })
}

// reader reads one place.
type reader struct {
	client *cloudwatch.Client
	place  plan.AlarmPlace
	since  time.Time
}

// described is what both kinds of alarm have. changed is the last change of its state.
type described struct {
	name, reason *string
	state        types.StateValue
	changed      *time.Time
}

// read also gives what it has found beside an error.
func (r reader) read(ctx context.Context) ([]Reading, error) {
	all, err := r.describe(ctx)
	readings := make([]Reading, len(all))
	for i, a := range all {
		reading := Reading{
			Alarm:  wave.Alarm{Name: aws.ToString(a.name), Account: r.place.Site.ID, Region: r.place.Region},
			Firing: a.state == types.StateValueAlarm, Reason: aws.ToString(a.reason),
		}
		switch hasChanged := !r.since.IsZero() && (a.changed == nil || !a.changed.Before(r.since)); {
		case hasChanged && reading.Firing:
			reading.Fired = true
		case hasChanged && err == nil:
			reading.Fired, reading.Reason, err = r.fired(ctx, a.name)
		}
		readings[i] = reading
	}
	return readings, err
}

func (r reader) describe(ctx context.Context) ([]described, error) {
	names := make([]string, len(r.place.Alarms))
	for i, text := range r.place.Alarms {
		names[i] = wave.ParseAlarm(text).Name
	}
	slices.Sort(names)
	var all []described
	for some := range slices.Chunk(slices.Compact(names), namesPerCall) {
		in := &cloudwatch.DescribeAlarmsInput{AlarmNames: some, AlarmTypes: kinds, MaxRecords: new(int32(namesPerCall))}
		for pages := cloudwatch.NewDescribeAlarmsPaginator(r.client, in); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return all, err
			}
			for _, a := range page.MetricAlarms {
				all = append(all, described{a.AlarmName, a.StateReason, a.StateValue, cmp.Or(a.StateTransitionedTimestamp, a.StateUpdatedTimestamp)})
			}
			for _, a := range page.CompositeAlarms {
				all = append(all, described{a.AlarmName, a.StateReason, a.StateValue, cmp.Or(a.StateTransitionedTimestamp, a.StateUpdatedTimestamp)})
			}
		}
	}
	return all, nil
}

// fired looks in the history of an alarm that is not in ALARM now. Each look reads all of it, as an entry may come late.
func (r reader) fired(ctx context.Context, name *string) (fired bool, reason string, err error) {
	in := &cloudwatch.DescribeAlarmHistoryInput{
		AlarmName: name, AlarmTypes: kinds, HistoryItemType: types.HistoryItemTypeStateUpdate, StartDate: &r.since,
	}
	for pages := cloudwatch.NewDescribeAlarmHistoryPaginator(r.client, in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return false, "", err
		}
		for _, item := range page.AlarmHistoryItems {
			var change struct {
				OldState, NewState struct {
					StateValue  types.StateValue
					StateReason string
				}
			}
			if err := json.Unmarshal([]byte(aws.ToString(item.HistoryData)), &change); err != nil {
				return false, "", fmt.Errorf("the history of %q: %w", aws.ToString(name), err)
			}
			if change.NewState.StateValue == types.StateValueAlarm && change.OldState.StateValue != types.StateValueAlarm {
				return true, change.NewState.StateReason, nil
			}
		}
	}
	return false, "", nil
}
