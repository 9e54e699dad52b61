package plan

import (
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
	"github.com/stackrun/stackrun/events"
)

// refuseNamesakes refuses the first deploy of each stack that CloudFormation runs under the same
// name. It would make a second copy of every resource, and leave the data in the first.
func (d *deployment) refuseNamesakes() {
	if d.Request.IgnoreCloudformationStack {
		return
	}
	for _, r := range d.roots {
		if firstDeploy := d.old(r.id) == nil && r.hasWork; !firstDeploy {
			continue
		}
		d.consult(func() (conclude func()) {
			refusal := namesake(r.id, d.Facts.CloudFormationStatus(r.id))
			return func() {
				if refusal != nil {
					d.refuse(refusal, r.id, "")
				}
			}
		})
	}
}

// namesake is the refusal that a CloudFormation stack of this status draws. One that holds no resources draws none.
func namesake(id state.ID, status string) *events.Problem {
	migrate := "`stackrun import " + id.Name + " --migrate-from-cloudformation`"
	var next string
	switch {
	case status == "", status == "DELETE_COMPLETE", status == "ROLLBACK_COMPLETE", status == "REVIEW_IN_PROGRESS":
		return nil
	case status == "DELETE_IN_PROGRESS", status == "ROLLBACK_IN_PROGRESS":
		next = "Wait until CloudFormation has deleted its resources, then deploy."
	case strings.HasSuffix(status, "_IN_PROGRESS"):
		next = "Wait until CloudFormation has finished, then move its resources here with " + migrate + "."
	case strings.HasSuffix(status, "_FAILED") && status != "DELETE_FAILED":
		next = "Delete it in CloudFormation, or repair it there and move its resources here with " + migrate + "."
	default:
		next = "Move its resources here with " + migrate + "."
	}
	return fault.New(fault.StackInCloudFormation, next+" To deploy a second copy beside it, pass --ignore-cloudformation-stack.",
		"CloudFormation runs a stack of this name in %s (%s), and a deploy would create all its resources again", id.Region, status)
}
