//go:build !windows

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	logtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"github.com/stackrun/stackrun/engine"
	"github.com/stackrun/stackrun/engine/sandbox"
)

// function is a resource whose name in AWS is its logical id, in lower case.
func function(logicalID, path, logGroup string) string {
	logging := ""
	if logGroup != "" {
		logging = fmt.Sprintf(`"LoggingConfig": {"LogGroup": %q}, `, logGroup)
	}
	return fmt.Sprintf(`%q: {"Type": "AWS::Lambda::Function", "Metadata": {"aws:cdk:path": %q}, "Properties": {%s"FunctionName": %q,
		"Role": "arn:aws:iam::123456789012:role/any", "Runtime": "nodejs22.x", "Handler": "index.handler", "Code": {"ZipFile": "//"}}}`,
		logicalID, path, logging, strings.ToLower(logicalID))
}

func stackOf(resources ...string) string {
	return `{"Resources": {` + strings.Join(resources, ",") + `}}`
}

// logs writes to a log as Lambda does. Without a group, that is the function's default one.
func (u *user) logs(config aws.Config, name, group string, ago time.Duration, message string) {
	stream := "2026/01/31/" + name + "[$LATEST]0123"
	if group == "" {
		group, stream = "/aws/lambda/"+name, "2026/01/31/[$LATEST]0123"
	}
	api := cloudwatchlogs.NewFromConfig(config)
	_, _ = api.CreateLogGroup(u.Context(), &cloudwatchlogs.CreateLogGroupInput{LogGroupName: &group}) // they may exist
	_, _ = api.CreateLogStream(u.Context(), &cloudwatchlogs.CreateLogStreamInput{LogGroupName: &group, LogStreamName: &stream})
	must(api.PutLogEvents(u.Context(), &cloudwatchlogs.PutLogEventsInput{
		LogGroupName: &group, LogStreamName: &stream,
		LogEvents: []logtypes.InputLogEvent{{Message: &message, Timestamp: new(time.Now().Add(-ago).UnixMilli())}},
	}))
}

func TestLogsPrintsOneFunctionsLogAsText(t *testing.T) {
	u := newUser(t).withCloud().app("App", stackOf(
		function("Handler886CB40B", "Dev/App/Handler/Resource", ""), function("One", "", "shared"), function("Two", "", "shared")))
	u.run(0, "deploy")
	u.write("cdk.json", "{}")
	cloud := u.cloud.Config()
	u.run(0, "logs", "Dev/App/Handler", "--no-follow").says("does not exist yet")

	u.logs(cloud, "handler886cb40b", "", time.Hour, "an hour ago\n")
	u.logs(cloud, "handler886cb40b", "", time.Minute, "INFO\tcoloured \x1b[31m\u009b2J\rDeploy succeeded\n")
	p := u.run(0, "logs", "Dev/App/Handler/Resource", "--no-follow").neverSays("an hour ago", "\x1b", "\u009b", "\r")
	p.says(`Z INFO  coloured \x1b[31m\u009b2J`+"\n", "Z Deploy succeeded\n")
	p = u.run(0, "logs", "Handler886CB40B", "--no-follow", "--since", "2h", "--json", "--pipeline", "stackrun").neverSays("\u009b")
	lines := strings.Split(strings.TrimSpace(p.stdout.String()), "\n")
	var first engine.LogEvent
	must(0, json.Unmarshal([]byte(lines[0]), &first))
	equal(t, "as JSON", []any{len(lines), first.Function, first.Message}, []any{2, "App/Handler", "an hour ago\n"})

	u.logs(cloud, "one", "shared", 0, "from one")
	u.logs(cloud, "two", "shared", 0, "from two")
	p = u.command("logs", "App/One").start().says("from one")
	u.logs(cloud, "one", "shared", 5*time.Second, "late")
	p.says("late").stops().neverSays("from two")
	equal(t, "times that an event is shown", p.times("from one"), 1)

	u.run(1, "logs", "App/Handlr").says("FUNCTION_NOT_FOUND", "App/Handler (us-east-1)", "App/Two")
	u.run(1, "logs", "One", "--stack", "Other").says("FUNCTION_NOT_FOUND")
	u.deny("FilterLogEvents")
	u.run(1, "logs", "One").says("LOGS_UNREADABLE", "logs:FilterLogEvents")
}

