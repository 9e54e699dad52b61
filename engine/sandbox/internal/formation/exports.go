package formation

import (
	"cmp"
	"html"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

type export struct {
	output
	stack *stack
}

func (g *region) exports() map[string]export {
	all := map[string]export{}
	for _, s := range g.existing() {
		for _, o := range s.outputs {
			if o.export != "" {
				all[o.export] = export{o, s}
			}
		}
	}
	return all
}

// importers names the stacks that read an export, apart from some.
func (g *region) importers(name string, apart ...*stack) (names []string) {
	for _, s := range g.existing() {
		if s.imports[name] && !slices.Contains(apart, s) {
			names = append(names, s.name)
		}
	}
	return names
}

// checkExports refuses to give a stack these outputs if that takes another's name, or changes what another reads.
func (g *region) checkExports(s *stack, outputs []output, leaving ...*stack) error {
	present, next := g.exports(), map[string]output{}
	for _, o := range outputs {
		if o.export == "" {
			continue
		}
		if holder := cmp.Or(present[o.export].stack, s); holder != s || next[o.export].name != "" {
			return exportTaken.broken(o.export, holder.name)
		}
		next[o.export] = o
	}
	for _, o := range s.outputs {
		readers := strings.Join(g.importers(o.export, leaving...), ", ")
		switch after, stays := next[o.export]; {
		case readers != "" && !stays:
			return exportInUse.broken("delete", o.export, readers)
		case readers != "" && after.value != o.value:
			return exportInUse.broken("update", o.export, readers)
		}
	}
	return nil
}

func (g *region) listExports(in form) (string, error) {
	all := g.exports()
	return page(in, "Exports", value.Keys(all), func(name string) string {
		return wire.Tags("ExportingStackId", all[name].stack.id, "Name", name, "Value", all[name].value)
	})
}

func (g *region) listImports(in form) (string, error) {
	readers := g.importers(in.Get("ExportName"))
	if readers == nil {
		return "", notImported.broken(in.Get("ExportName"))
	}
	return page(in, "Imports", readers, html.EscapeString)
}
