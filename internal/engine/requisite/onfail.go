package requisite

// OnfailTargets returns the states whose failure fires a state.
func (g *Graph) OnfailTargets(state int) []int {
	var targets []int
	for _, e := range g.edges[state] {
		if isOnfail(e.kind) {
			targets = append(targets, e.targets.States...)
		}
	}
	return targets
}
