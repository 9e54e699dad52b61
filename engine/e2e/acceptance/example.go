//go:build unix

package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/liveaccount"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// life takes the example through direct runs. Its stack, its state bucket and all else have its unique name.
type life struct {
	*run
	ctx    context.Context
	cancel <-chan struct{} // stops a run in good order
	name   string
	app    app
	engine *engine.Engine
	// made is the stack's resources, as the ledger lists them.
	made []resource.Request
}

var stages = []struct {
	name string
	run  func(*life) error
	// looks says that the stage changes nothing, so the next can follow its failure.
	looks bool
}{
	{"bootstrap", (*life).bootstrap, false},
	{"deploy", (*life).deploy, false},
	{"no drift", (*life).drift, true},
	{"deploy with no change", (*life).redeploy, true},
	{"update the function", (*life).update, false},
	{"recreate the function through Cloud Control", (*life).recreate, false},
	{"no secret in state", (*life).scrub, true},
	{"orphan and import", (*life).adopt, false},
	{"destroy, with nothing left", (*life).destroy, false},
}

func (r *run) liveExample(ctx context.Context) {
	if !r.wants(examplePart) {
		return
	}
	name := "stackrun-accept-" + strings.ToLower(rand.Text()[:12])
	l, obstacle := &life{run: r, ctx: context.WithoutCancel(ctx), cancel: ctx.Done(), name: name}, ""
	for _, stage := range stages {
		if ctx.Err() != nil {
			obstacle = "The run was interrupted."
		}
		if obstacle != "" {
			r.report.add(result{section: exampleSection, name: stage.name, outcome: skipped, detail: obstacle})
			continue
		}
		ok := r.report.check(exampleSection, stage.name, func() error { return stage.run(l) })
		if !ok && !stage.looks {
			obstacle = "An earlier stage failed."
		}
	}
}

func (l *life) config() engine.Config {
	return engine.Config{AWS: l.session.Config, StateBucket: l.name}
}

func (l *life) open() (err error) {
	if l.app, err = exampleNamed(l.name); err != nil {
		return err
	}
	l.engine, err = engine.New(l.ctx, l.config())
	return err
}

func (l *life) bootstrap() error {
	assets := l.name + "-assets"
	for id, typ := range map[string]string{l.name: "AWS::S3::Bucket", assets: "AWS::S3::Bucket", store.Table(l.name): "AWS::DynamoDB::Table"} {
		if err := l.storage.Add(resource.Request{Type: typ, ID: id, Started: time.Now()}); err != nil {
			return err
		}
	}
	var err error
	liveaccount.Await(func() bool {
		err = l.nameAssetBucket(assets)
		return !cloud.Missing(err)
	})
	if err != nil {
		return err
	}
	if _, err := engine.Bootstrap(l.ctx, l.config()); err != nil {
		return err
	}
	return l.open()
}

// nameAssetBucket does so as cdkd does. Otherwise bootstrap would use the one that the account's apps share.
func (l *life) nameAssetBucket(name string) error {
	if err := store.CreateBucket(l.ctx, l.session, l.name); err != nil {
		return err
	}
	key, marker := "cdkd-bootstrap/"+l.session.Region+".json", value.JSON(value.Object{"assetBucket": name})
	_, err := l.session.S3().PutObject(l.ctx, &s3.PutObjectInput{Bucket: &l.name, Key: &key, Body: strings.NewReader(marker)})
	return err
}

// carryOut runs a command that must succeed, and gives what it did to the stack.
func (l *life) carryOut(request events.Request) (events.StackResult, error) {
	request.Stacks, request.Yes = events.List{l.name}, true
	job := engine.Job{Request: request, FS: l.app.files, Cancel: l.cancel}
	if request.Command == events.StateOrphan {
		job.FS = nil
	}
	run, err := local.Run(l.ctx, l.engine, job)
	switch {
	case err != nil:
		return events.StackResult{}, err
	case run.Status != events.Succeeded || run.ExitCode != 0:
		return events.StackResult{}, fmt.Errorf("the run ended as %s, with exit code %d:\n%s", run.Status, run.ExitCode, problems(run))
	case len(run.Stacks) == 0:
		return events.StackResult{}, nil
	}
	return run.Stacks[0], nil
}

func problems(run *events.Run) string {
	var lines []string
	for _, problem := range run.Errors {
		lines = append(lines, value.JSON(problem))
	}
	return strings.Join(lines, "\n")
}

// deployChanging deploys, and checks how many resources that created and updated.
func (l *life) deployChanging(created, updated int) error {
	did, err := l.carryOut(events.Request{})
	if err == nil && (did.Created != created || did.Updated != updated || did.Deleted != 0) {
		return fmt.Errorf("it created %d, updated %d and deleted %d resources, and not %d, %d and 0", did.Created, did.Updated, did.Deleted, created, updated)
	}
	return err
}

