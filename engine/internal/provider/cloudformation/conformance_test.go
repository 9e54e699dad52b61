package cloudformation

import (
	"testing"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

func TestConformance(t *testing.T) {
	providertest.Run(t, Providers, providertest.Case{
		Type: "AWS::CloudFormation::WaitConditionHandle", Repeatable: true, Lingers: true, Attributes: `{"Id": "${id}"}`,
	})
}
