version: "2"

run:
  tests: true
  timeout: 30m
  build-tags: [lambda.norpc, grpcnotrace] # as in the Makefile, to share its build cache

linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, revive, unparam]
  exclusions:
    rules:
      - linters: [staticcheck] # deprecated for other programs, and used by ours
        text: "SA1019: .* It is exported only for stackrun's own"
  settings:
    depguard:
      # The layers of docs/architecture.md. Each rule keeps one from every package that is not in it or above it.
      rules:
        facade:
          files: ["**/engine/internal/**", "!$test", "!**/engine/internal/rig/**"]
          deny:
            - {pkg: "github.com/stackrun/stackrun/engine$", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/sandbox", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/build", desc: a pipeline executes nothing}
            - {pkg: "github.com/stackrun/stackrun/functions", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/infra", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/statemachine", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/client", desc: imports point down}
        runs:
          files: ["**/engine/internal/**", "!$test", "!**/engine/internal/{rig,run,night}/**"]
          deny:
            - {pkg: "github.com/stackrun/stackrun/engine/internal/run$", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/night", desc: imports point down}
        commands:
          files: ["**/engine/internal/**", "!$test", "!**/engine/internal/{rig,run,night,command}/**"]
          deny:
            - {pkg: "github.com/stackrun/stackrun/engine/internal/command", desc: imports point down}
        services:
          files: ["**/engine/internal/**", "!$test", "!**/engine/internal/{rig,run,night,command,alarm,appcontext,approval,inbox,job,lease,notify,publish,revert,runfiles,runid,installation,retry,tail}/**"]
          deny:
            - {pkg: "github.com/stackrun/stackrun/engine/internal/alarm", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/appcontext", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/approval", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/inbox", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/job", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/lease", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/notify", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/publish", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/revert", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/runfiles", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/runid", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/installation", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/retry", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/tail", desc: imports point down}
        work:
          files: ["**/engine/internal/**", "!$test", "!**/engine/internal/{rig,run,night,command,alarm,appcontext,approval,inbox,job,lease,notify,publish,revert,runfiles,runid,installation,retry,tail,execute,adopt,export,scrub,garbage,drift,report,slack}/**"]
          deny:
            - {pkg: "github.com/stackrun/stackrun/engine/internal/execute", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/adopt", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/export", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/scrub", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/garbage", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/drift", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/report", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/slack", desc: imports point down}
        aws:
          files: ["**/engine/internal/**", "!$test", "!**/engine/internal/{rig,run,night,command,alarm,appcontext,approval,inbox,job,lease,notify,publish,revert,runfiles,runid,installation,retry,tail,execute,adopt,export,scrub,garbage,drift,report,slack,lookup,simulation,account,registry,provider,store,liveaccount}/**"]
          deny:
            - {pkg: "github.com/stackrun/stackrun/engine/internal/lookup", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/simulation", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/account", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/provider", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/registry", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/store", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/liveaccount", desc: imports point down}
        planning:
          files: ["**/engine/internal/**", "!$test", "!**/engine/internal/{rig,run,night,command,alarm,appcontext,approval,inbox,job,lease,notify,publish,revert,runfiles,runid,installation,retry,tail,execute,adopt,export,scrub,garbage,drift,report,slack,lookup,simulation,account,registry,provider,store,liveaccount,policy,plan,compare,permission,refactor}/**"]
          deny:
            - {pkg: "github.com/stackrun/stackrun/engine/internal/plan", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/policy", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/compare", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/permission", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/refactor", desc: imports point down}
        formats:
          files: ["**/engine/internal/**", "!$test", "!**/engine/internal/{rig,run,night,command,alarm,appcontext,approval,inbox,job,lease,notify,publish,revert,runfiles,runid,installation,retry,tail,execute,adopt,export,scrub,garbage,drift,report,slack,lookup,simulation,account,registry,provider,store,liveaccount,policy,plan,compare,permission,refactor,assembly,template,catalog,state,wave}/**"]
          deny:
            - {pkg: "github.com/stackrun/stackrun/engine/internal/assembly", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/template", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/catalog", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/state", desc: imports point down}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/wave", desc: imports point down}
        pure:
          files: ["**/engine/internal/{plan,refactor,template,catalog,state,wave}/**", "!$test"]
          deny:
            - {pkg: "github.com/aws/aws-sdk-go-v2/service", desc: this package calls no AWS service}
            - {pkg: "github.com/stackrun/stackrun/engine/internal/cloud", desc: this package calls no AWS service}
        events:
          files: ["**/events/*.go", "!**/engine/**", "!$test"]
          deny:
            - {pkg: "github.com/stackrun/stackrun", desc: events imports nothing of ours}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
