package ships

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

type statement struct {
	Effect           string
	Principal        json.RawMessage
	Action, Resource events.List
	Condition        map[string]map[string]events.List
}

type document struct{ Statement []statement }

type policy struct {
	Roles          []string
	Bucket         string
	PolicyDocument document
}

type role struct {
	AssumeRolePolicyDocument document
	Policies                 []policy
	ManagedPolicyArns        []string
}

// grant is one action on one resource of a statement.
type grant struct {
	policy, action, resource string
	conditions               map[string]map[string]events.List
}

func (g grant) String() string { return fmt.Sprintf("%s on %s (%s)", g.action, g.resource, g.policy) }

func (p policy) grants(id string) []grant {
	var grants []grant
	for _, s := range p.PolicyDocument.Statement {
		if s.Effect != "Allow" || s.Action == nil || s.Resource == nil {
			panic(id + " has a statement that this test cannot judge")
		}
		for _, action := range s.Action {
			for _, resource := range s.Resource {
				grants = append(grants, grant{id, action, resource, s.Condition})
			}
		}
	}
	return grants
}

// grants gives what a role may do, by its ARN.
func (s *sam) grants(roleARN string) []grant {
	_, name, _ := strings.Cut(roleARN, "/")
	var grants []grant
	r := all[role](s, "AWS::IAM::Role")[name]
	if r.ManagedPolicyArns != nil {
		panic(name + " has a managed policy, which this test cannot judge")
	}
	for _, inline := range r.Policies {
		grants = append(grants, inline.grants(name)...)
	}
	for id, p := range all[policy](s, "AWS::IAM::Policy") {
		if slices.Contains(p.Roles, name) {
			grants = append(grants, p.grants(id)...)
		}
	}
	return grants
}

// need is a permission that IAM would check.
type need struct {
	action, resource string
	// detail is the table's key, the session's name, the events' source or the encrypted object.
	detail string
}

func (n need) String() string {
	return strings.TrimSpace(n.action + " on " + n.resource + " " + n.detail)
}

