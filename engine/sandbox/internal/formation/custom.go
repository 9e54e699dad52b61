package formation

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/google/uuid"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

const (
	answerPath = "/cloudformation-custom-resource-response/"
	// answerPatience is how long a handler may take to answer once its invocation has returned.
	answerPatience = 10 * time.Second
)

// IsAnswer reports whether a call is to a ResponseURL of this package.
func IsAnswer(r *wire.Request) bool {
	return r.Service == "s3" && r.Method == http.MethodPut && strings.HasPrefix(r.URL.Path, answerPath)
}

// Answer takes a handler's answer. Only the first counts.
func (s *Service) Answer(r *wire.Request) *wire.Response {
	waiting, found := s.answers.LoadAndDelete(strings.TrimPrefix(r.URL.Path, answerPath))
	if !found {
		return r.Fail(http.StatusForbidden, "AccessDenied", "Request has expired")
	}
	waiting.(chan []byte) <- r.Payload
	return wire.XML("")
}

type answer struct {
	Status, Reason     string
	PhysicalResourceID string
	Data               value.Object
}

var functionARN = regexp.MustCompile(`^arn:[^:]+:lambda:.*:function:([^:]+)`)

// ask sends a request to a custom resource's handler, and gives m the answer. Only an Update has was.
func (g *region) ask(s *stack, kind string, was, m *member) error {
	token := textAt(m.declared, "ServiceToken")
	function := functionARN.FindStringSubmatch(token)
	if runs := function != nil && g.service.Runs(function[1]); !runs {
		if !g.service.Simulate {
			return fmt.Errorf("the handler %q does not run in this sandbox, which does not simulate it either", token)
		}
		m.live.ID, m.simulated = cmp.Or(m.live.ID, value.Placeholder+"-"+uuid.NewString()), true
		return nil
	}
	request := value.Object{
		"RequestType": kind, "ServiceToken": token, "StackId": s.id, "ResourceType": m.Type,
		"LogicalResourceId": m.LogicalID, "ResourceProperties": stringified(m.declared),
	}
	if kind != "Create" {
		request["PhysicalResourceId"] = m.live.ID
	}
	if was != nil {
		request["OldResourceProperties"] = stringified(was.declared)
	}
	a, err := g.invoke(token, request)
	switch {
	case err != nil:
		return err
	case a.Status != "SUCCESS":
		return fmt.Errorf("received response status [%s] from custom resource. Message returned: %s", a.Status, a.Reason)
	case a.PhysicalResourceID == "":
		return errors.New("invalid PhysicalResourceId")
	case was != nil && a.PhysicalResourceID != was.live.ID:
		m.replaces = was
	}
	m.live.Instance = catalog.Instance{ID: a.PhysicalResourceID, Attributes: a.Data}
	return nil
}

func (g *region) invoke(function string, request value.Object) (a answer, err error) {
	id, answered := uuid.NewString(), make(chan []byte, 1)
	request["RequestId"], request["ResponseURL"] = id, g.service.URL+answerPath+id
	g.service.answers.Store(id, answered)
	defer g.service.answers.Delete(id)
	if _, err := cloud.Client(g.cloud, lambda.NewFromConfig).Invoke(g.ctx, &lambda.InvokeInput{FunctionName: &function, Payload: wire.Marshal(request)}); err != nil {
		return a, err
	}
	select {
	case body := <-answered:
		return a, cmp.Or(atMost("bytes in the response", len(body), maxAnswerBytes), value.Decode(body, &a))
	case <-time.After(answerPatience):
		return a, errors.New("CloudFormation did not receive a response from your Custom Resource")
	}
}

// stringified spells numbers and booleans as strings. A secret's reference is sent as it is written.
func stringified(props value.Object) value.Object {
	return value.MapObject(props, func(leaf any) any { return textAt(leaf) })
}

// placeholder is an attribute of a simulated custom resource, in the shape that its name suggests.
func (g *region) placeholder(attribute string) string {
	text := value.Placeholder + "-" + strings.ReplaceAll(attribute, ":", "-")
	if strings.Contains(attribute, "Arn") || strings.HasSuffix(attribute, "ARN") {
		return g.cloud.ARN(value.Placeholder, text)
	}
	return text
}