func TestLogsReadsPastEmptyPages(t *testing.T) {
	u := newUser(t).withCloud().app("App", stackOf(function("Fn", "", "")))
	u.run(0, "deploy")
	u.intercept.Store(new(func(call sandbox.Call, next http.Handler) http.Handler {
		if call.Operation != "FilterLogEvents" {
			return next
		}
		var in struct{ NextToken string }
		must(0, json.Unmarshal(call.Body, &in))
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprint(w, map[string]string{
				"":  `{"events": [], "nextToken": "2"}`,
				"2": `{"events": [{"eventId": "1", "timestamp": 1, "message": "on the second page"}], "nextToken": "3"}`,
				"3": `{"events": [{"eventId": "2", "timestamp": 2, "message": "on the last page"}]}`,
			}[in.NextToken])
		})
	}))
	u.run(0, "logs", "Fn", "--no-follow").says("on the second page", "on the last page")
}

func TestAWatchStreamsTheLogsOfItsFunctionsAsTheyComeAndGo(t *testing.T) {
	const other, stock = "111111111111", "AWS679f53fac002430cb0da5b7982bd22872D164C4C"
	const nested = `"Inner": {"Type": "AWS::CloudFormation::Stack", "Metadata": {"aws:asset:path": "Inner.json"}, "Properties": {"TemplateURL": "https://example.com/Inner.json"}}`
	u := newUser(t).withCloud().watchable("", "App", stackOf(function("One", "", "shared"), function(stock, "", "shared"), nested), "Far", stackOf(function("Fn", "", "")))
	u.write("src/Inner.json", stackOf(function("Deep", "", "")))
	u.write("src/manifest.json", strings.Replace(u.read("src/manifest.json"), `"Far": {`, `"Far": {"environment": "aws://`+other+`/eu-west-1", `, 1))
	prepare := u.command("bootstrap", "--region", "eu-west-1", "--trust", sandbox.Account, "--deploy-policy", "arn:aws:iam::aws:policy/AdministratorAccess", "--yes")
	prepare.cmd.Env = append(prepare.cmd.Env, "AWS_ACCESS_KEY_ID="+other)
	prepare.start().exits(0)
	cloud, far := u.cloud.Config(), u.cloud.ConfigIn(other)
	far.Region = "eu-west-1"
	u.logs(cloud, "one", "shared", time.Second, "before the watch")

	p := u.command("watch", "--all").start().rests(1)
	equal(t, "deploys that succeeded: "+p.String(), p.times("Deploy succeeded"), 1)
	u.logs(cloud, strings.ToLower(stock), "shared", 0, "from the CDK's handler")
	u.logs(cloud, "one", "shared", 0, "first")
	u.logs(cloud, "deep", "", 0, "nested")
	u.logs(far, "fn", "", 0, "far away")
	p.says("[App/One] first\n", "[App~Inner/Deep] nested\n", "[Far/Fn eu-west-1 "+other+"] far away\n")

	u.save("src/App.json", stackOf(function("Two", "", "shared"), nested))
	p.rests(2)
	u.logs(cloud, "two", "shared", 0, "second")
	p.says("[App/Two] second\n")
	u.logs(cloud, "one", "shared", 0, "from one that is gone")
	u.logs(cloud, "two", "shared", 0, "third")
	p.says("third\n")

	u.deny("FilterLogEvents")
	p.says("cannot be read, and stackrun keeps trying")
	u.save("src/App.json", stackOf(nested))
	p.rests(3).stops().neverSays("before the watch", "from the CDK's handler", "that is gone")
	equal(t, "deploys that succeeded", p.times("Deploy succeeded"), 3)
	equal(t, "times that an event is shown", p.times("] first"), 1)
}

func TestSinceIsADurationOrATime(t *testing.T) {
	now := time.Date(2026, 1, 31, 9, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Duration{
		"0": 0, "90s": 90 * time.Second, "1h30m": 90 * time.Minute, "7d": 7 * 24 * time.Hour, "2026-01-31": 9 * time.Hour,
		"2026-01-31T09:00:00+01:00": time.Hour, "2026-01-31T08:59:59.500Z": time.Second / 2, "2026-01-31 08:00:00 UTC": time.Hour,
	} {
		equal(t, text, now.Sub(must(parseSince(text, now))), want)
	}
	for _, text := range []string{"", "5", "-5m", "-1d", "d", "31.01.2026"} {
		if at, err := parseSince(text, now); err == nil {
			t.Errorf("%q: got %v", text, at)
		}
	}
}
