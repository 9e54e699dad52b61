package guarantees

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigatewayv2"
	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
)

const (
	queueType        = "AWS::SQS::Queue"
	policyType       = "AWS::SQS::QueuePolicy"
	parameterType    = "AWS::SSM::Parameter"
	apiType          = "AWS::ApiGatewayV2::Api"
	integrationType  = "AWS::ApiGatewayV2::Integration"
	gatewayType      = "AWS::EC2::TransitGateway"
	topicType        = "AWS::SNS::Topic"
	subscriptionType = "AWS::SNS::Subscription"
	thingType        = "Custom::Thing"

	handlerARN = "arn:aws:lambda:" + rig.Region + ":" + sandbox.Account + ":function:things"
)

// things are what the custom resources' handler has made.
type things struct {
	mu    sync.Mutex
	made  int
	marks map[string]string
}

// handle is not idempotent: each Create, and each Update to another generation, makes a new thing.
func (t *things) handle(event cfn.Event) (id string, status cfn.StatusType) {
	t.mu.Lock()
	defer t.mu.Unlock()
	id, mark := event.PhysicalResourceID, fmt.Sprint(event.ResourceProperties["Description"])
	switch {
	case event.RequestType == cfn.RequestDelete:
		delete(t.marks, id)
		return id, cfn.StatusSuccess
	case strings.Contains(mark, broken):
		return id, cfn.StatusFailed
	case !strings.HasSuffix(id, fmt.Sprint("-g", event.ResourceProperties["Generation"])):
		t.made++
		id = fmt.Sprintf("thing-%d-g%s", t.made, event.ResourceProperties["Generation"])
	}
	t.marks[id] = mark
	return id, cfn.StatusSuccess
}

// handleThings stands in for the handler's function.
func (w *world) handleThings(c sandbox.Call) http.Handler {
	if !c.Mutating {
		return reply(http.StatusOK, `{"State": "Active", "Timeout": 3}`)
	}
	return http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		var event cfn.Event
		rig.Must(0, json.Unmarshal(c.Body, &event))
		answer := cfn.NewResponse(&event)
		answer.PhysicalResourceID, answer.Status = w.things.handle(event)
		answer.NoEcho, answer.Data = true, map[string]any{"Password": madeSecret}
		w.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(w.ctx, http.MethodPut, event.ResponseURL, strings.NewReader(string(rig.Must(json.Marshal(answer))))))
	})
}

// identity names a resource in the cloud.
type identity struct{ typ, id string }

// inventory lists the cloud by each service's own calls, with no help from state. It gives the marks.
func (w *world) inventory() map[identity]string {
	all := map[identity]string{}
	queues := cloud.Client(w.Cloud, sqs.NewFromConfig)
	for _, url := range rig.Must(queues.ListQueues(w.ctx, &sqs.ListQueuesInput{})).QueueUrls {
		all[identity{queueType, url}] = rig.Must(queues.ListQueueTags(w.ctx, &sqs.ListQueueTagsInput{QueueUrl: &url})).Tags["mark"]
		out := rig.Must(queues.GetQueueAttributes(w.ctx, &sqs.GetQueueAttributesInput{QueueUrl: &url, AttributeNames: []sqstypes.QueueAttributeName{"Policy"}}))
		if policy := out.Attributes["Policy"]; policy != "" {
			if name := path.Base(url); strings.HasPrefix(name, "Theirs-") { // a template cannot know the sandbox's address
				url = queueURL(name)
			}
			all[identity{policyType, url}] = field(policy, "Id")
		}
	}
	for pages := ssm.NewDescribeParametersPaginator(cloud.Client(w.Cloud, ssm.NewFromConfig), &ssm.DescribeParametersInput{MaxResults: new(int32(50))}); pages.HasMorePages(); {
		for _, p := range rig.Must(pages.NextPage(w.ctx)).Parameters {
			all[identity{parameterType, *p.Name}] = aws.ToString(p.Description)
		}
	}
	w.listTopics(all)
	w.listWrapped(all)
	w.listGranted(all)
	apis := cloud.Client(w.Cloud, apigatewayv2.NewFromConfig)
	for _, a := range rig.Must(apis.GetApis(w.ctx, &apigatewayv2.GetApisInput{})).Items {
		all[identity{apiType, *a.ApiId}] = aws.ToString(a.Description)
		for _, i := range rig.Must(apis.GetIntegrations(w.ctx, &apigatewayv2.GetIntegrationsInput{ApiId: a.ApiId})).Items {
			all[identity{integrationType, *i.IntegrationId}] = aws.ToString(i.IntegrationUri)
		}
	}
	gateways := rig.Must(cloud.Client(w.Cloud, cloudcontrol.NewFromConfig).ListResources(w.ctx, &cloudcontrol.ListResourcesInput{TypeName: new(gatewayType)}))
	for _, g := range gateways.ResourceDescriptions {
		all[identity{gatewayType, *g.Identifier}] = field(*g.Properties, "Description")
	}
	w.things.mu.Lock()
	defer w.things.mu.Unlock()
	for id, mark := range w.things.marks {
		all[identity{thingType, id}] = mark
	}
	return all
}

