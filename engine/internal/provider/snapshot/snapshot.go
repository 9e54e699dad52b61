// Package snapshot adds final snapshots to a provider that cannot take them, as Cloud
// Control cannot. It also leaves out the one that Cloud Control takes of a database unasked.
package snapshot

import (
	"context"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// source is a type that can be snapshotted. Its functions address the request's ID and
// FinalSnapshot.
type source struct {
	status   func(context.Context, resource.Request) (string, error)
	snapshot func(context.Context, resource.Request) (taken, error)
	start    func(context.Context, resource.Request) error
	// deletes says that start is the service's delete call, with the snapshot as a parameter.
	deletes bool
}

// taken is a snapshot's status, and the id of what it was taken of.
type taken struct{ status, of string }

// DocumentDB and Neptune are managed through the endpoint and the API of RDS.
var sources = map[string]source{
	"AWS::RDS::DBInstance":               dbInstance,
	"AWS::RDS::DBCluster":                dbCluster,
	"AWS::DocDB::DBCluster":              dbCluster,
	"AWS::Neptune::DBCluster":            dbCluster,
	"AWS::ElastiCache::CacheCluster":     cacheCluster,
	"AWS::ElastiCache::ReplicationGroup": replicationGroup,
	"AWS::Redshift::Cluster":             warehouse,
	"AWS::EC2::Volume":                   volume,
}

// Supported reports whether a resource with these properties can have a final snapshot.
// A member of a database cluster cannot, and nor can Memcached.
func Supported(typ string, props value.Object) bool {
	switch typ {
	case "AWS::RDS::DBInstance":
		return props["DBClusterIdentifier"] == nil || props["DBClusterIdentifier"] == ""
	case "AWS::ElastiCache::CacheCluster":
		engine, _ := value.Text(props["Engine"])
		return !strings.EqualFold(engine, "memcached")
	}
	_, ok := sources[typ]
	return ok
}

// Wrap makes Delete finish the request's FinalSnapshot, if it names one. All else is inner's.
func Wrap(inner resource.Replayer) resource.Replayer { return wrapper{Replayer: inner} }

// Before is Wrap for a provider that has more to delete than the resource, and takes no snapshot unasked.
func Before(inner resource.Replayer) resource.Replayer {
	return wrapper{Replayer: inner, deletesMore: true}
}

type wrapper struct {
	resource.Replayer
	deletesMore bool
}

// Tidy passes through.
func (w wrapper) Tidy(ctx context.Context, r resource.Request) error {
	if tidier, ok := w.Replayer.(resource.Tidier); ok {
		return tidier.Tidy(ctx, r)
	}
	return nil
}

// Check passes through.
func (w wrapper) Check(props value.Object) error {
	if checker, ok := w.Replayer.(resource.Checker); ok {
		return checker.Check(props)
	}
	return nil
}

// The handles of a delete.
const (
	busy     = "snapshot:busy"    // nothing was asked for yet
	started  = "snapshot:started" // AWS has accepted the call
	deleting = "snapshot:done:"   // followed by the inner provider's handle
)

func (w wrapper) Delete(ctx context.Context, r resource.Request) (resource.Result, error) {
	if r.FinalSnapshot == "" && !w.deletesMore && takenUnasked(r) {
		return sources[r.Type].discard(ctx, r)
	} else if r.FinalSnapshot == "" {
		return w.Replayer.Delete(ctx, r)
	}
	if !Supported(r.Type, r.Properties) {
		return resource.Result{}, fault.New(fault.FinalSnapshotUnsupported, "Save the data yourself, then pass --skip-final-snapshot.",
			"AWS cannot take a final snapshot of this %s", r.Type)
	}
	if r.ID == "" { // a describe call would answer with any resource of the type
		return resource.Result{}, resource.Unaddressable("the record of this %s has no id", r.Type)
	}
	handle, done := strings.CutPrefix(r.Handle, deleting)
	if !done {
		result, remains, err := sources[r.Type].advance(ctx, r)
		isGone := result.Handle == "" && cloud.IgnoreMissing(err) == nil
		if goesOn := remains || isGone && w.deletesMore; !goesOn {
			return result, err
		}
		handle = ""
	}
	r.FinalSnapshot, r.Handle = "", handle
	result, err := w.Replayer.Delete(ctx, r)
	if result.Handle != "" {
		result.Handle = deleting + result.Handle
	}
	return result, err
}

// takenUnasked reports whether Cloud Control's delete would leave a snapshot behind. It cannot
// be told a policy, so its handlers follow CloudFormation's default. A delete that it has begun goes on.
func takenUnasked(r resource.Request) bool {
	ours := r.Handle == "" || r.Handle == busy || r.Handle == started
	return ours && r.ID != "" && catalog.Lookup(r.Type).SnapshotByDefault(r.Properties)
}

// discard takes the next step of a delete with no snapshot, through the service itself.
func (s source) discard(ctx context.Context, r resource.Request) (resource.Result, error) {
	wait := resource.Result{Handle: started, RetryAfter: 5 * time.Second}
	status, err := s.status(ctx, r)
	switch {
	case cloud.Missing(err) && r.Handle == started:
		return resource.Result{}, nil
	case err != nil:
		return resource.Result{}, err
	case r.Handle == started || status == "deleting":
		return wait, nil
	}
	if err := s.start(ctx, r); isBusy(err) && isPassing(status) {
		wait.Handle = busy
	} else if err != nil {
		return resource.Result{}, err
	}
	return wait, nil
}

// isPassing goes by how these services name their passing states: "modifying", "backing-up" and so on.
func isPassing(status string) bool { return strings.Contains(status, "ing") }

// isBusy reports whether RDS refused a call for the state that a database is in just now.
func isBusy(err error) bool {
	return strings.HasPrefix(cloud.Code(err), "InvalidDBInstanceState") || strings.HasPrefix(cloud.Code(err), "InvalidDBClusterState")
}

// advance takes the next step from what AWS holds, so it is safe to repeat. remains says
// that the snapshot is finished and the resource is still to be deleted.
func (s source) advance(ctx context.Context, r resource.Request) (result resource.Result, remains bool, err error) {
	status, err := s.status(ctx, r)
	gone := cloud.Missing(err)
	if err != nil && !gone {
		return result, false, err
	}
	snap, err := s.snapshot(ctx, r)
	exists := err == nil
	if cloud.IgnoreMissing(err) != nil {
		return result, false, err
	}
	passing := isPassing(status)
	wait := resource.Result{Handle: started, RetryAfter: 5 * time.Second}
	switch {
	case exists && !strings.EqualFold(snap.of, r.ID):
		return result, false, failed(r, "the name belongs to a snapshot of "+snap.of)
	case exists && (snap.status == "failed" || snap.status == "error"):
		return result, false, failed(r, "AWS reports it as "+snap.status)
	case exists && (snap.status != "available" && snap.status != "completed" || passing || s.deletes && !gone):
		return wait, false, nil
	case exists:
		return result, !gone, nil
	case gone && r.Handle == started:
		return result, false, failed(r, "the resource is gone and AWS has no such snapshot")
	case gone:
		return resource.Result{Warnings: []string{r.ID + " was already gone, so it has no final snapshot"}}, false, nil
	case r.Handle == started:
		return wait, false, nil
	case passing:
		wait.Handle = busy
		return wait, false, nil
	}
	if err := s.start(ctx, r); cloud.Missing(err) {
		return result, false, failed(r, err.Error()) // as it is, it would count as a finished delete
	} else if err != nil {
		return result, false, err
	}
	return wait, false, nil
}

func failed(r resource.Request, cause string) error {
	return fault.New(fault.FinalSnapshotFailed, "Run the command again, or pass --skip-final-snapshot to do without.",
		"the final snapshot %s of %s was not taken: %s", r.FinalSnapshot, r.ID, cause)
}

// first is the one item that a describe call found.
func first[T any](items []T) (T, error) {
	if len(items) == 0 {
		return *new(T), resource.ErrNotFound
	}
	return items[0], nil
}
