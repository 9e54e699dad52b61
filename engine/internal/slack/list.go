package slack

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	api "github.com/slack-go/slack"
)

const (
	sectionSize = 3000
	// Slack documents no limit for a whole message, but has refused some near 13,000 characters.
	messageSize = 12_000
)

// list is a heading and the first rows under it. The heading always counts them all.
type list struct {
	title string
	total int
	rows  []string
	keep  int // rows that stay while another list has some to spare
	// sumsUp says that rows may stand for several items, so that none is left out.
	sumsUp bool
}

func newList[T any](title string, items []T, most, keep int, row func(T) string) *list {
	l := &list{title: title, total: len(items), keep: keep}
	for _, item := range items[:min(most, len(items))] {
		l.rows = append(l.rows, "• "+row(item))
	}
	for len(l.text()) > sectionSize {
		l.rows = l.rows[:len(l.rows)-1]
	}
	return l
}

func (l *list) text() string {
	lines := append([]string{fmt.Sprintf("*%s (%d)*", l.title, l.total)}, l.rows...)
	if left := l.total - len(l.rows); left > 0 && !l.sumsUp {
		lines = append(lines, fmt.Sprintf("_%d more in the report_", left))
	}
	return strings.Join(lines, "\n")
}

// assemble puts the lists between head and foot. While the message is too long, it drops
// a row from the list with the most to spare, and of those the last.
func assemble(head []api.Block, lists []*list, foot []api.Block) []api.Block {
	for {
		blocks := append([]api.Block{}, head...)
		for _, l := range lists {
			if l.total > 0 {
				blocks = append(blocks, section(l.text()))
			}
		}
		longest := cmp.Or(mostToSpare(lists, math.MaxInt), mostToSpare(lists, fewestKept), mostToSpare(lists, 1))
		if blocks = append(blocks, foot...); longest == nil || wireSize(blocks) <= messageSize {
			return blocks
		}
		longest.rows, longest.sumsUp = longest.rows[:len(longest.rows)-1], false
	}
}

// fewestKept is how many rows a list keeps, of those that it should, if the message is too long even so.
// Only a message with very many lists goes down to one.
const fewestKept = 3

// mostToSpare is nil if no list has more rows than it keeps, where none keeps more than mostKept.
func mostToSpare(lists []*list, mostKept int) (longest *list) {
	spare := 1
	for _, l := range lists {
		if n := len(l.rows) - min(l.keep, mostKept); n >= spare {
			longest, spare = l, n
		}
	}
	return longest
}
