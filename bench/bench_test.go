package main

import (
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestShapesHaveTheirSizeAndDepthAndOneEdit(t *testing.T) {
	t.Chdir("..")
	for name, want := range map[string][2]int{"wide": {48, 1}, "serverless": {22, 5}, "chain": {88, 30}, "wide500": {492, 1}} {
		s := must(writeShape(name, "", t.TempDir()))
		if got := [2]int{len(s.resources), s.depth}; got != want {
			t.Errorf("%s has size and depth %v, want %v", name, got, want)
		}
		for folder, want := range map[string]int{s.original: 0, s.edited: 1} {
			template := must(os.ReadFile(must(filepath.Glob(filepath.Join(folder, "*.template.json")))[0]))
			if got := strings.Count(string(template), `"VisibilityTimeout": `+editedTimeout); got != want {
				t.Errorf("%s has %d edited queues, want %d", folder, got, want)
			}
		}
	}
	if _, err := writeShape("narrow", "", t.TempDir()); err == nil {
		t.Error("an unknown shape was accepted")
	}
}

func TestACensusNamesWhatIsMissingAndWhatIsLeftOver(t *testing.T) {
	err := census{"queues": 1, "tables": 2}.check(census{"tables": 2, "topics": 3})
	if want := "the account holds 1 queues, not 0\nthe account holds 0 topics, not 3"; err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestTheProxyRecordsEveryCallAndAnswersDescribeTypeItself(t *testing.T) {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	defer backend.Close()
	const latency = 20 * time.Millisecond
	p := startProxy(route{target: must(url.Parse(backend.URL)), latency: latency})
	defer p.Close()
	for _, c := range [][2]string{{"Action=CreateTopic", "Action=CreateTopic"}, {"Action=DescribeType", "AccessDenied"}} {
		response := must(p.Client().Post(p.URL, "application/x-www-form-urlencoded", strings.NewReader(c[0])))
		if answer := must(io.ReadAll(response.Body)); !strings.Contains(string(answer), c[1]) || response.Body.Close() != nil {
			t.Errorf("%s was answered with %s", c[0], answer)
		}
	}
	if seen := p.end(); len(seen.calls) != 2 || seen.calls[0].operation != "CreateTopic" || seen.span() < 2*latency {
		t.Errorf("the proxy saw %+v", seen)
	}
}

func TestTheLimitIsForEachOperationOnResources(t *testing.T) {
	p, now := &proxy{route: route{limit: 2}}, time.Now()
	p.begin()
	create := call{service: "sqs", operation: "CreateQueue"}
	for i, c := range []struct {
		call
		after time.Duration
		want  bool
	}{
		{create, 0, true}, {create, 0, true}, {create, 0, false},
		{call{service: "sqs", operation: "DeleteQueue"}, 0, true},
		{call{service: "sqs", operation: "CreateQueue", data: true}, 0, true},
		{create, time.Second, true},
	} {
		if got := p.admit(c.call, now.Add(c.after)); got != c.want {
			t.Errorf("call %d admitted: %t", i, got)
		}
	}
}

func TestTheTimeThatALimitAllowsIsTheProxysOwn(t *testing.T) {
	for _, calls := range []int{1, 20, 21, 82} {
		p, start, waited := &proxy{route: route{limit: 20, latency: 50 * time.Millisecond}}, time.Now(), time.Duration(0)
		p.begin()
		for range calls {
			for !p.admit(call{operation: "CreateQueue"}, start.Add(waited)) {
				waited += 10 * time.Millisecond
			}
		}
		if got := p.allows(calls); got != waited+p.latency {
			t.Errorf("%d calls are allowed %s, and took %s", calls, got, waited+p.latency)
		}
	}
}

func TestOptionsPickTablesOrAreRefused(t *testing.T) {
	usual := options{tables: "instant,throttled,realistic", seeds: "1,2", rounds: 1, limit: 20}
	for want, change := range map[string]func(*options){
		"[instant throttled realistic] [1 2] <nil>": func(*options) {},
		"[realistic] [7] <nil>":                     func(o *options) { o.shapes, o.seeds = "vpc", "7" },
		`no table "fast"`:                           func(o *options) { o.tables = "fast" },
		`has the shape "vpc"`:                       func(o *options) { o.tables, o.shapes = "instant", "wide,vpc" },
		"different whole numbers":                   func(o *options) { o.seeds = "1,1" },
		"must be positive":                          func(o *options) { o.limit = 0 },
		"needs the lines":                           func(o *options) { o.page = "main.go" },
	} {
		o := usual
		change(&o)
		if got := fmt.Sprintln(o.choose()); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheRealisticTableShowsMissesAndCountsFailures(t *testing.T) {
	const s = time.Second
	b := benchmark{tools: []tool{{name: ours}, {name: theirs}}}
	least := floor{total: 10 * s, custom: 4 * s}
	text := b.realisticMarkdown([]*trial{
		{tool: b.tools[0], outcomes: map[phase]outcome{firstDeploy: {wall: 12 * s, floor: least}, destroy: {wall: 13 * s, floor: least}}},
		{tool: b.tools[1], outcomes: map[phase]outcome{firstDeploy: {wall: 18 * s, floor: least}, destroy: {wall: 9 * s, floor: least}}},
		{tool: b.tools[0], outcomes: map[phase]outcome{firstDeploy: {wall: 3 * s, failed: true}}},
		{tool: b.tools[1], outcomes: map[phase]outcome{firstDeploy: {wall: 18 * s, floor: least}, destroy: {wall: 5 * s, failed: true}}},
	})
	for _, want := range []string{
		"a model of AWS", "| 2.00 (≤ 2.50) | 40% | 1.5 (≥ 1) |", "| **3.00 (misses ≤ 2.50)** | 40% | **0.69 (misses ≥ 1)** |", "| 13.00 / 9.00 † |",
		"| **failed** after 3.00 / 18.00 | – / 10.00 |", "| not run / **failed** after 5.00 |", "stackrun, 1 of 3. cdkd, 1 of 4.",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in\n%s", want, text)
		}
	}
}

func TestThePageGetsMediansVerdictsAndAChart(t *testing.T) {
	r := &results{
		options: options{rounds: 3, latency: 50 * time.Millisecond}, samples: map[cell][]sample{},
		tools: []tool{{name: ours}, {name: theirs}}, shapes: []shape{{name: "chain", depth: 30}},
	}
	for _, ph := range phases {
		for _, wall := range []time.Duration{9, 1, 2} {
			r.samples[cell{ours, "chain", ph}] = append(r.samples[cell{ours, "chain", ph}], sample{wall: wall * time.Second, span: time.Second, calls: 10, peak: 50e6})
		}
		r.samples[cell{theirs, "chain", ph}] = []sample{{wall: 6 * time.Second, span: 3 * time.Second, calls: 40, peak: 400e6}}
	}
	page := filepath.Join(t.TempDir(), "speed.md")
	must(0, os.WriteFile(page, []byte("above\n"+openMark(instant)+"stale\n"+closeMark+"below\n"), 0o600))
	must(0, updatePage(page, instant, r.markdown(), r.chart()))
	text := string(must(os.ReadFile(page)))
	for _, want := range []string{"above\n", "below\n", "(speed.svg)", "| first deploy | 2.00 / 6.00 | 1.00 / 3.00 | 2.10 | 10 / 40 |", "| 3.0 (≥ 2) |", "| **3.00 (misses ≥ 8)** |"} {
		if !strings.Contains(text, want) || strings.Contains(text, "stale") {
			t.Fatalf("want %q and nothing stale in\n%s", want, text)
		}
	}
	var chart struct {
		Text []string `xml:"text"`
	}
	must(0, xml.Unmarshal(must(os.ReadFile(filepath.Join(filepath.Dir(page), "speed.svg"))), &chart))
	if labels := strings.Join(chart.Text, "|"); strings.Count(labels, "chain|2.00 s|6.00 s") != len(phases) {
		t.Errorf("the chart says %s", labels)
	}
}
