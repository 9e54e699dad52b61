package images

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/aws/aws-sdk-go-v2/service/ecr"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

const grant = `{"Fn::Join": ["", ["arn:", {"Ref": "AWS::Partition"}, ":ecr:", {"Ref": "AWS::Region"}, ":", {"Ref": "AWS::AccountId"},
	":repository/", {"Fn::Sub": "` + rig.CDKRepository + `"}]]}`

func arnOf(repository string) string {
	return "arn:aws:ecr:" + rig.Region + ":" + sandbox.Account + ":repository/" + repository
}

func isPrepared(r *rig.Rig) {
	ctx := r.T.Context()
	repository := rig.Must(r.ECR().DescribeRepositories(ctx, &ecr.DescribeRepositoriesInput{RepositoryNames: []string{ours}})).Repositories[0]
	equal(r.T, "its tags are", repository.ImageTagMutability, "IMMUTABLE")
	tag := rig.Must(r.ECR().ListTagsForResource(ctx, &ecr.ListTagsForResourceInput{ResourceArn: repository.RepositoryArn})).Tags[0]
	equal(r.T, "its maker", *tag.Key+"="+*tag.Value, "stackrun:made-by=stackrun")
	policy := *rig.Must(r.ECR().GetRepositoryPolicy(ctx, &ecr.GetRepositoryPolicyInput{RepositoryName: new(ours)})).PolicyText
	equal(r.T, "the account's functions may pull", strings.Contains(policy, "arn:aws:lambda:"+rig.Region+":"+sandbox.Account+":function:*"), true)
}

func TestTheRepositoryComesFromBootstrapOrElseFromTheFirstPush(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	isPrepared(r)
	rig.Must(r.ECR().DeleteRepository(t.Context(), &ecr.DeleteRepositoryInput{RepositoryName: new(ours)}))
	r.Deploy(using("App", "v1", rig.Image("a"), probe("Grant", grant), probe("Spelt", `"`+arnOf(cdks)+`"`), probe("Longer", `"`+cdks+`-mine"`)))
	isPrepared(r)
	equal(t, "the grant", probed(r, "Grant"), arnOf(ours))
	equal(t, "the grant of a stack that names its environment", probed(r, "Spelt"), arnOf(ours))
	equal(t, "another repository", probed(r, "Longer"), cdks+"-mine")
	equal(t, "the record in state", r.State("App").Own.ImageRepository, ours)
}

