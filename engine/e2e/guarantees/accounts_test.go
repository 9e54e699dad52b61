package guarantees

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/lease"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/infra/local"
)

// This file has a world of two accounts. An app goes to both, in stacks of the same names.

// The pipeline is in home, and the target trusts it.
const (
	home   = sandbox.Account
	target = "222222222222"
)

var stageOf = map[string]string{home: "Home", target: "Target"}

func newWorldAcross(t testing.TB, options ...rig.Option) *world {
	w := newWorld(t, options...)
	there := w.addAccount()
	there.Rig = w.Trust(target)
	there.keepSecret(storedSecret + "-of-the-target")
	w.putAlarm()
	there.putAlarm()
	policy := fmt.Appendf(nil, "preset: %s\napps: [{name: app, accounts: [%q, %q]}]", w.config.Approval, home, target)
	rig.Must(0, w.Engine.InstallPolicy(w.ctx, "policy.yaml", policy))
	return w
}

func (w *world) isAcross() bool { return len(w.accounts) > 1 }

func (w *world) in(account string) *world {
	return w.accounts[slices.IndexFunc(w.accounts, func(in *world) bool { return in.Account == account })]
}

// stamp is in the mark of each resource of an account.
func stamp(account string) string { return "of " + stageOf[account] + " " }

// share is the app as this account has it.
func (w *world) share(a app) app {
	if a == nil || !w.isAcross() {
		return a
	}
	return a.with(func(p *part) {
		p.account, p.Broken = w.Account, p.Broken && p.Spared != w.Account
		if staysHome := p.Kind == reader || p.Kind == guestPolicy || p.Kind == guestSubscription; staysHome && w.Account != home {
			drop(p)
		}
	}, slices.Collect(maps.Keys(a))...)
}

const readerID = "Reader"

var targetsOutput = object{"Fn::GetStackOutput": object{
	"StackName": producer, "OutputName": "Shared", "Region": rig.Region, "RoleArn": "arn:aws:iam::" + target + ":role/Publish",
}}

func (a app) withReader(stack string) app {
	return a.with(func(p *part) { *p = part{Kind: reader, Stack: stack} }, readerID)
}

// shared is the logical id whose Ref the producer gives to the other account.
func (a app) shared() string {
	for _, id := range slices.Sorted(maps.Keys(a)) {
		if a[id].Stack == producer {
			return a[id].logicalID(id)
		}
	}
	return link
}

// assemble gives the assembly of an app for all of the world's accounts.
func (w *world) assemble(a app) fs.FS {
	if !w.isAcross() {
		return a.assembly()
	}
	var all []rig.Stack
	for _, in := range w.accounts {
		own, outputs := in.share(a), object{}
		if in.Account == target {
			outputs["Shared"] = object{"Value": object{"Ref": own.shared()}}
		}
		toOwnHandler := strings.NewReplacer(handlerARN, strings.Replace(handlerARN, home, in.Account, 1))
		for _, s := range own.stacks(stageOf[in.Account], outputs) {
			s.Account, s.Template = in.Account, toOwnHandler.Replace(s.Template)
			for name, template := range s.Nested {
				s.Nested[name] = toOwnHandler.Replace(template)
			}
			all = append(all, s)
		}
	}
	return rig.App(all...)
}

// dateByClock has S3 date an upload by the world's clock, by which direct runs take their place among uploads.
func (w *world) dateByClock(c sandbox.Call, next http.Handler) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		maps.Copy(out.Header(), answer.Header())
		version := cmp.Or(r.URL.Query().Get("versionId"), answer.Header().Get("X-Amz-Version-Id"))
		if at, known := w.arrivals.Load(strings.TrimPrefix(c.Path, "/"+local.Inbox+"/") + " " + version); known {
			out.Header().Set("Last-Modified", at.(time.Time).UTC().Format(http.TimeFormat))
		}
		out.WriteHeader(answer.Code)
		_, _ = out.Write(answer.Body.Bytes())
	})
}

// outwaitLeases saves queueing until the leases of a dead run expire, wherever the next run starts.
func (w *world) outwaitLeases() {
	if w.clock.skip(3 * time.Minute); w.isAcross() {
		w.clock.skip(lease.ForeignGrace)
	}
}

func (w *world) allSettled() bool {
	return !slices.ContainsFunc(w.accounts, func(in *world) bool { return !in.settled() })
}

func (w *world) allMatch(a app) {
	for _, in := range w.accounts {
		in.matches(a)
		in.checkReader()
	}
}

// checkReader makes sure that a reader in this account holds what the target puts out now.
func (w *world) checkReader() {
	for _, name := range stacks {
		s := w.State(name)
		if s == nil || s.Resources[readerID] == nil {
			continue
		}
		out := rig.Must(cloud.Client(w.Cloud, ssm.NewFromConfig).GetParameter(w.ctx, &ssm.GetParameterInput{Name: &s.Resources[readerID].PhysicalID}))
		if source := w.in(target).State(producer); source == nil || source.Outputs["Shared"] != *out.Parameter.Value {
			w.violate("G6: the run succeeded, and the reader has %q, which is not the target's output", *out.Parameter.Value)
		}
	}
}

const runsFolder = "stackrun/runs/"

// checkBorder looks in a write for what belongs to the other account. The files of a run cover both, and stay where it began.
func (w *world) checkBorder(p *process, c sandbox.Call, label string) {
	beganIn := home
	if p.job != nil && p.job.from == inside {
		beganIn = target
	}
	switch {
	case !c.Mutating, !w.isAcross():
	case beganIn == target && w.Account != target:
		w.violate("G3: a run inside the target made %q in the home account", label)
	case !strings.Contains(c.Path, runsFolder):
		w.checkStamps(label+" to "+c.Path, c.Body)
	case w.Account != beganIn && !bytes.Contains(c.Body, []byte("has settled what it began")):
		w.violate("G3: the run's file %s is written outside its own account", c.Path)
	}
}

func (w *world) checkStamps(where string, data []byte) {
	for _, other := range w.accounts {
		if other != w && bytes.Contains(data, []byte(stamp(other.Account))) {
			w.violate("G3: something of account %s is in %s", other.Account, where)
		}
	}
}

// searchStores reads every file that the accounts' buckets hold.
func (w *world) searchStores() {
	if !w.isAcross() {
		return
	}
	for _, in := range w.accounts {
		for _, key := range rig.Must(in.Store.List(w.ctx, "", "")) {
			data := rig.Must(in.Store.Get(w.ctx, key)).Data
			if !strings.HasSuffix(key, "/vault.json") {
				in.scan(key, data)
			}
			if !strings.HasPrefix(key, runsFolder) {
				in.checkStamps(key, data)
			}
		}
	}
}
