package tail

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/construct"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// function is a Lambda function that state records.
type function struct {
	group
	stack, logicalID, wholePath string
	name                        string
}

// place is an account and a region. Each has its own quota of reads.
type place struct{ account, region string }

// group is a log group.
type group struct {
	place
	logGroup string
}

func functionsOf(account string, stacks []*state.Stack) (all []function) {
	for _, stack := range stacks {
		for _, logicalID := range value.Keys(stack.Resources) {
			r := stack.Resources[logicalID]
			if r.Type != "AWS::Lambda::Function" {
				continue
			}
			name := r.PhysicalID[strings.LastIndex(r.PhysicalID, ":")+1:] // it may be an ARN
			custom, _ := value.Get(r.Properties, "LoggingConfig", "LogGroup").(string)
			in := group{place{account, stack.Region}, cmp.Or(custom, defaultGroup(name))}
			all = append(all, function{in, stack.Name, logicalID, r.WholePath(), name})
		}
	}
	return all
}

func defaultGroup(function string) string { return "/aws/lambda/" + function }

// path names the function as a deploy's progress does.
func (f function) path() string {
	return construct.Qualified(f.stack, f.logicalID, construct.Path(f.logicalID, f.wholePath))
}

// stockHandler matches the logical ids of the functions that the CDK adds to an app to serve its custom resources.
var stockHandler = regexp.MustCompile(`CustomResourceProviderHandler[0-9A-F]{8}$|framework(onEvent|isComplete|onTimeout)[0-9A-F]{8}$|` +
	`^(AWS679f53fac002430cb0da5b7982bd2287|LogRetentionaae0aa3c5b4d4f87b02d85b201efdd8a|` +
	`BucketNotificationsHandler050a0587b7544547bf325f094a3db834|CustomCDKBucketDeployment8693BB64968944B69AAFB0CC9EB8756C)`)

func (f function) isStockHandler() bool { return stockHandler.MatchString(f.logicalID) }

// namedStream is how Lambda names a stream in a group that a function has chosen, and that others may share.
var namedStream = regexp.MustCompile(`^\d{4}/\d\d/\d\d/([^\[/]+)\[`)

// wrote reports whether a stream of the function's group is its own.
func (f function) wrote(stream string) bool {
	if m := namedStream.FindStringSubmatch(stream); m != nil {
		return m[1] == f.name
	}
	return f.logGroup == defaultGroup(f.name)
}

func (f function) goesBy(name string) bool {
	spellings := append(construct.Spellings(f.stack, f.logicalID, f.wholePath), f.logicalID, f.name)
	return slices.Contains(spellings, name) || slices.Contains(spellings, strings.TrimSuffix(name, "/Resource"))
}

func (f function) liesIn(name string) bool {
	return len(construct.Index{f.stack: {f.logicalID: f.wholePath}}.Below(name)) > 0
}

// pick gives the function that goes by a name, or else the only one within the construct of that name.
func pick(all []function, name string) (function, error) {
	name = strings.Trim(name, "/")
	found := those(all, func(f function) bool { return f.goesBy(name) })
	if len(found) == 0 {
		found = those(all, func(f function) bool { return f.liesIn(name) })
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return function{}, fault.New(fault.FunctionAmbiguous, "Give one of these paths, or add --stack-region.",
			"%q stands for %d functions:%s", name, len(found), listed(found))
	case len(all) == 0:
		return function{}, fault.New(fault.FunctionNotFound, "Deploy the function first, or see `stackrun state list`.",
			"there is no function %q, as the state that was read records no function at all", name)
	}
	return function{}, fault.New(fault.FunctionNotFound, "Give one of these paths, or deploy the function first.",
		"state records no function %q; it has:%s", name, listed(likeliestFirst(all, name)))
}

func those(all []function, wanted func(function) bool) []function {
	return slices.DeleteFunc(slices.Clone(all), func(f function) bool { return !wanted(f) })
}

func likeliestFirst(all []function, name string) []function {
	distance := func(f function) (unmatched int) {
		for part := range strings.SplitSeq(strings.ToLower(name), "/") {
			if !strings.Contains(strings.ToLower(f.path()), part) {
				unmatched++
			}
		}
		if f.isStockHandler() {
			unmatched++
		}
		return unmatched
	}
	return slices.SortedStableFunc(slices.Values(all), func(a, b function) int { return distance(a) - distance(b) })
}

func listed(functions []function) string {
	const most = 15
	var lines strings.Builder
	for _, f := range functions[:min(len(functions), most)] {
		fmt.Fprintf(&lines, "\n  %s (%s)", f.path(), f.region)
	}
	if len(functions) > most {
		fmt.Fprintf(&lines, "\n  and %d more", len(functions)-most)
	}
	return lines.String()
}
