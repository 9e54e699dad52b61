package slack

import "github.com/stackrun/stackrun/engine/internal/report"

// claim is the run's origin. Its address is no link, as the uploader chose it.
func (v view) claim() string {
	label, text := report.Claim(v.run)
	if text == "" {
		return ""
	}
	return label + ": " + code(text, 300)
}
