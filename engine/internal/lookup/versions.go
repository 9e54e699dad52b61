package lookup

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// parameterVersion adds the time to a parameter's number, which starts at 1 again if it is deleted and put anew.
func parameterVersion(p types.Parameter) string {
	if p.Version == 0 {
		return ""
	}
	version := strconv.FormatInt(p.Version, 10)
	if p.LastModifiedDate != nil {
		version += "@" + p.LastModifiedDate.UTC().Format(time.RFC3339)
	}
	return version
}

// SecretVersion implements plan.Facts. It fetches no value. ref.Text is only for a warning.
func (w *World) SecretVersion(region string, ref value.Reference) plan.SecretVersion {
	session := w.Cloud.In(cmp.Or(ref.Region, region))
	stages, _ := once(w, strings.Join([]string{"versions", session.Region, ref.Service, ref.ID, ref.Version}, " "), func() (secretStages, error) {
		stages, err := w.stages(session, ref)
		if err != nil && !w.Simulated() { // no error is returned, so that the question is not asked again
			w.warn(fault.New(fault.SecretUnchecked, "Check that it exists, and allow secretsmanager:DescribeSecret or ssm:GetParameter.",
				"AWS did not say whether %s has rotated (%s)", secretName(ref), cmp.Or(cloud.Code(err), "no answer")))
		}
		return stages, nil
	})
	current, pending := stages[currentStage], stages[pendingStage]
	return plan.SecretVersion{ID: stages[cmp.Or(ref.Stage, currentStage)], Rotating: ref.Stage != pendingStage && pending != "" && pending != current}
}

func secretName(ref value.Reference) string {
	if ref.Text == value.Mask {
		return "a secret"
	}
	return "the secret " + ref.ID
}

// secretStages has the version of each stage. A parameter has only the current one.
type secretStages map[string]string

const (
	currentStage = "AWSCURRENT"
	pendingStage = "AWSPENDING"
)

func (w *World) stages(session *cloud.Session, ref value.Reference) (secretStages, error) {
	if ref.Service != value.SecretsManager {
		p, err := w.parameter(session, parameterSelector(ref), false)
		return secretStages{currentStage: parameterVersion(p)}, err
	}
	out, err := cloud.Client(session, secretsmanager.NewFromConfig).DescribeSecret(w.ctx, &secretsmanager.DescribeSecretInput{SecretId: &ref.ID})
	if err != nil {
		return nil, err
	}
	stages := secretStages{}
	for version, names := range out.VersionIdsToStages {
		for _, name := range names {
			stages[name] = version
		}
	}
	return stages, nil
}

// CurrentVersions fetches the secrets that a record's properties read, and gives their versions.
// One that cannot be fetched has none: the call that needs it reports that.
func (w *World) CurrentVersions(region string, r *state.Record) state.SecretVersions {
	var all state.SecretVersions
	for key, v := range value.Without(r.Properties, r.Own.Withheld...) {
		refs := value.References(v)
		versions := make([]string, len(refs))
		for i, ref := range refs {
			if secret, err := w.fetch(region, ref); err == nil {
				versions[i] = secret.version
			}
		}
		if slices.ContainsFunc(versions, func(version string) bool { return version != "" }) {
			if all == nil {
				all = state.SecretVersions{}
			}
			all[key] = versions
		}
	}
	return all
}

// secretAt gives a reference's value in one version, and reports whether that is still to be had.
func (w *World) secretAt(region string, ref value.Reference, version string) (string, bool) {
	if version == "" {
		return "", false
	}
	secret, err := w.fetch(region, ref) // a policy may allow only the stage that the reference names
	if err == nil && secret.version != version {
		var pinned value.Reference
		if pinned, err = value.ParseReference(ref.At(version)); err == nil {
			secret, err = w.fetch(region, pinned)
		}
	}
	if err != nil || secret.version != version {
		return "", false
	}
	text, err := field(ref, secret.text)
	return text, err == nil
}

// revealer fetches each secret in the version that is given for its reference, or else in the current one.
func (w *World) revealer(region string, versions map[string]string) *value.Revealer {
	return &value.Revealer{Fetch: func(ref value.Reference) (string, error) {
		if text, ok := w.secretAt(region, ref, versions[ref.Text]); ok {
			return text, nil
		}
		return w.Secret(region, ref)
	}}
}

// AsSent is a property with its secrets as they were in the given versions, hidden. One that is no longer to be had is a mask.
func (w *World) AsSent(region string, property any, versions map[string]string) any {
	return value.Map(property, func(leaf any) any {
		if len(value.References(leaf)) == 0 {
			return leaf
		}
		secrets := &value.Revealer{Fetch: func(ref value.Reference) (string, error) {
			if text, ok := w.secretAt(region, ref, versions[ref.Text]); ok {
				return text, nil
			} else if ref.Pinned() {
				return w.Secret(region, ref)
			}
			return value.Mask, nil
		}}
		revealed, _ := secrets.Reveal(value.Object{"": leaf})
		return value.Hide(revealed[""])
	})
}
