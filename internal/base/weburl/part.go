package weburl

import "strings"

// A Part is the part of a URL that --scope takes. An index stores what it gives.
type Part string

const (
	host          Part = "host"
	hostAndFolder Part = "folder"
)

// CutPart divides COLUMN:host or COLUMN:folder. Any other text is a column alone, with the empty Part.
func CutPart(scope string) (column string, part Part) {
	for _, part := range []Part{host, hostAndFolder} {
		if column, ok := strings.CutSuffix(scope, ":"+string(part)); ok {
			return column, part
		}
	}
	return scope, ""
}

// Of returns the part of a URL, which may lack its scheme or its host. What is no URL is returned whole.
func (p Part) Of(address string) string {
	address = strings.TrimSpace(address)
	address, _, _ = strings.Cut(address, "#")
	address, _, _ = strings.Cut(address, "?")
	whole := address
	switch {
	case strings.HasPrefix(address, "//"):
		whole = "http:" + address
	case strings.HasPrefix(address, "/"):
		whole = "http://site" + address
	case !strings.Contains(address, "://"):
		whole = "http://" + address
	}
	u, err := Parse(whole)
	if err != nil {
		return address
	}
	folder, _, isFolder := strings.Cut(strings.TrimPrefix(u.Path, "/"), "/")
	if p == host || folder == "" || !isFolder && !strings.HasSuffix(address, "/") {
		return u.Host
	}
	return u.Host + "/" + folder
}
