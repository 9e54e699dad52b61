package cloud

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/stackrun/stackrun/engine/internal/fault"
)

// Class is what an error from AWS means for the caller.
type Class int

// The classes of error.
const (
	Terminal    Class = iota // a retry would fail the same way
	NotFound                 // the thing addressed does not exist
	Exists                   // the name is taken, or not yet free after a delete
	Transient                // throttled, or the resource is busy; nothing was done
	Propagating              // AWS says that it cannot use a role or policy, which may be too new
	Ambiguous                // a 5xx or a lost answer: the call may have taken effect
	Denied
)

// byCode holds the codes that byCodePart does not cover.
var byCode = map[string]Class{
	"AWS.SimpleQueueService.QueueDeletedRecently": Exists,
	"QueueDeletedRecently":                        Exists,
	"QueueNameExists":                             Exists,
	"BucketAlreadyOwnedByYou":                     Exists,
	"ResourceExistsException":                     Exists,
	"StateMachineDeleting":                        Exists,
	"DeleteConflict":                              Transient,
	"DependencyViolation":                         Transient,
	"ResourceConflict":                            Transient,
	"ResourceConflictException":                   Transient,
	"ResourceLockedException":                     Transient,
	"OperationTimeoutException":                   Ambiguous,
	"ResourceNotReadyException":                   Transient,
	"ConflictException":                           Transient,
	"OperationAborted":                            Transient,
	"OperationAbortedException":                   Transient,
	"ContinuousBackupsUnavailableException":       Transient,
	"TooManyUpdates":                              Transient,
	"NetworkFailure":                              Transient,
	"ServiceInternalError":                        Transient,
	"AccessDenied":                                Denied,
	"AccessDeniedException":                       Denied,
	"UnauthorizedOperation":                       Denied,
	"Forbidden":                                   Denied,
	"AuthorizationError":                          Denied,
}

// phraseRules gives a text the class of the first rule that has a phrase within it.
type phraseRules []struct {
	class   Class
	phrases []string
}

func (rules phraseRules) match(text string) Class {
	for _, rule := range rules {
		if slices.ContainsFunc(rule.phrases, func(phrase string) bool { return strings.Contains(text, phrase) }) {
			return rule.class
		}
	}
	return Terminal
}

// byCodePart holds the conventions by which services name their errors.
var byCodePart = phraseRules{
	// What is missing is the resource's key or its type, so the resource may well exist.
	{Terminal, []string{"kmsnotfound", "kms.notfound", "typenotfound"}},
	{NotFound, []string{"notfound", "nosuch", "doesnotexist", "nonexistent"}},
	{Exists, []string{"alreadyexists", "duplicate"}},
	{Transient, []string{"inuse", "concurrentmodification", "concurrentoperation", "concurrentupdate", "concurrentaccess"}},
}

// byMessage is for the causes that AWS gives no code of their own. It outranks the codes.
var byMessage = phraseRules{
	{Propagating, []string{
		"authorized to assume", "not authorized to access the log destination", "principalnotfound",
		"could not deliver test message", "could not execute the lambda function", "kms key does not exist or is not allowed",
		"cannot be assumed", "unable to assume", "execution role", "trust policy",
		"invalid principal", "invalid iam instance profile", "invalid value for the parameter policy", "cannot access stream",
	}},
	{Exists, []string{"already exist", "scheduled for deletion", "seconds after deleting a queue"}},
	{Denied, []string{"not authorized to perform"}},
}

// Classify says what an error means. stackrun's own refusals are terminal whatever they say.
func Classify(err error) Class {
	var api smithy.APIError
	status := Status(err)
	switch {
	case err == nil || fault.Coded(err):
		return Terminal
	case !errors.As(err, &api):
		var send *smithyhttp.RequestSendError
		if errors.As(err, &send) || status != 0 || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
			return Ambiguous
		}
		return Terminal
	case Throttled(err):
		return Transient
	case status >= http.StatusInternalServerError && status != http.StatusNotImplemented:
		return Ambiguous
	}
	if class := byMessage.match(strings.ToLower(api.ErrorMessage())); class != Terminal {
		return class
	}
	code := api.ErrorCode()
	if class, ok := byCode[code]; ok {
		return class
	}
	return byCodePart.match(strings.ToLower(code))
}

// Throttled reports whether AWS turned a call away for its rate.
func Throttled(err error) bool {
	_, listed := retry.DefaultThrottleErrorCodes[Code(err)]
	// Lambda passes on EC2's throttle as an invalid parameter.
	return listed || Status(err) == http.StatusTooManyRequests || says(err, "throttled by ec2")
}

// NameHeld reports whether AWS refused a name because its last resource was deleted a moment ago.
func NameHeld(err error) bool {
	code := Code(err)
	return strings.HasSuffix(code, "QueueDeletedRecently") || code == "StateMachineDeleting" ||
		says(err, "scheduled for deletion") || says(err, "seconds after deleting a queue") || says(err, "being deleted")
}

// says reports whether AWS's message has a phrase, which is in lower case.
func says(err error, phrase string) bool {
	var api smithy.APIError
	return errors.As(err, &api) && strings.Contains(strings.ToLower(api.ErrorMessage()), phrase)
}

// Code is AWS's error code, or "".
func Code(err error) string {
	var api smithy.APIError
	if errors.As(err, &api) {
		return api.ErrorCode()
	}
	return ""
}

// Status is the HTTP status behind an error, or 0.
func Status(err error) int {
	var response interface{ HTTPStatusCode() int }
	if errors.As(err, &response) {
		return response.HTTPStatusCode()
	}
	return 0
}

// Missing reports whether err says that the thing addressed does not exist.
func Missing(err error) bool { return Classify(err) == NotFound }

// IgnoreMissing is for removing what may be gone already.
func IgnoreMissing(err error) error {
	if Missing(err) {
		return nil
	}
	return err
}
