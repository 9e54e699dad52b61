package kumo

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/sandbox/internal/wire"
)

const (
	functionsPath = "/2015-03-31/functions/"
	mappingPrefix = "mapping/"
)

// A function's operations are named by method and what follows its name: "PUT concurrency".
// Event source mappings live only in memory.
var functions = kind{
	address: addressFunction,
	probe:   probeFunction,
	create:  "POST ", updates: []string{"PUT configuration", "PUT code"}, remove: "DELETE ",
	views: map[string]string{
		"POST ": "", "GET ": "Configuration", "GET configuration": "", "PUT configuration": "", "PUT code": "", "GET list": "Functions",
	},
	id:       "FunctionName",
	describe: describeFunction,
	children: [2]string{"Lambda", "FunctionName"},
	tagging:  tagging{add: "POST tags", remove: "DELETE tags", list: "GET tags", asMap: true},
	settings: []setting{
		{put: "PUT concurrency", get: "GET concurrency", remove: "DELETE concurrency"},
		{put: "PUT code-signing-config", get: "GET code-signing-config", remove: "DELETE code-signing-config"},
		{put: "PUT recursion-config", get: "GET recursion-config", show: over(doc{"RecursiveLoop": "Terminate"})},
		{put: "PUT runtime-management-config", get: "GET runtime-management-config", show: over(doc{"UpdateRuntimeOn": "Auto"})},
		{put: "PUT event-invoke-config", get: "GET event-invoke-config", remove: "DELETE event-invoke-config", absent: notFound},
	},
	special: lambda,
}

func over(defaults doc) func(*call, doc) doc {
	return func(_ *call, stored doc) doc { return with(defaults, stored) }
}

var (
	lambdaPath  = regexp.MustCompile(`^(/[\d-]+/(functions|tags|event-source-mappings))/?([^/]*)/?([^/]*)/?(.*)$`)
	functionRef = regexp.MustCompile(`^(?:.*function:)?([^:]*):?(.*)$`)
)

func addressFunction(k *call) {
	m := lambdaPath.FindStringSubmatch(k.URL.Path)
	if m == nil {
		return
	}
	base, collection, ref, part := m[1], m[2], m[3], m[4]
	if collection == "event-source-mappings" || strings.Contains(ref, ":event-source-mapping:") {
		k.name, k.op = mappingPrefix+after(ref, ":"), k.Method+" "+collection
		return
	}
	name := functionRef.FindStringSubmatch(cmp.Or(ref, k.first("FunctionName")))
	k.name, k.variant, k.op = name[1], strings.TrimPrefix(cmp.Or(k.URL.Query().Get("Qualifier"), name[2]), "$LATEST"), k.Method+" "+part
	switch {
	case collection == "tags":
		k.op = k.Method + " tags"
	case k.name == "":
		k.op = k.Method + " list"
	case ref != "":
		k.URL.Path, k.URL.RawPath = strings.Join([]string{base, k.name, part, m[5]}, "/"), ""
	}
}

func probeFunction(k *call) *wire.Response {
	if strings.HasPrefix(k.name, mappingPrefix) {
		return probeMemory(http.StatusNotFound, notFound)(k)
	}
	if k.variant != "" {
		if _, found := qualified(k); !found {
			return k.Fail(http.StatusNotFound, notFound, "Function not found: %s", functionARN(k))
		}
	}
	return k.cloud.raw(k.At(http.MethodGet, functionsPath+k.name+"/configuration"))
}

// qualified finds the call's alias or version.
func qualified(k *call) (incarnation string, found bool) {
	if incarnation, found = k.cloud.elsewhere.Lookup(k.Region, "AWS::Lambda::Alias", functionARN(k)); found {
		return incarnation, true
	}
	return k.cloud.elsewhere.Lookup(k.Region, "AWS::Lambda::Version", functionARN(k))
}

func functionARN(k *call) string {
	return k.arn(strings.TrimSuffix("function:"+k.name+":"+k.variant, ":"))
}

