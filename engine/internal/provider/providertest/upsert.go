package providertest

import (
	"maps"
	"slices"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// takeOver checks that an Upserter sees someone else's resource, and that deleting one which
// has overwritten it puts it back.
func (s suite) takeOver(t *testing.T) {
	e, r, want := s.begin(t)
	occupants := func() (byPlace map[string]string, contents []string) {
		found, err := s.provider.(resource.Upserter).Occupants(e.Ctx, r)
		e.Check(cloud.IgnoreMissing(err))
		return found.Occupants, slices.DeleteFunc(slices.Sorted(maps.Values(found.Occupants)), func(content string) bool { return content == "" })
	}
	if _, contents := occupants(); len(contents) > 0 {
		t.Errorf("before the create, its places hold %q", contents)
	}
	theirs := s.create(e, r)
	displaced, before := occupants()
	if len(before) == 0 {
		t.Fatal("after the create, its places are vacant")
	}

	ours := r
	ours.Token, ours.Displaced = token(), displaced
	thing := catalog.Lookup(s.Type).Things("", catalog.Instance{Properties: r.Properties})[0]
	for _, p := range s.Props {
		if _, isContent := thing.Content[p.Name]; isContent && thing.Overwritten && p.B != "" {
			ours.Properties = value.With(ours.Properties, e.JSON(p.B), p.Name)
		}
	}
	made, err := e.Do(s.provider.Create, ours)
	e.Check(err)
	_, err = e.Do(s.provider.Delete, merged(ours, made))
	e.Check(err)
	if _, after := occupants(); !slices.Equal(before, after) {
		t.Errorf("its places held %q, and after the delete %q", before, after)
	}
	s.readBack(theirs, "after the delete of what overwrote it", want)
}
