package secretsmanager

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

type (
	env  = providertest.Env
	prop = providertest.Prop
	wire = providertest.Wire
)

const secretType = "AWS::SecretsManager::Secret"

func TestConformance(t *testing.T) {
	providertest.RunWithReverts(t, Providers,
		providertest.Case{
			Type: secretType, Named: true, Calls: 1, Base: `{"Name": "app/${name}"}`, Attributes: `{"Id": "${id}"}`,
			Deleted: `DeleteSecret {"ForceDeleteWithoutRecovery": true}`,
			Props: []prop{
				prop{Name: "SecretString", A: `"a"`, B: `"b"`, Required: true}.Sent("CreateSecret", "PutSecretValue"),
				prop{Name: "Description", A: `"a"`, B: `"b"`, Default: `""`}.ResetBy("UpdateSecret"),
				{Name: "KmsKeyId", A: `"alias/a"`, B: `"alias/b"`},
				{Name: "ReplicaRegions", A: `[{"Region": "eu-west-1"}]`, B: `[{"Region": "us-west-2"}]`},
				prop{Name: "Type", A: `"a"`, B: `"b"`, Default: `""`}.Sent("CreateSecret", "UpdateSecret"),
				providertest.Tags,
			},
		},
		providertest.Case{
			Type: secretType, Variant: "generated", Named: true, Calls: 2, Base: `{"Name": "${name}"}`,
			Props: []prop{{Name: "GenerateSecretString", A: `{"PasswordLength": 12, "ExcludePunctuation": true}`, B: `{"PasswordLength": "20"}`, Required: true, Wire: &wire{
				A: `GetRandomPassword {"PasswordLength": 12, "ExcludePunctuation": true}`, B: `GetRandomPassword {"PasswordLength": 20}`,
			}}},
		},
	)
}

func stored(e *env, id string) string {
	out, err := cloud.Client(e.Cloud, secretsmanager.NewFromConfig).GetSecretValue(e.Ctx, &secretsmanager.GetSecretValueInput{SecretId: &id})
	e.Check(err)
	return *out.SecretString
}

func TestAGeneratedPasswordLastsUntilItsRecipeChanges(t *testing.T) {
	e := providertest.New(t)
	props := func(description, length string) string {
		return `{"Name": "${name}", "Description": "` + description + `",
			"GenerateSecretString": {"SecretStringTemplate": "{\"user\": \"app\"}", "GenerateStringKey": "password", "PasswordLength": ` + length + `}}`
	}
	s := e.Create(Providers, secretType, props("a", "12"))
	first := stored(e, s.ID)
	var fields struct{ User, Password string }
	if e.Check(json.Unmarshal([]byte(first), &fields)); fields.User != "app" || len(fields.Password) != 12 {
		t.Fatalf("the secret is %s", first)
	}
	e.Check(s.Update(props("b", `"12"`)))
	e.Check(s.Resend())
	if stored(e, s.ID) != first {
		t.Error("the password changed though its recipe did not")
	}
	e.Check(s.Update(props("b", "16")))
	if e.Check(json.Unmarshal([]byte(stored(e, s.ID)), &fields)); len(fields.Password) != 16 {
		t.Errorf("the new password has %d characters", len(fields.Password))
	}
}

func TestABadTemplateIsRefusedWithoutBeingQuoted(t *testing.T) {
	e := providertest.New(t)
	_, err := e.Do(Providers[secretType].Create, e.Request(secretType, `{"Name": "${name}", "GenerateSecretString": {"SecretStringTemplate": "{hunter2", "GenerateStringKey": "p"}}`))
	if e.Refused(err, fault.InvalidProperty); strings.Contains(fmt.Sprint(err), "hunter2") {
		t.Errorf("the error quotes the secret: %v", err)
	}
}
