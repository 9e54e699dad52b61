package deploy

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/aws/aws-lambda-go/cfn"
	runtime "github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

const password = `"{{resolve:secretsmanager:db:SecretString:password}}"`

var (
	refreshSecrets = events.Request{RefreshSecrets: true}
	passwordCopy   = scene.Parameter("Copy", password)
)

// rotate gives the secret db a new version, and returns its id.
func rotate(s scene.Scene, next string) string {
	api, text := cloud.Client(s.Cloud, secretsmanager.NewFromConfig), `{"username": "admin", "password": "`+next+`"}`
	ctx := s.T.Context()
	if made, err := api.CreateSecret(ctx, &secretsmanager.CreateSecretInput{Name: new("db"), SecretString: &text}); err == nil {
		return *made.VersionId
	}
	return *rig.Must(api.PutSecretValue(ctx, &secretsmanager.PutSecretValueInput{SecretId: new("db"), SecretString: &text})).VersionId
}

func sentVersion(s scene.Scene, logicalID, property, want string) {
	s.T.Helper()
	if got := s.Of(logicalID).Own.SecretVersions[property]; !slices.Equal(got, []string{want}) {
		s.T.Errorf("%s of %s has the versions %v, want %s", property, logicalID, got, want)
	}
}

// G4
func TestARotationIsReportedAndSentOnRequest(t *testing.T) {
	s := scene.New(t)
	first := rotate(s, "first-password")
	putParameter(s, "token", "first-token", types.ParameterTypeSecureString)
	resources := []string{
		passwordCopy, scene.Parameter("Token", `"{{resolve:ssm-secure:token}}"`),
		scene.Parameter("Pinned", `"{{resolve:secretsmanager:db:SecretString:password::`+first+`}}"`),
		scene.Resource("Db", "RDS::DBCluster", `"Engine": "aurora-mysql", "MasterUserPassword": `+password+
			`, "MasterUsername": "{{resolve:secretsmanager:db:SecretString:username}}"`),
	}
	app := rig.Resources(resources...)
	s.Up(resources...)
	sentVersion(s, "Copy", "Value", first)
	scene.Is(s, "warnings before a rotation", len(changesNothing(s, refreshSecrets, app).Warnings), 0)

	second := rotate(s, "second-password")
	putParameter(s, "token", "second-token", types.ParameterTypeSecureString)
	run := s.Up(resources...)
	var rotated []string
	for _, warning := range scene.Coded(run.Warnings, "SECRET_ROTATED") {
		rotated = append(rotated, warning.Resource)
	}
	if slices.Sort(rotated); !slices.Equal(rotated, []string{"Copy", "Db", "Token"}) || len(run.Operations) > 0 {
		t.Errorf("the run warned of %v, and did %+v", rotated, run.Operations)
	}
	calls := s.Calls()
	scene.Is(s, "looks at the secret", len(slices.DeleteFunc(slices.Clone(calls), func(c sandbox.Call) bool { return c.Service != "secretsmanager" })), 1)
	scene.Is(s, "fetched a value", slices.ContainsFunc(calls, scene.Match("GetSecretValue")), false)

	run = s.With(refreshSecrets, resources...)
	calls = s.Calls()
	scene.Is(s, "the database's new password", slices.ContainsFunc(calls, scene.Match("UpdateResource", "MasterUserPassword", "second-password")), true)
	scene.Is(s, "the database's user was sent", slices.ContainsFunc(calls, scene.Match("UpdateResource", "MasterUsername")), false)
	s.Warned(run, "SECRET_NOT_REFRESHED", "MasterUsername", "create-only")
	s.Ran(run, "Db", "update cc-api")
	s.Ran(run, "Pinned", "")
	scene.Is(s, "the row's property", s.Row(run, "Copy").Properties[0].Path, "Value")
	scene.Is(s, "the password", copied(s), "second-password")
	scene.Is(s, "the token was sent", slices.ContainsFunc(calls, scene.Match("PutParameter", "second-token")), true)
	sentVersion(s, "Db", "MasterUserPassword", second)
	scene.Is(s, "warnings afterwards", len(changesNothing(s, events.Request{}, app).Warnings), 0)
	for _, secret := range []string{"first-password", "second-password", "first-token", "second-token"} {
		storedNowhere(s, secret)
	}
}

func TestAnUpdateThatDoesNotSendASecretKeepsItsVersion(t *testing.T) {
	s := scene.New(t)
	database := func(days string) string {
		return scene.Resource("Db", "RDS::DBCluster", `"Engine": "aurora-mysql", "MasterUserPassword": `+password+`, "BackupRetentionPeriod": `+days)
	}
	first := rotate(s, "first-password")
	s.Up(database("1"))
	rotate(s, "second-password")
	s.Warned(s.Up(database("2")), "SECRET_ROTATED", "MasterUserPassword")
	scene.Is(s, "the password was sent", slices.ContainsFunc(s.Calls(), scene.Match("UpdateResource", "-password")), false)
	sentVersion(s, "Db", "MasterUserPassword", first)
}

func TestACustomResourceGetsTheOldAndTheNewSecretAndNoStackTags(t *testing.T) {
	var mu sync.Mutex
	var updates [][2]any
	function := sandbox.Function(runtime.NewHandler(cfn.LambdaWrap(func(_ context.Context, e cfn.Event) (string, map[string]any, error) {
		mu.Lock()
		defer mu.Unlock()
		if e.RequestType == cfn.RequestUpdate {
			updates = append(updates, [2]any{e.OldResourceProperties["Password"], e.ResourceProperties["Password"]})
		}
		return "thing", nil, nil
	})).Invoke)
	s := scene.New(t, func(o *local.Options) { o.Sandbox.Functions = func(string) http.Handler { return function } })
	resources := []string{scene.Role("Role"), scene.Function(),
		`"Thing": {"Type": "Custom::Thing", "Properties": {"ServiceToken": ` + scene.Att("Fn", "Arn") + `, "Password": ` + password + `}}`}
	rotate(s, "first-password")
	s.Up(resources...)
	second := rotate(s, "second-password")
	s.Ran(s.With(events.Request{Tags: events.Pairs{"team": "a"}}, resources...), "Thing", "")
	s.With(refreshSecrets, resources...)
	mu.Lock()
	defer mu.Unlock()
	if !slices.Equal(updates, [][2]any{{"first-password", "second-password"}}) {
		t.Errorf("the handler got the updates %v", updates)
	}
	sentVersion(s, "Thing", "Password", second)
}

