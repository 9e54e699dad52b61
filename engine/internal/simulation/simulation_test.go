package simulation_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/account"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/simulation"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// abilities spells out what callers can learn of a provider.
func abilities(p resource.Provider) string {
	_, replays := p.(resource.Replayer)
	_, waitsForAccess := p.(resource.UserCode)
	has := map[string]bool{
		"stepwise": p.Traits().Stepwise, "user-code": p.Traits().RunsUserCode, "replays": replays, "access-wait": waitsForAccess,
	}
	return strings.Join(slices.DeleteFunc(value.Keys(has), func(ability string) bool { return !has[ability] }), " ")
}

func TestASandboxDivertsOnlyWhatItCannotServe(t *testing.T) {
	const queue, role, custom = "AWS::SQS::Queue", "AWS::IAM::Role", "Custom::Thing"
	for _, c := range []struct {
		sandbox provider.Sandbox
		typ     string
		route   events.Route
		want    string
	}{
		{provider.Sandbox{}, queue, events.SDK, "stepwise"},
		{provider.Sandbox{}, queue, events.CloudControl, "replays"},
		{provider.Sandbox{}, role, events.CloudControl, "replays"},
		{provider.Sandbox{}, custom, events.SDK, "access-wait user-code"},
		{provider.Sandbox{StandIn: []string{queue}}, queue, events.SDK, "replays"},
		{provider.Sandbox{StandIn: []string{queue}}, role, events.SDK, "stepwise"},
		{provider.Sandbox{StandIn: []string{queue}}, custom, events.SDK, "access-wait user-code"},
		{provider.Sandbox{Simulate: true}, queue, events.SDK, "stepwise"},
		{provider.Sandbox{Simulate: true}, custom, events.SDK, "user-code"},
		{provider.Sandbox{Simulate: true, Handlers: true}, custom, events.SDK, "access-wait user-code"},
	} {
		router := simulation.Router(c.sandbox, provider.NewSet(nil, nil).Router)
		if got := abilities(router.Route(&state.Record{Type: c.typ, ProvisionedBy: c.route})); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

// sparse is an account that has one secret and one SecureString, both named "real".
type sparse struct{ account.Facts }

var errAbsent = errors.New("absent")

func (sparse) Secret(_ string, ref value.Reference) (string, error) {
	if ref.ID != "real" {
		return "", errAbsent
	}
	return "the secret", nil
}

func (sparse) SSM(_, name string) (plan.Found, error) {
	if name != "real" {
		return plan.Found{}, errAbsent
	}
	return plan.Found{Secure: true}, nil
}

func TestNothingIsMadeUpUnlessTheSandboxSimulates(t *testing.T) {
	facts := simulation.Facts(provider.Sandbox{StandIn: []string{"AWS::SQS::Queue"}}, sparse{}, nil)
	if secret, err := facts.Secret("", value.Reference{ID: "other"}); !errors.Is(err, errAbsent) {
		t.Errorf("got %q, %v", secret, err)
	}
}

func TestWhatIsMadeUpIsNamedOnce(t *testing.T) {
	facts := simulation.Facts(provider.Sandbox{Simulate: true}, sparse{}, nil)
	if secret, err := facts.Secret("", value.Reference{ID: "real"}); secret != "the secret" || err != nil {
		t.Errorf("a secret that exists: got %q, %v", secret, err)
	}
	if found, err := facts.SSM("", "real"); !found.Secure || err != nil {
		t.Errorf("a SecureString: got %+v, %v", found, err)
	}
	if pretended := facts.Pretended([]events.Operation{{ResourceType: "AWS::SQS::Queue"}}); len(pretended) > 0 {
		t.Errorf("nothing was made up, yet got %q", pretended)
	}
	for _, id := range []string{"one", "another"} {
		if secret, err := facts.Secret("", value.Reference{ID: id}); !strings.HasPrefix(secret, value.Placeholder) || err != nil {
			t.Errorf("an absent secret: got %q, %v", secret, err)
		}
	}
	want := []string{"secrets that do not exist", "custom resources, whose handlers did not run"}
	if got := facts.Pretended([]events.Operation{{ResourceType: "Custom::Thing"}}); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
