package adopt

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/lookup"
	"github.com/stackrun/stackrun/events"
)

// miss is why a resource is not imported.
type miss struct {
	outcome      events.ImportOutcome
	reason, next string
}

func (m *miss) Error() string { return m.reason }

// miss gives the row of a resource that is not imported.
func (f *finding) miss(err error) {
	m, ok := errors.AsType[*miss](err)
	if !ok {
		m = &miss{events.ImportFailed, brief(err), "Check the role's access and the id: " + flag(f.row.Key, f.form.Form) + "."}
	}
	f.row.Outcome, f.row.Reason, f.row.Next = m.outcome, m.reason, m.next
	f.row.PhysicalID, f.row.MappingID = "", ""
	f.record, f.warnings = nil, nil
}

// pass advises giving one of these ids.
func (f *finding) pass(ids ...string) string {
	flags := make([]string, len(ids))
	for i, id := range ids {
		flags[i] = flag(f.row.Key, id)
	}
	return "Pass " + strings.Join(flags, " or ") + "."
}

func (f *finding) notFound(format string, args ...any) error {
	return &miss{events.ImportNotFound, fmt.Sprintf(format, args...), f.pass(f.form.Form)}
}

// blocked is the miss of a resource that only others can identify.
func (f *finding) blocked() error {
	var flags []string
	for _, what := range f.lacking {
		if other := f.stack.byID[what]; other != nil {
			flags = append(flags, flag(other.row.Key, other.form.Form))
		}
	}
	m := &miss{events.ImportNotFound, "it is identified through " + f.needs() + ", which is not known", f.pass(f.form.Form)}
	if len(flags) > 0 {
		m.next = "Import that too, with " + strings.Join(flags, " and ")
		if f.stack.selective {
			m.next += " or --auto"
		}
		m.next += "."
	}
	return m
}

// needs names what keeps the properties from being known.
func (f *finding) needs() string {
	if len(f.lacking) == 0 {
		return "a parameter"
	}
	return strings.Join(f.lacking, ", ")
}

// quoted is an id as a message may show it.
func (f *finding) quoted(id string) string {
	if f.form.Secret {
		return "that id"
	}
	return fmt.Sprintf("%q", id)
}

// volatile is what differs between two tries of one call. It would change a plan's digest.
var volatile = regexp.MustCompile(`https response error StatusCode: \d+, RequestID: [^,]*, (?:HostID: [^,]*, )?` +
	`|\s*\(Service: [^)]*Request ID[^)]*\)` +
	`|\s*Encoded authorization failure message: \S+`)

// brief is an error's message as it may be stored.
func brief(err error) string {
	return volatile.ReplaceAllString(fault.List(lookup.Shown(err), "")[0].Message, "")
}

// again is the flag that imports a resource once more. Without it, --force would rebuild all of the stack's records.
func (f *finding) again(in catalog.Instance) string {
	if f.form.Secret {
		return flag(f.row.Key, f.form.Form)
	}
	return flag(f.row.Key, f.form.Again(in))
}
