package plan

import "time"

// ParseDate reads a date or a time as ISO 8601 or SQL writes it. Without a zone it is UTC.
func ParseDate(text string) (time.Time, bool) {
	layouts := []string{time.RFC3339, time.DateOnly, "2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04:05Z07:00"}
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}
