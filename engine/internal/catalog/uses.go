package catalog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/value"
)

// Use is something beyond a resource itself that lends it rights or data: who chooses it can act through it.
type Use struct {
	Kind UseKind
	Name string // an ARN or a name; if it is not known yet, what it will be made of
	// Unknown says that an earlier step decides it.
	Unknown bool
}

// UseKind is what a Use is.
type UseKind string

// The kinds.
const (
	UsesSecret   UseKind = "secret"
	UsesRole     UseKind = "role"
	UsesProfile  UseKind = "instance profile"
	UsesHandler  UseKind = "handler"
	UsesTopic    UseKind = "topic"
	UsesLogGroup UseKind = "log group"
)

// makers has the types whose resources are of each kind.
var makers = map[UseKind][]string{
	UsesSecret:   {"SecretsManager::Secret"},
	UsesRole:     {"IAM::Role"},
	UsesProfile:  {"IAM::InstanceProfile"},
	UsesHandler:  {"Lambda::Function", "SNS::Topic"},
	UsesTopic:    {"SNS::Topic"},
	UsesLogGroup: {"Logs::LogGroup"},
}

// standIns has the types whose ids or attributes name one of a maker, or a secret that AWS keeps for them.
var standIns = map[UseKind][]string{
	UsesSecret:  {"SecretsManager::SecretTargetAttachment", "RDS::DBInstance", "RDS::DBCluster"},
	UsesHandler: {"Lambda::Alias", "Lambda::Version"},
}

// usingProperties has the top-level properties by which a type reaches something that needs no role's consent.
var usingProperties = map[string]map[string]UseKind{
	"SNS::Subscription":          {"TopicArn": UsesTopic},
	"Logs::SubscriptionFilter":   {"LogGroupName": UsesLogGroup},
	"Lambda::EventSourceMapping": {"FunctionName": UsesHandler},
}

// actingTypes make instances or accounts run something under the rights that those have already.
var actingTypes = types(`SSM::{Association,MaintenanceWindowTask} SSMQuickSetup::ConfigurationManager CloudFormation::StackSet
	ServiceCatalog::CloudFormationProvisionedProduct`)

// ActsWithoutRole reports whether a resource can act on others though it names no role.
func (t *Type) ActsWithoutRole() bool { return slices.Contains(actingTypes, t.key) }

var (
	roleARN       = regexp.MustCompile(`^arn:[a-z-]+:iam::\d+:role/[^*?\s]+$`)
	roleKey       = regexp.MustCompile(`(?i)role(arn)?s?$`)
	roleByNameKey = regexp.MustCompile(`^(Service|JobFlow|Instance|AutoScaling|Iam)Role$`)
	profileKey    = regexp.MustCompile(`^(Iam)?InstanceProfile(Name|Arn)?$`)
	// secretInSource finds the secret's part of a reference that is not whole yet.
	secretInSource = regexp.MustCompile(`\{\{resolve:(?:(?:secretsmanager|ssm-secure|ssm):)?((?:\$\{[^}]*\}|[^{}])*)`)
)

// Uses lists what properties use, at any depth. Hidden values are passed over.
func (t *Type) Uses(props value.Object) []Use {
	var all []Use
	for _, key := range value.Keys(props) {
		kind := usingProperties[t.key][key]
		if t.Custom && key == "ServiceToken" {
			kind = UsesHandler
		}
		all = t.appendUses(all, key, props[key], kind)
	}
	return all
}

// appendUses looks through the value of a key. kind is set if its place alone says what it is.
func (t *Type) appendUses(all []Use, key string, v any, kind UseKind) []Use {
	switch {
	case kind != "" || t.Custom || t.key == "IAM::InstanceProfile":
	case profileKey.MatchString(key):
		kind = UsesProfile
	case roleByNameKey.MatchString(key):
		kind = UsesRole
	}
	switch v := v.(type) {
	case value.Object:
		for _, inner := range value.Keys(v) {
			all = t.appendUses(all, inner, v[inner], kind)
		}
	case []any:
		for _, item := range v {
			all = t.appendUses(all, key, item, kind)
		}
	case string:
		all = append(all, usesIn(v, kind)...)
	case value.Unknown:
		all = append(all, unknownUses(key, v.Source, kind)...)
	}
	return all
}

