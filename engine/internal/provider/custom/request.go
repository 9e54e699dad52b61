package custom

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/google/uuid"

	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// call is one request to a handler.
type call struct {
	provider
	resource.Request
	kind    string
	target  arn.ARN
	timeout time.Duration
}

func (p provider) call(r resource.Request, kind string) (*call, error) {
	target, err := parseTarget(r.Properties["ServiceToken"])
	if err != nil {
		return nil, err
	}
	timeout, err := parseTimeout(r.Properties["ServiceTimeout"])
	if err != nil && kind != remove { // a damaged record must not stop a delete
		return nil, err
	}
	return &call{p, r, kind, target, timeout}, nil
}

func parseTarget(token any) (arn.ARN, error) {
	text, _ := token.(string)
	target, err := arn.Parse(text)
	if err != nil || target.Service != "sns" && (target.Service != "lambda" || !strings.HasPrefix(target.Resource, "function:")) {
		return target, resource.Invalid("ServiceToken must be the ARN of a Lambda function or an SNS topic, not %s", value.JSON(token))
	}
	return target, nil
}

const maxTimeout = time.Hour

// parseTimeout gives the default beside an error.
func parseTimeout(v any) (time.Duration, error) {
	if v == nil {
		return maxTimeout, nil
	}
	text, _ := value.Text(v)
	seconds, err := strconv.Atoi(text)
	if err != nil || seconds < 1 || seconds > int(maxTimeout/time.Second) {
		return maxTimeout, resource.Invalid("ServiceTimeout must be a whole number of seconds from 1 to 3600, not %s", value.JSON(v))
	}
	return time.Duration(seconds) * time.Second, nil
}

func (c *call) elapsed() time.Duration { return c.Now.Sub(c.Started) }

// requestID is the same for a repeated request, so that a handler can tell it is one.
func (c *call) requestID() string {
	return uuid.NewSHA1(uuid.Nil, fmt.Appendf(nil, "%s/%s/%d", c.Token, c.kind, c.Attempt)).String()
}

func (c *call) payload(responseURL string) string {
	request := value.Object{
		"RequestType":        c.kind,
		"RequestId":          c.requestID(),
		"ServiceToken":       c.target.String(),
		"ResponseURL":        responseURL,
		"StackId":            c.StackID,
		"ResourceType":       c.Type,
		"LogicalResourceId":  c.LogicalID,
		"ResourceProperties": stringified(c.Properties),
	}
	if c.kind != create {
		request["PhysicalResourceId"] = c.ID
	}
	if c.kind == update {
		request["OldResourceProperties"] = stringified(c.Previous)
	}
	return value.JSON(request)
}

// stringified spells numbers and booleans as strings, as CloudFormation sends them.
func stringified(props value.Object) value.Object {
	if props == nil {
		return value.Object{}
	}
	return value.MapObject(props, func(leaf any) any {
		if text, ok := value.Text(leaf); ok {
			return text
		}
		return leaf
	})
}
