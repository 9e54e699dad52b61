// Package run carries out the states of the run machine. Each has a method of Service, and a file:
//
//	                                          +--- Advance <--+
//	                                          v               |
//	Trigger -> Plan -> PromptWait -> Lock -> Slice ... Slice -+-> Finish
//	            ^                     | \                          |
//	            +---------------------+- Settle                    |
//	            +------------------ the next wave -----------------+
//
// A run is one command on some stacks. Its record is what `stackrun runs` shows. A round is one pass through
// Plan: a run plans again after an approval, and whenever its stacks have changed under it. A lane is a set of
// stacks that depend on each other, and a slice is one handler call's share of a lane's work.
// A share is one account's part of a run. The record and the plans stay in the run's own account.
//
// A run has a host, which keeps what passes between its states and speaks to its people. The pipeline is one, and
// a direct run is its own. The states do not ask which they have.
//
// What differs between commands is in package command, and the steps themselves run in package execute.
package run
