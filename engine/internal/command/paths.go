package command

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/events"
)

// withLogicalIDs is the request with a logical id in place of each construct path in its flags.
func (s *Survey) withLogicalIDs(r events.Request) (events.Request, error) {
	if len(slices.Concat(r.RecreateViaCcAPI, r.RecreateViaSdkProvider, r.RecreateViaCloudFormation, r.PinCcAPI, r.Orphan)) == 0 {
		return r, nil
	}
	everywhere := s.App.Paths(s.trees)
	topLevel := maps.Clone(everywhere)
	maps.DeleteFunc(topLevel, func(stack string, _ map[string]string) bool { return strings.Contains(stack, "~") })
	var errs []error
	resolve := func(names events.List, logicalID func(string) (string, error)) events.List {
		ids := slices.Clone(names)
		for i, name := range names {
			var err error
			ids[i], err = logicalID(name)
			errs = append(errs, err)
		}
		return ids
	}
	// The recreate flags never apply in a nested stack.
	r.RecreateViaCcAPI = resolve(r.RecreateViaCcAPI, topLevel.LogicalID)
	r.RecreateViaSdkProvider = resolve(r.RecreateViaSdkProvider, topLevel.LogicalID)
	r.RecreateViaCloudFormation = resolve(r.RecreateViaCloudFormation, topLevel.LogicalID)
	r.PinCcAPI = resolve(r.PinCcAPI, everywhere.LogicalID)
	r.Orphan = resolve(r.Orphan, everywhere.LogicalID)
	return r, errors.Join(errs...)
}

// addPathsTo gives a construct path to each problem in an error that names a resource.
func addPathsTo(err error, path func(stack, logicalID string) string) {
	var problem *events.Problem
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, one := range joined.Unwrap() {
			addPathsTo(one, path)
		}
	} else if errors.As(err, &problem) && problem.Resource != "" {
		problem.ConstructPath = path(problem.Stack, problem.Resource)
	}
}
