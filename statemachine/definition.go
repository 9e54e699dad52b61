package statemachine

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A graph is the top level of a definition, or a Map's ItemProcessor.
type graph struct {
	StartAt string
	States  map[string]*state
}

type state struct {
	Type, Next string
	ResultPath path
	Retry      []retrier
	Catch      []catcher

	Resource           string // Task
	Parameters         template
	TimeoutSecondsPath path

	Choices []choice // Choice
	Default string

	ItemsPath, MaxConcurrencyPath path // Map
	ItemSelector                  template
	ItemProcessor                 *processor

	Result       json.RawMessage // Pass
	SecondsPath  path            // Wait
	Error, Cause string          // Fail
}

type processor graph

type choice struct {
	Variable           path
	StringEquals       *string
	NumericGreaterThan *float64
	Next               string
}

type retrier struct {
	ErrorEquals                  []string
	IntervalSeconds, MaxAttempts int
	MaxDelaySeconds              int
	BackoffRate                  float64
	JitterStrategy               string
}

type catcher struct {
	ErrorEquals []string
	ResultPath  path
	Next        string
}

// fields names what an object of a definition must hold, and what else it may.
type fields struct{ required, optional string }

var stateFields = map[string]fields{
	"Task":    {"Type Resource Next", "Parameters TimeoutSecondsPath Retry Catch"},
	"Choice":  {"Type Choices", "Default"},
	"Map":     {"Type ItemsPath ItemProcessor Next", "MaxConcurrencyPath ItemSelector ResultPath Catch"},
	"Pass":    {"Type Result Next", "ResultPath"},
	"Wait":    {"Type SecondsPath Next", ""},
	"Fail":    {"Type", "Error Cause"},
	"Succeed": {"Type", ""},
}

// unmarshal checks the keys itself, because encoding/json ignores their case and AWS does not.
func (f fields) unmarshal(text []byte, into any) error {
	var object map[string]json.RawMessage
	if err := json.Unmarshal(text, &object); err != nil {
		return err
	}
	known := strings.Fields(f.required + " " + f.optional + " Comment")
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if !slices.Contains(known, key) {
			return fmt.Errorf("the field %s is not supported", key)
		}
		if key != "ResultPath" && string(object[key]) == "null" {
			return fmt.Errorf("the field %s is null", key)
		}
	}
	for key := range strings.FieldsSeq(f.required) {
		if object[key] == nil {
			return fmt.Errorf("the field %s is missing", key)
		}
	}
	return json.Unmarshal(text, into)
}

func (g *graph) parse(text []byte, optional string) error {
	var raw struct {
		StartAt string
		States  map[string]json.RawMessage
	}
	if err := (fields{"StartAt States", optional}).unmarshal(text, &raw); err != nil {
		return err
	}
	g.StartAt, g.States = raw.StartAt, map[string]*state{}
	for _, name := range slices.Sorted(maps.Keys(raw.States)) {
		g.States[name] = &state{ResultPath: "$"}
		if err := g.States[name].parse(raw.States[name]); err != nil {
			return fmt.Errorf("state %s: %w", name, err)
		}
	}
	return nil
}

func (s *state) parse(text []byte) error {
	var head struct{ Type string }
	if err := json.Unmarshal(text, &head); err != nil {
		return err
	}
	allowed, ok := stateFields[head.Type]
	if !ok {
		return fmt.Errorf("the type %q is not supported", head.Type)
	}
	if err := allowed.unmarshal(text, s); err != nil {
		return err
	}
	return s.check()
}

func (p *processor) UnmarshalJSON(text []byte) error {
	var head struct{ ProcessorConfig json.RawMessage }
	if err := json.Unmarshal(text, &head); err != nil {
		return err
	}
	if head.ProcessorConfig != nil {
		var config struct{ Mode string }
		if err := (fields{"Mode", ""}).unmarshal(head.ProcessorConfig, &config); err != nil {
			return err
		}
		if config.Mode != "INLINE" {
			return fmt.Errorf("the mode %q is not supported", config.Mode)
		}
	}
	return (*graph)(p).parse(text, "ProcessorConfig")
}

func (c *choice) UnmarshalJSON(text []byte) error {
	type plain choice
	if err := (fields{"Variable Next", "StringEquals NumericGreaterThan"}).unmarshal(text, (*plain)(c)); err != nil {
		return err
	}
	if (c.StringEquals == nil) == (c.NumericGreaterThan == nil) {
		return errors.New("a choice needs exactly one comparison")
	}
	return nil
}

func (r *retrier) UnmarshalJSON(text []byte) error {
	type plain retrier
	*r = retrier{IntervalSeconds: 1, MaxAttempts: 3, BackoffRate: 2, MaxDelaySeconds: maxSeconds, JitterStrategy: "NONE"}
	allowed := fields{"ErrorEquals", "IntervalSeconds MaxAttempts BackoffRate MaxDelaySeconds JitterStrategy"}
	if err := allowed.unmarshal(text, (*plain)(r)); err != nil {
		return err
	}
	if r.IntervalSeconds < 1 || r.BackoffRate < 1 || r.MaxDelaySeconds < 1 || r.MaxAttempts < 0 {
		return errors.New("a retrier's interval, rate and delay must be at least 1, and its attempts at least 0")
	}
	if r.JitterStrategy != "NONE" && r.JitterStrategy != "FULL" {
		return errors.New("a retrier's JitterStrategy must be NONE or FULL")
	}
	return nil
}

func (c *catcher) UnmarshalJSON(text []byte) error {
	type plain catcher
	c.ResultPath = "$"
	return fields{"ErrorEquals Next", "ResultPath"}.unmarshal(text, (*plain)(c))
}
