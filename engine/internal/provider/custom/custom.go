// Package custom speaks CloudFormation's custom resource protocol: it sends a request to a
// function or topic, and waits for the handler to put its answer at a pre-signed URL.
package custom

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Scratch is where handlers put their answers.
type Scratch interface {
	PresignPut(ctx context.Context, name string, ttl time.Duration) (string, error)
	// Get gives an error that cloud.Missing accepts if the object is absent.
	Get(ctx context.Context, name string) ([]byte, error)
	// Purge deletes the object with all its versions.
	Purge(ctx context.Context, name string) error
}

// New is the provider of all custom resources. It is also a resource.Tidier and a resource.UserCode.
func New(scratch Scratch) resource.Provider { return provider{scratch, listenFor} }

type provider struct {
	scratch Scratch
	listen  time.Duration
}

// The kinds of request.
const (
	create = "Create"
	update = "Update"
	remove = "Delete"
)

// A Handle says what is known of the request.
const (
	unsent = "unsent" // it must still be sent
	sent   = "sent"
	// unsure is for a Create that may have been sent. It is followed by the number of
	// seconds after the start of the operation at which to give up.
	unsure = "unsure:"
)

func (p provider) Create(ctx context.Context, r resource.Request) (resource.Result, error) {
	return p.run(ctx, r, create)
}

func (p provider) Update(ctx context.Context, r resource.Request) (resource.Result, error) {
	return p.run(ctx, r, update)
}

func (p provider) Delete(ctx context.Context, r resource.Request) (resource.Result, error) {
	return p.run(ctx, r, remove)
}

func (provider) Read(context.Context, resource.Request) (resource.Result, error) {
	return resource.Result{}, resource.ErrUnreadable
}

// Probe finds nothing: only the handler knows what its resource is named.
func (provider) Probe(context.Context, resource.Request) (resource.Result, error) {
	return resource.Result{}, resource.ErrNotFound
}

// Find looks for the answer to the Create, and never sends it.
func (p provider) Find(ctx context.Context, r resource.Request) (resource.Result, error) {
	c, err := p.call(r, create)
	if err != nil {
		return resource.Result{}, resource.ErrNotFound // such a request cannot have been sent
	}
	a, err := c.answer(ctx)
	switch {
	case err != nil:
		return resource.Result{}, err
	case a == nil:
		return c.doubt(ctx)
	}
	result, err := c.outcome(a)
	switch {
	case err == nil:
		return result, nil
	case result.ID != "":
		result.Warnings = []string{"its creation failed: " + redact(a.Reason)}
		return result, nil
	case a.Status == statusFailed:
		return resource.Result{}, resource.ErrNotFound
	}
	return resource.Result{}, resource.ErrUnconfirmed
}

func (provider) Traits() resource.Traits { return resource.Traits{RunsUserCode: true} }

func (provider) Gaps(value.Object) []string { return nil }

// AccessWait implements resource.UserCode. A new policy takes 7 to 12 seconds to apply.
func (provider) AccessWait() time.Duration { return 12 * time.Second }

// Check refuses a ServiceToken or ServiceTimeout that cannot work, where it is known.
func (provider) Check(props value.Object) error {
	var errs []error
	if v := props["ServiceToken"]; value.Known(v) && !value.HasSecret(v) {
		_, err := parseTarget(v)
		errs = append(errs, err)
	}
	if v := props["ServiceTimeout"]; value.Known(v) && !value.HasSecret(v) {
		_, err := parseTimeout(v)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// Tidy removes the answer to every attempt: one may hold NoEcho data.
func (p provider) Tidy(ctx context.Context, r resource.Request) error {
	var errs []error
	for attempt := range r.Attempt + 1 {
		errs = append(errs, cloud.IgnoreMissing(p.scratch.Purge(ctx, answerName(r.Token, attempt))))
	}
	return errors.Join(errs...)
}

func answerName(token string, attempt int) string { return fmt.Sprintf("%s-%d.json", token, attempt) }

func (p provider) run(ctx context.Context, r resource.Request, kind string) (resource.Result, error) {
	c, err := p.call(r, kind)
	if err != nil {
		if kind == remove {
			err = resource.Unaddressable("%s", fault.List(err, "")[0].Message)
		}
		return resource.Result{}, err
	}
	switch fresh := c.Handle == "" && !c.Resumed; {
	case fresh && len(c.StaleFunctions) > 0:
		return c.restart(ctx), nil
	case fresh:
		return c.send(ctx)
	}
	a, err := c.answer(ctx)
	switch {
	case err != nil:
		return c.unread(err)
	case a != nil:
		return c.outcome(a)
	case strings.HasPrefix(c.Handle, unsure), kind == create && c.Resumed && c.Handle != sent:
		return c.doubt(ctx)
	case c.elapsed() >= c.timeout:
		return resource.Result{}, c.timedOut()
	case c.Handle == sent:
		return resource.Result{Handle: sent}, nil
	}
	return c.send(ctx)
}

// unread handles an answer that could not be fetched. It returns no error that invites a
// retry, since that would send the request again.
func (c *call) unread(err error) (resource.Result, error) {
	if !passing(err) || c.elapsed() >= c.timeout {
		return resource.Result{}, c.unanswered(fault.New(fault.CustomResourceFailed, "Check access to the state bucket, and deploy again.",
			"the handler's answer cannot be read: %v", err))
	}
	if c.Handle == "" || c.Handle == unsent {
		return c.maybeSent(c.timeout), nil
	}
	return resource.Result{Handle: c.Handle}, nil
}

// slack is how long after the start of an operation its request may have left.
const slack = 2 * time.Minute

// doubt waits for the answer to a Create that may never have been sent, for as long as its
// handler could be running. A second Create could make a second resource.
func (c *call) doubt(ctx context.Context) (resource.Result, error) {
	limit := c.timeout
	if seconds, err := strconv.Atoi(strings.TrimPrefix(c.Handle, unsure)); err == nil {
		limit = time.Duration(seconds) * time.Second
	} else if c.Handle != sent {
		limit = min(limit, c.longestRun(ctx)+slack)
	}
	if c.elapsed() >= limit {
		return resource.Result{}, resource.ErrUnconfirmed
	}
	return c.maybeSent(limit), nil
}

// maybeSent has an Update or Delete, which may be repeated, sent again unless it is answered.
func (c *call) maybeSent(limit time.Duration) resource.Result {
	if c.kind != create {
		return resource.Result{Handle: unsent}
	}
	return resource.Result{Handle: unsure + strconv.Itoa(int(limit/time.Second))}
}

func (c *call) timedOut() error {
	if c.Handle == unsent {
		return fault.New(fault.CustomResourceTimeout, "Check the handler's state and its concurrency limit.",
			"%s did not accept the request within %s", c.target, c.timeout)
	}
	return c.unanswered(fault.New(fault.CustomResourceTimeout, "Read the handler's log, and check that it can reach S3 to answer.",
		"%s did not answer within %s", c.target, c.timeout))
}

// unanswered marks the failure of a Create as unconfirmed: the handler may have made something.
func (c *call) unanswered(err error) error {
	if c.kind == create {
		return unconfirmed{err}
	}
	return err
}

type unconfirmed struct{ error }

func (u unconfirmed) Unwrap() error      { return u.error }
func (unconfirmed) Is(target error) bool { return target == resource.ErrUnconfirmed }

func passing(err error) bool {
	class := cloud.Classify(err)
	return class == cloud.Transient || class == cloud.Ambiguous
}
