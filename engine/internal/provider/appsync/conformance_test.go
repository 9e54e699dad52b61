package appsync

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/appsync"
	"github.com/aws/aws-sdk-go-v2/service/appsync/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

type (
	env  = providertest.Env
	prop = providertest.Prop
)

const keyType, schemaType = "AWS::AppSync::ApiKey", "AWS::AppSync::GraphQLSchema"

func withAPI(e *env) {
	out, err := client(e.Cloud).CreateGraphqlApi(e.Ctx, &appsync.CreateGraphqlApiInput{Name: &e.Name, AuthenticationType: types.AuthenticationTypeApiKey})
	e.Check(err)
	e.Set("api", out.GraphqlApi.ApiId)
}

func query(field string) string { return "type Query { " + field + ": String }" }

// started is the request that sends a schema, whose bytes a recorded call lists as numbers.
func started(definition string) string {
	return `StartSchemaCreation {"ApiId": "${api}", "Definition": ` + strings.ReplaceAll(fmt.Sprintf("%d", []byte(definition)), " ", ",") + `}`
}

func withSchemaFiles(e *env) {
	withAPI(e)
	_, err := e.Cloud.S3().CreateBucket(e.Ctx, &s3.CreateBucketInput{Bucket: &e.Name})
	e.Check(err)
	for _, key := range []string{"a", "b"} {
		_, err = e.Cloud.S3().PutObject(e.Ctx, &s3.PutObjectInput{Bucket: &e.Name, Key: &key, Body: strings.NewReader(query(key))})
		e.Check(err)
	}
}

func TestConformance(t *testing.T) {
	inDays := func(days int) string { return fmt.Sprint(time.Now().AddDate(0, 0, days).Unix()) }
	schema := func(setup func(*env), name, a, b string) providertest.Case {
		return providertest.Case{
			Type: schemaType, OccupantsUnread: true, Variant: name, Setup: setup, Repeatable: true, Base: `{"ApiId": "${api}"}`, Unread: []string{"ApiId"}, ID: "${api}",
			Props: []prop{{Name: name, A: `"` + a + `"`, B: `"` + b + `"`, Required: true, Wire: &providertest.Wire{A: started(query("a")), B: started(query("b"))}}},
		}
	}
	providertest.RunWithReverts(t, Providers,
		schema(withAPI, "Definition", query("a"), query("b")),
		schema(withSchemaFiles, "DefinitionS3Location", "s3://${name}/a", "s3://${name}/b"),
		providertest.Case{
			Type: keyType, Setup: withAPI, Calls: 1, Base: `{"ApiId": "${api}"}`, Attributes: `{"ApiKey": "*", "Arn": "*"}`,
			Props: []prop{
				{Name: "Description", A: `"a"`, B: `"b"`, Required: true}, // moto ignores an empty one
				{Name: "Expires", A: inDays(30), B: `"` + inDays(60) + `"`, Default: `"*"`},
			},
		},
	)
}

func TestRejectedSchemaGivesTheReason(t *testing.T) {
	e := providertest.New(t)
	withAPI(e)
	_, err := e.Do(Providers[schemaType].Create, e.Request(schemaType, `{"ApiId": "${api}", "Definition": "type {"}`))
	if err == nil || !strings.Contains(err.Error(), "Syntax Error") {
		t.Errorf("got %v, want the syntax error", err)
	}
}

// G4
func TestKeyStaysOutOfRecordsAndErrors(t *testing.T) {
	e := providertest.New(t)
	withAPI(e)
	r := e.Create(Providers, keyType, `{"ApiId": "${api}"}`)
	key, _ := value.Unhide(r.Attributes["ApiKey"]).(string)
	e.Stub("DeleteApiKey", errors.New("DELETE /apikeys/"+key+": connection reset"))
	err := r.Delete()
	if err == nil {
		t.Fatal("the failed delete passed")
	}
	if shown := r.ID + value.JSON(r.Attributes) + err.Error(); strings.Contains(shown, key) {
		t.Errorf("the key shows in %s", shown)
	}
}

func TestTidyTakesTheMarkOffTheKey(t *testing.T) {
	e := providertest.New(t)
	withAPI(e)
	r := e.Create(Providers, keyType, `{"ApiId": "${api}", "Description": "for the app"}`)
	e.Check(Providers[keyType].(resource.Tidier).Tidy(e.Ctx, r.Request))
	out, err := client(e.Cloud).ListApiKeys(e.Ctx, &appsync.ListApiKeysInput{ApiId: new(e.Expand("${api}"))})
	e.Check(err)
	if got := *out.ApiKeys[0].Description; got != "for the app" {
		t.Errorf("the description is %q", got)
	}
}

func TestDeletingASchemaPutsBackTheOneThatItOverwrote(t *testing.T) {
	e := providertest.New(t)
	withAPI(e)
	ours := e.Create(Providers, schemaType, `{"ApiId": "${api}", "Definition": "`+query("ours")+`"}`)
	e.Stub("GetIntrospectionSchema", &appsync.GetIntrospectionSchemaOutput{Schema: []byte(query("theirs"))})
	found, err := Providers[schemaType].(resource.Upserter).Occupants(e.Ctx, ours.Request)
	e.Check(err)
	ours.Displaced = found.Occupants
	e.Calls()
	e.Check(ours.Delete())
	e.Sent(e.Calls(), started(query("theirs")))
}
