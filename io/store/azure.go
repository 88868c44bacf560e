package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob/azureblob"
)

// An azureService uses the client beneath azureblob, which itself rewrites any % in a key, as
// partition folders have, and has no conditions on versions.
type azureService struct {
	container *container.Client
}

// openAzure opens CONTAINER in the environment's account, or CONTAINER@ACCOUNT.dfs.DOMAIN.
func openAzure(_ context.Context, authority string) (service, error) {
	options := azureblob.NewDefaultServiceURLOptions()
	name, host, _ := strings.Cut(authority, "@")
	if host != "" {
		account, domain, _ := strings.Cut(host, ".")
		if options.AccountName != "" && options.AccountName != account {
			return nil, fmt.Errorf("the environment names another storage account, %s: %w", options.AccountName, fs.ErrPermission)
		}
		options.AccountName = account
		if options.StorageDomain == "" {
			options.StorageDomain = strings.Replace(domain, "dfs.", "blob.", 1)
		}
	}
	if options.AccountName == "" {
		return nil, fmt.Errorf("set AZURE_STORAGE_ACCOUNT or AZURE_STORAGE_CONNECTION_STRING: %w", fs.ErrPermission)
	}
	if !options.IsLocalEmulator {
		options.Protocol = "" // a connection string has its own address, which may be http
	}
	address, err := azureblob.NewServiceURL(options)
	if err != nil {
		return nil, err
	}
	if listedIn(PublicBucketsVariable, name) {
		client, err := container.NewClientWithNoCredential(strings.Split(string(address), "?")[0]+"/"+name, nil)
		return azureService{client}, err
	}
	client, err := azureblob.NewDefaultClient(address, azureblob.ContainerName(name))
	return azureService{client}, err
}

// withRetries gives each attempt of a request a time limit.
func withRetries(ctx context.Context) context.Context {
	return policy.WithRetryOptions(ctx, policy.RetryOptions{MaxRetries: attempts - 1, TryTimeout: 3 * stallLimit})
}

func (azureService) status(err error) int {
	if response, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return response.StatusCode
	}
	return 0
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

func metadataValue(metadata map[string]*string, key string) string {
	for name, value := range metadata {
		if strings.EqualFold(name, key) {
			return valueOf(value)
		}
	}
	return ""
}

// isFolder tells the empty blobs that stand for folders in an account with a hierarchical namespace.
func isFolder(metadata map[string]*string) bool {
	return metadataValue(metadata, "hdi_isfolder") == "true"
}

func ifMatch(version Version) *blob.AccessConditions {
	conditions := &blob.ModifiedAccessConditions{IfMatch: new(azcore.ETag(version))}
	if version == "" {
		conditions = &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)}
	}
	return &blob.AccessConditions{ModifiedAccessConditions: conditions}
}

func (a azureService) read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, int64, error) {
	options := &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: offset, Count: length}}
	got, err := a.container.NewBlobClient(key).DownloadStream(withRetries(ctx), options)
	if err != nil {
		return nil, 0, err
	}
	_, total, _ := strings.Cut(valueOf(got.ContentRange), "/")
	size, err := strconv.ParseInt(total, 10, 64)
	if err != nil {
		return nil, 0, errors.Join(errors.New("the answer has no Content-Range"), got.Body.Close())
	}
	return got.Body, size, nil
}

func (a azureService) fetch(ctx context.Context, key string) (object, error) {
	got, err := a.container.NewBlobClient(key).DownloadStream(withRetries(ctx), nil)
	if err != nil {
		return object{}, err
	}
	age := ageAt(valueOf(got.Date), valueOf(got.LastModified))
	return object{body: got.Body, version: Version(valueOf(got.ETag)), age: age, write: metadataValue(got.Metadata, writeKey)}, nil
}

func (a azureService) stat(ctx context.Context, key string) (Entry, error) {
	got, err := a.container.NewBlobClient(key).GetProperties(withRetries(ctx), nil)
	if err != nil {
		return Entry{}, err
	}
	if isFolder(got.Metadata) {
		return Entry{}, fs.ErrNotExist
	}
	return objectEntry(key, valueOf(got.ContentLength), string(valueOf(got.ETag)), valueOf(got.LastModified)), nil
}

func (a azureService) list(ctx context.Context, prefix string) ([]Entry, error) {
	var entries []Entry
	options := &container.ListBlobsFlatOptions{Prefix: &prefix, Include: container.ListBlobsInclude{Metadata: true}}
	for pages := a.container.NewListBlobsFlatPager(options); pages.More(); {
		page, err := pages.NextPage(withRetries(ctx))
		if err != nil {
			return nil, err
		}
		for _, item := range page.Segment.BlobItems {
			if isFolder(item.Metadata) {
				continue
			}
			size := valueOf(item.Properties.ContentLength)
			etag := string(valueOf(item.Properties.ETag))
			entries = append(entries, objectEntry(valueOf(item.Name), size, etag, valueOf(item.Properties.LastModified)))
		}
	}
	return entries, nil
}

func (a azureService) create(ctx context.Context, key string) (io.WriteCloser, error) {
	source, sink := io.Pipe()
	upload := &azureUpload{PipeWriter: sink, ctx: ctx, done: make(chan error, 1)}
	go func() {
		options := &blockblob.UploadStreamOptions{BlockSize: PartSize, Concurrency: 1}
		_, err := a.container.NewBlockBlobClient(key).UploadStream(withRetries(ctx), source, options)
		_ = source.CloseWithError(err)
		upload.done <- err
	}()
	return upload, nil
}

type azureUpload struct {
	*io.PipeWriter
	ctx  context.Context
	done chan error
}

func (u *azureUpload) Close() error {
	_ = u.CloseWithError(u.ctx.Err())
	return <-u.done
}

func (a azureService) put(ctx context.Context, key string, data []byte, expected Version, write string) (Version, error) {
	options := &blockblob.UploadOptions{AccessConditions: ifMatch(expected), Metadata: map[string]*string{writeKey: &write}}
	done, err := a.container.NewBlockBlobClient(key).Upload(withRetries(ctx), streaming.NopCloser(bytes.NewReader(data)), options)
	return Version(valueOf(done.ETag)), err
}

func (a azureService) remove(ctx context.Context, key string, version Version) error {
	options := &blob.DeleteOptions{}
	if version != "" {
		options.AccessConditions = ifMatch(version)
	}
	_, err := a.container.NewBlobClient(key).Delete(withRetries(ctx), options)
	return err
}

// copy waits for the server, which may finish a copy after it has answered.
func (a azureService) copy(ctx context.Context, from, to string, _ int64) error {
	target := a.container.NewBlobClient(to)
	started, err := target.StartCopyFromURL(withRetries(ctx), a.container.NewBlobClient(from).URL(), nil)
	if err != nil {
		return err
	}
	state := valueOf(started.CopyStatus)
	for state == blob.CopyStatusTypePending {
		time.Sleep(200 * time.Millisecond)
		properties, err := target.GetProperties(withRetries(ctx), nil)
		if err != nil {
			return err
		}
		state = valueOf(properties.CopyStatus)
	}
	if state != blob.CopyStatusTypeSuccess {
		return fmt.Errorf("the copy ended as %q", state)
	}
	return nil
}
