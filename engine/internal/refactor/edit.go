package refactor

import "github.com/stackrun/stackrun/engine/internal/plan"

// Refactoring is the moves as the planner takes them.
func (m Moves) Refactoring() plan.Refactoring {
	out := plan.Refactoring{Stacks: m.Stacks, Warnings: m.Warnings}
	for _, move := range m.Resources {
		out.Resources = append(out.Resources, plan.Moved{From: move.From, To: move.To})
	}
	return out
}
