package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const vaultVersion = 1

type vaultFile struct {
	Version int          `json:"version"`
	Entries value.Object `json:"entries"`
}

const vaultName = "vault.json"

// Vault is a top-level stack's vault, and the KMS-encrypted object that keeps it.
type Vault struct {
	*state.Vault
	store     *Store
	root      state.ID
	key, etag string
	hasShared bool
}

// Vault reads a stack's vault. One that was never written is empty. It inherits from the shared vault of the
// first release, whose entries may belong to any state prefix.
func (s *Store) Vault(ctx context.Context, root state.ID) (*Vault, error) {
	v := &Vault{store: s, root: root, key: s.StackKey(root, vaultName)}
	var own, shared value.Object
	var sharedETag string
	err := All(
		func() (err error) { own, v.etag, err = s.readVault(ctx, v.key); return },
		func() (err error) { shared, sharedETag, err = s.readVault(ctx, SharedKey(root, vaultName)); return })
	if err != nil {
		return nil, err
	}
	v.Vault, v.hasShared = state.NewVault(own), sharedETag != ""
	v.Inherit(shared)
	return v, nil
}

func (s *Store) readVault(ctx context.Context, key string) (entries value.Object, etag string, err error) {
	o, err := s.Get(ctx, key)
	if err != nil {
		return nil, "", err
	}
	var file vaultFile
	if o.exists() && value.Decode(o.Data, &file) != nil { // the parser's message could quote a secret
		return nil, "", fault.New(fault.StateError, s.howToRestore(key), "%s is damaged", key)
	}
	return file.Entries, o.ETag, checkVersion(key, file.Version, vaultVersion)
}

// Save writes the vault if it has changed. It must precede whatever points to a new entry.
func (v *Vault) Save(ctx context.Context) error {
	entries, changed := v.Unsaved()
	if !changed {
		return nil
	}
	data, err := json.Marshal(vaultFile{vaultVersion, entries})
	if err != nil {
		return fmt.Errorf("encoding %s: %w", v.key, err)
	}
	v.etag, err = v.store.Swap(ctx, v.key, v.etag, data, func(in *s3.PutObjectInput) {
		in.ServerSideEncryption = types.ServerSideEncryptionAwsKms
		if v.store.VaultKey != "" {
			in.SSEKMSKeyId = &v.store.VaultKey
		}
	})
	return err
}

// Destroy deletes the vault with its earlier versions, and the shared one if no other state prefix may need it.
func (v *Vault) Destroy(ctx context.Context) error {
	if v.hasShared {
		if err := v.store.RemoveShared(ctx, v.root, vaultName, templatesFile); err != nil {
			return err
		}
	}
	if v.etag == "" {
		return nil
	}
	return v.store.Purge(ctx, v.key)
}
