package ships

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/stackrun/stackrun/engine/internal/rig"
	"github.com/stackrun/stackrun/engine/sandbox"
	"github.com/stackrun/stackrun/events"
)

// withMotosInterpreter has moto run the installation's state machine. Only the first execution
// in a moto process works, so each installation has a process of its own.
func withMotosInterpreter(in *installation, executable string) *sfn.Client {
	t := in.T
	functions := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		target := strings.TrimSuffix(r.URL.Path, "/invocations")
		answer, err := in.Invoke(r.Context(), target[strings.LastIndexAny(target, ":/")+1:], rig.Must(io.ReadAll(r.Body)))
		if err != nil {
			t.Errorf("%s: %v", target, err)
		}
		_, _ = w.Write(answer)
	}))
	t.Cleanup(functions.Close)

	address := freeAddress()
	host, port, _ := net.SplitHostPort(address)
	cmd := exec.Command(executable, "-H", host, "-p", port)
	cmd.Env = []string{"MOTO_PORT=" + rig.Must(url.Parse(functions.URL)).Port()} // where it invokes Lambda
	serve(t, cmd, address)
	moto := &url.URL{Scheme: "http", Host: address}
	rig.Must(0, rig.Must(http.Post(moto.String()+"/moto-api/config", "application/json", strings.NewReader(`{"stepfunctions": {"execute_state_machine": true}}`))).Body.Close())
	in.Intercept(func(call sandbox.Call, next http.Handler) http.Handler {
		if call.Operation == "StartExecution" || call.Operation == "SendTaskSuccess" {
			next = httputil.NewSingleHostReverseProxy(moto)
		}
		return in.record(call, next)
	})

	m := in.template.machines()["StateMachine"]
	definition := strings.ReplaceAll(string(m.definition()), "${Partition}", "aws")
	for handler, f := range in.functions {
		definition = strings.ReplaceAll(definition, "${"+f.ID+"}", arn("lambda", "function:"+handler))
	}
	api := sfn.NewFromConfig(in.Config(), func(o *sfn.Options) { o.BaseEndpoint = new(moto.String()) })
	rig.Must(api.CreateStateMachine(t.Context(), &sfn.CreateStateMachineInput{Name: &m.Name, Definition: &definition, RoleArn: &m.Role}))
	return api
}

// withoutPauses leaves out each further slice after a wait. Their number depends on jitter, and on the machine's load.
func withoutPauses(path []string) string {
	return regexp.MustCompile(`( WaitForAWS NextInLane Apply AfterSlice)+`).ReplaceAllString(strings.Join(path, " "), "$1")
}

func TestOnMotoARunTakesTheSamePathAsOnOurInterpreter(t *testing.T) {
	executable := tool(t, "moto/bin/moto_server")
	for name, c := range map[string]struct {
		more   []string
		button string
		want   events.Status
		via    string
	}{
		"approved":    {nil, "Approve", events.Succeeded, "Apply"},
		"rejected":    {nil, "Reject", events.Rejected, "PromptWait"},
		"rolled back": {[]string{seed, extra, failing}, "Approve", events.Failed, "Rollback"},
	} {
		t.Run(name, func(t *testing.T) {
			run := func(in *installation) *events.Run {
				id := in.submit(shop(c.more...), events.Request{Parameters: withPassword})
				in.click(c.button)
				var run *events.Run
				eventually(t, "the run's end", func() bool { run = rig.Must(in.Store.Run(t.Context(), id)); return run.Status.Ended() })
				equal(t, "status", run.Status, c.want)
				return run
			}
			ours, theirs := install(t), install(t)
			want := ours.States.Execution(ours.Await(run(ours).ID).Execution).Path()
			if !strings.Contains(strings.Join(want, " "), c.via) {
				t.Errorf("the path %v lacks %s", want, c.via)
			}

			api := withMotosInterpreter(theirs, executable)
			execution := run(theirs).Execution
			eventually(t, "the execution's end", func() bool {
				return rig.Must(api.DescribeExecution(t.Context(), &sfn.DescribeExecutionInput{ExecutionArn: &execution})).Status != types.ExecutionStatusRunning
			})
			var path []string
			for _, event := range rig.Must(api.GetExecutionHistory(t.Context(), &sfn.GetExecutionHistoryInput{ExecutionArn: &execution, MaxResults: 1000})).Events {
				if entered := event.StateEnteredEventDetails; entered != nil {
					path = append(path, *entered.Name)
				}
			}
			equal(t, "path", withoutPauses(path), withoutPauses(want))
		})
	}
}
