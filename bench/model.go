package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// record is what the realistic model drew during one run, with the facts that say what those times hold up.
// The patterns are regular expressions. On and Of match a whole label or type, and When a part of a request.
type record struct {
	Draws    []draw
	Rates    []rate
	Writers  []writer
	Refusals []refusal
}

// draw is how long a period lasts for one resource.
type draw struct {
	Type   string // without "AWS::"
	Names  []string
	Period string
	After  string // "created", "deleted" or the label of another call
	Lasts  time.Duration
}

// rate is a token bucket.
type rate struct {
	On               string
	PerSecond, Burst float64
}

// writer says which calls take turns at a resource. The length of each turn is a draw.
type writer struct{ Of, On string }

// refusal says which calls are refused during a period of a resource that they name, or of the role that a function runs as.
type refusal struct {
	During, On, When string
	RunningAs        bool
}

func modelType(r resource) string { return strings.TrimPrefix(r.Type, "AWS::") }

// startRecord has the model forget its draws. It also names the resources, so that each draws the same times under either tool.
func (a *account) startRecord(ctx context.Context, s shape) error {
	names := map[string][]string{}
	for id, r := range s.resources {
		names[modelType(r)] = append(names[modelType(r)], s.stack+"-"+id)
	}
	body, err := json.Marshal(names)
	if err == nil {
		_, err = a.askModel(ctx, http.MethodPut, body)
	}
	return err
}

func (a *account) askModel(ctx context.Context, method string, body []byte) (r record, err error) {
	request, err := http.NewRequestWithContext(ctx, method, *a.aws.BaseEndpoint+"/_model?AWSAccessKeyId="+a.id, bytes.NewReader(body))
	if err != nil {
		return r, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return r, err
	}
	defer response.Body.Close() //nolint:errcheck // it is only read
	if response.StatusCode != http.StatusOK {
		return r, fmt.Errorf("asking the model for its draws: %s", response.Status)
	}
	return r, json.NewDecoder(response.Body).Decode(&r)
}

// physicalIDs reads them, by logical id, from the state file. Both tools keep that in one format.
func (a *account) physicalIDs(ctx context.Context, t tool, s shape) (map[string]string, error) {
	file, err := a.s3().GetObject(ctx, &s3.GetObjectInput{Bucket: new(t.stateBucket(a.id)), Key: new("cdkd/" + s.stack + "/" + region + "/state.json")})
	if err != nil {
		return nil, fmt.Errorf("reading the state file: %w", err)
	}
	defer file.Body.Close() //nolint:errcheck // it is only read
	var state struct {
		Resources map[string]struct{ PhysicalID string }
	}
	if err := json.NewDecoder(file.Body).Decode(&state); err != nil {
		return nil, fmt.Errorf("reading the state file: %w", err)
	}
	ids := map[string]string{}
	for id, r := range state.Resources {
		ids[id] = r.PhysicalID
	}
	return ids, nil
}

// drawsOf gives the draws of a resource. The model may know it by one part of its URL, ARN or compound id.
func (r record) drawsOf(of resource, physicalID string) (draws []draw) {
	parts := strings.FieldsFunc(physicalID, func(r rune) bool { return strings.ContainsRune("/:|", r) })
	for _, d := range r.Draws {
		if d.Type == modelType(of) && slices.ContainsFunc(d.Names, func(name string) bool { return slices.Contains(parts, name) }) {
			draws = append(draws, d)
		}
	}
	return draws
}
