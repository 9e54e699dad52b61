package appsync

import (
	"context"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/appsync"
	"github.com/aws/aws-sdk-go-v2/service/appsync/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const maxSchemaBytes = 16 << 20 // as for a template; AppSync's own limit is lower

type schema struct {
	APIID                            string `cfn:"ApiId"`
	Definition, DefinitionS3Location string
}

func putSchema(ctx context.Context, c *kit.Call[schema]) (resource.Result, error) {
	api, id := client(c.Cloud), c.New.APIID
	result := resource.Result{ID: id, Attributes: value.Object{"Id": id}}
	if c.Handle == "" {
		definition, err := c.New.text(ctx, c.Cloud)
		if err != nil {
			return resource.Result{}, err
		}
		if _, err := api.StartSchemaCreation(ctx, &appsync.StartSchemaCreationInput{ApiId: &id, Definition: definition}); err != nil {
			return resource.Result{}, err
		}
		result.Handle = "processing"
		return result, nil
	}
	out, err := api.GetSchemaCreationStatus(ctx, &appsync.GetSchemaCreationStatusInput{ApiId: &id})
	switch {
	case err != nil:
		return result, err
	case out.Status == types.SchemaStatusProcessing:
		result.Handle = c.Handle
	case out.Status != types.SchemaStatusSuccess && out.Status != types.SchemaStatusActive:
		return result, resource.Invalid("AppSync did not accept the schema (%s): %s", out.Status, aws.ToString(out.Details))
	}
	return result, nil
}

func (s schema) place() string { return "the schema of API " + s.APIID }

func schemaOccupant(ctx context.Context, c *kit.Call[schema]) (resource.Result, error) {
	out, err := client(c.Cloud).GetIntrospectionSchema(ctx, &appsync.GetIntrospectionSchemaInput{
		ApiId: &c.New.APIID, Format: types.OutputTypeSdl, IncludeDirectives: new(true),
	})
	switch {
	case cloud.Code(err) == "GraphQLSchemaException": // it has no valid schema
		return resource.Result{}, nil
	case err != nil:
		return resource.Result{}, err
	}
	return kit.Occupant(c.New.place(), string(out.Schema)), nil
}

// restoreSchema is Delete. It leaves the schema, unless that has overwritten another.
func restoreSchema(ctx context.Context, c *kit.Call[schema]) (resource.Result, error) {
	earlier := c.Displaced[c.New.place()]
	if earlier == "" {
		return resource.Result{}, nil
	}
	c.New = schema{APIID: c.New.APIID, Definition: earlier}
	return putSchema(ctx, c)
}

func (s schema) text(ctx context.Context, session *cloud.Session) ([]byte, error) {
	if (s.Definition == "") == (s.DefinitionS3Location == "") {
		return nil, resource.Invalid("give either Definition or DefinitionS3Location")
	}
	if s.Definition != "" {
		return []byte(s.Definition), nil
	}
	location, isS3 := strings.CutPrefix(s.DefinitionS3Location, "s3://")
	bucket, key, _ := strings.Cut(location, "/")
	if !isS3 || bucket == "" || key == "" {
		return nil, resource.Invalid("DefinitionS3Location is %q, not s3://<bucket>/<key>", s.DefinitionS3Location)
	}
	out, err := session.S3().GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	if cloud.Missing(err) { // it is not the resource that is missing
		return nil, resource.Invalid("DefinitionS3Location %s does not exist", s.DefinitionS3Location)
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = out.Body.Close() }()
	text, err := io.ReadAll(io.LimitReader(out.Body, maxSchemaBytes+1))
	if len(text) > maxSchemaBytes {
		return nil, resource.Invalid("the schema at %s is over %d MiB", s.DefinitionS3Location, maxSchemaBytes>>20)
	}
	return text, err
}
