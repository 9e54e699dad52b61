package cloud

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

func answer(status int, code, message string) error {
	return &smithy.OperationError{Err: &smithyhttp.ResponseError{
		Response: &smithyhttp.Response{Response: &http.Response{StatusCode: status}},
		Err:      &smithy.GenericAPIError{Code: code, Message: message},
	}}
}

func TestErrorsAreClassifiedByCode(t *testing.T) {
	// D60, D62
	for want, codes := range map[Class][]string{
		NotFound: {
			"ResourceNotFoundException", "NoSuchEntity", "InvalidVpcID.NotFound", "ParameterNotFound", "QueueDoesNotExist",
			"AWS.SimpleQueueService.NonExistentQueue", "RepositoryDoesNotExistException", "WAFNonexistentItemException",
		},
		Exists: {"EntityAlreadyExists", "InvalidGroup.Duplicate", "BucketAlreadyOwnedByYou", "AWS.SimpleQueueService.QueueDeletedRecently"},
		Transient: {
			"Throttling", "TooManyRequestsException", "RequestLimitExceeded", "DependencyViolation", "ResourceInUseException",
			"InvalidGroup.InUse", "CachePolicyInUse", "ConcurrentModificationException", "ConcurrentUpdateException", "ResourceConflictException",
		},
		Denied:   {"AccessDenied", "UnauthorizedOperation", "Forbidden"},
		Terminal: {"ValidationException", "BucketNotEmpty", "InvalidConcurrentExecutions", "KMSNotFoundException", "KMS.NotFoundException", "TypeNotFoundException"},
	} {
		for _, code := range codes {
			if got := Classify(answer(400, code, "no")); got != want {
				t.Errorf("%s: got class %d, want %d", code, got, want)
			}
		}
	}
}

func TestStatusAndMessageOutrankTheCode(t *testing.T) {
	// D60 to D63
	for _, c := range []struct {
		err  error
		want Class
	}{
		{answer(429, "Unheard", ""), Transient},
		{answer(503, "SlowDown", ""), Transient},
		{answer(500, "ResourceNotFoundException", "already exists"), Ambiguous},
		{answer(502, "", ""), Ambiguous},
		{answer(501, "NotImplemented", ""), Terminal},
		{answer(400, "InvalidParameterValueException", "The role defined for the function cannot be assumed by Lambda."), Propagating},
		{answer(400, "MalformedPolicyDocument", "Invalid principal in policy"), Propagating},
		{answer(400, "InvalidParameterValue", "Invalid IAM Instance Profile name"), Propagating},
		{answer(403, "AccessDenied", "User is not authorized to perform: kms:Decrypt"), Denied},
		{answer(400, "InvalidParameterValueException", "Your request has been throttled by EC2, please retry"), Transient},
		{answer(409, "ResourceConflictException", "Function already exist: f"), Exists},
		{answer(400, "InvalidRequestException", "a secret with this name is already scheduled for deletion"), Exists},
		{fmt.Errorf("creating: %w", fault.New("REFUSED", "", "the name already exists and cannot be assumed")), Terminal},
		{errors.New("already exists"), Terminal},
		{context.DeadlineExceeded, Ambiguous},
	} {
		if got := Classify(c.err); got != c.want {
			t.Errorf("%v: got class %d, want %d", c.err, got, c.want)
		}
	}
}

func TestTheSDKsOwnErrorsAreClassified(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path { // the bucket is in the path, as a custom endpoint needs
		case "/gone":
			w.WriteHeader(http.StatusNotFound)
			_, _ = io.WriteString(w, "<Error><Code>NoSuchBucket</Code></Error>")
		case "/proxy":
			w.WriteHeader(http.StatusBadGateway)
			_, _ = io.WriteString(w, "<html>Bad gateway")
		case "/dropped":
			panic(http.ErrAbortHandler)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	s := NewSession(aws.Config{
		Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{},
		Retryer: func() aws.Retryer { return aws.NopRetryer{} },
	}, "111111111111")
	for bucket, want := range map[string]Class{"gone": NotFound, "proxy": Ambiguous, "dropped": Ambiguous, "theirs": Denied} {
		_, err := s.S3().DeleteBucket(t.Context(), &s3.DeleteBucketInput{Bucket: &bucket})
		if got := Classify(err); got != want || (IgnoreMissing(err) == nil) != (want == NotFound) {
			t.Errorf("%s: %v has class %d, want %d", bucket, err, got, want)
		}
	}
}

func TestASessionSharesItsClientsPerRegion(t *testing.T) {
	home := NewSession(aws.Config{Region: "cn-north-1"}, "111111111111")
	away := home.In("cn-northwest-1")
	if home.In("") != home || away.In("cn-north-1") != home || home.In("cn-northwest-1").S3() != away.S3() {
		t.Error("a region's session or client was built twice")
	}
	if got := away.S3().Options(); got.Region != "cn-northwest-1" || got.UsePathStyle {
		t.Errorf("region %s, path style %v", got.Region, got.UsePathStyle)
	}
	if got := away.ARN("sqs", "q") + " " + away.URLSuffix; got != "arn:aws-cn:sqs:cn-northwest-1:111111111111:q amazonaws.com.cn" {
		t.Errorf("got %s", got)
	}
}
