package realism

import (
	_ "embed"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// invalid refuses a call for what is in it.
type invalid struct {
	on   pattern
	when phrase
	// unless is a type. A thing of it in the region makes the call valid.
	unless pattern
	with   failure
	from   string
}

func (v invalid) source() string { return v.from }

func (v invalid) judge(m *Model, c *call) *refusal {
	if !v.on.matches(c.label) || !v.when.in(c.text) {
		return nil
	}
	for _, t := range ofType(m.things, v.unless) {
		if t.in(c.Region) && !t.since.After(c.now) {
			return nil
		}
	}
	return v.with.because(Validation, "")
}

// grammar checks the expressions in calls to DynamoDB.
type grammar struct {
	on   pattern
	from string
}

func (g grammar) source() string { return g.from }

func (g grammar) judge(_ *Model, c *call) *refusal {
	if !g.on.matches(c.label) {
		return nil
	}
	actions := []document{c.fields}
	items, _ := c.fields["TransactItems"].([]any)
	for _, item := range items {
		byVerb, _ := item.(document)
		for _, action := range byVerb {
			if action, ok := action.(document); ok {
				actions = append(actions, action)
			}
		}
	}
	for _, action := range actions {
		if problem := actionProblem(action); problem != "" {
			return &refusal{failure: failure{http.StatusBadRequest, "ValidationException", problem}, cause: Validation}
		}
	}
	return nil
}

//go:embed reserved.txt
var reservedText string

var (
	reserved         = sync.OnceValue(func() []string { return strings.Fields(reservedText) })
	operators        = []string{"and", "or", "not", "between", "in", "set", "remove", "add", "delete"}
	expressionToken  = regexp.MustCompile(`[#:]?\w+|\S`)
	expressionFields = []string{"ConditionExpression", "UpdateExpression", "KeyConditionExpression", "FilterExpression", "ProjectionExpression"}
)

// actionProblem says what DynamoDB finds wrong with the expressions of one read or write, or is "".
func actionProblem(action document) string {
	names, _ := action["ExpressionAttributeNames"].(document)
	values, _ := action["ExpressionAttributeValues"].(document)
	var used []string
	for _, field := range expressionFields {
		expression, _ := action[field].(string)
		tokens := expressionToken.FindAllString(expression, -1)
		if problem := expressionProblem(tokens, names, values); problem != "" {
			return fmt.Sprintf("Invalid %s: %s", field, problem)
		}
		used = append(used, tokens...)
	}
	for _, field := range []string{"ExpressionAttributeNames", "ExpressionAttributeValues"} {
		given, present := action[field].(document)
		unused := slices.DeleteFunc(slices.Sorted(maps.Keys(given)), func(key string) bool { return slices.Contains(used, key) })
		switch {
		case present && len(given) == 0:
			return field + " must not be empty"
		case len(unused) > 0:
			return fmt.Sprintf("Value provided in %s unused in expressions: keys: {%s}", field, strings.Join(unused, ", "))
		}
	}
	return ""
}

func expressionProblem(tokens []string, names, values document) string {
	var open []int
	lastPair := [2]int{-1, -1}
	for i, token := range tokens {
		word, isFunction := strings.ToLower(token), i+1 < len(tokens) && tokens[i+1] == "("
		switch {
		case token == "(":
			open = append(open, i)
		case token == ")" && len(open) > 0:
			start := open[len(open)-1]
			if lastPair == [2]int{start + 1, i - 1} {
				return "The expression has redundant parentheses;"
			}
			open, lastPair = open[:len(open)-1], [2]int{start, i}
		case token[0] == '#' && names[token] == nil:
			return "An expression attribute name used in the document path is not defined; attribute name: " + token
		case token[0] == ':' && values[token] == nil:
			return "An expression attribute value used in expression is not defined; attribute value: " + token
		case !isFunction && !slices.Contains(operators, word) && slices.Contains(reserved(), word):
			return "Attribute name is a reserved keyword; reserved keyword: " + token
		}
	}
	return ""
}
