package redirect

// A check sends one request at a time, at a limited rate, and follows no redirect by itself.

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/batchdedup/batchdedup/stages/moves"
)

const (
	requestTimeout = 30 * time.Second
	// A site that says it is busy is asked again so many times, after the wait that it asks for, up to maxWait.
	maxRetries = 3
	maxWait    = time.Minute
	// So much of a body is read.
	maxBody = 256 << 10
)

// A request is for a path and query at an origin. Unless host is empty, it names that one of the origin's hosts.
type request struct{ origin, host, uri string }

type response struct {
	status   int
	location string
	moves.Served
}

type client struct {
	http     http.Client
	interval time.Duration
	next     time.Time // at which a request may be sent
}

func newClient(rate float64) *client {
	return &client{
		interval: time.Duration(float64(time.Second) / rate),
		http: http.Client{
			Timeout:       requestTimeout,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
}

func (c *client) get(ctx context.Context, r request) (response, error) {
	asked, err := http.NewRequestWithContext(ctx, http.MethodGet, r.origin+r.uri, nil)
	if err != nil {
		return response{}, err
	}
	asked.Header.Set("User-Agent", "batchdedup (moves check)")
	if r.host != "" {
		asked.Host = r.host
	}
	for retries := 0; ; retries++ {
		select {
		case <-ctx.Done():
			return response{}, ctx.Err()
		case <-time.After(time.Until(c.next)):
		}
		c.next = time.Now().Add(c.interval)
		answer, err := c.http.Do(asked)
		if err != nil {
			return response{}, errors.Unwrap(err) // without the URL
		}
		body, _ := io.ReadAll(io.LimitReader(answer.Body, maxBody)) // what has come is enough
		_ = answer.Body.Close()
		got := response{status: answer.StatusCode}
		if got.status/100 == 3 {
			got.location = answer.Header.Get("Location")
		}
		if !strings.Contains(answer.Header.Get("Content-Type"), "html") {
			body = nil
		}
		got.Served = moves.Inspect(r.origin+r.uri, strings.Join(answer.Header.Values("X-Robots-Tag"), ","), body)
		wait, isBusy := retryAfter(answer, retries)
		if !isBusy || retries == maxRetries {
			return got, nil
		}
		c.next = time.Now().Add(max(min(wait, maxWait), c.interval))
	}
}

// retryAfter reports whether the site asks for a pause, and for how long.
func retryAfter(answer *http.Response, retries int) (wait time.Duration, isBusy bool) {
	header := answer.Header.Get("Retry-After")
	isBusy = answer.StatusCode == http.StatusTooManyRequests || answer.StatusCode == http.StatusServiceUnavailable && header != ""
	if seconds, err := strconv.Atoi(header); err == nil {
		return time.Duration(seconds) * time.Second, isBusy
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date), isBusy
	}
	return time.Second << retries, isBusy
}
