package rig_test

import (
	"testing"

	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/engine/internal/rig"
)

func TestARigInAnotherAccountWorksThereAlone(t *testing.T) {
	t.Parallel()
	r, id := rig.New(t, rig.Realistic(1)), rig.NewAccount()
	if r.In(id).Engine != nil {
		t.Error("an account that is not bootstrapped has an engine")
	}
	there := r.Trust(id)
	if calls := r.Calls(); len(calls) > 0 {
		t.Errorf("the test's own calls count as stackrun's: %v", calls)
	}

	there.Deploy(rig.Resources(`"Queue": {"Type": "AWS::SQS::Queue"}`))
	for _, call := range r.Calls() {
		if call.Account != id || call.Mutating && r.Own(call) == (call.Service == "sqs") {
			t.Errorf("%s %s was in account %s, and bookkeeping: %t", call.Service, call.Operation, call.Account, r.Own(call))
		}
	}
	queue := there.Record("App", "Queue")
	if _, exists := there.Live(queue); !exists {
		t.Error("the queue is not in its account")
	}
	if _, exists := r.Live(queue); exists || r.State("App") != nil {
		t.Error("the pipeline's account has the queue or its state")
	}

	home := rig.Must(installation.Open(t.Context(), installation.Config{AWS: r.Config()}))
	if reached := rig.Must(home.Reach(t.Context(), id)); reached.Store.Bucket != there.Store.Bucket {
		t.Errorf("the pipeline finds the bucket %s, and the rig %s", reached.Store.Bucket, there.Store.Bucket)
	}
}
