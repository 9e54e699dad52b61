package plan

import (
	"fmt"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// This file tells, before approval, what a resource that is deleted first takes from others than its own stack.

// outsideLinkNotices names the live links that the stack does not declare.
func (s subject) outsideLinkNotices() []notice {
	if s.preview {
		return nil
	}
	links, err := s.facts.OutsideLinks(s.state, s.logicalID)
	if err != nil {
		return []notice{failure(LinksUnlisted(err))}
	}
	var restored, lost []string
	for _, link := range links {
		if named := fmt.Sprintf("%s %q", link.Kind, link.Name); link.Restorable && !s.typeChanges() {
			restored = append(restored, named)
		} else {
			lost = append(lost, named)
		}
	}
	var all []notice
	if len(restored) > 0 {
		all = append(all, warning(fault.New(fault.RecreateRelinks, "",
			"these links were made outside the stack, and are removed and made again: %s", strings.Join(restored, ", "))))
	}
	if len(lost) > 0 {
		all = append(all, warning(fault.New(fault.RecreateLoses, "Have whoever made them make them again afterwards.",
			"these were made outside the stack, go with it, and do not come back: %s", strings.Join(lost, ", "))))
	}
	return all
}

// LinksUnlisted refuses to delete a resource without knowing what would go with it.
func LinksUnlisted(cause error) error {
	return fault.New(fault.ResourceFailed, "Let the deploy role list them, and run again.",
		"the links that its delete would remove could not be listed: %v", cause)
}

// childrenElsewhere names the resources of other stacks that AWS removes with this one.
func (s subject) childrenElsewhere() []notice {
	t := s.old.Facts()
	if len(t.Children) == 0 {
		return nil
	}
	stacks, _ := s.facts.States() // the warning about consumers tells of a scan that failed
	var all []notice
	for _, other := range stacks {
		if other.ID() == s.stack || other.Region != s.stack.Region && !t.Global() {
			continue
		}
		const stranger = "~parent" // no logical id has a tilde
		joined := other.Clone()
		state.Tree{other.ID(): joined}.Apply(state.Put(other.ID(), state.Resources, stranger, s.old))
		for _, e := range Removal(joined, stranger)[1:] {
			if child := other.Resources[e.Key]; !t.OnlyLinks(child.Type) {
				all = append(all, warning(fault.New(fault.RecreateLoses,
					"Afterwards deploy "+other.ID().Root().Name+" without "+e.Key+", and then with it again.",
					"AWS removes %s (%s) of the stack %s with it, and it is not created again", e.Key, child.Type, other.Name)))
			}
		}
	}
	return all
}
