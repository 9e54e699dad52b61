package assembly

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

// reportFiles are the names of the CDK's validation report, today's first. An earlier synthesis may have left the other.
var reportFiles = []string{"validation-report.json", "policy-validation-report.json"}

// Violation is one reason why a validation plugin failed the app.
type Violation struct {
	Stack *Stack // nil if it cannot be put down to one
	Text  string
}

// pluginReport has the fields of both forms. The older one has Summary, and TemplatePath beside ConstructPath.
type pluginReport struct {
	PluginName, Conclusion string
	Metadata               struct{ Error json.RawMessage }
	Summary                struct {
		PluginName, Status string
		Metadata           struct{ Error json.RawMessage }
	}
	Violations []brokenRule
}

type brokenRule struct {
	RuleName, Description, Severity string
	ViolatingConstructs             []violatingConstruct
}

type violatingConstruct struct {
	ConstructPath, TemplatePath string
	CloudFormationResource      struct{ TemplatePath string }
}

// Violations reads the failures in the app's validation report. A report that cannot be read counts as one.
func (a *Assembly) Violations() ([]Violation, error) {
	if known := a.report.Load(); known != nil {
		return *known, nil
	}
	plugins, err := a.readReport()
	if err != nil && !fault.Coded(err) {
		return nil, err // the storage failed, and may not next time
	}
	var all []Violation
	for _, problem := range fault.List(err, fault.InvalidAssembly) {
		all = append(all, Violation{Text: "the validation report cannot be read: " + problem.Message})
	}
	stacks := indexStacks(a.Stacks)
	for _, plugin := range plugins {
		all = append(all, plugin.failures(stacks)...)
	}
	a.report.Store(&all)
	return all, nil
}

func (a *Assembly) readReport() ([]pluginReport, error) {
	for _, name := range reportFiles {
		data, err := a.readJSON(name, maxManifestBytes)
		if fault.Is(err, fault.MissingFile) {
			continue
		}
		var report struct{ PluginReports []pluginReport }
		if err == nil {
			err = decode(name, data, &report)
		}
		return report.PluginReports, err
	}
	return nil, nil
}

func (r pluginReport) failures(stacks stackIndex) []Violation {
	if cmp.Or(r.Conclusion, r.Summary.Status) != "failure" {
		return nil
	}
	plugin := cmp.Or(r.PluginName, r.Summary.PluginName)
	rules := slices.DeleteFunc(slices.Clone(r.Violations), brokenRule.isAdvice)
	if len(rules) == 0 { // this plugin fails an app for its advice too
		rules = r.Violations
	}
	if len(rules) == 0 {
		cause := cmp.Or(string(r.Metadata.Error), string(r.Summary.Metadata.Error), "it names no rule")
		return []Violation{{Text: fmt.Sprintf("%.100s failed: %.500s", plugin, cause)}}
	}
	var all []Violation
	for _, rule := range rules {
		text := fmt.Sprintf("%.500s (rule %.200s of %.100s)", rule.Description, rule.RuleName, plugin)
		if len(rule.ViolatingConstructs) == 0 {
			all = append(all, Violation{Text: text})
		}
		for _, construct := range rule.ViolatingConstructs {
			all = append(all, Violation{stacks.holderOf(construct), fmt.Sprintf("%.300s: %s", cmp.Or(construct.ConstructPath, "/"), text)})
		}
	}
	return all
}

func (r brokenRule) isAdvice() bool {
	return strings.EqualFold(r.Severity, "warning") || strings.EqualFold(r.Severity, "info")
}

// stackIndex finds stacks by the name of their template's file, and by their construct path.
type stackIndex struct{ byFile, byPath map[string][]*Stack }

func indexStacks(stacks []*Stack) stackIndex {
	index := stackIndex{map[string][]*Stack{}, map[string][]*Stack{}}
	for _, s := range stacks {
		file := fileName(s.artifact.Properties.TemplateFile)
		constructPath := strings.TrimSuffix(s.DisplayPath, " ("+s.Name+")")
		index.byFile[file] = append(index.byFile[file], s)
		index.byPath[constructPath] = append(index.byPath[constructPath], s)
	}
	return index
}

func fileName(name string) string { return path.Base(strings.ReplaceAll(name, `\`, "/")) }

// holderOf gives the top-level stack of a construct, or nil. Only its path tells that for one in a nested stack.
func (x stackIndex) holderOf(c violatingConstruct) *Stack {
	if found := x.byFile[fileName(cmp.Or(c.CloudFormationResource.TemplatePath, c.TemplatePath))]; len(found) == 1 {
		return found[0]
	}
	if len(c.ConstructPath) > maxPathBytes {
		return nil
	}
	for at := strings.Trim(c.ConstructPath, "/"); at != "."; at = path.Dir(at) {
		if found := x.byPath[at]; len(found) == 1 {
			return found[0]
		}
	}
	return nil
}
