// Package providertest is the conformance suite that every SDK provider passes.
//
// A service package lists its cases in one test:
//
//	func TestConformance(t *testing.T) {
//		providertest.Run(t, Providers, providertest.Case{
//			Type:  "AWS::SQS::Queue",
//			Named: true,
//			Setup: func(e *providertest.Env) {
//				dead := e.Create(Providers, "AWS::SQS::Queue", `{"QueueName": "${name}-dead"}`)
//				e.Set("dead", dead.Attributes["Arn"])
//			},
//			Base:       `{"QueueName": "${name}"}`,
//			Attributes: `{"Arn": "arn:aws:sqs:${region}:${account}:${name}"}`,
//			Props: []providertest.Prop{
//				{Name: "DelaySeconds", A: `5`, B: `"10"`, Default: `0`},
//				{Name: "RedrivePolicy", A: `{"deadLetterTargetArn": "${dead}", "maxReceiveCount": 1}`, B: `...`},
//				{Name: "KmsMasterKeyId", A: `"a"`, B: `"b"`, Wire: &providertest.Wire{
//					A:       `CreateQueue {"Attributes": {"KmsMasterKeyId": "a"}}`,
//					B:       `SetQueueAttributes {"Attributes": {"KmsMasterKeyId": "b"}}`,
//					Removed: `SetQueueAttributes {"Attributes": {"KmsMasterKeyId": ""}}`,
//				}},
//				providertest.Tags,
//			},
//		})
//	}
//
// Values are JSON text in which ${x} stands for a variable: name (unique to each subtest,
// lower case letters and digits), account, region, id (once the resource exists), and
// whatever Setup sets. All packages share one moto, so nothing may have a fixed name.
//
// Each case runs on the moto at STACKRUN_MOTO:
//
//   - lifecycle: create with Base and every A, read back, check that a probe sees the name
//     taken, change each property to B, remove each (last first) and see its default, add
//     them back, delete, delete again.
//   - lost: for each mutating call of Create in turn, let it take effect but lose its
//     response, then recover as the executor does, with Find and an Update that resends.
//   - refused: for each call of the create, of three updates (to every B, to nothing, and
//     back) and of the delete in turn, throttle it once and retry as the executor does. The
//     resource must end up right, and only what repeats.go lists may be sent twice.
//   - unseen: the same for a create whose resource AWS does not find yet. A delete
//     that finds nothing must say so.
//   - drift: go through the same changes with an audit after each. Beside what was sent, it must show no drift. Beside
//     what was sent before, or beside a template without the property, it must show that property and no other.
//   - rename: the engine deploys it, and then under another logical id, first with a failure
//     and its rollback. AWS must hold the same each time.
//
// Without moto, the cases are still held against the type's schema: each property is
// exercised by some case, or is a declared gap.
//
// What is read back must contain what was declared: it may have further keys, keys match
// in any case, lists in any order, scalars as value.Alike, and a JSON document as text or
// as an object. An expected null means absent or empty.
//
// For a test of its own, a package starts from New and uses Env's methods.
// With STACKRUN_CONFORMANCE_DIR set, each type's Summary is written to that folder.
package providertest

import (
	"cmp"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/resource"
)

