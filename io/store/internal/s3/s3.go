// Package s3 speaks to S3, and to servers that copy its API. A version is an ETag.
package s3

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/batchdedup/batchdedup/io/store/internal/service"
)

const maxCopySize = 5 << 30 // of one CopyObject request

func init() { service.Openers["s3://"] = open }

type bucket struct {
	client *s3.Client
	name   string
}

func open(ctx context.Context, name string) (service.Bucket, error) {
	client, err := newClient(ctx, name)
	return bucket{client, name}, err
}

func (bucket) Status(err error) int {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}

func (s bucket) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, int64, error) {
	got, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.name, Key: &key, Range: new(service.Range(offset, length))})
	if err != nil {
		return nil, 0, err
	}
	return got.Body, service.WholeSize(aws.ToString(got.ContentRange), aws.ToInt64(got.ContentLength)), nil
}

func (s bucket) Fetch(ctx context.Context, key string) (service.Object, error) {
	got, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.name, Key: &key})
	if err != nil {
		return service.Object{}, err
	}
	now, _ := middleware.GetServerTime(got.ResultMetadata)
	return service.Object{
		Body: got.Body, Version: aws.ToString(got.ETag), Write: got.Metadata[service.WriteKey],
		Modified: aws.ToTime(got.LastModified), ServerTime: now,
	}, nil
}

func entry(key, etag *string, size *int64, modified *time.Time) service.Entry {
	return service.Entry{Key: aws.ToString(key), Size: aws.ToInt64(size), Version: aws.ToString(etag), Modified: aws.ToTime(modified)}
}

func (s bucket) Stat(ctx context.Context, key string) (service.Entry, error) {
	got, err := s.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &s.name, Key: &key})
	if err != nil {
		return service.Entry{}, err
	}
	return entry(&key, got.ETag, got.ContentLength, got.LastModified), nil
}

func (s bucket) List(ctx context.Context, prefix string, yield func(service.Entry) bool) error {
	request := &s3.ListObjectsV2Input{Bucket: &s.name, Prefix: &prefix}
	for pages := s3.NewListObjectsV2Paginator(s.client, request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, object := range page.Contents {
			if !yield(entry(object.Key, object.ETag, object.Size, object.LastModified)) {
				return nil
			}
		}
	}
	return nil
}

func (s bucket) Upload(ctx context.Context, key string, content io.Reader) error {
	uploader := transfermanager.New(s.client, func(o *transfermanager.Options) {
		o.RequestChecksumCalculation = s.client.Options().RequestChecksumCalculation
		o.PartSizeBytes = service.PartSize
		o.Concurrency = 1
		o.MultipartUploadThreshold = service.PartSize
		o.FailTimeout = 10 * time.Second
	})
	request := &transfermanager.UploadObjectInput{Bucket: &s.name, Key: &key, ContentType: new(service.ContentType), Body: content}
	_, err := uploader.UploadObject(ctx, request)
	return err
}

func (s bucket) Put(ctx context.Context, key string, data []byte, expected, write string) (string, error) {
	put := &s3.PutObjectInput{Bucket: &s.name, Key: &key, Body: bytes.NewReader(data), Metadata: map[string]string{service.WriteKey: write}}
	if expected == "" {
		put.IfNoneMatch = new("*")
	} else {
		put.IfMatch = &expected
	}
	done, err := s.client.PutObject(ctx, put)
	if err != nil {
		return "", err
	}
	return aws.ToString(done.ETag), nil
}

func (s bucket) Remove(ctx context.Context, key, version string) error {
	request := &s3.DeleteObjectInput{Bucket: &s.name, Key: &key}
	if version != "" {
		request.IfMatch = &version
	}
	_, err := s.client.DeleteObject(ctx, request)
	if version != "" && s.Status(err) == http.StatusNotImplemented {
		return s.Remove(ctx, key, "")
	}
	return err
}

func (s bucket) RemoveBatch(ctx context.Context, keys []string) bool {
	batch := &types.Delete{Quiet: new(true)}
	for _, key := range keys {
		batch.Objects = append(batch.Objects, types.ObjectIdentifier{Key: &key})
	}
	done, err := s.client.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &s.name, Delete: batch})
	return err == nil && len(done.Errors) == 0
}

func (s bucket) Copy(ctx context.Context, from, to string, size int64) error {
	if size > maxCopySize {
		return errors.ErrUnsupported
	}
	source := strings.ReplaceAll((&url.URL{Path: s.name + "/" + from}).EscapedPath(), "+", "%2B")
	_, err := s.client.CopyObject(ctx, &s3.CopyObjectInput{Bucket: &s.name, Key: &to, CopySource: &source})
	return err
}
