package emr

import (
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/emr"
	"github.com/aws/aws-sdk-go-v2/service/emr/types"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

type (
	prop = providertest.Prop
	wire = providertest.Wire
)

const (
	kind   = "AWS::EMR::Cluster"
	base   = `"Name": "${name}", "ReleaseLabel": "emr-7.2.0", "JobFlowRole": "nodes", "ServiceRole": "service"`
	master = `"MasterInstanceGroup": {"InstanceType": "m5.xlarge", "InstanceCount": 1}`
)

func groups(cores string) string {
	return `{` + master + `, "CoreInstanceGroup": {"InstanceType": "m5.xlarge", "InstanceCount": ` + cores + `}}`
}

func fleets(cores string) string {
	const choices = `"InstanceTypeConfigs": [{"InstanceType": "m5.xlarge"}]`
	return `{"MasterInstanceFleet": {"TargetOnDemandCapacity": 1, ` + choices + `}, "CoreInstanceFleet": {"TargetSpotCapacity": ` + cores + `, ` + choices + `}}`
}

func policy(name, a, b string) prop {
	return prop{Name: name, A: a, B: b, Wire: &wire{
		A: `RunJobFlow {"` + name + `": ` + a + `}`, B: `Put` + name + ` {"` + name + `": ` + b + `}`, Removed: `Remove` + name + ` {"ClusterId": "${id}"}`,
	}}
}

func TestConformance(t *testing.T) {
	once := func(name, a string) prop { return prop{Name: name, A: a}.Sent("RunJobFlow", "") }
	limits := func(most string) string {
		return `{"ComputeLimits": {"UnitType": "InstanceFleetUnits", "MinimumCapacityUnits": 1, "MaximumCapacityUnits": ` + most + `}}`
	}
	providertest.RunWithReverts(t, Providers,
		providertest.Case{
			Type: kind, Calls: 2, Attributes: `{"Id": "${id}"}`,
			Stubs: map[string]any{
				"GetManagedScalingPolicy": &emr.GetManagedScalingPolicyOutput{}, "GetAutoTerminationPolicy": &emr.GetAutoTerminationPolicyOutput{},
			},
			Base: `{` + base + `, "Applications": [{"Name": "Spark"}], "AutoScalingRole": "scaling", "LogUri": "s3://b/logs", "CustomAmiId": "ami-12c6146b",
				"EbsRootVolumeSize": 20, "EbsRootVolumeIops": 3000, "EbsRootVolumeThroughput": 125, "SecurityConfiguration": "locked",
				"BootstrapActions": [{"Name": "a", "ScriptBootstrapAction": {"Path": "s3://b/a.sh", "Args": ["1"]}}],
				"Configurations": [{"Classification": "spark", "ConfigurationProperties": {"maximizeResourceAllocation": "true"}}]}`,
			Props: []prop{
				{Name: "Instances", A: groups("1"), B: groups(`"2"`), Required: true},
				{Name: "StepConcurrencyLevel", A: `2`, B: `3`, Default: `1`},
				{Name: "VisibleToAllUsers", A: `true`, B: `false`, Default: `true`},
				providertest.Tags,
			},
		},
		providertest.Case{
			Type: kind, Variant: "fleets", Base: `{` + base + `, "VisibleToAllUsers": true}`, // moto's default is false
			Stubs: map[string]any{
				"ListInstanceFleets": &emr.ListInstanceFleetsOutput{InstanceFleets: []types.InstanceFleet{
					{Id: new("if-master"), InstanceFleetType: types.InstanceFleetTypeMaster}, {Id: new("if-core"), InstanceFleetType: types.InstanceFleetTypeCore},
				}},
				"ModifyInstanceFleet":         &emr.ModifyInstanceFleetOutput{},
				"GetManagedScalingPolicy":     &emr.GetManagedScalingPolicyOutput{},
				"PutManagedScalingPolicy":     &emr.PutManagedScalingPolicyOutput{},
				"RemoveManagedScalingPolicy":  &emr.RemoveManagedScalingPolicyOutput{},
				"GetAutoTerminationPolicy":    &emr.GetAutoTerminationPolicyOutput{},
				"PutAutoTerminationPolicy":    &emr.PutAutoTerminationPolicyOutput{},
				"RemoveAutoTerminationPolicy": &emr.RemoveAutoTerminationPolicyOutput{},
			},
			Props: []prop{
				{Name: "Instances", A: fleets("1"), B: fleets("4"), Required: true, Wire: &wire{
					A: `RunJobFlow {"Instances": {"KeepJobFlowAliveWhenNoSteps": true, "InstanceFleets": [{"InstanceFleetType": "MASTER"}, {"InstanceFleetType": "CORE", "TargetSpotCapacity": 1}]}}`,
					B: `ModifyInstanceFleet {"InstanceFleet": {"InstanceFleetId": "if-core", "TargetSpotCapacity": 4, "TargetOnDemandCapacity": 0}}`,
				}},
				policy("ManagedScalingPolicy", limits("4"), limits("8")),
				policy("AutoTerminationPolicy", `{"IdleTimeout": 60}`, `{"IdleTimeout": 120}`),
				once("AdditionalInfo", `{"instanceAwsClientConfiguration": {"proxyPort": 8099}}`),
				once("KerberosAttributes", `{"Realm": "EC2.INTERNAL", "KdcAdminPassword": "not-a-secret"}`),
				once("LogEncryptionKmsKeyId", `"key"`),
				once("MonitoringConfiguration", `{"CloudWatchLogConfiguration": {"Enabled": true}}`),
				once("OSReleaseLabel", `"2023.5.20240708.0"`),
				once("PlacementGroupConfigs", `[{"InstanceRole": "MASTER", "PlacementStrategy": "SPREAD"}]`),
				once("ScaleDownBehavior", `"TERMINATE_AT_TASK_COMPLETION"`),
				once("SessionEnabled", `true`),
				{
					Name: "Steps", A: `[{"Name": "a", "HadoopJarStep": {"Jar": "a.jar", "StepProperties": [{"Key": "k", "Value": "v"}]}}]`,
					Wire: &wire{A: `RunJobFlow {"Steps": [{"Name": "a", "HadoopJarStep": {"Jar": "a.jar", "Properties": [{"Key": "k", "Value": "v"}]}}]}`},
				},
			},
		},
	)
}

func TestProtectedClusterEndsOnlyWithRemoveProtection(t *testing.T) {
	e := providertest.New(t)
	cluster := e.Create(Providers, kind, `{`+base+`, "Instances": {"TerminationProtected": true, `+master+`}}`)
	if err := cluster.Delete(); err == nil || !strings.Contains(err.Error(), "termination protection") {
		t.Fatalf("got %v, want a refusal", err)
	}
	cluster.Expect(`{"Instances": {"TerminationProtected": true}}`)
	cluster.RemoveProtection = true
	e.Check(cluster.Delete())
	if _, err := cluster.Read(); err == nil {
		t.Error("the cluster still runs")
	}
}

func TestChangeThatNeedsANewClusterSendsNothing(t *testing.T) {
	e := providertest.New(t)
	cluster := e.Create(Providers, kind, `{`+base+`, "Instances": `+groups("1")+`}`)
	e.Calls()
	err := cluster.Update(`{` + base + `, "StepConcurrencyLevel": 2, "Instances": ` + strings.ReplaceAll(groups("1"), "m5", "m6g") + `}`)
	if calls := e.Calls(); err == nil || !strings.Contains(err.Error(), "CoreInstanceGroup") || len(calls) > 0 {
		t.Errorf("got %v after %v, want a refusal that names the group", err, calls)
	}
}

func TestAResendDoesNotReconfigureAGroupAgain(t *testing.T) {
	e := providertest.New(t)
	cluster := e.Create(Providers, kind, `{`+base+`, "Instances": {`+master+`}}`) // moto crashes on a group's Configurations
	cluster.Properties = e.Object(`{` + base + `, "Instances": {"MasterInstanceGroup": {"InstanceType": "m5.xlarge", "InstanceCount": 1,
		"Configurations": [{"Classification": "spark", "ConfigurationProperties": {"a": "b"}}]}}}`)
	e.Stub("ModifyInstanceGroups", &emr.ModifyInstanceGroupsOutput{})
	for live, want := range map[string]bool{"b": false, "other": true} {
		e.Stub("ListInstanceGroups", &emr.ListInstanceGroupsOutput{InstanceGroups: []types.InstanceGroup{{
			Id: new("ig-1"), InstanceGroupType: types.InstanceGroupTypeMaster,
			Configurations: []types.Configuration{{Classification: new("spark"), Properties: map[string]string{"a": live}}},
		}}})
		e.Calls()
		e.Check(cluster.Resend())
		if got := slices.ContainsFunc(e.Calls(), providertest.Call.Mutates); got != want {
			t.Errorf("with the live value %q: reconfigured is %t", live, got)
		}
	}
}
