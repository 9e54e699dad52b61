package approval

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/policy"
	"github.com/stackrun/stackrun/engine/internal/retry"
	"github.com/stackrun/stackrun/engine/internal/store"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/events"
)

// Anyone who may approve can write any verdict to the lock table, so a verdict's name counts for nothing. A person with
// AWS credentials signs a GetCallerIdentity request that is bound to the verdict, and the pipeline sends that to STS.
// For a click, the Slack handler leaves a receipt in the state bucket, where approvers cannot write.

const (
	verdictHeader = "X-Stackrun-Verdict"
	identityQuery = "Action=GetCallerIdentity&Version=2011-06-15"
)

// coversVerdict accepts only a signature over the verdict's header, and so none that was made for another purpose.
var coversVerdict = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=[^\s,]+, ` +
	`SignedHeaders=content-length;host;x-amz-date;(x-amz-security-token;)?x-stackrun-verdict, Signature=[0-9a-f]{64}$`)

// fingerprint stands for a verdict on one run.
func fingerprint(run string, d events.Decision) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %d %t %q", run, d.Digest, d.Round, d.Approved, d.Reason)))
}

// sts is a client for the region of the state bucket, which both sides know.
func (g *Gate) sts() *sts.Client { return cloud.Client(g.inst.Store.Cloud, sts.NewFromConfig) }

// sign makes the caller's proof of a decision.
func (g *Gate) sign(ctx context.Context, run string, d events.Decision) (*store.Proof, error) {
	options := g.sts().Options()
	endpoint, err := options.EndpointResolverV2.ResolveEndpoint(ctx, sts.EndpointParameters{Region: &options.Region, Endpoint: options.BaseEndpoint})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint.URI.JoinPath("/").String(), strings.NewReader(identityQuery))
	if err != nil {
		return nil, err
	}
	request.Header.Set(verdictHeader, fingerprint(run, d))
	credentials, err := options.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, err
	}
	bodyHash := fmt.Sprintf("%x", sha256.Sum256([]byte(identityQuery)))
	err = v4.NewSigner().SignHTTP(ctx, credentials, request, bodyHash, "sts", options.Region, time.Now())
	return &store.Proof{
		Authorization: request.Header.Get("Authorization"), Date: request.Header.Get("X-Amz-Date"), Token: credentials.SessionToken,
	}, err
}

// signer asks STS who made a proof.
func (g *Gate) signer(ctx context.Context, run string, v store.Verdict) (string, error) {
	if !coversVerdict.MatchString(v.Proof.Authorization) {
		return "", unverified("its signature does not cover it")
	}
	headers := []func(*middleware.Stack) error{
		smithyhttp.SetHeaderValue("Authorization", v.Proof.Authorization),
		smithyhttp.SetHeaderValue("X-Amz-Date", v.Proof.Date),
		smithyhttp.SetHeaderValue(verdictHeader, fingerprint(run, v.Decision)),
	}
	if v.Proof.Token != "" {
		headers = append(headers, smithyhttp.SetHeaderValue("X-Amz-Security-Token", v.Proof.Token))
	}
	unsigned := func(o *sts.Options) { o.Credentials = nil }
	out, err := g.sts().GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{}, unsigned, sts.WithAPIOptions(headers...))
	switch {
	case retry.MayHelp(err):
		return "", err
	case err != nil:
		return "", unverified("STS answers " + cmp.Or(cloud.Code(err), err.Error()))
	}
	return aws.ToString(out.Arn), nil
}

func unverified(why string) error {
	return fault.New(fault.NotApproved, "Upload again, and answer in Slack or with this version's `stackrun approve`.",
		"nobody can tell who answered: %s", why)
}

func receiptKey(run string, d events.Decision) string {
	return store.RunKey(run, fmt.Sprintf("clicks/%x.json", sha256.Sum256([]byte(value.JSON(d)))))
}

// Verify gives a person's verdict on a run as a decision, with the name that AWS or Slack vouches for.
func (g *Gate) Verify(ctx context.Context, run *events.Run, v store.Verdict) (events.Decision, error) {
	decision := v.Decision
	if v.Proof == nil {
		receipt, err := g.inst.Store.Get(ctx, receiptKey(run.ID, decision))
		if err == nil && receipt.ETag == "" {
			err = unverified("it is not signed, and did not come from Slack")
		}
		return decision, err
	}
	caller, err := g.signer(ctx, run.ID, v)
	standing := slices.DeleteFunc(approversOf(run), func(approver string) bool { return !policy.NamesCaller(approver, caller) })
	decision.By, decision.As = caller, strings.Join(standing, " ")
	return decision, err
}

// approversOf lists everyone whom the rules of a run's plan name.
func approversOf(run *events.Run) []string {
	var all []string
	for _, reason := range policy.Outstanding(run.Gate, nil) {
		all = append(all, reason.Approvers...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
