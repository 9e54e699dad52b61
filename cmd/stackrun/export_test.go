package main

import "testing"

func TestTheWayOutIsCheckedWithNoAccountAndTakenAfterADeploy(t *testing.T) {
	u := newUser(t)
	u.run(0, "export", "--all", "--dry-run", "--local", "-a", workload("serverless")).says("Imported by CloudFormation", "Made again by CloudFormation")
	u.withCloud().app("App", greeting)
	u.run(0, "deploy")
	u.run(0, "export", "--yes").says("exported")
	u.run(0, "export", "--yes").says("nothing is left to export")
}
