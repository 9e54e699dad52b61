package ships

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing/fstest"

	"github.com/aws/aws-lambda-go/cfn"
	lambdaevents "github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/slack/slacktest"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// customResource fails if its properties ask it to.
var customResource = sandbox.Function(lambda.NewHandler(cfn.LambdaWrap(func(_ context.Context, e cfn.Event) (string, map[string]any, error) {
	if e.RequestType == cfn.RequestCreate && e.ResourceProperties["Fail"] != nil {
		return "", nil, errors.New("as asked")
	}
	return e.LogicalResourceID, nil, nil
})).Invoke)

const (
	seed = `"Seed": {"Type": "Custom::Seed", "Properties": {"ServiceToken": {"Fn::GetAtt": ["Seeder", "Arn"]}}},
		"Seeder": {"Type": "AWS::Lambda::Function", "Properties": {"Runtime": "nodejs22.x", "Handler": "index.handler", "Code": {"ZipFile": "//"}, "Role": {"Fn::GetAtt": ["Role", "Arn"]}}},
		"Role": {"Type": "AWS::IAM::Role", "Properties": {"AssumeRolePolicyDocument": {"Statement": [{"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}]}}}`
	failing = `"Failing": {"Type": "Custom::Seed", "DependsOn": ["Extra", "Seed"], "Properties": {"ServiceToken": {"Fn::GetAtt": ["Seeder", "Arn"]}, "Fail": "yes"}}`
	extra   = `"Extra": {"Type": "AWS::SQS::Queue"}`

	password = "a-password-of-the-app"
)

var withPassword = events.Pairs{"Password": password}

// shop is an app with a secret for the vault, an export, and a topic that has a child.
func shop(more ...string) fstest.MapFS {
	return rig.App(rig.Stack{Name: "Shop", Template: `{
		"Parameters": {"Password": {"Type": "String", "NoEcho": true}},
		"Resources": {` + strings.Join(append(more, `
			"Jobs": {"Type": "AWS::SQS::Queue"},
			"News": {"Type": "AWS::SNS::Topic", "Properties": {"TopicName": "news"}},
			"Feed": {"Type": "AWS::SNS::Subscription", "Properties": {"TopicArn": {"Ref": "News"}, "Protocol": "sqs", "Endpoint": {"Fn::GetAtt": ["Jobs", "Arn"]}}},
			"Login": {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": {"Ref": "Password"}}}`), ",") + `},
		"Outputs": {"Jobs": {"Value": {"Ref": "Jobs"}, "Export": {"Name": "jobs"}}}}`})
}

// click presses a button on the newest message that has it, as a function URL would deliver that.
func (in *installation) click(label string) {
	in.T.Helper()
	var message slacktest.Message
	eventually(in.T, "a message with buttons", func() bool {
		if all := in.slack.Messages(); len(all) > 0 {
			message = all[len(all)-1]
		}
		return message.Button(label) != nil
	})
	in.press(message, label)
}

func (in *installation) press(message slacktest.Message, label string) {
	in.T.Helper()
	header, body := rig.Must(in.slack.Click(message, label, slacktest.Approver)).Sign()
	request := lambdaevents.LambdaFunctionURLRequest{Headers: map[string]string{}, Body: base64.StdEncoding.EncodeToString(body), IsBase64Encoded: true}
	for name := range header {
		request.Headers[strings.ToLower(name)] = header.Get(name)
	}
	if status := call[lambdaevents.LambdaFunctionURLResponse](in, "slack", rig.Must(json.Marshal(request))).StatusCode; status != http.StatusOK {
		in.T.Fatalf("the click got status %d", status)
	}
}

// call invokes a handler that must answer.
func call[Answer any](in *installation, handler string, payload []byte) (answer Answer) {
	in.T.Helper()
	out, err := in.Invoke(in.T.Context(), handler, payload)
	if err == nil {
		err = json.Unmarshal(out, &answer)
	}
	if err != nil {
		in.T.Fatalf("%s: %v", handler, err)
	}
	return answer
}
