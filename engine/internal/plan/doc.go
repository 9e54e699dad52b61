// Package plan turns templates, state and facts into steps. It changes nothing and calls
// no AWS client: what it must know of the world, it asks of Facts.
//
// A deploy is planned stack by stack, producers first (deploy.go), and resource by resource, each
// after those that it reads (stack.go). For one resource:
//
//	record, template, facts, options --decide.go--> decision --derive.go--> step, row, outcome
//	                                                         --notices.go-> refusals, warnings
//
// resource.go enters the results in the graph and the review. At apply, fit.go checks the step,
// whose values are then known, against what was planned. deletes.go plans what leaves a stack,
// and undo.go and reversal.go plan a rollback as the difference from an earlier state. ownership.go and
// handover.go see to it that a thing in AWS has one record, and outlasts a move to another.
//
// # Terms
//
//   - A record is what state holds of one resource.
//   - A thing is what a record stands for in AWS: a resource, or something attached to one.
//   - A step is what the executor does, and a row is what a person reviews.
//   - A gate is a step that only joins others. A lane is stacks that depend on each other, and their steps.
//   - An outcome is what the readers of a resource will see once its step has run.
//   - A route is the SDK provider or Cloud Control. A gap is a property that the SDK provider cannot send.
//     It is waived if --prefer-sdk-route names it, and otherwise open. A waived create-only value is withheld.
//   - To replace is to swap a resource for a new one because its template needs that. To recreate is to
//     delete it and create it on the other route because a flag asks for that.
//   - A child is a resource that AWS removes or unlinks with its parent, as a role's policy.
//   - A leftover is in AWS and due for deletion: it was replaced, or its create failed halfway.
//     To retire a resource is to make it one. A slot is a leftover's key in state.
//   - A pending create was begun by a killed run, and AWS has not shown it.
//   - A missing resource was deleted in order to be made again, and is not back.
//   - An orphan was retained by a rollback, and a later deploy may take it back.
//   - A problem fails a plan if it makes it meaningless, and refuses it if it only may not run.
//     A preview shows a refusal as a warning.
package plan
