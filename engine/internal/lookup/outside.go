package lookup

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/plan"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/template"
	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// readState bounds a role that a template names, since it is assumed before any approval.
const readState = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":["s3:GetObject","s3:ListBucket","s3:GetBucketLocation","kms:Decrypt"],"Resource":"*"}]}`

// foreignOutput reads an output that a template names with a role. The role that the CDK makes for this serves only
// CloudFormation, so the run's own way into that account comes first.
func (w *World) foreignOutput(id state.ID, o template.StackOutput) (plan.Found, error) {
	switch {
	case o.Account() == "":
		return plan.Found{}, fault.New(fault.InvalidTemplate, "Correct the template.", "RoleArn %q is not an ARN of a role", o.RoleARN)
	case trust.IsRole(o.RoleARN):
		return plan.Found{}, fault.New(fault.InvalidTemplate, "Name a role that is made for reading that stack.",
			"RoleArn %q is one of stackrun's own roles, which a template cannot use", o.RoleARN)
	}
	var outputs value.Object
	var err error
	if w.Elsewhere != nil {
		outputs, err = once(w, "elsewhere "+o.Account()+" "+id.String(), func() (value.Object, error) {
			return w.Elsewhere(plan.Placed{Account: o.Account(), ID: id})
		})
	}
	if unreached := outputs == nil && err == nil; unreached {
		if w.Leniency().AnyRole {
			return w.UnmanagedOutput(o)
		}
		outputs, err = w.outputsThroughRole(id, o)
	}
	switch found := outputs[o.Output]; {
	case err != nil:
		return plan.Found{}, err
	case found == nil:
		return plan.Found{}, plan.MissingOutput(o)
	case value.HasSecret(found):
		return plan.Found{}, fault.New(fault.CrossAccountSecret, "Share the secret itself, and refer to it by its ARN.",
			"the output %s.%s is secret, and cannot be read from another account", o.Stack, o.Output)
	default:
		return plan.Found{Value: found}, nil
	}
}

// outputsThroughRole reads the state that another account keeps in its default bucket. It gives nil if there is none.
func (w *World) outputsThroughRole(id state.ID, o template.StackOutput) (value.Object, error) {
	s, err := once(w, "foreign "+o.RoleARN+" "+id.String(), func() (s *state.Stack, err error) {
		bounded := func(a *stscreds.AssumeRoleOptions) {
			a.RoleSessionName, a.Policy = "stackrun-read-only", new(readState)
		}
		cfg := w.Cloud.Config.Copy()
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(cloud.Client(w.Cloud, sts.NewFromConfig), o.RoleARN, bounded))
		session := cloud.NewSession(cfg, o.Account())
		for _, bucket := range []string{"stackrun-state-", "cdkd-state-"} {
			var theirs *store.Store
			if theirs, err = store.Open(w.ctx, session, bucket+o.Account(), w.Store.Prefix); err == nil {
				if s, err = theirs.State(w.ctx, id); s != nil {
					break
				}
			}
		}
		return s, err
	})
	switch {
	case s != nil:
		return s.Outputs, nil
	case err != nil && !fault.Coded(err):
		return nil, fault.New(fault.OutputNotFound, "Check that the role may be assumed, and may read its account's state bucket.",
			"the state of %s cannot be read as %s: %v", o.Stack, o.RoleARN, err)
	}
	return nil, nil
}

// AZs implements plan.Outside. Like CloudFormation, it leaves out Local and Wavelength Zones.
func (w *World) AZs(region string) (plan.Found, error) {
	return once(w, "zones "+region, func() (plan.Found, error) {
		out, err := cloud.Client(w.Cloud.In(region), ec2.NewFromConfig).DescribeAvailabilityZones(w.ctx, &ec2.DescribeAvailabilityZonesInput{})
		if err != nil {
			return plan.Found{}, fault.New(fault.ZonesUnavailable, "Allow ec2:DescribeAvailabilityZones.", "the zones of %s cannot be listed: %v", region, err)
		}
		var names []string
		for _, zone := range out.AvailabilityZones {
			if kind := aws.ToString(zone.ZoneType); zone.State == types.AvailabilityZoneStateAvailable && (kind == "" || kind == "availability-zone") {
				names = append(names, aws.ToString(zone.ZoneName))
			}
		}
		zones := []any{}
		for _, name := range slices.Sorted(slices.Values(names)) {
			zones = append(zones, name)
		}
		return plan.Found{Value: zones}, nil
	})
}
