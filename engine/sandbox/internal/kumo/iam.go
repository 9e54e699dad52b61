package kumo

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

const noSuchEntity = "NoSuchEntity"

// identities are roles, users and groups, named like Role/name. Their policies live only in
// memory, since the identity or the managed policy may be elsewhere.
var identities = kind{
	address: func(k *call) {
		for _, noun := range []string{"Role", "User", "Group"} {
			if name := k.first(noun + "Name"); name != "" {
				k.name = noun + "/" + name
				k.variant, _ = k.cloud.elsewhere.Lookup(k.Region, "AWS::IAM::"+noun, name)
			}
		}
	},
	probe: func(k *call) *wire.Response {
		noun, name, _ := strings.Cut(k.name, "/")
		if k.variant != "" {
			return k.done()
		}
		if noun == "Group" || !k.ask("Get"+noun, doc{noun + "Name": name}).OK() {
			return k.Fail(http.StatusNotFound, noSuchEntity, "The %s with name %s cannot be found.", strings.ToLower(noun), name)
		}
		return k.done()
	},
	create: "CreateRole", updates: []string{"UpdateRole"}, remove: "DeleteRole",
	describe: func(k *call, shown doc) { k.show(shown, "Description", "PermissionsBoundary") },
	tagging:  tagging{add: "TagRole", remove: "UntagRole", list: "ListRoleTags"},
	special:  iam,
}

var (
	policyCall = regexp.MustCompile(`^(Put|Get|Delete|List|Attach|Detach|ListAttached)(?:Role|User|Group)Polic(?:y|ies)$`)
	awsManaged = regexp.MustCompile(`^arn:[^:]+:iam::aws:policy/`)
	overlaid   = regexp.MustCompile(`(?s)<Tags>.*</Tags>|<Description>.*</Description>`)
)

func iam(k *call) *wire.Response {
	for _, field := range []string{"PolicyDocument", "AssumeRolePolicyDocument"} {
		if document := k.first(field); document != "" && !json.Valid([]byte(document)) {
			return k.Fail(http.StatusBadRequest, "MalformedPolicyDocument", "Syntax errors in policy.")
		}
	}
	if strings.Contains(k.op, "AccountAlias") {
		return alias(k)
	}
	if m := policyCall.FindStringSubmatch(k.op); m != nil {
		return k.ifExists(func() *wire.Response { return policies(k, m[1]) })
	}
	switch arn := k.first("PolicyArn"); {
	case k.op == "GetPolicy" && awsManaged.MatchString(arn):
		return k.Result(wire.Nest("Policy", wire.Tags("Arn", arn, "PolicyName", after(arn, "/"), "DefaultVersionId", "v1", "IsAttachable", "true")))
	case k.op == "DeleteRole" && len(k.kept().settings) > 0:
		return k.Fail(http.StatusConflict, "DeleteConflict", "Cannot delete entity, must delete and detach all policies first.")
	case strings.HasSuffix(k.op, "RolePermissionsBoundary"):
		return k.ifExists(func() *wire.Response {
			k.kept().shown["PermissionsBoundary"] = k.in["PermissionsBoundary"]
			return k.done()
		})
	case k.op == "GetRole" || k.op == "CreateRole":
		answer := k.pass()
		extra := k.kept().tagsXML()
		if description := text(k.kept().shown["Description"]); description != "" {
			extra += wire.Tags("Description", description)
		}
		if boundary := text(k.kept().shown["PermissionsBoundary"]); boundary != "" {
			extra += wire.Nest("PermissionsBoundary", wire.Tags("PermissionsBoundaryType", "Policy", "PermissionsBoundaryArn", boundary))
		}
		answer.Body = bytes.Replace(overlaid.ReplaceAll(answer.Body, nil), []byte("</Role>"), []byte(extra+"</Role>"), 1)
		return answer
	}
	return nil
}

var aliasForm = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

// alias serves the account's one alias. A new one replaces it.
func alias(k *call) *wire.Response {
	held, name := k.keptOf("account").shown, k.first("AccountAlias")
	switch {
	case k.op == "ListAccountAliases" && held["alias"] == nil:
		return k.Result(wire.Tags("AccountAliases", "", "IsTruncated", "false"))
	case k.op == "ListAccountAliases":
		return k.Result(wire.Nest("AccountAliases", wire.Tags("member", text(held["alias"]))) + wire.Tags("IsTruncated", "false"))
	case !aliasForm.MatchString(name) || len(name) < 3 || len(name) > 63:
		return k.Fail(http.StatusBadRequest, "ValidationError", "An account alias is 3 to 63 lowercase letters, digits and single hyphens, not %q.", name)
	case k.op == "CreateAccountAlias" && held["alias"] == name:
		return k.Fail(http.StatusConflict, "EntityAlreadyExists", "The account alias %s already exists.", name)
	case k.op == "CreateAccountAlias":
		held["alias"] = name
	case held["alias"] != name:
		return k.Fail(http.StatusNotFound, noSuchEntity, "The account alias %s cannot be found.", name)
	default:
		delete(held, "alias")
	}
	return k.done()
}

func policies(k *call, verb string) *wire.Response {
	held, arn := k.kept().settings, k.first("PolicyArn")
	inline, attached := k.variant+" inline ", k.variant+" attached "
	slot := inline + k.first("PolicyName")
	if arn != "" {
		slot = attached + arn
	}
	var members string
	switch {
	case verb == "List":
		for _, policy := range inOrder(held, inline) {
			members += wire.Tags("member", text(policy["PolicyName"]))
		}
		return k.Result(wire.Nest("PolicyNames", members))
	case verb == "ListAttached":
		for _, policy := range inOrder(held, attached) {
			members += wire.Nest("member", wire.Tags("PolicyArn", text(policy["PolicyArn"]), "PolicyName", after(text(policy["PolicyArn"]), "/")))
		}
		return k.Result(wire.Nest("AttachedPolicies", members))
	case verb == "Put", verb == "Attach" && attachable(k, arn):
		held[slot] = k.in
	case held[slot] == nil:
		return k.Fail(http.StatusNotFound, noSuchEntity, "Policy %s was not found.", k.first("PolicyName", "PolicyArn"))
	case verb == "Get":
		noun, name, _ := strings.Cut(k.name, "/")
		document := strings.ReplaceAll(url.QueryEscape(text(held[slot]["PolicyDocument"])), "+", "%20")
		return k.Result(wire.Tags(noun+"Name", name, "PolicyName", k.first("PolicyName"), "PolicyDocument", document))
	default:
		delete(held, slot)
	}
	return k.done()
}

// attachable takes any name under AWS's own account for a policy that AWS manages.
func attachable(k *call, arn string) bool {
	_, found := k.cloud.elsewhere.Lookup(k.Region, "AWS::IAM::ManagedPolicy", arn)
	return found || k.cloud.simulate || awsManaged.MatchString(arn) || k.ask("GetPolicy", doc{"PolicyArn": arn}).OK()
}
