// Package liveaccount is what the acceptance checks need to work on someone's real account: a
// guard on which account it is, providers that wait in real time, and a ledger. The ledger is a
// folder that lists each resource from before its create until after its delete, so that another
// process can remove what a failed or killed one left.
package liveaccount

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/trust"
)

// The variables by which the acceptance command tells the provider suite to use an account.
const (
	AccountVariable = "STACKRUN_ACCEPTANCE_ACCOUNT" // the id that the credentials must have
	LedgerVariable  = "STACKRUN_ACCEPTANCE_LEDGER"
	CostlyVariable  = "STACKRUN_ACCEPTANCE_COSTLY" // "true" runs what costs more than cents
)

// Connect gives a session with the SDK's usual configuration, if its credentials belong to the account.
func Connect(ctx context.Context, account string) (*cloud.Session, error) {
	if !trust.IsAccountID(account) {
		return nil, fmt.Errorf("an account's id has 12 digits, and %q does not", account)
	}
	cfg, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the AWS configuration: %w", err)
	}
	if cfg.Region == "" {
		return nil, errors.New("no AWS region is configured; set AWS_REGION")
	}
	caller, err := sts.NewFromConfig(cfg).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return nil, fmt.Errorf("AWS does not say who is calling: %w", err)
	}
	if theirs := aws.ToString(caller.Account); theirs != account {
		return nil, fmt.Errorf("the credentials belong to account %s, not %s, so nothing was done", theirs, account)
	}
	return cloud.NewSession(cloud.Mutating(cloud.Patient(cfg)), account), nil
}
