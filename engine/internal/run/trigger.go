package run

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"github.com/stackrun/stackrun/engine/internal/cloud"
	"github.com/stackrun/stackrun/engine/internal/fault"
	"github.com/stackrun/stackrun/engine/internal/inbox"
	"github.com/stackrun/stackrun/engine/internal/runid"
	"github.com/stackrun/stackrun/events"
)

// Trigger starts the run of an upload, and gives its id. That is empty if the object starts no run.
func (s *Service) Trigger(ctx context.Context, upload events.Upload, uploader string) (string, error) {
	object, err := inbox.Locate(ctx, s.inst, upload)
	if err != nil || object == nil {
		return "", err
	}
	id := runid.OfUpload(object.Modified, object.Upload)
	run := &events.Run{
		ID: id, Status: events.Planning, StartedBy: uploader, Started: object.Modified, Upload: &object.Upload,
	}
	if app, _, inFolder := strings.Cut(object.Upload.Key, "/"); inFolder {
		run.App = app
	}
	return id, s.start(ctx, run)
}

// start stores a run's first record, and starts its execution. It can be repeated.
func (s *Service) start(ctx context.Context, run *events.Run) error {
	run.Execution = s.inst.Executions() + ":" + run.ID
	created, err := s.inst.Store.CreateRun(ctx, run)
	if err != nil {
		return err
	}
	if !created {
		// Step Functions forgets a name after 90 days, and an ended run must stay ended.
		known, err := s.inst.Store.Run(ctx, run.ID)
		if err != nil || known.Status.Ended() {
			return err
		}
	}
	return s.startExecution(ctx, run.ID)
}

func (s *Service) startExecution(ctx context.Context, id string) error {
	input, err := json.Marshal(events.Payload{Run: id})
	if err != nil {
		return err
	}
	machine := s.inst.StateMachine
	in := &sfn.StartExecutionInput{StateMachineArn: &machine, Name: &id, Input: new(string(input))}
	_, err = s.inst.StepFunctions(machine).StartExecution(ctx, in)
	if cloud.Code(err) == "ExecutionAlreadyExists" {
		return nil
	}
	return err
}

// Stopped closes the record of a run whose execution ended without reaching its last state.
func (s *Service) Stopped(ctx context.Context, id, status string) error {
	outcome := events.Failed
	if status == "ABORTED" {
		outcome = events.Cancelled
	}
	h, wasOpen := s.host(id), false
	run, err := h.updateRecord(ctx, func(run *events.Run) {
		wasOpen = true
		run.Status, run.Ended, run.ExitCode = outcome, s.inst.Now(), exitFailed
		run.Errors = append(run.Errors, interrupted("its execution ended as "+status))
		endWave(run)
	})
	if fault.Is(err, fault.RunNotFound) { // someone started the execution by hand
		return nil
	}
	if err != nil {
		return err
	}
	h.publish(ctx, run) // also of a record that was closed by a handler which then died, or by a later run
	if wasOpen {
		h.announce(ctx, run)
	}
	return nil
}
