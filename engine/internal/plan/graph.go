package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/state"
)

// sorted orders nodes so that each follows those it needs, and otherwise as given. If
// there is a cycle it gives one, and the order ignores the edge that closed each.
func sorted[T comparable](nodes []T, needs func(T) []T) (order, cycle []T) {
	const visiting, done = 1, 2
	seen := make(map[T]int, len(nodes))
	var path []T
	var visit func(T)
	visit = func(n T) {
		if seen[n] == visiting && cycle == nil {
			cycle = append(slices.Clone(path[slices.Index(path, n):]), n)
		}
		if seen[n] != 0 {
			return
		}
		seen[n] = visiting
		path = append(path, n)
		for _, need := range needs(n) {
			visit(need)
		}
		seen[n] = done
		path = path[:len(path)-1]
		order = append(order, n)
	}
	for _, n := range nodes {
		visit(n)
	}
	return order, cycle
}

func cycleError(what string, path []string) error {
	return fault.New(fault.DependencyError, "Remove one of these dependencies.",
		"%s form a cycle: %s", what, strings.Join(path, " -> "))
}

// Node is a step while its graph is built.
type Node struct {
	Step
	needs []*Node
}

// Follows makes the step wait for others. Nil ones are ignored.
func (n *Node) Follows(others ...*Node) *Node {
	for _, other := range others {
		if other != nil {
			n.needs = append(n.needs, other)
		}
	}
	return n
}

// Graph collects steps, and parts them into lanes.
type Graph struct {
	nodes  []*Node
	joined map[state.ID]state.ID
}

const undoKey = "undo "

// IsUndo reports whether a step's key is that of a rollback's step.
func IsUndo(key string) bool { return strings.HasPrefix(key, undoKey) }

// Add adds a step. what tells it from the other steps of its action and stack.
func (g *Graph) Add(s Step, what string) *Node {
	s.Key = s.Stack.String() + " " + string(s.Action) + " " + what
	if s.Undo {
		s.Key = undoKey + s.Key
	}
	n := &Node{Step: s}
	g.nodes = append(g.nodes, n)
	return n
}

func (g *Graph) gate(id state.ID, what string, after ...*Node) *Node {
	return g.Add(Step{Action: Gate, Stack: id}, what).Follows(after...)
}

// Join puts two top-level stacks in one lane.
func (g *Graph) Join(a, b state.ID) {
	a, b = g.leader(a), g.leader(b)
	if a != b {
		if g.joined == nil {
			g.joined = map[state.ID]state.ID{}
		}
		g.joined[b] = a
	}
}

// leader is the one stack that stands for all those of a lane.
func (g *Graph) leader(id state.ID) state.ID {
	for id = id.Root(); ; {
		next, ok := g.joined[id]
		if !ok {
			return id
		}
		id = next
	}
}

func (n *Node) idle() bool { return n.Action == Gate || n.Action == Barrier || n.Action == Bake }

// Lanes orders the steps of the given top-level stacks. A lane with nothing to do is left
// out, and so is each gate that joins nothing.
func (g *Graph) Lanes(stacks []state.ID) []Lane {
	var lanes []*Lane
	byLeader, busy := map[state.ID]*Lane{}, map[*Lane]bool{}
	for _, id := range stacks {
		lane := byLeader[g.leader(id)]
		if lane == nil {
			lane = new(Lane)
			byLeader[g.leader(id)] = lane
			lanes = append(lanes, lane)
		}
		lane.Stacks = append(lane.Stacks, id)
	}
	// Only deletes can form a cycle here, from dependencies recorded at different times.
	order, _ := sorted(g.nodes, func(n *Node) []*Node { return n.needs })
	index := make(map[*Node]int, len(order))
	for _, n := range order {
		lane, step := byLeader[g.leader(n.Stack)], n.Step
		for _, need := range n.needs {
			if i, ok := index[need]; ok {
				step.After = append(step.After, i)
			}
		}
		slices.Sort(step.After)
		step.After = slices.Compact(step.After)
		switch {
		case n.idle() && len(step.After) == 0:
			continue
		case n.Action == Gate && len(step.After) == 1:
			index[n] = step.After[0]
		default:
			index[n] = len(lane.Steps)
			lane.Steps = append(lane.Steps, step)
			busy[lane] = busy[lane] || !n.idle()
		}
	}
	var out []Lane
	for _, lane := range lanes {
		if busy[lane] {
			out = append(out, *lane)
		}
	}
	return atMost(maxLanes, out)
}

// atMost has unrelated stacks share lanes, so that there are no more than so many.
func atMost(limit int, lanes []Lane) []Lane {
	for i := limit; i < len(lanes); i++ {
		lanes[i%limit].absorb(lanes[i])
	}
	return lanes[:min(len(lanes), limit)]
}

// maxLanes keeps the lanes' answers within one Step Functions payload, and their events
// within one history. Beyond it, unrelated stacks share a lane, and so fail together.
const maxLanes = 200

func (l *Lane) absorb(other Lane) {
	offset := len(l.Steps)
	for _, step := range other.Steps {
		for i := range step.After {
			step.After[i] += offset
		}
		l.Steps = append(l.Steps, step)
	}
	l.Stacks = append(l.Stacks, other.Stacks...)
	if l.Paths == nil {
		l.Paths = other.Paths
	} else {
		maps.Copy(l.Paths, other.Paths)
	}
}
