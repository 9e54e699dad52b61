package scrub

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

const passParameters = "Pass the deployed values with --parameters."

// document is a state file as plain JSON.
func document(stack *state.Stack) (doc value.Object) {
	_ = value.Decode([]byte(value.JSON(stack)), &doc) // it has just been encoded
	return doc
}

// path leads from the top of a state file to a value. A list's index is written [1].
type path []string

func (p path) String() string { return strings.ReplaceAll("state."+strings.Join(p, "."), ".[", "[") }

func (p path) to(step string) path { return append(slices.Clip(p), step) }

func (p path) passesThrough(fields []string) bool {
	return slices.ContainsFunc(p, func(step string) bool { return slices.Contains(fields, step) })
}

// isStructural reports whether the key or the value at a path belongs to the format, and is not the user's data.
func (p path) isStructural(key bool) bool {
	if p[:len(p)-1].passesThrough(dataFields) {
		return false
	}
	return key || p[0] != "outputs" && p.passesThrough(structuralFields)
}

// visit calls f for each leaf of a value and each key above one, with the leaf's counterpart in another.
func visit(at path, v, other any, f func(at path, key bool, v, other any)) {
	switch v := v.(type) {
	case value.Object:
		for _, key := range value.Keys(v) {
			f(at.to(key), true, key, nil)
			visit(at.to(key), v[key], value.Get(other, key), f)
		}
	case []any:
		others, _ := other.([]any)
		for i, item := range v {
			var counterpart any
			if i < len(others) {
				counterpart = others[i]
			}
			visit(at.to(fmt.Sprintf("[%d]", i)), item, counterpart, f)
		}
	default:
		f(at, false, v, other)
	}
}

// isOutputCopy reports whether a path is that of a parent's copy of an output, of a nested stack that is examined.
func (u *unit) isOutputCopy(at path) bool {
	inAttribute := len(at) > 3 && at[0] == "resources" && at[2] == "attributes"
	return inAttribute && strings.HasPrefix(at[3], plan.OutputPrefix) && u.child(at[1]) != nil
}

// structuralFields are the fields of a state file and its records whose text is not the user's data.
var structuralFields = []string{
	"stackName", "region", "parentStack", "parentLogicalId", "parentRegion", "exportNames",
	"resourceType", "dependencies", "deletionPolicy", "updateReplacePolicy", "provisionedBy", "observedBaselineRefusalReason",
	"sourceStack", "sourceRegion", "logicalId",
	"noEchoLeaves", "noEchoAttributeNames", "referenceProvenance", "outputReferenceProvenance", "unsettledProperties",
}

// dataFields are the fields of a record whose keys are the user's data.
var dataFields = []string{"properties", "attributes", "observedProperties", "metadata"}

// compare notes each value that the rewrite changes, and each secret that it leaves.
func (u *unit) compare() {
	if len(u.secrets)+len(u.children) == 0 && !u.changed() {
		return
	}
	var repairs []events.Finding
	visit(nil, document(u.after), document(u.before), func(at path, key bool, v, was any) {
		if !key && !value.Equal(v, was) {
			kind := events.InState
			if u.isOutputCopy(at) {
				kind = events.InNestedOutput
			}
			repairs = append(repairs, events.Finding{Kind: kind, Place: at.String(), Repairable: true})
		}
		if text, ok := v.(string); ok {
			u.checkRemaining(at, key, text)
		}
	})
	u.findings = append(repairs, u.findings...)
}

// checkRemaining notes a secret that a key or a value still holds after the rewrite.
func (u *unit) checkRemaining(at path, key bool, text string) {
	inOutputs := at[0] == "outputs"
	switch {
	case inOutputs && key && len(at) == 2:
		isExportName := !slices.Contains(u.sketch.OutputNames(), text)
		if isExportName && u.secrets.in(text) {
			u.addFinding(events.InState, at.String(), "an export's name holds a secret, and names are never rewritten",
				"Choose another Export.Name, and deploy.")
		}
	case at.isStructural(key):
		return
	case !key && u.isOutputCopy(at):
		if u.child(at[1]).secrets.in(text) || u.secrets.in(text) {
			u.addFinding(events.InNestedOutput, at.String(), "it holds a secret, but equals no output of the nested stack",
				"Deploy "+u.id.Root().Name+", which overwrites it.")
		}
	case inOutputs && !key && slices.Contains(texts(u.outputs[at[1]].value), text):
		return // its template says just that
	case u.secrets.in(text):
		u.addFinding(events.InState, at.String(),
			"it holds a secret where scrub does not rewrite, or in a form that has no reference",
			"Deploy the stack with the secret out of that place, and rotate it.")
	}
}

// findStale notes the recorded reads whose names were built from an earlier value of a secret.
func (u *unit) findStale() {
	check := func(field string, reads []state.Read) {
		for i, r := range reads {
			if u.isStale(r) {
				u.addFinding(events.InState, fmt.Sprintf("state.%s[%d]", field, i),
					"the name of this read may hold an earlier value of a secret",
					"Deploy a change to the stack, which records its reads afresh.")
			}
		}
	}
	check("imports", u.after.Imports)
	check("outputReads", u.after.OutputReads)
}

func (u *unit) isStale(r state.Read) bool {
	scrubbed := value.HasReference(r.SourceStack + r.ExportName + r.OutputName)
	current := slices.ContainsFunc(u.reads, func(m templateRead) bool { return m.is(r) })
	return !scrubbed && !current && slices.ContainsFunc(u.reads, func(m templateRead) bool { return m.fits(r) })
}

// fits reports whether a recorded read could be this one with other values for its secrets.
func (m templateRead) fits(r state.Read) bool {
	shape := func(written, stored string) bool {
		return regexp.MustCompile("^" + wildcards(token.ReplaceAllString(written, template.Gap)) + "$").MatchString(stored)
	}
	switch {
	case m.written == m.plain || r.SourceRegion != m.source.Region:
		return false
	case m.written.export != "":
		return r.ExportName != "" && r.Source() == m.source && shape(m.written.export, r.ExportName)
	}
	return r.OutputName != "" && shape(m.written.Stack, r.SourceStack) && shape(m.written.Output, r.OutputName)
}

// notes lists what scrub leaves alone because it would have to guess.
func (u *unit) notes() []string {
	var notes []string
	for _, logicalID := range value.Keys(u.after.Resources) {
		m, declared := u.resources[logicalID]
		if !declared && u.sketch.Declares(logicalID) {
			notes = append(notes, "The condition of "+logicalID+" is false or not known, "+
				"so its own secrets were not looked for. "+passParameters)
		}
		stored := u.after.Resources[logicalID].Properties
		visit(path{"resources", logicalID, "properties"}, stored, m.value, func(at path, key bool, v, counterpart any) {
			written, _ := counterpart.(string)
			if !key && !value.HasSecret(v) && len(m.own.referredToIn(written)) > 0 {
				notes = append(notes, at.String()+" is not what its reference gives now, and stays. "+
					"If the secret was rotated, a deploy overwrites it: scrub first, then rotate.")
			}
		})
	}
	if u.hasUnknownRead {
		notes = append(notes, "The name of a value from another stack could not be computed, "+
			"so that value was not looked for. "+passParameters)
	}
	return notes
}
