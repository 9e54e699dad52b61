package iam

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

type (
	env  = providertest.Env
	prop = providertest.Prop
)

const (
	readOnly  = `"arn:aws:iam::aws:policy/ReadOnlyAccess"`
	viewOnly  = `"arn:aws:iam::aws:policy/job-function/ViewOnlyAccess"`
	trustsEC2 = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}]}`
)

func allow(action string) string {
	return `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "` + action + `", "Resource": "arn:aws:s3:::b/a+b %20"}]}`
}

// principals makes a role, a user and a group for each of ${name}-a and ${name}-b.
func principals(e *env) {
	for _, name := range []string{`"${name}-a"`, `"${name}-b"`} {
		e.Create(Providers, "AWS::IAM::Role", `{"RoleName": `+name+`, "AssumeRolePolicyDocument": `+trustsEC2+`}`)
		e.Create(Providers, "AWS::IAM::User", `{"UserName": `+name+`}`)
		e.Create(Providers, "AWS::IAM::Group", `{"GroupName": `+name+`}`)
	}
}

func TestConformance(t *testing.T) {
	link := func(name string, required bool) prop {
		return prop{Name: name, A: `["${name}-a"]`, B: `["${name}-b"]`, Required: required}
	}
	copyOn := func(name string) prop {
		p := link(name, false)
		p.Unseen = "a copy that the template does not list is drift of its holder"
		return p
	}
	managed := prop{Name: "ManagedPolicyArns", A: `[` + readOnly + `]`, B: `[` + viewOnly + `]`}
	inline := prop{
		Name: "Policies",
		A:    `[{"PolicyName": "kept", "PolicyDocument": ` + allow("s3:GetObject") + `}, {"PolicyName": "old", "PolicyDocument": ` + allow("s3:GetObject") + `}]`,
		B:    `[{"PolicyName": "kept", "PolicyDocument": ` + allow("s3:PutObject") + `}]`,
	}
	doc := prop{Name: "PolicyDocument", A: allow("s3:GetObject"), B: allow("s3:PutObject"), Required: true}
	path := prop{Name: "Path", A: `"/a/"`, B: `"/b/"`, Default: `"/"`}
	groupPath := path
	groupPath.Wire = &providertest.Wire{A: `CreateGroup {"Path": "/a/"}`, B: `UpdateGroup {"NewPath": "/b/"}`, Removed: `UpdateGroup {"NewPath": "/"}`}
	providertest.RunWithReverts(t, Providers,
		providertest.Case{
			Type: "AWS::IAM::Role", Named: true, Calls: 1, Base: `{"RoleName": "${name}", "Path": "/app/"}`,
			ID: "${name}", Attributes: `{"Arn": "arn:aws:iam::${account}:role/app/${name}", "RoleId": "*"}`,
			Props: []prop{
				{Name: "AssumeRolePolicyDocument", A: trustsEC2, B: strings.Replace(trustsEC2, "ec2", "lambda", 1), Required: true},
				{Name: "Description", A: `"a"`, B: `"b"`},
				{Name: "MaxSessionDuration", A: `7200`, B: `"10800"`, Default: `3600`},
				{Name: "PermissionsBoundary", A: readOnly, B: viewOnly},
				managed, inline, providertest.Tags,
			},
		},
		providertest.Case{
			Type: "AWS::IAM::Policy", Named: true, Setup: principals, Calls: 1, ID: "${name}", Attributes: `{"PolicyName": "${name}"}`,
			Props: []prop{
				{Name: "PolicyName", A: `"${name}"`, B: `"${name}-renamed"`, Required: true},
				doc, link("Roles", true), copyOn("Users"), copyOn("Groups"),
			},
		},
		providertest.Case{
			Type: "AWS::IAM::ManagedPolicy", Named: true, Setup: principals, Calls: 1,
			Base: `{"ManagedPolicyName": "${name}", "Path": "/app/", "Description": "a"}`,
			ID:   "arn:aws:iam::${account}:policy/app/${name}", Attributes: `{"PolicyArn": "${id}", "PolicyId": "*", "DefaultVersionId": "*"}`,
			Props: []prop{doc, link("Roles", false), link("Users", false), link("Groups", false)},
		},
		providertest.Case{
			Type: "AWS::IAM::User", Named: true, Setup: principals, Calls: 1, Base: `{"UserName": "${name}"}`, ID: "${name}", Attributes: `{"Arn": "*"}`,
			Stubs: map[string]any{
				"PutUserPermissionsBoundary":    &iam.PutUserPermissionsBoundaryOutput{},
				"DeleteUserPermissionsBoundary": &iam.DeleteUserPermissionsBoundaryOutput{},
			},
			Props: []prop{
				link("Groups", false), managed, inline, providertest.Tags,
				{Name: "PermissionsBoundary", A: readOnly, B: viewOnly, Wire: &providertest.Wire{
					A:       `CreateUser {"PermissionsBoundary": ` + readOnly + `}`,
					B:       `PutUserPermissionsBoundary {"PermissionsBoundary": ` + viewOnly + `}`,
					Removed: `DeleteUserPermissionsBoundary {"UserName": "${name}"}`,
				}},
				{Name: "LoginProfile", A: `{"Password": "first-Pass-1", "PasswordResetRequired": true}`, B: `{"Password": "second-Pass-2"}`, Wire: &providertest.Wire{
					A:       `CreateLoginProfile {"Password": "first-Pass-1", "PasswordResetRequired": true}`,
					B:       `UpdateLoginProfile {"Password": "second-Pass-2", "PasswordResetRequired": false}`,
					Removed: `DeleteLoginProfile {"UserName": "${name}"}`,
				}},
			},
		},
		providertest.Case{ // apart from Tags, which moto loses when the path changes
			Type: "AWS::IAM::User", Variant: "moved", Named: true, Base: `{"UserName": "${name}"}`, Props: []prop{path},
		},
		providertest.Case{
			Type: "AWS::IAM::Group", Named: true, Calls: 1, Base: `{"GroupName": "${name}"}`,
			ID: "${name}", Attributes: `{"Arn": "arn:aws:iam::${account}:group/a/${name}"}`, Props: []prop{groupPath, managed, inline},
		},
		providertest.Case{
			Type: "AWS::IAM::UserToGroupAddition", Setup: principals, Calls: 1, ID: "Resource${name}",
			Props: []prop{{Name: "GroupName", A: `"${name}-a"`, B: `"${name}-b"`, Required: true}, link("Users", true)},
		},
		providertest.Case{
			Type: "AWS::IAM::InstanceProfile", Named: true, Setup: principals, Calls: 1, Base: `{"InstanceProfileName": "${name}", "Path": "/app/"}`,
			ID: "${name}", Attributes: `{"Arn": "arn:aws:iam::${account}:instance-profile/app/${name}"}`, Props: []prop{link("Roles", false)},
		},
		providertest.Case{
			Type: "AWS::IAM::AccessKey", Setup: principals, Unconfirmed: true, Calls: 1, Base: `{"UserName": "${name}-a", "Serial": 1}`,
			Unread: []string{"Serial"}, Attributes: `{"Id": "${id}", "SecretAccessKey": "*"}`,
			Props: []prop{{Name: "Status", A: `"Inactive"`, B: `"Active"`, Default: `"Active"`}},
		},
	)
}
