// Package control stands in for Cloud Control and the registry of types. It follows each
// type's schema. Where the type has an SDK provider, the resource is the one that the
// provider makes; otherwise it is a model kept here.
package control

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// Service is one account's Cloud Control. Set the fields before the first call.
type Service struct {
	Cloud     *cloud.Session // reaches the backend
	Providers map[string]resource.Provider
	// Lenient says that a type is served even if AWS cannot provision it.
	Lenient func(typ string) bool
	// Emulated says that the backend has databases, caches and volumes of its own.
	Emulated bool

	Store
	work     sync.Mutex // one call at a time
	requests sync.Map   // by region and request token, and by region and client token
}

type input struct {
	TypeName, Identifier, DesiredState, PatchDocument, ResourceModel, ClientToken, RequestToken string
}

// progress is a ProgressEvent.
type progress struct {
	TypeName, RequestToken, Operation, OperationStatus string
	Identifier, ErrorCode, StatusMessage               string `json:",omitempty"`
	EventTime                                          int64
}

// request is an operation. It is done by the time its first answer says that it is in
// progress, and the first poll tells how it ended.
type request struct {
	input
	outcome progress
}

// refusal is an error of the call itself; a failure is the end of an accepted operation.
type (
	refusal struct{ code, message string }
	failure struct{ code, message string }
)

func (r refusal) Error() string { return r.message }
func (f failure) Error() string { return f.message }

func refuse(code, format string, args ...any) error {
	return refusal{code, fmt.Sprintf(format, args...)}
}

// Serve answers a call to Cloud Control.
func (s *Service) Serve(r *wire.Request) *wire.Response {
	var in input
	if err := value.Decode(r.Payload, &in); err != nil {
		return r.Fail(http.StatusBadRequest, "SerializationException", "%v", err)
	}
	out, err := s.dispatch(r, in)
	if err == nil {
		return wire.Reply(out)
	}
	refused, ok := errors.AsType[refusal](err)
	if code := errorCode(err); !ok {
		refused = refusal{cmp.Or(map[string]string{"NotFound": "ResourceNotFoundException"}[code], "GeneralServiceException"), err.Error()}
	}
	return r.Fail(http.StatusBadRequest, refused.code, "%s", refused.message)
}

func (s *Service) dispatch(r *wire.Request, in input) (value.Object, error) {
	if r.Operation == "GetResourceRequestStatus" {
		if known, ok := s.requests.Load(r.Region + " request " + in.RequestToken); ok {
			return value.Object{"ProgressEvent": known.(*request).outcome}, nil
		}
		return nil, refuse("RequestTokenNotFoundException", "Request with token %s was not found", in.RequestToken)
	}
	if !slices.Contains([]string{"CreateResource", "UpdateResource", "DeleteResource", "GetResource", "ListResources"}, r.Operation) {
		return nil, refuse("UnsupportedOperation", "the sandbox does not serve Cloud Control's %s", r.Operation)
	}
	t := catalog.Lookup(in.TypeName)
	switch {
	case t.Schema() == nil:
		return nil, refuse("TypeNotFoundException", "The type '%s' cannot be found.", in.TypeName)
	case !t.CloudControl && !s.Lenient(t.Name):
		return nil, refuse("UnsupportedActionException", "Resource type %s does not support this action", t.Name)
	}
	s.work.Lock()
	defer s.work.Unlock()
	h := &handler{ctx: r.Context(), Type: t, store: &s.Store, cloud: s.Cloud.In(r.Region), provider: s.Providers[t.Name]}
	switch r.Operation {
	case "GetResource":
		live, err := h.read(h.identifier(in.Identifier))
		if err != nil {
			return nil, err
		}
		return value.Object{"TypeName": t.Name, "ResourceDescription": h.describe(live)}, nil
	case "ListResources":
		descriptions, err := h.list(in.ResourceModel)
		return value.Object{"TypeName": t.Name, "ResourceDescriptions": descriptions}, err
	}
	event, err := s.start(r, h, in)
	return value.Object{"ProgressEvent": event}, err
}

var clientToken = regexp.MustCompile(`^[-A-Za-z0-9+/=]{0,128}$`)

func (s *Service) start(r *wire.Request, h *handler, in input) (progress, error) {
	if !clientToken.MatchString(in.ClientToken) {
		return progress{}, refuse("ValidationException", "Value at 'clientToken' failed to satisfy its constraint")
	}
	if earlier, ok := s.requests.Load(r.Region + " client " + in.ClientToken); ok && in.ClientToken != "" {
		if earlier.(*request).input != in {
			return progress{}, refuse("ClientTokenConflictException", "The client token %s was used for another request", in.ClientToken)
		}
		return earlier.(*request).outcome, nil
	}
	event := progress{TypeName: h.Name, RequestToken: uuid.NewString(), OperationStatus: "IN_PROGRESS", Identifier: h.identifier(in.Identifier), EventTime: time.Now().Unix()}
	var err error
	switch r.Operation {
	case "CreateResource":
		event.Operation = "CREATE"
		event.Identifier, err = h.create(in.DesiredState)
	case "UpdateResource":
		event.Operation, err = "UPDATE", h.update(event.Identifier, in.PatchDocument)
	default:
		event.Operation, err = "DELETE", h.remove(event.Identifier)
	}
	if _, refused := errors.AsType[refusal](err); refused {
		return event, err
	}
	done := &request{input: in, outcome: event}
	if done.outcome.OperationStatus = "SUCCESS"; err != nil {
		done.outcome.OperationStatus, done.outcome.ErrorCode, done.outcome.StatusMessage = "FAILED", errorCode(err), err.Error()
	}
	s.requests.Store(r.Region+" request "+event.RequestToken, done)
	s.requests.Store(r.Region+" client "+in.ClientToken, done)
	return event, nil
}

var errorCodes = map[cloud.Class]string{
	cloud.NotFound: "NotFound", cloud.Exists: "AlreadyExists", cloud.Transient: "ResourceConflict",
	cloud.Ambiguous: "ServiceInternalError", cloud.Denied: "AccessDenied",
}

func errorCode(err error) string {
	if f, ok := errors.AsType[failure](err); ok {
		return f.code
	}
	if fault.Is(err, fault.ResourceUpdateNotSupported) {
		return "NotUpdatable"
	}
	return cmp.Or(errorCodes[cloud.Classify(err)], "InvalidRequest")
}

// DescribeType answers CloudFormation's call of that name from the bundled schemas.
func DescribeType(r *wire.Request) *wire.Response {
	t := catalog.Lookup(r.Field("TypeName"))
	if t.Schema() == nil {
		return r.Fail(http.StatusNotFound, "TypeNotFoundException", "The type '%s' cannot be found.", r.Field("TypeName"))
	}
	provisioning := "NON_PROVISIONABLE"
	if t.CloudControl {
		provisioning = "FULLY_MUTABLE"
	}
	return r.Result(wire.Tags("Type", "RESOURCE", "TypeName", t.Name, "Schema", string(t.Schema()),
		"ProvisioningType", provisioning, "Visibility", "PUBLIC", "DeprecatedStatus", "LIVE"))
}