func TestBootstrapGoesOnWithoutARightToECR(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Intercept(func(c sandbox.Call, next http.Handler) http.Handler {
		if c.Service != "ecr" {
			return next
		}
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"__type": "AccessDeniedException", "message": "no"}`, http.StatusBadRequest)
		})
	})
	equal(t, "the repository", rig.Must(engine.Bootstrap(t.Context(), engine.Config{AWS: r.Config()})).ImageRepository, "")
}

func TestWhoPublishesToTheCDKsRepositoryGoesOnAsBefore(t *testing.T) {
	t.Parallel()
	for name, request := range map[string]events.Request{
		"published first": {}, "assets skipped": {SkipAssets: true}, "asked for": {UseCdkBootstrapAssets: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			createRepository(r, cdks)
			if !request.SkipAssets {
				publishAsTheCDKDoes(r, "v1", rig.Image("one"))
			}
			r.Calls()
			r.Succeeded(r.Direct(using("App", "v1", nil), request))
			equal(t, "the URI", probed(r, "App"), host+cdks+":v1")
			equal(t, "a call to ECR that is no DescribeImages", slices.ContainsFunc(r.Calls(), func(c sandbox.Call) bool {
				return c.Service == "ecr" && c.Operation != "DescribeImages"
			}), false)

			r.Deploy(using("App", "v1", rig.Image("one")))
			equal(t, "changes", fmt.Sprint(r.Changes()), "[]")
			r.Deploy(using("App", "v2", rig.Image("two")))
			equal(t, "the next URI", probed(r, "App"), host+cdks+":v2")
			equal(t, "the next image", r.Layers(cdks, "v2"), "two")
			equal(t, "the record in state", r.State("App").Own.ImageRepository, "")
		})
	}
}

func TestAStackKeepsOurRepositoryAndCopiesWhatWasPublishedToTheCDKs(t *testing.T) {
	t.Parallel()
	r, large := rig.New(t), strings.Repeat("0123456789", 500_000) // more than one read
	createRepository(r, cdks)
	r.Deploy(rig.Resources(queue))
	r.Deploy(using("App", "v1", rig.Image("one")))
	publishAsTheCDKDoes(r, "v2", rig.Image("two", large))
	r.Succeeded(upload(r, "app", using("App", "v2", nil)))
	equal(t, "the URI", probed(r, "App"), host+ours+":v2")
	equal(t, "the copy is whole", r.Layers(ours, "v2") == "two "+large, true)

	r.Calls()
	r.Succeeded(r.Direct(using("App", "v2", nil), events.Request{SkipAssets: true}))
	equal(t, "changes", fmt.Sprint(r.Changes()), "[]")
}

func TestAStackThatNamesAnothersImageFindsItInItsOwnRepository(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	createRepository(r, cdks)
	old := stack("Old", probe("Old", rig.ImageURI("v0")))
	r.Succeeded(r.Direct(rig.App(old), events.Request{SkipAssets: true}))
	app := rig.App(stack("Owner", probe("Owner", rig.ImageURI("v1"))), stack("Reader", probe("Reader", rig.ImageURI("v1"))),
		stack("Old", probe("Old", rig.ImageURI("v1"))), stack("Stranger", probe("Stranger", rig.ImageURI("elsewhere"))))
	r.Deploy(rig.WithImage(app, "Owner", rig.CDKRepository, "v1", rig.Image("one")))
	for id, want := range map[string]string{"Owner": ours + ":v1", "Reader": ours + ":v1", "Old": cdks + ":v1", "Stranger": cdks + ":elsewhere"} {
		equal(t, "the URI of "+id, probed(r, id), host+want)
	}
	equal(t, "both repositories have the image", r.Layers(ours, "v1")+" "+r.Layers(cdks, "v1"), "one one")

	app = rig.App(stack("Owner", probe("Owner", rig.ImageURI("v1"))), stack("Grant", probe("Grant", grant)))
	r.Deploy(rig.WithImage(app, "Owner", rig.CDKRepository, "v1", nil))
	equal(t, "a grant in a stack without images", probed(r, "Grant"), arnOf(ours))
}

func TestAResourceWithAnImageMovesToANewStack(t *testing.T) {
	t.Parallel()
	r, user := rig.New(t), probe("User", rig.ImageURI("v1"))
	r.Deploy(rig.WithImage(rig.App(stack("First", queue, user)), "First", rig.CDKRepository, "v1", rig.Image("one")))
	moved := rig.WithImage(rig.App(stack("First", queue), stack("Second", user)), "Second", rig.CDKRepository, "v1", nil)
	r.Calls()
	r.Succeeded(r.Direct(moved, events.Request{Command: events.Refactor}))
	r.Deploy(moved)
	equal(t, "changes", fmt.Sprint(r.Changes()), "[]")
	equal(t, "the new stack's resources", len(r.State("Second").Resources), 1)
}

func TestAnotherDestinationIsAFindingAndIsNeverCreated(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Approval(engine.ApproveDestructive))
	app := rig.WithImage(rig.Resources(queue), "App", "theirs", "v1", rig.Image("one"))
	r.Failed(r.Direct(app, events.Request{}), "ASSET_PUBLISH_FAILED")
	r.Failed(r.Direct(rig.WithImage(rig.Resources(queue), "App", "example.com:1/theirs", "v1", rig.Image("one")), events.Request{}), "IMAGE_INVALID")
	r.Succeeded(upload(r, "usual", using("Usual", "v1", rig.Image("one"))))

	createRepository(r, "theirs")
	run := r.Await(r.Upload(app, events.Request{}), events.AwaitingApproval)
	equal(t, "status", run.Status, events.AwaitingApproval)
	rig.Must(0, r.Engine.Decide(t.Context(), run.ID, events.Decision{Approved: true, Digest: run.Digest, By: "reviewer"}))
	r.Succeeded(r.Await(run.ID))
	equal(t, "layers", r.Layers("theirs", "v1"), "one")
}

func TestARehearsalPushesNothingAndSaysSo(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Simulate)
	run := r.Deploy(using("App", "v1", nil))
	equal(t, "it says so", slices.Contains(run.Simulated, "container images"), true)
	equal(t, "logins", count(r.Calls(), "GetAuthorizationToken"), 0)
}

var exporting = events.Request{Command: events.Export}

func carriesOn(r *rig.Rig, app fstest.MapFS) {
	equal(r.T, "the CDK's repository has the image that ran", r.Layers(cdks, "v1"), "deployed")
	equal(r.T, "the grant", probed(r, "Grant"), arnOf(cdks))
	equal(r.T, "the CDK's differences", len(r.CDKDiff(app)), 0)
}

func TestAnExportCopiesImagesToTheCDKsRepository(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	createRepository(r, cdks)
	r.Succeeded(upload(r, "app", using("App", "v1", rig.Image("deployed"), probe("Grant", grant))))
	app := using("App", "v1", rig.Image("built again"), probe("Grant", grant))
	r.Succeeded(r.Await(r.Upload(app, exporting)))
	equal(t, "the URI", probed(r, "App"), host+cdks+":v1")
	carriesOn(r, app)
}

func TestATaskDefinitionIsExportedOnceItNamesTheCDKsRepository(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	createRepository(r, cdks)
	members := []string{probe("Grant", grant), `"Task": {"Type": "AWS::ECS::TaskDefinition",
		"Properties": {"ContainerDefinitions": [{"Name": "web", "Image": ` + rig.ImageURI("v1") + `}]}}`}
	r.Deploy(using("App", "v1", rig.Image("deployed"), members...))
	app := using("App", "v1", nil, members...)
	blocked := r.Direct(app, exporting)
	equal(t, "the way out is named", strings.Contains(fmt.Sprint(blocked.Errors), "deploy with --use-cdk-bootstrap-assets"), true)

	r.Succeeded(r.Direct(app, events.Request{UseCdkBootstrapAssets: true}))
	r.Succeeded(r.Direct(app, events.Request{Command: events.Export, UseCdkBootstrapAssets: true}))
	carriesOn(r, app)
}
