package scrub

import (
	"io/fs"
	"os"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// S1, S14, S20, S21, S35, S50, S57
func TestScrubsWhatCdkdStored(t *testing.T) {
	const password = "PLAINTEXT-hunter2"
	stored := os.DirFS(rig.Outside(t, "cdkd-state", "multi"))
	for _, way := range []string{"direct", "upload"} {
		t.Run(way, func(t *testing.T) {
			s, multi := newSite(t), rig.Workload("multi")
			s.secret("peer/db", `{"password":"`+password+`"}`)
			s.planted = append(s.planted, password)
			rig.Must(0, fs.WalkDir(stored, ".", func(key string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() {
					_, err = s.Store.Put(t.Context(), key, rig.Must(fs.ReadFile(stored, key)))
				}
				return err
			}))
			scrub := func(line string, status int) outcome {
				t.Helper()
				if way == "direct" {
					return s.scrub(multi, line, status)
				}
				s.Calls()
				return s.ended(s.Await(s.Upload(multi, request(line))), status)
			}
			if n := s.copies(password, "", false); n != 11 {
				t.Fatalf("the bucket starts with %d copies", n)
			}
			scrub(gate, 1).says("SCRUB_NEEDED", "Examined 3 stacks: 11 values left in the clear.")
			s.wroteNothing()

			scrub("--all", 0).says("Examined 3 stacks: 11 values scrubbed.", "earlier S3 versions", "rotate")
			if keys, n := s.writes(), s.copies(password, "", false); len(keys) != 3 || n != 0 {
				t.Errorf("it wrote %v and left %d copies, want the parent, the child and the index, and none", keys, n)
			}
			scrub(gate, 0)
			scrub("--all", 0)
			s.wroteNothing()

			scrub(gate+" --purge-history", 1)
			s.wroteNothing()
			purge := scrub("--all --purge-history", 0)
			if keys, n := s.writes(), s.copies(password, "", true); len(keys) != 3 || n != 0 {
				t.Errorf("it deleted from %v, and all versions hold %d copies", keys, n)
			}
			if f := purge.of("Consumer").Findings; len(f) != 1 || f[0].Kind != events.InHistory {
				t.Errorf("Consumer has the findings %+v", f)
			}
		})
	}
}

func TestScrubsTheFieldsOfCdkdsLaterVersions(t *testing.T) {
	s := newSite(t)
	old := value.With(record(o{"Value": plain}), "replaced", "physicalId")
	s.plant("App", and(has(plain), o{
		"version": 16, "retiredNameGenerations": o{"Gone": 1}, "terminationProtection": true,
		"supersededResources": []any{o{"logicalId": "R", "supersededAt": 7, "state": old}},
	}))
	s.scrub(one(uses(ref)), "--all", 0).says("2 values scrubbed")
	file := s.read(s.Store.StateKey(id("App")))
	want := o{"logicalId": "R", "supersededAt": 7, "state": value.With(old, ref, "properties", "Value")}
	if got := value.JSON(file["supersededResources"]); got != value.JSON([]any{want}) || value.JSON(file["version"]) != "16" {
		t.Errorf("the file is %s", value.JSON(file))
	}
	s.holds("App", "terminationProtection", true)
	s.scrub(one(uses(ref)), "--all --fail", 0).says("clean")

	// The name of a member is never rewritten: it would no longer say what to remove.
	unsettled := and(record(o{"Value": ref}), o{"unsettledProperties": []any{"Tags"}, "unsettledItems": o{"Tags": []any{plain}}})
	s.plant("App", o{"version": 15, "resources": o{"R": unsettled}})
	s.scrub(one(uses(ref)), "--all --fail", 1).says("unsettledItems")
}
