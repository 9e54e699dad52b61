// Package ships tests what is installed on AWS: the SAM template, the roles in it, and the
// Lambda bootstrap.
package ships

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/infra/local"
)

const (
	root        = "../../../"
	adminPolicy = "arn:aws:iam::aws:policy/AdministratorAccess"
)

// sam is the template as it would be installed in a sandbox's account.
type sam struct {
	Parameters map[string]struct {
		Type    string `yaml:"Type"`
		Default string `yaml:"Default"`
	} `yaml:"Parameters"`
	Conditions map[string]yaml.Node `yaml:"Conditions"`
	Globals    map[string]yaml.Node `yaml:"Globals"`
	Resources  map[string]struct {
		Type       string               `yaml:"Type"`
		Condition  string               `yaml:"Condition"`
		OnDelete   string               `yaml:"DeletionPolicy"`
		Properties map[string]yaml.Node `yaml:"Properties"`
	} `yaml:"Resources"`
	Outputs map[string]struct {
		Value yaml.Node `yaml:"Value"`
	} `yaml:"Outputs"`

	given map[string]string
}

// loadTemplate takes parameters as names and values in turn.
func loadTemplate(parameters ...string) *sam { return load("infra/template.yaml", parameters) }

func load(file string, parameters []string) *sam {
	s := &sam{given: map[string]string{
		"AWS::Partition": "aws", "AWS::Region": rig.Region, "AWS::AccountId": sandbox.Account,
		"DeployPolicyArn": adminPolicy, "InboxBucket": local.Inbox,
	}}
	for i := 0; i < len(parameters); i += 2 {
		s.given[parameters[i]] = parameters[i+1]
	}
	rig.Must(0, yaml.Unmarshal(rig.Must(os.ReadFile(root+file)), s))
	return s
}

var placeholder = regexp.MustCompile(`\$\{[^}]+}`)

func (s *sam) resolve(n yaml.Node) any {
	var items []any
	switch n.Tag {
	case "!If":
		if s.holds(n.Content[0].Value) {
			return s.resolve(*n.Content[1])
		}
		return s.resolve(*n.Content[2])
	case "!Condition":
		return s.holds(n.Value)
	case "!Ref", "!GetAtt":
		if n.Value == "AWS::NoValue" {
			return nil
		}
		if s.Parameters[n.Value].Type == "CommaDelimitedList" {
			return strings.Split(s.ref(n.Value), ",")
		}
		return s.ref(n.Value)
	}
	for _, item := range n.Content {
		items = append(items, s.resolve(*item))
	}
	switch n.Tag {
	case "!!seq":
		return slices.DeleteFunc(items, func(item any) bool { return item == nil })
	case "!!map":
		object := value.Object{}
		for i := 0; i < len(items); i += 2 {
			if items[i+1] != nil {
				object[items[i].(string)] = items[i+1]
			}
		}
		return object
	case "!!str":
		return n.Value
	case "!!int", "!!bool":
		return json.RawMessage(n.Value)
	case "!Equals":
		return items[0] == items[1]
	case "!Not":
		return !items[0].(bool)
	case "!And":
		return !slices.Contains(items, any(false))
	case "!Join":
		return strings.Join(items[1].([]string), items[0].(string))
	case "!Split":
		return strings.Split(items[1].(string), items[0].(string))
	case "!Select":
		return items[1].([]string)[rig.Must(strconv.Atoi(n.Content[0].Value))]
	case "!Sub":
		text, names := n.Value, value.Object{}
		if items != nil {
			text, names = items[0].(string), items[1].(value.Object)
		}
		return placeholder.ReplaceAllStringFunc(text, func(name string) string {
			if literal, escaped := strings.CutPrefix(name, "${!"); escaped {
				return "${" + literal
			}
			if name = strings.Trim(name, "${}"); names[name] != nil {
				return names[name].(string)
			}
			return s.ref(name)
		})
	}
	panic(fmt.Sprintf("line %d: this test does not know %s", n.Line, n.Tag))
}

