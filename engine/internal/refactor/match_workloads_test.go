package refactor_test

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/refactor"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/events"
)

func TestTheOrdersTableIsFound(t *testing.T) {
	t.Parallel()
	const version = `^NOT_MOVED Svc.FnCurrentVersion.* keeps the old one.* --move Svc.FnCurrentVersion\w+=Svc.FnCurrentVersion\w+\.$`
	for _, c := range [][4]string{
		{"base", "renamed", `^Data\.Orders\w{8}=Data\.OrdersTable\w{8}$`, version},
		{"base", "moved", `^Data\.Orders\w{8}=Svc\.Orders\w{8}$`, version},
		{"named", "named-renamed", `^Data\.Orders\w{8}=Data\.OrdersTable\w{8}$`, version},
		{"base", "new-code", `^$`, `^$`},
	} {
		t.Run(c[1], func(t *testing.T) {
			t.Parallel()
			before, after := rig.Outside(t, "workloads", "orders", c[0]), rig.Outside(t, "workloads", "orders", c[1])
			r := rig.New(t)
			r.Deploy(os.DirFS(before))
			moves, err := refactor.Match(survey(r, os.DirFS(after), events.Request{}))
			if err != nil || !regexp.MustCompile(c[2]).MatchString(spelled(moves)) {
				t.Errorf("it moves %q: %v", spelled(moves), err)
			}
			if !regexp.MustCompile(c[3]).MatchString(told(moves.Warnings)) {
				t.Errorf("it warns: %s", told(moves.Warnings))
			}
		})
	}
}

// rewritten is the JSON files of an assembly, with some text replaced.
func rewritten(app fs.FS, oldNew ...string) fs.FS {
	files, replacer := fstest.MapFS{}, strings.NewReplacer(oldNew...)
	rig.Must(0, fs.WalkDir(app, ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".json") {
			files[path] = &fstest.MapFile{Data: []byte(replacer.Replace(string(rig.Must(fs.ReadFile(app, path)))))}
		}
		return err
	}))
	return files
}

func TestTheShopIsFoundUnderOtherNames(t *testing.T) {
	t.Parallel()
	shop := os.DirFS(rig.Outside(t, "workloads", "shop", "dev"))
	r := rig.New(t, rig.Simulate)
	r.Deploy(shop)
	in, app := survey(r, shop, events.Request{})
	if moves, err := refactor.Match(in, app); err != nil || len(moves.Resources)+len(moves.Warnings) > 0 {
		t.Errorf("unchanged, it moves %q: %v %s", spelled(moves), err, told(moves.Warnings))
	}
	var oldStacks, stackMappings, wipers, newIDs []string
	records, movable := 0, 0
	for _, id := range in.Stacks {
		oldStacks = append(oldStacks, id.Name)
		stackMappings = append(stackMappings, id.Name+"="+strings.Replace(id.Name, "Dev-", "Test-", 1))
		for logicalID, record := range in.States[id][id].Resources {
			records++
			newIDs = append(newIDs, `"`+logicalID+`"`, `"New`+logicalID+`"`)
			if _, victim := record.Facts().WipesOnDelete(record.Properties); victim != "" {
				wipers = append(wipers, fmt.Sprintf("%s.%s=%[1]s.New%[2]s", id.Name, logicalID))
			} else if record.Facts().RenewedByLogicalID() || record.Type == "AWS::IAM::Policy" { // which is named after its logical id
				continue
			}
			movable++
		}
	}

	t.Run("a renamed stage", func(t *testing.T) {
		after := rewritten(shop, `"Dev-`, `"Test-`, `"Dev/`, `"Test/`)
		for _, request := range [][]string{stackMappings, oldStacks} {
			moves, err := refactor.Match(survey(r, after, asking(strings.Join(request, " "))))
			if err != nil || len(moves.Stacks) != len(in.Stacks) || len(moves.Resources) != records {
				t.Errorf("%s moves %v, and %d of %d records: %v %s", request, moves.Stacks, len(moves.Resources), records, err, told(moves.Warnings))
			}
		}
	})
	t.Run("every logical id", func(t *testing.T) {
		after := rewritten(shop, newIDs...)
		_, err := refactor.Match(survey(r, after, events.Request{}))
		mustSay(t, told(fault.List(err, "")), append(wipers, "MOVE_LOSES_DATA")...)

		moves, err := refactor.Match(survey(r, after, asking(strings.Join(wipers, " "))))
		if err != nil || len(moves.Resources) != movable {
			t.Errorf("it moves %d of %d records: %v", len(moves.Resources), movable, err)
		}
		for _, mv := range moves.Resources {
			if mv.To != (plan.Owner{Stack: mv.From.Stack, LogicalID: "New" + mv.From.LogicalID}) {
				t.Errorf("it takes %v for %v", mv.From, mv.To)
			}
		}
	})
}

// BenchmarkMatch matches 5,000 renamed resources, and plans them from the same input: unchanged, and renamed without a refactor.
func BenchmarkMatch(b *testing.B) {
	const n = 5000
	for _, shape := range []struct {
		name string
		item func(prefix string, i int) string
	}{
		{"wide", func(prefix string, i int) string {
			return fmt.Sprintf(`%s%d queue "VisibilityTimeout": %[2]d`, prefix, i)
		}},
		{"chain", func(prefix string, i int) string {
			if i == 0 {
				return prefix + `0 param "Value": "first"`
			}
			return fmt.Sprintf(`%s%d param "Value": <%[1]s%[3]d>`, prefix, i, i-1)
		}},
		{"look-alikes", func(prefix string, i int) string {
			if i%2 == 0 {
				return fmt.Sprintf(`%s%d queue`, prefix, i)
			}
			return fmt.Sprintf(`%s%d param "Description": "%[2]d", "Value": <%[1]s%[3]d>`, prefix, i, i-1)
		}},
	} {
		b.Run(shape.name, func(b *testing.B) {
			app := func(prefix string) fs.FS {
				items := make([]string, n)
				for i := range items {
					items[i] = shape.item(prefix, i)
				}
				return synth(strings.Join(items, "\n"))
			}
			r := rig.New(b)
			r.Deploy(app("Old"))
			measure := func(name, prefix string, work func(plan.Input, *plan.App)) {
				in, app := survey(r, app(prefix), events.Request{})
				b.Run(name, func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						work(in, app)
					}
				})
			}
			planning := func(in plan.Input, app *plan.App) { rig.Must(plan.Deploy(in, app)) }
			measure("plan-unchanged", "Old", planning)
			measure("plan-renamed", "New", planning)
			measure("match", "New", func(in plan.Input, app *plan.App) {
				if moved := len(rig.Must(refactor.Match(in, app)).Resources); moved != n {
					b.Fatalf("it moves %d", moved)
				}
			})
		})
	}
}
