package recreate

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudcontrol"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/hints"
	. "github.com/stackrun/stackrun/engine/internal/rig/scene" //nolint:revive,staticcheck // its shorthands spell the templates
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// recreateHints are those of the recreate's own files, and any other that speaks of a recreate or has one of its codes.
func recreateHints(t *testing.T) []hints.Written {
	elsewhere := slices.DeleteFunc(hints.In(t, "plan/*.go", "execute/*.go", "provider/*/*.go", "lookup/*.go"), func(w hints.Written) bool {
		return !strings.Contains(strings.ToLower(w.Text+w.Code), "recreate")
	})
	return append(elsewhere, hints.In(t, "plan/recreate.go", "plan/targets.go", "plan/links.go", "execute/links.go")...)
}

func TestAHintThatNoWalkMeetsIsNoticed(t *testing.T) {
	t.Parallel()
	written := hints.In(t, "plan/recreate.go")
	isTheWaiver := func(w hints.Written) bool { return w.Text == "Drop the waiver." }
	before, after := hints.Unmet(written, nil), hints.Unmet(written, []string{"Drop the waiver."})
	if !slices.ContainsFunc(before, isTheWaiver) || slices.ContainsFunc(after, isTheWaiver) || len(after) != len(before)-1 {
		t.Errorf("the unmet hints went from %v to %v", before, after)
	}
}

// refusal walks a hint that is followed by changing the request or the template.
func refusal(deployed string, refused events.Request, tried string, followed events.Request, corrected, did string) func(*testing.T, hints.Meet) {
	return func(t *testing.T, meet hints.Meet) {
		s := New(t)
		s.Up(deployed)
		meet(s.Try(refused, tried))
		logicalID := strings.Split(corrected, `"`)[1]
		s.Ran(s.With(followed, corrected), logicalID, did)
		s.Whole(corrected)
	}
}

// rejectIdentifiers has Cloud Control reject every id until it has created a resource itself.
func rejectIdentifiers(s Scene) {
	var created atomic.Bool
	s.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		created.CompareAndSwap(false, c.Operation == "CreateResource")
		if c.Service != "cloudcontrolapi" || created.Load() {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusBadRequest)
			_, _ = w.Write([]byte(`{"__type": "ValidationException", "message": "Identifier is not valid for identifier [/properties/LogGroupName]"}`))
		})
	})
}

// asHinted is the request that a hint's recreate flag makes.
func asHinted(hint string) events.Request {
	if strings.Contains(hint, "--recreate-via-sdk-provider") {
		return ToSDK(hints.Argument(hint, "--recreate-via-sdk-provider"))
	}
	return ToCC(hints.Argument(hint, "--recreate-via-cc-api"))
}

// unconfirmedPath walks a role whose create-only path is masked, with no value in the vault.
func unconfirmedPath(nested bool) func(*testing.T, hints.Meet) {
	return func(t *testing.T, meet hints.Meet) {
		const declared = `"Parameters": {"Path": {"Type": "String", "NoEcho": true}},`
		s, stack, logicalID := New(t), "App", "Role"
		send := func(request events.Request, path string) *events.Run {
			request.Parameters = events.Pairs{"Path": path}
			role := template(declared, Role(logicalID, `"Path": `+Ref("Path")))
			app := rig.Stack{Name: "App", Template: role}
			if nested {
				stack, app.Template, app.Nested = "App~Inner", template(declared, nestedRow(`"Path": `+Ref("Path"))), map[string]string{"inner.json": role}
			}
			return s.Succeeded(s.Send(request, rig.App(app)))
		}
		send(plain, "/one/")
		stored := s.State(stack)
		stored.Resources["Role"].Own.Vault = nil
		rig.Must(0, s.Store.WriteState(t.Context(), stored, s.Clock.Now()))
		request := asHinted(meet(send(plain, "/two/")))
		if nested {
			request, logicalID = plain, "Renamed"
		}
		send(request, "/two/")
		live, _ := s.Live(s.Record(stack, logicalID))
		Is(s, "the path", live["Path"], any("/two/"))
	}
}

