package gcs

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/batchdedup/batchdedup/io/store/internal/service"
)

// The emulator of the integration tests takes no credentials, never fails, and keeps every byte. This server does otherwise.
func TestUploadWithCredentialsOutlastsFaults(t *testing.T) {
	var stored []byte
	var parts int
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.URL.Path == "/token":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"access_token": "dummy", "expires_in": 3600}`)
		case r.Header.Get("Authorization") != "Bearer dummy":
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodPost:
			w.Header().Set("Location", "http://"+r.Host+"/session")
		case r.Header.Get("X-Goog-Hash") != "":
			stored = append(stored, body...)
			fmt.Fprint(w, `{"generation": "1"}`)
		case parts == 0:
			parts++
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			stored = append(stored, body[:len(body)/2]...)
			w.Header().Set("Range", fmt.Sprintf("bytes=0-%d", len(stored)-1))
			w.WriteHeader(http.StatusPermanentRedirect)
		}
	}))
	defer server.Close()
	credentials := t.TempDir() + "/credentials.json"
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", credentials)
	t.Setenv("STORAGE_EMULATOR_HOST", "")
	user := fmt.Sprintf(`{"type": "authorized_user", "refresh_token": "dummy", "token_uri": "%s/token"}`, server.URL)
	if err := os.WriteFile(credentials, []byte(user), 0o600); err != nil {
		t.Fatal(err)
	}
	opened, err := open(t.Context(), "lake")
	if err != nil {
		t.Fatal(err)
	}
	b := opened.(bucket)
	b.host = server.URL
	content := make([]byte, 2*service.PartSize)
	_, _ = rand.Read(content)
	if err := b.Upload(t.Context(), "f", bytes.NewReader(content)); err != nil || !bytes.Equal(stored, content) {
		t.Errorf("stored %d of %d bytes: %v", len(stored), len(content), err)
	}
}
