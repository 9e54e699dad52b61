package template

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// stackIDEnd stands in the place of the UUID for a stack whose state records no identity.
const stackIDEnd = "cdkd"

func (e *evaluator) stackID() string {
	e.stackIDs++
	id, _ := e.pseudo["AWS::StackId"].(string)
	if !e.asUUID || !strings.HasSuffix(id, "/"+stackIDEnd) {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return fmt.Sprintf("%s%x-%x-%x-%x-%x", strings.TrimSuffix(id, stackIDEnd), sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// retriedWithUUID serves the templates that make a unique name from a group of the stack's
// UUID. A call that fails on an AWS::StackId without a UUID gets one with a UUID, which
// derives from the account, region and stack name.
func retriedWithUUID(f function) function {
	return func(e *evaluator, name string, arg any) (any, error) {
		before := e.stackIDs
		v, err := f(e, name, arg)
		if err == nil || e.asUUID || e.stackIDs == before {
			return v, err
		}
		e.asUUID = true
		defer func() { e.asUUID = false }()
		return f(e, name, arg)
	}
}
