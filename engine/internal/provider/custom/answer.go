package custom

import (
	"bytes"
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const (
	statusSuccess = "SUCCESS"
	statusFailed  = "FAILED"
)

// answer is what a handler put at its ResponseURL. One that is not JSON has no Status.
type answer struct {
	Status, Reason, ID string
	Data               value.Object
}

// answer gives nil if the handler has not answered this request.
func (c *call) answer(ctx context.Context) (*answer, error) {
	body, err := c.scratch.Get(ctx, answerName(c.Token, c.Attempt))
	if err != nil {
		return nil, cloud.IgnoreMissing(err)
	}
	var o value.Object
	_ = value.Decode(bytes.TrimPrefix(body, []byte("\ufeff")), &o) // a parse error could quote NoEcho data
	text := func(key string) string { s, _ := value.Text(o[key]); return s }

	// The Delete that cleans up after a failed Create may share its token, and so its object.
	for _, kind := range []string{create, update, remove} {
		if other := (&call{Request: c.Request, kind: kind}); kind != c.kind && text("RequestId") == other.requestID() {
			return nil, nil
		}
	}
	a := &answer{Status: text("Status"), Reason: text("Reason"), ID: text("PhysicalResourceId"), Data: value.Object{}}
	data, _ := o["Data"].(value.Object)
	for key, v := range data {
		if strings.EqualFold(text("NoEcho"), "true") {
			v = value.Hide(v)
		}
		a.Data[key] = v
	}
	return a, nil
}

func (c *call) outcome(a *answer) (resource.Result, error) {
	switch {
	case a.Status == statusFailed && c.kind == create:
		return c.failed(a.ID, cmp.Or(a.Reason, "it gave no reason"))
	case a.Status == statusFailed:
		return c.failed("", cmp.Or(a.Reason, "it gave no reason"))
	case a.Status != statusSuccess:
		return resource.Result{}, c.malformed("is not a JSON object with a Status of SUCCESS or FAILED")
	case c.kind == remove:
		return resource.Result{}, nil
	case a.ID == "" && c.kind == create:
		return resource.Result{}, c.malformed("has no PhysicalResourceId")
	}
	return resource.Result{ID: cmp.Or(a.ID, c.ID), Attributes: a.Data}, nil
}

func (c *call) malformed(how string) error {
	return c.unanswered(fault.New(fault.CustomResourceFailed, "Correct the handler.", "the answer of %s %s", c.target, how))
}

var authorization = regexp.MustCompile(`(?i)not authorized|access ?denied|unauthorized ?operation|cannot be assumed|unable to assume|no identity-based policy`)

// failed reports a handler's failure. With the id of a failed Create, the resource gets a
// Delete, as in CloudFormation.
func (c *call) failed(id, reason string) (resource.Result, error) {
	reason = redact(reason)
	failure := &resource.Reported{
		Problem: fault.New(fault.CustomResourceFailed, "Read the log of "+c.target.String()+".", "the handler's %s failed: %s", c.kind, reason),
	}
	if authorization.MatchString(reason) {
		failure.Class = cloud.Propagating
	}
	return resource.Result{ID: id}, failure
}

var signedQuery = regexp.MustCompile(`(?i)(X-Amz-(?:Signature|Security-Token|Credential)=)[^&\s"'\\]+`)

// redact takes the credentials out of a ResponseURL that a handler quotes.
func redact(reason string) string { return signedQuery.ReplaceAllString(reason, "${1}"+value.Mask) }
