package recordings

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// A reference is an earlier step's id and a path into its result, as in <<s2.Queues[0].Url>>.
var (
	reference = regexp.MustCompile(`<<(s\d+)(.*?)>>`)
	pathPart  = regexp.MustCompile(`\.(\w+)\((?:"([^"]*)")?\)|\.([^.\[]+)|\[(-?\d+)\]`)
)

// errUnanswered marks a value that only CloudFormation's own API has.
var errUnanswered = errors.New("only CloudFormation can answer this")

var errAbsent = errors.New("nothing")

// results has what each step gave, by its id.
type results map[string]any

// resolve replaces the references in a value. A text that is one reference becomes the value that it names.
func (all results) resolve(v any) (any, error) {
	var errs []error
	follow := func(text string) any {
		match := reference.FindStringSubmatch(text)
		found, err := all.follow(match[1], match[2])
		errs = append(errs, err)
		return found
	}
	resolved := value.Map(v, func(leaf any) any {
		text, _ := leaf.(string)
		switch first := reference.FindString(text); first {
		case "":
			return leaf
		case text:
			return follow(text)
		}
		return reference.ReplaceAllStringFunc(text, func(text string) string { return fmt.Sprint(follow(text)) })
	})
	return resolved, errors.Join(errs...)
}

func (all results) follow(id, path string) (any, error) {
	v, answered := all[id]
	if !answered {
		return nil, errUnanswered
	}
	for _, part := range pathPart.FindAllStringSubmatch(path, -1) {
		method, argument, key, index := part[1], part[2], part[3], part[4]
		switch {
		case method != "":
			v = apply(method, argument, v)
		case index != "":
			v = item(v, index)
		default:
			if fields, ok := v.(partial); !ok {
				v = value.Get(v, key)
			} else if v, answered = fields[key]; !answered {
				return nil, errUnanswered
			}
		}
		if v == nil {
			return nil, fmt.Errorf("%s%s has %w at %s", id, path, errAbsent, part[0])
		}
	}
	return v, nil
}

// item counts a negative index from the end, as Python does.
func item(v any, index string) any {
	list, _ := v.([]any)
	i, _ := strconv.Atoi(index) // pathPart takes only digits
	if i < 0 {
		i += len(list)
	}
	if i < 0 || i >= len(list) {
		return nil
	}
	return list[i]
}

// apply is one of Python's methods. It gives nil for any other, or if the value does not suit it.
func apply(method, argument string, v any) any {
	text, _ := v.(string)
	var out any
	switch method {
	case "len":
		if list, ok := v.([]any); ok {
			out = strconv.Itoa(len(list))
		} else if object, ok := v.(value.Object); ok {
			out = strconv.Itoa(len(object))
		}
	case "json":
		_ = value.Decode([]byte(text), &out)
	case "decode":
		out = strings.NewReplacer(`\"`, `"`, `\/`, `/`).Replace(text)
	case "split":
		_ = value.Decode([]byte(value.JSON(strings.Split(text, argument))), &out)
	case "partition":
		before, after, _ := strings.Cut(text, argument)
		out = []any{before, argument, after}
	case "lower":
		out = strings.ToLower(text)
	}
	return out
}
