package permission

import (
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// read lists what a resource's properties grant and restrict.
func read(typ string, props value.Object) entries {
	if props == nil {
		return nil
	}
	var es entries
	switch strings.TrimPrefix(typ, "AWS::") {
	case "IAM::Role", "IAM::User", "IAM::Group":
		es.identity(props)
	case "IAM::Policy", "IAM::ManagedPolicy":
		es.document(props["PolicyDocument"], named(props, "Roles", "Users", "Groups"))
	case "IAM::RolePolicy", "IAM::UserPolicy", "IAM::GroupPolicy":
		es.document(props["PolicyDocument"], named(props, "RoleName", "UserName", "GroupName"))
	case "IAM::UserToGroupAddition":
		for _, user := range named(props, "Users") {
			es.add(grant, quote(props["GroupName"]).after("membership of group"), user.after("for"))
		}
	case "IAM::InstanceProfile":
		for _, role := range named(props, "Roles") {
			es.add(grant, role, words("for instances with this profile"))
		}
	case "IAM::AccessKey":
		es.add(grant, words("access key"), join(", ", named(props, "UserName")...).after("for"),
			quote(props["Serial"]).after("serial"), quote(props["Status"]).after("status"))
	case "Lambda::Permission":
		es.lambdaPermission(props)
	case "EC2::SecurityGroup":
		es.securityGroup(props)
	case "EC2::SecurityGroupIngress":
		es.add(grant, groupRule(props, false))
	case "EC2::SecurityGroupEgress":
		es.add(grant, groupRule(props, true))
	case "EC2::NetworkAclEntry":
		es.aclEntry(props)
	default:
		t := catalog.Lookup(typ)
		es.settings(t, t.AccessOnly(props))
	}
	return es
}

// named lists the identities in properties such as Roles and UserName, as "role x".
func named(props value.Object, keys ...string) []phrase {
	var all []phrase
	for _, key := range keys {
		kind := strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(key, "s"), "Name"))
		for _, name := range each(props[key]) {
			all = append(all, name.after(kind))
		}
	}
	return all
}

func (es *entries) identity(props value.Object) {
	es.document(props["AssumeRolePolicyDocument"], nil)
	for i := range *es { // who may assume a role is listed with what the role may do
		(*es)[i].parts = parts{}
	}
	for _, policy := range items(props["Policies"]) {
		if inline, ok := policy.(value.Object); ok {
			policy = inline["PolicyDocument"]
		}
		es.document(policy, nil)
	}
	for _, arn := range each(props["ManagedPolicyArns"]) {
		if _, name, ok := strings.Cut(arn.shown, ":iam::aws:policy/"); ok {
			es.add(grant, words("AWS managed policy "+name))
		} else {
			es.add(grant, arn.after("managed policy"))
		}
	}
	for _, group := range each(props["Groups"]) {
		es.add(grant, group.after("membership of group"))
	}
	if props["LoginProfile"] != nil { // holds a password, so it is never quoted
		es.add(grant, words("console sign-in"))
	}
	es.add(limit, quote(props["PermissionsBoundary"]).after("permissions boundary"))
}

func (es *entries) lambdaPermission(props value.Object) {
	var tests []phrase
	for _, key := range value.Keys(value.Without(props, "Action", "FunctionName", "Principal")) {
		v := props[key]
		if key == "EventSourceToken" { // works as a password
			v = value.Hide(v)
		}
		tests = append(tests, quote(v).after(key+" is"))
	}
	p := parts{who: join(", ", principals(props["Principal"])...), on: quote(props["FunctionName"])}
	p.condition = join(" and ", tests...).after("if")
	rest := join(" ", p.on.after("on"), p.who.after("for"), p.condition)
	*es = append(*es, entry{grant, quote(props["Action"]), rest, p})
}

var descriptive = []string{"Tags", "Description", "PolicyName"}

// settings covers every other type: policy documents wherever they are, and each other
// property that the catalog says guards access.
func (es *entries) settings(t *catalog.Type, props value.Object) {
	for key, v := range props {
		if slices.Contains(descriptive, key) || !t.SecuritySensitive([]string{key}) || es.policies(v, nil) {
			continue
		}
		if switches, ok := v.(value.Object); ok && strings.Contains(key, "PublicAccessBlock") {
			for name, on := range switches {
				if s := quote(on); s.shown == "true" {
					es.add(limit, words(name))
				} else if s.shown != "false" {
					es.add(limit, s.after(name+":"))
				}
			}
			continue
		}
		for _, item := range each(withoutCredentials(t, key, v)) {
			if item.shown != "false" && item.shown != "" {
				*es = append(*es, entry{effect: grant, rest: item.after(key + ":"), parts: settingParts(t, key, item)})
			}
		}
	}
}

// settingParts tells apart the settings that are more than a fact about their own resource.
func settingParts(t *catalog.Type, key string, item phrase) parts {
	switch {
	case key == t.RoleProperty():
		return parts{who: item, isRole: true}
	case strings.HasSuffix(t.Name, "Policy") && slices.Contains([]string{"Bucket", "Queues", "Topics"}, key):
		return parts{target: item.shown}
	}
	return parts{}
}

// withoutCredentials hides what is named like a credential, even where the template spells
// it out: these lines go to a chat channel.
func withoutCredentials(t *catalog.Type, path string, v any) any {
	switch v := v.(type) {
	case value.Object:
		out := make(value.Object, len(v))
		for key, item := range v {
			out[key] = withoutCredentials(t, path+"."+key, item)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = withoutCredentials(t, path, item)
		}
		return out
	case string:
		if t.SecretAttribute(path) {
			return value.Hide(v)
		}
	}
	return v
}
