package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/stackrun/stackrun/engine/internal/state"
)

// A claim says that a run is about to make a stack read another, or export a name. It covers the time until the
// stack's state says so itself, and therefore counts exactly while that run's journal of the stack is open.

// Claim is one run's claim on behalf of one top-level stack.
type Claim struct {
	Stack state.ID
	Run   string
}

// String is the claim as an item holds it.
func (c Claim) String() string { return c.Run + " " + c.Stack.Region + " " + c.Stack.Name }

func parseClaim(text string) Claim {
	run, rest, _ := strings.Cut(text, " ")
	region, name, _ := strings.Cut(rest, " ")
	return Claim{state.ID{Name: name, Region: region}, run}
}

// Counts reports whether a claim still speaks for its stack. If not, state that is read afterwards does.
func (s *Store) Counts(ctx context.Context, c Claim) (bool, error) {
	lease, err := s.Lease(ctx, c.Stack)
	return lease.Journal == c.Run, err
}

// Readers is the part of a stack's item that has the claims of those who read its outputs.
type Readers struct {
	Claims []string `dynamodbav:"readers,stringset"`
	// Revision is new after each claim, and stays when claims are released.
	Revision string `dynamodbav:"readersRevision"`
}

// All lists the claims, whether or not they still count.
func (r Readers) All() []Claim {
	all := make([]Claim, len(r.Claims))
	for i, text := range r.Claims {
		all[i] = parseClaim(text)
	}
	return all
}

// ClaimedLastBy reports whether the latest claim was a run's.
func (r Readers) ClaimedLastBy(run string) bool { return strings.HasPrefix(r.Revision, run+" ") }

func newRevision(run string) string { return run + " " + rand.Text() }

// claimSet is stored as a string set, to which concurrent runs can add without reading it.
type claimSet []Claim

// MarshalDynamoDBAttributeValue implements attributevalue.Marshaler.
func (claims claimSet) MarshalDynamoDBAttributeValue() (types.AttributeValue, error) {
	set := new(types.AttributeValueMemberSS)
	for _, c := range claims {
		set.Value = append(set.Value, c.String())
	}
	return set, nil
}

// ClaimReads enters a run's distinct claims on a producer, unless another run holds that or has left its journal open.
// It gives the producer's item as it is now.
func (s *Store) ClaimReads(ctx context.Context, producer state.ID, run string, claims []Claim) (l Lease, claimed bool, err error) {
	claimed, err = s.updateIf(ctx, s.leaseKey(producer), change{
		set: "#readersRevision = :revision", add: "#readers :claims",
		condition: "#owner = :run OR (attribute_not_exists(#owner) AND attribute_not_exists(#journal))",
		values:    map[string]any{":revision": newRevision(run), ":claims": claimSet(claims), ":run": run},
	}, &l)
	return l, claimed, err
}

// ReleaseReads removes distinct claims from a producer's item. With a revision, it does so only if none was made since:
// a run that has stepped back to wait makes the same claim again.
func (s *Store) ReleaseReads(ctx context.Context, producer state.ID, claims []Claim, revision string) error {
	c := change{subtract: "#readers :claims", values: map[string]any{":claims": claimSet(claims)}}
	if revision != "" {
		c.condition, c.values[":revision"] = "#readersRevision = :revision", revision
	}
	_, err := s.updateIf(ctx, s.leaseKey(producer), c, nil)
	return err
}

// NameClaim is the item of an export's name. It says who claimed that last, and stays when the export goes.
type NameClaim struct {
	Stack    string `dynamodbav:"stack"`
	Holder   string `dynamodbav:"holder"`
	Revision string `dynamodbav:"revision"`
}

// Claim is zero for a name that nobody has claimed.
func (n NameClaim) Claim() Claim { return parseClaim(n.Holder) }

// nameKey hashes the name, which may hold anything and be of any length.
func (s *Store) nameKey(region, name string) string {
	return fmt.Sprintf("export#%s/%s/%x", s.Prefix, region, sha256.Sum256([]byte(name)))
}

// NameClaim reads the item of an export's name.
func (s *Store) NameClaim(ctx context.Context, region, name string) (n NameClaim, err error) {
	err = s.readItem(ctx, s.nameKey(region, name), &n)
	return n, err
}

// ClaimName claims an export's name if it is free, is the stack's own, or is still exactly as seen in stale.
func (s *Store) ClaimName(ctx context.Context, name string, claim Claim, stale NameClaim) (claimed bool, err error) {
	c := change{
		set:       "#stack = :stack, #holder = :holder, #revision = :revision",
		condition: "attribute_not_exists(#stack) OR #stack = :stack",
		values:    map[string]any{":stack": claim.Stack.Name, ":holder": claim.String(), ":revision": newRevision(claim.Run)},
	}
	if stale.Revision != "" {
		c.condition, c.values[":stale"] = c.condition+" OR #revision = :stale", stale.Revision
	}
	return s.updateIf(ctx, s.nameKey(claim.Stack.Region, name), c, nil)
}
