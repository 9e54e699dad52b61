package unwritten

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/rig"
	. "github.com/stackrun/stackrun/engine/internal/rig/scene" //nolint:revive,staticcheck // its shorthands spell the templates
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

const association = "EC2::SubnetRouteTableAssociation"

// linkedTo is a subnet that uses a table, with a second table Other and a reader of the link's id.
func linkedTo(table string) []string {
	resources := withNetwork(Parameter("Reader", Ref("Link")),
		Resource("Link", association, `"SubnetId": `+Ref("Subnet")+`, "RouteTableId": `+Ref(table)))
	if table == "Other" {
		resources = append(resources, Resource("Other", "EC2::RouteTable", `"VpcId": `+Ref("Vpc")))
	}
	return resources
}

func usesTable(s Scene, table string) {
	s.T.Helper()
	Is(s, "the subnet's table", s.Holds("Link", "RouteTableId"), s.Of(table).PhysicalID)
	Is(s, "the id that the reader has", s.Holds("Reader", "Value"), s.Of("Link").PhysicalID)
}

func TestATypeThatCannotExistTwiceIsDeletedFirst(t *testing.T) {
	s := New(t)
	deploy(s, linkedTo("Table")...)
	old := s.Of("Link")
	run := s.Up(linkedTo("Other")...)
	precedes(s, run, "delete Link", "create Link")
	row := s.Row(run, "Link")
	Is(s, "the review", string(row.Replacement)+": "+row.Note, "replace: deleted first, as its type requires")
	Is(s, "the old link exists", s.Exists(old), false)
	usesTable(s, "Other")
	s.Whole(linkedTo("Other")...)
}

func TestARollbackReturnsToWhatWasDeletedFirst(t *testing.T) {
	s := New(t)
	deploy(s, linkedTo("Table")...)
	run := fail(s, append(linkedTo("Other"), Broken("Reader"))...)
	precedes(s, run, "undo delete Link", "undo create Link")
	usesTable(s, "Table")
	Is(s, "state lists the new table", s.Lists("Other"), false)

	s.Failed(s.Try(events.Request{NoRollback: true}, append(linkedTo("Other"), Broken("Reader"))...), "RESOURCE_FAILED")
	usesTable(s, "Other")
	run = s.With(events.Request{Command: events.Rollback}, linkedTo("Other")...)
	Is(s, "the rollback's review", s.Row(run, "Link").Replacement, events.Replaced)
	usesTable(s, "Table")

	var refused atomic.Bool
	s.Deny("", func(c sandbox.Call) bool {
		return (Match("CreateResource", association)(c) || c.Operation == "AssociateRouteTable") && !refused.Swap(true)
	})
	fail(s, linkedTo("Other")...)
	usesTable(s, "Table")
	s.Whole(linkedTo("Table")...)
}

func TestARetainedResourceIsNeverDeletedFirst(t *testing.T) {
	s := New(t)
	group := func(name string) []string {
		return []string{Resource("Group", "Shield::ProtectionGroup", `"Aggregation": "SUM", "Pattern": "ALL", "ProtectionGroupId": "`+name+`"`,
			`"UpdateReplacePolicy": "Retain"`)}
	}
	deploy(s, group("one")...)
	old := s.Of("Group")
	deploy(s, group("two")...)
	Is(s, "both exist", s.Exists(old) && s.Holds("Group", "ProtectionGroupId") == "two", true)
}

// registry has DescribeType answered by a handler.
func registry(s Scene, answer func(c sandbox.Call, next http.Handler) http.Handler) {
	s.Clock.Advance(lookup.SchemaLife)
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation == "DescribeType" {
			return answer(c, next)
		}
		return next
	})
}

func TestDeletingFirstDoesNotLiftTheStatefulGuard(t *testing.T) {
	s := New(t)
	stream := func(name string) []string {
		return []string{Resource("Stream", "Kinesis::Stream", `"Name": "`+name+`"`)}
	}
	deploy(s, stream("one")...)
	registry(s, func(sandbox.Call, http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write([]byte(`<DescribeTypeResponse><DescribeTypeResult><Schema>{"typeName": "AWS::Kinesis::Stream",
				"properties": {"Name": {}}, "createOnlyProperties": ["/properties/Name"], "replacementStrategy": "delete_then_create"}
				</Schema></DescribeTypeResult></DescribeTypeResponse>`))
		})
	})
	s.Refused(events.Request{}, stream("two"), "STATEFUL_REPLACE_BLOCKED")
	Is(s, "the stream", s.Holds("Stream", "Name"), "one")
	precedes(s, s.With(Forced(events.Request{}), stream("two")...), "delete Stream", "create Stream")
}

