package realistic

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/events"
)

// In a soak, so many assemblies may fail for each seed. Some are refused for faults of their own.
const toleratedFailures = 4

func TestRealAssembliesLiveTheirWholeLives(t *testing.T) {
	t.Parallel()
	folders, seeds, tolerated := rig.Corpus(t, 6), []uint64{1}, 0
	if rig.Soak {
		seeds, tolerated = []uint64{1, 2, 3}, toleratedFailures
	}
	for _, seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			var mu sync.Mutex
			ran, passed, refusals := 0, 0, map[string]int{}
			t.Cleanup(func() {
				t.Logf("%d of %d assemblies passed, and met %v", passed, ran, refusals)
				if ran-passed > tolerated {
					t.Errorf("%d failed, and at most %d may", ran-passed, tolerated)
				}
				if ran == len(folders) && refusals["IAM lag"] == 0 {
					t.Error("none met IAM's lag, so the model was not at work")
				}
			})
			for i, folder := range folders {
				t.Run(filepath.Base(folder), func(t *testing.T) {
					t.Parallel()
					mu.Lock()
					ran++
					mu.Unlock()
					// With one seed for all, every app's first role would have the same lag.
					r := rig.New(t, rig.Simulate, rig.Realistic(seed<<32+uint64(i)))
					prepareAccounts(r, folder)
					err := life(r, directly, events.Request{SkipAssets: true}, os.DirFS(folder))
					mu.Lock()
					defer mu.Unlock()
					for cause, n := range r.Refusals() {
						refusals[cause] += n
					}
					if err != nil {
						t.Logf("FAILED: %v", err)
						return
					}
					passed++
				})
			}
		})
	}
}

// prepareAccounts gives API Gateway a logging role in each account, unless the app brings its own. An app
// without one was written for an account that has it.
func prepareAccounts(r *rig.Rig, folder string) {
	const account = "AWS::ApiGateway::Account"
	for _, template := range rig.Must(filepath.Glob(filepath.Join(folder, "*.json"))) {
		if bytes.Contains(rig.Must(os.ReadFile(template)), []byte(account)) {
			return
		}
	}
	accounts := map[string]*rig.Rig{r.Account: r}
	if app, err := assembly.OpenFS(os.DirFS(folder)); err == nil { // the deploy says what is wrong with it
		for _, stack := range app.Stacks {
			if trust.IsAccountID(stack.Account) && accounts[stack.Account] == nil {
				accounts[stack.Account] = r.Trust(stack.Account) // the sandbox prepares no account that a test has changed
			}
		}
	}
	for id, in := range accounts {
		rig.Must(cloud.Client(in.Cloud, cloudcontrol.NewFromConfig).CreateResource(r.T.Context(), &cloudcontrol.CreateResourceInput{
			TypeName: new(account), DesiredState: new(`{"CloudWatchRoleArn": "` + trust.RoleARN("aws", id, "logging") + `"}`),
		}))
	}
}
