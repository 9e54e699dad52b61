package liveaccount

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"time"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const (
	// Lag is how long AWS is given to catch up with a write, before a refusal or a read is believed.
	Lag = time.Minute

	pause            = 2 * time.Second
	longestOperation = 30 * time.Minute
)

// Provider takes each create, update and delete to its end in real time, and keeps the ledger.
type Provider struct {
	resource.Provider
	Ledger Ledger
}

type method func(context.Context, resource.Request) (resource.Result, error)

// Create enters the request in the ledger first, so that a create whose answer is lost can be found.
func (p Provider) Create(ctx context.Context, r resource.Request) (resource.Result, error) {
	if err := p.Ledger.Add(r); err != nil {
		return resource.Result{}, err
	}
	made, err := p.finish(ctx, r, p.Provider.Create, p.Provider.Update)
	if made.ID != "" {
		err = errors.Join(err, p.Ledger.replace(r, made))
	}
	return resource.Result{ID: made.ID, Attributes: made.Attributes}, err
}

// Update records the new properties, which the delete may need.
func (p Provider) Update(ctx context.Context, r resource.Request) (resource.Result, error) {
	changed, err := p.finish(ctx, r, p.Provider.Update, p.Provider.Update)
	if err == nil {
		err = p.Ledger.replace(r, changed)
	}
	return resource.Result{ID: changed.ID, Attributes: changed.Attributes}, err
}

// Delete takes the resource out of the ledger once it is gone.
func (p Provider) Delete(ctx context.Context, r resource.Request) (resource.Result, error) {
	remove := func(ctx context.Context, r resource.Request) (resource.Result, error) {
		result, err := p.Provider.Delete(ctx, r)
		if cloud.Missing(err) {
			return resource.Result{}, nil
		}
		return result, err
	}
	if _, err := p.finish(ctx, r, remove, remove); err != nil {
		return resource.Result{}, err
	}
	return resource.Result{}, p.Ledger.Drop(r)
}

type recordedKey struct{}

// Recorded reports whether a call is part of an operation that the ledger lists.
func Recorded(ctx context.Context) bool { return ctx.Value(recordedKey{}) != nil }

// finish calls a method until it returns no handle, and gives the request with all that was learned.
// A refusal is tried again for Lag, by resume if the resource exists by then.
func (p Provider) finish(ctx context.Context, r resource.Request, call, resume method) (resource.Request, error) {
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, recordedKey{}, true), longestOperation)
	defer cancel()
	for lastAccepted := time.Now(); ; {
		r.Now = time.Now()
		result, err := call(ctx, r)
		r = learned(r, result)
		switch {
		case err == nil && result.Handle == "":
			return r, nil
		case err == nil:
			lastAccepted = time.Now()
		case !refused(err) || time.Since(lastAccepted) > Lag:
			return r, err
		case r.ID != "":
			call, r.Handle, r.Resend = resume, "", true
		default:
			r.Attempt++
		}
		select {
		case <-ctx.Done():
			return r, errors.Join(err, ctx.Err())
		case <-time.After(max(result.RetryAfter, pause)):
		}
	}
}

// refused reports whether AWS answered that it did not do something.
func refused(err error) bool {
	return cloud.Code(err) != "" && cloud.Status(err) < http.StatusInternalServerError
}

func learned(r resource.Request, result resource.Result) resource.Request {
	attributes := value.Object{}
	maps.Copy(attributes, r.Attributes)
	maps.Copy(attributes, result.Attributes)
	r.ID, r.Attributes, r.Handle = cmp.Or(result.ID, r.ID), attributes, result.Handle
	return r
}

// Await asks until the answer is yes, or Lag has passed, and gives the last answer.
func Await(holds func() bool) bool {
	for start := time.Now(); !holds(); time.Sleep(pause) {
		if time.Since(start) > Lag {
			return false
		}
	}
	return true
}
