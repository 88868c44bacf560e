// Package search talks to a search engine over HTTP: it saves an index of Elasticsearch or OpenSearch as
// input for a job, and sends deletes and updates to those and to Solr.
package search

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/batchdedup/batchdedup/internal/base/budget"
	"github.com/batchdedup/batchdedup/io/corpus"
)

// The environment variables that hold credentials. None is taken from a flag or a URL, which logs would show.
const (
	userVariable     = "BATCHDEDUP_SEARCH_USER"
	passwordVariable = "BATCHDEDUP_SEARCH_PASSWORD"
	keyVariable      = "BATCHDEDUP_SEARCH_API_KEY"
	caVariable       = "BATCHDEDUP_SEARCH_CA_FILE"
)

// An API is the dialect of a server.
type API string

// The dialects. Elasticsearch and OpenSearch differ only in how they are pulled from.
const (
	Elasticsearch API = "elasticsearch"
	OpenSearch    API = "opensearch"
	Solr          API = "solr"
)

const (
	firstPause   = 250 * time.Millisecond
	longestPause = 30 * time.Second
)

var errLargeReply = errors.New("the reply is larger than its limit, which grows with --memory up to 64 MiB")

// A Server says how to reach one index or collection.
type Server struct {
	URL     string
	API     API           // if empty, it follows from the URL or the server's answer
	Timeout time.Duration // of one request
	Retries int
	Warn    func(message string)
}

// A client sends requests to a server, and repeats those that fail for a passing cause.
type client struct {
	Server
	root          string // the URL without its last segment
	collection    string // that segment, which may be empty
	http          *http.Client
	authorization string
	secrets       []string
}

func (s Server) connect() (*client, error) {
	address, err := url.Parse(s.URL)
	switch {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, corpus.BadInputf("the search engine's URL must look like https://host:9200/pages or http://host:8983/solr/pages")
	case address.User != nil:
		return nil, corpus.BadInputf("take the credentials out of the URL, and set %s and %s", userVariable, passwordVariable)
	case address.RawQuery != "" || address.Fragment != "":
		return nil, corpus.BadInputf("the search engine's URL must end with the name of the index, without ? or #")
	case s.API != "" && s.API != Elasticsearch && s.API != OpenSearch && s.API != Solr:
		return nil, corpus.BadInputf("--api is elasticsearch, opensearch or solr, not %q", s.API)
	case s.Timeout <= 0 || s.Retries < 0:
		return nil, corpus.BadInputf("--timeout must be above 0, and --retries at least 0")
	}
	c := &client{Server: s}
	path := strings.TrimRight(address.Path, "/")
	if cut := strings.LastIndex(path, "/"); cut >= 0 {
		c.collection = path[cut+1:]
		path = path[:cut]
	}
	if c.API == "" && strings.HasSuffix(path, "/solr") {
		c.API = Solr
	}
	if c.API != Solr && strings.HasPrefix(c.collection, "_") {
		return nil, corpus.BadInputf("the search engine's URL must end with the name of the index, without /%s", c.collection)
	}
	c.root = (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: path}).String()
	if err := c.readCredentials(); err != nil {
		return nil, err
	}
	c.http, err = newHTTPClient(s.Timeout)
	return c, err
}

func (c *client) readCredentials() error {
	user := os.Getenv(userVariable)
	password := os.Getenv(passwordVariable)
	key := strings.TrimSpace(os.Getenv(keyVariable))
	switch {
	case key != "" && user != "":
		return corpus.BadInputf("set %s or %s, not both", keyVariable, userVariable)
	case password != "" && user == "":
		return corpus.BadInputf("%s is set, but %s is not", passwordVariable, userVariable)
	case key != "":
		c.authorization = "ApiKey " + key
		c.secrets = []string{key}
	case user != "":
		token := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
		c.authorization = "Basic " + token
		c.secrets = []string{token, cmp.Or(password, token)}
	}
	return nil
}

func newHTTPClient(timeout time.Duration) (*http.Client, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute}
	if file := os.Getenv(caVariable); file != "" {
		certificates, err := os.ReadFile(file)
		if err != nil {
			return nil, corpus.BadInputf("%s: %w", caVariable, err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, corpus.BadInputf("%s: %s holds no PEM certificate", caVariable, file)
		}
	}
	// A redirect would turn a POST into a GET, or take the credentials elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport, Timeout: timeout, CheckRedirect: stay}, nil
}

