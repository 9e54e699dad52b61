package wrapper

import (
	"crypto/sha256"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/stackrun/stackrun/engine/internal/catalog"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// CloudFormation's quotas.
const (
	maxBodyBytes      = 51_200
	maxParameters     = 200
	maxParameterBytes = 4096
)

const (
	refOutput = "Ref"
	// operationOutput holds the token of the operation that sent the template, which tells its result from a stale read.
	operationOutput = "Operation"
	// listSeparator joins a list, as an output is text. An item may well hold a comma.
	listSeparator = "|,|"
)

// rendered is a wrapper's template, and the values of its parameters.
type rendered struct {
	body       string
	parameters []types.Parameter
}

// render writes a wrapper's template. If that is too long for a request, its longer texts become parameters, which
// needs no bucket that CloudFormation may read.
func render(r resource.Request) (rendered, error) {
	if err := checkInert(r.Properties); err != nil {
		return rendered{}, err
	}
	for _, longest := range []int{math.MaxInt, maxParameterBytes, 1024, 256} {
		w := writer{longest: longest}
		body := value.JSON(w.template(r))
		if w.err != nil || len(body) <= maxBodyBytes && len(w.parameters) <= maxParameters {
			return rendered{body, w.parameters}, w.err
		}
	}
	return rendered{}, resource.Invalid("its properties do not fit a CloudFormation template of %d bytes with %d parameters",
		maxBodyBytes, maxParameters)
}

// checkInert refuses a key that CloudFormation would evaluate, as templates have no way to quote one. Only data from
// outside the template, such as a custom resource's, can still hold such a key.
func checkInert(v any) error {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			if err := checkInert(item); err != nil {
				return err
			}
		}
	case value.Object:
		for _, key := range value.Keys(v) {
			if key == "Ref" && len(v) == 1 || strings.HasPrefix(key, "Fn::") || value.HasReference(key) {
				return resource.Invalid("its data has the key %q, which CloudFormation would evaluate", key)
			}
			if err := checkInert(v[key]); err != nil {
				return err
			}
		}
	}
	return nil
}

// writer gathers the parameters of one template.
type writer struct {
	longest    int // of the plain texts that stay in the template
	parameters []types.Parameter
	err        error
}

func (w *writer) template(r resource.Request) value.Object {
	t := catalog.Lookup(r.Type)
	// stackrun applies the deletion policy itself, so that a change of it needs no update here.
	declared := value.Object{
		"Type": r.Type, "Properties": w.embed(catalog.Unwrapped(withVersions(r)), r.Properties),
		"DeletionPolicy": "Delete", "UpdateReplacePolicy": "Delete",
	}
	policy, _ := r.Unrevealed[catalog.UpdatePolicyKey].(value.Object)
	if r.RollingBack {
		policy = t.RollbackPolicy(policy)
	}
	if len(policy) > 0 {
		declared["UpdatePolicy"] = w.embed(policy, r.Properties[catalog.UpdatePolicyKey])
	}
	document := value.Object{
		"AWSTemplateFormatVersion": "2010-09-09",
		"Description":              catalog.WrapperDescriptionPrefix + r.LogicalID + " of " + r.Stack + " through this stack. Do not change or delete it by hand.",
		"Resources":                value.Object{catalog.WrappedID: declared},
		"Outputs":                  outputs(t, r),
	}
	if transform := t.Transform(r.Properties); transform != "" {
		document["Transform"] = transform
	}
	parameters := value.Object{}
	for _, p := range w.parameters {
		parameters[aws.ToString(p.ParameterKey)] = value.Object{"Type": "String", "NoEcho": true}
	}
	if len(parameters) > 0 {
		document["Parameters"] = parameters
	}
	return document
}

func outputs(t *catalog.Type, r resource.Request) value.Object {
	all := value.Object{
		refOutput:       value.Object{"Value": value.Object{"Ref": catalog.WrappedID}},
		operationOutput: value.Object{"Value": r.Token},
	}
	isList := t.Attributes()
	for _, name := range catalog.OutputAttributes(r.Properties) {
		read := value.Object{"Fn::GetAtt": []any{catalog.WrappedID, name}}
		if isList[name] {
			read = value.Object{"Fn::Join": []any{listSeparator, read}}
		}
		all[outputKey(name)] = value.Object{"Value": read}
	}
	return all
}

// outputKey has only letters and digits, so a hash keeps "A.B" apart from "AB".
func outputKey(attribute string) string {
	readable, sum := notInName.ReplaceAllString(attribute, ""), sha256.Sum256([]byte(attribute))
	return fmt.Sprintf("Attribute%.200s%X", readable, sum[:4])
}

// embed writes a value as it is stored. revealed is the same value with its secrets in the clear.
func (w *writer) embed(stored, revealed any) any {
	switch v := stored.(type) {
	case value.Object:
		out := value.Object{}
		for _, key := range value.Keys(v) {
			out[key] = w.embed(v[key], value.Get(revealed, key))
		}
		return out
	case []any:
		items, _ := revealed.([]any)
		out := make([]any, len(v))
		for i := range v {
			out[i] = w.embed(v[i], items[i])
		}
		return out
	case value.Hidden:
		if plain, isText := value.Unhide(v).(string); isText && isOneReference(plain) && resolvable(plain) {
			return plain
		}
		return value.Map(revealed, w.secret)
	case string:
		switch isPlain := !value.HasReference(v); {
		case isPlain && len(v) > w.longest:
			return w.pass(v)
		case !isPlain && !resolvable(v):
			return w.secret(revealed)
		}
	}
	return stored
}

func isOneReference(text string) bool {
	spans := value.ReferenceSpans(text)
	return len(spans) == 1 && spans[0][1]-spans[0][0] == len(text)
}

// resolvable reports whether CloudFormation reads a text's references as stackrun does. It knows neither a region
// after the service nor a mark for Base64, and reads no SecureString through "ssm".
func resolvable(text string) bool {
	all := !value.HasBase64Mark(text)
	_, err := value.ReplaceReferences(text, func(ref value.Reference) (string, error) {
		all = all && ref.Service != value.SSM && strings.HasPrefix(ref.Text, "{{resolve:"+ref.Service+":")
		return "", nil
	})
	return all && err == nil
}

// secret passes a revealed leaf.
func (w *writer) secret(leaf any) any {
	text, isScalar := value.Text(leaf)
	switch {
	case !isScalar:
		return leaf
	case value.HasReference(text):
		w.err = resource.Invalid("one of its secrets reads like a dynamic reference, which CloudFormation would resolve")
	}
	return w.pass(text)
}

// pass sends a text as NoEcho parameters. White space at their ends stays in the template, where nothing trims it.
func (w *writer) pass(text string) any {
	var parts []any
	for text != "" {
		end := min(len(text), maxParameterBytes)
		for end < len(text) && end > maxParameterBytes-utf8.UTFMax && !utf8.RuneStart(text[end]) {
			end--
		}
		chunk := text[:end]
		text = text[end:]
		core := strings.TrimSpace(chunk)
		if core == "" {
			parts = append(parts, chunk)
			continue
		}
		name := fmt.Sprint("Value", len(w.parameters)+1)
		w.parameters = append(w.parameters, types.Parameter{ParameterKey: &name, ParameterValue: &core})
		before, after, _ := strings.Cut(chunk, core)
		for _, part := range []any{before, value.Object{"Ref": name}, after} {
			if part != "" {
				parts = append(parts, part)
			}
		}
	}
	switch len(parts) {
	case 0:
		return ""
	case 1:
		return parts[0]
	}
	return value.Object{"Fn::Join": []any{"", parts}}
}
