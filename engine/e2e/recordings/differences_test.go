// Package recordings replays what others recorded on AWS, and compares stackrun's results with it.
//
// A case is one recording. A difference is a place where a replay departs from it, such as a step
// that fails or a field of an answer. A case agrees with AWS if it has none. Every other case is
// listed in testdata/differences.tsv with its places and the reason for them.
package recordings

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// reasons are all that may excuse a difference. A case with several counts under the first.
var reasons = []string{"documented", "cloudformation-api", "emulator"}

// differences has what one replay found, by place.
type differences map[string]string

func (d differences) add(place, format string, args ...any) {
	if _, seen := d[place]; !seen {
		d[place] = fmt.Sprintf(format, args...)
	}
}

// ledger judges the cases of one set against the table.
type ledger struct {
	listed map[string]map[string]string // the reason for each place, by case

	mu     sync.Mutex
	counts map[string]int
}

// newLedger reads a set's rows. It fails the test if one names a case that is not among cases.
func newLedger(t *testing.T, set string, cases []string) *ledger {
	file := rig.Must(os.Open(filepath.Join("testdata", "differences.tsv")))
	defer file.Close() //nolint:errcheck // it is only read
	table := csv.NewReader(file)
	table.Comma, table.Comment, table.FieldsPerRecord = '\t', '#', 5

	l := &ledger{listed: map[string]map[string]string{}, counts: map[string]int{}}
	for _, row := range rig.Must(table.ReadAll()) {
		name, reason, places, why := row[1], row[2], strings.Fields(row[3]), row[4]
		if row[0] != set {
			continue
		}
		if !slices.Contains(cases, name) || !slices.Contains(reasons, reason) || len(places) == 0 || why == "" {
			t.Fatalf("the row %q needs a case that exists, one of the reasons %v, places and an explanation", row, reasons)
		}
		if l.listed[name] == nil {
			l.listed[name] = map[string]string{}
		}
		for _, place := range places {
			l.listed[name][place] = reason
		}
	}
	if len(cases) == 0 {
		t.Fatalf("there are no %s to replay", set)
	}
	t.Cleanup(func() { t.Logf("%s: %d cases: %s", set, len(cases), value.JSON(l.counts)) })
	return l
}

// judge fails the test unless a case differs from AWS in exactly the places that are listed.
func (l *ledger) judge(t *testing.T, name string, found differences) {
	t.Helper()
	outcome, rank := "agree", len(reasons)
	for _, place := range value.Keys(found) {
		reason, listed := l.listed[name][place]
		if !listed {
			t.Errorf("unlisted difference at %s: %.400s", place, found[place])
		} else if i := slices.Index(reasons, reason); i < rank {
			outcome, rank = reason, i
		}
	}
	for _, place := range value.Keys(l.listed[name]) {
		if _, differs := found[place]; !differs {
			t.Errorf("%s is listed as a difference, and agrees with AWS: take it out of the table", place)
		}
	}
	if t.Failed() {
		outcome = "failed"
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts[outcome]++
}
