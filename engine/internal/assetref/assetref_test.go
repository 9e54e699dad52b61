package assetref

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strings"
	"testing"
)

const hash = "3f9a1c07be5d2e8841c6a0b97d13f5e2a4c8067b9e1d3f5a7c20b4d6e8f1a3c5"

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func wrapped(text, between string) string {
	return strings.Join(regexp.MustCompile(".{1,60}").FindAllString(text, -1), between)
}

func TestAHashIsFoundHoweverItIsWritten(t *testing.T) {
	script := "#!/bin/sh\naws s3 cp s3://bucket/" + hash + ".zip /tmp/a?>~"
	for name, c := range map[string]struct {
		text  string
		found bool
	}{
		"a key":                {hash + ".zip", true},
		"a digest":             {"repo@sha256:" + hash, true},
		"after a prefix":       {"cafe" + hash, true},
		"in an escaped URL":    {"assets%2f" + hash + "%2ezip", true},
		"JSON in JSON":         {quoted(quoted("<" + hash + ">")), true},
		"user data":            {encoded(script), true},
		"for a URL":            {base64.URLEncoding.EncodeToString([]byte("???>>>" + script)), true},
		"after a word":         {quoted("base64\n\n" + encoded(script)), true},
		"in lines, in JSON":    {quoted(quoted(wrapped(encoded(script), "\r\n"))), true},
		"indented, in YAML":    {encoded("content: |\n    " + wrapped(encoded(script), "\n    ")), true},
		"compressed":           {encoded(zipped(script)), true},
		"compressed twice":     {encoded(zipped("file: " + encoded(zipped(script)))), true},
		"another hash":         {"0" + hash[1:], false},
		"a part of it":         {hash[:63], false},
		"another in user data": {encoded(strings.Replace(script, "3f9a", "4f9a", 1)), false},
	} {
		found := Set{}
		found.Add([]byte(c.text))
		for want := range Of(hash) {
			if found[want] != c.found {
				t.Errorf("%s: found is %t in %q", name, found[want], c.text)
			}
		}
	}
}

// Stored records of kept assets hold these.
func TestAFingerprintStaysTheSame(t *testing.T) {
	if got := Of("prefix/" + hash + ".zip"); len(got) != 1 || !got["3d0502f26809ccb16c34ee13e4faf66c"] {
		t.Errorf("got %v", got)
	}
}
