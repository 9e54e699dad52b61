// Package synthesis runs a CDK app and answers its context lookups. It stands apart from package engine, so that the
// pipeline's functions do not link it.
//
// Deprecated: It is exported only for stackrun's own CLI.
package synthesis

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/stackrun/stackrun/engine/internal/appcontext"
	"github.com/stackrun/stackrun/engine/internal/assembly"
	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/installation"
	"github.com/stackrun/stackrun/events"
)

// Options say how an app is run, and where its answers come from.
type Options struct {
	// App synthesizes into Dir, with these values over its other context.
	App func(ctx context.Context, values map[string]json.RawMessage) error
	Dir string
	// AWS is called only if there is something to look up.
	AWS func(context.Context) (aws.Config, error)
	// NoLookups fails each lookup, and StandIns makes the answers up.
	NoLookups, StandIns bool
	Say                 func(format string, args ...any)
}

// SavedContext gives what the current folder's cdk.context.json holds.
func SavedContext() (map[string]json.RawMessage, error) { return appcontext.Saved(appcontext.File) }

// Run synthesizes until the app asks for nothing new, and gives the keys that got stand-ins.
func Run(ctx context.Context, o Options) (standIns []string, err error) {
	f := &finder{Options: o}
	s := appcontext.Synthesis{App: o.App, Dir: o.Dir, File: appcontext.File, Find: f.find, Rehearses: f.rehearses, Say: o.Say}
	return s.Run(ctx)
}

type finder struct {
	Options
	mu   sync.Mutex
	home *installation.Installation
	err  error
}

func (f *finder) find(ctx context.Context, l assembly.Lookup) (json.RawMessage, error) {
	switch {
	case f.NoLookups:
		return nil, errors.New(`lookups are off, by --no-lookups or "lookups" in cdk.json`)
	case f.StandIns:
		return appcontext.StandIn(l)
	}
	found, err := appcontext.Find(ctx, f.reach, l)
	if err != nil && f.rehearses() {
		return appcontext.StandIn(l)
	}
	return found, err
}

// rehearses holds also on a lasting sandbox that simulates: it answers for any account, real ones too.
func (f *finder) rehearses() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.StandIns || f.home != nil && f.home.App(nil, events.Request{}).Rehearsal
}

func (f *finder) reach(ctx context.Context, account, region string) (*cloud.Session, error) {
	home, err := f.connect(ctx, region)
	if err != nil {
		return nil, err
	}
	session, err := home.ReadOnlyIn(ctx, account)
	if err != nil {
		return nil, err
	}
	return session.In(region), nil
}

// connect tries once. The first lookup's region serves a user who has configured none.
func (f *finder) connect(ctx context.Context, region string) (*installation.Installation, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.home != nil || f.err != nil {
		return f.home, f.err
	}
	var config aws.Config
	if config, f.err = f.AWS(ctx); f.err == nil {
		config.Region = cmp.Or(config.Region, region)
		f.home, f.err = installation.Connect(ctx, installation.Config{AWS: config})
	}
	return f.home, f.err
}
