package sandbox

import (
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// KeyIn is an access key of an account's administrator. The name tells it from other such keys,
// and is what Realism.Trusted lists. An account's bare id is such a key too.
func KeyIn(account, name string) string {
	if account == Account {
		return name
	}
	return account + "-" + name
}

// caller is whom an access key stands for.
type caller struct {
	account string
	user    string // empty for a role's session
	role    string
	session string

	// Only a session from another account ends.
	expires time.Time
	revoked bool
}

func (c caller) arn() string {
	if c.role != "" {
		return "arn:aws:sts::" + c.account + ":assumed-role/" + c.role + "/" + c.session
	}
	return "arn:aws:iam::" + c.account + ":user/" + c.user
}

func (c caller) fromAnotherAccount() bool { return !c.expires.IsZero() }

// refusal is the answer to a call whose credentials have ended, or nil.
func (c caller) refusal(r *wire.Request) *wire.Response {
	switch {
	case c.revoked:
		return invalidToken(r)
	case c.fromAnotherAccount() && !time.Now().Before(c.expires):
		return expiredToken(r)
	}
	return nil
}

func invalidToken(r *wire.Request) *wire.Response {
	const message = "The security token included in the request is invalid."
	switch {
	case r.Service == "s3":
		return r.Fail(http.StatusForbidden, "InvalidAccessKeyId", "The AWS Access Key Id you provided does not exist in our records.")
	case r.Protocol == wire.Query:
		return r.Fail(http.StatusForbidden, "InvalidClientTokenId", message)
	}
	return r.Fail(http.StatusBadRequest, "UnrecognizedClientException", message)
}

func expiredToken(r *wire.Request) *wire.Response {
	const message = "The security token included in the request is expired"
	switch {
	case r.Service == "s3":
		return r.Fail(http.StatusBadRequest, "ExpiredToken", "The provided token has expired.")
	case r.Protocol == wire.Query:
		return r.Fail(http.StatusForbidden, "ExpiredToken", message)
	}
	return r.Fail(http.StatusBadRequest, "ExpiredTokenException", message)
}

// keyring holds the access keys that the sandbox has given out.
type keyring struct {
	mu     sync.RWMutex
	issued map[string]caller
}

// callerOf takes a key that was never given out for an administrator's. See KeyIn.
func (k *keyring) callerOf(key string) caller {
	k.mu.RLock()
	defer k.mu.RUnlock()
	if known, found := k.issued[key]; found {
		return known
	}
	if id, _, _ := strings.Cut(key, "-"); trust.IsAccountID(id) {
		return caller{account: id, user: dummyKey}
	}
	return caller{account: Account, user: dummyKey}
}

func (k *keyring) issue(key string, to caller) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.issued == nil {
		k.issued = map[string]caller{}
	}
	k.issued[key] = to
}

// changeSessions changes each session that came from another account.
func (k *keyring) changeSessions(change func(*caller)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for key, c := range k.issued {
		if c.fromAnotherAccount() {
			change(&c)
			k.issued[key] = c
		}
	}
}

// ExpireSessions ends, as if its time had passed, each session that one account holds in another.
// A client that has cached one does not know, unless Options.SessionLife has it renew for every call.
func (s *Sandbox) ExpireSessions() {
	s.keys.changeSessions(func(c *caller) { c.expires = time.Now() })
}

// iam serves a call to IAM, and follows what it means for credentials.
func (a *account) iam(r *wire.Request) *wire.Response {
	answer := a.backend(r)
	if !answer.OK() {
		return answer
	}
	switch r.Operation {
	case "CreateAccessKey":
		a.sandbox.keys.issue(answer.Element("AccessKeyId"), caller{account: a.id, user: answer.Element("UserName")})
	case "DeleteRole":
		role := r.Field("RoleName")
		a.sandbox.keys.changeSessions(func(c *caller) { c.revoked = c.revoked || c.account == a.id && c.role == role })
	}
	return answer
}
