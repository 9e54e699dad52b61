package drift

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Claims is an index of what records stand for. It holds only short digests, so its JSON can be kept between
// the slices of a sweep. The zero value is empty. Add must not run beside another method.
type Claims struct {
	digests map[string]bool
}

// Add notes what one stack's records stand for.
func (c *Claims) Add(id state.ID, s *state.Stack) {
	if c.digests == nil {
		c.digests = map[string]bool{}
	}
	for _, r := range s.Resources {
		in := r.Instance()
		in.Properties = catalog.Unwrapped(in.Properties)
		for _, claim := range catalog.Lookup(r.Type).Claims(id.Region, in) {
			c.digests[digest(claim)] = true
		}
	}
}

// Has reports whether a record has this claim of the catalog's.
func (c *Claims) Has(key string) bool { return c.digests[digest(key)] }

// owners answers whether any record of an account has a claim. It asks the stacks at hand first.
type owners struct {
	atHand Claims
	all    func() (*Claims, error)
}

func (e Examiner) ownersAmong(states map[state.ID]*state.Stack) *owners {
	all := e.Claims
	if all == nil {
		all = e.readClaims
	}
	o := &owners{all: sync.OnceValues(all)}
	for id, s := range states {
		o.atHand.Add(id, s)
	}
	return o
}

func (e Examiner) readClaims() (*Claims, error) {
	var mu sync.Mutex
	claims := &Claims{}
	return claims, e.World.EveryStack(func(id state.ID, s *state.Stack) {
		mu.Lock()
		defer mu.Unlock()
		claims.Add(id, s)
	})
}

func (o *owners) claimed(keys ...string) (bool, error) {
	if slices.ContainsFunc(keys, o.atHand.Has) {
		return true, nil
	}
	all, err := o.all()
	return err == nil && slices.ContainsFunc(keys, all.Has), err
}

func digest(key string) string {
	const kept = 9 // bytes
	sum := sha256.Sum256([]byte(key))
	return base64.RawURLEncoding.EncodeToString(sum[:kept])
}

const claimsVersion = 1

type storedClaims struct {
	Version int      `json:"version"`
	Digests []string `json:"digests"`
}

// MarshalJSON implements json.Marshaler.
func (c Claims) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedClaims{claimsVersion, value.Keys(c.digests)})
}

// UnmarshalJSON implements json.Unmarshaler.
func (c *Claims) UnmarshalJSON(data []byte) error {
	var stored storedClaims
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	if stored.Version != claimsVersion {
		return fmt.Errorf("the index of records has version %d, and this release reads version %d", stored.Version, claimsVersion)
	}
	c.digests = make(map[string]bool, len(stored.Digests))
	for _, d := range stored.Digests {
		c.digests[d] = true
	}
	return nil
}
