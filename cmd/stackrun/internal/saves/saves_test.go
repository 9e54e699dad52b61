//go:build !windows

package saves

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, name, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(name), 0o777))
	check(t, os.WriteFile(name, []byte(text), 0o666))
}

func TestPatternsPickFilesAsInTheCDK(t *testing.T) {
	t.Parallel()
	root := filepath.Join(t.TempDir(), ".hidden [1]", "app") // what lies above a project is not matched
	for _, name := range strings.Fields(`app.ts cdk.json lib/a.ts lib/a.js lib/deep/b.ts test/a.ts ../shared/c.js
		.env .git/HEAD lib/.cache/x node_modules/m/i.js lib/node_modules/m.js out/App.json lib/a.ts~`) {
		write(t, filepath.Join(root, name), "")
	}
	const all = "app.ts cdk.json lib/a.js lib/a.ts lib/deep/b.ts test/a.ts"
	for _, c := range []struct{ include, exclude, want string }{
		{"", "", all},
		{"**", "", all},
		{"**/*", "", all},
		{".", "", all},
		{"*", "", "app.ts cdk.json"},
		{"*/*.ts", "", "lib/a.ts test/a.ts"},
		{"lib", "", "lib/a.js lib/a.ts lib/deep/b.ts"},
		{"./lib/ app.ts", "lib/deep", "app.ts lib/a.js lib/a.ts"},
		{`lib\**\*.ts`, "", "lib/a.ts lib/deep/b.ts"},
		{"{lib,test}/a.{ts,tsx}", "", "lib/a.ts test/a.ts"},
		{"**", "cdk*.json **/*.js test", "app.ts lib/a.ts lib/deep/b.ts"},
		{"**", "*.ts **/deep", "cdk.json lib/a.js lib/a.ts test/a.ts"},
		{"lib/** !**/*.ts", "", "lib/a.js"},
		{"lib", "**/*.ts !lib/a.ts", "lib/a.js lib/a.ts"},
		{"../shared/** app.ts", "**/*.js", "../shared/c.js app.ts"},
		{".env node_modules/m/** out absent/** app.ts/below/**", "", ""},
	} {
		rules, err := NewRules(root, strings.Fields(c.include), strings.Fields(c.exclude), []string{"out/", ""})
		check(t, err)
		files, err := list(rules, func(folder string) error {
			if name := filepath.Base(folder); c.want != "" && (name == "node_modules" || name == ".git" || name == "out") {
				t.Errorf("%+v: %s is subscribed to", c, folder)
			}
			return nil
		})
		check(t, err)
		var got []string
		for name := range maps.Keys(files) {
			relative, _ := filepath.Rel(root, name)
			got = append(got, relative)
		}
		if slices.Sort(got); strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestAPatternThatWouldMatchNothingByMistakeIsRefused(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"lib/[a", "{a,b", "**/*.@(ts|js)", "!(test)/**"} {
		if _, err := NewRules("/app", nil, []string{text}, nil); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestAnAccentMatchesInEitherEncoding(t *testing.T) {
	t.Parallel()
	rules, err := NewRules("/app", nil, []string{"d\u00f6cs", "**/e\u0301*"}, nil)
	check(t, err)
	for name, want := range map[string]bool{"/app/do\u0308cs/a": false, "/app/lib/\u00e9.ts": false, "/app/docs/a": true} {
		if rules.watches(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}

type project struct {
	*testing.T
	*Watcher
	root string
}

func newProject(t *testing.T, include ...string) project {
	t.Parallel()
	p := project{t, New(), t.TempDir()}
	t.Cleanup(p.Close)
	p.write("lib/a.ts", "1")
	rules, err := NewRules(p.root, include, nil, nil)
	check(t, err)
	_, err = p.Begin(t.Context(), rules)
	check(t, err)
	return p
}

func (p project) at(name string) string   { return filepath.Join(p.root, name) }
func (p project) write(name, text string) { write(p.T, p.at(name), text) }
func (p project) move(from, to string)    { check(p.T, os.Rename(p.at(from), p.at(to))) }

// sees ends a round whose synthesis ended at that time, and begins the next.
func (p project) sees(synthesized time.Time, want string) {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.Context(), 5*time.Minute)
	defer cancel()
	changed, err := p.Changed(ctx, synthesized)
	if got := strings.Join(changed, " "); got != want || err != nil {
		p.Fatalf("got %q, %v; want %q", got, err, want)
	}
	_, err = p.Begin(ctx, p.rules)
	check(p.T, err)
}

var longAgo time.Time

func TestEveryWayToSaveIsSeen(t *testing.T) {
	p := newProject(t)
	p.write("lib/a.ts", "22")
	p.sees(longAgo, "lib/a.ts")

	p.write("lib/a.ts.tmp", "33")
	p.move("lib/a.ts", "lib/a.ts~")
	p.move("lib/a.ts.tmp", "lib/a.ts")
	p.sees(longAgo, "lib/a.ts")

	p.write("new/deep/b.ts", "1")
	p.sees(longAgo, "new/deep/b.ts")
	p.move("new", "moved")
	p.sees(longAgo, "moved/deep/b.ts new/deep/b.ts")
	p.write("moved/deep/b.ts", "22")
	p.sees(longAgo, "moved/deep/b.ts")

	check(t, os.Chmod(p.at("lib/a.ts"), 0o700))
	p.sees(longAgo, "lib/a.ts")
	check(t, os.RemoveAll(p.at("moved")))
	p.sees(longAgo, "moved/deep/b.ts")
}

func TestAnIncludedFolderMayAppearLater(t *testing.T) {
	p := newProject(t, "services/api/**")
	p.write("services/api/a.ts", "1")
	p.sees(longAgo, "services/api/a.ts")
	check(t, os.RemoveAll(p.at("services")))
	p.sees(longAgo, "services/api/a.ts")
	p.write("services/api/b.ts", "1")
	p.sees(longAgo, "services/api/b.ts")
}

func TestLinksAreFollowedButNotInCircles(t *testing.T) {
	p, folder, other := newProject(t), t.TempDir(), t.TempDir()
	write(t, folder+"/b.ts", "1")
	write(t, other+"/c.ts", "1")
	check(t, os.Symlink(folder, p.at("shared")))
	check(t, os.Symlink(other+"/c.ts", p.at("c.ts")))
	check(t, os.Symlink(p.root, p.at("lib/up")))
	p.sees(longAgo, "c.ts shared/b.ts")
	write(t, folder+"/b.ts", "22")
	p.sees(longAgo, "shared/b.ts")
	write(t, other+"/c.ts", "22")
	p.sees(longAgo, "c.ts")
}

func TestWhatEachBuildWritesAlikeCountsOnce(t *testing.T) {
	p := newProject(t)
	stillSynthesizing := time.Now().Add(time.Hour)
	build := func(text string) {
		p.write(".built", text)
		p.move(".built", "lib/a.js")
	}
	build("built")
	p.sees(stillSynthesizing, "lib/a.js")
	build("built")
	p.write("lib/a.ts", "22")
	p.sees(stillSynthesizing, "lib/a.ts")
	build("built otherwise")
	p.sees(stillSynthesizing, "lib/a.js")
	build("built otherwise") // by a person, who wants another try
	p.sees(longAgo, "lib/a.js")
}
