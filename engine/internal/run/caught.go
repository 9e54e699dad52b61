package run

import (
	"encoding/json"
	"strings"

	"github.com/stackrun/stackrun/events"
)

// maxCause keeps the answers of many failed lanes inside one payload.
const maxCause = 600

// lambdaCause is the shape of a Lambda error's cause.
type lambdaCause struct {
	Message string `json:"errorMessage"`
}

// asCaught puts a lane's problem in the shape of an error that the state machine has caught.
func asCaught(p events.Problem) *events.Caught {
	text := strings.TrimPrefix(p.Error(), p.Code+": ")
	cause, _ := json.Marshal(lambdaCause{strings.ToValidUTF8(text[:min(len(text), maxCause)], "")}) // strings always encode
	return &events.Caught{Error: p.Code, Cause: string(cause)}
}

// asProblem reads what the state machine has caught, or what asCaught wrote.
func asProblem(c *events.Caught) events.Problem {
	cause := lambdaCause{c.Cause}
	_ = json.Unmarshal([]byte(c.Cause), &cause) // only Lambda's causes are JSON
	if isOurCode := c.Error == strings.ToUpper(c.Error); isOurCode {
		return events.Problem{Code: c.Error, Message: cause.Message}
	}
	return interrupted("a handler kept failing with " + c.Error + ": " + cause.Message)
}
