package local

import (
	"context"
	"encoding/json"

	"github.com/stackrun/stackrun/events"
	"github.com/stackrun/stackrun/statemachine"
)

// installNight registers the nightly state machine. Nothing starts it but a request.
func (p *Pipeline) installNight() error {
	machine, err := load(statemachine.Scrub)
	if err == nil {
		p.NightARN = p.States.Register(Name+"-scrub", machine, nil)
	}
	return err
}

// Night starts the nightly scrub as its schedule does on AWS, waits, and gives its record.
// What it found is no error.
func (p *Pipeline) Night(ctx context.Context, mode events.NightMode) (*events.Run, error) {
	return p.Sweep(ctx, events.NightInput{Mode: mode})
}

// Sweep is Night with all that the schedule can ask for.
func (p *Pipeline) Sweep(ctx context.Context, asked events.NightInput) (*events.Run, error) {
	input, err := json.Marshal(asked)
	if err != nil {
		return nil, err
	}
	execution, err := p.States.Start(p.NightARN, "", input)
	if err != nil {
		return nil, err
	}
	output, err := execution.Wait(ctx)
	if err != nil {
		return nil, err
	}
	var last events.Night
	if err := json.Unmarshal(output, &last); err != nil {
		return nil, err
	}
	return p.Engine.Run(ctx, last.Run)
}
