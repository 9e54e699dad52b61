package scrub

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/hints"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/infra/local"
)

// walk makes a walk of a function that leaves nothing for a scrub of the assembly that it gives to object to or to note.
func walk(follow func(*site, hints.Meet) fs.FS) func(*testing.T, hints.Meet) {
	return func(t *testing.T, meet hints.Meet) {
		s := newSite(t)
		run := s.scrub(follow(s, meet), "--all --fail", 0)
		for _, r := range run.Scrubbed {
			if len(r.Notes) > 0 {
				t.Errorf("a note remains:\n%s", run.summary)
			}
		}
	}
}

// corrected walks a hint that asks for another template, on a stack that holds the secret.
func corrected(wrong, right o) func(*testing.T, hints.Meet) {
	return walk(func(s *site, meet hints.Meet) fs.FS {
		s.plant("App", has(plain))
		meet(s.try(one(wrong), "--all"))
		s.scrub(one(right), "--all", 0)
		s.holds("App", valuePath, ref)
		return one(right)
	})
}

// allowed walks a hint that asks for a permission.
func allowed(line string, denied func(sandbox.Call) bool) func(*testing.T, hints.Meet) {
	return walk(func(s *site, meet hints.Meet) fs.FS {
		assembly := one(exporting("shared", ref))
		s.plant("App", exported("shared", plain))
		s.plantIndex(o{"shared": entry("App", plain)})
		s.deny(denied)
		meet(s.try(assembly, line))
		s.Intercept(nil)
		s.scrub(assembly, line, 0)
		if n := s.copies(plain, "", strings.Contains(line, "--purge-history")); n > 0 {
			s.T.Errorf("%d copies of the secret remain", n)
		}
		return assembly
	})
}

// withParameter walks a hint that asks for the parameter Name, whose deployed value is db.
func withParameter(templates map[string]o) func(*testing.T, hints.Meet) {
	return func(t *testing.T, meet hints.Meet) {
		s := newSite(t)
		templates["App"] = and(templates["App"], declares("Name", nil))
		assembly := app(templates)
		s.Succeeded(s.Direct(assembly, events.Request{Parameters: events.Pairs{"Name": "db"}}))
		for _, stack := range rig.Must(s.Store.StateIDs(t.Context())) {
			s.expose(stack.Name)
		}
		meet(s.try(assembly, "--all"))
		s.scrub(assembly, "--all --fail Name=db", 0)
		if n := s.copies(plain, "", false); n > 0 {
			t.Errorf("%d copies of the secret remain", n)
		}
	}
}

// try is scrub, whatever its exit status.
func (s *site) try(assembly fs.FS, line string) *events.Run {
	s.T.Helper()
	run := s.Direct(assembly, request(line))
	return s.ended(run, run.ExitCode).Run
}

func (s *site) edit(change func(*state.Stack)) {
	stored := s.State("App")
	change(stored)
	rig.Must(0, s.Store.WriteState(s.T.Context(), stored, s.Clock.Now().Add(time.Second)))
}

func (s *site) onState(command events.Command, stack string) {
	s.T.Helper()
	s.Succeeded(s.Direct(nil, events.Request{Command: command, Stacks: []string{stack}}))
}

// nest deploys App with a nested stack whose state holds the secret.
func (s *site) nest() fs.FS {
	assembly := nesting(parentOf("child.json", o{"In": ref}))
	s.Deploy(assembly)
	s.expose("App~Child")
	return assembly
}

func nesting(parent o) fs.FS {
	child := and(declares("In", nil), deployable(o{"Ref": "In"}), outputting(o{"Ref": "In"}))
	return app(map[string]o{"App": and(deployable("v"), parent), "child.json": child})
}

func dropRow(stack *state.Stack) { delete(stack.Resources, "Child") }

// nestedCorrected walks a hint that asks for another parent template.
func nestedCorrected(wrong o) func(*testing.T, hints.Meet) {
	return walk(func(s *site, meet hints.Meet) fs.FS {
		assembly := s.nest()
		meet(s.try(nesting(wrong), "--all"))
		s.scrub(assembly, "--all", 0)
		s.holds("App~Child", valuePath, ref)
		return assembly
	})
}

