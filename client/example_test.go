package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/stackrun/stackrun/client"
	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/examples"
)

// This deploys the example app to a sandbox. For a real account, take the AWS settings from the SDK's
// config.LoadDefaultConfig, and name the app's cdk.out in Job.App.
func Example() {
	ctx := context.Background()
	cloud := must(sandbox.Start(sandbox.Options{Simulate: true}))
	defer cloud.Close() //nolint:errcheck // it holds nothing that lasts
	config := client.Config{AWS: cloud.Config()}
	must(engine.Bootstrap(ctx, config))

	stackrun := must(client.New(ctx, config))
	job := client.Job{FS: examples.Orders()}

	plan := must(stackrun.Preview(ctx, job))
	fmt.Println("would change", plan.Stacks[0].Stack)

	run := must(stackrun.Deploy(ctx, job))
	fmt.Println(run.Command, run.Status)

	fmt.Println("runs:", len(must(stackrun.Runs(ctx, 10))))

	// Only a pipeline's run waits for a decision.
	var problem *events.Problem
	if err := stackrun.Decide(ctx, run.ID, events.Decision{Approved: true}); errors.As(err, &problem) {
		fmt.Println(problem.Code)
	}
	// Output:
	// would change Orders
	// deploy succeeded
	// runs: 1
	// RUN_NOT_WAITING
}

func must[T any](result T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return result
}
