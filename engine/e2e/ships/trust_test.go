package ships

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/sandbox"
)

// In this file the sandbox's own account is the target.
const (
	tools       = "111122223333"
	toolsState  = "stackrun-state-" + tools
	toolsDeploy = "stackrun-deploy-" + tools
	toolsCI     = "arn:aws:iam::" + tools + ":role/ci-*"

	queuePolicy = "arn:aws:iam::aws:policy/AmazonSQSFullAccess"
	topicPolicy = "arn:aws:iam::aws:policy/AmazonSNSFullAccess"
)

var (
	widely   = engine.Trusting{Accounts: []string{tools}, DeployPolicies: []string{adminPolicy, queuePolicy}}
	narrowly = engine.Trusting{Accounts: []string{tools}, DeployPolicies: []string{topicPolicy, queuePolicy}, Principals: []string{toolsCI}}
)

func configOf(r *rig.Rig) engine.Config { return engine.Config{AWS: r.Config(), Clock: r.Clock} }

func iamOf(r *rig.Rig) *iam.Client { return cloud.Client(r.Cloud, iam.NewFromConfig) }

// heldRole is a role as IAM has it.
type heldRole struct {
	Description, Trust string
	Tags, Inline       map[string]string
	Attached           []string
}

// roleIn gives nil for a role that does not exist.
func roleIn(r *rig.Rig, name string) *heldRole {
	ctx, api := r.T.Context(), iamOf(r)
	out, err := api.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
	if cloud.Missing(err) {
		return nil
	}
	found := rig.Must(out, err).Role
	held := &heldRole{Trust: rig.Must(url.PathUnescape(*found.AssumeRolePolicyDocument)), Tags: map[string]string{}, Inline: map[string]string{}}
	if found.Description != nil {
		held.Description = *found.Description
	}
	for _, tag := range found.Tags {
		held.Tags[*tag.Key] = *tag.Value
	}
	for _, policy := range rig.Must(api.ListRolePolicies(ctx, &iam.ListRolePoliciesInput{RoleName: &name})).PolicyNames {
		inline := rig.Must(api.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: &name, PolicyName: &policy}))
		held.Inline[policy] = rig.Must(url.PathUnescape(*inline.PolicyDocument))
	}
	for _, policy := range rig.Must(api.ListAttachedRolePolicies(ctx, &iam.ListAttachedRolePoliciesInput{RoleName: &name})).AttachedPolicies {
		held.Attached = append(held.Attached, *policy.PolicyArn)
	}
	slices.Sort(held.Attached)
	return held
}

func bothRoles(r *rig.Rig) []*heldRole {
	return []*heldRole{roleIn(r, toolsState), roleIn(r, toolsDeploy)}
}

func changesToIAM(r *rig.Rig) []string {
	return slices.DeleteFunc(r.Changes(), func(change string) bool { return !strings.HasPrefix(change, "iam ") })
}