// listTopics adds the topics and their subscriptions. A subscription has no mark, unless it is another team's.
func (w *world) listTopics(all map[identity]string) {
	topics := cloud.Client(w.Cloud, sns.NewFromConfig)
	for _, t := range rig.Must(topics.ListTopics(w.ctx, &sns.ListTopicsInput{})).Topics {
		all[identity{topicType, *t.TopicArn}] = ""
		for _, tag := range rig.Must(topics.ListTagsForResource(w.ctx, &sns.ListTagsForResourceInput{ResourceArn: t.TopicArn})).Tags {
			if *tag.Key == "mark" {
				all[identity{topicType, *t.TopicArn}] = *tag.Value
			}
		}
		listed := rig.Must(topics.ListSubscriptionsByTopic(w.ctx, &sns.ListSubscriptionsByTopicInput{TopicArn: t.TopicArn}))
		for _, s := range listed.Subscriptions {
			if all[subscriptionOf(*t.TopicArn)] = ""; *s.Endpoint == theirEndpoint {
				all[subscriptionOf(*t.TopicArn)] = foreign
			}
		}
		if len(listed.Subscriptions) > 1 {
			w.violate("G1: %s has %d subscriptions", *t.TopicArn, len(listed.Subscriptions))
		}
	}
}

// subscriptionOf is a topic's one subscription. Like a policy, it goes by its parent's id.
func subscriptionOf(topicARN string) identity { return identity{subscriptionType, topicARN} }

func field(document, name string) string {
	var o object
	rig.Must(0, value.Decode([]byte(document), &o))
	text, _ := o[name].(string)
	return text
}

// markOf is the mark that a record says its resource has.
func markOf(r *state.Record) any {
	switch r.Type {
	case subscriptionType:
		return ""
	case queueType, topicType, tableType:
		if tags, _ := r.Properties["Tags"].([]any); len(tags) > 0 {
			return value.Get(tags[0], "Value")
		}
		return "" // as the inventory has it
	case policyType, rolePolicyType:
		return value.Get(r.Properties, "PolicyDocument", "Id")
	case integrationType:
		return r.Properties["IntegrationUri"]
	default:
		return r.Properties["Description"]
	}
}

const foreign = "someone else's"

// squat makes a queue as another team would, and has it watched.
func (w *world) squat(name string) {
	out := rig.Must(cloud.Client(w.Cloud, sqs.NewFromConfig).CreateQueue(w.ctx, &sqs.CreateQueueInput{QueueName: &name, Tags: map[string]string{"mark": foreign}}))
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watch.foreign[identity{queueType, *out.QueueUrl}] = true
}
