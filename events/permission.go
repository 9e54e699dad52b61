package events

// Permission is some access that one principal gains or loses by a change.
type Permission struct {
	Lost bool `json:"lost,omitempty"`
	// Principal is who has the access, as a policy names it. It is empty for the resource that changes.
	Principal string `json:"principal,omitempty"`
	// Identity is the logical id of the role, user or group of the same stack that Principal stands for, if any.
	Identity     string `json:"identity,omitempty"`
	IdentityPath string `json:"identityConstructPath,omitempty"`
	// Access is for people to read, as "s3:GetObject on ${Bucket.Arn}/*".
	Access  string  `json:"access"`
	Breadth Breadth `json:"breadth,omitempty"`
}

// Breadth says why a permission that is gained deserves a second look. Later versions may add reasons.
type Breadth string

// The reasons, the gravest first.
const (
	Public            Breadth = "public"
	AllActions        Breadth = "all-actions"  // of one service at least
	MayEscalate       Breadth = "may-escalate" // it changes IAM, or passes or assumes roles
	LiftsRestriction  Breadth = "lifts-restriction"
	WholeAccount      Breadth = "whole-account"
	UnknownPermission Breadth = "not-known-yet"
	AllResources      Breadth = "all-resources"
)
