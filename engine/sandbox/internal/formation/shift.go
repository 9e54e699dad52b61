package formation

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/value"
)

const groupType = "AWS::CodeDeploy::DeploymentGroup"

// shiftPolicy is nil unless CodeDeploy moves the alias.
func (m *member) shiftPolicy() any { return m.updatePolicy["CodeDeployLambdaAliasUpdate"] }

// shifts reports whether CodeDeploy, and not CloudFormation, moves an alias in this update.
func shifts(was, now *member) bool {
	return now.shiftPolicy() != nil && !value.Alike(was.declared["FunctionVersion"], now.declared["FunctionVersion"])
}

// deploymentGroup gives the properties of the group that an alias's policy names.
func (g *region) deploymentGroup(alias *member) (value.Object, error) {
	application, name := textAt(alias.shiftPolicy(), "ApplicationName"), textAt(alias.shiftPolicy(), "DeploymentGroupName")
	for _, group := range g.control.Manage(g.ctx, g.cloud.Region, groupType).All() {
		isNamed := textAt(group.Properties, "DeploymentGroupName") == name || group.Identifier == name
		if isNamed && textAt(group.Properties, "ApplicationName") == application {
			return group.Properties, nil
		}
	}
	if g.service.Simulate { // it may exist on AWS
		return nil, nil
	}
	return nil, noGroup.broken(name)
}

// shift plays CodeDeploy's deployment, which stops at an alarm of its group. No hook is invoked.
func (g *region) shift(s *stack, was, now *member) error {
	group, err := g.deploymentGroup(now)
	if err != nil {
		return err
	}
	id := "d-" + rand.Text()[:9]
	g.note(s, was, "UPDATE_IN_PROGRESS", "CodeDeploy deployment started: "+id)
	firing, err := g.firing(group)
	if err == nil && firing != nil {
		return fmt.Errorf("%s failed. One or more alarms have been activated. Activated alarms: %s", id, bracketed(firing))
	}
	return err
}

func (g *region) firing(group value.Object) (firing []string, err error) {
	watched, _ := value.Get(group, "AlarmConfiguration", "Alarms").([]any)
	if textAt(group, "AlarmConfiguration", "Enabled") != "true" || len(watched) == 0 {
		return nil, nil
	}
	in := &cloudwatch.DescribeAlarmsInput{}
	for _, alarm := range watched {
		in.AlarmNames = append(in.AlarmNames, textAt(alarm, "Name"))
	}
	out, err := cloud.Client(g.cloud, cloudwatch.NewFromConfig).DescribeAlarms(g.ctx, in)
	if err != nil {
		return nil, err
	}
	for _, alarm := range out.MetricAlarms {
		if alarm.StateValue == types.StateValueAlarm {
			firing = append(firing, aws.ToString(alarm.AlarmName))
		}
	}
	slices.Sort(firing)
	return firing, nil
}

// predefined matches the names of CodeDeploy's own configurations that take time.
var predefined = regexp.MustCompile(`^CodeDeployDefault\.Lambda(?:Canary10Percent(\d+)|Linear10PercentEvery(\d+))Minutes?$`)

// shiftTime is how long the longest of an update's traffic shifts takes.
func (p *preview) shiftTime() (longest time.Duration) {
	const linearPauses = 9
	for _, r := range p.resources {
		was := p.stack.resources[r.LogicalID]
		now, err := p.member(r)
		if was == nil || err != nil || !shifts(was, now) {
			continue
		}
		group, _ := p.region.deploymentGroup(now) // the update itself reports one that is missing
		if match := predefined.FindStringSubmatch(textAt(group, "DeploymentConfigName")); match != nil {
			canary, _ := strconv.Atoi(match[1])
			pause, _ := strconv.Atoi(match[2])
			longest = max(longest, time.Duration(canary+pause*linearPauses)*time.Minute)
		}
	}
	return longest
}
