package ships

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/sandbox"
)

// The verdicts of iam-simulate that tests expect.
const (
	allowed  = "Allowed"
	denied   = "ImplicitlyDenied"
	excluded = "ExplicitlyDenied"
)

// question is a request as scripts/simulate-iam.js takes it, with the verdict that it must get.
type question struct {
	Principal      string            `json:"principal"`
	Action         string            `json:"action"`
	Resource       string            `json:"resource"`
	Account        string            `json:"account"`
	Context        map[string]string `json:"context"`
	Identity       []string          `json:"identity,omitempty"`
	Session        []string          `json:"session,omitempty"`
	ResourcePolicy string            `json:"resourcePolicy,omitempty"`

	want string
}

// simulator collects questions about a template's policies, and has iam-simulate answer them all at the end.
type simulator struct {
	t         *testing.T
	modules   string
	policies  map[string]json.RawMessage
	attached  map[string][]string // the names of each role's policies, by its ARN
	guarding  map[string]string   // the name of each resource's own policy, by its ARN
	questions []*question
}

// simulate reads every policy of a template. UploaderPolicy and ApproverPolicy get a role each, named like them.
func simulate(t *testing.T, s *sam) *simulator {
	sim := &simulator{
		t: t, modules: tool(t, "iam-simulate/node_modules"),
		policies: map[string]json.RawMessage{}, attached: map[string][]string{}, guarding: map[string]string{},
	}
	type holder struct {
		Roles, Queues, ManagedPolicyArns                    []string
		Bucket                                              string
		PolicyDocument, AssumeRolePolicyDocument, KeyPolicy json.RawMessage
		Policies                                            []struct{ PolicyDocument json.RawMessage }
	}
	attach := func(name string, document json.RawMessage, roles ...string) {
		sim.policies[name] = document
		for _, role := range roles {
			sim.attached[roleARN(role)] = append(sim.attached[roleARN(role)], name)
		}
	}
	guard := func(name string, document json.RawMessage, resource string) {
		sim.policies[name], sim.guarding[resource] = document, name
	}
	for id, r := range all[holder](s, "AWS::IAM::Role") {
		guard(id+"'s trust", r.AssumeRolePolicyDocument, roleARN(id))
		for i, inline := range r.Policies {
			attach(id+strings.Repeat("'", i+1), inline.PolicyDocument, id)
		}
		for _, managed := range r.ManagedPolicyArns {
			sim.attached[roleARN(id)] = append(sim.attached[roleARN(id)], managedName(managed))
		}
	}
	for id, p := range all[holder](s, "AWS::IAM::Policy") {
		attach(id, p.PolicyDocument, p.Roles...)
	}
	for id, p := range all[holder](s, "AWS::IAM::ManagedPolicy") {
		attach(id, p.PolicyDocument, id)
	}
	for id, p := range all[holder](s, "AWS::S3::BucketPolicy") {
		guard(id, p.PolicyDocument, "arn:aws:s3:::"+p.Bucket)
	}
	for id, p := range all[holder](s, "AWS::SQS::QueuePolicy") {
		guard(id, p.PolicyDocument, s.ref(p.Queues[0]+".Arn"))
	}
	for id, key := range all[holder](s, "AWS::KMS::Key") {
		guard(id, key.KeyPolicy, s.ref(id+".Arn"))
	}
	return sim
}

// addTarget reads the policies of infra/account.yaml, as installed in the target.
func (sim *simulator) addTarget(s *sam) {
	for id, r := range all[templateRole](s, "AWS::IAM::Role") {
		role, name := trust.RoleARN("aws", target, r.RoleName), "the target's "+id
		sim.policies[name+"'s trust"], sim.guarding[role] = r.AssumeRolePolicyDocument, name+"'s trust"
		var inline trust.Document
		rig.Must(0, json.Unmarshal(r.Policies[0].PolicyDocument, &inline))
		for _, statement := range inline.Statement {
			delete(statement.Condition["StringLike"], "kms:EncryptionContext:aws:s3:arn") // the simulator drops it from a request
		}
		sim.policies[name], sim.attached[role] = json.RawMessage(inline.JSON()), []string{name}
		for _, managed := range r.ManagedPolicyArns {
			sim.attached[role] = append(sim.attached[role], managedName(managed))
		}
	}
	const key = "the target's key"
	sim.guarding[keyForS3(target)], sim.policies[key] = key, json.RawMessage(`{"Version": "2012-10-17", "Statement": [
		{"Effect": "Allow", "Principal": {"AWS": "arn:aws:iam::`+target+`:root"}, "Action": "kms:*", "Resource": "*"}]}`)
}