func usesIn(text string, kind UseKind) []Use {
	var all []Use
	_, _ = value.ReplaceReferences(text, func(ref value.Reference) (string, error) { // the evaluator has checked them
		all = append(all, Use{Kind: UsesSecret, Name: ref.ID})
		return "", nil
	})
	if kind == "" && strings.HasPrefix(text, "arn:") && roleARN.MatchString(text) {
		kind = UsesRole
	}
	if kind != "" && text != "" {
		all = append(all, Use{Kind: kind, Name: text})
	}
	return all
}

// unknownUses guesses from a value's place and source. What it misses is refused at apply.
func unknownUses(key, source string, kind UseKind) []Use {
	var all []Use
	for _, match := range secretInSource.FindAllStringSubmatch(source, -1) {
		name := match[1]
		switch {
		case strings.HasPrefix(name, "${"):
			name, _, _ = strings.Cut(name, "}:") // what follows picks a key of the secret
			all = append(all, Use{Kind: UsesSecret, Name: strings.TrimSuffix(name, "}") + "}", Unknown: true})
		case strings.Contains(name, "${"):
			all = append(all, Use{Kind: UsesSecret, Name: name, Unknown: true})
		default:
			all = append(all, usesIn(match[0]+"}}", "")...)
		}
	}
	spellsRole := strings.HasPrefix(source, "arn:") && strings.Contains(source, ":role/") && !strings.ContainsAny(source, "*?")
	if kind == "" && (spellsRole || roleKey.MatchString(key)) {
		kind = UsesRole
	}
	if kind != "" {
		all = append(all, Use{Kind: kind, Name: source, Unknown: true})
	}
	return all
}

// MayName reports whether the id or an attribute of a new resource of this type is expected to name one of a kind.
func (t *Type) MayName(kind UseKind) bool {
	return slices.Contains(makers[kind], t.key) || slices.Contains(standIns[kind], t.key)
}

// Makes lists the uses that a resource itself is, under each name that means it. Only AWS's word counts: a custom
// resource, or an attribute that repeats a property, could claim to be anything.
func (t *Type) Makes(in Instance, partition, account, region string) []Use {
	var all []Use
	for kind, of := range makers {
		if !slices.Contains(of, t.key) {
			continue
		}
		names := []string{in.ID, text(in.Attributes, "Arn"), text(in.Properties, strings.Join(t.NamePath(), "."))}
		switch t.key {
		case "IAM::Role":
			path := cmp.Or(text(in.Properties, "Path"), "/")
			names = append(names, "arn:"+partition+":iam::"+account+":role"+path+in.ID)
		case "Lambda::Function":
			names = append(names, "arn:"+partition+":lambda:"+region+":"+account+":function:"+in.ID)
		}
		for _, name := range names {
			all = append(all, Use{Kind: kind, Name: name})
		}
	}
	if slices.Contains(standIns[UsesSecret], t.key) {
		managed, _ := dotted(in.Attributes, "MasterUserSecret.SecretArn").(string)
		all = append(all, Use{Kind: UsesSecret, Name: managed})
	}
	return slices.DeleteFunc(all, func(u Use) bool { return u.Name == "" })
}

// Unqualified is the use without the alias or version of a function.
func (u Use) Unqualified() Use {
	if u.Kind != UsesHandler {
		return u
	}
	const functionField = 6
	switch fields := strings.Split(u.Name, ":"); {
	case len(fields) == 2:
		u.Name = fields[0]
	case len(fields) == functionField+2 && fields[2] == "lambda":
		u.Name = strings.Join(fields[:functionField+1], ":")
	}
	return u
}
