package state

import (
	"cmp"
	"time"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/construct"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// The deletion policies besides Delete.
const (
	Retain               = "Retain"
	RetainExceptOnCreate = "RetainExceptOnCreate"
	Snapshot             = "Snapshot"
)

// Record is one resource. It is never changed in place: change a Copy.
type Record struct {
	PhysicalID            string       `json:"physicalId"`
	Type                  string       `json:"resourceType"`
	Properties            value.Object `json:"properties"`
	Attributes            value.Object `json:"attributes,omitzero"`
	Dependencies          []string     `json:"dependencies,omitzero"`
	Metadata              value.Object `json:"metadata,omitzero"`
	Observed              value.Object `json:"observedProperties,omitzero"`
	DeletionPolicy        string       `json:"deletionPolicy,omitempty"`
	UpdateReplacePolicy   string       `json:"updateReplacePolicy,omitempty"`
	ProvisionedBy         events.Route `json:"provisionedBy"`
	BaselineRefused       bool         `json:"observedBaselineRefused,omitempty"`
	BaselineRefusalReason string       `json:"observedBaselineRefusalReason,omitempty"`
	Own                   RecordOwn    `json:"stackrun,omitzero"`

	extra extra
}

// RecordOwn is stackrun's part of a record.
type RecordOwn struct {
	GeneratedName string            `json:"generatedName,omitempty"`
	StackTags     map[string]string `json:"stackTags,omitempty"` // as last sent
	// SecretVersions are those that were last sent.
	SecretVersions SecretVersions `json:"secretVersions,omitempty"`
	// Differing are the properties in which an import found AWS to differ, and which no update can change.
	Differing []string `json:"differing,omitempty"`
	// ConstructPath is the whole path in the CDK app, for when no template has the resource any more.
	ConstructPath string `json:"constructPath,omitempty"`
	// Withheld are create-only properties that the record has and AWS was never given.
	Withheld []string `json:"withheldCreateOnly,omitempty"`
	// Incomplete says that AWS may hold only part of the properties, or part of Attempted.
	Incomplete bool         `json:"incomplete,omitempty"`
	Attempted  value.Object `json:"attempted,omitzero"`
	// Displaced is what an unfinished deploy overwrote. See Record.Displaced.
	Displaced value.Object `json:"displaced,omitzero"`
	// Accepted is what hangs on the resource with someone's consent.
	Accepted *Accepted `json:"accepted,omitempty"`
	// Former is set from when a revert has made the resource again until all that read it has followed.
	Former *Former `json:"former,omitempty"`
	// Vault maps the JSON pointer of each masked value to its entry in the vault.
	Vault map[string]string `json:"vault,omitempty"`

	// LogicalID is set on a leftover.
	LogicalID string `json:"logicalId,omitempty"`
	// Token, Attempt and Started identify a pending create.
	Token   string    `json:"token,omitempty"`
	Attempt int       `json:"attempt,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// Unconfirmed is the run that found AWS unable to say whether a pending create happened.
	Unconfirmed string `json:"unconfirmed,omitempty"`

	extra extra
}

// Copy is a record whose fields may be set. What they point to is still shared.
func (r *Record) Copy() *Record {
	out := *r
	return &out
}

// WholePath is where in its CDK app the resource was last declared, or is empty.
func (r *Record) WholePath() string {
	inMetadata, _ := r.Metadata[construct.MetadataKey].(string)
	return cmp.Or(r.Own.ConstructPath, field[string](r.extra, pathField), inMetadata)
}

// Facts is what the catalog knows about the record's type.
func (r *Record) Facts() *catalog.Type {
	if r.Wrapped() {
		return catalog.Lookup(r.Type).Wrapped()
	}
	return catalog.Lookup(r.Type)
}

// Named is props with the record's generated name filled in, unless it has a name.
func (r *Record) Named(props value.Object) value.Object {
	path := r.Facts().NamePath()
	if r.Own.GeneratedName == "" || path == nil || value.Get(props, path...) != nil {
		return props
	}
	return value.With(props, r.Own.GeneratedName, path...)
}

// Instance is the record as the catalog takes it.
func (r *Record) Instance() catalog.Instance {
	return catalog.Instance{ID: r.PhysicalID, Properties: r.Named(r.Properties), Attributes: r.Attributes}
}

// Ref is what the Ref function yields.
func (r *Record) Ref() any {
	if r.Wrapped() {
		return r.PhysicalID
	}
	return r.Facts().Ref(r.Instance())
}

// Attribute is what Fn::GetAtt yields, if the record holds it.
func (r *Record) Attribute(name string) (any, bool) {
	// cdkd masks an attribute that repeats a NoEcho property. The vault may have the property by now.
	if r.Attributes[name] == value.Mask && value.HasHidden(r.Properties[name]) && !r.Facts().Custom {
		return r.Properties[name], true
	}
	return r.Facts().Attribute(r.Instance(), name)
}

// Same reports whether two records mean one live resource.
func (r *Record) Same(other *Record) bool {
	return r != nil && other != nil && r.Type == other.Type && r.Facts().Same(r.Instance(), other.Instance())
}

// Retained reports whether removing the resource from its stack leaves it in AWS.
func (r *Record) Retained() bool {
	return r.DeletionPolicy == Retain || r.DeletionPolicy == RetainExceptOnCreate
}

// AsLeftover is the record of a resource that is due for deletion under a policy.
func (r *Record) AsLeftover(logicalID, policy string) *Record {
	out := r.Copy()
	out.Own.LogicalID, out.DeletionPolicy = logicalID, policy
	return out
}

// AsIncomplete is the record of a resource that must be sent all its properties again.
func (r *Record) AsIncomplete() *Record {
	out := r.Copy()
	out.Own.Incomplete = true
	return out
}

// HiddenLike is the record with each value hidden whose counterpart in a newer record is
// secret. State from older tools holds such values in the clear, and no journal may.
func (r *Record) HiddenLike(newer *Record) *Record {
	if r == nil || newer == nil || !value.HasSecret(newer.Properties) && !value.HasSecret(newer.Attributes) {
		return r
	}
	out := r.Copy()
	out.Properties, out.Observed = value.HideLike(r.Properties, newer.Properties), value.HideLike(r.Observed, newer.Properties)
	out.Attributes = value.HideLike(value.HideLike(r.Attributes, newer.Attributes), newer.Properties)
	return out
}
