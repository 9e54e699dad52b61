package formation

func (g *region) createStack(in form) (string, error) {
	if s := g.find(in.Get("StackName")); s != nil {
		if repeated, err := s.repeats(in); repeated || err != nil {
			return fields("StackId", s.id), err
		}
		return "", stackExists.broken(s.name)
	}
	s, err := g.newStack(in.Get("StackName"))
	if err != nil {
		return "", err
	}
	d, err := g.define(in, s)
	if err != nil {
		return "", err
	}
	if _, err := g.evaluate(s, d); err != nil {
		return "", err
	}
	if s.policy, err = policyOf(in, nil); err != nil {
		return "", err
	}
	s.protected, s.definition = in.flag("EnableTerminationProtection"), d
	g.stacks = append(g.stacks, s)
	g.begin(s, in, "CREATE", func(o *operation) error { return o.converge(s, d) })
	return fields("StackId", s.id), nil
}

func (g *region) updateStack(in form) (string, error) {
	s := g.find(in.Get("StackName"))
	if s == nil {
		return "", noStackToChange.broken(in.Get("StackName"))
	}
	if repeated, err := s.repeats(in); repeated || err != nil {
		return fields("StackId", s.id), err
	}
	if err := s.checkChangeable(); err != nil {
		return "", err
	}
	d, err := g.define(in, s)
	if err != nil {
		return "", err
	}
	p, err := g.preview(s, d, false)
	if err != nil {
		return "", err
	}
	if hasNested := len(s.family()) > 1; !p.differs && !hasNested {
		return "", noUpdates.broken()
	}
	if s.policy, err = policyOf(in, s.policy); err != nil {
		return "", err
	}
	g.lasts += p.shiftTime()
	g.begin(s, in, "UPDATE", func(o *operation) error { return o.converge(s, d) })
	return fields("StackId", s.id), nil
}

func (g *region) continueRollback(in form) (string, error) {
	s, err := g.named(in)
	if err != nil {
		return "", err
	}
	if repeated, err := s.repeats(in); repeated || err != nil {
		return "", err
	}
	switch {
	case s.status != "UPDATE_ROLLBACK_FAILED":
		return "", notStuck.broken(s.name, s.status)
	case in.texts("ResourcesToSkip") != nil:
		return "", unsupported.broken("ResourcesToSkip")
	}
	g.claim(s, in)
	g.setStatus(s, "UPDATE_ROLLBACK_IN_PROGRESS", "User Initiated")
	g.later(func() { g.undo(s, "UPDATE_ROLLBACK", s.undone) })
	return "", nil
}

func (g *region) deleteStack(in form) (string, error) {
	s := g.find(in.Get("StackName"))
	if s == nil || s.status == deleted || s.status == "DELETE_IN_PROGRESS" {
		return "", nil
	}
	if repeated, err := s.repeats(in); repeated || err != nil {
		return "", err
	}
	retained := in.texts("RetainResources")
	switch {
	case s.root().protected:
		return "", protectedStack.broken(s.name)
	case s.busy():
		return "", busyStack.broken(s.name, s.status)
	case retained != nil && s.status != "DELETE_FAILED":
		return "", retainsTooEarly.broken(s.name)
	}
	before := s.status
	g.claim(s, in)
	g.setStatus(s, "DELETE_IN_PROGRESS", "User Initiated")
	g.later(func() {
		family := s.family()
		for _, one := range family {
			if err := g.checkExports(one, nil, family...); err != nil {
				g.setStatus(s, before, "Delete canceled. "+err.Error())
				return
			}
		}
		_ = g.dismantle(s, retained) // the status and the events say how it ended
	})
	return "", nil
}

func (g *region) updateProtection(in form) (string, error) {
	s, err := g.named(in)
	switch {
	case err != nil:
		return "", err
	case s.parent != nil:
		return "", protectsNested.broken(s.name)
	case s.status == deleted || s.status == "DELETE_IN_PROGRESS":
		return "", wrongStatus.broken(s.id, s.status)
	}
	s.protected = in.flag("EnableTerminationProtection")
	return fields("StackId", s.id), nil
}
