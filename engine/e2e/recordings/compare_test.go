package recordings

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// mask finds what stands for any text in a recording. Besides the recorder's own masks, those are
// random names that it missed: of stacks, of resources that CloudFormation named, AppSync's ids, and UUIDs.
var mask = regexp.MustCompile(`<[\w .:/-]+>|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|^stack-[0-9a-f]{8}|` +
	`^CFN-\w+-\w{12}$|-[a-zA-Z0-9]*[A-Z][a-zA-Z0-9]{6,}$|-[a-z0-9]{13}$|\b[a-z0-9]{26}(\b|GraphQL)`)

// partial is an answer of CloudFormation's own API, with only the fields that state can give.
type partial value.Object

// comparison holds answers against a recording.
type comparison struct {
	found differences
	// words are the masks that have no brackets.
	words []string
}

func (c comparison) sameText(recorded, got string) bool {
	parts := mask.Split(recorded, -1)
	for i := range parts {
		parts[i] = regexp.QuoteMeta(parts[i])
		for _, word := range c.words {
			parts[i] = strings.ReplaceAll(parts[i], regexp.QuoteMeta(word), ".*")
		}
	}
	return regexp.MustCompile(`(?s)^` + strings.Join(parts, ".*") + `$`).MatchString(got)
}

// compare notes each place at which got is not what was recorded. Scalars are compared as text.
func (c comparison) compare(place string, recorded, got any) {
	if text, ok := got.(string); ok && isDocument(recorded) {
		_ = value.Decode([]byte(text), &got) // the recorder parsed JSON inside strings; other text differs below
	}
	switch recorded := recorded.(type) {
	case value.Object:
		switch got := got.(type) {
		case value.Object:
			c.compareObjects(place, recorded, got)
			return
		case partial:
			for key := range got {
				c.compare(place+"."+key, recorded[key], got[key])
			}
			return
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(recorded) {
			c.compareLists(place, recorded, got)
			return
		}
	case nil:
		if isEmpty(got) {
			return
		}
	default:
		want, _ := value.Text(recorded)
		text, scalar := value.Text(got)
		if scalar && c.sameText(want, text) || isDocument(got) && mask.FindString(want) == want && want != "" {
			return
		}
	}
	if got != nil || !isEmpty(recorded) {
		c.found.add(place, "AWS had %s, and the replay has %s", value.JSON(recorded), value.JSON(got))
	}
}

func (c comparison) compareObjects(place string, recorded, got value.Object) {
	rest := maps.Clone(got)
	for _, want := range value.Keys(recorded) {
		keys, key := value.Keys(rest), want
		if i := slices.IndexFunc(keys, func(key string) bool { return recorded[key] == nil && c.sameText(want, key) }); i >= 0 {
			key = keys[i]
		}
		c.compare(place+"."+want, recorded[want], rest[key])
		delete(rest, key)
	}
	for key, v := range rest {
		c.compare(place+"."+key, nil, v)
	}
}

// compareLists pairs each recorded item with the closest of the others, as AWS's lists have no set order.
func (c comparison) compareLists(place string, recorded, got []any) {
	rest := slices.Clone(got)
	for _, want := range recorded {
		var closest differences
		at := 0
		for i, item := range rest {
			trial := comparison{differences{}, c.words}
			trial.compare(place, want, item)
			if closest == nil || len(trial.found) < len(closest) {
				closest, at = trial.found, i
			}
		}
		maps.Copy(c.found, closest)
		rest = slices.Delete(rest, at, at+1)
	}
}

func isDocument(v any) bool {
	switch v.(type) {
	case value.Object, partial, []any:
		return true
	}
	return false
}

// isEmpty reports whether a value says no more than its absence would.
func isEmpty(v any) bool {
	return slices.Contains([]string{`null`, `""`, `[]`, `{}`, `false`}, value.JSON(v))
}

func TestAComparisonFindsEachDifferenceAndNoOther(t *testing.T) {
	for _, c := range []struct{ recorded, got, places string }{
		{`{"Arn": "arn:<id:1>:end", "N": 5}`, `{"Arn": "arn:a/b:end", "N": "5", "Tags": []}`, ""},
		{`{"Arn": "arn:<id:1>:end"}`, `{"Arn": "arn:a:other"}`, ".Arn"},
		{`{"Gone": "x", "Masked": "<any>"}`, `{"Added": "y"}`, ".Added .Gone .Masked"},
		{`{"Policy": {"Id": "a"}}`, `{"Policy": "{\"Id\": \"b\"}"}`, ".Policy.Id"},
		{`{"L": [{"K": "a"}, {"K": "b"}]}`, `{"L": [{"K": "b"}, {"K": "a"}]}`, ""},
		{`{"L": ["a", "a"]}`, `{"L": ["a", "b"]}`, ".L"},
		{`{"L": ["a"]}`, `{"L": []}`, ".L"},
	} {
		var recorded, got any
		if value.Decode([]byte(c.recorded), &recorded) != nil || value.Decode([]byte(c.got), &got) != nil {
			t.Fatalf("%+v is not JSON", c)
		}
		found := differences{}
		comparison{found: found}.compare("", recorded, got)
		if places := strings.Join(value.Keys(found), " "); places != c.places {
			t.Errorf("%s against %s differs at %q, want %q", c.got, c.recorded, places, c.places)
		}
	}
}
