package emr

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/emr"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

func TestRealResponsesShowOnlyRealDrift(t *testing.T) {
	const instances = `"Ec2SubnetId": "subnet-0f3b0ee5d4a7da815"`
	providertest.RunReplays(t, Providers, providertest.Replay{
		Type: "AWS::EMR::Cluster", ID: "j-1OBEPJWLJBMDO",
		Declared: `{"Name": "Test cluster1", "ReleaseLabel": "emr-6.9.0", "Applications": [{"Name": "Zeppelin"}, {"Name": "spark"}], "ServiceRole": "EMR_DefaultRole",
			"JobFlowRole": "EMR_EC2_DefaultRole", "SecurityConfiguration": "AtRestEnabled", "AutoTerminationPolicy": {"IdleTimeout": 3600},
			"Instances": {` + instances + `, "TerminationProtected": true}}`,
		Answers: map[string]any{
			"DescribeCluster":          providertest.Recorded[emr.DescribeClusterOutput](t, "emr", "test_emr_sc"),
			"GetAutoTerminationPolicy": providertest.Recorded[emr.GetAutoTerminationPolicyOutput](t, "emr", "test_emr_termination_policy"),
			"GetManagedScalingPolicy":  &emr.GetManagedScalingPolicyOutput{}, "ListInstanceGroups": &emr.ListInstanceGroupsOutput{},
		},
		Otherwise: map[string]string{"AutoTerminationPolicy": "", "Instances": `{` + instances + `}`, "StepConcurrencyLevel": `2`},
	})
}
