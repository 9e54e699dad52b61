package store_test

import (
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
)

var app = state.ID{Name: "App", Region: rig.Region}

func entriesOf(batches []store.Batch[int]) []int {
	var all []int
	for _, batch := range batches {
		all = append(all, batch.Entries...)
	}
	slices.Sort(all)
	return all
}

func TestEntriesOfManyStepsAreEachDurableOnce(t *testing.T) {
	s, ctx := rig.New(t).Store, t.Context()
	journal := store.NewJournal[int](s, app, "run")
	rig.Must(journal.Seize(ctx, true))
	steps := make([]int, 200)
	for i := range steps {
		steps[i] = i
	}
	rig.Must(0, store.Each(steps, func(_, step int) error {
		return errors.Join(journal.Sync(journal.Append(ctx, step)), journal.Confirm(ctx))
	}))
	if got := entriesOf(rig.Must(store.NewJournal[int](s, app, "run").Read(ctx))); !slices.Equal(got, steps) {
		t.Errorf("the journal holds %v", got)
	}
}

func TestOfSlicesThatSeizeAJournalTogetherOnlyOneCanWrite(t *testing.T) {
	s, ctx := rig.New(t).Store, t.Context()
	rivals := make([]*store.Journal[int], 4)
	rig.Must(0, store.Each(rivals, func(i int, _ *store.Journal[int]) error {
		rivals[i] = store.NewJournal[int](s, app, "run")
		_, err := rivals[i].Seize(ctx, true)
		return err
	}))
	var wrote atomic.Int32
	rig.Must(0, store.Each(rivals, func(i int, journal *store.Journal[int]) error {
		err := journal.Sync(journal.Append(ctx, i))
		if err == nil {
			wrote.Add(1)
		} else if !errors.Is(err, store.ErrFenced) {
			return err
		}
		return nil
	}))
	if got := entriesOf(rig.Must(store.NewJournal[int](s, app, "run").Read(ctx))); wrote.Load() != 1 || len(got) != 1 {
		t.Errorf("%d slices wrote, and the journal holds %v", wrote.Load(), got)
	}
}

func TestOfRunsThatWantALeaseTogetherOneGetsIt(t *testing.T) {
	s := rig.New(t).Store
	var holders atomic.Int32
	rig.Must(0, store.Each([]string{"a", "b", "c", "d"}, func(_ int, run string) error {
		_, taken, err := s.Acquire(t.Context(), app, store.Holder{Run: run}, time.Now().Add(time.Hour), store.Lease{})
		if taken {
			holders.Add(1)
		}
		return err
	}))
	if holders.Load() != 1 {
		t.Errorf("%d runs hold the lease", holders.Load())
	}
}

func TestALeaseVouchesForAbsentStateOnlyUntilAHolderHasFinished(t *testing.T) {
	s, ctx := rig.New(t).Store, t.Context()
	for run, want := range []bool{true, false} {
		holder := store.Holder{Run: strconv.Itoa(run)}
		lease, _, err := s.Acquire(ctx, app, holder, time.Now().Add(time.Hour), store.Lease{})
		if got := lease.Vouches(state.Tree{}); got != want || err != nil {
			t.Errorf("for holder %d it is %v, with the error %v", run, got, err)
		}
		rig.Must(0, s.Release(ctx, app, holder.Run, store.Release{Closed: holder.Run}))
	}
}

func TestAPreviewOfKeptTemplatesThatIsOutOfDateMisleadsNobody(t *testing.T) {
	s, ctx, start := rig.New(t).Store, t.Context(), time.Now()
	other := &store.Store{Cloud: s.Cloud, Bucket: s.Bucket, Prefix: s.Prefix}
	keep := func(by *store.Store, text string, second int) {
		rig.Must(0, by.KeepTemplates(ctx, app, []byte(text), start.Add(time.Duration(second)*time.Second), false))
	}
	keep(s, "first", 0)
	for _, c := range []struct {
		theirs, ours     string
		theirsAt, oursAt int
		want             string
	}{{"second", "first", 1, 2, "first"}, {"later", "earlier", 4, 3, "later"}, {"third", "fourth", 5, 6, "fourth"}} {
		s.PreviewTemplates(ctx, app)
		keep(other, c.theirs, c.theirsAt)
		keep(s, c.ours, c.oursAt)
		if got := string(rig.Must(s.Templates(ctx, app)).Data); got != c.want {
			t.Errorf("after %+v, %q is kept", c, got)
		}
	}
}
