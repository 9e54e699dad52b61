package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// identity is GetCallerIdentity. Its header tells the engine what kind of sandbox this is.
func (a *account) identity(r *wire.Request) *wire.Response {
	s := a.sandbox
	answer := r.Result(wire.Tags("Account", a.id, "Arn", s.keys.callerOf(r.AccessKey).arn(), "UserId", r.AccessKey))
	if s.options.Backend != "" {
		answer = a.backend(r)
	}
	about := map[string]any{"simulate": s.options.Simulate, "standIn": s.standIn}
	if s.playsHandlers() {
		about["handlers"] = true
	}
	if s.options.RefuseCustomResources {
		about["refusesCustom"] = true
	}
	answer.Header.Set("X-Stackrun-Sandbox", string(wire.Marshal(about)))
	return answer
}

// assumeRole lets any role of the caller's own account be assumed, even one that does not exist.
func (a *account) assumeRole(r *wire.Request) *wire.Response {
	role := r.Field("RoleArn")
	if !strings.Contains(role, ":role/") {
		return r.Fail(http.StatusBadRequest, "ValidationError", "%s is not a role's ARN", role)
	}
	parsed, _ := arn.Parse(role) // one that names no account is the caller's
	if trust.IsAccountID(parsed.AccountID) && parsed.AccountID != a.id {
		return a.sandbox.account(parsed.AccountID).assumeFromOutside(r)
	}
	return a.startSession(r, time.Time{})
}

// assumeFromOutside is AssumeRole for a caller in another account.
func (a *account) assumeFromOutside(r *wire.Request) *wire.Response {
	s, role := a.sandbox, r.Field("RoleArn")
	who := s.keys.callerOf(r.AccessKey)
	if s.options.Simulate && trust.IsRole(role) {
		if err := a.prepare(r.Context(), who.account); err != nil {
			return r.Fail(http.StatusBadRequest, "SandboxAccountNotPrepared", "the sandbox could not prepare account %s: %v", a.id, err)
		}
	}
	trusting, longest, err := a.readRole(r.Context(), role)
	if err != nil {
		return r.Fail(http.StatusBadGateway, "SandboxBackendUnreachable", "the role %s cannot be read: %v", role, err)
	}
	if !trusting.admits(who, "sts:AssumeRole") {
		return r.Fail(http.StatusForbidden, "AccessDenied", "User: %s is not authorized to perform: sts:AssumeRole on resource: %s", who.arn(), role)
	}
	seconds, _ := strconv.Atoi(cmp.Or(r.Field("DurationSeconds"), "3600")) // what is no number is too short
	life := time.Duration(seconds) * time.Second
	if problem := durationProblem(life, longest, who); problem != "" {
		return r.Fail(http.StatusBadRequest, "ValidationError", "%s", problem)
	}
	return a.startSession(r, time.Now().Add(min(life, cmp.Or(s.options.SessionLife, life))))
}

func durationProblem(life, longest time.Duration, who caller) string {
	switch {
	case life < 15*time.Minute:
		return "Value at 'durationSeconds' failed to satisfy constraint: Member must have value greater than or equal to 900"
	case life > time.Hour && who.role != "":
		return "The requested DurationSeconds exceeds the 1 hour session limit for roles assumed by role chaining."
	case life > longest:
		return "The requested DurationSeconds exceeds the MaxSessionDuration set for this role."
	}
	return ""
}

// readRole gives a role's trust policy and its longest session. A role that does not exist trusts nobody.
func (a *account) readRole(ctx context.Context, role string) (resourcePolicy, time.Duration, error) {
	out, err := cloud.Client(a.control.Cloud, iam.NewFromConfig).GetRole(ctx, &iam.GetRoleInput{RoleName: new(path.Base(role))})
	if cloud.Missing(err) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	document := aws.ToString(out.Role.AssumeRolePolicyDocument)
	if decoded, err := url.QueryUnescape(document); err == nil && strings.HasPrefix(document, "%") {
		document = decoded
	}
	return parsePolicy([]byte(document)), max(time.Hour, time.Duration(aws.ToInt32(out.Role.MaxSessionDuration))*time.Second), nil
}

// startSession gives out credentials of this account. With no time to expire, they work for ever.
func (a *account) startSession(r *wire.Request, expires time.Time) *wire.Response {
	who := caller{account: a.id, role: path.Base(r.Field("RoleArn")), session: r.Field("RoleSessionName"), expires: expires}
	key := "ASIA" + rand.Text()[:16]
	if a.sandbox.options.Backend != "" { // it must know the key too, to say who calls
		answer := a.backend(r)
		if !answer.OK() {
			return answer
		}
		key = answer.Element("AccessKeyId")
	}
	a.sandbox.keys.issue(key, who)
	expiry := cmp.Or(expires, time.Now().Add(time.Hour)).UTC().Format("2006-01-02T15:04:05.999Z")
	return r.Result(wire.Nest("Credentials", wire.Tags("AccessKeyId", key, "SecretAccessKey", dummyKey, "SessionToken", dummyKey, "Expiration", expiry)) +
		wire.Nest("AssumedRoleUser", wire.Tags("Arn", who.arn(), "AssumedRoleId", key+":"+who.session)))
}
