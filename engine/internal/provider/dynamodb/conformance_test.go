package dynamodb

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

type (
	env  = providertest.Env
	prop = providertest.Prop
	wire = providertest.Wire
)

const (
	tableType = "AWS::DynamoDB::Table"
	keyed     = `"TableName": "${name}", "KeySchema": [{"AttributeName": "pk", "KeyType": "HASH"}]`
)

func attributes(names ...string) string {
	for i, name := range names {
		names[i] = `{"AttributeName": "` + name + `", "AttributeType": "S"}`
	}
	return `"AttributeDefinitions": [` + strings.Join(names, ",") + `]`
}

func global(name, key string) string {
	return `{"IndexName": "` + name + `", "KeySchema": [{"AttributeName": "` + key + `", "KeyType": "HASH"}], "Projection": {"ProjectionType": "ALL"}}`
}

func onDemand(rest string) string {
	return `{` + keyed + `, "BillingMode": "PAY_PER_REQUEST", ` + rest + `}`
}

func TestConformance(t *testing.T) {
	get, query := providertest.Policy("dynamodb:GetItem"), providertest.Policy("dynamodb:Query")
	providertest.RunWithReverts(t, Providers,
		providertest.Case{
			Type: tableType, Named: true, Calls: 1, Base: onDemand(attributes("pk")),
			ID: "${name}", Attributes: `{"Arn": "arn:aws:dynamodb:${region}:${account}:table/${name}", "StreamArn": "*"}`,
			Gaps: []string{"ContributorInsightsSpecification", "ImportSourceSpecification", "KinesisStreamSpecification", "VectorIndexes", "WarmThroughput"},
			Props: []prop{
				{Name: "DeletionProtectionEnabled", A: `false`, B: `true`, Default: `false`},
				{Name: "GlobalSecondaryIndexes", A: `[` + global("first", "pk") + `]`, B: `[` + global("second", "pk") + `]`},
				{Name: "PointInTimeRecoverySpecification", A: `{"PointInTimeRecoveryEnabled": true}`, B: `{"PointInTimeRecoveryEnabled": false}`, Default: `{"PointInTimeRecoveryEnabled": false}`},
				{Name: "ResourcePolicy", A: `{"PolicyDocument": ` + get + `}`, B: `{"PolicyDocument": ` + query + `}`, Wire: &wire{
					A: `CreateTable {"ResourcePolicy": ` + get + `}`, B: `PutResourcePolicy {"Policy": ` + query + `}`, Removed: "DeleteResourcePolicy",
				}},
				{Name: "StreamSpecification", A: `{"StreamViewType": "KEYS_ONLY"}`},
				{Name: "TimeToLiveSpecification", A: `{"Enabled": true, "AttributeName": "expires"}`, B: `{"Enabled": false}`, Default: `{"Enabled": false}`},
				providertest.Tags,
			},
		},
		providertest.Case{
			Type: tableType, Variant: "slow to become active", Named: true, Base: onDemand(attributes("pk")),
			Stubs: map[string]any{"CreateTable": func(e *env, in any) any {
				out, err := dynamodb.NewFromConfig(e.Direct()).CreateTable(e.Ctx, in.(*dynamodb.CreateTableInput))
				if err == nil {
					out.TableDescription.TableStatus = types.TableStatusCreating
				}
				return providertest.Answer(out, err)
			}},
			Props: []prop{
				{Name: "PointInTimeRecoverySpecification", A: `{"PointInTimeRecoveryEnabled": true}`},
				{Name: "TimeToLiveSpecification", A: `{"Enabled": true, "AttributeName": "expires"}`},
			},
		},
		providertest.Case{
			Type: tableType, Variant: "provisioned", Named: true,
			Base: `{"TableName": "${name}", "KeySchema": [{"AttributeName": "pk", "KeyType": "HASH"}, {"AttributeName": "sk", "KeyType": "RANGE"}], ` + attributes("pk", "sk", "at") + `,
				"LocalSecondaryIndexes": [{"IndexName": "local", "Projection": {"ProjectionType": "KEYS_ONLY"},
					"KeySchema": [{"AttributeName": "pk", "KeyType": "HASH"}, {"AttributeName": "at", "KeyType": "RANGE"}]}]}`,
			Props: []prop{{Name: "ProvisionedThroughput", A: `{"ReadCapacityUnits": 1, "WriteCapacityUnits": 2}`, B: `{"ReadCapacityUnits": "3", "WriteCapacityUnits": 4}`, Required: true}},
		},
		providertest.Case{
			Type: tableType, Variant: "settings that moto keeps fixed", Named: true, Base: onDemand(attributes("pk")),
			Stubs: map[string]any{"UpdateTable": &dynamodb.UpdateTableOutput{}}, Inert: []string{"UpdateTable"},
			Props: []prop{
				prop{Name: "OnDemandThroughput", A: `{"MaxReadRequestUnits": 5}`, B: `{"MaxWriteRequestUnits": 6}`, Required: true}.Sent("CreateTable", "UpdateTable"),
				prop{Name: "TableClass", A: `"STANDARD"`, B: `"STANDARD_INFREQUENT_ACCESS"`, Required: true}.Sent("CreateTable", "UpdateTable"),
				{Name: "SSESpecification", A: `{"SSEEnabled": true, "KMSMasterKeyId": "a"}`, B: `{"SSEEnabled": true, "KMSMasterKeyId": "b"}`, Wire: &wire{
					A:       `CreateTable {"SSESpecification": {"Enabled": true, "SSEType": "KMS", "KMSMasterKeyId": "a"}}`,
					B:       `UpdateTable {"SSESpecification": {"Enabled": true, "KMSMasterKeyId": "b"}}`,
					Removed: `UpdateTable {"SSESpecification": {"Enabled": false}}`,
				}},
			},
		},
	)
}

