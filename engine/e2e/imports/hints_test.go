package imports

import (
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/hints"
	parts "github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// shown is all that an import tells its user.
func (o result) shown() any { return []any{o.Run, o.plan} }

// asHinted adds a hint's --resource to a request. id stands in for a placeholder.
func asHinted(request events.Request, hint, id string) events.Request {
	key, given, _ := strings.Cut(hints.Argument(hint, "--resource"), "=")
	if strings.Contains(given, "<") {
		given = id
	}
	return with(request, key, given)
}

// onQueue walks a hint on a rig that has the queue "a", and expects App to record it as Q in the end.
func onQueue(follow func(r *rig.Rig, url string, meet hints.Meet)) func(*testing.T, hints.Meet) {
	return func(t *testing.T, meet hints.Meet) {
		t.Parallel()
		r := rig.New(t)
		url := existing(r, queue("Q", "a"))["Q"]
		follow(r, url, meet)
		same(t, "the recorded id", r.Record("App", "Q").PhysicalID, url)
	}
}

var (
	namedQueue   = rig.Resources(queue("Q", "a"))
	unnamedQueue = rig.Resources(member("Q", "SQS::Queue", ""))
)

// retried walks a hint that asks for another request. An id of "" stands for the queue's.
func retried(refused, followed events.Request) func(*testing.T, hints.Meet) {
	return onQueue(func(r *rig.Rig, url string, meet hints.Meet) {
		meet(imported(r, namedQueue, refused).shown())
		if followed.Resource != nil {
			followed = with(followed, "Q", url)
		}
		imported(r, namedQueue, followed).exits(0)
	})
}

// overState walks a hint that a second import gives.
func overState(selective bool) func(*testing.T, hints.Meet) {
	return onQueue(func(r *rig.Rig, url string, meet hints.Meet) {
		imported(r, namedQueue, auto).exits(0)
		request := auto
		if selective {
			request = only("Q", url)
		}
		meet(imported(r, namedQueue, request).shown())
		request.Force = true
		imported(r, namedQueue, request).exits(0)
	})
}

// misspelt walks a hint about how ids are written. right has %s for the id.
func misspelt(mapping string, items []string, rightMapping, rightItem string) func(*testing.T, hints.Meet) {
	return onQueue(func(r *rig.Rig, url string, meet hints.Meet) {
		parse := func(mapping string, items []string) (events.Pairs, error) {
			if mapping == "" {
				return engine.ImportIDs("", nil, items)
			}
			return engine.ImportIDs("ids.json", []byte(strings.ReplaceAll(mapping, "%s", url)), items)
		}
		_, err := parse(mapping, items)
		meet(err)
		request := auto
		request.Resource = rig.Must(parse(rightMapping, strings.Fields(strings.ReplaceAll(rightItem, "%s", url))))
		imported(r, namedQueue, request).exits(0)
	})
}

// migration walks a hint that stops a migration until CloudFormation's side is put right.
func migration(spoil func(*family), forced bool) func(*testing.T, hints.Meet) {
	return func(t *testing.T, meet hints.Meet) {
		t.Parallel()
		f := newFamily(t)
		root, child, leaf := *f.root, *f.child, *f.leaf
		child.resources, leaf.resources = maps.Clone(child.resources), maps.Clone(leaf.resources)
		spoil(f)
		meet(imported(f.r, f.app, migrate).exits(1).shown())
		*f.root, *f.child, *f.leaf = root, child, leaf
		f.r.Intercept(f.intercept)
		request := migrate
		request.Force = forced
		imported(f.r, f.app, request).exits(0)
		f.migrated()
	}
}

// fromSource walks a hint on a rig whose CloudFormation has the queue in a stack of some name.
func fromSource(name string, follow func(*rig.Rig, *formation, *source, hints.Meet)) func(*testing.T, hints.Meet) {
	return onQueue(func(r *rig.Rig, url string, meet hints.Meet) {
		f := newFormation(r)
		s := f.add(name, template(queue("Q", "a")), "Q", "SQS::Queue", url)
		follow(r, f, s, meet)
		same(r.T, "the source and what it deleted", []any{s.status, f.deleted}, []any{"DELETE_COMPLETE", nil})
	})
}

func migrateFrom(name string) events.Request {
	request := migrate
	request.MigrateFromCloudformation.Stack = name
	return request
}

func TestEveryHintOfAnImportLeadsOn(t *testing.T) {
	t.Parallel()
	hints.Follow(t, hints.In(t, "adopt/*.go", "adopt/cfn/*.go", "command/importcmd/*.go"), hints.Walks{
		"Write one such as":       misspelt(`["a"]`, nil, `{"Q": "%s"}`, ""),
		"Put it in quotes":        misspelt(`{"Q": 1}`, nil, `{"Q": "%s"}`, ""),
		"Give its id":             misspelt("", []string{"Q="}, "", "Q=%s"),
		"Keep one of them":        misspelt("", []string{"Q=a", "Q=b"}, "", "Q=%s"),
		"Write it as --resource":  misspelt("", []string{"Q"}, "", "Q=%s"),
		"List a resource, or":     retried(only(), only()),
		"pass --auto to look for": retried(only(), events.Request{ImportOptions: events.ImportOptions{Auto: true}}),
		"Pass --resource #wrong":  retried(only("Q", "not a URL"), only()),
		"or list the resources":   overState(false),
		"--force to overwrite":    overState(true),

		"Pass --resource #suggested": func(t *testing.T, meet hints.Meet) {
			t.Parallel()
			r, group := rig.New(t), member("Logs", "Logs::LogGroup", `"LogGroupName": "/a/b"`)
			existing(r, group)
			hint := meet(imported(r, rig.Resources(group), only("Logs", "arn:aws:logs:us-east-1:123456789012:log-group:/a/b:*")).shown())
			imported(r, rig.Resources(group), asHinted(auto, hint, "")).exits(0).row("Logs", events.Imported)
		},
		"Give ids with --resource": onQueue(func(r *rig.Rig, url string, meet hints.Meet) {
			meet(imported(r, unnamedQueue, auto).shown())
			imported(r, unnamedQueue, only("Q", url)).exits(0)
		}),
		"Name one;": onQueue(func(r *rig.Rig, _ string, meet hints.Meet) {
			two := rig.App(rig.Stack{Name: "App", Template: template(queue("Q", "a"))}, rig.Stack{Name: "Other", Template: template(queue("Q", "b"))})
			meet(imported(r, two, events.Request{All: true}).shown())
			imported(r, two, events.Request{Stacks: []string{"App"}}).exits(0)
		}),
		"--dry-run --force` lists the logical ids": onQueue(func(r *rig.Rig, url string, meet hints.Meet) {
			r.Deploy(rig.Resources(queue("Earlier", "earlier")))
			meet(imported(r, namedQueue, only("Typo", url)).shown())
			listed := imported(r, namedQueue, events.Request{DryRun: true, Force: true}).exits(0).plan.Imports[0].Key
			imported(r, namedQueue, only(listed, url)).exits(0)
		}),
		"Check the role's access and the id": onQueue(func(r *rig.Rig, url string, meet hints.Meet) {
			stub(r, map[string]http.Handler{"GetQueueAttributes": jsonError("AccessDenied")})
			hint := meet(imported(r, namedQueue, auto).shown())
			r.Intercept(nil)
			imported(r, namedQueue, asHinted(auto, hint, url)).exits(0)
		}),
		"Import that too": onQueue(func(r *rig.Rig, url string, meet hints.Meet) {
			existing(r, member("P", "SSM::Parameter", `"Name": "a", "Type": "String", "Value": "v"`))
			app := rig.Resources(member("Q", "SQS::Queue", ""), member("P", "SSM::Parameter", `"Name": {"Fn::GetAtt": ["Q", "QueueName"]}, "Type": "String", "Value": "v"`))
			hint := meet(imported(r, app, auto).shown())
			imported(r, app, asHinted(hybrid(), hint, url)).exits(0).row("P", events.Imported)
		}),
		"Give it a Retain policy there": onQueue(func(r *rig.Rig, url string, meet hints.Meet) {
			imported(r, stack("Old", queue("Q", "a")), auto).exits(0)
			meet(imported(r, namedQueue, auto).shown())
			r.Deploy(stack("Old", strings.Replace(queue("Q", "a"), `"Type"`, `"DeletionPolicy": "Retain", "Type"`, 1)))
			r.Deploy(stack("Old", queue("Other", "other")))
			imported(r, namedQueue, only("Q", url)).exits(0)
		}),
		"Import again.": onQueue(func(r *rig.Rig, _ string, meet hints.Meet) {
			gone, app := existing(r, queue("Gone", "gone"))["Gone"], rig.Resources(queue("Q", "a"), queue("Gone", "gone"))
			problem := asking(r, app, auto, func(*events.Plan) bool {
				return rig.Must(sqs.NewFromConfig(r.Cloud.Config).DeleteQueue(r.T.Context(), &sqs.DeleteQueueInput{QueueUrl: &gone})) != nil
			}).fails("PLAN_EXCEEDED")
			meet(events.Problem{Next: problem.Message}) // a handler's error crosses the state machine as one text
			imported(r, app, auto).exits(0)
		}),
		"Write what AWS holds in the template": onQueue(func(r *rig.Rig, url string, meet hints.Meet) {
			hint := meet(imported(r, rig.Resources(queue("Q", "b")), only("Q", url)).shown())
			imported(r, namedQueue, asHinted(force, hint, url)).exits(0)
			same(r.T, "the differences", len(r.Record("App", "Q").Own.Differing), 0)
			unchanged(r, namedQueue)
		}),
		"`stackrun diff` shows how": onQueue(func(r *rig.Rig, _ string, meet hints.Meet) {
			wanted := rig.Resources(member("Q", "SQS::Queue", `"QueueName": "a", "DelaySeconds": 5`))
			meet(imported(r, wanted, auto).shown())
			contains(r.T, strings.Join(planned(r, wanted, events.Request{}), ";"), "Q DelaySeconds")
			r.Deploy(wanted)
			live, _ := r.Live(r.Record("App", "Q"))
			same(r.T, "the delay", live["DelaySeconds"], 5)
		}),
		"Read the next deploy's plan": onQueue(func(r *rig.Rig, url string, meet hints.Meet) {
			app := rig.Resources(member("Topic", "SNS::Topic", ""), member("Q", "SQS::Queue", `"QueueName": "a", "Tags": [{"Key": "k", "Value": {"Ref": "Topic"}}]`))
			meet(imported(r, app, only("Q", url)).shown())
			contains(r.T, strings.Join(planned(r, app, auto), ";"), "Q Tags")
			r.Deploy(app)
		}),
		"Check the id.": onQueue(func(r *rig.Rig, url string, meet hints.Meet) {
			policy := member("Policy", "SQS::QueuePolicy", `"Queues": [%q], "PolicyDocument": {"Statement": [{"Effect": "Allow", "Principal": "*", "Action": "sqs:*"}]}`, url)
			existing(r, policy)
			app := rig.Resources(queue("Q", "a"), policy)
			imported(r, app, only("Q", url)).exits(0)
			stub(r, map[string]http.Handler{"GetQueueAttributes": jsonError("AccessDenied")})
			hint := meet(imported(r, app, only("Policy", url+"-wrong")).shown())
			r.Intercept(nil)
			imported(r, app, asHinted(force, hint, url)).exits(0).row("Policy", events.Imported)
			unchanged(r, app)
		}),
		"Allow cloudformation:DescribeType": func(t *testing.T, meet hints.Meet) {
			t.Parallel()
			r, app := rig.New(t), rig.Resources(`"Thing": {"Type": "Acme::Shop::Thing"}`)
			thing := ok(`{"ResourceDescription": {"Properties": "{\"Id\": \"a\"}"}}`)
			stub(r, map[string]http.Handler{"GetResource": thing, "DescribeType": xmlError("AccessDenied", "not allowed")})
			hint := meet(imported(r, app, only("Thing", "a")).shown())
			stub(r, map[string]http.Handler{"GetResource": thing, "DescribeType": ok(`<DescribeTypeResponse><DescribeTypeResult><Schema>{
				"typeName": "Acme::Shop::Thing", "properties": {"Id": {}}, "primaryIdentifier": ["/properties/Id"], "readOnlyProperties": ["/properties/Id"],
				"handlers": {"create": {}, "read": {}, "delete": {}}}</Schema></DescribeTypeResult></DescribeTypeResponse>`)})
			imported(r, app, asHinted(force, hint, "")).exits(0)
			same(t, "the attribute", r.Record("App", "Thing").Attributes["Id"], "a")
		},
		"Give it a Retain policy.": func(t *testing.T, meet hints.Meet) {
			t.Parallel()
			r, namespace := rig.New(t), member("Names", "ServiceDiscovery::HttpNamespace", `"Name": "names"`)
			stub(r, map[string]http.Handler{"GetNamespace": ok(`{"Namespace": {"Id": "ns-1", "Type": "HTTP", "Name": "names"}}`)})
			meet(imported(r, rig.Resources(namespace), only("Names", "ns-1")).shown())
			retained := rig.Resources(strings.Replace(namespace, `"Type"`, `"DeletionPolicy": "Retain", "Type"`, 1))
			r.Deploy(retained)
			r.Destroy(retained)
		},

		"To end that, use": fromSource("App", func(r *rig.Rig, _ *formation, _ *source, meet hints.Meet) {
			meet(imported(r, namedQueue, auto).shown())
			imported(r, namedQueue, migrate).exits(0)
		}),
		"Preview it by a dry run": fromSource("App", func(r *rig.Rig, _ *formation, _ *source, meet hints.Meet) {
			both := migrate
			both.DryRun = true
			meet(imported(r, namedQueue, both).shown())
			imported(r, namedQueue, dryRun).exits(0).row("Q", events.Imported)
			asking(r, namedQueue, migrate, func(*events.Plan) bool { return false }).row("Q", events.Imported)
			imported(r, namedQueue, migrate).exits(0)
		}),
		"Name it with": fromSource("Old", func(r *rig.Rig, _ *formation, _ *source, meet hints.Meet) {
			meet(imported(r, namedQueue, migrate).shown())
			imported(r, namedQueue, migrateFrom("Old")).exits(0)
		}),
		"Pass --force to rebuild its records.": fromSource("App", func(r *rig.Rig, _ *formation, _ *source, meet hints.Meet) {
			imported(r, rig.Resources(queue("Q", "b")), only("Q", existing(r, queue("B", "b"))["B"])).exits(0)
			request := migrate
			meet(imported(r, namedQueue, request).shown())
			request.Force = true
			imported(r, namedQueue, request).exits(0)
		}),
		"Wait until it is gone": fromSource("App", func(r *rig.Rig, _ *formation, s *source, meet hints.Meet) {
			s.status = "DELETE_IN_PROGRESS"
			meet(imported(r, namedQueue, migrate).shown())
			s.status = "DELETE_COMPLETE"
			imported(r, namedQueue, auto).exits(0)
		}),
		"Import them later": fromSource("App", func(r *rig.Rig, _ *formation, s *source, meet hints.Meet) {
			url, both := existing(r, queue("Extra", "extra"))["Extra"], []string{queue("Q", "a"), queue("Extra", "extra")}
			s.template, s.resources["Extra"] = template(both...), [2]string{"AWS::SQS::Queue", url}
			meet(imported(r, namedQueue, migrate).shown())
			imported(r, rig.Resources(both...), only("Extra", url)).exits(0)
			unchanged(r, rig.Resources(both...))
		}),
		"Set DeletionPolicy: Retain": fromSource("App", func(r *rig.Rig, f *formation, s *source, meet hints.Meet) {
			s.template = template()
			meet(imported(r, namedQueue, migrate).shown())
			s.template = `{"Resources": {"Q": {"Type": "AWS::SQS::Queue", "DeletionPolicy": "Retain"}}}`
			f.remove(s)
			unchanged(r, namedQueue)
		}),
		"See what is left with": fromSource("App", func(r *rig.Rig, f *formation, s *source, meet hints.Meet) {
			r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
				if c.Mutating && strings.HasSuffix(c.Path, "/App/us-east-1/state.json") {
					s.status = "DELETE_COMPLETE"
				}
				return f.intercept(c, next)
			})
			meet(imported(r, namedQueue, migrate).shown())
			same(r.T, "drift", len(rig.Must(r.Engine.Drift(r.T.Context(), events.Request{Stacks: []string{"App"}}))[0].Drifted), 0)
		}),
		"Migrate its top-level stack": func(t *testing.T, meet hints.Meet) {
			t.Parallel()
			f := newFamily(t)
			f.child.details = "<ParentId>" + stackARN + "App</ParentId>"
			meet(imported(f.r, f.app, migrateFrom("App-Child")).shown())
			imported(f.r, f.app, migrateFrom("App")).exits(0)
			f.migrated()
		},
		"if CloudFormation has the stack": func(t *testing.T, meet hints.Meet) {
			t.Parallel()
			f := newFamily(t)
			meet(imported(f.r, f.app, auto).shown())
			imported(f.r, f.app, migrate).exits(0)
			f.migrated()
		},
		"Take that out of the app #application": takenOut(parts.Application("Stuck")),
		"Take that out of the app #rotation":    takenOut(parts.HostedRotation("Stuck")),
		"Take that out of the app #type":        takenOut(parts.Unserved("Stuck", `"desks"`)),
		"nothing to manage it, pass --force":    leftBehind,
		"has deployed it before #application":   takenBack(parts.Application("Kept"), searching),
		"has deployed it before #type":          takenBack(parts.Unserved("Kept", `"desks"`), searching),
		"To take its resource back":             takenBack(parts.HostedRotation("Kept"), migratingTheWrapper),
		"To get that back":                      policyRestored,
		"Bring it to a stable status":           migration(func(f *family) { f.root.status = "UPDATE_ROLLBACK_FAILED" }, false),
		"Turn that off":                         migration(func(f *family) { f.root.details += "<EnableTerminationProtection>true</EnableTerminationProtection>" }, false),
		"once more, then migrate":               migration(func(f *family) { f.child.details = parameter("Image", "inner", "<ResolvedValue>older</ResolvedValue>") }, true),
		"See the stack's events":                migration(func(f *family) { f.root.rollsBack = true }, false),
		"migrate those first":                   migration(func(f *family) { f.root.holds = true }, false),
		"Deploy this version":                   migration(func(f *family) { delete(f.child.resources, "Leaf") }, false),
		"Run the migration again with --force": migration(func(f *family) {
			f.root.after = func() { f.leaf.resources["Queue"] = [2]string{"AWS::SQS::Queue", "replaced"} }
		}, true),
	})
}

