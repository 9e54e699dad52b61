package plan

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/policy"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/internal/wave"
	"github.com/stackrun/stackrun/events"
)

var (
	logicalID     = regexp.MustCompile(`^[A-Za-z0-9]{1,255}$`)
	constructPath = regexp.MustCompile(`^[^,*]+/[^,*]+$`)
	waiver        = regexp.MustCompile(`^[A-Za-z0-9]+(::[A-Za-z0-9]+){1,2}:[A-Za-z0-9]+$`)
)

// CheckRequest reports the options that are malformed or exclude each other.
func CheckRequest(r events.Request) error {
	var errs []error
	usage := func(format string, args ...any) {
		errs = append(errs, fault.New(fault.UsageError, "", format, args...))
	}
	ids := func(flag string, list []string) {
		for _, id := range list {
			if !logicalID.MatchString(id) && !constructPath.MatchString(id) {
				usage("--%s takes one logical id or construct path, not %q; repeat the flag for several", flag, id)
			}
		}
	}
	ids("recreate-via-cc-api", r.RecreateViaCcAPI)
	ids("recreate-via-sdk-provider", r.RecreateViaSdkProvider)
	ids("recreate-via-cloudformation", r.RecreateViaCloudFormation)
	ids("pin-cc-api", r.PinCcAPI)
	for _, entry := range split(r.PreferSdkRoute) {
		if !waiver.MatchString(entry) {
			usage("--prefer-sdk-route takes <Type>:<Property>, not %q", entry)
		}
	}
	for _, entry := range slices.Concat(r.ResourceTimeout, r.ResourceWarnAfter) {
		if _, _, ok := typedDuration(entry); !ok {
			usage("a resource's time limit is <duration> or <Type>=<duration> with the unit s, m or h, not %q", entry)
		}
	}
	if d, err := time.ParseDuration(r.LockTimeout); r.LockTimeout != "" && (err != nil || d < 0) {
		usage("--lock-timeout takes a duration such as 10m, not %q", r.LockTimeout)
	}
	for key, text := range r.Tags {
		if key == "" || text == "" {
			usage("a tag needs a key and a value, and %q lacks one", key+"="+text)
		}
	}
	if r.Concurrency < 0 || r.StackConcurrency < 0 || r.AssetPublishConcurrency < 0 {
		usage("a concurrency cannot be negative")
	}
	if r.NoWait && r.FullWait {
		usage("--no-wait and --full-wait exclude each other")
	}
	if r.Accept && r.Revert {
		usage("--accept and --revert exclude each other")
	}
	if r.RevertDrift && r.Command != events.Deploy {
		usage("only a deploy takes --revert-drift; drift takes --revert")
	}
	if r.RevertDrift && r.Refactor {
		usage("drift is not looked for while resources move: deploy with --refactor first")
	}
	for _, account := range r.Account {
		if !trust.IsAccountID(account) {
			usage("--account takes an account's id of 12 digits, not %q; repeat the flag for several", account)
		}
	}
	switch namesMoves := len(r.Move)+len(r.AdditionalStackName) > 0; {
	case r.Command == events.Refactor:
	case r.Command != events.Deploy && (r.Refactor || namesMoves):
		usage("only refactor, deploy and diff move resources")
	case namesMoves && !r.Refactor:
		usage("--move, --override-file and --additional-stack-name need --refactor")
	}
	if len(r.Waves) > 0 && r.Command != events.Deploy {
		usage("only a deploy goes in waves")
	}
	_, badIgnores := policy.ParseIgnoreFlags(r.IgnoreDrift)
	return errors.Join(append(errs, badIgnores, checkForget(r), checkGC(r), wave.Check(r.Waves), wave.CheckTriggers(r))...)
}

// split flattens a repeatable flag whose items may also be separated by commas.
func split(list []string) []string {
	var all []string
	for _, item := range list {
		for entry := range strings.SplitSeq(item, ",") {
			all = append(all, strings.TrimSpace(entry))
		}
	}
	return all
}

var duration = regexp.MustCompile(`^(?:([A-Za-z0-9:_@-]+)=)?((?:[0-9.]+[smh])+)$`)

func typedDuration(entry string) (typ string, d time.Duration, ok bool) {
	m := duration.FindStringSubmatch(strings.TrimSpace(entry))
	if m == nil {
		return "", 0, false
	}
	d, err := time.ParseDuration(m[2])
	return m[1], d, err == nil && d > 0
}

// Limit is a time limit for a type: its own entry, else the general one, else the fallback.
func Limit(entries []string, typ string, fallback time.Duration) time.Duration {
	for _, entry := range entries {
		switch name, d, _ := typedDuration(entry); name {
		case typ:
			return d
		case "":
			fallback = d
		}
	}
	return fallback
}
