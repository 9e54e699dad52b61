package report

import "github.com/stackrun/stackrun/events"

// Claim says where a run's app came from, if its starter has said. The label marks that as their word.
func Claim(run *events.Run) (label, text string) {
	label = "Caller's claim"
	if run.Upload != nil {
		label = "Uploader's claim"
	}
	labelled := func(word, text string) string {
		if text == "" {
			return ""
		}
		return word + " " + text
	}
	o := run.Origin
	return label, Spaced(", ", labelled("commit", o.Commit), labelled("branch", o.Branch), labelled("author", o.Author), labelled("CI", o.CILink))
}
