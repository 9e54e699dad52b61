package compare

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// pairing says which item of AWS's list is which of the template's.
type pairing struct {
	wantOf   []int  // by AWS's item
	isPaired []bool // by the template's item
}

const (
	unpaired = -1
	// maxTries bounds how many items each one is compared with, so that time stays linear.
	maxTries = 64
)

// pair finds the items that are the same, and then those that are one thing with other settings.
func (w *walker) pair(at place, want, got []any) pairing {
	p := pairing{wantOf: slices.Repeat([]int{unpaired}, len(got)), isPaired: make([]bool, len(want))}
	each := at.at("*")
	same := func(a, b any) bool { return w.same(at.inItem(b), a, b) }
	fingerprint := func(item any) []string { return []string{w.fingerprint(each, item, false)} }
	p.match(want, got, same, fingerprint, fingerprint)
	// AWS may have added to an item, or left a part out.
	identity := func(item any) []string {
		return slices.DeleteFunc([]string{w.identity(at, item)}, func(s string) bool { return s == "" })
	}
	anySign := func(item any) []string {
		return slices.Concat(identity(item), w.leaves(each, item, false), []string{"any item"})
	}
	bestSigns := func(item any) []string {
		if named := identity(item); len(named) > 0 && !value.HasSecret(item) {
			return named
		}
		return anySign(item)
	}
	p.match(want, got, same, bestSigns, anySign)
	p.match(want, got, func(_, _ any) bool { return true }, identity, identity)
	isOnlyItem := len(want) == 1 && len(got) == 1 && isObject(want[0]) && isObject(got[0])
	if isOnlyItem && w.identity(at, got[0]) == "" {
		p.wantOf[0], p.isPaired[0] = 0, true
	}
	return p
}

// match pairs each free item with one that fits, among those that share its rarest sign.
func (p pairing) match(want, got []any, fits func(want, got any) bool, signsWanted, signsHeld func(item any) []string) {
	if !slices.Contains(p.isPaired, false) {
		return
	}
	bySign := map[string][]int{}
	for j, item := range got {
		if p.wantOf[j] != unpaired {
			continue
		}
		for _, sign := range signsHeld(item) {
			bySign[sign] = append(bySign[sign], j)
		}
	}
	for i, item := range want {
		if p.isPaired[i] {
			continue
		}
		rarest := ""
		for _, sign := range signsWanted(item) {
			for len(bySign[sign]) > 0 && p.wantOf[bySign[sign][0]] != unpaired {
				bySign[sign] = bySign[sign][1:]
			}
			if n := len(bySign[sign]); n > 0 && (rarest == "" || n < len(bySign[rarest])) {
				rarest = sign
			}
		}
		for _, j := range bySign[rarest][:min(len(bySign[rarest]), maxTries)] {
			if p.wantOf[j] == unpaired && fits(item, got[j]) {
				p.wantOf[j], p.isPaired[i] = i, true
				break
			}
		}
	}
}

// fingerprint is equal for values that differ only in spelling and order, and unless withDefaults is set, in defaults.
func (w *walker) fingerprint(at place, v any, withDefaults bool) string {
	leaves := w.leaves(at, v, withDefaults)
	slices.Sort(leaves)
	return "=" + strings.Join(leaves, ",")
}

// leaves lists each scalar of a value with its path.
func (w *walker) leaves(at place, v any, withDefaults bool) []string {
	var all []string
	v, _ = document(v)
	switch v := v.(type) {
	case nil:
	case value.Object:
		for key, member := range v {
			all = append(all, w.leaves(at.at(key), member, withDefaults)...)
		}
	case []any:
		for _, item := range v {
			all = append(all, w.leaves(at.at("*"), item, withDefaults)...)
		}
	default:
		if !withDefaults && at.path[len(at.path)-1] != "*" && w.isDefault(at, nil, v) {
			return nil
		}
		text, _ := w.spelling(at, v)
		if loose := loosely(text); loose != strings.ToLower(text) || loose == "true" || loose == "false" {
			text = loose
		}
		all = append(all, strings.ReplaceAll(at.String(), ".*", "")+strconv.Quote(text))
	}
	return all
}
