package plan

import (
	"strconv"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// ParseStatus reads a value of --status, such as 404 or "200 OK". One that is null or empty is 0: there was no answer.
func ParseStatus(v *corpus.Value) (status int, ok bool) {
	text, _, _ := strings.Cut(strings.TrimSpace(string(v.AppendText(nil))), " ")
	if text == "" {
		return 0, true
	}
	status, err := strconv.Atoi(strings.TrimSuffix(text, ".0")) // pandas writes so a column that has gaps
	return status, err == nil
}