func TestAnotherSpellingOfAValueIsNoChangeAndNoDrift(t *testing.T) {
	s := New(t)
	database := func(name, more string) string {
		return Resource("Db", "RDS::DBInstance", `"Engine": "MySQL", "EngineVersion": "8.0", "DBInstanceIdentifier": "`+name+`"`+more)
	}
	deploy(s, database("orders", ""))
	s.Whole(database("Orders", ""))
	s.Ran(deploy(s, database("Orders", `, "BackupRetentionPeriod": 3`)), "Db", "update cc-api")
	Is(s, "the database", s.Holds("Db", "DBInstanceIdentifier")+" "+s.Holds("Db", "BackupRetentionPeriod"), "orders 3")

	drifted := func(patch string) int {
		change(s, "Db", patch)
		return len(rig.Must(s.Engine.Drift(t.Context(), events.Request{All: true}))[0].Drifted)
	}
	Is(s, "drift in AWS's own forms", drifted(`[{"op": "add", "path": "/Engine", "value": "mysql"},
		{"op": "add", "path": "/EngineVersion", "value": "8.0.36"}]`), 0)
	Is(s, "drift to another version", drifted(`[{"op": "add", "path": "/EngineVersion", "value": "8.4.3"}]`), 1)
}

func TestADatabaseWithNoPolicyGetsAFinalSnapshot(t *testing.T) {
	s := New(t)
	databases := func(attributes ...string) []string {
		return []string{
			Resource("Alone", "RDS::DBInstance", `"DBInstanceIdentifier": "alone"`, attributes...),
			Resource("Cluster", "RDS::DBCluster", `"DBClusterIdentifier": "cluster"`, attributes...),
			Resource("Member", "RDS::DBInstance", `"DBInstanceIdentifier": "member", "DBClusterIdentifier": `+Ref("Cluster")),
		}
	}
	// Cloud Control's own delete would take a snapshot, whatever the policy.
	deletes := func(request events.Request) string {
		s.Calls()
		destroy(s, request, databases()...)
		var all []string
		for _, c := range s.Calls() {
			if strings.HasPrefix(c.Operation, "DeleteDB") {
				all = append(all, regexp.MustCompile(`\w+-final|SkipFinalSnapshot=true`).FindString(string(c.Body)))
			}
		}
		return strings.Join(slices.Sorted(slices.Values(all)), " ")
	}
	const skipped = "SkipFinalSnapshot=true SkipFinalSnapshot=true"
	deploy(s, databases()...)
	s.Whole(databases()...)
	Is(s, "with no policy", deletes(events.Request{}), "alone-final cluster-final")
	deploy(s, databases()...)
	Is(s, "with the flag", deletes(events.Request{SkipFinalSnapshot: true}), skipped)
	deploy(s, databases()...)
	deploy(s, databases(`"DeletionPolicy": "Delete"`)...)
	Is(s, "once the policy is Delete", deletes(events.Request{}), skipped)
}

func TestABusyRegistryIsAskedAgainAndVoidsNoApproval(t *testing.T) {
	s := New(t, rig.Approval(engine.ApproveAlways))
	queue := func(delay string) string { return Resource("Queue", "SQS::Queue", `"DelaySeconds": `+delay) }
	deploy(s, queue("1"))

	var asked atomic.Int32
	registry(s, func(c sandbox.Call, next http.Handler) http.Handler {
		if asked.Add(1) <= 2 {
			return Error(c, "Throttling")
		}
		return next
	})
	Is(s, "warnings after two throttles", len(Coded(deploy(s, queue("2")).Warnings, "SCHEMA_BUNDLED")), 0)
	Is(s, "it was asked again", asked.Load() > 2, true)

	registry(s, func(c sandbox.Call, _ http.Handler) http.Handler { return Error(c, "ServiceUnavailable") })
	id := s.Upload(rig.Resources(queue("3")), events.Request{})
	waiting := s.Await(id, events.AwaitingApproval)
	Is(s, "warnings in the review", len(Coded(s.Review(waiting).Warnings, "SCHEMA_BUNDLED")), 1)
	s.Intercept(nil)
	rig.Must(0, s.Engine.Decide(t.Context(), id, events.Decision{Approved: true}))
	Is(s, "the digest that ran", s.Succeeded(s.Await(id)).Digest, waiting.Digest)
	Is(s, "the delay", s.Holds("Queue", "DelaySeconds"), "3")
}
