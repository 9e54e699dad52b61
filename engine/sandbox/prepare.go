package sandbox

import (
	"context"

	"github.com/stackrun/stackrun/engine/internal/installation"
)

// prepare has the account trust another, as its owner would have before a real deploy.
// It leaves alone an account in which anyone has changed anything.
func (a *account) prepare(ctx context.Context, trusted string) error {
	a.preparing.Lock()
	defer a.preparing.Unlock()
	if a.touched.Load() {
		return nil
	}
	_, err := installation.Trust(ctx, installation.Config{AWS: a.inside()},
		installation.Trusting{Account: trusted, DeployPolicies: []string{"arn:aws:iam::aws:policy/AdministratorAccess"}})
	if err == nil {
		a.touched.Store(true)
	}
	return err
}
