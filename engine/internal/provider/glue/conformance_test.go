package glue

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

const kind, parent = "AWS::Glue::Table", `"CatalogId": "${account}", "DatabaseName": "${name}"`

func withDatabase(e *providertest.Env) {
	_, err := client(e.Cloud).CreateDatabase(e.Ctx, &glue.CreateDatabaseInput{DatabaseInput: &types.DatabaseInput{Name: &e.Name}})
	e.Check(err)
}

func TestConformance(t *testing.T) {
	providertest.RunWithReverts(t, Providers,
		providertest.Case{
			Type: kind, Named: true, Setup: withDatabase, Calls: 1, Base: `{` + parent + `}`, ID: "${name}|orders",
			Props: []providertest.Prop{{
				Name: "TableInput", Required: true,
				A: `{"Name": "orders", "Description": "a", "TableType": "EXTERNAL_TABLE", "Parameters": {"classification": "json", "has_encrypted_data": false},
					"PartitionKeys": [{"Name": "day", "Type": "string"}],
					"StorageDescriptor": {"Location": "s3://b/a", "Compressed": false, "Columns": [{"Name": "id", "Type": "int"}],
						"SerdeInfo": {"SerializationLibrary": "org.openx.data.jsonserde.JsonSerDe"}}}`,
				B:     `{"Name": "orders", "Retention": "3", "StorageDescriptor": {"Location": "s3://b/b"}}`,
				ReadB: `{"Description": null, "Parameters": null, "PartitionKeys": null, "Retention": 3, "StorageDescriptor": {"Location": "s3://b/b", "Columns": null}}`,
			}},
		},
		providertest.Case{
			Type: kind, Variant: "Iceberg", Named: true, Setup: withDatabase, ID: "${name}|orders",
			Base:  `{` + parent + `, "Name": "orders", "TableInput": {"TableType": "EXTERNAL_TABLE"}}`,
			Props: []providertest.Prop{providertest.Prop{Name: "OpenTableFormatInput", A: `{"IcebergInput": {"MetadataOperation": "CREATE", "Version": "2"}}`}.Sent("CreateTable", "")},
		},
	)
}

// D65
func TestUpdateKeepsWhatNoTemplateMentions(t *testing.T) {
	e := providertest.New(t)
	withDatabase(e)
	table := e.Create(Providers, kind, `{`+parent+`, "TableInput": {"Name": "orders", "Parameters": {"old": "x"}}}`)
	_, err := client(e.Cloud).UpdateTable(e.Ctx, &glue.UpdateTableInput{DatabaseName: &e.Name, TableInput: &types.TableInput{
		Name: new("orders"), Parameters: map[string]string{"old": "x", "metadata_location": "s3://b/1.json"},
	}})
	e.Check(err)
	e.Check(table.Update(`{` + parent + `, "TableInput": {"Name": "orders", "Parameters": {"new": "y"}}}`))
	table.Expect(`{"TableInput": {"Parameters": {"old": null, "new": "y", "metadata_location": "s3://b/1.json"}}}`)
}
