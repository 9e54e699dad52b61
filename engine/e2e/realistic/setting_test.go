package realistic

import (
	"io/fs"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/apigateway"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/internal/rig/scene"
	"github.com/stackrun/stackrun/events"
)

// loggingStacks has three stacks that each set API Gateway's logging role, as the CDK's REST APIs do.
func loggingStacks() fs.FS {
	template := `{"Resources": {` + scene.Role("Role") + "," +
		scene.Resource("Account", "ApiGateway::Account", `"CloudWatchRoleArn": `+scene.Att("Role", "Arn")) + `}}`
	return rig.App(rig.Stack{Name: "A", Template: template},
		rig.Stack{Name: "B", Template: template, Needs: []string{"A"}}, rig.Stack{Name: "C", Template: template, Needs: []string{"B"}})
}

func TestStacksThatShareTheLoggingRoleLeaveNoneBehind(t *testing.T) {
	t.Parallel()
	if err := life(rig.New(t, rig.Realistic(1)), directly, events.Request{}, loggingStacks()); err != nil {
		t.Error(err)
	}
}

func TestOnMotoStacksThatShareTheLoggingRoleLeaveNoDeletedRoleSet(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.OnMoto(t)).Trust(rig.NewAccount())
	api := cloud.Client(r.Cloud, apigateway.NewFromConfig)
	role := func() string { return aws.ToString(rig.Must(api.GetAccount(t.Context(), nil)).CloudwatchRoleArn) }

	r.Deploy(loggingStacks())
	if role() == "" {
		t.Fatal("the deploy set no role")
	}
	r.Destroy(loggingStacks())
	if role() != "" {
		t.Errorf("API Gateway still logs through %s, which the destroy deleted", role())
	}
}
