package realistic

import (
	"os"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/events"
)

func mustHaveMet(r *rig.Rig, causes ...string) {
	r.T.Helper()
	met := r.Refusals()
	r.T.Logf("the runs met %v", met)
	for _, cause := range causes {
		if met[cause] == 0 {
			r.T.Errorf("no call met %q, so the model was not at work", cause)
		}
	}
}

func TestACompanysAppLivesItsWholeLife(t *testing.T) {
	t.Parallel()
	shop := os.DirFS(rig.Outside(t, "workloads", "shop", "dev"))
	for name, run := range map[string]runner{"directly": directly, "by upload": byUpload} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, rig.Simulate, rig.Realistic(1))
			if err := life(r, run, events.Request{}, shop); err != nil {
				t.Error(err)
			}
			mustHaveMet(r, "IAM lag", "provisioning")
		})
	}
}

func newCodeIsDeployed(t *testing.T, options ...rig.Option) {
	base, newCode := rig.Outside(t, "workloads", "orders", "base"), rig.Outside(t, "workloads", "orders", "new-code")
	r := rig.New(t, append(options, rig.Realistic(1))...)
	if err := life(r, directly, events.Request{}, os.DirFS(base), os.DirFS(newCode)); err != nil {
		t.Error(err)
	}
	mustHaveMet(r, "IAM lag", "provisioning")
}

func TestNewCodeIsDeployed(t *testing.T) {
	t.Parallel()
	newCodeIsDeployed(t)
}

func TestOnRealTimeNewCodeIsDeployed(t *testing.T) {
	if os.Getenv("STACKRUN_TOOLS") == "" {
		t.Skip("this takes a minute; `make conformance` runs it")
	}
	newCodeIsDeployed(t, rig.RealTime)
}
