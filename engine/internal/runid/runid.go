// Package runid owns the format of a run's id: the time, so that a listing is in order, and ten characters more.
package runid

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/stackrun/stackrun/events"
)

const (
	timeLayout = "20060102-150405-"
	tailLength = 10
	// nightly starts the tail of a nightly scrub's id. The SAM template lets the scrub function write below such ids only.
	nightly = "night-"
)

// fitsID matches the names of apps that can be part of the 80 characters of an execution's name.
var fitsID = regexp.MustCompile(`^[\w-]{1,53}$`)

func format(at time.Time, tail string) string { return at.UTC().Format(timeLayout) + tail[:tailLength] }

// Random is a new id.
func Random(at time.Time) string { return format(at, strings.ToLower(rand.Text())) }

// OfUpload derives from the object's identity, so a repeated event gives the same id.
// It ends in the app's name, by which the SAM template lets a team read only its own runs.
func OfUpload(at time.Time, upload events.Upload) string {
	identity := []string{upload.Bucket, upload.Key, upload.Version, upload.ETag}
	if upload.Version == "" {
		identity = append(identity, upload.Sequencer)
	}
	app, _, inFolder := strings.Cut(upload.Key, "/")
	if !inFolder {
		app = ""
	}
	return ofApp(at, identity, app)
}

// OfRevert is the id of the one run that reverts what a night found in an app.
func OfRevert(at time.Time, night, app string) string { return ofApp(at, []string{night, app}, app) }

func ofApp(at time.Time, identity []string, app string) string {
	id := format(at, fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", identity))))
	if fitsID.MatchString(app) {
		return id + "-" + app
	}
	return id
}

// OfNight derives from the ARN of a nightly scrub's execution.
func OfNight(at time.Time, execution string) string {
	return format(at, fmt.Sprintf("%s%x", nightly, sha256.Sum256([]byte(execution))))
}

var nightsID = regexp.MustCompile(`^\d{8}-\d{6}-` + nightly + `[0-9a-f]+$`)

// IsOfNight reports whether a text from outside is an id that OfNight could give.
func IsOfNight(id string) bool { return nightsID.MatchString(id) }

// Before sorts before the id of every run that started at a time or later.
func Before(at time.Time) string { return format(at, strings.Repeat("0", tailLength)) }

// KeepsJournal reports whether a run writes a journal while it holds a lease. All do but the nightly scrub.
// A stored lease says nothing of its holder but the id.
func KeepsJournal(id string) bool {
	return !strings.HasPrefix(id[min(len(id), len(timeLayout)):], nightly)
}
