package orphancmd

import "github.com/stackrun/stackrun/engine/internal/command"

// Resources is `orphan`.
var Resources = command.Command{}
