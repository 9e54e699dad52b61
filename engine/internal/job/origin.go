package job

import (
	"net/url"

	"github.com/stackrun/stackrun/events"
)

// TidyOrigin bounds what a run's starter claims, and keeps of the link only a web address without credentials.
func TidyOrigin(o events.Origin) events.Origin {
	return events.Origin{Commit: clip(o.Commit), Branch: clip(o.Branch), Author: clip(o.Author), CILink: clip(webAddress(o.CILink))}
}

func clip(text string) string {
	const most = 300
	if letters := []rune(text); len(letters) > most {
		return string(letters[:most-1]) + "…"
	}
	return text
}

func webAddress(text string) string {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return ""
	}
	address.User = nil
	return address.String()
}
