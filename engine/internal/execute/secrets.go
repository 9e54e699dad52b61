package execute

import (
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// An operation's intent names the version of each secret, and all its calls send those. So the journal
// knows what AWS was given, whichever call got through and however the secrets rotate meanwhile.

// withSecretVersions is an intent whose record has the current versions of its secrets.
func (t *turn) withSecretVersions(intent Intent) Intent {
	if intent.Action == remove || intent.Ask {
		return intent
	}
	intent.Record = intent.Record.Copy()
	intent.Record.Own.SecretVersions = t.World.CurrentVersions(t.Stack.Region, intent.Record)
	return intent
}

// pinSecrets has a request use the intent's versions. A property that is sent again
// starts from its earlier secrets, so that the provider sees a change.
func (c *call) pinSecrets(r *resource.Request) {
	if c.op.Action == remove {
		return
	}
	r.SecretVersions, r.Resends = map[string]string{}, c.op.Resends
	for key := range c.subject.Own.SecretVersions {
		maps.Copy(r.SecretVersions, c.subject.Own.SecretVersions.Of(c.subject.Properties, key))
	}
	for _, key := range c.op.Resends {
		if r.Previous[key] != nil {
			earlier := c.World.AsSent(c.op.Stack.Region, r.Previous[key], c.was.Own.SecretVersions.Of(c.was.Properties, key))
			r.Previous = value.With(r.Previous, earlier, key)
		}
	}
}

// sentVersions are the versions that a resource has after an update: the intent's where a property
// was certainly sent, and elsewhere the earlier ones.
func (c *call) sentVersions() state.SecretVersions {
	var all state.SecretVersions
	for key := range c.op.Record.Properties {
		versions := c.was.Own.SecretVersions[key]
		if c.sends(key) {
			versions = c.op.Record.Own.SecretVersions[key]
		}
		if versions != nil {
			if all == nil {
				all = state.SecretVersions{}
			}
			all[key] = versions
		}
	}
	return all
}

// sends reports whether an update gives AWS a property.
func (c *call) sends(key string) bool {
	t, props := c.op.Record.Facts(), c.op.Record.Properties
	switch {
	case c.facts.RunsUserCode || slices.Contains(c.op.Resends, key) || !value.Equal(c.previous()[key], props[key]):
		return true
	case t.SentOnce(key) || c.op.Record.Wrapped():
		return false
	case c.facts.Stepwise:
		return c.request.Resend
	}
	return c.was.Own.Incomplete || slices.Contains(t.Resent(props), key)
}
