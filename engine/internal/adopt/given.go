package adopt

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"unicode"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/template/jsonfile"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

var quotes = [][2]string{{`"`, `"`}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}}

// Tidy drops what pasting leaves around a text: white space, invisible characters and pairs of quotes.
func Tidy(text string) string {
	text = strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
	for _, pair := range quotes {
		inner, opens := strings.CutPrefix(text, pair[0])
		inner, closes := strings.CutSuffix(inner, pair[1])
		if opens && closes && !strings.Contains(inner, pair[1]) {
			return Tidy(inner)
		}
	}
	return text
}

// Given collects ids by logical id. No error quotes an id, which may be a credential.
type Given map[string]string

// Add tidies a pair and adds it.
func (g Given) Add(key, id string) error {
	key, id = Tidy(key), Tidy(id)
	switch earlier, twice := g[key]; {
	case id == "":
		return fault.New(fault.UsageError, "Give its id, or leave it out.", "the id of %q is empty", key)
	case twice && earlier != id:
		return fault.New(fault.UsageError, "Keep one of them.", "%q is given two ids", key)
	}
	g[key] = id
	return nil
}

func tidied(pairs events.Pairs) (Given, error) {
	g := Given{}
	var errs []error
	for _, key := range value.Keys(pairs) {
		errs = append(errs, g.Add(key, pairs[key]))
	}
	return g, errors.Join(errs...)
}

// ParseMapping reads a JSON object of logical ids and ids. name says where it comes from.
func ParseMapping(name string, data []byte) (Given, error) {
	const shape = `Write one such as {"Queue": "https://sqs.eu-west-1.amazonaws.com/111122223333/orders"}.`
	text, err := jsonfile.Clean(name, data)
	if err != nil {
		return nil, fault.New(fault.UsageError, shape, "%s", fault.List(err, "")[0].Message)
	}
	d, g := json.NewDecoder(bytes.NewReader(text)), Given{}
	if first, _ := d.Token(); first != json.Delim('{') {
		return nil, fault.New(fault.UsageError, shape, "%s must hold a JSON object", name)
	}
	for d.More() {
		key, _ := d.Token() // the text is valid
		token, _ := d.Token()
		id, ok := token.(string)
		if !ok {
			return nil, fault.New(fault.UsageError, "Put it in quotes.", "%s: the id of %q is not a string", name, key)
		}
		if err := g.Add(key.(string), id); err != nil {
			return nil, err
		}
	}
	return g, nil
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// flag is --resource as it must be typed at a shell.
func flag(key, id string) string {
	pair := key + "=" + id
	if !plainWord.MatchString(pair) {
		pair = "'" + strings.ReplaceAll(pair, "'", `'\''`) + "'"
	}
	return "--resource " + pair
}
