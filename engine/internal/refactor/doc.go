// Package refactor finds the resources whose logical id or stack has changed, and works out the edits that move their records.
package refactor
