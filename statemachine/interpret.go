package statemachine

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// Comments beside each call of record name the history events that AWS writes at that point.
// An error that is not a *Error means that the execution or the iteration was ended from outside.

// walk runs a graph from its first state to its end.
func (e *Execution) walk(ctx context.Context, g *graph, data any) (any, error) {
	for name := g.StartAt; name != ""; {
		s := g.States[name]
		if err := e.enter(ctx, name); err != nil { // StateEntered
			return nil, err
		}
		output, next, err := e.step(ctx, s, data)
		if err == nil {
			err = e.measure(encode(output))
		}
		if err != nil {
			output, next, err = e.catch(s, data, err)
		}
		if err != nil {
			if ctx.Err() != nil {
				e.record(1) // StateAborted
			}
			return nil, err
		}
		e.record(1) // StateExited
		data, name = output, next
	}
	return data, nil
}

func (e *Execution) step(ctx context.Context, s *state, input any) (output any, next string, err error) {
	var result any
	switch s.Type {
	case "Succeed":
		return input, "", nil
	case "Fail":
		return nil, "", &Error{Name: s.Error, Cause: s.Cause}
	case "Choice":
		next, err = s.choose(input)
		return input, next, err
	case "Wait":
		seconds, err := s.SecondsPath.integer(input, 0)
		if err != nil {
			return nil, "", err
		}
		return input, s.Next, e.sleep(ctx, time.Duration(seconds)*time.Second)
	case "Pass":
		result, err = decode(s.Result)
	case "Task":
		result, err = e.retry(ctx, s, input)
	case "Map":
		result, err = e.iterate(ctx, s, input)
	}
	if err == nil {
		output, err = s.ResultPath.place(input, result)
	}
	return output, s.Next, err
}

func (s *state) choose(input any) (string, error) {
	for _, c := range s.Choices {
		found, err := c.Variable.get(input)
		if err != nil {
			return "", err
		}
		if c.holds(found) {
			return c.Next, nil
		}
	}
	if s.Default == "" {
		return "", errorf(errNoChoice, "no choice matches, and there is no default")
	}
	return s.Default, nil
}

// holds is false for a value of another type than the comparison's.
func (c choice) holds(found any) bool {
	switch found := found.(type) {
	case string:
		return c.StringEquals != nil && found == *c.StringEquals
	case json.Number:
		n, err := found.Float64()
		return err == nil && c.NumericGreaterThan != nil && n > *c.NumericGreaterThan
	}
	return false
}

func (e *Execution) sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-e.service.clock.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// matches reports whether a retrier or catcher with these names takes the error.
func matches(names []string, name string) bool {
	switch {
	case name == errRuntime:
		return false
	case slices.Contains(names, name):
		return true
	case name == errDataLimit:
		return false
	}
	return slices.Contains(names, errAll) || (slices.Contains(names, errTaskFailed) && name != errTimeout)
}

// retry runs a task. Only the first retrier that matches an error counts, even when it is used up.
func (e *Execution) retry(ctx context.Context, s *state, input any) (any, error) {
	used := make([]int, len(s.Retry))
	for {
		result, err := e.attempt(ctx, s, input)
		failure, ok := errors.AsType[*Error](err)
		if !ok {
			return result, err
		}
		i := slices.IndexFunc(s.Retry, func(r retrier) bool { return matches(r.ErrorEquals, failure.Name) })
		if i < 0 || used[i] >= s.Retry[i].MaxAttempts {
			return nil, err
		}
		if err := e.sleep(ctx, s.Retry[i].delay(used[i])); err != nil {
			return nil, err
		}
		used[i]++
	}
}

func (r retrier) delay(used int) time.Duration {
	seconds := float64(r.IntervalSeconds) * math.Pow(r.BackoffRate, float64(used))
	longest := time.Duration(min(seconds, float64(r.MaxDelaySeconds)) * float64(time.Second))
	if r.JitterStrategy == "FULL" {
		return rand.N(longest) + 1
	}
	return longest
}

func (e *Execution) catch(s *state, input any, err error) (any, string, error) {
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		return nil, "", err
	}
	i := slices.IndexFunc(s.Catch, func(c catcher) bool { return matches(c.ErrorEquals, failure.Name) })
	if i < 0 {
		return nil, "", err
	}
	output, err := s.Catch[i].ResultPath.place(input, map[string]any{"Error": failure.Name, "Cause": failure.Cause})
	if err != nil {
		return nil, "", err
	}
	return output, s.Catch[i].Next, e.measure(encode(output))
}

// iterate runs a Map. The first failure ends the other iterations.
func (e *Execution) iterate(ctx context.Context, s *state, input any) (any, error) {
	items, limit, err := s.items(input)
	if err != nil {
		return nil, err
	}
	e.record(1) // MapStateStarted
	results := make([]any, len(items))
	group, inner := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() (err error) {
			if err = inner.Err(); err == nil {
				results[i], err = e.iteration(inner, s, input, i, item)
			}
			return err
		})
	}
	err = group.Wait()
	e.record(1) // MapStateSucceeded or MapStateFailed
	return results, err
}

func (s *state) items(input any) (items []any, limit int, err error) {
	found, err := s.ItemsPath.get(input)
	if err != nil {
		return nil, 0, err
	}
	items, ok := found.([]any)
	if !ok {
		return nil, 0, errorf(errRuntime, "the path %s must select an array", s.ItemsPath)
	}
	if s.MaxConcurrencyPath != "" {
		limit, err = s.MaxConcurrencyPath.integer(input, 0)
	}
	if limit == 0 || limit > maxIterations {
		limit = maxIterations
	}
	return items, limit, err
}

func (e *Execution) iteration(ctx context.Context, s *state, input any, index int, item any) (any, error) {
	if s.ItemSelector != nil {
		var err error
		current := map[string]any{"Index": json.Number(encode(index)), "Value": item}
		if item, err = s.ItemSelector.fill(input, map[string]any{"Map": map[string]any{"Item": current}}); err != nil {
			return nil, err
		}
		if err = e.measure(encode(item)); err != nil {
			return nil, err
		}
	}
	e.record(1)       // MapIterationStarted
	defer e.record(1) // MapIterationSucceeded, MapIterationFailed or MapIterationAborted
	return e.walk(ctx, (*graph)(s.ItemProcessor), item)
}
