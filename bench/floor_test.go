package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stackrun/stackrun/engine/sandbox"
)

// modelFacts is the record of a model that has drawn nothing.
func modelFacts(t *testing.T) record {
	box := must(sandbox.Start(sandbox.Options{Realistic: &sandbox.Realism{}}))
	t.Cleanup(func() { must(0, box.Close()) })
	return must(openAccount(box.URL(), sandbox.Account, trustedKey).askModel(t.Context(), http.MethodPut, []byte("{}")))
}

func declare(id, typ, properties string) string {
	if !strings.HasPrefix(typ, "Custom::") {
		typ = "AWS::" + typ
	}
	return fmt.Sprintf(`%q: {"Type": %q, "Properties": {%s}},`, id, typ, properties)
}

func several(n int, id, typ, properties string) (all string) {
	for i := range n {
		all += declare(fmt.Sprint(id, i), typ, properties)
	}
	return all
}

func TestTheFloorIsTheModelsCriticalPath(t *testing.T) {
	const ms = time.Millisecond
	type drew struct {
		id, period, after string
		lasts             time.Duration
	}
	role := declare("Role", "IAM::Role", "")
	function := declare("Fn", "Lambda::Function", `"Role": {"Fn::GetAtt": ["Role", "Arn"]}`)
	policies := several(2, "Policy", "IAM::Policy", `"Roles": [{"Ref": "Role"}]`)
	pending := drew{"Fn", "function is pending", "created", 1000 * ms}
	turns := func(lengths ...time.Duration) []drew {
		all := []drew{pending}
		for _, lasts := range lengths {
			all = append(all, drew{"Fn", "turn", "", lasts * ms})
		}
		return all
	}
	facts := modelFacts(t)
	for name, c := range map[string]struct {
		ph           phase
		resources    string
		draws        []drew
		want, custom time.Duration
	}{
		"independent resources take one round trip": {resources: several(30, "Topic", "SNS::Topic", ""), want: 50 * ms},
		"a reference takes another": {
			resources: declare("A", "SNS::Topic", "") + declare("B", "SNS::Subscription", `"TopicArn": {"Ref": "A"}`), want: 100 * ms},
		"a role does not wait for a route": {
			resources: declare("R", "EC2::Route", "") + `"Role": {"Type": "AWS::IAM::Role", "DependsOn": ["R"], "Properties": {}},`, want: 50 * ms},
		"a topic waits for what it depends on": {
			resources: declare("R", "EC2::Route", "") + `"T": {"Type": "AWS::SNS::Topic", "DependsOn": ["R"]},`, want: 100 * ms},
		"a property's calls go together, after the create": {
			resources: declare("Role", "IAM::Role", `"ManagedPolicyArns": ["a", "b", "c"]`), want: 100 * ms},
		"a table is complete when active, whatever its backups do": {
			resources: declare("T", "DynamoDB::Table", ""), want: 7050 * ms,
			draws: []drew{{"T", "table is being created", "created", 7000 * ms}, {"T", "backups are being enabled", "created", 15000 * ms}}},
		"a policy's lag passes while the table that it names is created": {
			resources: role + declare("T", "DynamoDB::Table", "") + declare("P", "IAM::Policy", `"Roles": [{"Ref": "Role"}], "PolicyDocument": {"Ref": "T"}`) +
				function + declare("C", "Custom::X", `"ServiceToken": {"Ref": "Fn"}`), want: 9100 * ms, custom: 9100 * ms,
			draws: []drew{pending, {"T", "table is being created", "created", 7000 * ms}, {"Role", "new inline policy", "iam:PutRolePolicy", 9000 * ms}}},
		"what depends on that policy still waits for the table": {
			resources: declare("T", "DynamoDB::Table", "") + declare("P", "IAM::Policy", `"PolicyDocument": {"Ref": "T"}`) +
				`"Topic": {"Type": "AWS::SNS::Topic", "DependsOn": ["P"]},`,
			draws: []drew{{"T", "table is being created", "created", 7000 * ms}}, want: 7100 * ms},
		"a role's lag holds up nothing that AWS accepts": {
			resources: role + policies, draws: []drew{{"Role", "new role", "created", 9000 * ms}}, want: 100 * ms},
		"a function waits for its role, and without variables not for KMS": {
			resources: role + function, want: 10050 * ms,
			draws: []drew{pending, {"Role", "new role", "created", 9000 * ms}, {"Role", "role is new to KMS", "created", 13000 * ms}}},
		"with variables it waits for KMS": {
			resources: role + declare("Fn", "Lambda::Function", `"Role": {"Ref": "Role"}, "Environment": {"Variables": {"A": "b"}}`), want: 14050 * ms,
			draws: []drew{pending, {"Role", "new role", "created", 9000 * ms}, {"Role", "role is new to KMS", "created", 13000 * ms}}},
		"a bucket policy waits for a role that is its principal": {
			resources: role + declare("P", "S3::BucketPolicy", `"PolicyDocument": {"Principal": {"AWS": {"Fn::GetAtt": ["Role", "Arn"]}}}`),
			draws:     []drew{{"Role", "new role", "created", 9000 * ms}}, want: 9050 * ms},
		"a custom resource waits for the first of its handler's policies": {
			resources: role + function + policies + declare("C", "Custom::X", `"ServiceToken": {"Ref": "Fn"}`), want: 8100 * ms, custom: 8100 * ms,
			draws: []drew{pending, {"Role", "new inline policy", "iam:PutRolePolicy", 11000 * ms}, {"Role", "new inline policy", "iam:PutRolePolicy", 8000 * ms}}},
		"calls beyond the burst come at the rate": {resources: several(16, "P", "SSM::Parameter", ""), want: 2050 * ms},
		"what follows a queue of calls adds to it": {
			resources: several(20, "G", "Logs::LogGroup", `"RetentionInDays": 7`), want: 1100 * ms},
		"writers take turns": {
			resources: role + function + several(3, "P", "Lambda::Permission", `"FunctionName": {"Ref": "Fn"}`), draws: turns(90, 90, 90), want: 1420 * ms},
		"turns that the tool could have spared do not count": {
			resources: role + function + several(2, "P", "Lambda::Permission", `"FunctionName": {"Ref": "Fn"}`), draws: turns(90, 40, 100, 40), want: 1230 * ms},
		"a destroy goes the other way, and a subnet waits for a function's interfaces": {
			ph: destroy, want: 60100 * ms, draws: []drew{
				{"Fn", leftInterfaces, "deleted", 0}, {"Fn", leftInterfaces, "lambda:PUT /functions/Fn/configuration", 60000 * ms}},
			resources: declare("V", "EC2::VPC", "") + declare("S", "EC2::Subnet", `"VpcId": {"Ref": "V"}`) + declare("Fn", "Lambda::Function", `"VpcConfig": {"Ref": "S"}`)},
		"an API's methods go with it, between what uses them and what they use": {
			ph: destroy, want: 150 * ms,
			resources: declare("Api", "ApiGateway::RestApi", "") + declare("Used", "SNS::Topic", "") + declare("User", "SNS::Topic", `"Name": {"Ref": "M0"}`) +
				several(50, "M", "ApiGateway::Method", `"RestApiId": {"Ref": "Api"}, "Integration": {"Ref": "Used"}`)},
		"a function outside a VPC holds nothing": {
			ph: destroy, resources: role + function, draws: []drew{{"Fn", leftInterfaces, "deleted", 60000 * ms}}, want: 100 * ms},
		"a role is not deleted just after a detach": {
			ph: destroy, resources: declare("Role", "IAM::Role", `"ManagedPolicyArns": ["a"]`), want: 2050 * ms,
			draws: []drew{{"Role", "policy just detached", "iam:DetachRolePolicy", 2000 * ms}}},
	} {
		var resources map[string]resource
		must(0, json.Unmarshal([]byte("{"+strings.TrimSuffix(c.resources, ",")+"}"), &resources))
		drawn, ids := facts, map[string]string{}
		for _, d := range c.draws {
			ids[d.id] = "arn:aws:x:::kind/real-" + d.id
			drawn.Draws = append(drawn.Draws, draw{modelType(resources[d.id]), []string{"real-" + d.id}, d.period, d.after, d.lasts})
		}
		f := must(floorOf(resources, c.ph, 50*ms, drawn, ids))
		var path time.Duration
		for _, s := range f.path {
			path += s.lasts
		}
		if f.total != c.want || path != c.want || f.custom != c.custom || f.customEnds != c.custom {
			t.Errorf("%s: got %+v, want %s of which %s is custom", name, f, c.want, c.custom)
		}
	}
}

func TestTheFloorRefusesWhatItCannotKnow(t *testing.T) {
	for typ, want := range map[string]string{"AWS::RDS::DBInstance": "no recipe", "AWS::DynamoDB::Table": "no draw"} {
		if _, err := floorOf(map[string]resource{"A": {Type: typ}}, firstDeploy, 0, record{}, nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", typ, err)
		}
	}
}

func TestEachRealisticShapeHasItsRecipes(t *testing.T) {
	t.Chdir("..")
	for _, name := range usualShapes[realistic] {
		for id, r := range must(writeShape(name, "1", t.TempDir())).resources {
			if _, known := recipeOf(r, firstDeploy); !known {
				t.Errorf("%s in %s is a %s, which has no recipe", id, name, r.Type)
			}
		}
	}
}
