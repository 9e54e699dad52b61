package providertest

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Sent makes it a property that is asserted on the wire, for operations that take it under
// its own name. Once it is removed, the update must carry Default.
func (p Prop) Sent(create, update string) Prop {
	request := func(operation, v string) string {
		return fmt.Sprintf("%s {%q: %s}", operation, p.Name, cmp.Or(v, "null"))
	}
	p.Wire = &Wire{A: request(create, p.A), B: request(update, p.B), Removed: request(update, p.Default)}
	return p
}

// Once is a stub for a delete that moto crashes on when it is repeated. The first of each
// request goes to moto, and the later ones are told that nothing is there.
func Once() func(*Env, any) any {
	var seen sync.Map
	return func(e *Env, input any) any {
		if _, again := seen.LoadOrStore(e.Name+value.JSON(kit.Unbind(input)), true); again {
			return resource.ErrNotFound
		}
		return nil
	}
}

// Policy is a document that allows one action.
func Policy(action string) string {
	return `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Principal": {"AWS": "arn:aws:iam::${account}:root"}, "Action": "` + action + `", "Resource": "*"}]}`
}

// Refused fails the test unless err is stackrun's own refusal, with this code.
func (e *Env) Refused(err error, code fault.Code) {
	e.T.Helper()
	if !fault.Is(err, code) {
		e.T.Errorf("got %v, want a refusal with code %s", err, code)
	}
}

// Resend updates the resource to the properties that it has, sending all of them.
func (r *Resource) Resend() error {
	next := r.next()
	next.Previous, next.Resend = r.Properties, true
	return kit.Err(r.env.Do(r.provider.Update, next))
}

// ResetBy asserts on the wire that the update carries Default once the property is removed.
func (p Prop) ResetBy(update string) Prop {
	p.Reset = p.Sent("", update).Wire.Removed
	return p
}

// Direct reaches moto with no recording and no stubs, for a stub that mends moto's answer.
func (e *Env) Direct() aws.Config {
	config := e.Cloud.Config.Copy()
	config.APIOptions = nil
	return config
}

// Answer is a call's outcome as a stub gives it.
func Answer[Output any](out *Output, err error) any {
	if err != nil {
		return err
	}
	return out
}
