package providertest

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go/middleware"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// recordedAccount is the account in which most responses were recorded.
const recordedAccount = "644160558196"

// Recorded is a response that real AWS gave to the operation whose output this is. The recording is named by its service
// and by the folder of its file; of several there, skip says how many to pass over. Without STACKRUN_TESTDATA it skips the test.
func Recorded[Output any](t *testing.T, service, folder string, skip ...int) *Output {
	t.Helper()
	root := os.Getenv("STACKRUN_TESTDATA")
	if root == "" {
		t.Skip("STACKRUN_TESTDATA is not set")
	}
	text, err := os.ReadFile(filepath.Join(root, "recordings", "api", "custodian-responses.json"))
	var all []any
	if err == nil {
		err = value.Decode(text, &all)
	}
	if err != nil {
		t.Fatal(err)
	}
	operation := strings.TrimSuffix(reflect.TypeFor[Output]().Name(), "Output")
	matching := slices.DeleteFunc(all, func(r any) bool {
		file, _ := value.Text(value.Get(r, "file"))
		return value.Get(r, "service") != service || value.Get(r, "action") != operation || path.Base(path.Dir(file)) != folder
	})
	nth := append(skip, 0)[0]
	if nth >= len(matching) {
		t.Fatalf("%s has %d recordings of %s %s", folder, len(matching), service, operation)
	}
	out := new(Output)
	if err := kit.Bind(value.Get(matching[nth], "response"), out); err != nil {
		t.Fatalf("%s of %s: %v", operation, folder, err)
	}
	return out
}

// Replay is an audit of one resource that is answered from recordings.
type Replay struct {
	Type, ID string
	// Declared is the template that could have made the resource, with nothing in it that AWS filled in.
	Declared string
	// Answers has one for each call, as Env.Stub takes them. A call that has none fails.
	Answers map[string]any
	// Members are the ids of what hangs on the resource.
	Members []string
	// Otherwise gives, by top-level property, another value for the template, or "" for none. Each must show as drift there alone.
	Otherwise map[string]string
}

// RunReplays checks that each resource is in sync with what is declared, and with nothing else. It needs no moto.
func RunReplays(t *testing.T, providers map[string]resource.Provider, replays ...Replay) {
	for _, replay := range replays {
		t.Run(replay.Type, func(t *testing.T) {
			e := offline(t, replay.Answers)
			r := e.Request(replay.Type, replay.Declared)
			r.ID = replay.ID
			recorded := &Resource{Request: r, env: e, provider: providers[replay.Type]}
			found := recorded.Drift(r.Properties)
			if len(found.Keys) > 0 {
				t.Errorf("drift where there is none: %s", value.JSON(found.Differences))
			}
			var members []string
			for _, m := range found.Members {
				members = append(members, m.ID)
			}
			if slices.Sort(members); !slices.Equal(members, slices.Sorted(slices.Values(replay.Members))) {
				t.Errorf("the members are %q, want %q", members, replay.Members)
			}
			if len(replay.Otherwise)+len(replay.Members) == 0 {
				t.Error("nothing shows that the audit can see a change")
			}
			for key, other := range replay.Otherwise {
				changed := value.Without(r.Properties, key)
				if other != "" {
					changed = value.With(changed, e.JSON(other), key)
				}
				if found := recorded.Drift(changed); !slices.Equal(found.Keys, []string{key}) {
					t.Errorf("with %s as %q, the drift is in %q: %s", key, other, found.Keys, value.JSON(found.Differences))
				}
			}
		})
	}
}

// offline is an Env that only its stubs answer.
func offline(t *testing.T, answers map[string]any) *Env {
	e := &Env{T: t, Ctx: context.Background(), stubs: answers, vars: map[string]string{"account": recordedAccount, "region": region}}
	e.Cloud = cloud.NewSession(aws.Config{
		Region: region,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "test", SecretAccessKey: "test"}, nil
		}),
		Retryer:    func() aws.Retryer { return aws.NopRetryer{} },
		HTTPClient: noNetwork{},
		APIOptions: []func(*middleware.Stack) error{e.observe},
	}, recordedAccount)
	return e
}

type noNetwork struct{}

func (noNetwork) Do(r *http.Request) (*http.Response, error) {
	return nil, fmt.Errorf("the replay has no answer to this call of %s", r.URL.Host)
}
