package assembly

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

const (
	stackArtifact = "aws:cloudformation:stack"
	assetArtifact = "cdk:asset-manifest"
	stageArtifact = "cdk:cloud-assembly"
)

// Names and regions become parts of S3 keys and host names.
var (
	stackName   = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*$`)
	environment = regexp.MustCompile(`^aws://(unknown-account|[0-9]{1,12})/([a-z][a-z0-9-]*)$`)
)

// Stack is a top-level stack as the manifest describes it.
type Stack struct {
	Name, DisplayPath     string
	Account, Region       string // "" is the caller's
	TerminationProtection bool
	Tags                  map[string]string
	Parameters            map[string]string
	Dependencies          []*Stack

	assembly       *Assembly
	dir            string
	artifact       *artifact
	assetManifests []string        // relative to dir
	missingContext map[string]bool // the keys that its stage lacks

	mu       sync.Mutex
	contents *Contents
	err      error
}

type manifest struct {
	Version   string
	Artifacts map[string]json.RawMessage
	Missing   []Lookup
}

type artifact struct {
	Type, Environment, DisplayName string
	AdditionalMetadataFile         string
	Dependencies                   []string
	Metadata                       metadata
	Properties                     struct {
		TemplateFile, StackName, File, DirectoryName string
		TerminationProtection                        bool
		Tags, Parameters                             events.Pairs
	}
}

// metadata holds the entries of each construct path.
type metadata map[string][]struct {
	Type string
	Data json.RawMessage
}

// The decoder names a field as Go spells it, with a capital that the file lacks.
var fieldStart = regexp.MustCompile(`\b[A-Z]`)

// decode reads valid JSON into a struct.
func decode(where string, data []byte, out any) error {
	err := json.Unmarshal(data, out)
	if wrong := (*json.UnmarshalTypeError)(nil); errors.As(err, &wrong) {
		kind, _, _ := strings.Cut(wrong.Value, " ")
		return invalid("%s: %s cannot be a JSON %s", where, cmp.Or(fieldStart.ReplaceAllStringFunc(wrong.Field, strings.ToLower), "it"), kind)
	} else if err != nil {
		return invalid("%s: %v", where, err)
	}
	return nil
}

func (a *Assembly) readStacks() error {
	if err := a.readStage(".", map[string]bool{}); err != nil {
		return err
	}
	slices.SortStableFunc(a.Stacks, func(x, y *Stack) int { return cmp.Compare(x.DisplayPath, y.DisplayPath) })
	done := map[*Stack]bool{}
	for _, s := range a.Stacks {
		if err := checkAcyclic(s, nil, done); err != nil {
			return err
		}
	}
	return nil
}

func (a *Assembly) readStage(dir string, seen map[string]bool) error {
	name := path.Join(dir, manifestFile)
	found, err := a.locate(".", name)
	if err != nil {
		return err
	}
	if seen[found.path] {
		return invalid("stages include %q more than once", found.path)
	}
	seen[found.path] = true
	m, artifacts, err := a.readManifest(name)
	if err != nil {
		return err
	}
	missingContext, err := a.noteMissing(m.Missing)
	if err != nil {
		return err
	}
	stacks := map[string]*Stack{}
	for _, id := range value.Keys(artifacts) {
		switch art := artifacts[id]; art.Type {
		case stackArtifact:
			s := &Stack{assembly: a, dir: dir, artifact: art, missingContext: missingContext}
			stacks[id], a.Stacks = s, append(a.Stacks, s)
			err = s.describe(name, id)
		case stageArtifact:
			var stage string
			if stage, err = inside(dir, art.Properties.DirectoryName); err == nil {
				err = a.readStage(stage, seen)
			}
		}
		if err != nil {
			return err
		}
	}
	return link(name, stacks, artifacts)
}

