package cloud

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

const (
	// longestThought is how long AWS may be silent before its answer begins.
	longestThought = 2 * time.Minute
	// longestStall is how long it may be silent in the middle of one.
	longestStall = 30 * time.Second
)

var errStalled = errors.New("the connection stalled")

// watchdog is an HTTP client that gives whole answers or none. The SDK would wait for ever on
// an answer that stalls, and does not repeat a call whose answer was cut in its body. Here
// both are a lost connection. Archives are read by range, so no answer is large.
type watchdog struct {
	client         aws.HTTPClient
	thought, stall time.Duration
}

func (w watchdog) Do(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	defer cancel(nil)
	alarm := time.AfterFunc(w.thought, func() { cancel(errStalled) })
	defer alarm.Stop()

	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = moving{request.Body, alarm, w.thought}
	}
	response, err := w.client.Do(request)
	if err == nil {
		alarm.Reset(w.stall)
		err = readWhole(response, moving{response.Body, alarm, w.stall})
	}
	switch {
	case err == nil:
		return response, nil
	case errors.Is(context.Cause(ctx), errStalled):
		return nil, errStalled
	default:
		return nil, err
	}
}

func readWhole(response *http.Response, body io.ReadCloser) error {
	defer body.Close() //nolint:errcheck // it is only read
	const mostReserved = 1 << 20
	whole := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), mostReserved)+bytes.MinRead))
	_, err := whole.ReadFrom(body)
	response.Body = io.NopCloser(whole)
	return err
}

// moving puts off an alarm for as long as bytes keep coming.
type moving struct {
	io.ReadCloser
	alarm *time.Timer
	quiet time.Duration
}

func (m moving) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	m.alarm.Reset(m.quiet)
	return n, err
}

// Watched is a client on which no answer can hang.
func Watched(client aws.HTTPClient) aws.HTTPClient {
	return watchdog{client, longestThought, longestStall}
}