func TestASecretThatMayNotBeLookedAtFailsNothing(t *testing.T) {
	s := scene.New(t)
	rotate(s, "first-password")
	s.Up(passwordCopy)
	rotate(s, "second-password")
	s.Deny("AccessDeniedException", scene.Match("DescribeSecret"))
	s.Warned(s.Up(passwordCopy), "SECRET_UNCHECKED", "db")
	s.With(refreshSecrets, passwordCopy)
	scene.Is(s, "the password", copied(s), "second-password")
}

func TestASecretOfUnknownVersionIsSentOnlyOnRequest(t *testing.T) {
	s := scene.New(t)
	rotate(s, "first-password")
	s.Up(passwordCopy)
	s.Rewrite(func(stack *state.Stack) { stack.Resources["Copy"].Own.SecretVersions = nil })
	second := rotate(s, "second-password")
	scene.Is(s, "warnings", len(changesNothing(s, events.Request{}, rig.Resources(passwordCopy)).Warnings), 0)
	s.With(refreshSecrets, passwordCopy)
	scene.Is(s, "the password", copied(s), "second-password")
	sentVersion(s, "Copy", "Value", second)
}

// G1
func TestAKilledCreateRecordsTheVersionThatItSent(t *testing.T) {
	s := scene.New(t)
	app := rig.Resources(scene.Resource("Db", "RDS::DBCluster", `"Engine": "aurora-mysql", "MasterUserPassword": `+password))
	first := rotate(s, "first-password")
	killAfter(s, "CreateResource", app)
	rotate(s, "second-password")
	s.Calls()
	s.Warned(s.Deploy(app), "SECRET_ROTATED")
	scene.Is(s, "the new password was sent", slices.ContainsFunc(s.Calls(), scene.Match("Resource", "second-password")), false)
	sentVersion(s, "Db", "MasterUserPassword", first)
}

func TestARetrySendsTheVersionThatIsRecorded(t *testing.T) {
	s := scene.New(t)
	s.Up(scene.Parameter("Copy", `"plain"`))
	first := rotate(s, "first-password")
	var throttled sync.Once
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation == "PutParameter" {
			throttled.Do(func() { rotate(s, "second-password"); next = scene.Error(c, "TooManyUpdates") })
		}
		return next
	})
	s.Up(passwordCopy)
	scene.Is(s, "the password", copied(s), "first-password")
	sentVersion(s, "Copy", "Value", first)
}

func TestARollbackRecordsTheVersionThatItSends(t *testing.T) {
	s := scene.New(t)
	rotate(s, "first-password")
	other := scene.Parameter("Other", password)
	s.Up(passwordCopy, other)
	second := rotate(s, "second-password")
	run := s.Try(refreshSecrets, scene.Parameter("Copy", `"plain"`), other, scene.Broken("Copy", "Other"))
	s.Ran(run, "Copy", "update sdk, undo update sdk")
	s.Ran(run, "Other", "update sdk") // a superseded secret is not put back
	for _, logicalID := range []string{"Copy", "Other"} {
		scene.Is(s, logicalID, parameterValue(s, logicalID), "second-password")
		sentVersion(s, logicalID, "Value", second)
	}
}

// G2
func TestARotationWhileAPlanWaitsKeepsItsApproval(t *testing.T) {
	s := scene.New(t, rig.Approval(engine.ApproveAlways))
	rotate(s, "first-password")
	s.Deploy(rig.Resources(passwordCopy))
	id := s.Upload(rig.Resources(passwordCopy, jobs), events.Request{})
	waiting(s.Rig, id)
	rotate(s, "second-password")
	approve(s.Rig, id)
	s.Warned(ended(s.Rig, id, events.Succeeded), "SECRET_ROTATED")
	scene.Is(s, "the password", copied(s), "first-password")
}

func TestAWrapperGetsStackTagsAndARotatedSecret(t *testing.T) {
	s := scene.New(t)
	wrapped := scene.Resource("Old", "OpsWorks::Stack", `"Name": "n", "ServiceRoleArn": "r", "DefaultInstanceProfileArn": "p", "CustomJson": `+password)
	rotate(s, "first-password")
	s.Up(wrapped)
	retag := events.Request{Tags: events.Pairs{"team": "a"}}
	s.Ran(s.With(retag, wrapped), "Old", "update "+string(events.CloudFormation))
	scene.Is(s, "the wrapper was tagged", slices.ContainsFunc(s.Calls(), scene.Match("UpdateStack", "Key=team")), true)

	second := rotate(s, "second-password")
	s.Warned(s.With(retag, wrapped), "SECRET_ROTATED", "CustomJson")
	retag.RefreshSecrets = true
	s.With(retag, wrapped)
	calls := s.Calls()
	scene.Is(s, "the template names the version", slices.ContainsFunc(calls, scene.Match("UpdateStack", second)), true)
	scene.Is(s, "the request holds the value", slices.ContainsFunc(calls, scene.Match("UpdateStack", "second-password")), false)
	sentVersion(s, "Old", "CustomJson", second)
}
