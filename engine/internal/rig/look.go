package rig

import (
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

func withKey(cfg aws.Config, key string) aws.Config {
	cfg.Credentials = credentials.NewStaticCredentialsProvider(key, "test", "")
	return cfg
}

// State is a stack's state file in Region, or nil.
func (r *Rig) State(stack string) *state.Stack {
	return Must(r.Store.State(r.T.Context(), state.ID{Name: stack, Region: Region}))
}

// Record is a resource's record. The test fails if there is none.
func (r *Rig) Record(stack, logicalID string) *state.Record {
	r.T.Helper()
	record := r.State(stack).Get(state.Resources, logicalID)
	if record == nil {
		r.T.Fatalf("the state of %s has no %s", stack, logicalID)
	}
	return record
}

// Live reads a resource from the cloud. It reports false if the resource does not exist.
// One of a type that cannot be read back exists, with no properties.
func (r *Rig) Live(record *state.Record) (value.Object, bool) {
	r.T.Helper()
	return r.LiveIn(Region, record)
}

// LiveIn is Live for a resource in any region.
func (r *Rig) LiveIn(region string, record *state.Record) (value.Object, bool) {
	r.T.Helper()
	world := lookup.New(r.T.Context(), r.Store, r.Cloud, provider.Sandbox{StandIn: r.StandIn()})
	live, err := world.Read(state.ID{Region: region}, "", record)
	if cloud.Missing(lookup.Cause(err)) {
		return nil, false
	} else if err != nil && !errors.Is(lookup.Cause(err), resource.ErrUnreadable) {
		r.T.Fatalf("reading %s: %v", record.PhysicalID, err)
	}
	return live.Properties, true
}
