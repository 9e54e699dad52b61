package scrub

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/night"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/events"
)

// It is not parallel, as it takes over the process's log.
func TestANightThatFindsASecretLogsItForTheAlarm(t *testing.T) {
	var log bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewJSONHandler(&log, nil)))
	s := &site{Rig: rig.New(t)}
	s.secret("db", plain)
	s.adopt("shop", map[string]o{"App": uses(ref)})
	s.plant("App", has(plain))
	for _, c := range []struct {
		mode             events.NightMode
		status, findings int
	}{{events.Audit, 1, 1}, {events.Repair, 0, 1}, {events.Audit, 0, 0}} {
		log.Reset()
		run, logged := s.night(c.mode, c.status), 0
		for line := range bytes.Lines(log.Bytes()) {
			var entry struct {
				Msg, Run string
				Findings int
			}
			if rig.Must(0, json.Unmarshal(line, &entry)); entry.Msg == night.FoundMessage && entry.Run == run.ID {
				logged += entry.Findings
			}
		}
		if logged != c.findings || bytes.Contains(log.Bytes(), []byte(plain)) {
			t.Errorf("a night in the mode %s logged %d findings, want %d:\n%s", c.mode, logged, c.findings, &log)
		}
	}
}
