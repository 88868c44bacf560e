package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

// StallLimit is how long a request may go without a byte sent or received. Tests shorten it.
var StallLimit = time.Minute

// A StallGuard sends a request by its function, and fails it with a timeout if it makes no progress.
// A limit on the whole request would instead fail large transfers on slow links.
type StallGuard func(*http.Request) (*http.Response, error)

// RoundTrip makes the guard an http.RoundTripper.
func (send StallGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	limit := StallLimit
	if request.Header.Get("X-Amz-Copy-Source") != "" { // some servers are silent while they copy gigabytes
		limit *= 10
	}
	stalled := fmt.Errorf("the server was silent for %v: %w", limit, os.ErrDeadlineExceeded)
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(limit, func() { cancel(stalled) })
	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = sentBody{ReadCloser: request.Body, timer: timer, limit: limit}
	}
	response, err := send(request)
	timer.Stop()
	if err != nil {
		if errors.Is(context.Cause(ctx), stalled) {
			err = stalled
		}
		cancel(nil)
		return nil, err
	}
	response.Body = receivedBody{body: response.Body, timer: timer, limit: limit, cancel: cancel}
	return response, nil
}

// A sentBody restarts the timer whenever the connection takes more of it.
type sentBody struct {
	io.ReadCloser
	timer *time.Timer
	limit time.Duration
}

func (b sentBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.limit)
	return b.ReadCloser.Read(p)
}

// A receivedBody runs the timer only during a read, so that a slow caller is not taken for a slow server.
type receivedBody struct {
	body   io.ReadCloser
	timer  *time.Timer
	limit  time.Duration
	cancel context.CancelCauseFunc
}

func (b receivedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.limit)
	defer b.timer.Stop()
	return b.body.Read(p)
}

func (b receivedBody) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}