func (a *Assembly) readManifest(name string) (manifest, map[string]*artifact, error) {
	var m manifest
	data, err := a.readJSON(name, maxManifestBytes)
	if err == nil {
		err = decode(name, data, &m)
	}
	if err != nil {
		return m, nil, err
	}
	if m.Version == "" && m.Artifacts == nil {
		return m, nil, invalid("%s is not the manifest of a cloud assembly", name)
	}
	artifacts := make(map[string]*artifact, len(m.Artifacts))
	for _, id := range value.Keys(m.Artifacts) {
		art := &artifact{}
		artifacts[id] = art
		// The type is read first, since an unknown one may use the same field names differently.
		var head struct{ Type string }
		where := fmt.Sprintf("%s: artifact %q", name, id)
		err := decode(where, m.Artifacts[id], &head)
		if err == nil && slices.Contains([]string{stackArtifact, assetArtifact, stageArtifact}, head.Type) {
			err = decode(where, m.Artifacts[id], art)
		}
		if err != nil {
			return m, nil, err
		}
	}
	return m, artifacts, nil
}

func (s *Stack) describe(manifestName, id string) error {
	art := s.artifact
	s.Name, s.DisplayPath = cmp.Or(art.Properties.StackName, id), cmp.Or(art.DisplayName, id)
	s.TerminationProtection = art.Properties.TerminationProtection
	s.Tags, s.Parameters = art.Properties.Tags, art.Properties.Parameters
	if len(s.Name) > 128 || !stackName.MatchString(s.Name) {
		return fault.New(fault.InvalidAssembly, "Start it with a letter, and use at most 128 letters, digits and hyphens.", "%s: %q is not a stack name", manifestName, s.Name)
	}
	if art.Environment != "" {
		match := environment.FindStringSubmatch(art.Environment)
		if match == nil || !value.IsRegion(match[2]) {
			return invalid("%s: the environment of %s is %q, not aws://ACCOUNT/REGION", manifestName, s.Name, art.Environment)
		}
		if match[1] != "unknown-account" {
			s.Account = match[1]
		}
		if match[2] != "unknown-region" {
			s.Region = match[2]
		}
	}
	if s.Tags == nil {
		return s.tagsFromMetadata(manifestName)
	}
	return nil
}

// tagsFromMetadata reads stack tags from where older CDK versions put them.
func (s *Stack) tagsFromMetadata(manifestName string) error {
	for _, entry := range s.artifact.Metadata["/"+s.DisplayPath] {
		if entry.Type != "aws:cdk:stack-tags" {
			continue
		}
		var tags []struct{ Key, Value string }
		if err := decode(manifestName+": the tags of "+s.Name, entry.Data, &tags); err != nil {
			return err
		}
		s.Tags = map[string]string{}
		for _, tag := range tags {
			s.Tags[tag.Key] = tag.Value
		}
	}
	return nil
}

// link attaches to each stack the stacks and asset manifests that it depends on.
func link(manifestName string, stacks map[string]*Stack, artifacts map[string]*artifact) error {
	for _, id := range value.Keys(stacks) {
		s := stacks[id]
		for _, needed := range slices.Compact(slices.Sorted(slices.Values(s.artifact.Dependencies))) {
			switch art := artifacts[needed]; {
			case art == nil:
				return invalid("%s: %s depends on %q, which is not in the manifest", manifestName, s.Name, needed)
			case art.Type == stackArtifact:
				s.Dependencies = append(s.Dependencies, stacks[needed])
			case art.Type == assetArtifact:
				s.assetManifests = append(s.assetManifests, art.Properties.File)
			}
		}
	}
	return nil
}

// checkAcyclic marks a stack false in done while it is on the trail, and true afterwards.
func checkAcyclic(s *Stack, trail []*Stack, done map[*Stack]bool) error {
	if finished, seen := done[s]; finished {
		return nil
	} else if seen {
		var names []string
		for _, member := range append(trail[slices.Index(trail, s):], s) {
			names = append(names, member.Name)
		}
		return fault.New(fault.DependencyError, "Remove one of the dependencies.", "stacks form a cycle: %s", strings.Join(names, " -> "))
	}
	done[s], trail = false, append(trail, s)
	for _, needed := range s.Dependencies {
		if err := checkAcyclic(needed, trail, done); err != nil {
			return err
		}
	}
	done[s] = true
	return nil
}
