package alarms

import (
	"math"
	"net/http"
	"strings"

	"github.com/aws/smithy-go/encoding/cbor"

	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

// The Go SDK speaks CBOR to CloudWatch by default, and moto only JSON.

const protocolHeader = "Smithy-Protocol"

func speaksCBOR(r *wire.Request) bool { return r.Header.Get(protocolHeader) != "" }

// viaJSON has a call in CBOR served as one in JSON.
func viaJSON(r *wire.Request, serve wire.Handler) *wire.Response {
	body, err := cbor.Decode(r.Payload)
	if err != nil {
		return r.Fail(http.StatusBadRequest, "SerializationException", "the body is not CBOR: %v", err)
	}
	call := r.At(http.MethodPost, "/")
	call.Operation, call.Payload = r.Operation, wire.Marshal(fromCBOR(body))
	call.Header.Set("X-Amz-Target", "GraniteServiceVersion20100801."+r.Operation)
	call.Header.Set("Content-Type", "application/x-amz-json-1.0")
	answer := serve(call)
	return &wire.Response{
		Status: answer.Status, Body: cbor.Encode(toCBOR("", answer.Fields())),
		Header: http.Header{protocolHeader: r.Header[protocolHeader], "Content-Type": {"application/cbor"}},
	}
}

func fromCBOR(v cbor.Value) any {
	switch v := v.(type) {
	case cbor.Map:
		object := value.Object{}
		for name, member := range v {
			object[name] = fromCBOR(member)
		}
		return object
	case cbor.List:
		list := []any{}
		for _, item := range v {
			list = append(list, fromCBOR(item))
		}
		return list
	case *cbor.Tag: // a time, in seconds
		return fromCBOR(v.Value)
	case cbor.NegInt:
		return -float64(v)
	case cbor.String, cbor.Bool, cbor.Uint, cbor.Float32, cbor.Float64:
		return v
	}
	return nil
}

// toCBOR goes by a field's name to tell a time from a number.
func toCBOR(field string, v any) cbor.Value {
	const epochSeconds = 1
	switch v := v.(type) {
	case value.Object:
		object := cbor.Map{}
		for name, member := range v {
			object[name] = toCBOR(name, member)
		}
		return object
	case []any:
		list := cbor.List{}
		for _, item := range v {
			list = append(list, toCBOR(field, item))
		}
		return list
	case string:
		return cbor.String(v)
	case bool:
		return cbor.Bool(v)
	case float64:
		if strings.HasSuffix(field, "Timestamp") {
			return &cbor.Tag{ID: epochSeconds, Value: cbor.Float64(v)}
		}
		if v >= 0 && v <= math.MaxInt32 && v == math.Trunc(v) {
			return cbor.Uint(v)
		}
		return cbor.Float64(v)
	}
	return &cbor.Nil{}
}
