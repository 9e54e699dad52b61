package value

import (
	"slices"
	"testing"
)

func TestASecretIsKnownInEachSpelling(t *testing.T) {
	got := Spellings("pä/s<\"🔑")
	for by, want := range map[string]string{
		"nobody":            `pä/s<"🔑`,
		"a query":           `p%C3%A4%2Fs%3C%22%F0%9F%94%91`,
		"JavaScript's JSON": `pä/s<\"🔑`,
		"Go's JSON":         `pä/s\u003c\"🔑`,
		"Python's JSON":     `p\u00e4/s<\"\ud83d\udd11`,
		"Jackson":           `p\u00E4/s<\"\uD83D\uDD11`,
		"PHP's JSON":        `p\u00e4\/s<\"\ud83d\udd11`,
		"XML":               `pä/s&lt;&quot;🔑`,
	} {
		if !slices.Contains(got, want) {
			t.Errorf("%s writes %s, which is not among %q", by, want, got)
		}
	}
}
