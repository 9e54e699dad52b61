# yaml-language-server: $schema=../docs/policy.schema.json
preset: destructive
rules:
  - name: no port open to the world
    findings: opens-to-world
    then: deny
  - name: Dev is unattended
    stacks: Dev-*
    then: allow
  - name: Prod asks the platform group
    stacks: Prod-*
    then: ask
    approvers: [S0PLATFORM, "arn:aws:iam::111122223333:role/Platform"]
