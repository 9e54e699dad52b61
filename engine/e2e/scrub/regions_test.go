package scrub

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
)

const (
	farRegion = "eu-west-1"
	farPlain  = "the-secret-of-the-far-region"
	farRef    = "{{resolve:secretsmanager@" + farRegion + ":db}}"
	farARN    = "{{resolve:secretsmanager:arn:aws:secretsmanager:" + farRegion + ":" + sandbox.Account + ":secret:db}}"
)

var fromFar = and(stackOutput("Far", "Out"), o{"Fn::GetStackOutput": o{"Region": farRegion}})

// secretThere gives every secret of the far region a value.
func (s *site) secretThere(text string) {
	s.planted = append(s.planted, farPlain)
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if c.Operation == "GetSecretValue" && strings.Contains(r.Header.Get("Authorization"), "/"+farRegion+"/") {
				_ = json.NewEncoder(w).Encode(o{"SecretString": text})
			} else {
				next.ServeHTTP(w, r)
			}
		})
	})
}

// far plants the stack Far, in the far region, with one output.
func (s *site) far(output string) {
	s.secretThere(farPlain)
	file := o{"version": 9, "stackName": "Far", "region": farRegion, "resources": o{}, "outputs": o{"Out": output}}
	s.write(s.Store.StateKey(state.ID{Name: "Far", Region: farRegion}), file)
}

// relay plants Middle, which has passed on a reference of Far's as another tool does, and App, which reads Middle.
func (s *site) relay() {
	s.far(ref)
	s.plant("Middle", o{"outputs": o{"Out": ref}, "outputReads": []any{o{"sourceStack": "Far", "sourceRegion": farRegion, "outputName": "Out"}}})
	s.plant("App", has(farPlain))
}

func outputting(v any) o { return o{"Outputs": o{"Out": o{"Value": v}}} }

func withFar(far o, near map[string]o) fs.FS {
	stacks := []rig.Stack{{Name: "Far", Region: farRegion, Template: value.JSON(and(o{"Resources": o{}}, far))}}
	for name, template := range near {
		stacks = append(stacks, rig.Stack{Name: name, Template: value.JSON(and(o{"Resources": o{}}, template))})
	}
	return rig.App(stacks...)
}

// S15
func TestAReferenceIsFetchedInTheRegionOfTheTemplateThatHasIt(t *testing.T) {
	s := newSite(t)
	s.far(farPlain)
	s.plant("App", has([]any{plain, farPlain}))
	assembly := withFar(outputting(ref), map[string]o{"App": uses([]any{ref, fromFar})})
	s.scrub(assembly, "--all --fail", 0).covers("Far", "App")
	s.holds("App", valuePath, []any{ref, farRef})
	s.scrub(assembly, gate, 0)
}

// S15
func TestTheTemplatesTellWhereAReferenceThatWasPassedOnBegan(t *testing.T) {
	s := newSite(t)
	s.relay()
	s.scrub(withFar(outputting(ref), map[string]o{"Middle": outputting(fromFar), "App": uses(stackOutput("Middle", "Out"))}), "App --fail", 0)
	s.holds("App", valuePath, farRef)
}

// S15
func TestAProducersPlainReadFromAnotherRegionLeavesNoDoubt(t *testing.T) {
	s := newSite(t)
	s.relay()
	s.far("a-bucket")
	s.plant("App", has(plain))
	s.scrub(one(uses(stackOutput("Middle", "Out"))), "--all --fail", 0)
	s.holds("App", valuePath, ref)
}
