package lambda

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
	"github.com/stackrun/stackrun/engine/internal/value"
)

// maxStatementID is the longest statement id that Lambda takes.
const maxStatementID = 100

type permission struct{ lambda.AddPermissionInput }

func permissionResult(id string) resource.Result {
	return resource.Result{ID: id, Attributes: value.Object{"Id": id}}
}

// statementIDs lists the ids that a create tries. The logical id comes first, but the
// permission being replaced may hold it, or one from another stack. On a function that is not
// the stack's own only the unique id is tried, so that Find cannot take another's statement for ours.
func statementIDs(c *kit.Call[permission]) []string {
	suffix := "-" + c.Token[:min(len(c.Token), 12)]
	unique := c.LogicalID[:min(len(c.LogicalID), maxStatementID-len(suffix))] + suffix
	if c.Replacing || c.Generated || len(c.LogicalID) > maxStatementID {
		return []string{unique}
	}
	return []string{c.LogicalID, unique}
}

func createPermission(ctx context.Context, c *kit.Call[permission]) (result resource.Result, err error) {
	in := c.New.AddPermissionInput
	for _, id := range statementIDs(c) {
		in.StatementId = &id
		if _, err = client(c.Cloud).AddPermission(ctx, &in); err == nil {
			return permissionResult(id), nil
		} else if cloud.Classify(err) != cloud.Exists {
			break
		}
	}
	return result, err
}

// statementAt reads both forms of id: the statement's alone, or after its function and "|".
func statementAt(c *kit.Call[permission]) (function, id string, err error) {
	if function, id, ok := strings.Cut(c.ID, "|"); ok {
		return function, id, nil
	}
	if function = aws.ToString(c.New.FunctionName); function == "" || function == value.Mask {
		return "", "", resource.Unaddressable("the record of permission %s names no function", c.ID)
	}
	return function, c.ID, nil
}

func deletePermission(ctx context.Context, c *kit.Call[permission]) (resource.Result, error) {
	function, id, err := statementAt(c)
	if err != nil {
		return resource.Result{}, err
	}
	return resource.Result{}, kit.Err(client(c.Cloud).RemovePermission(ctx, &lambda.RemovePermissionInput{FunctionName: &function, StatementId: &id}))
}

// permissionsOf turns a function's policy back into the permissions that made it, by id.
func permissionsOf(ctx context.Context, c *kit.Call[permission], function string) (map[string]permission, error) {
	out, err := client(c.Cloud).GetPolicy(ctx, &lambda.GetPolicyInput{FunctionName: &function})
	if err != nil {
		return nil, err
	}
	return permissionsIn(c, out.Policy, function), nil
}

func permissionsIn(c *kit.Call[permission], policy *string, function string) map[string]permission {
	statements, _ := value.Get(kit.Document(aws.ToString(policy)).Value(), "Statement").([]any)
	all := map[string]permission{}
	for _, s := range statements {
		props := value.Object{"FunctionName": function, "Action": value.Get(s, "Action"), "Principal": principalOf(c, value.Get(s, "Principal"))}
		conditions, _ := value.Get(s, "Condition").(value.Object)
		for _, tests := range conditions {
			tests, _ := tests.(value.Object)
			for key, v := range tests { // each key is a service's prefix and the property's name
				_, name, _ := strings.Cut(key, ":")
				props[name] = v
			}
		}
		var p permission
		_ = kit.Bind(props, &p) // a statement written by other means binds as far as it can
		id, _ := value.Text(value.Get(s, "Sid"))
		all[id] = p
	}
	return all
}

// principalOf undoes Lambda's rewriting of an account id as the ARN of its root.
func principalOf(c *kit.Call[permission], stated any) any {
	if kinds, ok := stated.(value.Object); ok {
		for _, principal := range kinds {
			stated = principal
		}
	}
	if declared := aws.ToString(c.New.Principal); stated == "arn:"+c.Cloud.Partition+":iam::"+declared+":root" {
		return declared
	}
	return stated
}

func readPermission(ctx context.Context, c *kit.Call[permission]) (resource.Result, error) {
	function, id, err := statementAt(c)
	if err != nil {
		return resource.Result{}, err
	}
	all, err := permissionsOf(ctx, c, function)
	if live, ok := all[id]; ok {
		return kit.Observed(permissionResult(id), live), nil
	}
	return resource.Result{}, cmp.Or(err, resource.ErrNotFound)
}

func findPermission(ctx context.Context, c *kit.Call[permission]) (resource.Result, error) {
	if c.Probe {
		return resource.Result{}, resource.ErrNotFound
	}
	all, err := permissionsOf(ctx, c, aws.ToString(c.New.FunctionName))
	if !aws.ToBool(c.New.InvokedViaFunctionUrl) { // false leaves no condition
		c.New.InvokedViaFunctionUrl = nil
	}
	for _, id := range slices.Backward(statementIDs(c)) {
		if live, ok := all[id]; ok && (id != c.LogicalID || kit.Holds(live, c.New)) {
			return permissionResult(id), nil
		}
	}
	return resource.Result{}, cmp.Or(err, resource.ErrNotFound)
}