func (l *life) deploy() error {
	if err := os.WriteFile(l.stackFile, []byte(l.name), 0o600); err != nil {
		return err
	}
	return l.deployChanging(l.app.size(), 0)
}

func (l *life) redeploy() error { return l.deployChanging(0, 0) }

func (l *life) drift() error {
	stacks, err := l.engine.Drift(l.ctx, events.Request{Stacks: events.List{l.name}})
	if err != nil {
		return err
	}
	stack := stacks[0]
	for _, unknown := range stack.Unknown {
		if !unknown.Unsupported {
			stack.Drifted = append(stack.Drifted, unknown)
		}
	}
	if len(stack.Drifted) > 0 || stack.InSync == 0 {
		return fmt.Errorf("%d resources are in sync, and these are not: %s", stack.InSync, value.JSON(stack.Drifted))
	}
	return nil
}

func (l *life) update() error {
	l.app.set(functionType, "Timeout", 20)
	return l.deployChanging(0, 1)
}

func (l *life) recreate() error {
	function := l.app.logicalID(functionType)
	if _, err := l.carryOut(events.Request{RecreateViaCcAPI: events.List{function}}); err != nil {
		return err
	}
	records, err := l.records()
	if err == nil && records[function].Route != events.CloudControl {
		return fmt.Errorf("the function's route is %q", records[function].Route)
	}
	return err
}

func (l *life) scrub() error {
	_, err := l.carryOut(events.Request{Command: events.Scrub, DryRun: true, ScrubOptions: events.ScrubOptions{Fail: true}})
	return err
}

// records gives the stack's state by logical id.
func (l *life) records() (map[string]engine.ResourceState, error) {
	stacks, err := l.engine.States(l.ctx, l.name, "")
	records := map[string]engine.ResourceState{}
	for _, stack := range stacks {
		for _, record := range stack.Resources {
			records[record.LogicalID] = record
		}
	}
	return records, err
}

// adopt enters the resources in the ledger first, since for a while no state lists them.
func (l *life) adopt() error {
	before, err := l.records()
	if err != nil {
		return err
	}
	ids := events.Pairs{}
	for id, record := range before {
		r := resource.Request{Cloud: l.session, Stack: l.name, LogicalID: id, Type: record.ResourceType, ID: record.PhysicalID, Started: time.Now()}
		err := errors.Join(value.Decode([]byte(value.JSON(record.Properties)), &r.Properties), value.Decode([]byte(value.JSON(record.Attributes)), &r.Attributes))
		if err = cmp.Or(err, l.resources.Add(r)); err != nil {
			return err
		}
		ids[id], l.made = record.PhysicalID, append(l.made, r)
	}
	if _, err := l.carryOut(events.Request{Command: events.StateOrphan}); err != nil {
		return err
	}
	if _, err := l.carryOut(events.Request{Command: events.Import, ImportOptions: events.ImportOptions{Resource: ids}}); err != nil {
		return err
	}
	after, err := l.records()
	if err == nil && !maps.EqualFunc(before, after, func(a, b engine.ResourceState) bool { return a.PhysicalID == b.PhysicalID }) {
		return fmt.Errorf("state has %v, and not the %d resources that it had", value.Keys(after), len(before))
	}
	return err
}

func (l *life) destroyStack() error {
	if _, err := l.carryOut(events.Request{Command: events.Destroy}); err != nil {
		return err
	}
	return os.Remove(l.stackFile)
}

// destroy asks each resource's own service whether it is gone.
func (l *life) destroy() error {
	if err := l.destroyStack(); err != nil {
		return err
	}
	var errs []error
	for _, r := range l.made {
		var err error
		gone := func() bool {
			_, err = provider.SDK()[r.Type].Read(l.ctx, r)
			return cloud.Missing(err)
		}
		if liveaccount.Await(gone) {
			errs = append(errs, l.resources.Drop(r))
		} else {
			errs = append(errs, fmt.Errorf("%s %s: %w", r.Type, r.ID, cmp.Or(err, errors.New("it still exists"))))
		}
	}
	return errors.Join(errs...)
}

// destroyLeftStack destroys the stack of a life that was cut short, in this process or another.
func (r *run) destroyLeftStack(ctx context.Context) error {
	name, err := os.ReadFile(r.stackFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	l := &life{run: r, ctx: ctx, name: string(name)}
	if err == nil {
		err = l.open()
	}
	if err == nil {
		err = l.destroyStack()
	}
	if err != nil {
		return fmt.Errorf("the stack %s, whose state is in the bucket of that name: %w\nOnce it is gone, delete the file \"stack\" under %s", name, err, r.folder)
	}
	return nil
}