func describeFunction(k *call, shown doc) {
	if k.op == k.kind.create {
		maps.Copy(shown, doc{
			"TracingConfig": doc{"Mode": "PassThrough"}, "EphemeralStorage": doc{"Size": 512},
			"LoggingConfig": doc{"LogFormat": "Text", "LogGroup": "/aws/lambda/" + k.name},
		})
	}
	k.show(shown, "Architectures", "DeadLetterConfig", "Description", "DurableConfig", "Environment", "EphemeralStorage", "FileSystemConfigs",
		"KMSKeyArn", "LoggingConfig", "SnapStart", "TenancyConfig", "TracingConfig", "VpcConfig")
	if config, ok := k.in["ImageConfig"]; ok {
		shown["ImageConfigResponse"] = doc{"ImageConfig": config}
	}
	if arns, ok := k.in["Layers"]; ok {
		layers := []doc{}
		for _, arn := range list(arns) {
			layers = append(layers, doc{"Arn": arn})
		}
		shown["Layers"] = layers
	}
}

func lambda(k *call) *wire.Response {
	if !lambdaPath.MatchString(k.URL.Path) {
		return unsupported(k.Request)
	}
	switch k.op {
	case "POST invocations":
		return k.ifExists(func() *wire.Response {
			return k.Fail(http.StatusBadRequest, "UnsupportedOperation", "the sandbox does not run the code of function %s", k.name)
		})
	case "GET ":
		return k.ifExists(func() *wire.Response {
			extra := doc{"Tags": k.kept().tags, "Concurrency": k.kept().settings["PUT concurrency"]}
			return wire.Reply(with(k.pass().Fields(), extra))
		})
	case "POST policy", "GET policy", "DELETE policy":
		return k.ifExists(func() *wire.Response { return permissions(k) })
	case "GET aliases":
		if strings.HasSuffix(k.URL.Path, "/aliases/") {
			return k.ifExists(func() *wire.Response { return aliases(k) })
		}
	case "GET url":
		return k.ifExists(func() *wire.Response { return functionURL(k) })
	case "POST event-source-mappings":
		k.name = mappingPrefix + uuid.NewString()
		return putMapping(k)
	case "PUT event-source-mappings":
		return k.ifExists(func() *wire.Response { return putMapping(k) })
	case "GET event-source-mappings":
		if k.name == mappingPrefix {
			query := k.URL.Query()
			return wire.Reply(doc{"EventSourceMappings": mappings(k, query.Get("FunctionName"), query.Get("EventSourceArn"))})
		}
		return k.kind.probe(k)
	case "DELETE event-source-mappings":
		defer k.forget()
		return k.kind.probe(k)
	}
	return nil
}

// aliases lists those that were made through Cloud Control.
func aliases(k *call) *wire.Response {
	found := []doc{}
	for _, alias := range k.cloud.elsewhere.Declared(k.Region, "AWS::Lambda::Alias") {
		if functionNamed(k, text(alias["FunctionName"])).name == k.name {
			arn := functionARN(k) + ":" + text(alias["Name"])
			found = append(found, doc{"AliasArn": arn, "Name": alias["Name"], "FunctionVersion": alias["FunctionVersion"]})
		}
	}
	return wire.Reply(doc{"Aliases": found})
}

// functionURL finds one that was made through Cloud Control.
func functionURL(k *call) *wire.Response {
	for _, url := range k.cloud.elsewhere.Declared(k.Region, "AWS::Lambda::Url") {
		target := functionNamed(k, text(url["TargetFunctionArn"]))
		if target.name == k.name && cmp.Or(text(url["Qualifier"]), target.variant) == k.variant {
			return wire.Reply(with(url, doc{"FunctionArn": functionARN(k)}))
		}
	}
	return k.Fail(http.StatusNotFound, notFound, "The resource you requested does not exist.")
}

