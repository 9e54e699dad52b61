package agentcore

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/bedrockagentcorecontrol"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

func TestConformance(t *testing.T) {
	providertest.Run(t, Providers,
		providertest.Case{
			Type: "AWS::BedrockAgentCore::Browser", Repeatable: true, Lingers: true,
			ID: "arn:aws:bedrock-agentcore:${region}:aws:browser/aws.browser.v1", Attributes: `{"BrowserArn": "${id}", "BrowserId": "aws.browser.v1"}`,
			Stubs: map[string]any{"GetBrowser": &bedrockagentcorecontrol.GetBrowserOutput{}},
		},
		providertest.Case{
			Type: "AWS::BedrockAgentCore::CodeInterpreter", Repeatable: true, Lingers: true,
			ID:         "arn:aws:bedrock-agentcore:${region}:aws:code-interpreter/aws.codeinterpreter.v1",
			Attributes: `{"CodeInterpreterArn": "${id}", "CodeInterpreterId": "aws.codeinterpreter.v1"}`,
			Stubs:      map[string]any{"GetCodeInterpreter": &bedrockagentcorecontrol.GetCodeInterpreterOutput{}},
		},
	)
}
