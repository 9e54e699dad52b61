package runid

import (
	"testing"
	"time"

	"github.com/stackrun/stackrun/events"
)

func TestIDsKeepTheirStoredFormat(t *testing.T) {
	at := time.Date(2026, 1, 1, 4, 0, 0, 0, time.FixedZone("", 3600))
	if got, want := OfNight(at, "abc"), "20260101-030000-night-ba78"; got != want { // SHA-256 of "abc" starts with ba78
		t.Errorf("a night's id is %s, want %s", got, want)
	}
	for _, id := range []string{Random(at), OfUpload(at, events.Upload{Key: "night-/a.zip"})} {
		if !KeepsJournal(id) || id <= Before(at) || id >= Before(at.Add(time.Second)) {
			t.Errorf("%s is taken for a night's, or sorts outside its second", id)
		}
	}
	if KeepsJournal(OfNight(at, "abc")) {
		t.Error("a night is taken to keep a journal")
	}
}

func TestTheSequencerTellsUploadsApartOnlyWithoutAVersion(t *testing.T) {
	id := func(version, sequencer string) string {
		return OfUpload(time.Time{}, events.Upload{Key: "app/a.zip", Version: version, Sequencer: sequencer})
	}
	if id("", "01") == id("", "02") {
		t.Error("two uploads without a version share an id")
	}
	if id("v1", "01") != id("v1", "02") {
		t.Error("two events for one version have different ids")
	}
}