func (s *sam) holds(condition string) bool {
	return condition == "" || s.resolve(s.Conditions[condition]).(bool)
}

// ref gives a parameter's value, or a resource's Ref or attribute. Where AWS would make up a
// name, the logical id stands for it.
func (s *sam) ref(name string) string {
	if text, ok := s.given[name]; ok {
		return text
	} else if p, ok := s.Parameters[name]; ok {
		return p.Default
	}
	id, attribute, _ := strings.Cut(name, ".")
	r, ok := s.Resources[id]
	if !ok {
		panic("the template has no " + id)
	}
	property := func(name string) string { return s.resolve(r.Properties[name]).(string) }
	switch {
	case r.Type == "AWS::SSM::Parameter" && attribute == "Value":
		return property("Value")
	case r.Type == "AWS::S3::Bucket" && attribute == "":
		return property("BucketName")
	case r.Type == "AWS::S3::Bucket":
		return "arn:aws:s3:::" + s.ref(id)
	case r.Type == "AWS::Serverless::StateMachine":
		return arn("states", "stateMachine:"+property("Name"))
	case r.Type == "AWS::KMS::Key":
		return arn("kms", "key/"+id)
	case r.Type == "AWS::IAM::Role" && attribute == "Arn":
		return roleARN(id)
	}
	return id
}

func arn(service, resource string) string { return arnIn(sandbox.Account, service, resource) }

func arnIn(account, service, resource string) string {
	return "arn:aws:" + service + ":" + rig.Region + ":" + account + ":" + resource
}

func roleARN(id string) string { return "arn:aws:iam::" + sandbox.Account + ":role/" + id }

// all gives the properties of the resources of a type that would be created, by logical id.
func all[T any](s *sam, typ string) map[string]T {
	found := map[string]T{}
	for id, r := range s.Resources {
		if r.Type != typ || !s.holds(r.Condition) {
			continue
		}
		properties := value.Object{}
		if typ == "AWS::Serverless::Function" {
			properties = s.resolve(s.Globals["Function"]).(value.Object)
		}
		for name, node := range r.Properties {
			properties[name] = s.resolve(node)
		}
		var decoded T
		rig.Must(0, json.Unmarshal(rig.Must(json.Marshal(properties)), &decoded))
		found[id] = decoded
	}
	return found
}

type function struct {
	ID                        string `json:"-"`
	Handler, Role, Tracing    string
	Timeout, MemorySize       int
	Environment               struct{ Variables map[string]string }
	LoggingConfig             struct{ LogFormat, LogGroup string }
	EventInvokeConfig         struct{ DestinationConfig destinations }
	CodeURI, Runtime          string
	Architectures             []string
	FunctionURLConfig, Events json.RawMessage
}

type destinations struct {
	OnFailure struct{ Destination string }
}

// functions gives the functions by handler.
func (s *sam) functions() map[string]function {
	byHandler := map[string]function{}
	for id, f := range all[function](s, "AWS::Serverless::Function") {
		if _, again := byHandler[f.Handler]; again {
			panic("two functions have the handler " + f.Handler)
		}
		f.ID = id
		byHandler[f.Handler] = f
	}
	return byHandler
}

type machine struct {
	Name, DefinitionURI, Role     string
	DefinitionSubstitutions, Tags map[string]string
}

func (s *sam) machines() map[string]machine { return all[machine](s, "AWS::Serverless::StateMachine") }

func (m machine) definition() []byte { return rig.Must(os.ReadFile(root + "infra/" + m.DefinitionURI)) }

type schedule struct {
	ScheduleExpression string
	Target             struct {
		Arn, RoleArn, Input string
		DeadLetterConfig    struct{ Arn string }
	}
}

func (s *sam) schedule() schedule {
	return all[schedule](s, "AWS::Scheduler::Schedule")["NightSchedule"]
}
