package plan

import (
	"bytes"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/io/corpus"
)

func TestTextIsOrderedAsWhatItStandsFor(t *testing.T) {
	for _, rising := range []string{
		"-3|0,5|.7|9|10|$12.50|99 %|1 000|1.234,5|1,234.75|1,000,000|1e7|12345678901234567890|12345678901234567891",
		"31.12.2025|2026-01-02T10:00:00+05:00|2026-01-02T09:00:00Z|2026/2/3|3/20/2026|25/3/2026 9:05|4/4/2026|2 May 2026|" +
			"Wed, 03 Jun 2026 08:00:00 GMT|July 4, 2026|02.11.2026|2026年12月1日",
		"1.2.10|1.2.3|alpha|beta 2",
	} {
		texts := strings.Split(rising, "|")
		key := func(text string, descending bool) []byte {
			return appendParsed(nil, corpus.Text([]byte(text)), descending)
		}
		for i, text := range texts {
			if _, ok := parseKeepValue(text); !ok {
				t.Errorf("%q is refused", text)
			}
			for _, descending := range []bool{false, true} {
				if i > 0 && (bytes.Compare(key(texts[i-1], descending), key(text, descending)) < 0) == descending {
					t.Errorf("%q and %q are out of order", texts[i-1], text)
				}
				if bytes.Compare(key(text, descending), key("", descending)) >= 0 {
					t.Errorf("an empty value comes before %q", text)
				}
			}
		}
	}
	if unknown, number := corpus.Text([]byte("unknown")), corpus.Text([]byte("1")); bytes.Compare(appendParsed(nil, unknown, true), appendParsed(nil, number, true)) < 0 {
		t.Error("a word beats a number")
	}
}

func TestTextThatCouldMeanTwoThingsIsRefused(t *testing.T) {
	for _, text := range []string{"11/2/2026", "02-11-2026 10:00", "3/20/26", "1,000", "20 mars 2026", "3 de marzo de 2026", "31/31/2026"} {
		if _, ok := parseKeepValue(text); ok {
			t.Errorf("%q is taken", text)
		}
	}
}
