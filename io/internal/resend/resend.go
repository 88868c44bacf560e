// Package resend repeats HTTP requests that fail for a passing reason.
package resend

import (
	"context"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

// Attempts is how many times a request is sent at most.
const Attempts = 6

// A Transport sends a request again after a lost connection, a 408, a 429 or a 5xx. The server may have
// acted on an earlier attempt, so a request must be safe to repeat. Its body must have a GetBody.
type Transport struct{ Base http.RoundTripper }

// RoundTrip gives the last attempt's outcome.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	for attempt := 1; ; attempt++ {
		response, err := t.Base.RoundTrip(request)
		if attempt == Attempts || err == nil && !IsPassing(response.StatusCode) {
			return response, err
		}
		pause := rand.N(200 * time.Millisecond << attempt)
		if err == nil {
			seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
			pause = max(pause, time.Duration(min(seconds, 60))*time.Second)
			_ = response.Body.Close()
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pause):
		}
		if request.GetBody != nil {
			request = request.Clone(ctx)
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

// IsPassing reports whether a status says that the same request may succeed later.
func IsPassing(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}
