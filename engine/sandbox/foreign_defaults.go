package sandbox

import (
	"cmp"
	"encoding/json"
	"net/http"
	"path"
	"regexp"

	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// withAWSDefaults has another emulator than kumo hold what AWS fills in, where most apps would otherwise show drift there.
func withAWSDefaults(r *wire.Request, backend wire.Handler) *wire.Response {
	if r.Service == "ec2" && r.Operation == "CreateNatGateway" {
		fields := r.Fields()
		fields["ConnectivityType"] = cmp.Or(r.Field("ConnectivityType"), "public")
		r = r.As(r.Operation, fields)
	}
	isNewBucket := r.Service == "s3" && createsBucket.MatchString(r.Operation)
	if isNewBucket {
		r.Header.Set(ownershipHeader, cmp.Or(r.Header.Get(ownershipHeader), "BucketOwnerEnforced"))
	}
	answer := backend(r)
	lacksOperation := !answer.OK() && !json.Valid(answer.Body)
	switch {
	case isNewBucket && answer.OK():
		blockPublicAccess(r, backend)
	case r.Service == "lambda" && r.Method == http.MethodGet && lacksOperation:
		return cmp.Or(untouchedSetting(r), answer)
	case r.Service == "sns" && r.Operation == "GetDataProtectionPolicy" && answer.Status == http.StatusInternalServerError:
		return r.Result("")
	case answer.Status == http.StatusInternalServerError && unusedFeatures[r.Service+":"+r.Operation] != nil:
		return wire.Reply(unusedFeatures[r.Service+":"+r.Operation])
	}
	return answer
}

// unusedFeatures has AWS's answers, for a resource without the feature, to reads that moto lacks. A client would retry moto's 500.
var unusedFeatures = map[string]value.Object{
	"dynamodb:DescribeContributorInsights":         {"ContributorInsightsStatus": "DISABLED"},
	"dynamodb:DescribeKinesisStreamingDestination": {"KinesisDataStreamDestinations": []any{}},
	"logs:DescribeIndexPolicies":                   {"indexPolicies": []any{}},
	"logs:GetDataProtectionPolicy":                 {},
}

const ownershipHeader = "X-Amz-Object-Ownership"

var createsBucket = regexp.MustCompile(`^PUT /[^/?]+/?$`)

func blockPublicAccess(create *wire.Request, backend wire.Handler) {
	put := create.At(http.MethodPut, create.URL.Path)
	put.URL.RawQuery = "publicAccessBlock"
	put.Payload = []byte(wire.Nest("PublicAccessBlockConfiguration",
		wire.Tags("BlockPublicAcls", "true", "IgnorePublicAcls", "true", "BlockPublicPolicy", "true", "RestrictPublicBuckets", "true")))
	backend(put)
}

// untouchedSetting is Lambda's answer about a setting that nobody has made, or is nil.
func untouchedSetting(r *wire.Request) *wire.Response {
	switch path.Base(r.URL.Path) {
	case "recursion-config":
		return wire.Reply(value.Object{"RecursiveLoop": "Terminate"})
	case "runtime-management-config":
		return wire.Reply(value.Object{"UpdateRuntimeOn": "Auto"})
	case "provisioned-concurrency":
		return r.Fail(http.StatusNotFound, "ProvisionedConcurrencyConfigNotFoundException", "it has no provisioned concurrency")
	}
	return nil
}
