package fault

import "github.com/stackrun/stackrun/events"

// Code names a kind of error or warning. Programs match on it, so none is ever renamed.
// The files beside this one define them all, and docs/generated/errors.md is generated from those.
type Code string

// Of is a problem's code.
func Of(p events.Problem) Code { return Code(p.Code) }

// entry is a code's row in the reference.
type entry struct {
	area            string
	code            Code
	meaning, advice string
}

var registry []entry

func define(area string, code Code, meaning, advice string) Code {
	registry = append(registry, entry{area, code, meaning, advice})
	return code
}
