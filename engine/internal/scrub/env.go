package scrub

import (
	"errors"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

var errUnknown = errors.New("the value is not known")

// read is a value that a template takes from another stack: an export's name, or an output.
type read struct {
	export string
	template.StackOutput
}

// key tells an export from an output of the same name.
func (r read) key() string {
	if r.export != "" {
		return state.ApartKey(r.export)
	}
	return r.Output
}

// keyIn is the key of the value among a producer's outputs.
func (r read) keyIn(producer *state.Stack) string {
	if r.export != "" {
		return producer.ExportKey(r.export)
	}
	return r.Output
}

func (r read) String() string {
	if r.export != "" {
		return "the export " + r.export
	}
	return "the output " + r.Stack + "." + r.Output
}

// env evaluates a template against state, as a plan does, and leaves reads to a function.
type env struct {
	plan.Env
	*Scrubber
	read func(read) (any, error)
}

func (s *Scrubber) env(id state.ID, stack *state.Stack, read func(read) (any, error)) env {
	return env{Scrubber: s, read: read, Env: plan.Env{
		Stack: id, Outside: s.World, Read: s.World.Attribute, Masked: func(error) {},
		Record: func(logicalID string) *state.Record { return stack.Get(state.Resources, logicalID) },
	}}
}

// Ref implements template.Env.
func (e env) Ref(logicalID string) (any, error) {
	if e.Record(logicalID) == nil {
		return absent, nil
	}
	return hideMasks(e.Env.Ref(logicalID))
}

// GetAtt implements template.Env.
func (e env) GetAtt(logicalID, name string) (any, error) {
	if e.Record(logicalID) == nil {
		return absent, nil
	}
	return hideMasks(e.Env.GetAtt(logicalID, name))
}

// ImportValue implements template.Env.
func (e env) ImportValue(name string) (any, error) {
	return hideMasks(e.read(read{export: name, StackOutput: template.StackOutput{Region: e.Stack.Region}}))
}

// StackOutput implements template.Env.
func (e env) StackOutput(o template.StackOutput) (any, error) {
	return hideMasks(e.read(read{StackOutput: o}))
}

// SSM implements template.Env.
func (e env) SSM(name string) (any, bool, error) {
	found, err := e.parameter(e.Stack.Region, name)
	return found.Value, found.Secure, err
}

// hideMasks makes each mask a secret again, so that what is built from it is masked too. It passes an error on.
func hideMasks(v any, err error) (any, error) {
	return value.Map(v, hideMask), err
}

func hideMask(leaf any) any {
	if leaf == value.Mask {
		return value.Hide(template.Gap)
	}
	return leaf
}

type answer struct {
	plan.Found
	err error
}

// ask puts a question to the world once, as templates are evaluated many times over.
func (s *Scrubber) ask(question any, live func() (plan.Found, error)) (plan.Found, error) {
	a, ok := s.answers[question]
	if !ok {
		a.Found, a.err = live()
		s.answers[question] = a
	}
	return a.Found, a.err
}

func (s *Scrubber) parameter(region, name string) (plan.Found, error) {
	return s.ask(regional{region, name}, func() (plan.Found, error) { return s.World.SSM(region, name) })
}

// stored gives what a producer's state holds, with this run's rewrites. The read's names are in the clear.
func (s *Scrubber) stored(r read) (plan.Found, error) {
	found, err := s.ask(r, func() (plan.Found, error) {
		if r.export != "" {
			return s.World.Export(r.Region, r.export)
		}
		return s.World.StackOutput(r.StackOutput)
	})
	if producer := s.rewritten[found.Source]; producer != nil && producer.Outputs[r.keyIn(producer)] != nil {
		found.Value = producer.Outputs[r.keyIn(producer)]
	}
	return found, err
}

// templateRead is a read that a stack's template makes today.
type templateRead struct {
	written read // its names may hold references
	plain   read // with their values
	source  state.ID
}

// read takes a value from another stack, and objects if that may hide a secret.
func (u *unit) read(written read) (any, error) {
	plain := written
	for _, name := range []*string{&plain.export, &plain.Stack, &plain.Output} {
		u.learn("the name of a read", *name, nil)
		revealed, ok := u.reveal(u.id.Region, *name)
		if !ok || template.HasGap(revealed) {
			u.hasUnknownRead = true
			return nil, errUnknown
		}
		*name = revealed
	}
	found, err := u.stored(plain)
	switch {
	case fault.Is(err, fault.CrossAccountSecret):
		u.addFinding(events.Unchecked, written.String(), "it is a secret of another account, so its value cannot be looked for",
			"Share the secret itself, refer to it by its ARN, and deploy.")
	case err != nil:
		why := fault.List(err, "")[0].Message
		if written != plain {
			why = "no stack has that name with the secret's current value"
		}
		u.addObjection(fault.New(fault.ScrubCrossStackReadUnresolved, "Deploy the producer, or correct the reference.",
			"%s cannot be read: %s", written, why))
	case found.Source.Name != "":
		if m := (templateRead{written, plain, found.Source}); !slices.Contains(u.reads, m) {
			u.reads = append(u.reads, m)
		}
		if line := u.exposed(found, plain.key()); line != nil {
			next := "Scrub " + strings.Join(line.stacks, ", then ") + " first; `stackrun scrub --all` does so. " +
				"If the secret has been rotated since, deploy instead."
			u.addObjection(fault.New(fault.ScrubCrossStackProducerPlaintext, next,
				"%s is built from a secret, and %s still stores it in the clear", written, found.Source.Name))
		}
	}
	return u.withOrigins(found, plain), err
}
