package plan

import (
	"errors"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/events"
)

// WaveMember is a stack that a run has selected.
type WaveMember struct {
	*assembly.Stack
	// In is the id of the account that it is deployed to, and Needs are the stacks that must come before it.
	In    string
	Needs []*assembly.Stack
}

// maxWaveProblems keeps the refusal of a large app readable.
const maxWaveProblems = 20

// AssignWaves gives the stacks of each wave, in the members' order. It refuses a pattern or an account that matches
// nothing, a stack in no wave or in two, and one that needs a stack of a later wave.
func AssignWaves(waves []events.Wave, members []WaveMember) ([][]*assembly.Stack, error) {
	var errs []error
	refuse := func(next, format string, args ...any) {
		errs = append(errs, fault.New(fault.WavesInvalid, next, format, args...))
	}
	stacks, numbers := make([][]*assembly.Stack, len(waves)), map[*assembly.Stack][]int{}
	for i, w := range waves {
		var unused []string
		stacks[i], unused = matchWave(w, members)
		for _, text := range unused {
			refuse("Correct it, or select the stacks that it is for; `stackrun list` shows them.",
				"%q of wave %d matches no selected stack", text, i+1)
		}
		for _, s := range stacks[i] {
			numbers[s] = append(numbers[s], i+1)
		}
	}
	for _, m := range members {
		own := numbers[m.Stack]
		switch {
		case len(own) == 0:
			refuse("Add it to a wave, or leave it out of the selection.", "%s is in no wave", m.DisplayPath)
		case len(own) > 1:
			refuse("Narrow one of them.", "%s is in wave %d and in wave %d", m.DisplayPath, own[0], own[1])
		default:
			isLater := func(s *assembly.Stack) bool { return len(numbers[s]) == 1 && numbers[s][0] > own[0] }
			if i := slices.IndexFunc(m.Needs, isLater); i >= 0 {
				refuse("Move it to the same wave or an earlier one.", "%s of wave %d depends on %s of wave %d",
					m.DisplayPath, own[0], m.Needs[i].DisplayPath, numbers[m.Needs[i]][0])
			}
		}
	}
	return stacks, errors.Join(errs[:min(len(errs), maxWaveProblems)]...)
}

// matchWave gives a wave's stacks, and those of its patterns and accounts that none of them answers to.
func matchWave(w events.Wave, members []WaveMember) (stacks []*assembly.Stack, unused []string) {
	tests := make([]func(*assembly.Stack) bool, len(w.Stacks))
	for i, pattern := range w.Stacks {
		tests[i] = assembly.Matcher(strings.TrimPrefix(pattern, "!"))
	}
	included, _ := assembly.SplitPatterns(w.Stacks)
	isExcluded := assembly.Excluder(w.Stacks)
	used := map[string]bool{}
	for _, m := range members {
		if len(w.Accounts) > 0 && !slices.Contains(w.Accounts, m.In) {
			continue
		}
		belongs := len(included) == 0
		for i, fits := range tests {
			if fits(m.Stack) {
				belongs, used[w.Stacks[i]] = true, true
			}
		}
		if belongs && !isExcluded(m.Stack) {
			stacks, used[m.In] = append(stacks, m.Stack), true
		}
	}
	return stacks, slices.DeleteFunc(slices.Concat(w.Stacks, w.Accounts), func(text string) bool { return used[text] })
}
