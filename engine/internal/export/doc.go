// Package export hands stacks to CloudFormation, with no resource replaced.
//
// A survey sorts a stack's resources: CloudFormation imports one, makes it again, or can do neither, which blocks the
// export. The hand-over is then a row of changes, each of which is one change set:
//
//	leave wrappers -> import, in batches -> remake what cannot be imported -> the app's own template
//
// A nested stack goes through them first, as a stack of its own, and its parent then imports it.
//
// A departure is the note in state that this has begun. It keeps other commands away, and has the ARN of the
// CloudFormation stack before any change set is executed, so that a namesake is never taken for it. Beyond that no
// step remembers anything: each asks CloudFormation where things stand, so a later run goes on from any point.
//
// A mention is a Ref, an Fn::GetAtt or a variable of Fn::Sub. It is unsteady if CloudFormation will give it another
// value than stackrun did. To pin one is to write its present value in its place, for the import alone.
package export
