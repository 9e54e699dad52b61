package iam

import (
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

// R86, R87
func TestResendRestoresLinksToARecreatedPrincipal(t *testing.T) {
	e := providertest.New(t)
	declared := [][2]string{
		{"AWS::IAM::Role", `{"RoleName": "${name}", "AssumeRolePolicyDocument": ` + trustsEC2 + `}`},
		{"AWS::IAM::Group", `{"GroupName": "${name}"}`},
		{"AWS::IAM::User", `{"UserName": "${name}"}`},
	}
	var parents []*providertest.Resource
	for _, d := range declared {
		parents = append(parents, e.Create(Providers, d[0], d[1]))
	}
	const everyone = `"Roles": ["${name}"], "Users": ["${name}"], "Groups": ["${name}"]`
	links := map[*providertest.Resource]string{}
	for typ, props := range map[string]string{
		"AWS::IAM::ManagedPolicy":       `{"ManagedPolicyName": "${name}", "PolicyDocument": ` + allow("s3:GetObject") + `, ` + everyone + `}`,
		"AWS::IAM::Policy":              `{"PolicyName": "${name}", "PolicyDocument": ` + allow("s3:GetObject") + `, ` + everyone + `}`,
		"AWS::IAM::InstanceProfile":     `{"InstanceProfileName": "${name}", "Roles": ["${name}"]}`,
		"AWS::IAM::UserToGroupAddition": `{"GroupName": "${name}", "Users": ["${name}"]}`,
		"AWS::IAM::User":                `{"UserName": "${name}-member", "Groups": ["${name}"]}`,
	} {
		links[e.Create(Providers, typ, props)] = props
	}
	for i, parent := range parents {
		e.Check(parent.Delete())
		e.Create(Providers, declared[i][0], declared[i][1])
	}
	for link, props := range links {
		if live, _ := link.Read(); providertest.Contains(live.Properties, e.Object(props)) {
			t.Errorf("%s outlived its principal, so the test shows nothing", link.Type)
		}
		e.Check(link.Resend())
		link.Expect(props)
	}
}

// R87
func TestDeletingAPrincipalNamesTheLinksThatItDidNotDeclare(t *testing.T) {
	e := providertest.New(t)
	role := e.Create(Providers, "AWS::IAM::Role", `{"RoleName": "${name}", "AssumeRolePolicyDocument": `+trustsEC2+`, "ManagedPolicyArns": [`+readOnly+`],
		"Policies": [{"PolicyName": "own", "PolicyDocument": `+allow("s3:GetObject")+`}]}`)
	e.Create(Providers, "AWS::IAM::ManagedPolicy", `{"ManagedPolicyName": "${name}-managed", "PolicyDocument": `+allow("s3:GetObject")+`, "Roles": ["${name}"]}`)
	inline := e.Create(Providers, "AWS::IAM::Policy", `{"PolicyName": "${name}-inline", "PolicyDocument": `+allow("s3:GetObject")+`, "Roles": ["${name}"]}`)
	e.Create(Providers, "AWS::IAM::InstanceProfile", `{"InstanceProfileName": "${name}-profile", "Roles": ["${name}"]}`)
	result, err := e.Do(Providers[role.Type].Delete, role.Request)
	e.Check(err)
	want := []string{"-managed", "-inline", "-profile"}
	if !slices.EqualFunc(result.Warnings, want, func(warning, name string) bool { return strings.Contains(warning, e.Name+name) }) {
		t.Errorf("the warnings are %q, want one for each of %v", result.Warnings, want)
	}
	outside := Outside(result.Warnings, inline.ID, inline.Properties)
	if len(outside) != 2 || strings.Contains(strings.Join(outside, " "), inline.ID) {
		t.Errorf("with the inline policy in the stack, the warnings are %q", outside)
	}
}

func TestRespellingAMemberDoesNotRemoveIt(t *testing.T) {
	e := providertest.New(t)
	e.Stub("AddUserToGroup", &iam.AddUserToGroupOutput{}) // moto minds the case, unlike IAM
	e.Stub("RemoveUserFromGroup", &iam.RemoveUserFromGroupOutput{})
	m := e.Create(Providers, "AWS::IAM::UserToGroupAddition", `{"GroupName": "team", "Users": ["Kept", "dropped"]}`)
	e.Check(m.Update(`{"GroupName": "Team", "Users": ["kept"]}`))
	removals := slices.DeleteFunc(e.Calls(), func(c providertest.Call) bool { return c.Operation != "RemoveUserFromGroup" })
	if len(removals) != 1 || removals[0].Input["UserName"] != "dropped" {
		t.Errorf("the removals were %v", removals)
	}
}
