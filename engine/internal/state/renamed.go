package state

// Renamed is a copy of the stack under another id. Its templates still see the same AWS::StackName and AWS::StackId.
func (s *Stack) Renamed(to ID) *Stack {
	out, place := s.Clone(), New(to)
	out.Own.StackName = s.Identity().StackName(s.ID())
	out.Name, out.ParentStack, out.ParentLogicalID, out.ParentRegion = to.Name, place.ParentStack, place.ParentLogicalID, place.ParentRegion
	out.Stored, out.Own.Folded = Stored{}, Position{}
	if to != to.Root() {
		out.setProtection(nil)
		out.Own.Inputs = nil
	}
	return out
}

// Restart is the edit that begins a stack's file anew, with all that s has but its resources and leftovers.
func Restart(s *Stack) Edit {
	shell := s.Clone()
	shell.Resources, shell.Own.Leftovers = map[string]*Record{}, nil
	return Edit{Stack: s.ID(), Part: Shell, Shell: shell}
}

// sealShell is Seal for what a Shell edit holds.
func (v *Vault) sealShell(s *Stack) *Stack {
	out := s.Clone()
	out.Own.Vault, out.Own.Inputs = nil, v.sealInputs(s.Own.Inputs)
	v.seal(s.Outputs, outputsRoot, s.Own.Vault, &out.Own.Vault)
	for i, orphan := range s.Orphans {
		out.Orphans[i].State = v.Seal(orphan.State)
	}
	return out
}