// I72
func TestOnMotoAnAccessKeyIsLookedUpWithoutItsUser(t *testing.T) {
	t.Parallel()
	s := newScene(t, rig.OnMoto(t))
	api := iam.NewFromConfig(s.cfg)
	do(s, api.CreateUser, `"UserName": "${n}"`)
	key := do(s, api.CreateAccessKey, `"UserName": "${n}"`, "AccessKey.AccessKeyId")
	app := stack(s.name, member("User", "IAM::User", ""), member("Key", "IAM::AccessKey", `"UserName": {"Ref": "User"}`))
	imported(s.Rig, app, only("Key", "AKIAAAAAAAAAAAAAAAAB")).exits(2)
	same(t, "the state", s.State(s.name), nil)
	same(t, "doubts", imported(s.Rig, app, only("Key", key)).exits(0).warnings("IMPORT_UNVERIFIED"), "")
	s.Destroy(app)
	left := rig.Must(api.ListAccessKeys(t.Context(), &iam.ListAccessKeysInput{UserName: new(s.vars["n"])}))
	same(t, "keys after a destroy", len(left.AccessKeyMetadata), 0)
}

func TestAnIdThatAWSDoesNotKnowIsNotRecordedForWantOfItsParent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	app := rig.Resources(member("Topic", "SNS::Topic", ""), member("Bucket", "S3::Bucket", ""),
		member("Subscription", "SNS::Subscription", `"TopicArn": {"Ref": "Topic"}, "Protocol": "sqs"`),
		member("Policy", "S3::BucketPolicy", `"Bucket": {"Ref": "Bucket"}, "PolicyDocument": {}`))
	out := imported(r, app, only("Subscription", "arn:aws:sns:us-east-1:123456789012:gone:1234", "Policy", "no-such-bucket")).exits(2)
	out.row("Subscription", events.ImportNotFound)
	out.row("Policy", events.ImportNotFound)
}
