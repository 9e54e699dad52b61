package slacktest

import (
	"regexp"
	"strings"
)

// Message is a message as Slack holds it.
type Message struct {
	TS     string
	Text   string // the notification
	Blocks []Block
	JSON   string // the blocks as they were sent
	Edits  int
	// Thread is the TS of the message that this one replies to. Broadcast has the reply notify the channel too.
	Thread    string
	Broadcast bool
}

// Block is a section, header, context, actions or divider block.
type Block struct {
	Type     string    `json:"type"`
	ID       string    `json:"block_id"`
	Text     *Text     `json:"text"`
	Fields   []Text    `json:"fields"`
	Elements []Element `json:"elements"`
}

// Text is a text object.
type Text struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Emoji    *bool  `json:"emoji"`
	Verbatim bool   `json:"verbatim"`
}

// Element is a button, or a text object in a context block.
type Element struct {
	Text   *Text
	Button *Button
}

// UnmarshalJSON tells the two apart by their type.
func (e *Element) UnmarshalJSON(data []byte) error {
	if strict(data, &e.Text) == nil {
		return nil
	}
	e.Text = nil
	return strict(data, &e.Button)
}

// Button is a button element.
type Button struct {
	Type     string   `json:"type"`
	Label    Text     `json:"text"`
	ActionID string   `json:"action_id"`
	Value    string   `json:"value"`
	Style    string   `json:"style"`
	Confirm  *Confirm `json:"confirm"`
}

// Confirm is the question that Slack asks before it sends a click.
type Confirm struct {
	Title   Text   `json:"title"`
	Text    Text   `json:"text"`
	Confirm Text   `json:"confirm"`
	Deny    Text   `json:"deny"`
	Style   string `json:"style"`
}

// Button finds a button by its label, or is nil.
func (m Message) Button(label string) *Button {
	for _, b := range m.Blocks {
		for _, e := range b.Elements {
			if e.Button != nil && e.Button.Label.Text == label {
				return e.Button
			}
		}
	}
	return nil
}

func (b Block) texts() []Text {
	var all []Text
	if b.Text != nil {
		all = append(all, *b.Text)
	}
	for _, e := range b.Elements {
		if e.Text != nil {
			all = append(all, *e.Text)
		}
	}
	return append(all, b.Fields...)
}

// String is the blocks' mrkdwn, still escaped, with each button as [Label].
func (m Message) String() string {
	var paragraphs []string
	for _, b := range m.Blocks {
		var parts []string
		for _, t := range b.texts() {
			parts = append(parts, t.Text)
		}
		for _, e := range b.Elements {
			if e.Button != nil {
				parts = append(parts, "["+e.Button.Label.Text+"]")
			}
		}
		paragraphs = append(paragraphs, strings.Join(parts, " "))
	}
	return strings.Join(paragraphs, "\n\n")
}

var (
	control   = regexp.MustCompile(`<[^>]*>`)
	automatic = regexp.MustCompile(`[@#]\w+|https?://\S+`)
)

// Active lists what Slack would turn into a mention, link or date.
func (m Message) Active() []string {
	found := control.FindAllString(m.Text, -1)
	for _, b := range m.Blocks {
		for _, t := range b.texts() {
			if t.Type != "mrkdwn" {
				continue
			}
			found = append(found, control.FindAllString(t.Text, -1)...)
			if !t.Verbatim {
				found = append(found, automatic.FindAllString(t.Text, -1)...)
			}
		}
	}
	return found
}
