package realism

import (
	"fmt"
	"iter"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// document is a JSON object.
type document = map[string]any

// call is a request in the terms that facts use.
type call struct {
	*wire.Request
	label   string
	fields  document // the parameters; for Cloud Control, the resource's properties
	text    string   // the path, then the fields as JSON with sorted keys
	trusted bool
	control bool // it is a Cloud Control operation

	now      time.Time
	mentions []*thing
	subject  *thing    // what it creates or deletes, or updates through Cloud Control
	event    pattern   // created or deleted, once the backend has done that
	writing  *write    // the turn that it holds as a thing's one writer
	notUntil time.Time // Cloud Control's handler waits until then
}

var apiVersion = regexp.MustCompile(`/\d{4}-\d\d-\d\d`)

func (m *Model) serviceCall(r *wire.Request) *call {
	c := &call{Request: r, fields: r.Fields(), trusted: m.Trusts(r.AccessKey)}
	c.label = r.Service + ":" + strings.TrimSuffix(r.Operation, "/")
	if r.Service != "s3" {
		c.label = apiVersion.ReplaceAllString(c.label, "")
	}
	for _, noise := range []string{"Action", "Version", "Code", "ZipFile", "Content"} {
		delete(c.fields, noise)
	}
	c.text = r.URL.Path + " " + string(wire.Marshal(c.fields))
	if r.Service == "s3" && len(c.fields) == 0 {
		c.text += string(r.Payload)
	}
	return c
}

// objectCall reports whether a call is about an S3 object. Those are strongly consistent.
func objectCall(r *wire.Request) bool {
	return r.Service == "s3" && strings.Contains(strings.Trim(r.URL.Path, "/"), "/")
}

// pattern is a regular expression for a whole label or type. An empty one matches nothing.
type pattern string

// phrase is a regular expression for a part of a text. An empty one is in every text.
type phrase string

var expressions sync.Map

func compiled(expression string) *regexp.Regexp {
	re, ok := expressions.Load(expression)
	if !ok {
		re, _ = expressions.LoadOrStore(expression, regexp.MustCompile(expression))
	}
	return re.(*regexp.Regexp)
}

func (p pattern) matches(text string) bool {
	return p != "" && compiled("^(?:"+string(p)+")$").MatchString(text)
}

func (p phrase) in(text string) bool { return p == "" || compiled(string(p)).MatchString(text) }

// words splits a text at whatever cannot be in the last part of a name, URL or ARN.
func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_+=.@-", r)
	})
}

// fact is a row of the table.
type fact interface{ source() string }

// all gives the facts of one sort, in the table's order.
func all[F any]() iter.Seq[F] {
	return func(yield func(F) bool) {
		for _, row := range facts {
			if f, ok := row.(F); ok && !yield(f) {
				return
			}
		}
	}
}

// failure is an error as a service words it. "{}" in the message stands for the thing's name.
type failure struct {
	status        int
	code, message string
}

// refusal is a failure of one call.
type refusal struct {
	failure
	cause Cause
	// leaves says that Cloud Control's handler creates the resource before it fails.
	leaves bool
}

func (f failure) because(cause Cause, name string) *refusal {
	f.message = strings.ReplaceAll(f.message, "{}", name)
	return &refusal{failure: f, cause: cause}
}

func (f failure) answer(r *wire.Request) *wire.Response {
	code := f.code
	legacy, hasLegacy := strings.CutPrefix(code, "AWS.SimpleQueueService.")
	if hasLegacy { // SQS sends two codes: its JSON protocol's, and its older one in a header
		code = strings.Replace(legacy, "NonExistentQueue", "QueueDoesNotExist", 1)
	}
	answer := r.Fail(f.status, code, "%s", f.message)
	if hasLegacy {
		answer.Header.Set("X-Amzn-Query-Error", fmt.Sprintf("%s;Sender", f.code))
	}
	return answer
}
