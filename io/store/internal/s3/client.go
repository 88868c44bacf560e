package s3

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	endpoints "github.com/aws/smithy-go/endpoints"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/batchdedup/batchdedup/io/internal/resend"
	"github.com/batchdedup/batchdedup/io/store/internal/service"
)

func newClient(ctx context.Context, bucket string) (*s3.Client, error) {
	settings, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, err
	}
	return s3.NewFromConfig(settings, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1")
		o.RetryMaxAttempts = cmp.Or(o.RetryMaxAttempts, resend.Attempts)
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired // a range has no checksum
		// Other servers seldom have a host name for each bucket, or AWS's newer checksums.
		if o.BaseEndpoint != nil {
			o.UsePathStyle = true
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		}
		if client, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			o.HTTPClient = client.WithTransportOptions(func(t *http.Transport) { t.MaxIdleConnsPerHost = service.Connections })
		}
		o.HTTPClient = smithyhttp.ClientDoFunc(service.StallGuard(o.HTTPClient.Do).RoundTrip)

		region := new(bucketRegion)
		o.EndpointResolverV2 = region
		o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
			return stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("FollowRegion", region.follow), middleware.Before)
		})
		if service.ListedIn(service.PublicBucketsVariable, bucket) {
			o.Credentials = aws.AnonymousCredentials{}
		}
		if service.ListedIn(service.RequesterPaysVariable, bucket) {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("X-Amz-Request-Payer", "requester"))
		}
	}), nil
}

// A bucketRegion learns a bucket's region from S3's answer to a request that went to another.
// That costs no request where the configured region is right, and needs no permission.
type bucketRegion struct {
	learned atomic.Pointer[string]
}

// ResolveEndpoint decides both the host of a request and the region in its signature.
func (r *bucketRegion) ResolveEndpoint(ctx context.Context, params s3.EndpointParameters) (endpoints.Endpoint, error) {
	params.Region = cmp.Or(r.learned.Load(), params.Region)
	return s3.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, params)
}

// follow sends a request once more if its answer names the bucket's region.
func (r *bucketRegion) follow(
	ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
) (middleware.FinalizeOutput, middleware.Metadata, error) {
	request, ok := in.Request.(*smithyhttp.Request)
	if !ok || r.learned.Load() != nil {
		return next.HandleFinalize(ctx, in)
	}
	out, metadata, err := next.HandleFinalize(ctx, middleware.FinalizeInput{Request: request.Clone()})
	refusal, ok := errors.AsType[*awshttp.ResponseError](err)
	if !ok || refusal.Response == nil || refusal.Response.Response == nil {
		return out, metadata, err
	}
	region := refusal.Response.Header.Get("X-Amz-Bucket-Region")
	if region == "" || request.RewindStream() != nil {
		return out, metadata, err
	}
	r.learned.Store(&region)
	return next.HandleFinalize(ctx, in)
}
