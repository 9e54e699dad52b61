// Renamer runs deploys for the providers' conformance suite. See package relay.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest/relay"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

const broken = "Broken"

// bucket is the process's own, as many share one moto.
var bucket = "state-" + rig.Unique()

func main() {
	if err := serve(context.Background()); !errors.Is(err, io.EOF) {
		log.Fatal(err)
	}
}

func serve(ctx context.Context) error {
	suite := &connection{in: json.NewDecoder(os.Stdin), out: json.NewEncoder(os.Stdout)}
	suite.in.UseNumber()
	for _, providers := range provider.Services {
		for typ, p := range providers {
			providers[typ] = relayed{p, suite}
		}
	}
	pipeline, err := local.Start(ctx, local.Options{
		Sandbox: sandbox.Options{Backend: os.Getenv("STACKRUN_MOTO")},
		Engine:  engine.Config{Approval: engine.ApproveNever, Clock: new(rig.Clock), StateBucket: bucket},
	})
	if err != nil {
		return err
	}
	defer func() { _ = pipeline.Close() }()
	for {
		var job relay.Deploy
		if err := suite.in.Decode(&job); err != nil {
			return err
		}
		outcome, err := deploy(ctx, pipeline, job)
		if err != nil {
			return err
		}
		if err := suite.out.Encode(relay.Message{Outcome: outcome}); err != nil { //nolint:staticcheck // it has no session
			return err
		}
	}
}

func deploy(ctx context.Context, pipeline *local.Pipeline, job relay.Deploy) (*relay.Outcome, error) {
	resources := []string{fmt.Sprintf(`%q: {"Type": %q, "Properties": %s}`, job.LogicalID, job.Type, value.JSON(job.Properties))}
	if job.Fails {
		resources = append(resources,
			fmt.Sprintf(`%q: {"Type": "AWS::CloudFormation::WaitConditionHandle", "DependsOn": %q}`, broken, job.LogicalID))
	}
	request := events.Request{All: true, Yes: true, SkipFinalSnapshot: true}
	run, err := local.Run(ctx, pipeline.Engine, engine.Job{FS: rig.Resources(resources...), Request: request})
	if err != nil {
		return nil, err
	}
	id := state.ID{Name: "App", Region: rig.Region}
	files := &store.Store{Cloud: cloud.NewSession(pipeline.Config(), sandbox.Account), Bucket: bucket, Prefix: "cdkd"}
	tree, err := files.Tree(ctx, id)
	outcome := &relay.Outcome{Errors: run.Errors, Records: map[string]resource.Request{}}
	if err != nil || tree[id] == nil {
		return outcome, err
	}
	for logicalID, r := range tree[id].Resources {
		outcome.Records[logicalID] = resource.Request{
			Stack: id.Name, LogicalID: logicalID, Type: r.Type, ID: r.PhysicalID,
			Attributes: r.Attributes, Properties: r.Named(r.Properties),
		}
	}
	return outcome, nil
}

// connection is the way to the suite. One call uses it at a time.
type connection struct {
	mu  sync.Mutex
	in  *json.Decoder
	out *json.Encoder
}

func (c *connection) call(method string, r resource.Request) (resource.Result, error) {
	if r.LogicalID == broken {
		return resource.Result{}, resource.Invalid("it is meant to fail")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	r.Cloud = nil
	if err := c.out.Encode(relay.Message{Call: &relay.Call{Method: method, Request: r}}); err != nil { //nolint:staticcheck // no session
		return resource.Result{}, err
	}
	var answer relay.Answer
	if err := c.in.Decode(&answer); err != nil {
		return resource.Result{}, err
	}
	return answer.Result, answer.Err()
}

// relayed is a provider whose calls to AWS the suite makes.
type relayed struct {
	resource.Provider
	suite *connection
}

func (p relayed) Create(_ context.Context, r resource.Request) (resource.Result, error) {
	return p.suite.call("Create", r)
}

func (p relayed) Update(_ context.Context, r resource.Request) (resource.Result, error) {
	return p.suite.call("Update", r)
}

func (p relayed) Delete(_ context.Context, r resource.Request) (resource.Result, error) {
	return p.suite.call("Delete", r)
}

func (p relayed) Read(_ context.Context, r resource.Request) (resource.Result, error) {
	return p.suite.call("Read", r)
}

func (p relayed) Probe(_ context.Context, r resource.Request) (resource.Result, error) {
	return p.suite.call("Probe", r)
}

func (p relayed) Find(_ context.Context, r resource.Request) (resource.Result, error) {
	return p.suite.call("Find", r)
}