func TestTrustCanBeRepeatedNarrowedAndUndone(t *testing.T) {
	t.Parallel()
	r, ctx := rig.New(t), t.Context()
	const other = "444455556666"
	rig.Must(engine.Trust(ctx, configOf(r), engine.Trusting{Accounts: []string{tools, other}, DeployPolicies: widely.DeployPolicies}))
	othersRole := roleIn(r, trust.DeployRole(other))
	equal(t, "the other account's policies", othersRole.Attached, widely.DeployPolicies)

	r.Calls()
	rig.Must(engine.Trust(ctx, configOf(r), widely))
	equal(t, "the changes of a repeat", len(changesToIAM(r)), 0)

	const everything = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"*","Resource":"*"}]}`
	before := roleIn(r, toolsDeploy).Inline
	for _, name := range []string{"by-hand", trust.PolicyName} {
		rig.Must(iamOf(r).PutRolePolicy(ctx, &iam.PutRolePolicyInput{RoleName: new(toolsDeploy), PolicyName: &name, PolicyDocument: new(everything)}))
	}
	rig.Must(engine.Trust(ctx, configOf(r), narrowly))
	equal(t, "the narrowed policies", roleIn(r, toolsDeploy).Attached, narrowly.DeployPolicies)
	equal(t, "the inline policies", roleIn(r, toolsDeploy).Inline, before)

	again := rig.Must(engine.Trust(ctx, configOf(r), widely))
	equal(t, "the principals reported without the flag", again.Accounts[0].Principals, []string{toolsCI})
	for _, role := range bothRoles(r) {
		equal(t, "the principals kept without the flag", trust.PrincipalsIn(role.Trust), []string{toolsCI})
	}

	equal(t, "what was deleted", rig.Must(engine.Untrust(ctx, configOf(r), tools)), []string{toolsState, toolsDeploy})
	equal(t, "the roles", bothRoles(r), []*heldRole{nil, nil})
	equal(t, "what a repeat deleted", rig.Must(engine.Untrust(ctx, configOf(r), tools)), nil)
	equal(t, "the other account's role", roleIn(r, trust.DeployRole(other)), othersRole)
}

// cutOff ends a command once so many of its changes to IAM have taken effect, and reports whether it got that far.
func cutOff(r *rig.Rig, changes int32, command func(context.Context) error) bool {
	ctx, cancel := context.WithCancel(r.T.Context())
	defer cancel()
	var made atomic.Int32
	r.Intercept(func(call sandbox.Call, next http.Handler) http.Handler {
		if call.Service != "iam" || !call.Mutating || made.Add(1) != changes {
			return next
		}
		return http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
			next.ServeHTTP(httptest.NewRecorder(), request)
			cancel()
		})
	})
	defer r.Intercept(nil)
	err := command(ctx)
	if ctx.Err() == nil && err != nil {
		r.T.Fatal(err)
	}
	return ctx.Err() != nil
}

func TestTrustAndUntrustCanBeRunAgainWhereverTheyWereCutOff(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	trusting := func(wish engine.Trusting) func(context.Context) error {
		return func(ctx context.Context) error { _, err := engine.Trust(ctx, configOf(r), wish); return err }
	}
	life := []func(context.Context) error{
		trusting(widely), trusting(narrowly),
		func(ctx context.Context) error { _, err := engine.Untrust(ctx, configOf(r), tools); return err },
	}
	var undisturbed [][]*heldRole
	for _, command := range life {
		rig.Must(0, command(t.Context()))
		undisturbed = append(undisturbed, bothRoles(r))
	}
	for changes, wasCut := int32(1), true; wasCut; changes++ {
		wasCut = false
		for i, command := range life {
			wasCut = cutOff(r, changes, command) || wasCut
			if role := roleIn(r, toolsDeploy); role != nil && len(role.Attached) > 0 && role.Inline[trust.PolicyName] == "" {
				t.Errorf("after %d changes of command %d, the deploy role has its policies without their limits", changes, i)
			}
			rig.Must(0, command(t.Context()))
			equal(t, fmt.Sprintf("the roles, with command %d cut off after %d changes", i, changes), bothRoles(r), undisturbed[i])
		}
		if changes == 1 && !wasCut {
			t.Fatal("no command was cut off")
		}
	}
}

func TestTrustAndUntrustOutlastIAMsLag(t *testing.T) {
	t.Parallel()
	// The first few of each call are refused, as by a replica that has not seen the last change.
	stale := map[string]string{
		"GetRole": "NoSuchEntity", "GetPolicy": "NoSuchEntity", "PutRolePolicy": "NoSuchEntity", "AttachRolePolicy": "NoSuchEntity",
		"ListAttachedRolePolicies": "NoSuchEntity", "DeleteRole": "DeleteConflict",
	}
	r := rig.New(t)
	lag := func() {
		seen := map[string]*atomic.Int32{}
		for operation := range stale {
			seen[operation] = new(atomic.Int32)
		}
		r.Intercept(func(call sandbox.Call, next http.Handler) http.Handler {
			if stale[call.Operation] == "" || seen[call.Operation].Add(1) > 3 {
				return next
			}
			return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				http.Error(w, "<ErrorResponse><Error><Code>"+stale[call.Operation]+"</Code></Error></ErrorResponse>", http.StatusConflict)
			})
		})
	}
	for _, wish := range []engine.Trusting{widely, narrowly} {
		lag()
		rig.Must(engine.Trust(t.Context(), configOf(r), wish))
		equal(t, "the policies", roleIn(r, toolsDeploy).Attached, wish.DeployPolicies)
	}
	lag()
	rig.Must(engine.Untrust(t.Context(), configOf(r), tools))
	equal(t, "the roles", bothRoles(r), []*heldRole{nil, nil})
}

func refuses(t *testing.T, r *rig.Rig, err error, code fault.Code, saying string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), saying) {
		t.Errorf("got %v, want %s with %q", err, code, saying)
	}
	for _, call := range r.Calls() {
		if call.Mutating {
			t.Errorf("before it said %q, it called %s %s", saying, call.Service, call.Operation)
		}
	}
}

func TestTrustRefusesBadInputBeforeItChangesAnything(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	admin, justTools := []string{adminPolicy}, []string{tools}
	for saying, wish := range map[string]engine.Trusting{
		`12 digits, not "2222"`: {Accounts: []string{tools, "2222"}, DeployPolicies: admin},
		"itself":                {Accounts: []string{tools, sandbox.Account}, DeployPolicies: admin},
		"nothing says what":     {Accounts: justTools},
		"not the ARN":           {Accounts: justTools, DeployPolicies: []string{"AdministratorAccess"}},
		"only that account's":   {Accounts: justTools, DeployPolicies: []string{"arn:aws:iam::" + tools + ":policy/theirs"}},
		"not arn:aws-cn":        {Accounts: justTools, DeployPolicies: []string{"arn:aws-cn:iam::aws:policy/AdministratorAccess"}},
		"has no policy":         {Accounts: justTools, DeployPolicies: []string{"arn:aws:iam::" + sandbox.Account + ":policy/typo"}},
		"none of the accounts":  {Accounts: justTools, DeployPolicies: admin, Principals: []string{"arn:aws:iam::*:role/ci"}},
		"is no pattern":         {Accounts: justTools, DeployPolicies: admin, Principals: []string{"arn:aws:sts::" + tools + ":assumed-role/ci/a"}},
	} {
		_, err := engine.Trust(t.Context(), configOf(r), wish)
		refuses(t, r, err, fault.UsageError, saying)
	}
	_, err := engine.Untrust(t.Context(), configOf(r), "*")
	refuses(t, r, err, fault.UsageError, "12 digits")
}

func TestTrustDoesNotSwitchToAnotherStateBucket(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	config := configOf(r)
	config.StateBucket = "ours"
	rig.Must(engine.Trust(t.Context(), config, widely))
	equal(t, "the bucket that the role names", roleIn(r, toolsState).Tags[trust.BucketTag], "ours")
	r.Calls()
	_, err := engine.Trust(t.Context(), configOf(r), narrowly)
	refuses(t, r, err, fault.UsageError, "state in ours")
}

func TestTrustAndUntrustLeaveARoleThatIsNotTheirs(t *testing.T) {
	t.Parallel()
	for saying, tags := range map[string][]types.Tag{
		"did not make the role":  nil,
		"CloudFormation manages": {{Key: new(trust.MakerTag), Value: new(trust.ByTemplate)}},
	} {
		r := rig.New(t)
		const forLambda = `{"Statement":[{"Effect":"Allow","Principal":{"Service":"lambda.amazonaws.com"},"Action":"sts:AssumeRole"}]}`
		rig.Must(iamOf(r).CreateRole(t.Context(), &iam.CreateRoleInput{RoleName: new(toolsDeploy), AssumeRolePolicyDocument: new(forLambda), Tags: tags}))
		_, err := engine.Trust(t.Context(), configOf(r), widely)
		refuses(t, r, err, fault.TrustRoleTaken, saying)
		_, err = engine.Untrust(t.Context(), configOf(r), tools)
		refuses(t, r, err, fault.TrustRoleTaken, saying)
	}
}

// moto checks the grammar of each policy, and gives it back in its own encoding.
func TestOnMotoTrustCanBeRepeatedAndUndone(t *testing.T) {
	r := rig.New(t, rig.OnMoto(t)).In(rig.NewAccount())
	const queues = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sqs:*","Resource":"*"}]}`
	policy := rig.Must(iamOf(r).CreatePolicy(t.Context(), &iam.CreatePolicyInput{PolicyName: new("queues"), PolicyDocument: new(queues)}))
	wish := engine.Trusting{Accounts: []string{tools}, DeployPolicies: []string{*policy.Policy.Arn}, Principals: []string{toolsCI}}
	rig.Must(engine.Trust(t.Context(), configOf(r), wish))
	equal(t, "the policies", roleIn(r, toolsDeploy).Attached, wish.DeployPolicies)

	r.Calls()
	rig.Must(engine.Trust(t.Context(), configOf(r), wish))
	equal(t, "the changes of a repeat", len(changesToIAM(r)), 0)
	rig.Must(engine.Untrust(t.Context(), configOf(r), tools))
	equal(t, "the roles", bothRoles(r), []*heldRole{nil, nil})
}
