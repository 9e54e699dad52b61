package realism

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"maps"
	"slices"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// editor is a fact that can change a successful answer.
type editor interface {
	edit(m *Model, c *call, body []byte) (edited []byte, cause Cause)
}

func (m *Model) alter(c *call, answer *wire.Response) {
	if c.trusted {
		return
	}
	for e := range all[editor]() {
		if body, cause := e.edit(m, c, answer.Body); cause != "" && !bytes.Equal(body, answer.Body) {
			m.refusals[cause]++
			answer.Body = body
			answer.Header.Del("X-Amz-Crc32")
		}
	}
}

// show gives a thing another status in answers about it, during a period.
type show struct {
	during string
	on     pattern
	status phrase
	as     string
	from   string
}

func (s show) source() string { return s.from }

func (s show) edit(m *Model, c *call, body []byte) ([]byte, Cause) {
	if !s.on.matches(c.label) {
		return body, ""
	}
	for _, t := range m.reached(c, addressing) {
		if cause, running := t.during(s.during, c.now); running {
			return compiled(string(s.status)).ReplaceAllLiteral(body, []byte(s.as)), cause
		}
	}
	return body, ""
}

// hide leaves a thing out of lists and searches during a period.
type hide struct {
	during string
	on     pattern
	from   string
}

func (h hide) source() string { return h.from }

func (h hide) edit(m *Model, c *call, body []byte) (_ []byte, cause Cause) {
	if !h.on.matches(c.label) {
		return body, ""
	}
	for _, t := range m.mentionedIn(string(body), c.Region) {
		if why, running := t.during(h.during, c.now); running {
			body, cause = withoutItems(body, t), why
		}
	}
	return body, cause
}

// withoutItems drops the items that name a thing from the outermost lists of a JSON or XML answer.
func withoutItems(body []byte, t *thing) []byte {
	var fields document
	if json.Unmarshal(body, &fields) == nil {
		for name, v := range fields {
			if items, ok := v.([]any); ok {
				fields[name] = slices.DeleteFunc(items, func(item any) bool { return t.namedIn(string(wire.Marshal(item))) })
			}
		}
		return wire.Marshal(fields)
	}
	var kept []byte
	for decoder := xml.NewDecoder(bytes.NewReader(body)); ; {
		start := decoder.InputOffset()
		token, err := decoder.Token()
		if err != nil {
			return append(kept, body[start:]...)
		}
		element, _ := token.(xml.StartElement)
		isItem := element.Name.Local == "item" || element.Name.Local == "member"
		if isItem && decoder.Skip() != nil {
			return body
		}
		if part := body[start:decoder.InputOffset()]; !isItem || !t.namedIn(string(part)) {
			kept = append(kept, part...)
		}
	}
}

// linger has a read go on answering as it did just before a thing's delete, during a period.
type linger struct {
	during string
	remove pattern
	// read takes the same parameters as the delete. For a REST service it is a method, on the same path.
	read string
	on   pattern // the read's label
	// list is the answer's field, if the read lists many things.
	list string
	from string
}

func (l linger) source() string { return l.from }

// lastLooks makes the reads whose answers will outlive what the call deletes.
func (m *Model) lastLooks(c *call) map[string]*wire.Response {
	looks := map[string]*wire.Response{}
	for l := range all[linger]() {
		if !l.remove.matches(c.label) {
			continue
		}
		read := c.As(l.read, c.fields)
		if c.Protocol == wire.REST {
			read = c.At(l.read, c.URL.Path)
		}
		if answer := m.backend(read); answer.OK() {
			looks[l.read] = answer
		}
	}
	return looks
}

func (m *Model) staleAnswer(c *call) *wire.Response {
	m.mu.Lock()
	defer m.mu.Unlock()
	for l := range all[linger]() {
		if l.list != "" || !l.on.matches(c.label) {
			continue
		}
		for _, t := range m.reached(c, addressing) {
			if _, running := t.during(l.during, c.now); running && t.lastLooks[l.read] != nil {
				m.refusals[StillListed]++
				answer := *t.lastLooks[l.read]
				answer.Header = maps.Clone(answer.Header)
				m.alter(c, &answer)
				return &answer
			}
		}
	}
	return nil
}

// edit puts deleted things back in a list that has no filter.
func (l linger) edit(m *Model, c *call, body []byte) (_ []byte, cause Cause) {
	var fields document
	if l.list == "" || !l.on.matches(c.label) || len(c.fields) > 0 || json.Unmarshal(body, &fields) != nil || fields == nil {
		return body, ""
	}
	items, _ := fields[l.list].([]any)
	for _, t := range m.things {
		if _, running := t.during(l.during, c.now); !running || !t.in(c.Region) || t.lastLooks[l.read] == nil {
			continue
		}
		before, _ := t.lastLooks[l.read].Fields()[l.list].([]any)
		for _, item := range before {
			if t.namedIn(string(wire.Marshal(item))) {
				items, cause = append(items, item), StillListed
			}
		}
	}
	fields[l.list] = items
	return wire.Marshal(fields), cause
}
