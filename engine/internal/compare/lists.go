package compare

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// list compares two lists. A list of one may be written as its item.
func (w *walker) list(at place, want, got any) any {
	if want == nil && !w.judgesUndeclared(at) {
		return nil
	}
	wanted, held := withoutNulls(items(want)), withoutNulls(items(got))
	start := w.mark()
	var out []any
	if len(wanted) == len(held) && !w.Type.IsSet(at.path...) {
		for i := range wanted {
			out = append(out, w.item(at, wanted[i], held[i]))
		}
	} else {
		out = w.set(at, wanted, held)
	}
	switch out = withoutNulls(out); {
	case !w.differsSince(start):
		return want
	case len(out) == 0:
		return nil
	}
	return out
}

func withoutNulls(list []any) []any {
	return slices.DeleteFunc(slices.Clone(list), func(item any) bool { return item == nil })
}

func (p place) inItem(item any) place {
	p = p.at("*")
	p.item = item
	return p
}

func (w *walker) item(list place, want, got any) any { return w.value(list.inItem(got), want, got) }

// set compares two lists in any order. It gives the items in AWS's order, and may give nil ones.
func (w *walker) set(at place, want, got []any) []any {
	p := w.pair(at, want, got)
	var out []any
	for j, item := range got {
		if i := p.wantOf[j]; i != unpaired {
			out = append(out, w.item(at, want[i], item))
		} else if !w.mayBeExtra(at, item) {
			out = append(out, w.differ(at.inItem(item), nil, item))
		}
	}
	seen := map[string]bool{} // AWS keeps one of two equal items of a set
	for i, item := range want {
		if p.isPaired[i] {
			seen[value.JSON(value.Unhide(item))] = true
		}
	}
	for i, item := range want {
		switch isRepeat := seen[value.JSON(value.Unhide(item))] && w.Type.IsSet(at.path...); {
		case p.isPaired[i]:
		case isRepeat:
			out = append(out, item)
		case isObject(item) && w.strict().same(at.inItem(item), item, nil): // it has nothing that AWS gives back
			out = append(out, w.value(at.inItem(item), item, nil))
		default:
			out = append(out, w.differ(at.inItem(item), item, nil))
		}
	}
	return out
}

// mayBeExtra reports whether an item that was not declared is AWS's own, or another record's.
func (w *walker) mayBeExtra(at place, item any) bool {
	setting, each := w.Type.Setting(at.path...), w.Type.Setting(at.at("*").path...)
	if setting.Chosen && setting.Key != "" || each.Chosen || each.Moves {
		return true
	}
	if claim := w.claimOn(at, item); claim != "" {
		return w.accountedFor(at.path, claim)
	}
	inItem := at.inItem(item)
	inItem.closed = true
	if !isObject(item) {
		return len(w.defaults(inItem)) > 0 && w.isDefault(inItem, nil, item)
	}
	return w.strict().same(inItem, nil, item)
}

// strict is a walker that excuses nothing: what is ignored in an item does not excuse the whole of it.
func (w *walker) strict() *walker {
	strict := *w
	strict.notes, strict.Ignores, strict.Claimed = notes{}, nil, nil
	return &strict
}

// claimOn is the claim by which another record would stand for an item, or is empty.
func (w *walker) claimOn(at place, item any) string {
	if len(at.path) > 1 {
		return ""
	}
	return w.Type.ItemClaim(w.Region, w.instance(), at.path[0], item)
}

// usualKeys are the fields that name an item, where the catalog says nothing.
var usualKeys = []string{"Id", "Name", "Key", "IndexName", "PolicyName", "AttributeName"}

// identity is equal for two items that are one thing, whatever their settings. It is empty if that cannot be told.
func (w *walker) identity(at place, item any) string {
	fields := strings.Fields(w.Type.Setting(at.path...).Key)
	if claim := w.claimOn(at, item); claim != "" && len(fields) == 0 {
		return claim
	}
	if i := slices.IndexFunc(usualKeys, func(field string) bool { return value.Get(item, field) != nil }); i >= 0 && len(fields) == 0 {
		fields = usualKeys[i : i+1]
	}
	var parts []string
	for _, field := range fields {
		parts = append(parts, field+"="+w.fingerprint(at.at("*").at(field), value.Get(item, field), false))
	}
	return strings.Join(parts, " ")
}
