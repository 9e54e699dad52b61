package installation

import (
	"context"
	"encoding/json"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/provider"
	"github.com/stackrun/stackrun/events"
)

// This file is the one place where a sandbox's settings reach the planner and the providers.

// sandboxOf reads what a sandbox says of itself in its answer to GetCallerIdentity.
func sandboxOf(out *sts.GetCallerIdentityOutput) (settings provider.Sandbox) {
	if response, ok := awsmiddleware.GetRawResponse(out.ResultMetadata).(*smithyhttp.Response); ok {
		_ = json.Unmarshal([]byte(response.Header.Get("X-Stackrun-Sandbox")), &settings) // AWS sends none
	}
	return settings
}

// ReadOnlyWorld is AWS as a planner or a scrub sees it.
func (i *Installation) ReadOnlyWorld(ctx context.Context, request events.Request) *lookup.World {
	return i.world(ctx, i.planning, request)
}

// ReadOnly is the session of a planner.
func (i *Installation) ReadOnly() *cloud.Session { return i.planning }

// World is AWS as a slice sees it.
func (i *Installation) World(ctx context.Context, request events.Request) *lookup.World {
	return i.world(ctx, i.looking, request)
}

func (i *Installation) world(ctx context.Context, session *cloud.Session, request events.Request) *lookup.World {
	w := lookup.New(ctx, i.Store, session, i.sandbox)
	w.NoCloudFormation, w.Schemas = request.NoCfnFallback, i.schemas
	return w
}

// App places an assembly, which may be nil, and its request in the installation's account and region.
func (i *Installation) App(a *assembly.Assembly, request events.Request) *plan.App {
	return &plan.App{Assembly: a, Request: request, Account: i.Account, Region: i.Own.Region, Rehearsal: i.sandbox.Simulate}
}
