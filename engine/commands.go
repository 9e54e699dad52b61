package engine

import (
	"github.com/stackrun/stackrun/engine/internal/command"
	"github.com/stackrun/stackrun/engine/internal/command/deploycmd"
	"github.com/stackrun/stackrun/engine/internal/command/destroycmd"
	"github.com/stackrun/stackrun/engine/internal/command/driftcmd"
	"github.com/stackrun/stackrun/engine/internal/command/exportcmd"
	"github.com/stackrun/stackrun/engine/internal/command/gccmd"
	"github.com/stackrun/stackrun/engine/internal/command/importcmd"
	"github.com/stackrun/stackrun/engine/internal/command/orphancmd"
	"github.com/stackrun/stackrun/engine/internal/command/refactorcmd"
	"github.com/stackrun/stackrun/engine/internal/command/rollbackcmd"
	"github.com/stackrun/stackrun/engine/internal/command/scrubcmd"
	"github.com/stackrun/stackrun/events"
)

// commands has a line for each command that a request can name.
var commands = command.Table{
	events.Deploy:               deploycmd.Command,
	events.Destroy:              destroycmd.Command,
	events.Drift:                driftcmd.Command,
	events.Export:               exportcmd.Command,
	events.GC:                   gccmd.Command,
	events.Orphan:               orphancmd.Resources,
	events.Refactor:             refactorcmd.Command,
	events.Import:               importcmd.Command,
	events.Rollback:             rollbackcmd.Command,
	events.Scrub:                scrubcmd.Command,
	events.StateDestroy:         destroycmd.FromState,
	events.StateOrphan:          orphancmd.Command,
	events.StateRefreshObserved: driftcmd.Command,
}
