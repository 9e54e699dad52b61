package value

import (
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Spellings lists the ways in which a message or a document may write a secret: as it is, and escaped for
// a URL, for HTML or XML, for Go, or for JSON as the common encoders do that. Masking and scrub both search for them.
func Spellings(secret string) []string {
	forHTML, _ := json.Marshal(secret) // a string always encodes
	all := []string{
		secret, url.QueryEscape(secret), url.PathEscape(secret), html.EscapeString(secret), xmlEntities.Replace(secret),
		unquoted(strconv.Quote(secret)), unquoted(strconv.QuoteToASCII(secret)),
	}
	for _, inJSON := range []string{unquoted(JSON(secret)), unquoted(string(forHTML))} {
		for _, text := range []string{inJSON, escapeNonASCII(inJSON, `\u%04x`), escapeNonASCII(inJSON, `\u%04X`)} {
			all = append(all, text, strings.ReplaceAll(text, "/", `\/`))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

var xmlEntities = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&apos;")

func unquoted(quoted string) string { return quoted[1 : len(quoted)-1] }

// escapeNonASCII writes each UTF-16 unit beyond ASCII in a format.
func escapeNonASCII(text, format string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf {
			out = append(out, byte(unit))
		} else {
			out = fmt.Appendf(out, format, unit)
		}
	}
	return string(out)
}
