package guarantees

import (
	"fmt"
	"sync"
	"testing/fstest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sns"
	snstypes "github.com/aws/aws-sdk-go-v2/service/sns/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
)

// This file has the others in the account: a team that works by hand, and a second app of the same pipeline.

const (
	guest      = "Guest"
	rivalApp   = "rival"
	rivalStack = "Rival"
)

var ourEndpoint, theirEndpoint = arnOf("sqs", "our-inbox"), arnOf("sqs", "their-inbox")

func arnOf(service, name string) string {
	return "arn:aws:" + service + ":" + rig.Region + ":" + sandbox.Account + ":" + name
}

func queueURL(name string) string {
	return "https://sqs." + rig.Region + ".amazonaws.com/" + sandbox.Account + "/" + name
}

func theirName(n int) string { return fmt.Sprint("Theirs-", n) }

// withGuest adds a part that is attached to the other team's nth parent, and after it one that fails.
func (a app) withGuest(k kind, n int) app {
	a = a.with(func(p *part) { *p = part{Kind: k, Stack: producer, Generation: n} }, guest)
	return a.with(func(p *part) { *p = part{Kind: queue, Stack: producer, Reads: guest, Broken: true, Spared: target} }, "Spoiler")
}

// lendPolicy gives the other team a queue with a policy.
func (w *world) lendPolicy(name string) {
	w.squat(name)
	rig.Must(cloud.Client(w.Cloud, sqs.NewFromConfig).SetQueueAttributes(w.ctx, &sqs.SetQueueAttributesInput{
		QueueUrl: new(queueURL(name)), Attributes: map[string]string{"Policy": value.JSON(policyMarked(foreign))},
	}))
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watch.lent[identity{policyType, queueURL(name)}] = true
}

// prepareSubscription gives the other team a topic. What it returns has them subscribe to it.
func (w *world) prepareSubscription(name string) (subscribe func()) {
	topics := cloud.Client(w.Cloud, sns.NewFromConfig)
	tags := []snstypes.Tag{{Key: new("mark"), Value: new(foreign)}}
	id := rig.Must(topics.CreateTopic(w.ctx, &sns.CreateTopicInput{Name: &name, Tags: tags})).TopicArn
	watch := func(id identity) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.watch.foreign[id] = true
	}
	watch(identity{topicType, *id})
	return sync.OnceFunc(func() {
		rig.Must(topics.Subscribe(w.ctx, &sns.SubscribeInput{TopicArn: id, Protocol: new("sqs"), Endpoint: &theirEndpoint}))
		watch(subscriptionOf(*id))
	})
}

func rivalAssembly(queueName string) fstest.MapFS {
	wanted := declare(queueType, object{"QueueName": queueName, "Tags": []any{object{"Key": "mark", "Value": "the rival's"}}})
	return rig.App(rig.Stack{Name: rivalStack, Template: value.JSON(object{"Resources": object{"Queue": wanted}})})
}

// race starts the rival's run, if the round has one. What it returns waits for that. Either app may win
// the queue, or neither. Should the rival die, it runs again undisturbed, so that its state can be judged.
func (w *world) race(u upload, queueName string) (await func()) {
	if queueName == "" {
		return func() {}
	}
	start := func(u upload) string {
		id := w.deliver(u)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.runs.rivals[id] = true
		return id
	}
	id := start(u)
	return func() {
		w.await(id)
		if w.busy(rivalStack) {
			w.arm()
			w.clock.skip(3 * time.Minute)
			w.await(start(w.putAs(rivalApp, rivalAssembly(queueName), plain)))
		}
	}
}
