package fault

// The codes of carrying out a move.
var (
	MoveRefused = define(runsArea, "MOVE_REFUSED",
		"A record or stack cannot move: its place is taken, a deploy of its stack is unfinished, or it holds a secret in the clear. "+
			"Nothing has moved.",
		"Follow the message, then run again.")
	StackLeftBehind = define(runsArea, "STACK_LEFT_BEHIND",
		"Resources have moved out of a stack that the app no longer has, and its state has to stay.",
		"Remove it with `stackrun state destroy` once it is not needed.")
)
