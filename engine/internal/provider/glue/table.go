// Package glue provides the Data Catalog's tables.
package glue

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// Providers is the package's provider of each type.
var Providers = map[string]resource.Provider{
	"AWS::Glue::Table": kit.Spec[table]{
		Create: createTable, Update: updateTable, Delete: deleteTable, Read: readTable, Find: findTable,
	}.Provider(),
}

func client(s *cloud.Session) *glue.Client { return cloud.Client(s, glue.NewFromConfig) }

type table struct {
	CatalogID            *string `cfn:"CatalogId"`
	DatabaseName, Name   string
	TableInput           types.TableInput
	OpenTableFormatInput *struct {
		IcebergInput *struct {
			MetadataOperation types.MetadataOperation
			Version           *string
		}
	}
}

func (t table) address() address {
	return address{t.DatabaseName, cmp.Or(aws.ToString(t.TableInput.Name), t.Name)}
}

func createTable(ctx context.Context, c *kit.Call[table]) (resource.Result, error) {
	at := c.New.address()
	if strings.Contains(at.database+at.table, "|") {
		return resource.Result{}, resource.Invalid(`neither the database %q nor the table %q may have "|" in its name`, at.database, at.table)
	}
	if c.New.Name != "" && !strings.EqualFold(c.New.Name, at.table) {
		return resource.Result{}, resource.Invalid("Name is %q, but TableInput.Name is %q", c.New.Name, at.table)
	}
	c.New.TableInput.Name = &at.table
	in := &glue.CreateTableInput{CatalogId: c.New.CatalogID, DatabaseName: &at.database, TableInput: &c.New.TableInput}
	if format := c.New.OpenTableFormatInput; format != nil {
		in.OpenTableFormatInput = new(kit.Reshape[types.OpenTableFormatInput](format))
	}
	if _, err := client(c.Cloud).CreateTable(ctx, in); err != nil {
		return resource.Result{}, err
	}
	return at.result(), nil
}

func getTable(ctx context.Context, c *kit.Call[table], at address) (*types.Table, error) {
	out, err := client(c.Cloud).GetTable(ctx, &glue.GetTableInput{CatalogId: c.New.CatalogID, DatabaseName: &at.database, Name: &at.table})
	if err != nil {
		return nil, err
	}
	return out.Table, nil
}

func updateTable(ctx context.Context, c *kit.Call[table]) (resource.Result, error) {
	const format = "OpenTableFormatInput"
	if c.Previous != nil && c.Properties[format] != nil && !value.Alike(c.Previous[format], c.Properties[format]) {
		return resource.Result{}, resource.NotUpdatable("Glue takes %s only when it creates a table", format)
	}
	at, err := recorded(c)
	if err != nil {
		return resource.Result{}, err
	}
	live, err := getTable(ctx, c, at)
	if err != nil {
		return resource.Result{}, err
	}
	in, err := merged(live, c.Old.TableInput, c.New.TableInput)
	if err != nil {
		return resource.Result{}, err
	}
	in.Name = &at.table
	result := at.result()
	result.ID = c.ID
	if c.Removed(format) {
		result.Warnings = []string{format + " was removed, but the table keeps its format"}
	}
	// With the version, Glue refuses to overwrite a commit made since the read.
	return result, kit.Err(client(c.Cloud).UpdateTable(ctx, &glue.UpdateTableInput{
		CatalogId: c.New.CatalogID, DatabaseName: &at.database, TableInput: &in, VersionId: live.VersionId,
	}))
}

func deleteTable(ctx context.Context, c *kit.Call[table]) (resource.Result, error) {
	at, err := recorded(c)
	if err != nil {
		return resource.Result{}, err
	}
	return resource.Result{}, kit.Err(client(c.Cloud).DeleteTable(ctx, &glue.DeleteTableInput{
		CatalogId: c.New.CatalogID, DatabaseName: &at.database, Name: &at.table,
	}))
}

func readTable(ctx context.Context, c *kit.Call[table]) (resource.Result, error) {
	all, err := candidates(c)
	if err != nil {
		return resource.Result{}, err
	}
	var result resource.Result
	for _, at := range all {
		live, err := getTable(ctx, c, at)
		switch {
		case cloud.Missing(err):
			continue
		case err != nil:
			return resource.Result{}, err
		case result.ID != "":
			return resource.Result{}, fault.New(fault.ResourceUnaddressable, "Give the table's name in the template and import it without an id.",
				"%q could be either of two tables: %q or %q", c.ID, result.ID, at.result().ID)
		}
		props := observed(c.New, at, live)
		if c.Audit {
			props.TableInput = withoutDerived(props.TableInput, c.New)
		}
		result = c.AsDeclared(at.result(), props)
	}
	if result.ID == "" {
		return result, resource.ErrNotFound
	}
	return result, nil
}

func observed(declared table, at address, live *types.Table) table {
	t := table{CatalogID: cmp.Or(live.CatalogId, declared.CatalogID), DatabaseName: at.database, TableInput: kit.Reshape[types.TableInput](live)}
	t.TableInput.Name = &at.table // Glue folds it to lower case
	if declared.Name != "" {
		t.Name = at.table
	}
	if strings.EqualFold(live.Parameters["table_type"], "iceberg") {
		t.OpenTableFormatInput = declared.OpenTableFormatInput
	}
	return t
}

// withoutDerived leaves out what Glue works out from other properties.
func withoutDerived(live types.TableInput, declared table) types.TableInput {
	if declared.OpenTableFormatInput != nil && declared.TableInput.Parameters["table_type"] == "" {
		delete(live.Parameters, "table_type")
	}
	if stored, wanted := live.StorageDescriptor, declared.TableInput.StorageDescriptor; stored != nil && wanted != nil && wanted.SchemaReference != nil {
		stored.Columns = wanted.Columns // the schema gives them
		if kit.Holds(stored.SchemaReference, wanted.SchemaReference) {
			stored.SchemaReference = wanted.SchemaReference
		}
	}
	return live
}

// findTable goes by age and by the properties that Glue stores unchanged, as a table has no tags.
func findTable(ctx context.Context, c *kit.Call[table]) (resource.Result, error) {
	at := c.New.address()
	live, err := getTable(ctx, c, at)
	if err != nil {
		return resource.Result{}, err
	}
	declared := c.New.TableInput
	declared = types.TableInput{Description: declared.Description, Owner: declared.Owner, ViewOriginalText: declared.ViewOriginalText}
	if sd := c.New.TableInput.StorageDescriptor; sd != nil {
		declared.StorageDescriptor = &types.StorageDescriptor{Location: sd.Location}
	}
	result := at.result()
	result.Foreign = c.Probe || !c.Generated && (!c.MadeSince(live.CreateTime) || !kit.Holds(kit.Reshape[types.TableInput](live), declared))
	return result, nil
}
