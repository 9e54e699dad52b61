package rds

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/rds"
	"github.com/aws/aws-sdk-go-v2/service/rds/types"

	"github.com/stackrun/stackrun/engine/internal/provider/ec2"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

type prop = providertest.Prop

func withProxy(e *providertest.Env) {
	e.Set("vpc", e.Create(ec2.Providers, "AWS::EC2::VPC", `{"CidrBlock": "10.0.0.0/16"}`).ID)
	subnet := e.Create(ec2.Providers, "AWS::EC2::Subnet", `{"VpcId": "${vpc}", "CidrBlock": "10.0.0.0/24"}`)
	_, err := client(e.Cloud).CreateDBProxy(e.Ctx, &rds.CreateDBProxyInput{
		DBProxyName: &e.Name, EngineFamily: types.EngineFamilyPostgresql, VpcSubnetIds: []string{subnet.ID},
		RoleArn: new(e.Expand("arn:aws:iam::${account}:role/proxy")), Auth: []types.UserAuthConfig{{AuthScheme: types.AuthSchemeSecrets}},
	})
	e.Check(err)
}

func TestConformance(t *testing.T) {
	const kind, base = "AWS::RDS::DBProxyTargetGroup", `{"DBProxyName": "${name}", "TargetGroupName": "default"}`
	stubs := map[string]any{
		"ListTagsForResource":    &rds.ListTagsForResourceOutput{},
		"AddTagsToResource":      &rds.AddTagsToResourceOutput{},
		"RemoveTagsFromResource": &rds.RemoveTagsFromResourceOutput{},
	}
	tags := providertest.Tags
	tags.Wire = &providertest.Wire{
		A: `AddTagsToResource {"Tags": ` + tags.A + `}`, B: `AddTagsToResource {"Tags": ` + tags.B + `}`,
		Removed: `RemoveTagsFromResource {"TagKeys": ["new", "team"]}`,
	}
	providertest.RunWithReverts(t, Providers,
		providertest.Case{
			Type: kind, Named: true, Lingers: true, Stubs: stubs, Setup: withProxy, Calls: 2, Base: base, Attributes: `{"TargetGroupArn": "${id}"}`,
			Deleted: `DeregisterDBProxyTargets {"DBInstanceIdentifiers": ["${name}-a"]}`,
			Props: []prop{
				{Name: "DBInstanceIdentifiers", A: `["${name}-a"]`, B: `["${name}-b"]`, Required: true},
				{
					Name:    "ConnectionPoolConfigurationInfo",
					A:       `{"MaxConnectionsPercent": 80, "MaxIdleConnectionsPercent": 10, "SessionPinningFilters": ["EXCLUDE_VARIABLE_SETS"]}`,
					B:       `{"MaxConnectionsPercent": "60", "ConnectionBorrowTimeout": 30}`,
					ReadB:   `{"MaxConnectionsPercent": 60, "MaxIdleConnectionsPercent": 30, "ConnectionBorrowTimeout": 30, "SessionPinningFilters": null}`,
					Default: `{"MaxConnectionsPercent": 100, "MaxIdleConnectionsPercent": 50, "ConnectionBorrowTimeout": 120}`,
				},
			},
		},
		providertest.Case{
			Type: kind, Variant: "cluster", Named: true, Lingers: true, Stubs: stubs, Base: base,
			Deleted: `DeregisterDBProxyTargets {"DBClusterIdentifiers": ["${name}"]}`,
			Setup: func(e *providertest.Env) {
				withProxy(e)
				_, err := client(e.Cloud).CreateDBCluster(e.Ctx, &rds.CreateDBClusterInput{
					DBClusterIdentifier: &e.Name, Engine: new("aurora-postgresql"), MasterUsername: new("root"), MasterUserPassword: new("not-a-secret"),
				})
				e.Check(err)
			},
			Props: []prop{{Name: "DBClusterIdentifiers", A: `["${name}"]`, Required: true}},
		},
		providertest.Case{
			Type: kind, Variant: "tags", Named: true, Lingers: true, Stubs: stubs, Repeatable: true, Setup: withProxy, Base: base,
			Props: []prop{{Name: "DBInstanceIdentifiers", A: `["${name}-a"]`, Required: true}, tags},
		},
	)
}

func TestATargetThatWasRegisteredAfterAWaitIsNotRegisteredAgain(t *testing.T) {
	e := providertest.New(t)
	withProxy(e)
	made := e.Create(Providers, "AWS::RDS::DBProxyTargetGroup", `{"DBProxyName": "${name}", "DBInstanceIdentifiers": ["${name}"]}`)
	e.Stub("RegisterDBProxyTargets", &types.DBProxyTargetAlreadyRegisteredFault{})
	r := made.Request
	r.ID, r.Handle, r.Resumed = "", "busy", true // the answer was lost
	if result, err := e.Do(Providers[r.Type].Create, r); err != nil || result.ID != made.ID {
		t.Errorf("got %+v, %v; want %s", result, err, made.ID)
	}
}
