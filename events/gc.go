package events

// GCOptions are the flags of the gc command.
type GCOptions struct {
	// Grace is how long an asset must have been seen unused before it is deleted, as "30d" or "12h".
	Grace string `json:"grace,omitempty"`
	// IncludeUnrecorded also deletes files from the first release, which kept no record of what orphaned resources use.
	IncludeUnrecorded bool `json:"includeUnrecorded,omitempty"`
}

// AssetStoreKind says what holds assets.
type AssetStoreKind string

// The kinds.
const (
	AssetBucket     AssetStoreKind = "bucket"
	AssetRepository AssetStoreKind = "repository"
)

// Garbage is what a gc found in one asset bucket or image repository.
type Garbage struct {
	Kind    AssetStoreKind `json:"kind"`
	Name    string         `json:"name"`
	Region  string         `json:"region"`
	Account string         `json:"account,omitempty"` // see Account
	// Skipped says why all of it is left alone.
	Skipped string `json:"skipped,omitempty"`

	InUse Amount `json:"inUse"`
	// Waiting is unused, and within its grace period.
	Waiting Amount `json:"waiting"`
	// Unrecorded is unused as far as is known. See GCOptions.IncludeUnrecorded.
	Unrecorded Amount `json:"unrecorded"`
	// Other is not named as the CDK names assets, so its use cannot be told.
	Other Amount `json:"other"`
	// Due is what the plan deletes, and Assets lists it. Deleted is the part of that which has gone.
	Due     Amount        `json:"due"`
	Deleted Amount        `json:"deleted"`
	Assets  []UnusedAsset `json:"assets,omitempty"`
}

// Amount counts files or images. Images that share layers each count them in full.
type Amount struct {
	Count int   `json:"count"`
	Bytes int64 `json:"bytes"`
}

// UnusedAsset is a file or an image that is due for deletion.
type UnusedAsset struct {
	ID    string `json:"id"` // a file's key, or an image's digest
	Bytes int64  `json:"bytes"`
}
