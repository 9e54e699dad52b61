// Package jsonfile reads JSON as users save it, and says where it is broken.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

const maxDepth = 200

// The decoder quotes the character it stopped at, which may be part of a secret.
var quotedCharacter = regexp.MustCompile(`^invalid character '.+?' `)

// UTF8 drops a byte order mark, and converts UTF-16 that has one.
func UTF8(file string, data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(text) {
		return nil, fault.New(fault.InvalidJSON, "Save it as UTF-8.", "%s is neither UTF-8 nor UTF-16 text", file)
	}
	return text, nil
}

// Clean checks a file and gives it as compact UTF-8, the same however it was saved.
func Clean(file string, data []byte) ([]byte, error) {
	text, err := UTF8(file, data)
	if err != nil {
		return nil, err
	}
	if at := tooDeep(text); at >= 0 {
		line, column := position(text, at)
		return nil, fault.New(fault.LimitExceeded, "Flatten the value.",
			"%s, line %d, column %d: nested over %d levels", file, line, column, maxDepth)
	}
	var compact bytes.Buffer
	if json.Compact(&compact, text) != nil {
		return nil, syntaxError(file, text)
	}
	return compact.Bytes(), nil
}

// syntaxError parses again, because only Unmarshal reports an offset.
func syntaxError(file string, text []byte) error {
	at, reason := len(text), "the text ends too early"
	var syntax *json.SyntaxError
	if errors.As(json.Unmarshal(text, new(json.RawMessage)), &syntax) && quotedCharacter.MatchString(syntax.Error()) {
		at, reason = int(syntax.Offset)-1, quotedCharacter.ReplaceAllString(syntax.Error(), "unexpected character ")
		switch {
		case bytes.HasPrefix(text[at:], []byte("//")) || bytes.HasPrefix(text[at:], []byte("/*")):
			reason = "comments are not allowed"
		case (text[at] == '}' || text[at] == ']') && bytes.HasSuffix(bytes.TrimSpace(text[:at]), []byte(",")):
			reason = "a comma follows the last item"
		}
	}
	line, column := position(text, at)
	return fault.New(fault.InvalidJSON, "Correct the file, or synthesize it again.",
		"%s, line %d, column %d: not valid JSON: %s", file, line, column, reason)
}

// tooDeep gives the offset of the first bracket past the limit, or -1.
func tooDeep(text []byte) int {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '{' || c == '[':
			if depth++; depth > maxDepth {
				return i
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return -1
}

func position(text []byte, offset int) (line, column int) {
	before := text[:max(offset, 0)]
	start := bytes.LastIndexByte(before, '\n') + 1
	return bytes.Count(before, []byte("\n")) + 1, utf8.RuneCount(before[start:]) + 1
}
