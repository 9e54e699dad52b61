package main

import (
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/sandbox"
)

const (
	trustedAccount = "111122223333"
	readOnlyPolicy = "arn:aws:iam::aws:policy/ReadOnlyAccess"
)

func TestBootstrapTrustsAnAccountAndTakesThatBack(t *testing.T) {
	u := newUser(t).withCloud()
	trust := []string{"bootstrap", "--state-bucket", "ours", "--trust", trustedAccount, "--deploy-policy", readOnlyPolicy}
	u.run(0, trust...).says("ours-locks", "role/stackrun-deploy-"+trustedAccount, "every role and user", readOnlyPolicy)

	pattern := "arn:aws:iam::" + trustedAccount + ":role/ci-*"
	made := printed[engine.Trusted](u.run(0, append(trust, "--trust-principal", pattern, "--json")...))
	equal(t, "the state bucket", made.StateBucket, "ours")
	equal(t, "the accounts", made.Accounts, []engine.TrustedAccount{{
		Account: trustedAccount, DeployPolicies: []string{readOnlyPolicy}, Principals: []string{pattern},
		StateRole:  "arn:aws:iam::" + sandbox.Account + ":role/stackrun-state-" + trustedAccount,
		DeployRole: "arn:aws:iam::" + sandbox.Account + ":role/stackrun-deploy-" + trustedAccount,
	}})

	u.run(0, "bootstrap", "--untrust", trustedAccount).says("Deleted the role stackrun-state-", "Deleted the role stackrun-deploy-")
	u.run(0, "bootstrap", "--untrust", trustedAccount, "--json").says(`"DeletedRoles": []`)
}

func TestBootstrapRefusesTrustFlagsThatDoNotGoTogether(t *testing.T) {
	u := newUser(t)
	for flags, want := range map[string]string{
		"--trust " + trustedAccount:                                  "--trust needs --deploy-policy",
		"--deploy-policy " + readOnlyPolicy:                          "--deploy-policy needs --trust",
		"--trust-principal=":                                         "--trust-principal is empty",
		"--trust-principal arn":                                      "--trust-principal needs --trust",
		"--trust " + trustedAccount + " --untrust " + trustedAccount: "exclude each other",
	} {
		u.run(1, strings.Fields("bootstrap "+flags)...).says("USAGE_ERROR", want)
	}
}
