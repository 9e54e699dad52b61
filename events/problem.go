// Package events holds stackrun's wire types: what a user asks for, what passes between
// the states of a run, and what a run reports. The samples folder has a payload for each
// handler.
package events

import "strings"

// Problem is an error or warning as users see it. Code is stable; the wording is not.
type Problem struct {
	Code     string `json:"code"`
	Stack    string `json:"stack,omitempty"`
	Resource string `json:"resource,omitempty"`
	Message  string `json:"message"`
	Next     string `json:"next,omitempty"` // what to do about it

	ConstructPath string `json:"constructPath,omitempty"` // as in Change
	Account       string `json:"account,omitempty"`       // see Account
}

func (p *Problem) Error() string {
	text := p.Code + ": "
	if p.Account != "" {
		text += "account " + p.Account + ": "
	}
	if place := strings.Trim(p.Stack+"/"+p.Resource, "/"); place != "" {
		text += place + ": "
	}
	text += p.Message
	if p.Next != "" {
		text = strings.TrimSuffix(text, ".") + ". " + p.Next
	}
	return text
}
