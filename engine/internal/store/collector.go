package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/stackrun/stackrun/engine/internal/assetref"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// Assets is what a gc leases in the place of a stack. All state prefixes share that lease, as they share the assets.
var Assets = state.ID{Name: "(assets)", Region: "all"}

const assetsLeaseKey = "stack#(assets)"

// The metadata of an asset's object. The first release wrote no checksum.
const (
	PublisherMetadata = "stackrun-app"
	ChecksumMetadata  = "stackrun-sha256"
)

// OwnAssetBucket is the name of the asset bucket that stackrun makes in a region.
func (s *Store) OwnAssetBucket(region string) string {
	return "stackrun-assets-" + s.Cloud.Account + "-" + region
}

const (
	keptVersion = 1
	keptFolder  = "kept/"
)

// keptFile says what some resources used when they left state and stayed in AWS.
type keptFile struct {
	Version int `json:"version"`
	// Resources has the fingerprints of each, by "<stack>/<logical id>".
	Resources map[string][]assetref.Fingerprint `json:"resources"`
}

// KeepAssets records for good what resources use that are about to leave a stack's state. The file is named by its
// content, so a repeated write is harmless and no writer loses another's.
func (s *Store) KeepAssets(ctx context.Context, root state.ID, resources map[string][]assetref.Fingerprint) error {
	data, err := json.Marshal(keptFile{keptVersion, resources})
	if err == nil {
		_, err = s.Put(ctx, s.StackKey(root, fmt.Sprintf("%s%x.json", keptFolder, sha256.Sum256(data))), data)
	}
	return err
}

const unusedVersion = 1

// Unused says when each asset was first seen unused, by its bucket or repository, and then by its key or digest.
type Unused map[string]map[string]time.Time

type unusedFile struct {
	Version int    `json:"version"`
	Since   Unused `json:"since"`
}

var unusedKey = SharedKey(Assets, "unused.json")

// Unused reads what the last gc has noted.
func (s *Store) Unused(ctx context.Context) (Unused, error) {
	var file unusedFile
	if _, err := s.GetJSON(ctx, unusedKey, &file); err != nil {
		return nil, err
	}
	return file.Since, checkVersion(unusedKey, file.Version, unusedVersion)
}

// SaveUnused replaces those notes. The caller holds the lease of Assets.
func (s *Store) SaveUnused(ctx context.Context, since Unused) error {
	data, err := json.Marshal(unusedFile{unusedVersion, since})
	if err == nil {
		_, err = s.Put(ctx, unusedKey, data)
	}
	return err
}

// CdkdAssets is where cdkd's marker says that a region's assets go. It is empty if there is no marker.
type CdkdAssets struct {
	Bucket     string `json:"assetBucket"`
	Repository string `json:"containerRepo"`
}

// CdkdAssets reads a region's marker.
func (s *Store) CdkdAssets(ctx context.Context, region string) (marker CdkdAssets, err error) {
	_, err = s.GetJSON(ctx, "cdkd-bootstrap/"+region+".json", &marker)
	return marker, err
}
