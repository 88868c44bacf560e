package store

import (
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
)

const s3Scheme = "s3://"

// A scheme has two letters or more, as one letter is a Windows drive.
var schemePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`)

// Resolve gives the usual spelling of a location: a path for a file:// URL, and s3:// for Hadoop's
// s3a:// and s3n://. It refuses any other scheme, which must not be taken for a folder's name.
func Resolve(location string) (string, error) {
	scheme := schemePattern.FindString(location)
	switch strings.ToLower(scheme) {
	case "":
		return location, nil
	case s3Scheme, "s3a://", "s3n://":
		return s3Scheme + location[len(scheme):], nil
	case "gs://", "az://", "abfs://", "abfss://":
		return strings.ToLower(scheme) + location[len(scheme):], nil
	case "file://":
		host, escaped, _ := strings.Cut(location[len(scheme):], "/")
		name, err := url.PathUnescape(escaped)
		if err != nil || host != "" && host != "localhost" {
			return "", corpus.BadInputf("%s is not the URL of a local file, such as file:///data/docs", location)
		}
		if filepath.VolumeName(name) == "" {
			name = "/" + name
		}
		return filepath.FromSlash(name), nil
	}
	return "", corpus.BadInputf("%s: %s is not supported; give a local path or an s3://, gs://, az:// or abfss:// URL", location, scheme)
}

// IsURL reports whether location names something remote.
func IsURL(location string) bool {
	scheme := schemePattern.FindString(location)
	return scheme != "" && !strings.EqualFold(scheme, "file://")
}

// Join adds path elements to a local path or a URL.
func Join(location string, elem ...string) string {
	if resolved, err := Resolve(location); err == nil {
		location = resolved
	}
	if scheme := schemePattern.FindString(location); scheme != "" {
		return scheme + path.Join(location[len(scheme):], path.Join(elem...))
	}
	return filepath.Join(location, filepath.Join(elem...))
}