// Case is one configuration of a type. Properties that exclude each other need a case each.
type Case struct {
	Type    string
	Variant string // tells a type's cases apart

	// Setup makes the prerequisites, afresh for each subtest.
	Setup func(*Env)
	// Base holds the properties that never change.
	Base string
	// Unread names the properties of Base that cannot be read back.
	Unread []string
	Props  []Prop
	// Gaps are the schema's properties that the provider does not send.
	Gaps []string

	// ID and Attributes are what Create, Find and Read must answer, if set. The string "*"
	// stands for any value that is not empty.
	ID, Attributes string
	// Calls is the exact number of calls that creating Base alone takes, if set.
	Calls int

	// OccupantsUnread says that moto fails an Upserter's read, so that a test of its own must stub it.
	OccupantsUnread bool
	// Named says that someone else could hold the resource's name: a probe must see that.
	Named bool
	// Repeatable says that Find may miss the resource, as a second Create cannot duplicate it.
	Repeatable bool
	// Unconfirmed says that Find may answer resource.ErrUnconfirmed.
	Unconfirmed bool
	// Lingers says that Read and Find may still see the resource after its delete.
	Lingers bool

	// Stubs answer the operations that moto lacks, by name. See Env.Stub.
	Stubs map[string]any
	// Inert names the stubbed operations whose effect no read shows. A provider that looks
	// before it repeats one cannot see that it succeeded, so its repeats are not judged.
	Inert []string
	// Deleted is a request, as in Wire, that Delete must make.
	Deleted string
}

// Prop is a property that the case varies.
type Prop struct {
	Name string
	// A is the value at creation, B the one it changes to. Without B it is create-only.
	A, B string
	// ReadA and ReadB are what is read back, where that differs from A and B.
	ReadA, ReadB string
	// Default is what is read back once it is removed; absent or empty if not set.
	Default string
	// Required says that it is never removed.
	Required bool
	// Wire is for a property that moto drops or AWS never returns. It is not read back.
	Wire *Wire
	// Reset is the request, as in Wire, that removes it, where moto ignores only that.
	Reset string

	// Along names the other properties, or types of members, that an audit finds changed when only this one is.
	Along []string
	// ShowsIn names the property, or the type of member, in which an audit finds a change of this one, if that is another.
	ShowsIn string
	// Stays says that AWS keeps its value when it is removed, so that drift is found after that.
	Stays bool
	// Unseen says why an audit cannot tell that it was set while the template leaves it out.
	Unseen string
}

// Wire holds the requests that each step must make. Each is an operation's name, then
// optionally JSON that the SDK's input for it must contain. A is required, as is B if the
// property changes, and Removed if it is removed.
type Wire struct{ A, B, Removed string }

// Tags and TagMap exercise the two forms of Tags: one is changed, one added, one removed.
var (
	Tags = Prop{
		Name: "Tags",
		A:    `[{"Key": "team", "Value": "a"}, {"Key": "old", "Value": "x"}]`,
		B:    `[{"Key": "team", "Value": "b"}, {"Key": "new", "Value": "y"}]`,
	}
	TagMap = Prop{Name: "Tags", A: `{"team": "a", "old": "x"}`, B: `{"team": "b", "new": "y"}`, ReadA: Tags.A, ReadB: Tags.B}
)

// Run checks a package's providers. Each needs at least one case.
func Run(t *testing.T, providers map[string]resource.Provider, cases ...Case) {
	byType := map[string][]Case{}
	for _, c := range cases {
		if providers[c.Type] == nil {
			t.Fatalf("%s has a case but no provider", c.Type)
		}
		byType[c.Type] = append(byType[c.Type], c)
	}
	for typ, provider := range providers {
		t.Run(typ, func(t *testing.T) {
			t.Run("schema", func(t *testing.T) { checkSchema(t, typ, provider, byType[typ]) })
			ran := false
			for _, c := range byType[typ] {
				t.Run(cmp.Or(c.Variant, "moto"), func(t *testing.T) {
					s := suite{c, provider}
					if account := accountOf(t); account != nil {
						account.run(t, s)
						return
					}
					endpoint(t)
					ran = true
					t.Run("rename", s.rename)
					t.Run("drift", s.drift)
					if t.Run("lifecycle", s.lifecycle) {
						s.loseEachResponse(t)
						s.refuseEachCall(t)
					}
					if _, upserts := provider.(resource.Upserter); upserts && !c.OccupantsUnread {
						t.Run("takeover", s.takeOver)
					}
				})
			}
			if ran && !t.Failed() {
				writeSummary(t, typ, byType[typ])
			}
		})
	}
}
