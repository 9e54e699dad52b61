package lookup

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
)

const (
	// namesakePatience bounds each wait for CloudFormation, which a deploy otherwise does without.
	namesakePatience = 20 * time.Second
	// namesakesByName is how many stacks are asked for one by one. CloudFormation throttles a larger burst,
	// so the others share one listing of their region.
	namesakesByName = 8
)

// ExpectFirstDeploy starts to ask CloudFormation about a stack, so that CloudFormationStatus need not wait.
func (w *World) ExpectFirstDeploy(id state.ID) { go w.namesake(id) }

// CloudFormationStatus implements plan.Facts. If CloudFormation does not answer, that is a warning.
func (w *World) CloudFormationStatus(id state.ID) string {
	answer := w.namesake(id)
	if answer.err != nil {
		w.warn(fault.New(fault.CloudFormationUnchecked, "Allow cloudformation:DescribeStacks, or pass --ignore-cloudformation-stack.",
			"CloudFormation did not say whether it runs a stack named %s in %s (%s)", id.Name, id.Region, briefly(answer.err)))
	}
	return answer.status
}

// briefly is an error's code, if it has one. The rest holds a request id, which differs each time.
func briefly(err error) string {
	if code := cloud.Code(err); code != "" {
		return code
	}
	return "no answer"
}

type namesakeAnswer struct {
	status string
	err    error
}

func (w *World) namesake(id state.ID) namesakeAnswer {
	answer, _ := once(w, "namesake "+id.String(), func() (namesakeAnswer, error) { // a failure is remembered too
		if w.namesakesAsked.Add(1) > namesakesByName {
			if statuses := w.listNamesakes(id.Region); statuses != nil {
				return namesakeAnswer{status: statuses[id.Name]}, nil
			}
		}
		return w.describeNamesake(id), nil
	})
	return answer
}

func (w *World) describeNamesake(id state.ID) namesakeAnswer {
	ctx, cancel := context.WithTimeout(w.ctx, namesakePatience)
	defer cancel()
	client := cloud.Client(w.Cloud.In(id.Region), cloudformation.NewFromConfig)
	out, err := client.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &id.Name})
	switch {
	case cloud.Code(err) == "ValidationError": // no such stack, or a name that none can have
		return namesakeAnswer{}
	case err != nil || len(out.Stacks) == 0:
		return namesakeAnswer{err: err}
	}
	return namesakeAnswer{status: string(out.Stacks[0].StackStatus)}
}

// listNamesakes gives the status of each of a region's stacks by name, or nil if they cannot be listed.
func (w *World) listNamesakes(region string) map[string]string {
	statuses, _ := once(w, "namesakes "+region, func() (map[string]string, error) {
		ctx, cancel := context.WithTimeout(w.ctx, namesakePatience)
		defer cancel()
		// Without a filter, the listing has 90 days of deleted stacks.
		existing := slices.DeleteFunc(types.StackStatus("").Values(), func(s types.StackStatus) bool {
			return s == types.StackStatusDeleteComplete
		})
		client := cloud.Client(w.Cloud.In(region), cloudformation.NewFromConfig)
		pages := cloudformation.NewListStacksPaginator(client, &cloudformation.ListStacksInput{StackStatusFilter: existing})
		all := map[string]string{}
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, nil //nolint:nilerr // each stack is then asked for by name
			}
			for _, s := range page.StackSummaries {
				all[aws.ToString(s.StackName)] = string(s.StackStatus)
			}
		}
		return all, nil
	})
	return statuses
}
