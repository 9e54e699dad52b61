package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stackrun/stackrun/engine"
)

func (c *cli) logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs <function>",
		Short: "Print a function's log, and follow it",
		Long: `Print the last ten minutes of a Lambda function's log, and follow it until you interrupt.

Name the function by its construct path, with or without /Resource, by its logical id, or
by its name in AWS. It is looked up in state, so the app is not needed.`,
		Example: `  stackrun logs Orders/Worker
  stackrun logs Orders/Worker --since 2h --no-follow
  stackrun logs Worker --stack Orders --json`,
		Args: cobra.ExactArgs(1),
	}
	f := cmd.Flags()
	query := engine.LogQuery{Since: time.Now().Add(-10 * time.Minute)}
	f.Func("since", "begin at this `time`: so long ago, as 30s, 2h or 7d, or as 2026-01-31T09:00:00Z (default 10m)", func(text string) (err error) {
		query.Since, err = parseSince(text, time.Now())
		return err
	})
	noFollow := f.Bool("no-follow", false, "stop at the end of the log")
	f.BoolVarP(&query.Follow, "follow", "f", true, "")
	f.Lookup("follow").Hidden = true // out of habit from tail and docker
	asJSON := f.Bool("json", false, "print each event as one line of JSON")
	f.StringVar(&query.Stack, "stack", "", "look only in the stack of this `name`, and in its nested stacks")
	addStackRegion(f, &query.Region)
	cmd.RunE = c.connected(withAccount(f, func(ctx context.Context, s session, args []string) error {
		query.Function, query.Follow = args[0], query.Follow && !*noFollow
		show, shown := c.showLogEvent, 0
		if *asJSON {
			show = c.showLogEventAsJSON
		}
		err := s.Log(ctx, query, engine.LogReader{Say: c.log.Linef, Show: func(entries []engine.LogEvent) {
			shown += len(entries)
			for _, e := range entries {
				show(e)
			}
		}})
		switch {
		case query.Follow && ctx.Err() != nil:
			return nil // this is how it ends
		case err == nil && shown == 0:
			c.log.Linef("It has written nothing since %s. To look further back, pass --since.", stamp(query.Since))
		}
		return err
	}))
	return cmd
}

// parseSince takes a time without a zone for UTC, in which stackrun prints times.
func parseSince(text string, now time.Time) (time.Time, error) {
	if days, inDays := strings.CutSuffix(text, "d"); inDays {
		if n, err := strconv.ParseUint(days, 10, 16); err == nil {
			return now.AddDate(0, 0, -int(n)), nil
		}
	}
	if ago, err := time.ParseDuration(text); err == nil && ago >= 0 {
		return now.Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if at, err := time.Parse(layout, strings.TrimSuffix(text, " UTC")); err == nil {
			return at, nil
		}
	}
	return time.Time{}, errors.New("give a duration such as 30s, 2h or 7d, or a time such as 2026-01-31T09:00:00Z")
}

func (c *cli) showLogEvent(e engine.LogEvent) {
	c.showLogLines(e.Time.Format("2006-01-02T15:04:05.000Z"), e.Message)
}

// logSpacing is needed as Lambda's runtimes part fields with tabs, and some part lines with carriage returns.
var logSpacing = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", "  ")

// showLogLines begins each line of a message with the prefix, so that none can pass for stackrun's own.
// Linef spells out any control character that is left.
func (c *cli) showLogLines(prefix, message string) {
	message = logSpacing.Replace(message)
	for line := range strings.SplitSeq(strings.TrimRight(message, " \n"), "\n") {
		c.out.Linef("%s %s", prefix, line)
	}
}

func (c *cli) showLogEventAsJSON(e engine.LogEvent) {
	var indented, line bytes.Buffer
	_ = engine.Printer{Out: &indented}.JSON(e) // it has only text and a time, and Printer escapes more than package json
	_ = json.Compact(&line, indented.Bytes())  // it is JSON
	line.WriteByte('\n')
	_, _ = line.WriteTo(c.out.Out) // a closed terminal leaves nobody to tell
}
