package iam

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/stackrun/stackrun/engine/internal/provider/kit"
	"github.com/stackrun/stackrun/engine/internal/resource"
)

// policiesNamed searches the account's own managed policies, on any path.
func policiesNamed(ctx context.Context, r resource.Request, name string) ([]string, error) {
	pages := iam.NewListPoliciesPaginator(client(r.Cloud), &iam.ListPoliciesInput{Scope: types.PolicyScopeTypeLocal, MaxItems: new(int32(1000))})
	all, err := kit.AllPages(ctx, pages, func(page *iam.ListPoliciesOutput) []types.Policy { return page.Policies })
	var arns []string
	for _, p := range all {
		if strings.EqualFold(aws.ToString(p.PolicyName), name) {
			arns = append(arns, aws.ToString(p.Arn))
		}
	}
	return arns, err
}
