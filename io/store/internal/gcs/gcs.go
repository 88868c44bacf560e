// Package gcs speaks to Google Cloud Storage over HTTP. Google's own library would link gRPC and Envoy,
// a quarter of the program. As that library does, it downloads through the XML API, whose answers carry
// an object's metadata, and uses the JSON API for the rest. A version is an object's generation.
package gcs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/batchdedup/batchdedup/io/internal/resend"
	"github.com/batchdedup/batchdedup/io/store/internal/service"
)

func init() { service.Openers["gs://"] = open }

type bucket struct {
	transport http.RoundTripper
	host      string // with its scheme
	name      string
}

func open(ctx context.Context, name string) (service.Bucket, error) {
	connections := &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: service.Connections, IdleConnTimeout: time.Minute}
	guard := service.StallGuard(connections.RoundTrip)
	b := bucket{transport: resend.Transport{Base: guard}, host: "https://storage.googleapis.com", name: name}
	if emulator := os.Getenv("STORAGE_EMULATOR_HOST"); emulator != "" {
		b.host = "http://" + strings.TrimPrefix(emulator, "http://")
	} else if !service.ListedIn(service.PublicBucketsVariable, name) {
		// The source keeps its context, to renew the token.
		tokens, err := google.DefaultTokenSource(context.WithoutCancel(ctx), "https://www.googleapis.com/auth/cloud-platform")
		if err != nil {
			return nil, err
		}
		b.transport = &oauth2.Transport{Source: tokens, Base: b.transport}
	}
	return b, nil
}

// A refusal is an answer with a status of 400 or more.
type refusal struct {
	status  int
	message []byte
}

func (r *refusal) Error() string {
	return fmt.Sprintf("%d %s: %s", r.status, http.StatusText(r.status), bytes.Join(bytes.Fields(r.message), []byte(" ")))
}

func (bucket) Status(err error) int {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.status
	}
	return 0
}

// send follows no redirect. Unless it fails, the caller closes the answer's body.
func (b bucket) send(ctx context.Context, method, address string, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, header)
	response, err := b.transport.RoundTrip(request)
	if err != nil || response.StatusCode < http.StatusBadRequest {
		return response, err
	}
	defer response.Body.Close()
	message, _ := io.ReadAll(io.LimitReader(response.Body, 1000))
	return nil, &refusal{response.StatusCode, message}
}

// call sends a request to the JSON API, and decodes a 200's body into answer.
func (b bucket) call(ctx context.Context, method, address string, header http.Header, body []byte, answer any) (http.Header, error) {
	response, err := b.send(ctx, method, address, header, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err == nil && answer != nil && response.StatusCode/100 == 2 {
		err = json.Unmarshal(data, answer)
	}
	return response.Header, err
}

func (b bucket) objects() string { return "/storage/v1/b/" + url.PathEscape(b.name) + "/o" }

func (b bucket) object(key string) string { return b.host + b.objects() + "/" + url.PathEscape(key) }

// A resource is an object as the JSON API describes it.
type resource struct {
	Name       string
	Size       int64 `json:",string"`
	Generation string
	Updated    time.Time
}

func (r resource) entry() service.Entry {
	return service.Entry{Key: r.Name, Size: r.Size, Version: r.Generation, Modified: r.Updated}
}

// download accepts gzip, so that an object that is stored compressed comes as it is stored.
func (b bucket) download(ctx context.Context, key string, header http.Header) (*http.Response, error) {
	header.Set("Accept-Encoding", "gzip")
	return b.send(ctx, http.MethodGet, b.host+"/"+url.PathEscape(b.name)+"/"+url.PathEscape(key), header, nil)
}

func (b bucket) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, int64, error) {
	response, err := b.download(ctx, key, http.Header{"Range": {service.Range(offset, length)}})
	if err != nil {
		return nil, 0, err
	}
	if offset > 0 && response.StatusCode != http.StatusPartialContent {
		return nil, 0, errors.Join(errors.New("the server ignored the range that was asked for"), response.Body.Close())
	}
	return response.Body, service.WholeSize(response.Header.Get("Content-Range"), response.ContentLength), nil
}

func (b bucket) Fetch(ctx context.Context, key string) (service.Object, error) {
	response, err := b.download(ctx, key, http.Header{}) //nolint:bodyclose // the caller does
	if err != nil {
		return service.Object{}, err
	}
	header := response.Header
	found := service.Object{Body: response.Body, Version: header.Get("X-Goog-Generation"), Write: header.Get("X-Goog-Meta-" + service.WriteKey)}
	found.Modified, _ = http.ParseTime(header.Get("Last-Modified"))
	found.ServerTime, _ = http.ParseTime(header.Get("Date"))
	return found, nil
}

func (b bucket) Stat(ctx context.Context, key string) (service.Entry, error) {
	var found resource
	_, err := b.call(ctx, http.MethodGet, b.object(key), nil, nil, &found)
	return found.entry(), err
}

func (b bucket) List(ctx context.Context, prefix string, yield func(service.Entry) bool) error {
	for query := (url.Values{"prefix": {prefix}}); ; {
		var page struct {
			Items         []resource
			NextPageToken string
		}
		_, err := b.call(ctx, http.MethodGet, b.host+b.objects()+"?"+query.Encode(), nil, nil, &page)
		for _, item := range page.Items {
			if !yield(item.entry()) {
				return nil
			}
		}
		if err != nil || page.NextPageToken == "" {
			return err
		}
		query.Set("pageToken", page.NextPageToken)
	}
}

func (b bucket) Remove(ctx context.Context, key, version string) error {
	address := b.object(key)
	if version != "" {
		address += "?ifGenerationMatch=" + version
	}
	_, err := b.call(ctx, http.MethodDelete, address, nil, nil, nil)
	return err
}

// Copy takes several requests if the server cannot finish in one.
func (b bucket) Copy(ctx context.Context, from, to string, _ int64) error {
	address := b.object(from) + "/rewriteTo/b/" + url.PathEscape(b.name) + "/o/" + url.PathEscape(to)
	for query := ""; ; {
		var progress struct {
			Done         bool
			RewriteToken string
		}
		if _, err := b.call(ctx, http.MethodPost, address+query, jsonBody, []byte("{}"), &progress); err != nil || progress.Done {
			return err
		}
		query = "?rewriteToken=" + url.QueryEscape(progress.RewriteToken)
	}
}
