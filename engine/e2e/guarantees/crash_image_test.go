package guarantees

import (
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecr"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/events"
)

// killPush kills a first deploy with an image after its nth write to ECR, and reports whether it made so many.
func killPush(t *testing.T, n int, then sequel) (struck bool) {
	w := newWorld(t)
	defer w.close()
	repository, a := trust.ImageRepository(home, rig.Region), app{"Note": {Kind: parameter, Stack: consumer}}
	rig.Must(w.ECR().DeleteRepository(w.ctx, &ecr.DeleteRepositoryInput{RepositoryName: &repository}))
	deploy := func(top string) *events.Run {
		return w.run(rig.WithImage(a.assembly(), consumer, rig.CDKRepository, "v1", rig.Image("base", top)), plain)
	}
	kill := then.kill(keeping+"ecr", n)
	w.arm(kill)
	run, want := deploy("first"), "base first"
	struck = w.script.struck[kill.Kind] > 0
	w.arm()
	w.clock.skip(3 * time.Minute)

	if left := w.Layers(repository, "v1"); then == same {
		run = deploy("first")
	} else if then == another { // a new build of the same source
		if run = deploy("second"); left == "" {
			want = "base second"
		}
	}
	if w.succeed(run) {
		w.matches(a)
	}
	if got := w.Layers(repository, "v1"); got != want {
		w.violate("G1: the image has the layers %q, and not %q", got, want)
	}
	if _, err := w.ECR().GetRepositoryPolicy(w.ctx, &ecr.GetRepositoryPolicyInput{RepositoryName: &repository}); err != nil {
		w.violate("G1: the repository has no policy: %v", err)
	}
	rival := rig.WithImage(rig.Resources(`"Queue": {"Type": "AWS::SQS::Queue"}`), "App", rig.CDKRepository, "v1", rig.Image("rival"))
	if run := w.await(w.deliver(w.putAs("rival", rival, plain))); !has(run.Errors, "ASSET_CONFLICT") {
		w.violate("G3: another app took the image for its own, and ended as %s with %+v", run.Status, run.Errors)
	}
	w.report("killed after " + w.script.last)
	return struck
}

// G1, G3, G5
func TestAPushKilledAfterAnyWriteLosesNothing(t *testing.T) {
	t.Parallel()
	const writes = 2 + 3*3 + 2 // the repository and its policy; three for each blob; the claim and the tag
	sequels := []sequel{retried, same, another}
	for n := range writes + 1 {
		for i, then := range sequels {
			if isSampled := i == n%len(sequels); !isSampled && !rig.Soak {
				continue
			}
			t.Run(fmt.Sprintf("%s/%d", then, n), func(t *testing.T) {
				t.Parallel()
				if struck := killPush(t, n, then); struck != (n < writes) {
					t.Errorf("a push should make %d writes, and a kill after %d struck: %t", writes, n+1, struck)
				}
			})
		}
	}
}
