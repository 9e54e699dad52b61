// Bench times stackrun, and optionally cdkd, on a moto server behind a proxy that counts and
// delays each call. `make bench` runs it; docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

type table string

const (
	instant   table = "instant"
	throttled table = "throttled"
	realistic table = "realistic"
)

var usualShapes = map[table][]string{
	instant:   {"wide", "serverless", "chain", "wide500"},
	throttled: {"wide500"},
	realistic: {"wide", "serverless", "vpc", "rest", "defaults"},
}

// usualSeeds are the first seed, and the first that hides no new role, table, VPC, subnet, security group or tagged
// bucket. cdkd does not survive those, so only such a seed has its time for every shape.
const usualSeeds = "1,38"

type options struct {
	stackrun, peer, page  string
	tables, shapes, seeds string
	rounds, limit         int
	latency               time.Duration
	trace                 bool
}

func main() {
	var o options
	flag.StringVar(&o.stackrun, "stackrun", "bin/stackrun", "the `executable` to time")
	flag.StringVar(&o.peer, "peer", os.Getenv("PEER"), "a cdkd `executable` to compare with (default $PEER)")
	flag.StringVar(&o.tables, "tables", "instant,throttled,realistic", "the `names` of the tables to measure")
	flag.StringVar(&o.shapes, "shapes", "", fmt.Sprintf("the `names` of the shapes to run, where a table has them: %s for instant, %s for throttled, %s for realistic",
		strings.Join(usualShapes[instant], ","), strings.Join(usualShapes[throttled], ","), strings.Join(usualShapes[realistic], ",")))
	flag.StringVar(&o.seeds, "seeds", usualSeeds, "the realistic model's `seeds`; with one in eight, but not these, the destroy of vpc takes 20 minutes")
	flag.IntVar(&o.rounds, "rounds", 3, "how many runs each median of the instant and throttled tables is taken from")
	flag.DurationVar(&o.latency, "latency", 50*time.Millisecond, "what the proxy adds to each call")
	flag.IntVar(&o.limit, "limit", 20, "how many `calls` a second the throttled table allows each operation on resources")
	flag.BoolVar(&o.trace, "trace", false, "print each run's calls on a timeline, and the critical path of a realistic run")
	flag.StringVar(&o.page, "page", "", "a Markdown `file` whose tables to replace; the chart is written beside it")
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o)
	if stop(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func list(names string) []string {
	return strings.FieldsFunc(names, func(r rune) bool { return r == ',' || r == ' ' })
}

// shapesOf gives those of a table's shapes that were asked for.
func (o options) shapesOf(t table) []string {
	return slices.DeleteFunc(slices.Clone(usualShapes[t]), func(name string) bool { return o.shapes != "" && !slices.Contains(list(o.shapes), name) })
}

// choose gives the tables that have a shape to run, and the seeds. It finds what is wrong with the options before the long wait.
func (o options) choose() (tables []table, seeds []uint64, err error) {
	if o.rounds < 1 || o.limit < 1 || o.latency < 0 || len(list(o.seeds)) == 0 || len(list(o.tables)) == 0 {
		return nil, nil, errors.New("-rounds and -limit must be positive, -latency cannot be negative, and -seeds and -tables cannot be empty")
	}
	var shapes []string
	for _, name := range list(o.tables) {
		t := table(name)
		if usualShapes[t] == nil {
			return nil, nil, fmt.Errorf("there is no table %q; see -h", name)
		}
		if len(o.shapesOf(t)) > 0 {
			tables, shapes = append(tables, t), append(shapes, o.shapesOf(t)...)
		}
	}
	for _, name := range list(o.shapes) {
		if !slices.Contains(shapes, name) {
			return nil, nil, fmt.Errorf("none of the tables %s has the shape %q; see -h", o.tables, name)
		}
	}
	for _, text := range list(o.seeds) {
		seed, err := strconv.ParseUint(text, 10, 64)
		if err != nil || slices.Contains(seeds, seed) {
			return nil, nil, fmt.Errorf("-seeds takes different whole numbers, not %q", o.seeds)
		}
		seeds = append(seeds, seed)
	}
	if o.page == "" {
		return tables, seeds, nil
	}
	for _, t := range tables {
		if _, _, err := splitPage(o.page, t); err != nil {
			return nil, nil, err
		}
	}
	return tables, seeds, nil
}

func run(ctx context.Context, o options) error {
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; see -h", flag.Arg(0))
	}
	tables, seeds, err := o.choose()
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "stackrun-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder) //nolint:errcheck // it is in the temporary folder
	m, err := newMoto(os.Getenv("STACKRUN_MOTO"))
	if err != nil {
		return err
	}
	tools, err := findTools(ctx, o, m.url.String(), folder)
	if err != nil {
		return err
	}
	b := benchmark{o, seeds, tools, m, folder}
	for _, t := range tables {
		markdown, chart, err := b.measure(ctx, t)
		if err != nil {
			return err
		}
		fmt.Println(markdown)
		if o.page == "" {
			continue
		}
		if err := updatePage(o.page, t, markdown, chart); err != nil {
			return err
		}
	}
	return nil
}

// benchmark is what every table is measured with.
type benchmark struct {
	options
	seeds  []uint64
	tools  []tool
	moto   *moto
	folder string
}

func (b benchmark) measure(ctx context.Context, t table) (markdown, chart string, err error) {
	if t == realistic {
		trials, err := b.runTrials(ctx)
		if err != nil {
			return "", "", err
		}
		return b.realisticMarkdown(trials), "", nil
	}
	r := &results{options: b.options, tools: b.tools, samples: map[cell][]sample{}}
	for _, name := range b.shapesOf(t) {
		s, err := writeShape(name, "", filepath.Join(b.folder, string(t)))
		if err != nil {
			return "", "", err
		}
		r.shapes = append(r.shapes, s)
	}
	if t == throttled {
		r.tools = b.tools[:1]
	} else {
		r.limit = 0
	}
	if err := r.measure(ctx, b.moto); err != nil {
		return "", "", err
	}
	if t == throttled {
		return r.throttledMarkdown(), "", nil
	}
	return r.markdown(), r.chart(), nil
}