// leftover walks a hint that asks to remove a nested stack to which nothing points.
func leftover(command events.Command, parent o) func(*testing.T, hints.Meet) {
	return walk(func(s *site, meet hints.Meet) fs.FS {
		s.nest()
		s.edit(dropRow)
		meet(s.try(nesting(parent), "--all"))
		s.onState(command, "App~Child")
		return nesting(parent)
	})
}

// redeployed walks a hint that asks for a deploy of the same template, after some damage.
func redeployed(template o, damage func(*site)) func(*testing.T, hints.Meet) {
	return walk(func(s *site, meet hints.Meet) fs.FS {
		s.Deploy(one(template))
		damage(s)
		meet(s.try(one(template), "--all"))
		s.Deploy(one(template))
		return one(template)
	})
}

func strayEntry(v string) func(*site) {
	return func(s *site) { s.plantIndex(o{"shared": entry("App", ref), "stray": entry("App", v)}) }
}

// S5, S11, S14, S15, S22, S25 to S32, S34, S37, S40, S42, S47, S53, S55
func TestEveryHintOfAScrubLeadsOn(t *testing.T) {
	t.Parallel()
	exporter, byName := and(deployable("v"), exporting("shared", ref)), o{"Fn::Sub": "{{resolve:secretsmanager:${Name}}}"}
	ifNamed := o{"Conditions": o{"Named": o{"Fn::Equals": []any{o{"Ref": "Name"}, "db"}}}}
	switchedOff := and(parentOf("child.json", o{"In": ref}), o{
		"Conditions": o{"Never": o{"Fn::Equals": []any{"a", "b"}}}, "Resources": o{"Child": o{"Condition": "Never"}},
	})
	child := and(declares("In", nil), deployable(o{"Ref": "In"}))

	isOfDrift := func(w hints.Written) bool { return strings.Contains(w.Place, "night/drift") } // package night walks those
	written := slices.DeleteFunc(hints.In(t, "scrub/*.go", "command/scrubcmd/*.go", "night/*.go"), isOfDrift)

	hints.Follow(t, written, hints.Walks{
		"Check the {{resolve:...}} expressions": corrected(uses("{{resolve:vault:db}}"), uses(ref)),
		"or correct the reference":              corrected(uses(importValue("gone")), uses(ref)),
		"Synthesize the app afresh":             corrected(parentOf("missing.json", o{}), uses(ref)),

		"Allow s3:GetObject and s3:PutObject": allowed("--all", func(c sandbox.Call) bool { return strings.Contains(c.Path, "/_index/") }),
		"Allow s3:ListBucketVersions":         allowed("--all --purge-history", func(c sandbox.Call) bool { return strings.HasPrefix(c.Operation, "DELETE ") }),
		"that the deploy role may read it.":   allowed("--all", func(c sandbox.Call) bool { return c.Operation == "GetSecretValue" }),

		"Pass the deployed values with --parameters": withParameter(map[string]o{"App": deployable(byName)}),
		"so its own secrets were not looked for":     withParameter(map[string]o{"App": and(deployable(ref), ifNamed, o{"Resources": o{"R": o{"Condition": "Named"}}})}),
		"or pass its deployed values": withParameter(map[string]o{
			"App": parentOf("child.json", o{"In": join(o{"Ref": "Name"}, ref)}), "child.json": child,
		}),
		"If a parameter switches it on": withParameter(map[string]o{
			"App": and(parentOf("child.json", o{"In": ref}), ifNamed, o{"Resources": o{"Child": o{"Condition": "Named"}}}), "child.json": child,
		}),
		"The name of a value from another stack": func(t *testing.T, meet hints.Meet) {
			s, assembly := newSite(t), one(declares("Name", nil), uses(importValue(o{"Ref": "Name"})))
			s.plant("Producer", exported("db", ref))
			s.plant("App", has(plain))
			meet(s.try(assembly, "--all"))
			s.scrub(assembly, "--all --fail Name=db", 0)
			s.holds("App", valuePath, ref)
		},

		"Correct the parameter":         nestedCorrected(parentOf("child.json", o{"In": ref, "Undeclared": "x"})),
		"right, and scrub again":        nestedCorrected(and(parentOf("child.json", o{"In": ref}), deployable(importValue("gone")))),
		"Synthesize with a CDK version": nestedCorrected(o{"Resources": o{"Child": o{"Type": nestedType}}}),
		"Check it with #destroy":        leftover(events.StateDestroy, o{}),
		"Check it with #orphan":         leftover(events.StateOrphan, o{}),
		"If a Condition excludes it":    leftover(events.StateDestroy, switchedOff),
		"Deploy App, and scrub again": walk(func(s *site, meet hints.Meet) fs.FS {
			assembly := s.nest()
			s.edit(dropRow)
			meet(s.try(assembly, "--all"))
			s.Deploy(assembly)
			return assembly
		}),
		"which destroys it and its state": walk(func(s *site, meet hints.Meet) fs.FS {
			s.nest()
			meet(s.try(nesting(o{}), "--all"))
			s.Deploy(nesting(o{}))
			return nesting(o{})
		}),
		"which overwrites it": walk(func(s *site, meet hints.Meet) fs.FS {
			assembly := s.nest()
			s.edit(func(stack *state.Stack) { stack.Resources["Child"].Attributes["Outputs.Out"] = "old:" + plain })
			meet(s.try(assembly, "--all"))
			s.Deploy(assembly)
			return assembly
		}),
		"Name App instead": walk(func(s *site, meet hints.Meet) fs.FS {
			assembly := s.nest()
			meet(s.try(assembly, "App~Child"))
			s.scrub(assembly, "App", 0).covers("App", "App~Child")
			return assembly
		}),

		"which replaces its entries":        redeployed(exporter, strayEntry(plain)),
		"for which the stack has no output": redeployed(exporter, strayEntry("harmless")),
		"a deploy overwrites it": redeployed(deployable(ref), func(s *site) {
			s.edit(func(stack *state.Stack) { stack.Resources["R"].Properties["Value"] = "before-a-rotation" })
		}),
		"the next deploy builds it again": walk(func(s *site, meet hints.Meet) fs.FS {
			s.Deploy(one(exporter))
			rig.Must(s.Store.Put(s.T.Context(), s.Store.IndexKey(rig.Region), []byte(`{"exports": "`+plain)))
			meet(s.try(one(exporter), "--all"))
			rig.Must(0, s.Store.Delete(s.T.Context(), s.Store.IndexKey(rig.Region), ""))
			s.Deploy(app(map[string]o{"Reader": deployable(importValue("shared"))}))
			return one(exporter)
		}),
		"may belong to another app": walk(func(s *site, meet hints.Meet) fs.FS {
			s.plant("App", has(ref))
			s.plant("Theirs", exported("shared", plain))
			s.plantIndex(o{"shared": entry("Theirs", plain)})
			meet(s.try(one(uses(ref)), "--all"))
			s.scrub(app(map[string]o{"Theirs": exporting("shared", ref)}), "--all", 0)
			return one(uses(ref))
		}),
		"Choose another Export.Name": walk(func(s *site, meet hints.Meet) fs.FS {
			s.Deploy(one(deployable(ref), exporting("of-"+plain, "v")))
			meet(s.try(one(deployable(ref), exporting("of-"+ref, "v")), "--all"))
			renamed := one(deployable(ref), exporting("public", "v"))
			s.Deploy(renamed)
			return renamed
		}),
		"with the secret out of that place": walk(func(s *site, meet hints.Meet) fs.FS {
			const spaced = "a secret with spaces"
			own := s.secret("spaced", spaced)
			quoting := one(deployable(own + url.QueryEscape(spaced)))
			s.Deploy(quoting)
			meet(s.try(quoting, "--all"))
			s.Deploy(one(deployable(own)))
			return one(deployable(own))
		}),
		"which records its reads afresh": walk(func(s *site, meet hints.Meet) fs.FS {
			s.plant("P", o{"outputs": o{plain + "-export": "v"}})
			s.plant("App", o{"imports": []any{imported("P", "an-earlier-value-export")}})
			assembly := one(deployable(importValue(ref + "-export")))
			meet(s.try(assembly, "--all"))
			s.Deploy(assembly)
			return assembly
		}),

		"Deploy the producer": walk(func(s *site, meet hints.Meet) fs.FS {
			s.plant("App", has(plain))
			meet(s.try(one(uses(importValue("shared"))), "--all"))
			s.Deploy(app(map[string]o{"Producer": exporter}))
			return one(uses(importValue("shared")))
		}),
		"Scrub Origin, then Middle first": walk(func(s *site, meet hints.Meet) fs.FS {
			assembly := s.chain()
			meet(s.try(assembly, "End"))
			for _, stack := range []string{"Origin", "Middle", "End"} {
				s.scrub(assembly, stack+" --fail", 0)
			}
			return assembly
		}),
		"If the secret has been rotated since": walk(func(s *site, meet hints.Meet) fs.FS {
			assembly := app(map[string]o{"Producer": exporter, "App": deployable(importValue("shared"))})
			s.Deploy(assembly)
			s.expose("Producer")
			s.secret("db", "its-rotated-value")
			meet(s.try(assembly, "--all"))
			s.Deploy(assembly)
			return assembly
		}),
		"See each stack's error": walk(func(s *site, meet hints.Meet) fs.FS {
			assembly := s.chain()
			run := s.try(assembly, "End")
			if meet(run); run.Errors[0].Stack != "End" || !strings.Contains(run.Errors[0].Next, "stackrun scrub --all") {
				s.T.Errorf("the errors are %+v", run.Errors)
			}
			return assembly
		}),
		"Share the secret itself": walk(func(s *site, meet hints.Meet) fs.FS {
			theirs := s.Reader("444455556666", "read").Store
			rig.Must(theirs.Put(s.T.Context(), theirs.StateKey(id("Far")), []byte(value.JSON(o{"version": 9, "resources": o{}, "outputs": o{"Out": ref}}))))
			s.secretThere(farPlain)
			s.Deploy(one(deployable(farPlain)))
			read := and(stackOutput("Far", "Out"), o{"Fn::GetStackOutput": o{"RoleArn": "arn:aws:iam::444455556666:role/read"}})
			meet(s.try(one(deployable(read)), "--all"))
			s.Deploy(one(deployable(farARN)))
			s.holds("App", valuePath, farARN)
			return one(deployable(farARN))
		}),
		"by its full ARN": walk(func(s *site, meet hints.Meet) fs.FS {
			s.relay()
			assembly := one(uses(stackOutput("Middle", "Out")))
			meet(s.scrub(assembly, "--all", 2).refused("App", "SCRUB_SECRET_REGION_AMBIGUOUS").Run)
			s.Deploy(app(map[string]o{"Middle": and(deployable("v"), outputting(farARN))}))
			s.scrub(assembly, "--all", 0)
			s.holds("App", valuePath, farARN)
			return assembly
		}),
		"may read it there": walk(func(s *site, meet hints.Meet) fs.FS {
			s.plant("App", has(farPlain))
			s.deny(func(c sandbox.Call) bool { return c.Operation == "GetSecretValue" })
			meet(s.try(one(uses(farARN)), "--all"))
			s.secretThere(farPlain)
			return one(uses(farARN))
		}),
		"Refer to the inner secret directly": walk(func(s *site, meet hints.Meet) fs.FS {
			s.plant("App", has(plain))
			s.secretThere(ref)
			meet(s.try(one(uses(farARN)), "--all"))
			return one(uses(ref))
		}),

		"Pass --app": walk(func(s *site, meet hints.Meet) fs.FS {
			s.plant("App", has(plain))
			meet(s.try(nil, "--all"))
			return one(uses(ref))
		}),
		"Rename one of them": func(t *testing.T, meet hints.Meet) {
			s, assembly := newSite(t), app(map[string]o{"App": uses(ref), "Twin": uses(ref)})
			name := func(stackName string) {
				rig.Edit(assembly, "manifest.json", func(manifest o) {
					twin := value.Get(manifest, "artifacts", "Twin").(o)
					twin["environment"], twin["properties"].(o)["stackName"] = "aws://"+sandbox.Account+"/"+rig.Region, stackName
				})
			}
			s.plant("App", has(plain))
			s.plant("Twin", has(plain))
			name("App")
			meet(s.try(assembly, "--all"))
			name("Twin")
			s.scrub(assembly, "--all", 0)
			s.holds("Twin", valuePath, ref)
		},
		"stackrun bootstrap --trust":       unreachable(func(s *site) { s.Trust("444455556666") }),
		"take it out of the policy's apps": unreachable(func(s *site) { s.listAccounts(sandbox.Account) }),
		"Or select other stacks": func(t *testing.T, meet hints.Meet) {
			s, assembly := newSite(t), app(map[string]o{"App": uses(ref), "Theirs": uses(ref)})
			rig.Edit(assembly, "manifest.json", func(manifest o) {
				value.Get(manifest, "artifacts", "Theirs").(o)["environment"] = "aws://444455556666/" + rig.Region
			})
			s.plant("App", has(plain))
			meet(s.try(assembly, "--all"))
			s.scrub(assembly, "App --fail", 0)
		},
		"Run `stackrun scrub`, and follow": walk(func(s *site, meet hints.Meet) fs.FS {
			s.plant("App", has(plain))
			meet(s.try(one(uses(ref)), gate))
			s.scrub(one(uses(ref)), "--all", 0)
			s.scrub(one(uses(ref)), gate, 0)
			return one(uses(ref))
		}),
		"Scrub with --purge-history to delete": walk(func(s *site, meet hints.Meet) fs.FS {
			s.plant("App", has(plain))
			meet(s.try(one(uses(ref)), "--all"))
			s.purges(one(uses(ref))).says("1 earlier version deleted")
			return one(uses(ref))
		}),
		"Rotate the secrets": walk(func(s *site, meet hints.Meet) fs.FS {
			s.plant("App", has(plain))
			meet(s.purges(one(uses(ref))).Run)
			s.secret("db", "its-rotated-value")
			return one(uses(ref))
		}),
		"once cdkd no longer needs it": walk(func(s *site, meet hints.Meet) fs.FS {
			journal := s.Store.Beside(id("App"), "rollback-journal.json")
			s.plant("App", has(ref))
			s.write(journal, o{"operations": []any{record(o{"Value": plain})}})
			meet(s.scrub(one(uses(ref)), "--all", 0).says("1 file left with a secret").Run)
			rig.Must(0, s.Store.Delete(s.T.Context(), journal, ""))
			s.purges(one(uses(ref)))
			return one(uses(ref))
		}),
		"Scrub again.": func(t *testing.T, meet hints.Meet) {
			var failing atomic.Bool
			s := newSite(t, func(o *local.Options) {
				o.Wrap = func(next local.Invoke) local.Invoke {
					return func(ctx context.Context, handler string, payload []byte) ([]byte, error) {
						if handler == "scrub" && failing.Load() {
							return nil, errors.New("out of memory")
						}
						return next(ctx, handler, payload)
					}
				}
			})
			s.plant("App", has(plain))
			failing.Store(true)
			meet(s.Await(s.Upload(one(uses(ref)), request("--all"))))
			failing.Store(false)
			s.Clock.Advance(3 * time.Minute)
			s.ended(s.Await(s.Upload(one(uses(ref)), request("--all --fail"))), 0)
			s.holds("App", valuePath, ref)
		},

		"with its assembly and without --dry-run #none": unkept(nil, events.Scrub),
		"with its assembly and without --dry-run #bad":  unkept([]byte("{damaged"), events.Scrub),
		"or deploy it, even with no change":             unkept(nil, events.Deploy),
		"The next night tries again": atNight(func(s *site) { s.lease("App", store.Holder{Run: "long"}, 24*time.Hour) }, func(s *site) {
			rig.Must(0, s.Store.Release(s.T.Context(), id("App"), "long", store.Release{Closed: "long"}))
		}),
		"which settles what that run began": atNight((*site).killDeploy, func(s *site) { s.Deploy(one(deployable(ref))) }),
		"Start the state machine with": func(t *testing.T, meet hints.Meet) {
			s := newSite(t)
			_, err := s.Engine.Night(t.Context(), events.Night{Step: events.NightList, Mode: "fix"})
			meet(err)
			s.night(events.Audit, 0)
		},
		`with "drift" as`: func(t *testing.T, meet hints.Meet) {
			s := newSite(t)
			_, err := s.Engine.Night(t.Context(), events.Night{
				Step: events.NightList, Mode: events.Audit, Started: "2026-01-01T03:00:00Z", Input: events.NightInput{Drift: "mend"},
			})
			meet(err)
			if run := rig.Must(s.Sweep(t.Context(), events.NightInput{Mode: events.Audit, Drift: events.DriftReport})); run.ExitCode != 0 {
				t.Errorf("the night has %v", run.Errors)
			}
		},
		"Start the nightly state machine again": func(t *testing.T, meet hints.Meet) {
			s := newSite(t)
			_, err := s.Engine.Night(t.Context(), events.Night{Step: events.NightDigest, Run: "expired"})
			meet(err)
			s.night(events.Audit, 0)
		},
		"See the log of the pipeline's scrub function": func(t *testing.T, meet hints.Meet) {
			f := newOffice(t)
			f.Deploy(one(deployable(ref)))
			f.before = func(payload string) error {
				if strings.Contains(payload, `"step":"scrub"`) && !strings.Contains(payload, "digest") {
					return errors.New("out of memory")
				}
				return nil
			}
			if _, err := f.Night(t.Context(), events.Audit); err == nil {
				t.Error("the night succeeded")
			}
			meet(rig.Must(f.Engine.Runs(t.Context(), 0)))
			f.before = nil
			f.night(events.Audit, 0).covers("App")
		},
	})
}

