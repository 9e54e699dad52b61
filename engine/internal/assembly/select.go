package assembly

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

// maxListed is how many names an error lists.
const maxListed = 50

// In a display path, as for the CDK CLI, only ** crosses a slash.
var wildcards = strings.NewReplacer(`\*\*`, `.*`, `\*`, `[^/]*`, `\?`, `[^/]`)

// Matcher gives the test of whether a stack's name or display path fits a pattern.
func Matcher(pattern string) func(*Stack) bool {
	re, err := regexp.Compile("^" + wildcards.Replace(regexp.QuoteMeta(pattern)) + "$")
	return func(s *Stack) bool { return err == nil && (re.MatchString(s.Name) || re.MatchString(s.DisplayPath)) }
}

// SplitPatterns parts those that select stacks from those that exclude them, which lose their "!".
func SplitPatterns(patterns []string) (included, excluded []string) {
	for _, pattern := range patterns {
		if rest, excludes := strings.CutPrefix(pattern, "!"); excludes {
			excluded = append(excluded, rest)
		} else {
			included = append(included, pattern)
		}
	}
	return included, excluded
}

// Excluder gives the test of whether one of the patterns excludes a stack.
func Excluder(patterns []string) func(*Stack) bool {
	_, excluded := SplitPatterns(patterns)
	tests := make([]func(*Stack) bool, len(excluded))
	for i, pattern := range excluded {
		tests[i] = Matcher(pattern)
	}
	return func(s *Stack) bool {
		return slices.ContainsFunc(tests, func(fits func(*Stack) bool) bool { return fits(s) })
	}
}

// WithDependencies adds the stacks that the chosen ones need, but for those that the patterns exclude.
func WithDependencies(chosen []*Stack, patterns []string) []*Stack {
	isExcluded := Excluder(patterns)
	for i := 0; i < len(chosen); i++ {
		for _, d := range chosen[i].Dependencies {
			if !slices.Contains(chosen, d) && !isExcluded(d) {
				chosen = append(chosen, d)
			}
		}
	}
	return chosen
}

// Select picks stacks by name, display path or wildcard, in the order of Stacks. Patterns narrow all, and
// exclusions alone mean all the others. Each must match, since a misspelt exclusion would spare nothing.
// Dependencies are not added.
func (a *Assembly) Select(patterns []string, all bool) ([]*Stack, error) {
	switch {
	case len(a.Stacks) == 0:
		return nil, fault.New(fault.StackNotFound, "Add a stack to the app.", "the assembly has no stacks")
	case len(patterns) == 0 && !all && len(a.Stacks) > 1:
		return nil, fault.New(fault.StackNotSelected, "Name the stacks, or pass --all.", "the app has several stacks: %s", a.listing())
	}
	picked := map[*Stack]bool{}
	var errs []error
	for _, pattern := range patterns {
		fits, matched := Matcher(strings.TrimPrefix(pattern, "!")), false
		for _, s := range a.Stacks {
			if fits(s) {
				picked[s], matched = true, true
			}
		}
		if !matched && len(errs) < maxListed {
			errs = append(errs, fault.New(fault.StackNotFound, "Choose from: "+a.listing()+".", "no stack matches %q", pattern))
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	included, _ := SplitPatterns(patterns)
	isExcluded := Excluder(patterns)
	stacks := slices.DeleteFunc(slices.Clone(a.Stacks), func(s *Stack) bool { return len(included) > 0 && !picked[s] || isExcluded(s) })
	if len(stacks) == 0 {
		return nil, fault.New(fault.StackNotSelected, "Exclude fewer.", "the exclusions leave no stack")
	}
	if err := checkDistinct(stacks); err != nil {
		return nil, err
	}
	return stacks, nil
}

// checkDistinct refuses two stacks that would share one state file.
func checkDistinct(stacks []*Stack) error {
	seen := map[[3]string]*Stack{}
	for _, s := range stacks {
		key := [3]string{s.Name, s.Account, s.Region}
		if first := seen[key]; first != nil {
			return fault.New(fault.InvalidAssembly, "Rename one, or select only one.",
				"%q and %q are both stack %s in the same environment", first.DisplayPath, s.DisplayPath, s.Name)
		}
		seen[key] = s
	}
	return nil
}

func (a *Assembly) listing() string {
	var names []string
	for i, s := range a.Stacks {
		switch {
		case i == maxListed:
			return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(a.Stacks)-i)
		case s.DisplayPath == s.Name:
			names = append(names, s.Name)
		default:
			names = append(names, fmt.Sprintf("%s (%q)", s.Name, s.DisplayPath))
		}
	}
	return strings.Join(names, ", ")
}
