package night

import "slices"

// deal spreads each account's apps over lanes. While there are lanes enough, no two accounts share one, so an account
// whose calls hang until the handler's deadline fails only its own.
func deal(accounts [][]app) [][]app {
	accounts = slices.DeleteFunc(slices.Clone(accounts), func(apps []app) bool { return len(apps) == 0 })
	lanes, used := make([][]app, maxLanes), 0
	for i, share := range shares(accounts) {
		for n, a := range accounts[i] {
			lane := (used + n%share) % maxLanes
			lanes[lane] = append(lanes[lane], a)
		}
		used += share
	}
	return lanes[:min(used, maxLanes)]
}

// shares says how many lanes each account gets: one, and then by turns one more, up to one for each app.
func shares(accounts [][]app) []int {
	counts, spare := slices.Repeat([]int{1}, len(accounts)), maxLanes-len(accounts)
	for range maxLanes {
		for i, apps := range accounts {
			if spare > 0 && counts[i] < len(apps) {
				counts[i]++
				spare--
			}
		}
	}
	return counts
}
