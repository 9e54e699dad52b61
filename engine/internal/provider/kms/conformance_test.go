package kms

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/kms"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/provider/providertest"
)

type (
	env  = providertest.Env
	prop = providertest.Prop
)

const keyType = "AWS::KMS::Key"

func TestConformance(t *testing.T) {
	providertest.RunWithReverts(t, Providers,
		providertest.Case{
			Type: keyType, Calls: 1, Base: `{"PendingWindowInDays": 7}`, Unread: []string{"PendingWindowInDays"},
			Attributes: `{"Arn": "arn:aws:kms:${region}:${account}:key/${id}", "KeyId": "${id}"}`, Deleted: `ScheduleKeyDeletion {"PendingWindowInDays": 7}`,
			Props: []prop{
				{Name: "Description", A: `"a"`, B: `"b"`},
				{Name: "Enabled", A: `false`, B: `true`, Default: `true`},
				{Name: "EnableKeyRotation", A: `true`, B: `false`, Default: `false`},
				{Name: "KeyPolicy", A: providertest.Policy("kms:*"), B: providertest.Policy("*:*"), Default: `{"Id": "key-default-1"}`},
				prop{Name: "BypassPolicyLockoutSafetyCheck", A: `true`}.Sent("CreateKey", ""),
				providertest.Tags,
			},
		},
		providertest.Case{
			Type: keyType, Variant: "rotating", Base: `{"EnableKeyRotation": true}`,
			Props: []prop{prop{Name: "RotationPeriodInDays", A: `90`, B: `180`, Default: `365`}.Sent("EnableKeyRotation", "EnableKeyRotation")},
		},
		providertest.Case{Type: keyType, Variant: "signing", Base: `{"KeySpec": "ECC_NIST_P256", "KeyUsage": "SIGN_VERIFY", "MultiRegion": true, "Origin": "AWS_KMS"}`},
		providertest.Case{
			Type: "AWS::KMS::Alias", Named: true, Calls: 1, Base: `{"AliasName": "alias/${name}"}`, ID: "alias/${name}",
			Stubs: map[string]any{"UpdateAlias": func(e *env, input any) any { // moto's deletes the alias and then crashes
				api, in := kms.NewFromConfig(e.Direct()), input.(*kms.UpdateAliasInput)
				e.Check(kit.Err(api.DeleteAlias(e.Ctx, &kms.DeleteAliasInput{AliasName: in.AliasName})))
				return providertest.Answer(&kms.UpdateAliasOutput{}, kit.Err(api.CreateAlias(e.Ctx, &kms.CreateAliasInput{AliasName: in.AliasName, TargetKeyId: in.TargetKeyId})))
			}},
			Setup: func(e *env) {
				e.Set("a", e.Create(Providers, keyType, `{}`).Attributes["Arn"])
				e.Set("b", e.Create(Providers, keyType, `{}`).ID)
			},
			Props: []prop{{Name: "TargetKeyId", A: `"${b}"`, B: `"${a}"`, Required: true}},
		},
	)
}

func TestAKeyKeepsItsMaterial(t *testing.T) {
	e := providertest.New(t)
	k := e.Create(Providers, keyType, `{}`)
	e.Check(k.Update(`{"KeySpec": "SYMMETRIC_DEFAULT"}`))
	e.Refused(k.Update(`{"KeySpec": "RSA_2048"}`), fault.ResourceUpdateNotSupported)
}
