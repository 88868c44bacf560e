package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

const leaseTerm = 30 * time.Second

// Lock takes a lease: an object that its holder rewrites several times a term. Every write is
// conditional on the version last seen, so two runs cannot both take or keep it. Its age is
// measured on the server's clock alone.
func (b *bucket) Lock(ctx context.Context, name string) (func() error, error) {
	var version *string // none yet
	head, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: new(b.key(name))})
	if err == nil {
		now, ok := middleware.GetServerTime(head.ResultMetadata)
		if !ok {
			now = time.Now()
		}
		if now.Sub(aws.ToTime(head.LastModified)) <= b.lease {
			return nil, fmt.Errorf("%s: %w (if that has died, its lock lapses within %v)", b.URL(name), ErrLocked, b.lease)
		}
		version = head.ETag
	} else if status(err) != http.StatusNotFound {
		return nil, b.explain("lock", name, err)
	}
	if version, err = b.renew(ctx, name, version); err != nil {
		return nil, err
	}

	ctx = context.WithoutCancel(ctx) // an interrupted run unlocks too
	stop, ended := make(chan struct{}), make(chan error, 1)
	go func() { ended <- b.hold(ctx, name, version, stop) }()
	return func() error {
		close(stop)
		return <-ended
	}, nil
}

// hold renews the lease until told to stop, and then removes it, unless it was lost.
func (b *bucket) hold(ctx context.Context, name string, version *string, stop <-chan struct{}) error {
	ticker := time.NewTicker(b.lease / 4)
	defer ticker.Stop()
	for stopping := false; ; {
		select {
		case <-ticker.C:
		case <-stop:
			stopping = true
		}
		ctx, cancel := context.WithTimeout(ctx, leaseTerm)
		renewed, err := b.renew(ctx, name, version)
		if err == nil && stopping {
			err = b.Remove(ctx, name)
		}
		cancel()
		switch {
		case errors.Is(err, ErrLocked):
			return fmt.Errorf("the lock lapsed while this run held it: %w", err)
		case stopping:
			return err
		case err == nil:
			version = renewed
		}
	}
}

// renew replaces the given version of the lease, or makes the first, and gives the new one.
func (b *bucket) renew(ctx context.Context, name string, version *string) (*string, error) {
	token := rand.Text()
	put := &s3.PutObjectInput{Bucket: &b.name, Key: new(b.key(name)), Body: strings.NewReader(token), IfMatch: version}
	if version == nil {
		put.IfNoneMatch = new("*")
	}
	done, err := b.client.PutObject(ctx, put)
	if err == nil {
		return done.ETag, nil
	}
	if code := status(err); code != http.StatusPreconditionFailed && code != http.StatusConflict {
		return nil, b.explain("lock", name, err)
	}
	// The write may have lost to its own first attempt, whose answer never came.
	if held, err := b.blobs.ReadAll(ctx, b.key(name)); err == nil && string(held) == token {
		if attributes, err := b.blobs.Attributes(ctx, b.key(name)); err == nil {
			return &attributes.ETag, nil
		}
	}
	return nil, fmt.Errorf("%s: %w", b.URL(name), ErrLocked)
}
