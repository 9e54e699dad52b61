package realism

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// hold refuses a delete while another thing uses what it would remove. A holder lets go once
// its own periods of Provisioning and Dependency are over. Cloud Control's handlers wait for that.
type hold struct {
	on pattern
	of pattern // the type that the call addresses
	by pattern // the holders' types
	// through is a type that stands between the two, as a subnet does between an instance and a VPC.
	through pattern
	when    phrase // in the holder, or in what stands between
	with    failure
	from    string
}

func (h hold) source() string { return h.from }

func (h hold) judge(m *Model, c *call) *refusal {
	if !h.on.matches(c.label) {
		return nil
	}
	for _, held := range c.addressed(h.of) {
		for _, holder := range ofType(m.things, h.by) {
			if holder == held {
				continue
			}
			letsGo := holder.end(Provisioning, Dependency)
			if holder.request != nil {
				letsGo = latest(letsGo, holder.request.ends)
			}
			using := holder.alive && h.uses(m, holder.text, held)
			leaving := letsGo.After(c.now) && h.uses(m, holder.pastText, held)
			switch {
			case using, leaving && !c.control:
				return h.with.because(Dependency, held.name())
			case leaving:
				c.notUntil = latest(c.notUntil, letsGo)
			}
		}
	}
	return nil
}

func (h hold) uses(m *Model, holder string, held *thing) bool {
	if h.through == "" {
		return held.namedIn(holder) && h.when.in(holder)
	}
	return slices.ContainsFunc(ofType(m.mentionedIn(holder, held.region), h.through), func(between *thing) bool {
		return held.namedIn(between.text) && h.when.in(holder+between.text)
	})
}

// interfaces lists a network interface in each subnet that a function has left, during a period.
type interfaces struct {
	during string
	from   string
}

func (i interfaces) source() string { return i.from }

var emptyInterfaceSet = []byte("<networkInterfaceSet/>")

func (i interfaces) edit(m *Model, c *call, body []byte) ([]byte, Cause) {
	if c.label != "ec2:DescribeNetworkInterfaces" {
		return body, ""
	}
	var items string
	for n, function := range m.things {
		if _, running := function.during(i.during, c.now); !running {
			continue
		}
		used := m.mentionedIn(function.pastText, c.Region)
		groups := ofType(used, "EC2::SecurityGroup")
		for s, subnet := range ofType(used, "EC2::Subnet") {
			asked := slices.ContainsFunc(c.mentions, func(t *thing) bool {
				return t == subnet || slices.Contains(groups, t) || t.typ == "EC2::VPC" && t.namedIn(subnet.text)
			})
			if left := !function.alive || !subnet.namedIn(function.text); asked && left {
				items += interfaceItem(fmt.Sprintf("eni-%09x%08x", n, s), function, subnet, groups)
			}
		}
	}
	if items == "" {
		return body, ""
	}
	body = bytes.Replace(body, emptyInterfaceSet, []byte(wire.Nest("networkInterfaceSet", "")), 1)
	return bytes.Replace(body, []byte("</networkInterfaceSet>"), []byte(items+"</networkInterfaceSet>"), 1), Dependency
}

func interfaceItem(id string, function, subnet *thing, groups []*thing) string {
	var groupSet string
	for _, group := range groups {
		groupSet += wire.Nest("item", wire.Tags("groupId", group.name()))
	}
	return wire.Nest("item", wire.Nest("groupSet", groupSet)+wire.Tags(
		"networkInterfaceId", id, "subnetId", subnet.name(), "status", "in-use",
		"interfaceType", "lambda", "description", "AWS Lambda VPC ENI-"+function.name()))
}