// R11, R36, R44 to R57, R66, R87, R88, R89
func TestEveryHintOfARecreateLeadsOn(t *testing.T) {
	t.Parallel()
	const toCC, toSDK = "delete sdk, create cc-api", "delete cc-api, create sdk"
	onCC, digit := topic(`"Newer": 1`), Resource("1Q", "SQS::Queue", "")
	both := events.Request{RecreateViaCcAPI: []string{"Topic"}, RecreateViaSdkProvider: []string{"Topic"}}
	pinned := events.Request{RecreateViaSdkProvider: []string{"Topic"}, PinCcAPI: []string{"Topic"}}
	waived := events.Request{RecreateViaCcAPI: []string{"Logs"}, PreferSdkRoute: []string{bearerWaiver}}
	cluster, named := Resource("Cluster", "ECS::Cluster", ""), func(name string) string { return Resource("Topic", "SNS::Topic", `"TopicName": "`+name+`"`, retain) }

	hints.Follow(t, recreateHints(t), hints.Walks{
		"Pass --force-stateful-recreation":       refusal(Table("id"), ToCC("Table"), Table("id"), Forced(ToCC("Table")), Table("id"), toCC),
		"Drop the waiver":                        refusal(logs(), waived, logs(bearer), ToCC("Logs"), logs(bearer), toCC),
		"Drop one of the flags":                  refusal(onCC, pinned, topic(), ToSDK("Topic"), topic(), toSDK),
		"Name it in one":                         refusal(topic(), both, topic(), ToCC("Topic"), topic(), toCC),
		"Deploy without the flag. #there":        refusal(onCC, ToCC("Topic"), onCC, plain, onCC, ""),
		"Deploy without the flag. #on its SDK":   refusal(topic(), ToSDK("Topic"), topic(), plain, topic(), ""),
		"Deploy without the flag. #unfit":        refusal(cluster, ToSDK("Cluster"), cluster, plain, cluster, ""),
		"a new resource is routed by itself":     refusal(logs(), ToCC("Topic"), topic(), plain, topic(), "create sdk"),
		"Correct the template":                   refusal(topic(), ToCC("Topic"), onCC, ToCC("Topic"), topic(), toCC),
		"Remove them from the template #removed": refusal(onCC, ToSDK("Topic"), onCC, ToSDK("Topic"), topic(), toSDK),
		"the old one is retained":                refusal(named("a"), ToCC("Topic"), named("a"), ToCC("Topic"), named("b"), "create cc-api, retain"),

		"To send the current value, recreate": unconfirmedPath(false),
		"To send the current value, replace":  unconfirmedPath(true),

		"waive them with": func(t *testing.T, meet hints.Meet) {
			s, request := New(t), ToSDK("Logs")
			s.Up(logs(bearer, indexes))
			request.PreferSdkRoute = []string{hints.Argument(meet(s.Try(request, logs(bearer, indexes))), "--prefer-sdk-route")}
			s.Ran(s.With(request, logs(bearer, indexes)), "Logs", toSDK)
		},
		"lists the logical ids": func(t *testing.T, meet hints.Meet) {
			s := New(t)
			s.Up(digit)
			meet(s.Try(ToCC("Typo"), digit))
			listed := rig.Must(s.Engine.States(t.Context(), "App", ""))[0].Resources[0].LogicalID
			s.Ran(s.With(ToCC(listed), digit), "1Q", toCC)
		},
		"have it replaced": func(t *testing.T, meet hints.Meet) {
			s := New(t)
			app := func(logicalID string) string {
				return template("", Resource(logicalID, "SQS::Queue", `"QueueName": "`+logicalID+`"`))
			}
			s.Succeeded(s.Send(plain, nesting(app("Deep"), nestedRow(""))))
			old := s.Record("App~Inner", "Deep")
			meet(s.Send(ToCC("Deep"), nesting(app("Deep"), nestedRow(""))))
			s.Succeeded(s.Send(plain, nesting(app("Renamed"), nestedRow(""))))
			Is(s, "it is replaced", !s.Exists(old) && s.Exists(s.Record("App~Inner", "Renamed")), true)
		},
		"State lists it as missing": func(t *testing.T, meet hints.Meet) {
			s, run := halfRecreated(t)
			meet(run)
			s.Up(topic())
			s.Whole(topic())
		},
		"Deploy without the flag, which creates it": func(t *testing.T, meet hints.Meet) {
			s, _ := halfRecreated(t)
			meet(s.Try(ToCC("Topic"), topic()))
			s.Ran(s.Up(topic()), "Topic", "create sdk")
		},
		"to delete the resource and create it through Cloud Control": func(t *testing.T, meet hints.Meet) {
			s := New(t)
			s.Up(logs())
			rejectIdentifiers(s)
			s.Ran(s.With(asHinted(meet(s.Try(plain, logs(bearer)))), logs(bearer)), "Logs", toCC)
			s.Whole(logs(bearer))
		},
		"which deletes it and creates it again": func(t *testing.T, meet hints.Meet) {
			s := New(t)
			s.Up(logs())
			s.Deny("ResourceNotFoundException", Match("GetResource"))
			hint := meet(s.Try(plain, logs(bearer)))
			s.Intercept(nil)
			s.Ran(s.With(asHinted(hint), logs(bearer)), "Logs", toCC)
		},
		"Record it under its right id": func(t *testing.T, meet hints.Meet) {
			s := New(t)
			s.Up(logs())
			s.Rewrite(func(stack *state.Stack) { stack.Resources["Logs"].ProvisionedBy = events.CloudControl }) // as an earlier release left it
			rejectIdentifiers(s)
			meet(s.Try(plain, logs(bearer)))
			again := events.Request{Command: events.Import, Force: true}
			again.Resource = events.Pairs{"Logs": s.Of("Logs").PhysicalID}
			s.With(again, logs())
			s.Ran(s.With(asHinted(Coded(s.Try(plain, logs(bearer)).Errors, "IDENTIFIER_REJECTED")[0].Next), logs(bearer)), "Logs", toCC)
		},
		"or deliver the value with": func(t *testing.T, meet hints.Meet) { // TestEachRemedyClearsTheRefusal has its other ways
			s := withheld(t)
			s.With(asHinted(meet(s.Try(plain, logs(bearer)))), logs(bearer))
			Is(s, "the value", s.Holds("Logs", fixedProperty), "true")
		},
		"Reset it in AWS yourself": func(t *testing.T, meet hints.Meet) {
			s := New(t)
			s.Up(logs())
			s.Rewrite(func(stack *state.Stack) { stack.Resources["Logs"].Properties[fixedProperty] = true })
			s.Ran(s.With(asHinted(meet(s.Up(logs()))), logs()), "Logs", toCC)
		},
		"Update or recreate what gives the value": func(t *testing.T, meet hints.Meet) {
			s := New(t)
			s.Up(Role("Role"))
			s.Rewrite(func(stack *state.Stack) { stack.Resources["Role"].Attributes["RoleId"] = value.Mask })
			all := []string{Role("Role"), Parameter("P", Att("Role", "RoleId"))}
			meet(s.Try(plain, all...))
			s.With(ToCC("Role"), all...)
			Is(s, "the value", any(s.Holds("P", "Value")), s.Of("Role").Attributes["RoleId"])
		},
		"Deploy them afterwards": func(t *testing.T, meet hints.Meet) {
			s, app := New(t), rig.App(exporting(rig.Stack{Name: "Importer", Template: template("", Parameter("P", imported))})...)
			s.Succeeded(s.Send(plain, app))
			meet(s.Send(events.Request{Stacks: []string{"App"}, RecreateViaCcAPI: []string{"Bucket"}}, app))
			s.Succeeded(s.Send(events.Request{Stacks: []string{"Importer"}}, app))
			live, _ := s.Live(s.Record("Importer", "P"))
			Is(s, "the importer's value", live["Value"], any(s.Of("Bucket").PhysicalID))
		},
		"finds it gone afterwards": func(t *testing.T, meet hints.Meet) {
			s := New(t)
			withURL := []string{Role("Role"), Function(), Resource("URL", "Lambda::Url", `"AuthType": "NONE", "TargetFunctionArn": `+Att("Fn", "Arn"))}
			s.Up(withURL...)
			meet(s.With(ToCC("Fn"), withURL...))
			if url := s.Of("URL"); s.Exists(url) { // the sandbox keeps what it only models
				in := &cloudcontrol.DeleteResourceInput{TypeName: &url.Type, Identifier: &url.PhysicalID}
				rig.Must(cloud.Client(s.Cloud, cloudcontrol.NewFromConfig).DeleteResource(t.Context(), in))
			}
			s.Up(withURL[:2]...)
			s.Up(withURL...)
			s.Whole(withURL...)
		},
		"Afterwards deploy Other": func(t *testing.T, meet hints.Meet) {
			s := New(t)
			s.Up(Role("Role"))
			other := func(resources ...string) {
				s.Deploy(rig.App(rig.Stack{Name: "Other", Template: template("", append(resources, topic())...)}))
			}
			policy := Resource("Theirs", "IAM::Policy", `"PolicyName": "theirs", "Roles": ["`+s.Of("Role").PhysicalID+`"], `+Grant)
			other(policy)
			Is(s, "the hint", meet(s.With(ToCC("Role"), Role("Role"))), "Afterwards deploy Other without Theirs, and then with it again.")
			other()
			other(policy)
			Is(s, "the role's policies", policiesOf(s, "Role"), "theirs")
		},
		"--recreate-via-cloudformation": func(t *testing.T, meet hints.Meet) {
			s := New(t)
			s.With(events.Request{NoCloudFormationRoute: true}, canaryFamily("V1")...)
			target := hints.Argument(meet(s.Up(canaryFamily("V2")...)), "--recreate-via-cloudformation")
			s.Ran(s.With(events.Request{RecreateViaCloudFormation: events.List{target}}, canaryFamily("V2")...), "Alias", "delete sdk, create cloudformation")
		},
		"Deploy once without": func(t *testing.T, meet hints.Meet) {
			s, all := New(t), canaryFamily("V1")
			withoutAlias := all[:len(all)-1]
			s.Up(all...)
			meet(s.Try(ToCC("Fn"), all...))
			s.Up(withoutAlias...)
			s.Ran(s.With(ToCC("Fn"), withoutAlias...), "Fn", toCC)
			s.Ran(s.Up(all...), "Alias", "create cloudformation")
		},
		"Have whoever made them": func(t *testing.T, meet hints.Meet) {
			s := New(t)
			s.Up(Role("Role"))
			putInline(s, "by-hand")
			meet(s.With(ToCC("Role"), Role("Role")))
			putInline(s, "by-hand")
			s.Whole(Role("Role"))
			Is(s, "the role's policies", policiesOf(s, "Role"), "by-hand")
		},
		"Let the deploy role list them": func(t *testing.T, meet hints.Meet) {
			s := audited(New(t))
			s.Deny("AccessDenied", Match("ListAttachedRolePolicies"))
			meet(s.Try(ToCC("Role"), Role("Role")))
			Is(s, "changes", len(s.Changes()), 0)
			s.Intercept(nil)
			s.With(ToCC("Role"), Role("Role"))
			stillAudited(s)
		},
		"state remembers the links": func(t *testing.T, meet hints.Meet) {
			s := audited(New(t))
			s.Deny("AccessDenied", attachingAudit)
			meet(s.Try(ToCC("Role"), Role("Role")))
			s.Intercept(nil)
			s.Up(Role("Role"))
			stillAudited(s)
		},
	})
}

// halfRecreated has a topic that was deleted and not created again.
func halfRecreated(t *testing.T) (Scene, *events.Run) {
	s := New(t)
	s.Up(topic())
	s.Deny("", Match("CreateResource"))
	defer s.Intercept(nil)
	return s, s.Try(events.Request{RecreateViaCcAPI: []string{"Topic"}, NoRollback: true}, topic())
}