// A request is one call of an API.
type request struct {
	method, path string
	contentType  string // JSON, if empty
	body         []byte
}

// A refusal is an answer other than success.
type refusal struct {
	status     int
	message    string
	retryAfter time.Duration
}

func (r *refusal) Error() string { return r.message }

// statusOf returns the HTTP status behind an error, or 0.
func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	return 0
}

// isPassing reports whether a status may be different a little later.
func isPassing(status int) bool {
	return status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status >= 500
}

// call sends a request, which must be safe to repeat, and decodes its JSON reply.
func (c *client) call(ctx context.Context, r request, reply any) error {
	for attempt := 0; ; attempt++ {
		data, err := c.send(ctx, r)
		if err == nil {
			if json.Unmarshal(data, reply) != nil {
				return fmt.Errorf("%s does not answer as a search engine does: %s", c.URL, c.excerpt(data))
			}
			return nil
		}
		var atLeast time.Duration
		if refused, ok := errors.AsType[*refusal](err); ok {
			if !isPassing(refused.status) {
				return err
			}
			atLeast = refused.retryAfter
		}
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return fmt.Errorf("%w; name the server's CA in %s", err, caVariable)
		}
		if ctx.Err() != nil || errors.Is(err, errLargeReply) || errors.Is(err, http.ErrSchemeMismatch) {
			return err
		}
		if attempt == c.Retries {
			return fmt.Errorf("%w; gave up after %d tries, so run the same command once the server is well", err, attempt+1)
		}
		c.Warn(err.Error() + "; trying again")
		if err := pause(ctx, attempt, atLeast); err != nil {
			return err
		}
	}
}

// pause waits twice as long after each attempt.
func pause(ctx context.Context, attempt int, atLeast time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(min(max(firstPause<<min(attempt, 10), atLeast), longestPause)):
		return nil
	}
}

func (c *client) send(ctx context.Context, r request) ([]byte, error) {
	call, err := http.NewRequestWithContext(ctx, r.method, c.root+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	call.Header.Set("Content-Type", cmp.Or(r.contentType, "application/json"))
	if c.authorization != "" {
		call.Header.Set("Authorization", c.authorization)
	}
	response, err := c.http.Do(call)
	if err != nil {
		return nil, c.unanswered(err)
	}
	defer response.Body.Close()
	largestReply := budget.HeapShare(6, 64<<20)
	data, err := io.ReadAll(io.LimitReader(response.Body, int64(largestReply)+1))
	switch {
	case err != nil:
		return nil, c.unanswered(err)
	case len(data) > largestReply:
		return nil, errLargeReply
	case response.StatusCode/100 == 2:
		return data, nil
	}
	refused := &refusal{status: response.StatusCode}
	refused.message = fmt.Sprintf("%s answered %s: %s", c.URL, response.Status, c.reason(data))
	if refused.status == http.StatusUnauthorized || refused.status == http.StatusForbidden {
		refused.message += fmt.Sprintf("; check %s and %s, or %s", userVariable, passwordVariable, keyVariable)
	}
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		refused.retryAfter = time.Duration(seconds) * time.Second
	}
	return nil, refused
}

func (c *client) unanswered(err error) error {
	if os.IsTimeout(err) {
		return fmt.Errorf("%s gave no answer within --timeout %s", c.URL, c.Timeout)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return fmt.Errorf("cannot reach %s: %w", c.URL, err)
}

// A fault is an error as the engines write it.
type fault struct {
	Type, Reason string
	Msg          string  // Solr's
	RootCause    []fault `json:"root_cause"`
}

func (f *fault) String() string {
	if len(f.RootCause) > 0 {
		return f.RootCause[0].String()
	}
	return cmp.Or(f.Msg, f.Type+": "+f.Reason)
}

// reason finds the explanation in the body of a refusal.
func (c *client) reason(body []byte) string {
	var reply struct{ Error *fault }
	if json.Unmarshal(body, &reply) == nil && reply.Error != nil {
		body = []byte(reply.Error.String())
	}
	return c.excerpt(body)
}

// excerpt makes a server's text fit for one line of a log. A proxy's error page may repeat the credentials.
func (c *client) excerpt(body []byte) string {
	text := string(body)
	for _, secret := range c.secrets {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return fmt.Sprintf("%.300q", strings.Join(strings.Fields(text), " "))
}

// encode is for values that always have a JSON form.
func encode(v any) []byte {
	data, _ := json.Marshal(v)
	return data
}
