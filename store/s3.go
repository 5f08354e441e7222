package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"

	"github.com/steadyhands/steadyhands/config"
)

// s3HTTP is shared, so that opening a store again costs no new connections.
var s3HTTP = awshttp.NewBuildableClient().WithTransportOptions(func(transport *http.Transport) {
	transport.MaxIdleConnsPerHost = 2 * parallelism
	transport.ResponseHeaderTimeout = time.Minute
})

type bucket struct {
	name   string
	blobs  *blob.Bucket
	client *s3.Client
}

func openS3(ctx context.Context, location string, cfg config.Store, env map[string]string) (FileStore, error) {
	name, prefix, _ := strings.Cut(location, "/")
	if _, err := asFolder(prefix); err != nil || name == "" || strings.ContainsAny(location, "?@") {
		return nil, errors.New("store.url must look like s3://BUCKET/PREFIX; the rest goes in store.endpoint, store.region and the AWS variables")
	}
	client, err := s3Client(ctx, cfg, env)
	if err != nil {
		return nil, fmt.Errorf("read the AWS settings for s3://%s: %w", location, err)
	}
	blobs, err := s3blob.OpenBucket(ctx, client, name, &s3blob.Options{
		RequestChecksumCalculation: client.Options().RequestChecksumCalculation,
	})
	if err != nil {
		return nil, fmt.Errorf("open s3://%s: %w", location, err)
	}
	return Sub(bucket{name: name, blobs: blobs, client: client}, prefix), nil
}

func s3Client(ctx context.Context, cfg config.Store, env map[string]string) (*s3.Client, error) {
	options := []func(*awsconfig.LoadOptions) error{
		awsconfig.WithHTTPClient(s3HTTP),
		awsconfig.WithRegion(cmp.Or(cfg.Region, env["AWS_REGION"])),
		awsconfig.WithDefaultRegion("us-east-1"),
	}
	if id := env["AWS_ACCESS_KEY_ID"]; id != "" {
		static := credentials.NewStaticCredentialsProvider(id, env["AWS_SECRET_ACCESS_KEY"], env["AWS_SESSION_TOKEN"])
		options = append(options, awsconfig.WithCredentialsProvider(static))
	} else {
		options = append(options, awsconfig.WithSharedConfigProfile(env["AWS_PROFILE"]))
	}
	settings, err := awsconfig.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, err
	}
	return s3.NewFromConfig(settings, func(options *s3.Options) {
		options.DisableLogOutputChecksumValidationSkipped = true
		if cfg.Endpoint != "" {
			options.BaseEndpoint = &cfg.Endpoint
		}
		if options.BaseEndpoint != nil {
			// Look-alikes seldom have a host name for each bucket, or AWS's newer checksums.
			options.UsePathStyle = true
			options.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		}
	}), nil
}

func (b bucket) locate(key string) string { return "s3://" + b.name + "/" + key }

// failure goes by S3's own error code. The codes of gocloud say "not found" for a missing bucket too, and for
// any failure with "301" in its text, such as an outage while reading message 0301.
func (b bucket) failure(op, key string, err error) error {
	if err == nil {
		return nil
	}
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		switch answer.ErrorCode() {
		case "NoSuchKey", "NotFound":
			err = fs.ErrNotExist
		case "PreconditionFailed":
			err = fs.ErrExist
		case "InvalidRange":
			err = io.ErrUnexpectedEOF
		case "NoSuchBucket":
			err = errors.New("the bucket does not exist: create it, or correct store.url")
		}
	}
	return &fs.PathError{Op: op, Path: b.locate(key), Err: err}
}

func (b bucket) Read(ctx context.Context, key string) ([]byte, error) {
	if err := checkKey(key); err != nil {
		return nil, err
	}
	data, err := b.blobs.ReadAll(ctx, key)
	return data, b.failure("read", key, err)
}

