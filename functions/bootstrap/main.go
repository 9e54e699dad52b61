// Command bootstrap is the one binary behind every Lambda function of the pipeline. It serves
// the handler that _HANDLER names.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/aws/aws-lambda-go/lambda"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/functions"
)

func main() {
	ctx, name := context.Background(), os.Getenv("_HANDLER")
	slog.SetDefault(newLogger(os.Stdout).With("handler", name))
	// Lambda kills a process at its memory size, of which the collector would otherwise know nothing.
	if size, err := strconv.ParseInt(os.Getenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE"), 10, 64); err == nil {
		debug.SetMemoryLimit(size << 20 * 3 / 4)
	}
	config, err := configure(name, os.Getenv)
	if err == nil {
		config.AWS, err = awsconfig.LoadDefaultConfig(ctx, awsconfig.WithLogger(logging.Nop{})) // its lines are not JSON
	}
	if err == nil {
		err = traceCalls(&config.AWS)
	}
	if err != nil {
		slog.Error("the function cannot start", "error", err)
		os.Exit(1)
	}
	config.Metrics = slog.Default()
	lambda.Start(observed{name, &connecting{name: name, config: config}})
}

func configure(name string, getenv func(string) string) (engine.Config, error) {
	if names := slices.Sorted(maps.Keys(functions.Handlers(nil))); !slices.Contains(names, name) {
		return engine.Config{}, fmt.Errorf("_HANDLER is %q, and not one of %s", name, strings.Join(names, ", "))
	}
	return functions.Config(getenv)
}

// connecting builds the engine in the first invocation that can. Lambda allows start-up only ten
// seconds, and a failure there would not say why in the run's record.
type connecting struct {
	name   string
	config engine.Config

	mu      sync.Mutex
	handler lambda.Handler
}

func (c *connecting) Invoke(ctx context.Context, payload []byte) ([]byte, error) {
	handler, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	return handler.Invoke(ctx, payload)
}

func (c *connecting) connect(ctx context.Context) (lambda.Handler, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.handler == nil {
		e, err := engine.New(ctx, c.config)
		if err != nil {
			return nil, err
		}
		c.handler = functions.Handlers(e)[c.name]
	}
	return c.handler, nil
}
