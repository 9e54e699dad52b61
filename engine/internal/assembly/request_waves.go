package assembly

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stackrun/stackrun/engine/internal/trust"
	"github.com/stackrun/stackrun/engine/internal/value"
	"github.com/stackrun/stackrun/engine/internal/wave"
	"github.com/stackrun/stackrun/events"
)

// Nothing here takes null or an empty list for an absent key: a script's unset variable must not widen a run to all
// accounts or stacks, or drop its waves or alarms.

// parseAccounts reads one id or a list of them. What says where they stand.
func parseAccounts(what string, raw json.RawMessage) (events.List, error) {
	var ids events.List
	if json.Unmarshal(raw, &ids) != nil {
		return nil, badRequest(`Write each id in quotes, such as "012345678901": a number loses its leading zeros.`,
			"%s must be a string or a list of strings", what)
	}
	if len(ids) == 0 {
		return nil, badRequest("Name an account, or remove the key.", "%s is empty", what)
	}
	for _, id := range ids {
		if !trust.IsAccountID(id) {
			return nil, badRequest("Give each id as a string of its own, without dashes.", "%s has %.40q, which is not an account's 12 digits", what, id)
		}
	}
	return ids, nil
}

func parseWaves(raw json.RawMessage) ([]events.Wave, error) {
	var items []json.RawMessage
	switch err := json.Unmarshal(raw, &items); {
	case err != nil:
		return nil, badRequest(`Write one such as ["Dev/*", "Prod/*"].`, `"waves" must be a list`)
	case len(items) == 0:
		return nil, badRequest("Name a wave, or remove the key to deploy all stacks at once.", `"waves" is empty`)
	case len(items) > wave.Max:
		return nil, badRequest("Put more stacks in each.", "there are %d waves, and a deploy may have %d", len(items), wave.Max)
	}
	waves, errs := make([]events.Wave, len(items)), make([]error, len(items))
	for i, item := range items {
		waves[i], errs[i] = parseWave(fmt.Sprintf("wave %d", i+1), item)
	}
	return waves, errors.Join(errs...)
}

// parseWave reports a wave's first mistake.
func parseWave(what string, raw json.RawMessage) (w events.Wave, err error) {
	given := map[string]json.RawMessage{"stacks": raw}
	if bytes.HasPrefix(raw, []byte("{")) {
		if key, found := repeatedKey(raw); found {
			return w, badRequest("Keep one of them.", "%s: %q is given twice", what, key)
		}
		clear(given)
		_ = json.Unmarshal(raw, &given) // it is part of a valid file
	}
	for _, key := range value.Keys(given) {
		where := fmt.Sprintf("%s: %q", what, key)
		switch key {
		case "stacks":
			w.Stacks, err = parseNames(where, given[key])
		case "alarms":
			w.Alarms, err = parseNames(where, given[key])
		case "accounts":
			w.Accounts, err = parseAccounts(where, given[key])
		case "bake":
			if json.Unmarshal(given[key], &w.Bake) != nil || w.Bake == "" {
				err = badRequest("Correct its value.", `%s must be a duration such as "10m"`, where)
			}
		default:
			err = badRequest("A wave has stacks, accounts, bake and alarms.", "%s: unknown key %q", what, key)
		}
		if err != nil {
			return w, err
		}
	}
	if mistakes := wave.Mistakes(w); len(mistakes) > 0 {
		return w, badRequest("Correct the wave.", "%s: %s", what, mistakes[0])
	}
	return w, nil
}

func parseNames(what string, raw json.RawMessage) (events.List, error) {
	var names events.List
	if json.Unmarshal(raw, &names) != nil {
		return nil, badRequest("Correct its value.", "%s must be a string or a list of strings", what)
	}
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return strings.TrimSpace(name) == "" }) {
		return nil, badRequest("Name one, or remove it.", "%s is empty, or has an empty item", what)
	}
	return names, nil
}
