package state

import "github.com/stackrun/stackrun/engine/internal/value"

// displacedKey is the one key of RecordOwn.Displaced. Its value is hidden whole, as nothing says
// which parts of someone else's policy are secret.
const displacedKey = "places"

// Displaced is what the record's create or update overwrote, by place. Until its deploy is
// complete, removing the record from a place puts that back.
func (r *Record) Displaced() map[string]string {
	places, _ := value.Unhide(r.Own.Displaced[displacedKey]).(value.Object)
	all := make(map[string]string, len(places))
	for place, content := range places {
		all[place], _ = content.(string)
	}
	return all
}

// Displacing is the record with what it is about to overwrite. An empty content says that a place is vacant.
func (r *Record) Displacing(occupants map[string]string) *Record {
	places := value.Object{}
	for place, content := range r.Displaced() {
		places[place] = content
	}
	for place, content := range occupants {
		if places[place] = content; content == "" {
			delete(places, place)
		}
	}
	out := r.Copy()
	if out.Own.Displaced = nil; len(places) > 0 {
		out.Own.Displaced = value.Object{displacedKey: value.Hide(places)}
	}
	return out
}

// OutlivesRollback reports whether a rollback leaves a new resource in AWS. Retain does not keep
// one in the place of what it overwrote.
func (r *Record) OutlivesRollback() bool { return r.DeletionPolicy == Retain && r.Own.Displaced == nil }
