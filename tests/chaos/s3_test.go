//go:build chaos && linux

package chaos

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/tests/chaos/audit"
)

// storeLink is the network between the workers and S3. It notes when each write landed, and it can fail.
type storeLink struct {
	*testenv.S3Server
	url string
	// away drops requests. mute delivers them, and drops the answers to writes.
	away, mute atomic.Bool
	dropped    atomic.Int64

	mu     sync.Mutex
	writes map[string][]time.Time
}

func startStore(t *testing.T) *storeLink {
	link := &storeLink{S3Server: testenv.S3(t), writes: map[string][]time.Time{}}
	server := httptest.NewServer(link)
	t.Cleanup(server.Close)
	link.url = server.URL
	return link
}

var toS3 = &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}

func (l *storeLink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || l.away.Load() {
		l.drop()
	}
	// A request goes on although its worker dies, so that no write lands unseen.
	onward, _ := http.NewRequestWithContext(context.WithoutCancel(r.Context()), r.Method, l.Store.Endpoint+r.RequestURI, bytes.NewReader(body))
	onward.Host, onward.Header = r.Host, r.Header
	answer, err := toS3.RoundTrip(onward)
	if err != nil {
		l.drop()
	}
	defer answer.Body.Close()
	if r.Method == http.MethodPut && answer.StatusCode == http.StatusOK {
		l.mu.Lock()
		l.writes[r.URL.Path] = append(l.writes[r.URL.Path], time.Now())
		l.mu.Unlock()
		if l.mute.Load() {
			l.drop()
		}
	}
	maps.Copy(w.Header(), answer.Header)
	w.WriteHeader(answer.StatusCode)
	_, _ = io.Copy(w, answer.Body) // the worker may be dead
}

func (l *storeLink) drop() {
	l.dropped.Add(1)
	panic(http.ErrAbortHandler)
}

// messagesOf reads a conversation's log straight from S3.
func (l *storeLink) messagesOf(t *testing.T, id string) (files []audit.File) {
	client := s3.New(s3.Options{
		BaseEndpoint: &l.Store.Endpoint, Region: l.Store.Region, UsePathStyle: true, DisableLogOutputChecksumValidationSkipped: true,
		Credentials: credentials.NewStaticCredentialsProvider(l.Env["AWS_ACCESS_KEY_ID"], l.Env["AWS_SECRET_ACCESS_KEY"], ""),
	})
	bucket, prefix, _ := strings.Cut(strings.TrimPrefix(l.Store.URL, "s3://"), "/")
	folder := prefix + "/conversations/" + id + "/messages/"
	for pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{Bucket: &bucket, Prefix: &folder}); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		require.NoError(t, err)
		for _, listed := range page.Contents {
			object, err := client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: &bucket, Key: listed.Key})
			require.NoError(t, err)
			data, err := io.ReadAll(object.Body)
			require.NoError(t, err)
			require.NoError(t, object.Body.Close())
			key := aws.ToString(listed.Key)
			l.mu.Lock()
			files = append(files, audit.File{Name: path.Base(key), JSON: data, Writes: l.writes["/"+bucket+"/"+key]})
			l.mu.Unlock()
		}
	}
	return files
}
