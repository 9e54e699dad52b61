package run

import (
	"errors"
	"slices"
	"testing"
)

func TestQueuedWritesKeepTheirOrderAndTheFirstError(t *testing.T) {
	var q writeQueue
	var order []int
	first, unblocked := errors.New("first"), make(chan struct{})
	q.inOrder(func() error { <-unblocked; order = append(order, 1); return first })
	q.inOrder(func() error { order = append(order, 2); return errors.New("second") })
	q.beside(func() error { close(unblocked); return nil })
	if err := q.wait(); !errors.Is(err, first) || !slices.Equal(order, []int{1, 2}) {
		t.Errorf("the writes ran as %v and gave %v", order, err)
	}
}
