// Package wire reads and answers AWS calls as they travel over HTTP.
package wire

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The default account and region of every sandbox.
const (
	Account = "123456789012"
	Region  = "us-east-1"
)

// Protocol is how a service encodes its calls.
type Protocol int

// The protocols. S3's differs from other REST services' in its XML errors.
const (
	REST Protocol = iota
	JSON
	Query
)

// Request is a call whose body has been read.
type Request struct {
	*http.Request
	Service   string // the signing name; an unsigned call is S3's
	Region    string
	AccessKey string
	Operation string // for REST, the method, the path and any subresource
	Protocol  Protocol
	Payload   []byte
	Values    url.Values // the parameters of a Query call
}

var credential = regexp.MustCompile(`([^\s=/]+)/\d{8}/([^/]+)/([^/]+)/aws4_request`)

// Read parses a call, undoing the streaming encodings of S3 clients.
func Read(r *http.Request) (*Request, error) {
	query := r.URL.Query()
	call := &Request{Request: r.Clone(r.Context()), Service: "s3", Region: Region, AccessKey: query.Get("AWSAccessKeyId")}
	if m := credential.FindStringSubmatch(cmp.Or(r.Header.Get("Authorization"), query.Get("X-Amz-Credential"))); m != nil {
		call.AccessKey, call.Region, call.Service = m[1], m[2], m[3]
	}
	if err := call.readBody(); err != nil {
		return nil, err
	}
	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	target := r.Header.Get("X-Amz-Target")
	switch {
	case target != "":
		call.Protocol, call.Operation = JSON, target[strings.LastIndex(target, ".")+1:]
	case r.Header.Get("Smithy-Protocol") != "":
		call.Protocol, call.Operation = JSON, r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]
	case kind == "application/x-www-form-urlencoded" && r.URL.Path == "/":
		values, err := url.ParseQuery(string(call.Payload))
		if err != nil {
			return nil, err
		}
		call.Protocol, call.Operation, call.Values = Query, values.Get("Action"), values
	default:
		call.Operation = r.Method + " " + r.URL.Path
		if sub := call.Subresource(); sub != "" {
			call.Operation += "?" + sub
		}
	}
	return call, nil
}

func (r *Request) readBody() (err error) {
	var body io.Reader = cmp.Or[io.ReadCloser](r.Body, http.NoBody)
	if strings.HasPrefix(r.Header.Get("X-Amz-Content-Sha256"), "STREAMING-") {
		body = httputil.NewChunkedReader(body)
		encoding := strings.Trim(strings.Replace(r.Header.Get("Content-Encoding"), "aws-chunked", "", 1), ", ")
		for _, name := range []string{"Content-Encoding", "X-Amz-Trailer", "X-Amz-Decoded-Content-Length", "X-Amz-Sdk-Checksum-Algorithm"} {
			r.Header.Del(name)
		}
		if encoding != "" {
			r.Header.Set("Content-Encoding", encoding)
		}
		r.Header.Set("X-Amz-Content-Sha256", "UNSIGNED-PAYLOAD")
	}
	r.Header.Del("Expect")
	r.Payload, err = io.ReadAll(body)
	return err
}

var listParameters = []string{"continuation-token", "delimiter", "key-marker", "marker", "prefix", "start-after", "version-id-marker"}

// Subresource is the first query parameter without a value, such as S3's "tagging".
func (r *Request) Subresource() string {
	for part := range strings.SplitSeq(r.URL.RawQuery, "&") {
		if name, val, _ := strings.Cut(part, "="); val == "" && !slices.Contains(listParameters, name) {
			return name
		}
	}
	return ""
}

var reading = regexp.MustCompile(`^(GET |HEAD |OPTIONS |(Batch|Transact)?Get|List|Describe|Query|Scan|Search|Filter|Lookup|Validate|Simulate|AssumeRole|Encrypt|Decrypt|GenerateDataKey)`)

// Mutating reports whether the call can change anything.
func (r *Request) Mutating() bool { return !reading.MatchString(r.Operation) }

// HTTP is the call as a fresh request that can be served once more.
func (r *Request) HTTP() *http.Request {
	out := r.Clone(r.Context())
	out.Body, out.ContentLength, out.TransferEncoding = io.NopCloser(bytes.NewReader(r.Payload)), int64(len(r.Payload)), nil
	out.Header.Set("Content-Length", strconv.Itoa(len(r.Payload)))
	return out
}

// Copy is the same call, free to be changed.
func (r *Request) Copy() *Request {
	out := *r
	out.Request = r.Clone(r.Context())
	return &out
}

// Detached is the same call, carried through even if its client goes away, as AWS does.
func (r *Request) Detached() *Request {
	out := *r
	out.Request = r.WithContext(context.WithoutCancel(r.Context()))
	return &out
}

// Fields is the call's JSON body, or its Query parameters. It is empty for any other body.
func (r *Request) Fields() map[string]any {
	fields := map[string]any{}
	for name := range r.Values {
		fields[name] = r.Values.Get(name)
	}
	if r.Protocol != Query && json.Unmarshal(r.Payload, &fields) == nil && fields == nil {
		return map[string]any{}
	}
	return fields
}

// Field is a top-level text parameter.
func (r *Request) Field(name string) string {
	text, _ := r.Fields()[name].(string)
	return text
}

// As is another operation of the same JSON or Query service, from the same caller.
func (r *Request) As(operation string, fields map[string]any) *Request {
	out := r.Copy()
	out.Operation = operation
	if r.Protocol == Query {
		out.Values = url.Values{"Action": {operation}, "Version": r.Values["Version"]}
		for name, v := range fields {
			if text, ok := v.(string); ok && name != "Action" {
				out.Values.Set(name, text)
			}
		}
		out.Payload = []byte(out.Values.Encode())
		return out
	}
	if r.Protocol == JSON {
		out.Header.Set("X-Amz-Target", strings.TrimSuffix(r.Header.Get("X-Amz-Target"), r.Operation)+operation)
	}
	out.Payload = Marshal(fields)
	return out
}

// At is a REST call without a body to the same service, from the same caller.
func (r *Request) At(method, path string) *Request {
	out := r.Copy()
	out.Method, out.URL, out.Payload, out.Operation = method, &url.URL{Path: path}, nil, method+" "+path
	out.Header = http.Header{"Authorization": r.Header["Authorization"]}
	return out
}
