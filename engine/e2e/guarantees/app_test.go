package guarantees

import (
	"fmt"
	"maps"
	"strings"
	"testing/fstest"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type object = value.Object

// kind is what a part of an app consists of. Each is found again in another way after a crash.
type kind string

const (
	queue     kind = "queue"     // by its generated name, announced early
	named     kind = "named"     // a queue that the template names, by a tag; and its policy
	parameter kind = "parameter" // its value is a reference to a secret
	api       kind = "api"       // no unique name and no token; and an integration, with no name at all
	gateway   kind = "gateway"   // Cloud Control, by its client token
	custom    kind = "custom"    // by its handler's answer; and a parameter that takes its NoEcho data
	topic     kind = "topic"     // by its generated name or a tag; and a subscription, inline or of its own

	// These are attached to what another team has, where that team has one already.
	guestPolicy       kind = "guest policy"
	guestSubscription kind = "guest subscription"

	// reader is a parameter in the home account, whose value is an output of the target's producer.
	reader kind = "reader"
)

var kinds = []kind{topic, named, queue, parameter, api, gateway, custom}

// The stacks of every app. The consumer imports from the producer.
const (
	producer = "Base"
	nested   = "Base~Inner"
	consumer = "Site"
)

var stacks = []string{producer, nested, consumer}

const (
	secretName      = "database"
	secretReference = "{{resolve:secretsmanager:" + secretName + "}}"
	storedSecret    = "hunter2-from-the-store"
	madeSecret      = "hunter2-from-the-handler"
	// broken is in the mark of a resource that AWS refuses.
	broken = "refuse-this"
	// retained starts the mark of a resource whose DeletionPolicy is Retain.
	retained = "retained "
)

// part is one or two resources. Each carries a mark that can be read back from the cloud.
type part struct {
	Kind  kind
	Stack string
	// Revision changes in place, and Generation by replacement.
	Revision, Generation int
	// Reads is a part of the same stack, earlier in the alphabet, whose Ref goes into the mark.
	Reads  string
	Broken bool
	// Renames counts the times that it was given a new logical id.
	Renames int
	// AlsoRenames counts the times that only its second resource was.
	AlsoRenames int
	// Inline has a topic list its subscription itself.
	Inline bool
	// Retained gives it the DeletionPolicy Retain.
	Retained bool
	// Spared is an account in which it is not Broken.
	Spared string
	// account goes into its mark, in a world of several.
	account string
}

// logicalID is the id in the template. It shows the policy, so that a resource has one policy for life.
func (p part) logicalID(id string) string {
	if p.Retained {
		id += "Kept"
	}
	if p.Renames > 0 {
		id += fmt.Sprint("Renamed", p.Renames)
	}
	return id
}

// renamable leaves out what has a fixed name and holds data, as the plan refuses to rename that.
func (p part) renamable() bool { return p.Kind != parameter || p.Generation%2 == 0 }

// also is the logical id of the part's second resource, given the first's.
func (p part) also(logicalID string) string {
	return logicalID + "Also" + strings.Repeat("X", p.AlsoRenames)
}

// retainable holds for the kinds of one resource that never has a fixed name, so what stays is in nobody's way.
func (p part) retainable() bool { return p.Kind == queue || p.Kind == gateway }

// app has parts by an id, from which their logical ids derive.
type app map[string]part

// with is a changed copy. A part that loses its kind is dropped.
func (a app) with(change func(*part), ids ...string) app {
	out := maps.Clone(a)
	for _, id := range ids {
		p := out[id]
		change(&p)
		if out[id] = p; p.Kind == "" {
			delete(out, id)
		}
	}
	return out
}

func revise(p *part)  { p.Revision++ }
func replace(p *part) { p.Generation++ }
func drop(p *part)    { p.Kind = "" }
func spoil(p *part)   { p.Broken = true }
func rename(p *part)  { p.Renames++ }

func renameAttachment(p *part) { p.AlsoRenames++ }
func moveInline(p *part)       { p.Inline = !p.Inline }

func (p part) text(id string) string {
	if p.Broken {
		return broken
	}
	text := fmt.Sprintf("%s r%d g%d ", id, p.Revision, p.Generation)
	if p.account != "" {
		text += stamp(p.account)
	}
	if p.Retained {
		return retained + text
	}
	return text
}

// read gives the logical id whose Ref goes into a part's mark, if there is one.
func (a app) read(id string) (logicalID string, ok bool) {
	other := a[id].Reads
	return a[other].logicalID(other), a[other].Stack == a[id].Stack
}

func (p part) queueName(id string) string { return fmt.Sprintf("%s-%d", id, p.Generation) }

// resources gives the part's resources. The second has the first's logical id with a suffix.
func (a app) resources(id string) object {
	p := a[id]
	var mark any = p.text(id)
	if other, ok := a.read(id); ok {
		mark = object{"Fn::Join": []any{"", []any{mark, object{"Ref": other}}}}
	}
	resources := p.resources(p.logicalID(id), p.queueName(id), mark)
	if p.Retained {
		for _, declared := range resources {
			declared.(object)["DeletionPolicy"] = "Retain"
		}
	}
	return resources
}

func (p part) resources(id, name string, mark any) object {
	ref := object{"Ref": id}
	tags, odd := []any{object{"Key": "mark", "Value": mark}}, p.Generation%2 == 1
	switch p.Kind {
	case queue:
		props := object{"Tags": tags}
		if odd {
			props["FifoQueue"] = true
		}
		return object{id: declare(queueType, props)}
	case named:
		return object{
			id:         declare(queueType, object{"QueueName": name, "Tags": tags}),
			p.also(id): declare(policyType, object{"Queues": []any{ref}, "PolicyDocument": policyMarked(mark)}),
		}
	case parameter:
		props := object{"Type": "String", "Description": mark, "Value": secretReference}
		if odd {
			props["Name"] = "/" + name
		}
		return object{id: declare(parameterType, props)}
	case api:
		props := object{"Name": "shop", "Description": mark, "ProtocolType": "HTTP"}
		if odd {
			props["ProtocolType"], props["RouteSelectionExpression"] = "WEBSOCKET", "$request.body.action"
		}
		return object{
			id:         declare(apiType, props),
			p.also(id): declare(integrationType, object{"ApiId": ref, "IntegrationType": "HTTP_PROXY", "IntegrationUri": mark}),
		}
	case topic:
		props := object{"Tags": tags}
		if odd {
			props["TopicName"] = name
		}
		if p.Inline {
			props["Subscription"] = []any{object{"Protocol": "sqs", "Endpoint": ourEndpoint}}
			return object{id: declare(topicType, props)}
		}
		return object{
			id:         declare(topicType, props),
			p.also(id): declare(subscriptionType, object{"TopicArn": ref, "Protocol": "sqs", "Endpoint": ourEndpoint}),
		}
	case guestPolicy:
		return object{id: declare(policyType, object{"Queues": []any{queueURL(theirName(p.Generation))}, "PolicyDocument": policyMarked(mark)})}
	case guestSubscription:
		theirs := arnOf("sns", theirName(p.Generation))
		return object{id: declare(subscriptionType, object{"TopicArn": theirs, "Protocol": "sqs", "Endpoint": theirEndpoint})}
	case reader:
		return object{id: declare(parameterType, object{"Type": "String", "Description": mark, "Value": targetsOutput})}
	case wrapped:
		return p.wrappedResources(id, name, mark)
	case granted:
		return p.grantedResources(id, name, mark)
	case gateway:
		return object{id: declare(gatewayType, object{"Description": mark, "AmazonSideAsn": 64512 + p.Generation})}
	default:
		return object{
			id:         declare(thingType, object{"ServiceToken": handlerARN, "Description": mark, "Generation": p.Generation}),
			p.also(id): declare(parameterType, object{"Type": "String", "Description": mark, "Value": object{"Fn::GetAtt": []any{id, "Password"}}}),
		}
	}
}

func policyMarked(mark any) object {
	return object{"Id": mark, "Statement": []any{object{"Effect": "Deny", "Principal": "*", "Action": "sqs:PurgeQueue", "Resource": "*"}}}
}

func declare(typ string, props object) object { return object{"Type": typ, "Properties": props} }

// links are in every app: a parameter of each stack, of which the others read the producer's.
var links = map[string]any{producer: "first", nested: object{"Ref": "Given"}, consumer: object{"Fn::ImportValue": "link"}}

const link = "Link"

func (a app) assembly() fstest.MapFS { return rig.App(a.stacks("", object{})...) }

// stacks are in a stage, which may be none. The producer has the outputs, and one for the consumer.
func (a app) stacks(stage string, outputs object) []rig.Stack {
	inner := stage + "inner.json"
	outputs["Out"] = object{"Value": object{"Ref": link}, "Export": object{"Name": "link"}}
	resources := map[string]object{}
	for stack, v := range links {
		resources[stack] = object{link: declare(parameterType, object{"Type": "String", "Description": v, "Value": "plain"})}
	}
	for id, p := range a {
		maps.Copy(resources[p.Stack], a.resources(id))
	}
	resources[producer]["Inner"] = object{
		"Type": "AWS::CloudFormation::Stack", "Metadata": object{"aws:asset:path": inner},
		"Properties": object{"TemplateURL": "https://assets.invalid/inner.json", "Parameters": object{"Given": object{"Ref": link}}},
	}
	return []rig.Stack{
		{
			Stage: stage, Name: producer,
			Template: value.JSON(object{"Resources": resources[producer], "Outputs": outputs}),
			Nested:   map[string]string{inner: value.JSON(object{"Resources": resources[nested], "Parameters": object{"Given": object{"Type": "String"}}})},
		},
		{Stage: stage, Name: consumer, Needs: []string{stage + producer}, Template: value.JSON(object{"Resources": resources[consumer]})},
	}
}