// purges scrubs with --purge-history, after which no version of any file holds the secret.
func (s *site) purges(assembly fs.FS) outcome {
	s.T.Helper()
	run := s.scrub(assembly, "--all --purge-history --fail", 0)
	if n := s.copies(plain, "", true); n > 0 {
		s.T.Errorf("%d copies of the secret remain", n)
	}
	return run
}

// atNight walks a hint about a deployed stack that a night does not examine.
func atNight(spoil, follow func(*site)) func(*testing.T, hints.Meet) {
	return func(t *testing.T, meet hints.Meet) {
		s := newSite(t)
		s.Deploy(one(deployable(ref)))
		spoil(s)
		meet(s.night(events.Audit, 2).Run)
		follow(s)
		s.night(events.Audit, 0).covers("App")
	}
}

func unkept(kept []byte, command events.Command) func(*testing.T, hints.Meet) {
	return atNight(func(s *site) { rig.Must(s.Store.Put(s.T.Context(), s.Store.TemplatesKey(id("App")), kept)) },
		func(s *site) { s.Succeeded(s.Direct(one(deployable(ref)), events.Request{Command: command})) })
}

// killDeploy leaves App with an open journal, and a lease that has run out.
func (s *site) killDeploy() {
	ctx, kill := context.WithCancel(s.T.Context())
	defer kill()
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Operation == "PutParameter" {
			kill()
		}
		return next
	})
	_, _ = local.Run(ctx, s.Engine, engine.Job{FS: one(deployable("changed")), Request: events.Request{All: true}}) // it is killed
	s.Intercept(nil)
	s.Clock.Advance(3 * time.Minute)
}

func (s *site) listAccounts(ids ...string) {
	rig.Must(0, s.Engine.InstallPolicy(s.T.Context(), "policy.yaml", []byte("apps: [{name: app, accounts: "+value.JSON(ids)+"}]")))
}

// unreachable walks a hint about an account that the policy names, and that does not trust the pipeline's.
func unreachable(follow func(*site)) func(*testing.T, hints.Meet) {
	return func(t *testing.T, meet hints.Meet) {
		s := newSite(t)
		s.listAccounts(sandbox.Account, "444455556666")
		meet(s.night(events.Audit, 2).Run)
		follow(s)
		s.night(events.Audit, 0)
	}
}