func managedName(policyARN string) string { return policyARN[strings.LastIndex(policyARN, "/")+1:] }

// withARNs has a template give true ARNs where the logical id otherwise stands for one.
func withARNs(s *sam) *sam {
	s.given["LogGroup.Arn"] = arn("logs", "log-group:LogGroup:*")
	s.given["DeadLetterQueue.Arn"] = arn("sqs", "DeadLetterQueue")
	for id := range all[struct{}](s, "AWS::Events::Rule") {
		s.given[id+".Arn"] = arn("events", "rule/"+id)
	}
	for id := range all[struct{}](s, "AWS::IAM::ManagedPolicy") {
		s.given[id] = "arn:aws:iam::" + sandbox.Account + ":policy/" + id
	}
	for _, f := range s.functions() {
		s.given[f.ID+".Arn"] = arn("lambda", "function:"+f.ID)
	}
	return s
}

// expect asks whether a role or service has a permission. The caller may still change the question.
func (sim *simulator) expect(want, principal string, n need) *question {
	q := &question{
		Principal: principal, Action: n.action, Resource: n.resource, want: want,
		Account:  cmp.Or(trust.AccountOf(n.resource), trust.AccountOf(principal), sandbox.Account),
		Identity: sim.attached[principal], ResourcePolicy: sim.guarding[n.resource], Context: map[string]string{"aws:SecureTransport": "true"},
	}
	switch service, _, _ := strings.Cut(n.action, ":"); service {
	case "s3":
		bucket, _, _ := strings.Cut(n.resource, "/")
		q.ResourcePolicy = sim.guarding[bucket]
	case "dynamodb":
		if n.detail != "" {
			q.Context["dynamodb:LeadingKeys"] = n.detail
		}
	case "events":
		if n.detail != "" {
			q.Context["events:source"] = n.detail
		}
	case "sts":
		q.Context["sts:RoleSessionName"] = n.detail
		if trust.AccountOf(principal) != "" {
			q.Context["aws:PrincipalArn"] = principal
		}
	case "kms":
		q.Context["kms:ViaService"] = "s3." + rig.Region + ".amazonaws.com"
	}
	sim.questions = append(sim.questions, q)
	return q
}

// judge fails the test for each verdict that is not the expected one.
func (sim *simulator) judge() {
	sim.t.Helper()
	cmd := exec.CommandContext(sim.t.Context(), "node", root+"scripts/simulate-iam.js")
	cmd.Env, cmd.Stderr = append(os.Environ(), "NODE_PATH="+sim.modules), os.Stderr
	cmd.Stdin = bytes.NewReader(rig.Must(json.Marshal(map[string]any{"policies": sim.policies, "requests": sim.questions})))
	var verdicts []string
	rig.Must(0, json.Unmarshal(rig.Must(cmd.Output()), &verdicts))
	for i, q := range sim.questions {
		if verdicts[i] != q.want {
			sim.t.Errorf("%s: %s on %s with %v: got %s, want %s", q.Principal, q.Action, q.Resource, q.Context, verdicts[i], q.want)
		}
	}
	refusals := slices.DeleteFunc(slices.Clone(verdicts), func(verdict string) bool { return verdict == allowed })
	sim.t.Logf("%d requests, of which %d were denied", len(verdicts), len(refusals))
}

func verdict(allow bool) string {
	if allow {
		return allowed
	}
	return denied
}
