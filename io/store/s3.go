package store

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
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
)

const maxCopySize = 5 << 30 // of one CopyObject request

type s3Service struct {
	blobs  *blob.Bucket
	client *s3.Client
	bucket string
}

func openS3(ctx context.Context, bucket string) (service, error) {
	client, err := newS3Client(ctx, bucket)
	if err != nil {
		return nil, err
	}
	blobs, err := s3blob.OpenBucket(ctx, client, bucket, nil)
	return s3Service{blobs: blobs, client: client, bucket: bucket}, err
}

func (s3Service) status(err error) int {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}

func (s s3Service) read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, int64, error) {
	r, err := s.blobs.NewRangeReader(ctx, key, offset, length, nil)
	if err != nil {
		return nil, 0, err
	}
	return r, r.Size(), nil
}

func (s s3Service) fetch(ctx context.Context, key string) (object, error) {
	got, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: &key})
	if err != nil {
		return object{}, err
	}
	now, _ := middleware.GetServerTime(got.ResultMetadata)
	age := ageAt(now, aws.ToTime(got.LastModified))
	return object{body: got.Body, version: Version(aws.ToString(got.ETag)), age: age, write: got.Metadata[writeKey]}, nil
}

func (s s3Service) stat(ctx context.Context, key string) (Entry, error) {
	attributes, err := s.blobs.Attributes(ctx, key)
	if err != nil {
		return Entry{}, err
	}
	return objectEntry(key, attributes.Size, attributes.ETag, attributes.ModTime), nil
}

func (s s3Service) list(ctx context.Context, prefix string) ([]Entry, error) {
	var entries []Entry
	objects := s.blobs.List(&blob.ListOptions{Prefix: prefix})
	for {
		object, err := objects.Next(ctx)
		if err == io.EOF { //nolint:errorlint // a lost connection may wrap io.EOF
			return entries, nil
		} else if err != nil {
			return nil, err
		}
		var listed types.Object
		if object.As(&listed) {
			entries = append(entries, objectEntry(object.Key, object.Size, aws.ToString(listed.ETag), object.ModTime))
		}
	}
}

func (s s3Service) create(ctx context.Context, key string) (io.WriteCloser, error) {
	return s.blobs.NewWriter(ctx, key, &blob.WriterOptions{
		ContentType: contentType,
		BeforeWrite: func(as func(any) bool) error {
			var uploader *transfermanager.Client
			if as(&uploader) { // blob has no option for the last two
				*uploader = *transfermanager.New(s.client, func(o *transfermanager.Options) {
					o.RequestChecksumCalculation = s.client.Options().RequestChecksumCalculation
					o.PartSizeBytes = PartSize
					o.Concurrency = 1
					o.MultipartUploadThreshold = PartSize
					o.FailTimeout = 10 * time.Second
				})
			}
			return nil
		},
	})
}

func (s s3Service) put(ctx context.Context, key string, data []byte, expected Version, write string) (Version, error) {
	put := &s3.PutObjectInput{Bucket: &s.bucket, Key: &key, Body: bytes.NewReader(data), Metadata: map[string]string{writeKey: write}}
	if expected == "" {
		put.IfNoneMatch = new("*")
	} else {
		put.IfMatch = new(string(expected))
	}
	done, err := s.client.PutObject(ctx, put)
	if err != nil {
		return "", err
	}
	return Version(aws.ToString(done.ETag)), nil
}

func (s s3Service) remove(ctx context.Context, key string, version Version) error {
	request := &s3.DeleteObjectInput{Bucket: &s.bucket, Key: &key}
	if version != "" {
		request.IfMatch = new(string(version))
	}
	_, err := s.client.DeleteObject(ctx, request)
	if version != "" && s.status(err) == http.StatusNotImplemented {
		return s.remove(ctx, key, "")
	}
	return err
}

func (s s3Service) removeBatch(ctx context.Context, keys []string) bool {
	batch := &types.Delete{Quiet: new(true)}
	for _, key := range keys {
		batch.Objects = append(batch.Objects, types.ObjectIdentifier{Key: &key})
	}
	done, err := s.client.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &s.bucket, Delete: batch})
	return err == nil && len(done.Errors) == 0
}

func (s s3Service) copy(ctx context.Context, from, to string, size int64) error {
	if size > maxCopySize {
		return errors.ErrUnsupported
	}
	source := strings.ReplaceAll((&url.URL{Path: s.bucket + "/" + from}).EscapedPath(), "+", "%2B")
	_, err := s.client.CopyObject(ctx, &s3.CopyObjectInput{Bucket: &s.bucket, Key: &to, CopySource: &source})
	return err
}
