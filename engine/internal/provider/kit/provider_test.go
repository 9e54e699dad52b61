package kit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

func TestDamagedRecordStopsOnlyWhatWouldSendIt(t *testing.T) {
	name := func(_ context.Context, c *Call[sample]) (resource.Result, error) {
		return resource.Result{ID: *c.New.Name}, nil
	}
	provider := Spec[sample]{Create: name, Update: name, Delete: name}.Provider()
	damaged := object(t, `{"Enabled": "***", "Name": "n"}`)
	if _, err := provider.Create(t.Context(), resource.Request{Properties: damaged}); !fault.Is(err, fault.InvalidProperty) {
		t.Errorf("create: %v", err)
	}
	if got, err := provider.Delete(t.Context(), resource.Request{Properties: damaged}); err != nil || got.ID != "n" {
		t.Errorf("delete: %+v, %v", got, err)
	}
	if _, err := provider.Update(t.Context(), resource.Request{Previous: damaged, Properties: object(t, `{"Name": "n"}`)}); err != nil {
		t.Errorf("repairing update: %v", err)
	}
}

func TestTypeWithoutUpdateCanBeFinishedButNotChanged(t *testing.T) {
	provider, props := Spec[sample]{}.Provider(), object(t, `{"Name": "n"}`)
	if got, err := provider.Update(t.Context(), resource.Request{ID: "id", Properties: props, Resend: true}); err != nil || got.ID != "id" {
		t.Errorf("finish: %+v, %v", got, err)
	}
	_, err := provider.Update(t.Context(), resource.Request{Properties: props, Previous: object(t, `{"Name": "m"}`)})
	if !fault.Is(err, fault.ResourceUpdateNotSupported) {
		t.Errorf("change: %v", err)
	}
}

// D64
func TestChangesIncludeRemovalsAndResends(t *testing.T) {
	old, desired := Tags{"same": "1", "changed": "1", "gone": "1"}, Tags{"same": "1", "changed": "2", "new": ""}
	for resend, want := range map[bool]Tags{false: {"changed": "2", "new": ""}, true: desired} {
		c := &Call[sample]{Request: resource.Request{Resend: resend, Previous: object(t, `{"same": 0, "gone": false}`), Properties: object(t, `{"same": 0}`)}}
		if c.Changed("same") != resend || !c.Changed("never", "gone") || c.Changed("never") || !c.Removed("gone") || c.Removed("same") {
			t.Errorf("resend %t: Changed or Removed is wrong", resend)
		}
		var set Tags
		var removed []string
		err := c.Retag(old, desired, func(tags Tags) error { set = tags; return nil }, func(keys []string) error { removed = keys; return nil })
		if err != nil || !maps.Equal(set, want) || fmt.Sprint(removed) != "[gone]" {
			t.Errorf("resend %t: set %v, removed %v, %v", resend, set, removed, err)
		}
		settings := c.ChangedSettings(old, desired, map[string]string{"gone": "default"})
		if settings["gone"] != "default" || len(settings) != len(want)+1 {
			t.Errorf("resend %t: settings %v", resend, settings)
		}
	}
}

func TestOnlyOurOwnCreateIsClaimed(t *testing.T) {
	for _, c := range []struct {
		request resource.Request
		probe   bool
		live    Tags // nil: must not be read
		foreign bool
	}{
		{resource.Request{Token: "a"}, false, Tags{OwnerTag: "a"}, false},
		{resource.Request{Token: "a"}, false, Tags{OwnerTag: "b"}, true},
		{resource.Request{}, false, Tags{}, true},
		{resource.Request{Token: "a", Generated: true}, false, nil, false},
		{resource.Request{Token: "a"}, true, nil, true},
		{resource.Request{Token: "a", Generated: true}, true, nil, true},
	} {
		tags := func() (Tags, error) {
			if c.live == nil {
				return nil, errors.New("a needless read")
			}
			return c.live, nil
		}
		provider := Spec[sample]{Find: func(_ context.Context, call *Call[sample]) (resource.Result, error) {
			return call.Claim(resource.Result{}, tags)
		}}.Provider()
		ask := provider.Find
		if c.probe {
			ask = provider.Probe
		}
		got, err := ask(t.Context(), c.request)
		if err != nil || got.Foreign != c.foreign {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}

func TestPolicyIsRecognizedAsAWSRewordsIt(t *testing.T) {
	const sent = `{"Statement": [{"Action": ["b", "a"], "Resource": ["r"], "Condition": {"Bool": {"k": false}}}]}`
	if !SamePolicy(sent, `{"Version": "2008-10-17", "Statement": {"Action": ["a", "b"], "Resource": "r", "Condition": {"Bool": {"k": "false"}}}}`) {
		t.Error("the same policy differs")
	}
	if SamePolicy(sent, `{"Statement": [{"Action": ["a"], "Resource": ["r"], "Condition": {"Bool": {"k": false}}}]}`) {
		t.Error("another policy is the same")
	}
}
