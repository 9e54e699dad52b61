package assembly

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Contents is what a stack's files hold.
type Contents struct {
	Tree             *Tree
	Files            []FileAsset // without the templates of the stack and its nested stacks
	Templates        []FileAsset // those templates
	Images           []ImageAsset
	Errors, Warnings []string // annotations, each as "construct path: text"
	Hash             string   // of the stack's manifest entry and files, however they were saved

	dummies map[string]bool // the CDK's dummy values in those files, if the assembly misses context
}

// Tree is a template and those of its nested stacks.
type Tree struct {
	Template *template.Template
	File     string           // from the assembly's root
	Nested   map[string]*Tree // by logical id; absent if the assembly names no file for it
}

// Size counts the declared resources, with those of nested stacks.
func (t *Tree) Size() int {
	size := t.Template.Len()
	for _, child := range t.Nested {
		size += child.Size()
	}
	return size
}

// Load reads the stack's templates, assets and annotations, once.
func (s *Stack) Load() (*Contents, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.contents != nil || s.err != nil {
		return s.contents, s.err
	}
	l := &loader{stack: s, hash: sha256.New(), trees: map[string]*subtree{}, sources: map[string]string{}}
	switch err := l.load(); {
	case err == nil:
		s.contents = &l.Contents
	case fault.Coded(err):
		s.err = fault.Join(fault.At(err, fault.InvalidAssembly, s.Name, ""))
	default:
		return nil, err // the storage failed, and may not next time
	}
	return s.contents, s.err
}

type loader struct {
	Contents
	stack   *Stack
	hash    hash.Hash
	trees   map[string]*subtree // by file
	sources map[string]string   // object key -> file, for the assets that are single files
}

// subtree keeps a tree's measures, so that a file used many times is walked once.
type subtree struct {
	*Tree
	size, height int
}

func (l *loader) load() error {
	s := l.stack
	l.note("", []byte(value.JSON(s.artifact)))
	if err := l.annotations(); err != nil {
		return err
	}
	for _, name := range s.assetManifests {
		if err := l.assets(name); err != nil {
			return err
		}
	}
	if s.artifact.Properties.TemplateFile == "" {
		return invalid("the manifest names no templateFile")
	}
	name, err := inside(s.dir, s.artifact.Properties.TemplateFile)
	if err != nil {
		return err
	}
	top, err := l.tree(name, nil)
	if err != nil {
		return err
	}
	l.Templates = slices.DeleteFunc(slices.Clone(l.Files), func(f FileAsset) bool { return l.trees[f.Source] == nil })
	l.Files = slices.DeleteFunc(l.Files, func(f FileAsset) bool { return l.trees[f.Source] != nil })
	l.Tree, l.Hash = top.Tree, hex.EncodeToString(l.hash.Sum(nil))
	return nil
}

func (l *loader) note(name string, data []byte) {
	_, _ = fmt.Fprintf(l.hash, "%q %d\n", name, len(data))
	l.hash.Write(data)
	l.noteDummies(data)
}

// readInto decodes a file named relative to the stack's folder, and gives its path.
func (l *loader) readInto(relative string, out any) (string, error) {
	name, err := inside(l.stack.dir, relative)
	if err != nil {
		return "", err
	}
	data, err := l.stack.assembly.readJSON(name, maxManifestBytes)
	if err != nil {
		return "", err
	}
	l.note(name, data)
	return name, decode(name, data, out)
}

func (l *loader) tree(name string, trail []string) (*subtree, error) {
	if slices.Contains(trail, name) {
		return nil, invalid("nested stacks form a cycle: %s -> %s", strings.Join(trail, " -> "), name)
	}
	known := l.trees[name]
	if len(trail) > maxNesting || known != nil && len(trail)+known.height > maxNesting {
		return nil, fault.New(fault.LimitExceeded, "Flatten the stacks.", "stacks are nested over %d levels, at %s", maxNesting, name)
	}
	if known != nil {
		return known, nil
	}
	data, err := l.stack.assembly.readTemplate(name)
	if err != nil {
		return nil, err
	}
	l.note(name, data)
	t, err := template.Parse(name, data)
	if err != nil {
		return nil, err
	}
	sub := &subtree{Tree: &Tree{Template: t, File: name, Nested: map[string]*Tree{}}, size: t.Len()}
	l.trees[name] = sub
	return sub, l.nest(sub, append(trail, name))
}

func (l *loader) nest(parent *subtree, trail []string) error {
	paths := parent.Template.NestedPaths()
	for _, id := range value.Keys(paths) {
		name, err := l.nestedFile(paths[id], parent.Template.NestedURLEnd(id))
		if err != nil {
			return fault.Join(fault.At(err, fault.InvalidAssembly, "", id))
		}
		if name == "" {
			continue
		}
		child, err := l.tree(name, trail)
		if err != nil {
			return err
		}
		parent.Nested[id] = child.Tree
		parent.size, parent.height = parent.size+child.size, max(parent.height, child.height+1)
		if parent.size > template.MaxResources {
			return fault.New(fault.LimitExceeded, "Split the app.", "with its nested stacks, the stack has over %d resources", template.MaxResources)
		}
	}
	return nil
}

// nestedFile finds a nested template. An app synthesized without the CDK CLI records no
// path, but its TemplateURL ends in the key under which the file would be published.
func (l *loader) nestedFile(recorded, url string) (string, error) {
	if recorded != "" {
		return inside(l.stack.dir, recorded)
	}
	for more := len(url) <= maxPathBytes; more; _, url, more = strings.Cut(url, "/") {
		if source := l.sources[url]; source != "" {
			return source, nil
		}
	}
	return "", nil
}

func (l *loader) annotations() error {
	var more metadata
	if name := l.stack.artifact.AdditionalMetadataFile; name != "" {
		if _, err := l.readInto(name, &more); err != nil && !fault.Is(err, fault.MissingFile) {
			return err
		}
	}
	own, legacy := l.stack.artifact.Metadata, ""
	for _, construct := range value.Keys(own, more) {
		for _, entry := range slices.Concat(own[construct], more[construct]) {
			switch entry.Type {
			case "aws:cdk:error":
				l.Errors = append(l.Errors, annotation(construct, entry.Data))
			case "aws:cdk:warning":
				l.Warnings = append(l.Warnings, annotation(construct, entry.Data))
			case "aws:cdk:asset":
				legacy = construct
			}
		}
	}
	// This stops a deploy, but not a command that publishes nothing.
	if legacy != "" {
		l.Errors = append(l.Errors, legacy+": assets of the legacy synthesizer are not published; synthesize with CDK v2's DefaultStackSynthesizer")
	}
	return nil
}

func annotation(construct string, data json.RawMessage) string {
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = string(data) // a message that holds tokens is an object
	}
	return construct + ": " + text
}
