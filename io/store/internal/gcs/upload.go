package gcs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"slices"

	"github.com/batchdedup/batchdedup/io/store/internal/service"
)

var (
	jsonBody   = http.Header{"Content-Type": {"application/json"}}
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func (b bucket) uploadURL(query string) string { return b.host + "/upload" + b.objects() + "?" + query }

func (b bucket) Put(ctx context.Context, key string, data []byte, expected, write string) (string, error) {
	fields := map[string]any{"name": key, "cacheControl": "no-store", "metadata": map[string]string{service.WriteKey: write}}
	return b.uploadWhole(ctx, fields, data, "&ifGenerationMatch="+cmp.Or(expected, "0"))
}

// uploadWhole sends an object's fields and data in one request.
func (b bucket) uploadWhole(ctx context.Context, fields map[string]any, data []byte, condition string) (version string, err error) {
	checksum := crc32.New(castagnoli)
	_, _ = checksum.Write(data)
	fields["crc32c"] = checksum.Sum(nil) // in base64, as JSON writes any bytes
	encoded, _ := json.Marshal(fields)
	boundary := rand.Text()
	const parts = "--%[1]s\r\nContent-Type: application/json\r\n\r\n%[2]s\r\n--%[1]s\r\nContent-Type: %[3]s\r\n\r\n"
	body := slices.Concat(fmt.Appendf(nil, parts, boundary, encoded, service.ContentType), data, []byte("\r\n--"+boundary+"--\r\n"))
	header := http.Header{"Content-Type": {"multipart/related; boundary=" + boundary}}
	var made resource
	_, err = b.call(ctx, http.MethodPost, b.uploadURL("uploadType=multipart"+condition), header, body, &made)
	return made.Generation, err
}

// Upload sends more than one part as a resumable upload. The server says after each part how much it
// has kept, and publishes the object when a part states the total size.
func (b bucket) Upload(ctx context.Context, key string, content io.Reader) error {
	var part bytes.Buffer
	checksum := crc32.New(castagnoli)
	session := ""
	for kept := int64(0); ; {
		_, err := io.CopyN(&part, io.TeeReader(content, checksum), int64(service.PartSize-part.Len()))
		isLast := errors.Is(err, io.EOF)
		if err != nil && !isLast {
			return err
		}
		if session == "" && isLast {
			_, err := b.uploadWhole(ctx, map[string]any{"name": key}, part.Bytes(), "")
			return err
		}
		if session == "" {
			fields, _ := json.Marshal(map[string]string{"name": key, "contentType": service.ContentType})
			answer, err := b.call(ctx, http.MethodPost, b.uploadURL("uploadType=resumable"), jsonBody, fields, nil)
			if err != nil {
				return err
			}
			session = answer.Get("Location")
		}
		end := kept + int64(part.Len())
		header := http.Header{}
		span, total := "*", "*"
		if part.Len() > 0 {
			span = fmt.Sprintf("%d-%d", kept, end-1)
		}
		if isLast {
			total = fmt.Sprint(end)
			header.Set("X-Goog-Hash", "crc32c="+base64.StdEncoding.EncodeToString(checksum.Sum(nil)))
		}
		header.Set("Content-Range", "bytes "+span+"/"+total)
		var made resource
		answer, err := b.call(ctx, http.MethodPut, session, header, part.Bytes(), &made)
		if err != nil || isLast && made.Generation != "" {
			return err
		}
		var lastKept int64
		if _, err := fmt.Sscanf(answer.Get("Range"), "bytes=0-%d", &lastKept); err != nil || lastKept < kept || lastKept >= end {
			return fmt.Errorf("the server has kept %q of the first %d bytes", answer.Get("Range"), end)
		}
		part.Next(int(lastKept + 1 - kept))
		kept = lastKept + 1
	}
}