func (b bucket) ReadRange(ctx context.Context, key string, offset, length int64) ([]byte, error) {
	if err := errors.Join(checkKey(key), checkRange(key, offset, length)); err != nil {
		return nil, err
	}
	reader, err := b.blobs.NewRangeReader(ctx, key, offset, length, nil)
	if err != nil {
		return nil, b.failure("read", key, err)
	}
	defer reader.Close()
	if length > 0 && reader.Size() < offset+length {
		return nil, b.failure("read", key, io.ErrUnexpectedEOF)
	}
	data := make([]byte, length)
	if _, err := io.ReadFull(reader, data); err != nil {
		// Not wrapped: a cut connection must not pass for a short file.
		return nil, b.failure("read", key, errors.New("the download broke off: "+err.Error()))
	}
	return data, nil
}

func (b bucket) Create(ctx context.Context, key string, data []byte) error {
	return b.write(ctx, key, data, true)
}

func (b bucket) Replace(ctx context.Context, key string, data []byte) error {
	return b.write(ctx, key, data, false)
}

// ReplaceIf uses the SDK itself, since gocloud has no If-Match.
func (b bucket) ReplaceIf(ctx context.Context, key string, data []byte, check func([]byte) error) error {
	if err := checkKey(key); err != nil {
		return err
	}
	object, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key})
	if err != nil {
		return b.failure("read", key, err)
	}
	defer object.Body.Close()
	held, err := io.ReadAll(object.Body)
	if err == nil {
		err = check(held)
	}
	if err == nil {
		_, err = b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: bytes.NewReader(data), IfMatch: object.ETag})
	}
	if err = b.failure("write", key, err); errors.Is(err, fs.ErrExist) {
		return b.failure("write", key, ErrConflict)
	}
	return err
}

func (b bucket) write(ctx context.Context, key string, data []byte, ifNotExist bool) error {
	if err := checkKey(key); err != nil {
		return err
	}
	options := &blob.WriterOptions{ContentType: "application/octet-stream", IfNotExist: ifNotExist}
	return b.failure("write", key, b.blobs.Upload(ctx, key, bytes.NewReader(data), options))
}

func (b bucket) List(ctx context.Context, prefix string) ([]Entry, error) {
	var entries []Entry
	err := b.walk(ctx, prefix, "", func(_ string, object *blob.ListObject) {
		if !strings.HasSuffix(object.Key, "/") {
			entries = append(entries, Entry{Key: object.Key, Size: object.Size})
		}
	})
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Key, b.Key) })
	return entries, err
}

func (b bucket) Folders(ctx context.Context, prefix string) ([]string, error) {
	var names []string
	err := b.walk(ctx, prefix, "/", func(folder string, object *blob.ListObject) {
		if object.IsDir {
			names = append(names, strings.TrimSuffix(strings.TrimPrefix(object.Key, folder), "/"))
		}
	})
	slices.Sort(names)
	return names, err
}

func (b bucket) walk(ctx context.Context, prefix, delimiter string, visit func(folder string, object *blob.ListObject)) error {
	folder, err := asFolder(prefix)
	if err != nil {
		return err
	}
	objects := b.blobs.List(&blob.ListOptions{Prefix: folder, Delimiter: delimiter})
	for {
		object, err := objects.Next(ctx)
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a cut connection, not the listing's end.
			return nil
		}
		if err != nil {
			return b.failure("list", folder, err)
		}
		visit(folder, object)
	}
}

func (b bucket) Delete(ctx context.Context, prefix string) error {
	entries, err := b.List(ctx, prefix)
	if err != nil {
		return err
	}
	if len(entries) == 0 && prefix != "" {
		entries = []Entry{{Key: strings.TrimSuffix(prefix, "/")}}
	}
	return inParallel(ctx, len(entries), func(ctx context.Context, i int) error {
		err := b.failure("delete", entries[i].Key, b.blobs.Delete(ctx, entries[i].Key))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}
