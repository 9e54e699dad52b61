// Package exportcmd is the command that hands a stack to CloudFormation.
package exportcmd

import "github.com/stackrun/stackrun/engine/internal/command"

// Command is `export`.
var Command = command.Command{}
