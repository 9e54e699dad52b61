package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const workloads = "testdata/workloads"

// shape is an app with one stack.
type shape struct {
	name, stack string
	// original and edited are its assembly before and after one queue's timeout is changed. Without a queue, edited is empty.
	original, edited string
	holds            census
	resources        map[string]resource
	depth            int // the resources in its longest chain of dependencies
}

type resource struct {
	Type                string
	Properties          map[string]json.RawMessage `json:",omitempty"`
	DependsOn           []string                   `json:",omitempty"`
	Metadata            json.RawMessage            `json:",omitempty"`
	DeletionPolicy      string                     `json:",omitempty"`
	UpdateReplacePolicy string                     `json:",omitempty"`
}

// writeShape writes both assemblies of a shape under a folder. The suffix is added to its stack's name.
func writeShape(name, suffix, folder string) (shape, error) {
	s := shape{name: name, original: filepath.Join(folder, name+suffix), holds: census{}}
	source := filepath.Join(workloads, name)
	if name == "wide500" {
		source = filepath.Join(workloads, "wide")
	}
	files, _ := filepath.Glob(filepath.Join(source, "*.template.json")) // a bad pattern matches nothing
	if len(files) != 1 {
		return s, fmt.Errorf("%s holds no app with one stack; run this from the repository's root, with -shapes from -h", source)
	}
	var template map[string]json.RawMessage
	var resources map[string]resource
	data, err := os.ReadFile(files[0])
	if err == nil {
		err = json.Unmarshal(data, &template)
	}
	if err == nil {
		err = json.Unmarshal(template["Resources"], &resources)
	}
	if err != nil {
		return s, fmt.Errorf("reading %s: %w", files[0], err)
	}
	if name == "wide500" {
		resources = widen(resources, 82)
	}
	for _, r := range resources {
		if !r.isCustom() { // no handler runs
			s.holds[r.Type]++
		}
		if r.Type == roleType {
			s.holds[policyType] += r.count("Policies")
		}
	}
	artifact := strings.TrimSuffix(filepath.Base(files[0]), ".template.json")
	s.stack, s.resources, s.depth = artifact+suffix, resources, depth(resources)
	manifest, err := os.ReadFile(filepath.Join(source, "manifest.json"))
	if err != nil {
		return s, err
	}
	manifest = bytes.Replace(manifest, []byte(`"templateFile"`), fmt.Appendf(nil, `"stackName": %q, "templateFile"`, s.stack), 1)

	write := func(to string) (err error) {
		if template["Resources"], err = json.Marshal(resources); err != nil {
			return err
		}
		data, err := json.MarshalIndent(template, "", " ")
		if err == nil {
			err = os.CopyFS(to, os.DirFS(source))
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(to, "manifest.json"), manifest, 0o600)
		}
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(to, filepath.Base(files[0])), data, 0o600)
	}
	if err := write(s.original); err != nil {
		return s, err
	}
	for _, id := range slices.Sorted(maps.Keys(resources)) {
		if r := resources[id]; r.Type == queueType && r.Properties != nil {
			r.Properties["VisibilityTimeout"] = json.RawMessage(editedTimeout)
			s.edited = s.original + "-edited"
			return s, write(s.edited)
		}
	}
	return s, nil
}

// widen repeats the first resource of each type, all of which must be independent.
func widen(resources map[string]resource, copies int) map[string]resource {
	wide, seen := map[string]resource{}, map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(resources)) {
		r := resources[id]
		for i := 0; i < copies && !seen[r.Type]; i++ {
			r.Properties = maps.Clone(r.Properties)
			wide[id+"x"+strconv.Itoa(i)] = r
		}
		seen[r.Type] = true
	}
	return wide
}

var reference = regexp.MustCompile(`"(?:Ref|Fn::GetAtt)":\s*\[?\s*"(\w+)"`)

// references gives the logical ids that a resource's properties name.
func (r resource) references() (ids []string) {
	for _, property := range r.Properties {
		ids = append(ids, referencesIn(property)...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func referencesIn(property json.RawMessage) (ids []string) {
	for _, match := range reference.FindAllSubmatch(property, -1) {
		ids = append(ids, string(match[1]))
	}
	return ids
}

func (r resource) needs() []string { return append(r.references(), r.DependsOn...) }

func (r resource) isCustom() bool { return strings.HasPrefix(r.Type, "Custom::") }

// count is the length of a property that is a list.
func (r resource) count(property string) int {
	var items []json.RawMessage
	_ = json.Unmarshal(r.Properties[property], &items) // anything else has no items
	return len(items)
}

func depth(resources map[string]resource) (deepest int) {
	known := map[string]int{}
	var visit func(id string) int
	visit = func(id string) int {
		r, declared := resources[id]
		if !declared || known[id] > 0 {
			return known[id]
		}
		known[id] = 1
		for _, need := range r.needs() {
			known[id] = max(known[id], visit(need)+1)
		}
		return known[id]
	}
	for id := range resources {
		deepest = max(deepest, visit(id))
	}
	return deepest
}
