package guarantees

import (
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/events"
)

// granted is a table, a role, and a policy that names the table. While AWS lags, the policy is written before the table is ready.
const granted kind = "granted"

const (
	tableType      = "AWS::DynamoDB::Table"
	roleType       = "AWS::IAM::Role"
	rolePolicyType = "AWS::IAM::Policy"
)

func (p part) grantedResources(id, name string, mark any) object {
	role := id + "Role"
	trust := object{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": object{"Service": "lambda.amazonaws.com"}}
	grant := object{"Effect": "Allow", "Action": "dynamodb:GetItem", "Resource": object{"Fn::GetAtt": []any{id, "Arn"}}}
	return object{
		id: declare(tableType, object{
			"BillingMode": "PAY_PER_REQUEST", "Tags": []any{object{"Key": "mark", "Value": mark}},
			"KeySchema":            []any{object{"AttributeName": "id", "KeyType": "HASH"}},
			"AttributeDefinitions": []any{object{"AttributeName": "id", "AttributeType": "S"}},
		}),
		role: declare(roleType, object{"Description": mark, "AssumeRolePolicyDocument": object{"Statement": []any{trust}}}),
		p.also(id): declare(rolePolicyType, object{
			"PolicyName": name, "Roles": []any{object{"Ref": role}}, "PolicyDocument": object{"Id": mark, "Statement": []any{grant}},
		}),
	}
}

// listGranted adds the apps' tables, roles and policies.
func (w *world) listGranted(all map[identity]string) {
	tables, roles := cloud.Client(w.Cloud, dynamodb.NewFromConfig), cloud.Client(w.Cloud, iam.NewFromConfig)
	for _, name := range rig.Must(tables.ListTables(w.ctx, &dynamodb.ListTablesInput{})).TableNames {
		if !strings.HasPrefix(name, producer) {
			continue
		}
		all[identity{tableType, name}] = ""
		arn := w.Cloud.ARN("dynamodb", "table/"+name)
		for _, tag := range rig.Must(tables.ListTagsOfResource(w.ctx, &dynamodb.ListTagsOfResourceInput{ResourceArn: &arn})).Tags {
			if *tag.Key == "mark" {
				all[identity{tableType, name}] = *tag.Value
			}
		}
	}
	for _, role := range rig.Must(roles.ListRoles(w.ctx, &iam.ListRolesInput{})).Roles {
		if !strings.HasPrefix(*role.RoleName, producer) {
			continue
		}
		all[identity{roleType, *role.RoleName}] = aws.ToString(role.Description)
		for _, name := range rig.Must(roles.ListRolePolicies(w.ctx, &iam.ListRolePoliciesInput{RoleName: role.RoleName})).PolicyNames {
			policy := rig.Must(roles.GetRolePolicy(w.ctx, &iam.GetRolePolicyInput{RoleName: role.RoleName, PolicyName: &name}))
			all[identity{rolePolicyType, name}] = field(rig.Must(url.QueryUnescape(*policy.PolicyDocument)), "Id")
		}
	}
}

// headStart is a first deploy whose policy need not wait for its table.
func headStart() scenario {
	s := deploying("policy ahead of its table", app{"Data": {Kind: granted, Stack: producer}})
	s.prepare = func(*world) events.Request { return plain }
	s.other = app{"Note": {Kind: parameter, Stack: producer}}
	return s
}