func permissions(k *call) *wire.Response {
	incarnation, _ := qualified(k)
	statements, prefix := k.kept().settings, "statement "+incarnation+" "
	slot := prefix + cmp.Or(k.first("StatementId"), after(k.URL.Path, "/"))
	switch {
	case k.Method == http.MethodPost && statements[slot] != nil:
		return k.Fail(http.StatusConflict, "ResourceConflictException",
			"The statement id (%s) provided already exists. Please provide a new statement id, or remove the existing statement.", k.first("StatementId"))
	case k.Method == http.MethodPost:
		statements[slot] = statement(k)
		return wire.Reply(doc{"Statement": string(wire.Marshal(statements[slot]))})
	case k.Method == http.MethodDelete && statements[slot] != nil:
		delete(statements, slot)
		return k.done()
	case k.Method == http.MethodGet && len(inOrder(statements, prefix)) > 0:
		policy := doc{"Version": "2012-10-17", "Id": "default", "Statement": inOrder(statements, prefix)}
		return wire.Reply(doc{"Policy": string(wire.Marshal(policy))})
	}
	return k.Fail(http.StatusNotFound, notFound, "The resource you requested does not exist.")
}

var conditions = map[string][2]string{
	"SourceArn": {"ArnLike", "AWS:SourceArn"}, "SourceAccount": {"StringEquals", "AWS:SourceAccount"},
	"PrincipalOrgID": {"StringEquals", "aws:PrincipalOrgID"}, "EventSourceToken": {"StringEquals", "lambda:EventSourceToken"},
	"FunctionUrlAuthType": {"StringEquals", "lambda:FunctionUrlAuthType"}, "InvokedViaFunctionUrl": {"Bool", "lambda:InvokedViaFunctionUrl"},
}

func statement(k *call) doc {
	s := doc{"Sid": k.in["StatementId"], "Effect": "Allow", "Action": k.in["Action"], "Resource": functionARN(k)}
	switch principal := k.first("Principal"); {
	case principal == "*":
		s["Principal"] = principal
	case strings.HasPrefix(principal, "arn:"):
		s["Principal"] = doc{"AWS": principal}
	case strings.Contains(principal, "."):
		s["Principal"] = doc{"Service": principal}
	default:
		s["Principal"] = doc{"AWS": "arn:aws:iam::" + principal + ":root"}
	}
	for field, condition := range conditions {
		if v, ok := value.Text(k.in[field]); ok {
			s = value.With(s, v, "Condition", condition[0], condition[1])
		}
	}
	return s
}

func putMapping(k *call) *wire.Response {
	id := strings.TrimPrefix(k.name, mappingPrefix)
	batch := map[bool]int{true: 10, false: 100}[strings.Contains(k.first("EventSourceArn"), ":sqs:")]
	shown := with(
		doc{"UUID": id, "EventSourceMappingArn": k.arn("event-source-mapping:" + id), "State": "Enabled", "BatchSize": batch, "MaximumBatchingWindowInSeconds": 0},
		k.kept().shown, value.Without(k.in, "FunctionName", "Enabled", "Tags"), doc{"LastModified": float64(time.Now().UnixMilli()) / 1000})
	if enabled, ok := k.in["Enabled"].(bool); ok {
		shown["State"] = map[bool]string{true: "Enabled", false: "Disabled"}[enabled]
	}
	if ref := k.first("FunctionName"); ref != "" {
		function := functionNamed(k, ref)
		if !probeFunction(function).OK() {
			return k.Fail(http.StatusBadRequest, "InvalidParameterValueException", "Function does not exist")
		}
		shown["FunctionArn"] = functionARN(function)
	}
	if source := k.first("EventSourceArn"); source != "" {
		for _, other := range mappings(k, k.first("FunctionName"), source) {
			return k.Fail(http.StatusConflict, "ResourceConflictException",
				"An event source mapping with this source and function already exists. Please update or delete the existing mapping with UUID %s", other["UUID"])
		}
	}
	k.kept().shown = shown
	k.addTags()
	return wire.Reply(shown)
}

func functionNamed(k *call, ref string) *call {
	function, m := *k, functionRef.FindStringSubmatch(ref)
	function.name, function.variant = m[1], strings.TrimPrefix(m[2], "$LATEST")
	return &function
}

func mappings(k *call, function, source string) []doc {
	found := []doc{}
	for _, m := range k.held(mappingPrefix) {
		if (function == "" || m["FunctionArn"] == functionARN(functionNamed(k, function))) && (source == "" || m["EventSourceArn"] == source) {
			found = append(found, m)
		}
	}
	return found
}
