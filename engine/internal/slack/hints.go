package slack

import (
	"regexp"
	"strings"
)

// commandLine writes commands that reach the pipeline whose name it is. Without a name, they lack the flag.
type commandLine string

func (c commandLine) spell(arguments string) string {
	if c == "" {
		return "stackrun " + arguments
	}
	return "stackrun " + arguments + " --pipeline " + string(c)
}

// command is ready for a message.
func (c commandLine) command(arguments string) string { return code(c.spell(arguments), 300) }

var quotedCommand = regexp.MustCompile("`stackrun ([^`]+)`")

// inHint completes the commands that a problem's hint quotes.
func (c commandLine) inHint(hint string) string {
	return quotedCommand.ReplaceAllStringFunc(hint, func(quoted string) string {
		arguments := quotedCommand.FindStringSubmatch(quoted)[1]
		if takesNone := strings.HasPrefix(arguments, "bootstrap") || strings.Contains(arguments, "--pipeline"); takesNone {
			return quoted
		}
		return "`" + c.spell(arguments) + "`"
	})
}
