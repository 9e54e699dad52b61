// Package refactorcmd is the command that moves the records of resources that were renamed or moved.
package refactorcmd

import "github.com/stackrun/stackrun/engine/internal/command"

// Command is `refactor`.
var Command = command.Command{}
