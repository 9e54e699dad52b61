package lookup

import (
	"cmp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/value"
)

func unresolved(ref value.Reference, format string, args ...any) error {
	return fault.New(fault.SecretUnresolved, "Check that it exists, and that the deploy role may read it.", "%s "+format, append([]any{ref.Text}, args...)...)
}

func (a onAWS) Secret(region string, ref value.Reference) (string, error) {
	secret, err := a.world.fetch(region, ref)
	if err != nil {
		return "", unresolved(ref, "cannot be fetched: %s", fault.List(err, "")[0].Message)
	}
	return field(ref, secret.text)
}

// fetched is one version of a whole secret.
type fetched struct{ text, version string }

func (w *World) fetch(region string, ref value.Reference) (fetched, error) {
	session := w.Cloud.In(cmp.Or(ref.Region, region))
	key := strings.Join([]string{"secret", w.epoch(), session.Region, ref.Service, ref.ID, ref.Stage, ref.Version}, " ")
	return once(w, key, func() (fetched, error) {
		if ref.Service != value.SecretsManager {
			p, err := w.parameter(session, parameterSelector(ref), true)
			return fetched{aws.ToString(p.Value), parameterVersion(p)}, err
		}
		in := &secretsmanager.GetSecretValueInput{SecretId: &ref.ID}
		if ref.Stage != "" {
			in.VersionStage = &ref.Stage
		}
		if ref.Version != "" {
			in.VersionId = &ref.Version
		}
		out, err := cloud.Client(session, secretsmanager.NewFromConfig).GetSecretValue(w.ctx, in)
		if err != nil {
			return fetched{}, err
		} else if out.SecretString == nil {
			return fetched{}, fault.New("", "", "it is binary")
		}
		return fetched{*out.SecretString, aws.ToString(out.VersionId)}, nil
	})
}

func parameterSelector(ref value.Reference) string {
	return strings.TrimSuffix(ref.ID+":"+ref.Version, ":")
}

// field is the part of a secret that a reference names.
func field(ref value.Reference, secret string) (string, error) {
	if ref.JSONKey == "" {
		return secret, nil
	}
	var fields value.Object
	_ = value.Decode([]byte(secret), &fields) // the parser's message could quote the secret
	v, has := fields[ref.JSONKey]
	if !has {
		return "", unresolved(ref, "names a key that the secret's JSON does not have")
	}
	if text, ok := value.Text(v); ok {
		return text, nil
	}
	return value.JSON(v), nil
}

// Resolves implements plan.Facts.
func (w *World) Resolves(region string, ref value.Reference) error {
	_, err := w.Secret(region, ref)
	return err
}

func (w *World) parameter(session *cloud.Session, name string, decrypt bool) (types.Parameter, error) {
	out, err := cloud.Client(session, ssm.NewFromConfig).GetParameter(w.ctx, &ssm.GetParameterInput{Name: &name, WithDecryption: &decrypt})
	if err != nil || out.Parameter == nil {
		return types.Parameter{}, err
	}
	return *out.Parameter, nil
}

// SSM is not remembered, as a step may publish the parameter.
func (a onAWS) SSM(region, name string) (plan.Found, error) {
	if parsed, err := arn.Parse(name); err == nil && value.IsRegion(parsed.Region) {
		region = parsed.Region
	}
	p, err := a.world.parameter(a.world.Cloud.In(region), name, false)
	switch {
	case err != nil:
		return plan.Found{}, fault.New(fault.SSMParameterUnresolved, "Check that it exists, and that the deploy role may read it.", "the SSM parameter %q cannot be read in %s: %v", name, region, err)
	case p.Type == types.ParameterTypeSecureString:
		return plan.Found{Secure: true}, nil
	}
	return plan.Found{Value: aws.ToString(p.Value)}, nil
}
