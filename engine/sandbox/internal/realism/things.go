package realism

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// The events that a period can follow, by whichever route they come about.
const (
	created pattern = "created"
	deleted pattern = "deleted"
)

// inPath stands, in a list of parameters, for a REST call's path.
const inPath = "/"

// kind says how a service's own API makes, changes and deletes a type. Cloud Control's calls need none.
type kind struct {
	typ                    string
	create, update, remove pattern
	// names are the create's parameters, or its answer's fields, that name the thing.
	names []string
	// address lists the parameters that say which thing a call acts on. Without it, all but filters do.
	address []string
}

func (kind) source() string { return "the service's API reference" }

// thing is a resource. It is kept after its delete, which AWS remembers for a while too.
type thing struct {
	typ, region string
	names       []string
	fields      document
	text        string // the fields as JSON
	pastText    string // that of all its earlier versions
	alive       bool
	since       time.Time // when its create ended

	periods   map[periodKey]time.Time // when each ends
	lastLooks map[string]*wire.Response
	writer    *write
	request   *request // Cloud Control's latest operation on it
}

func (t *thing) name() string { return t.names[0] }

func (t *thing) namedIn(text string) bool {
	return slices.ContainsFunc(t.names, func(name string) bool {
		return strings.Contains(text, name) && slices.Contains(words(text), lastWord(name))
	})
}

func (t *thing) in(region string) bool {
	return t.region == region || strings.HasPrefix(t.typ, "IAM::") || t.typ == "S3::Bucket"
}

func (t *thing) set(fields document) {
	t.fields = fields
	if text := string(wire.Marshal(fields)); text != t.text {
		t.pastText, t.text = t.pastText+t.text, text
	}
}

func lastWord(name string) string {
	all := words(name)
	if len(all) == 0 {
		return name
	}
	return all[len(all)-1]
}

func (m *Model) mentionedIn(text, region string) []*thing {
	var found []*thing
	for _, word := range words(text) {
		for _, t := range m.byWord[word] {
			spelled := slices.ContainsFunc(t.names, func(name string) bool { return strings.Contains(text, name) })
			if spelled && t.in(region) && !slices.Contains(found, t) {
				found = append(found, t)
			}
		}
	}
	return found
}

func ofType(things []*thing, types pattern) []*thing {
	return slices.DeleteFunc(slices.Clone(things), func(t *thing) bool { return !types.matches(t.typ) })
}

// addressed gives the things of these types that the call acts on.
func (c *call) addressed(types pattern) []*thing {
	if c.subject != nil && types.matches(c.subject.typ) {
		return []*thing{c.subject}
	}
	return slices.DeleteFunc(ofType(c.mentions, types), func(t *thing) bool { return !t.namedIn(c.address(t.typ)) })
}

// address is the part of the call that says which thing of a type it acts on.
func (c *call) address(typ string) string {
	var parameters, parts []string
	for k := range all[kind]() {
		if k.typ == typ {
			parameters = k.address
		}
	}
	if slices.Contains(parameters, inPath) {
		parts = append(parts, c.URL.Path)
	}
	for name, v := range c.fields {
		text, _ := v.(string)
		if slices.Contains(parameters, name) || parameters == nil && !strings.HasPrefix(name, "Filter.") {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, " ")
}

// find gives the thing that has, or last had, this very name.
func (m *Model) find(typ, region, name string) *thing {
	for _, t := range m.byWord[lastWord(name)] {
		if t.typ == typ && t.in(region) && slices.Contains(t.names, name) {
			return t
		}
	}
	return nil
}

// create records the call's new thing. Some creates succeed for what exists, and those change nothing.
func (m *Model) create(c *call, typ string, names []string) {
	t := m.find(typ, c.Region, names[0])
	if t == nil {
		t = new(thing)
		m.things = append(m.things, t)
	}
	c.subject = t
	if t.alive {
		return
	}
	*t = thing{typ: typ, region: c.Region, names: names, alive: true, since: c.now, periods: map[periodKey]time.Time{}}
	t.set(c.fields)
	c.event = created
	for _, name := range names {
		if word := lastWord(name); !slices.Contains(m.byWord[word], t) {
			m.byWord[word] = append(m.byWord[word], t)
		}
	}
}

func (c *call) remove(t *thing) {
	if t.alive {
		c.subject, c.event = t, deleted
		t.alive, t.pastText = false, t.pastText+t.text
	}
}

// track records what a successful call to a service did.
func (m *Model) track(c *call, answer *wire.Response, lastLooks map[string]*wire.Response) {
	for k := range all[kind]() {
		switch {
		case k.create.matches(c.label):
			if names := k.namesOf(c, answer); len(names) > 0 {
				m.create(c, k.typ, names)
			}
		case k.update.matches(c.label):
			for _, t := range c.addressed(pattern(k.typ)) {
				fields := maps.Clone(t.fields)
				maps.Copy(fields, c.fields)
				t.set(fields)
			}
		case k.remove.matches(c.label):
			for _, t := range c.addressed(pattern(k.typ)) {
				t.lastLooks = lastLooks
				c.remove(t)
			}
		}
	}
	m.startPeriods(c)
}

func (k kind) namesOf(c *call, answer *wire.Response) []string {
	var names []string
	for _, field := range k.names {
		given, _ := c.fields[field].(string)
		if field == inPath {
			given = strings.Trim(c.URL.Path, "/")
		}
		var answered string
		if match := compiled(`(?:"` + field + `":\s*"|<` + field + `>)([^"<]+)`).FindSubmatch(answer.Body); match != nil {
			answered = string(match[1])
		}
		if name := cmp.Or(given, answered); name != "" {
			names = append(names, name)
		}
	}
	return names
}
