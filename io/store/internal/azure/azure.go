// Package azure speaks to Azure Blob Storage. A version is an ETag.
package azure

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/batchdedup/batchdedup/io/internal/resend"
	"github.com/batchdedup/batchdedup/io/store/internal/service"
)

func init() {
	for _, scheme := range []string{"az://", "abfs://", "abfss://"} {
		service.Openers[scheme] = open
	}
}

type bucket struct{ container *container.Client }

var (
	accountSetting = regexp.MustCompile(`(?:^|;)AccountName=([^;]*)`)
	// A table's log may name any host, and credentials must go only to Azure's.
	azureHost = regexp.MustCompile(`(?i)^[a-z0-9]+\.blob\.core\.(windows\.net|usgovcloudapi\.net|chinacloudapi\.cn|cloudapi\.de)$`)
)

// open opens CONTAINER in the environment's account, or CONTAINER@ACCOUNT.dfs.DOMAIN.
func open(_ context.Context, authority string) (service.Bucket, error) {
	account := os.Getenv("AZURE_STORAGE_ACCOUNT")
	if found := accountSetting.FindStringSubmatch(os.Getenv("AZURE_STORAGE_CONNECTION_STRING")); found != nil {
		account = cmp.Or(account, found[1])
	}
	name, host, _ := strings.Cut(authority, "@")
	named, domain, _ := strings.Cut(host, ".")
	if account != "" && named != "" && account != named {
		return nil, fmt.Errorf("the environment names another storage account, %s: %w", account, fs.ErrPermission)
	}
	account = cmp.Or(account, named)
	if account == "" {
		return nil, fmt.Errorf("set AZURE_STORAGE_ACCOUNT or AZURE_STORAGE_CONNECTION_STRING: %w", fs.ErrPermission)
	}
	host = account + "." + cmp.Or(os.Getenv("AZURE_STORAGE_DOMAIN"), strings.Replace(domain, "dfs.", "blob.", 1), "blob.core.windows.net")
	if !azureHost.MatchString(host) {
		return nil, fmt.Errorf("%s is not a host of Azure Blob Storage", host)
	}
	client, err := newClient("https://"+host+"/"+name, name)
	return bucket{client}, err
}

// newClient takes the first credentials that the environment has.
func newClient(address, name string) (*container.Client, error) {
	account, key := os.Getenv("AZURE_STORAGE_ACCOUNT"), os.Getenv("AZURE_STORAGE_KEY")
	token, connection := os.Getenv("AZURE_STORAGE_SAS_TOKEN"), os.Getenv("AZURE_STORAGE_CONNECTION_STRING")
	switch {
	case service.ListedIn(service.PublicBucketsVariable, name):
		return container.NewClientWithNoCredential(address, nil)
	case account != "" && key != "":
		credential, err := container.NewSharedKeyCredential(account, key)
		if err != nil {
			return nil, err
		}
		return container.NewClientWithSharedKeyCredential(address, credential, nil)
	case token != "":
		return container.NewClientWithNoCredential(address+"?"+strings.TrimPrefix(token, "?"), nil)
	case connection != "":
		return container.NewClientFromConnectionString(connection, name, nil)
	}
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return nil, err
	}
	return container.NewClient(address, credential, nil)
}

// withRetries gives each attempt of a request a time limit.
func withRetries(ctx context.Context) context.Context {
	return policy.WithRetryOptions(ctx, policy.RetryOptions{MaxRetries: resend.Attempts - 1, TryTimeout: 3 * service.StallLimit})
}

func (bucket) Status(err error) int {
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

func ifMatch(version string) *blob.AccessConditions {
	conditions := &blob.ModifiedAccessConditions{IfMatch: new(azcore.ETag(version))}
	if version == "" {
		conditions = &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)}
	}
	return &blob.AccessConditions{ModifiedAccessConditions: conditions}
}

func (a bucket) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, int64, error) {
	options := &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: offset, Count: length}}
	got, err := a.container.NewBlobClient(key).DownloadStream(withRetries(ctx), options)
	if err != nil {
		return nil, 0, err
	}
	return got.Body, service.WholeSize(valueOf(got.ContentRange), valueOf(got.ContentLength)), nil
}

func (a bucket) Fetch(ctx context.Context, key string) (service.Object, error) {
	got, err := a.container.NewBlobClient(key).DownloadStream(withRetries(ctx), nil)
	if err != nil {
		return service.Object{}, err
	}
	return service.Object{
		Body: got.Body, Version: string(valueOf(got.ETag)), Write: metadataValue(got.Metadata, service.WriteKey),
		Modified: valueOf(got.LastModified), ServerTime: valueOf(got.Date),
	}, nil
}

func entry(key *string, etag *azcore.ETag, size *int64, modified *time.Time) service.Entry {
	return service.Entry{Key: valueOf(key), Size: valueOf(size), Version: string(valueOf(etag)), Modified: valueOf(modified)}
}

func (a bucket) Stat(ctx context.Context, key string) (service.Entry, error) {
	got, err := a.container.NewBlobClient(key).GetProperties(withRetries(ctx), nil)
	if err != nil {
		return service.Entry{}, err
	}
	if isFolder(got.Metadata) {
		return service.Entry{}, fs.ErrNotExist
	}
	return entry(&key, got.ETag, got.ContentLength, got.LastModified), nil
}

func (a bucket) List(ctx context.Context, prefix string, yield func(service.Entry) bool) error {
	options := &container.ListBlobsFlatOptions{Prefix: &prefix, Include: container.ListBlobsInclude{Metadata: true}}
	for pages := a.container.NewListBlobsFlatPager(options); pages.More(); {
		page, err := pages.NextPage(withRetries(ctx))
		if err != nil {
			return err
		}
		for _, item := range page.Segment.BlobItems {
			if p := item.Properties; !isFolder(item.Metadata) && !yield(entry(item.Name, p.ETag, p.ContentLength, p.LastModified)) {
				return nil
			}
		}
	}
	return nil
}

func (a bucket) Upload(ctx context.Context, key string, content io.Reader) error {
	options := &blockblob.UploadStreamOptions{BlockSize: service.PartSize, Concurrency: 1}
	_, err := a.container.NewBlockBlobClient(key).UploadStream(withRetries(ctx), content, options)
	return err
}

func (a bucket) Put(ctx context.Context, key string, data []byte, expected, write string) (string, error) {
	options := &blockblob.UploadOptions{AccessConditions: ifMatch(expected), Metadata: map[string]*string{service.WriteKey: &write}}
	done, err := a.container.NewBlockBlobClient(key).Upload(withRetries(ctx), streaming.NopCloser(bytes.NewReader(data)), options)
	return string(valueOf(done.ETag)), err
}

func (a bucket) Remove(ctx context.Context, key, version string) error {
	options := &blob.DeleteOptions{}
	if version != "" {
		options.AccessConditions = ifMatch(version)
	}
	_, err := a.container.NewBlobClient(key).Delete(withRetries(ctx), options)
	return err
}

// Copy waits for the server, which may finish a copy after it has answered.
func (a bucket) Copy(ctx context.Context, from, to string, _ int64) error {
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
