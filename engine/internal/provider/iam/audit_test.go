package iam

import (
	"slices"
	"strconv"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const roleType = "AWS::IAM::Role"

func TestAnAuditFindsEveryPolicyOfARoleThatNoRecordStandsFor(t *testing.T) {
	e := providertest.New(t)
	role := e.Create(Providers, roleType, `{"RoleName": "${name}", "AssumeRolePolicyDocument": `+trustsEC2+`}`)
	e.Create(Providers, "AWS::IAM::Policy", `{"PolicyName": "recorded", "Roles": ["${name}"], "PolicyDocument": `+allow("s3:GetObject")+`}`)
	e.Create(Providers, "AWS::IAM::ManagedPolicy", `{"ManagedPolicyName": "${name}", "Roles": ["${name}"], "PolicyDocument": `+allow("s3:GetObject")+`}`)
	if found := role.Drift(role.Properties); found.Drifted() {
		t.Fatalf("the policies of other records are drift: %+v", found.Differences)
	}
	e.Check(principal{client(e.Cloud), aRole, e.Name}.put(e.Ctx, "stray", document(new(allow("s3:*")))))
	e.Stub("ListRolePolicies", func(_ *env, in any) any {
		if in.(*iam.ListRolePoliciesInput).Marker == nil {
			return &iam.ListRolePoliciesOutput{PolicyNames: []string{"recorded"}, IsTruncated: true, Marker: new("next")}
		}
		return &iam.ListRolePoliciesOutput{PolicyNames: []string{"stray"}}
	})
	found := role.Drift(role.Properties)
	if want := e.JSON(`[{"PolicyName": "stray"}]`); len(found.Differences) != 1 || !providertest.Contains(found.Actual["Policies"], want) {
		t.Errorf("got %+v, want the policy on the second page", found.Differences)
	}
}

func TestAnAuditFindsAUsersKeysAndPasswordAndAGroupsUsers(t *testing.T) {
	e := providertest.New(t)
	user, group := e.Create(Providers, "AWS::IAM::User", `{"UserName": "${name}"}`), e.Create(Providers, "AWS::IAM::Group", `{"GroupName": "${name}"}`)
	user.ExpectStrays(e.Create(Providers, keyType, `{"UserName": "${name}"}`))
	group.ExpectStrays(e.Create(Providers, membershipType, `{"GroupName": "${name}", "Users": ["${name}"]}`))
	declared := user.Properties
	e.Check(user.Update(`{"UserName": "${name}", "LoginProfile": {"Password": "first-Pass-1"}}`))
	if found := user.Drift(declared); !slices.Equal(found.Keys, []string{"LoginProfile"}) {
		t.Errorf("with a password by hand, the drift is in %q", found.Keys)
	}
	if found := user.Drift(user.Properties); found.Drifted() {
		t.Errorf("a declared password is drift: %+v", found.Differences)
	}
	accepted := value.Unhide(user.Drift(declared).Actual)
	e.Calls()
	if e.Check(user.Update(value.JSON(accepted))); len(e.Calls()) > 0 {
		t.Error("what stands for an unknown password was sent as one")
	}
}

func TestAuditsOfRealResponses(t *testing.T) {
	const boundary = `"PermissionsBoundary": "arn:aws:iam::${account}:policy/BlackListIamList"`
	trusts := func(service string) string {
		return `"AssumeRolePolicyDocument": {"Version": "2012-10-17",
			"Statement": [{"Effect": "Allow", "Action": ["sts:AssumeRole"], "Principal": {"Service": "` + service + `.amazonaws.com"}}]}`
	}
	noInline := providertest.Recorded[iam.ListRolePoliciesOutput](t, "iam", "test_force_delete_role")
	ofUser := func(folder string, login any) map[string]any {
		return map[string]any{
			"GetUser": providertest.Recorded[iam.GetUserOutput](t, "iam", folder), "GetLoginProfile": login,
			"ListGroupsForUser":        providertest.Recorded[iam.ListGroupsForUserOutput](t, "iam", "test_iam_user_add_remove_groups"),
			"ListAttachedUserPolicies": providertest.Recorded[iam.ListAttachedUserPoliciesOutput](t, "iam", "test_iam_user_admin_policy"),
			"ListUserPolicies":         providertest.Recorded[iam.ListUserPoliciesOutput](t, "iam", "test_iam_user_delete"),
			"ListAccessKeys":           providertest.Recorded[iam.ListAccessKeysOutput](t, "iam", "test_iam_user_access_key_active"),
		}
	}
	const admin = `"Groups": ["admingroup"], "ManagedPolicyArns": ["arn:aws:iam::aws:policy/AdministratorAccess"]`
	group := providertest.Recorded[iam.GetGroupOutput](t, "iam", "test_iam_group_unused_users")
	var memberships []string
	for _, user := range group.Users {
		memberships = append(memberships, "Admins/"+*user.UserName)
	}
	managed := providertest.Recorded[iam.GetPolicyOutput](t, "iam", "test_iam_policy_get_resource")
	providertest.RunReplays(t, Providers,
		providertest.Replay{
			Type: roleType, ID: "accountmgr-dev",
			Declared: `{` + trusts("lambda") + `, ` + boundary + `, "Tags": [{"Key": "Owner", "Value": "user"}],
				"ManagedPolicyArns": ["arn:aws:iam::aws:policy/AWSDirectConnectReadOnlyAccess", "arn:aws:iam::123456789012:policy/admin-policy"]}`,
			Answers: map[string]any{
				"GetRole": providertest.Recorded[iam.GetRoleOutput](t, "iam", "test_iam_role_remove_boundary"), "ListRolePolicies": noInline,
				"ListAttachedRolePolicies": providertest.Recorded[iam.ListAttachedRolePoliciesOutput](t, "iam", "test_ec2_has_specific_managed_policy"),
			},
			Otherwise: map[string]string{
				"PermissionsBoundary": "", "Tags": "", "MaxSessionDuration": "7200", "AssumeRolePolicyDocument": trustsEC2,
				"ManagedPolicyArns": `["arn:aws:iam::aws:policy/AWSDirectConnectReadOnlyAccess"]`,
			},
		},
		providertest.Replay{
			Type: "AWS::IAM::User", ID: "devbot", Declared: `{` + boundary + `, ` + admin + `}`,
			Answers:   ofUser("test_iam_user_remove_boundary", resource.ErrNotFound),
			Otherwise: map[string]string{"Groups": "", "ManagedPolicyArns": "", "Path": `"/a/"`, "PermissionsBoundary": ""},
		},
		providertest.Replay{
			Type: "AWS::IAM::User", ID: "user",
			Declared:  `{` + admin + `, "Tags": [{"Key": "Role", "Value": "Contributor"}], "LoginProfile": {"Password": "p", "PasswordResetRequired": true}}`,
			Answers:   ofUser("test_iam_user_check_permissions", providertest.Recorded[iam.GetLoginProfileOutput](t, "iam", "test_iam_user_login_profile")),
			Otherwise: map[string]string{"LoginProfile": ""},
		},
		providertest.Replay{
			Type: "AWS::IAM::Group", ID: "Admins", Members: memberships,
			Declared: `{"ManagedPolicyArns": ["arn:aws:iam::${account}:policy/my-iam-policy"], "Policies": [{"PolicyName": "test", "PolicyDocument": ` + allow("s3:*") + `}]}`,
			Answers: map[string]any{
				"GetGroup":                  group,
				"ListAttachedGroupPolicies": providertest.Recorded[iam.ListAttachedGroupPoliciesOutput](t, "iam", "test_iam_group_set_policy"),
				"ListGroupPolicies":         providertest.Recorded[iam.ListGroupPoliciesOutput](t, "iam", "test_iam_group_delete_inline_policies"),
				"GetGroupPolicy":            &iam.GetGroupPolicyOutput{PolicyDocument: new(allow("s3:*"))},
			},
			Otherwise: map[string]string{"ManagedPolicyArns": "", "Policies": ""},
		},
		providertest.Replay{
			Type: "AWS::IAM::ManagedPolicy", ID: *managed.Policy.Arn,
			Declared: `{"Description": ` + strconv.Quote(*managed.Policy.Description) + `,
				"PolicyDocument": {"Version": "2012-10-17", "Statement": [{"Sid": "Everything", "Effect": "Allow", "Action": "*", "Resource": "*"}]}}`,
			Answers: map[string]any{
				"GetPolicy": managed, "ListEntitiesForPolicy": &iam.ListEntitiesForPolicyOutput{},
				"GetPolicyVersion": providertest.Recorded[iam.GetPolicyVersionOutput](t, "iam", "test_iam_policy_allow_all"),
			},
			Otherwise: map[string]string{"PolicyDocument": allow("s3:GetObject"), "Roles": `["a"]`},
		},
	)
}
