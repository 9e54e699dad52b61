package scrub

import (
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

const indexKey = "cdkd/_index/us-east-1/exports.json"

// S48, S49, S50, S51, S52, S53, S54
func TestTheIndexAloneCanFailTheGate(t *testing.T) {
	s := newSite(t)
	assembly := one(uses(ref))
	s.plant("App", o{"outputs": o{"reference": "u:" + ref, "mask": "***", "equal": ref, "ordinary": "new", "unlisted": ref}})
	entries := o{
		"reference": and(entry("App", "u:rotated-since"), o{"future": 1}), "mask": entry("App", "typed"), "equal": entry("App", ref),
		"ordinary": entry("App", "old"), "absent": entry("App", "harmless"), "theirs": entry("OtherApp", plain),
	}
	s.plantIndex(entries)
	want := and(s.read(indexKey), o{"exports": o{"reference": o{"value": "u:" + ref}, "mask": o{"value": "***"}}})

	s.scrub(assembly, gate, 1).says("2 values left in the clear")
	s.wroteNothing()
	s.scrub(assembly, "--all --fail", 0).says("no output: 1. Deploy App", "for OtherApp, which was not scrubbed")
	if keys, got := s.writes(), s.read(indexKey); !slices.Equal(keys, []string{indexKey}) || value.JSON(got) != value.JSON(want) {
		t.Errorf("it wrote %v, and the index is\n%s\nwant\n%s", keys, value.JSON(got), value.JSON(want))
	}
	s.scrub(assembly, "--all --fail", 0)
	s.wroteNothing()

	s.plantIndex(o{"absent": entry("App", "u:"+plain), "ordinary": entry("App", plain)})
	s.scrub(assembly, "--all --fail", 1).stuck("index.absent", "index.ordinary")
	s.wroteNothing()
	rig.Must(s.Store.Put(t.Context(), indexKey, []byte(`{"exports": "`+plain)))
	s.scrub(assembly, gate, 1).stuck(indexKey)
}

// S55, S56
func TestAnIndexThatCannotBeWrittenEndsTheRun(t *testing.T) {
	s := newSite(t)
	assembly := one(exporting("shared", ref))
	s.plant("App", exported("shared", plain))
	s.plantIndex(o{"shared": entry("App", plain)})

	s.deny(func(c sandbox.Call) bool { return strings.Contains(c.Path, "/_index/") })
	s.scrub(assembly, "--all --dry-run", 2).says("SCRUB_EXPORT_INDEX_INCOMPLETE")
	s.deny(func(c sandbox.Call) bool { return c.Mutating && strings.Contains(c.Path, "/_index/") })
	s.scrub(assembly, "--all", 2).says("SCRUB_EXPORT_INDEX_INCOMPLETE", "on cdkd/_index/", "2 values scrubbed, 1 value left in the clear")

	s.deny(func(c sandbox.Call) bool { // what a deploy does to the index is all that is allowed
		return strings.Contains(c.Path, "/_index/") && c.Operation != "GET /"+s.Store.Bucket+"/"+indexKey && c.Operation != "PUT /"+s.Store.Bucket+"/"+indexKey
	})
	s.scrub(assembly, "--all --fail", 0)
	if keys := s.writes(); !slices.Equal(keys, []string{indexKey}) {
		t.Errorf("the rerun wrote %v", keys)
	}
}

// S14
func TestPurgesExactlyTheVersionsThatHoldASecret(t *testing.T) {
	s := newSite(t)
	assembly := app(map[string]o{"App": and(declares("Typed", o{"NoEcho": true}), uses([]any{ref, o{"Ref": "Typed"}}), exporting("typed", o{"Ref": "Typed"})), "Other": uses(ref)})
	s.write("cdkd/App/state.json", has(plain))
	rig.Must(0, s.Store.Delete(t.Context(), "cdkd/App/state.json", ""))
	for _, v := range []any{"innocent", []any{ref, "typed-by-hand"}, o{plain: 1}, []any{plain, "***"}} {
		s.plant("App", and(has(v), exported("typed", "***")))
	}
	s.plant("Other", has(plain))
	s.plant("Other", has(ref))
	for _, exports := range []o{{"x": entry("App", "innocent")}, {"x": entry("App", plain)}, {"typed": entry("App", "typed-by-hand")}} {
		s.plantIndex(exports)
	}

	s.deny(func(c sandbox.Call) bool { return strings.HasPrefix(c.Operation, "DELETE ") })
	s.scrub(assembly, "App --purge-history", 2).says("SCRUB_HISTORY_INCOMPLETE", "earlier S3 versions")
	s.Intercept(nil)
	s.scrub(assembly, "App --purge-history --fail", 0).says("Rotate the secrets")
	for text, want := range map[string]int{"innocent": 2, "typed-by-hand": 0, plain: 1} {
		if n := s.copies(text, "", true); n != want {
			t.Errorf("the bucket holds %q %d times, want %d", text, n, want)
		}
	}
	if s.copies(plain, "cdkd/Other/", true) != 1 {
		t.Error("it purged a stack that it did not examine")
	}
}

// S14
func TestCdkdsOwnFilesAreNamedAndLeft(t *testing.T) {
	s := newSite(t)
	s.plant("App", has(ref))
	journal, history := s.Store.Beside(id("App"), "rollback-journal.json"), s.Store.Beside(id("App"), "deployments/1.jsonl")
	s.write(journal, o{"operations": []any{record(o{"Value": plain})}})
	s.write(s.Store.Beside(id("App"), "deployments/index.json"), o{"value": ref})
	rig.Must(s.Store.Put(t.Context(), history, []byte("{}\n"+value.JSON(o{"error": "bad " + plain})+"\n")))
	s.scrub(one(uses(ref)), "--all --fail --purge-history", 1).stuck(history, journal)
	s.wroteNothing()
}

func TestOnMotoANightAndAPurge(t *testing.T) {
	s := newSite(t, rig.OnMoto(t))
	assembly := one(deployable(ref), exporting("shared", ref))
	s.Deploy(assembly)
	s.Calls()
	s.Deploy(assembly)
	s.wroteNothing()
	s.expose("App")
	s.plantIndex(o{"shared": entry("App", plain)})
	s.night(events.Repair, 0).covers("App")
	if now, earlier := s.copies(plain, "", false), s.copies(plain, "", true); now != 0 || earlier == 0 {
		t.Errorf("the night left %d copies, and %d with the earlier versions", now, earlier)
	}
	s.scrub(assembly, "--all --purge-history --fail", 0)
	if n := s.copies(plain, "", true); n != 0 {
		t.Errorf("the purge left %d copies", n)
	}
	s.Destroy(assembly)
}