// D74
func TestIndexesChangeOneAtATimeWhileTheTableIsActive(t *testing.T) {
	e := providertest.New(t)
	table := e.Create(Providers, tableType, onDemand(attributes("pk")))
	e.Stub("UpdateTable", &dynamodb.UpdateTableOutput{TableDescription: &types.TableDescription{TableStatus: types.TableStatusUpdating}})
	e.Calls()
	e.Check(table.Update(onDemand(attributes("pk", "a", "b") + `, "GlobalSecondaryIndexes": [` + global("first", "a") + `,` + global("second", "b") + `]`)))
	var order []string
	for _, call := range e.Calls() {
		order = append(order, call.Operation)
		if changes, _ := call.Input["GlobalSecondaryIndexUpdates"].([]any); call.Mutates() && len(changes) != 1 {
			t.Errorf("one call made %d changes", len(changes))
		}
	}
	if got := strings.Join(order, " "); got != "DescribeTable UpdateTable DescribeTable UpdateTable DescribeTable" {
		t.Errorf("the calls were %s", got)
	}
}

func TestAnIndexCannotChangeItsKeys(t *testing.T) {
	e := providertest.New(t)
	table := e.Create(Providers, tableType, onDemand(attributes("pk", "a")+`, "GlobalSecondaryIndexes": [`+global("first", "a")+`]`))
	e.Refused(table.Update(onDemand(attributes("pk", "b")+`, "GlobalSecondaryIndexes": [`+global("first", "b")+`]`)), fault.InvalidProperty)
}

func TestBillingSwitchesBothWays(t *testing.T) {
	e := providertest.New(t)
	table := e.Create(Providers, tableType, onDemand(attributes("pk")))
	const capacity = `"ProvisionedThroughput": {"ReadCapacityUnits": 1, "WriteCapacityUnits": 2}`
	e.Check(table.Update(`{` + keyed + `,` + attributes("pk") + `,` + capacity + `}`))
	table.Expect(`{"BillingMode": "PROVISIONED", ` + capacity + `}`)
	e.Check(table.Update(onDemand(attributes("pk"))))
	table.Expect(`{"BillingMode": "PAY_PER_REQUEST"}`)
}

func TestAProtectedTableIsDeletedOnlyOnRequest(t *testing.T) {
	e := providertest.New(t)
	table := e.Create(Providers, tableType, onDemand(attributes("pk")+`, "DeletionProtectionEnabled": true`))
	if table.Delete() == nil {
		t.Fatal("the protected table was deleted")
	}
	table.RemoveProtection = true
	e.Check(table.Delete())
	if _, err := table.Read(); !cloud.Missing(err) {
		t.Errorf("after the delete: got %v, want the table missing", err)
	}
}

func TestANewViewTypeTakesANewStream(t *testing.T) {
	e := providertest.New(t)
	streaming := func(view string) string {
		return onDemand(attributes("pk") + `, "StreamSpecification": {"StreamViewType": "` + view + `"}`)
	}
	table := e.Create(Providers, tableType, streaming("KEYS_ONLY"))
	e.Stub("UpdateTable", func(_ *env, in any) any {
		if *in.(*input).StreamSpecification.StreamEnabled { // moto never starts a second stream
			return &dynamodb.UpdateTableOutput{}
		}
		return nil
	})
	e.Check(table.Update(streaming("NEW_IMAGE")))
	e.Sent(e.Calls(), `UpdateTable {"StreamSpecification": {"StreamViewType": "NEW_IMAGE"}}`)
	table.Expect(`{"StreamSpecification": null}`)
}

func TestAHandleMeansTheSameStepWithAndWithoutResend(t *testing.T) {
	e := providertest.New(t)
	table := e.Create(Providers, tableType, onDemand(attributes("pk")))
	e.Stub("UpdateTable", &dynamodb.UpdateTableOutput{TableDescription: &types.TableDescription{TableStatus: types.TableStatusUpdating}})
	r := table.Request
	r.Previous, r.Resend = r.Properties, true
	r.Properties = e.Object(onDemand(attributes("pk") + `, "TableClass": "STANDARD_INFREQUENT_ACCESS", "Tags": [{"Key": "a", "Value": "b"}]`))
	begun, err := Providers[tableType].Update(e.Ctx, r)
	if err != nil || begun.Handle == "" {
		t.Fatalf("got %+v, %v; want a wait", begun, err)
	}
	r.Handle, r.Resend = begun.Handle, false
	_, err = e.Do(Providers[tableType].Update, r)
	e.Check(err)
	table.Expect(`{"Tags": [{"Key": "a", "Value": "b"}]}`)
}
