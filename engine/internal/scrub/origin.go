package scrub

import (
	"cmp"
	"slices"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// inRegion ties a reference without an ARN to a region.
func inRegion(reference, region string) string {
	tied, _ := value.InRegion(reference, region).(string)
	return tied
}

// withOrigins is a value of another stack as a deploy of this one would store it: each reference
// that comes from a template in another region is tied to that region.
func (u *unit) withOrigins(found plan.Found, r read) any {
	return value.Map(found.Value, func(leaf any) any {
		text, _ := leaf.(string)
		if !value.HasReference(text) {
			return leaf
		}
		tied, err := value.ReplaceReferences(text, func(ref value.Reference) (string, error) {
			if region := u.origin(ref, found.Source, r); region != u.id.Region {
				return inRegion(ref.Text, region), nil
			}
			return ref.Text, nil
		})
		if err != nil { // learning the secret objects to it
			return leaf
		}
		return tied
	})
}

// origin is the region of the stack whose template has a reference that a producer stores. Another
// tool passes a reference on from region to region as it is.
func (u *unit) origin(ref value.Reference, producer state.ID, r read) string {
	home := cmp.Or(producer.Region, r.Region)
	if ref.Region != "" || producer.Name == "" {
		return cmp.Or(ref.Region, home)
	}
	regions := u.regionsByTemplates(ref, producer, r)
	if len(regions) == 0 {
		regions = append(u.regionsByState(ref, producer), home)
	}
	if regions = distinct(regions); len(regions) > 1 {
		u.addObjection(fault.New(fault.ScrubSecretRegionAmbiguous,
			"Refer to the secret by its full ARN, and deploy "+producer.Root().Name+".",
			"%s came through %s, and could mean a secret in %s or in %s", ref.Text, producer.Name, regions[0], regions[1]))
	}
	return regions[0]
}

// regionsByTemplates lists the regions from which the app's templates lead the reference to the value.
func (u *unit) regionsByTemplates(ref value.Reference, producer state.ID, r read) []string {
	line := u.lineageOf(producer, r.key())
	if line == nil {
		return nil
	}
	var regions []string
	for _, upstream := range line.references {
		if tied, err := value.ParseReference(upstream); err == nil && inRegion(ref.Text, tied.Region) == upstream {
			regions = append(regions, tied.Region)
		}
	}
	// A deploy by stackrun ties a reference from another region, so beside that one a loose one is the producer's own.
	if slices.Contains(regions, producer.Region) {
		return []string{producer.Region}
	}
	return regions
}

// regionsByState lists the other regions in which the producer has read an output with the same reference.
func (u *unit) regionsByState(ref value.Reference, producer state.ID) []string {
	stored, _ := u.ask(producer, func() (plan.Found, error) {
		stack, err := u.Store.State(u.ctx, producer)
		return plan.Found{Value: stack}, err
	})
	stack, _ := stored.Value.(*state.Stack)
	if stack == nil { // its value has just been read, so it has gone since
		return nil
	}
	var regions []string
	for _, r := range stack.OutputReads {
		if cmp.Or(r.SourceRegion, producer.Region) == producer.Region {
			continue
		}
		upstream, _ := u.stored(read{StackOutput: template.StackOutput{Stack: r.SourceStack, Region: r.SourceRegion, Output: r.OutputName}})
		if slices.ContainsFunc(texts(upstream.Value), func(text string) bool { return slices.Contains(references(text), ref.Text) }) {
			regions = append(regions, r.SourceRegion)
		}
	}
	return regions
}