func like(pattern, text string) bool {
	return regexp.MustCompile("^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)) + "$").MatchString(text)
}

// allows is our own evaluator, for the few forms that the template uses. With it `make test` needs only Go, and
// can tell which grant is unused. The TestOnIAM tests hold its verdicts against an independent one's.
func (g grant) allows(n need) bool {
	if !like(g.action, n.action) || !like(g.resource, n.resource) {
		return false
	}
	for operator, keys := range g.conditions {
		for key, patterns := range keys {
			text, known := map[string]string{
				"ForAllValues:StringLike dynamodb:LeadingKeys": n.detail,
				"ForAllValues:StringEquals events:source":      n.detail,
				"StringEquals sts:RoleSessionName":             n.detail,
				"StringLike kms:EncryptionContext:aws:s3:arn":  n.detail,
				"StringLike kms:ViaService":                    "s3." + rig.Region + ".amazonaws.com",
				"StringEquals kms:ViaService":                  "s3." + rig.Region + ".amazonaws.com",
			}[operator+" "+key]
			if !known {
				panic(g.policy + " has a condition that this test cannot judge")
			}
			if !slices.ContainsFunc(patterns, func(pattern string) bool { return like(pattern, text) }) {
				return false
			}
		}
	}
	return true
}

func missing(grants []grant, needs []need) []need {
	return slices.DeleteFunc(slices.Clone(needs), func(n need) bool {
		return slices.ContainsFunc(grants, func(g grant) bool { return g.allows(n) })
	})
}

func unused(grants []grant, needs []need) []grant {
	return slices.DeleteFunc(slices.Clone(grants), func(g grant) bool { return slices.ContainsFunc(needs, g.allows) })
}

// needsOf gives the permissions that AWS documents for a call. sealed has the KMS key of each
// object that was written with one, and is updated.
func needsOf(call sandbox.Call, r *http.Request, sealed map[string]string) []need {
	action := call.Service + ":" + call.Operation
	var in struct {
		TableName, SecretID, StateMachineArn, ExecutionArn, ResourceArn, RepositoryName string
		Entries                                                                         []struct{ Source, EventBusName string }
		Tags                                                                            []any
		Key                                                                             struct{ PK struct{ S string } }
	}
	_ = json.Unmarshal(call.Body, &in) // not every service speaks JSON
	switch {
	case call.Service == "s3":
		return needsOfS3(call.Account, r, sealed)
	case action == "dynamodb:ListTables":
		return []need{{action: action, resource: "*"}}
	case call.Service == "dynamodb":
		return []need{{action, arnIn(call.Account, "dynamodb", "table/"+in.TableName), in.Key.PK.S}}
	case call.Service == "ecr" && in.RepositoryName != "":
		needs := []need{{action: action, resource: arnIn(call.Account, "ecr", "repository/"+in.RepositoryName)}}
		if len(in.Tags) > 0 {
			needs = append(needs, need{action: "ecr:TagResource", resource: needs[0].resource})
		}
		return needs
	case action == "events:PutEvents":
		var needs []need
		for _, entry := range in.Entries {
			needs = append(needs, need{action, arnIn(call.Account, "events", "event-bus/"+cmp.Or(entry.EventBusName, "default")), entry.Source})
		}
		return needs
	case asksForAccountSettings(call):
		return []need{{action: "lambda:GetAccountSettings", resource: "*"}}
	case action == "sts:GetCallerIdentity":
		return nil
	case action == "sts:AssumeRole":
		form := rig.Must(url.ParseQuery(string(call.Body)))
		return []need{{action, form.Get("RoleArn"), form.Get("RoleSessionName")}}
	case action == "iam:GetRole":
		form := rig.Must(url.ParseQuery(string(call.Body)))
		return []need{{action: action, resource: trust.RoleARN("aws", call.Account, form.Get("RoleName"))}}
	}
	return []need{{action: action, resource: cmp.Or(in.SecretID, in.StateMachineArn, in.ExecutionArn, in.ResourceArn, "*")}}
}

func asksForAccountSettings(call sandbox.Call) bool {
	return call.Service == "lambda" && strings.Contains(call.Path, "/account-settings")
}

func needsOfS3(account string, r *http.Request, sealed map[string]string) (needs []need) {
	name, key, _ := strings.Cut(r.URL.Path[1:], "/")
	bucket, query := "arn:aws:s3:::"+name, r.URL.Query()
	object, version := bucket+"/"+key, ""
	if query.Has("versionId") {
		version = "Version"
	}
	add := func(action, resource string) { needs = append(needs, need{action: "s3:" + action, resource: resource}) }
	switch {
	case name == "":
		add("ListAllMyBuckets", "*")
	case key == "" && query.Has("delete"):
		add("DeleteObject", object+"*")
	case key == "" && query.Has("location"):
		add("GetBucketLocation", bucket)
	case key == "" && query.Has("list-type"):
		add("ListBucket", bucket)
	case key == "" && query.Has("versions"):
		add("ListBucketVersions", bucket)
	case key == "" && query.Has("policy") && r.Method == http.MethodGet:
		add("GetBucketPolicy", bucket)
	case key == "" && query.Has("policy") && r.Method == http.MethodPut:
		add("PutBucketPolicy", bucket)
	case key == "" && len(query) == 0 && r.Method == http.MethodPut:
		add("CreateBucket", bucket)
	case key == "":
		add(r.Method+"?"+r.URL.RawQuery, bucket) // no role has this, so the test names it
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
		add("GetObject"+version, object)
		// Any object may be absent, and S3 says so only to those who may list.
		if add("ListBucket", bucket); version != "" {
			add("ListBucketVersions", bucket)
		}
		if kms := sealed[object]; kms != "" {
			needs = append(needs, need{"kms:Decrypt", kms, object})
		}
	case r.Method == http.MethodDelete && query.Has("uploadId"):
		add("AbortMultipartUpload", object)
	case r.Method == http.MethodDelete:
		add("DeleteObject"+version, object)
	default:
		add("PutObject", object)
		if sealed[object] = sealingKey(account, r); sealed[object] != "" {
			needs = append(needs, need{"kms:GenerateDataKey", sealed[object], object})
		}
	}
	if r.Header.Get("If-Match") != "" {
		add("GetObject", object)
	}
	return needs
}

// sealingKey is the KMS key of a write, or empty. The policy of AWS's own key for S3 admits the whole account,
// but a role that may use any key is held to the same needs.
func sealingKey(account string, r *http.Request) string {
	if r.Header.Get("X-Amz-Server-Side-Encryption") != "aws:kms" {
		return ""
	}
	return cmp.Or(r.Header.Get("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id"), keyForS3(account))
}

func keyForS3(account string) string { return arnIn(account, "kms", "key/for-s3") }

// platformNeeds gives what Lambda itself does with a function's role.
func platformNeeds(f function) []need {
	needs := []need{{action: "logs:CreateLogStream", resource: f.LoggingConfig.LogGroup}, {action: "logs:PutLogEvents", resource: f.LoggingConfig.LogGroup}}
	if f.Tracing == "Active" {
		needs = append(needs, need{action: "xray:PutTraceSegments", resource: "*"}, need{action: "xray:PutTelemetryRecords", resource: "*"})
	}
	if queue := f.EventInvokeConfig.DestinationConfig.OnFailure.Destination; queue != "" {
		needs = append(needs, need{action: "sqs:SendMessage", resource: queue})
	}
	return needs
}
