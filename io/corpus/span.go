package corpus

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// A Span is the bytes of a text from Start up to End.
type Span struct{ Start, End int }

// MergeSpans sorts spans in place, and joins those that touch.
func MergeSpans(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	merged := spans[:0]
	for _, span := range spans {
		if last := len(merged) - 1; last >= 0 && span.Start <= merged[last].End {
			merged[last].End = max(merged[last].End, span.End)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

// AppendSpans appends the start and the end of each span, as unsigned varints. Results store them so.
func AppendSpans(dst []byte, spans []Span) []byte {
	for _, span := range spans {
		dst = binary.AppendUvarint(dst, uint64(span.Start))
		dst = binary.AppendUvarint(dst, uint64(span.End))
	}
	return dst
}

// DecodeSpans appends the spans that AppendSpans wrote.
func DecodeSpans(dst []Span, b []byte) []Span {
	for len(b) > 0 {
		start, n := binary.Uvarint(b)
		end, m := binary.Uvarint(b[n:])
		dst = append(dst, Span{int(start), int(end)})
		b = b[n+m:]
	}
	return dst
}

// A Cut removes a span from a text.
type Cut struct {
	Span
	Space bool // a space takes its place, as the words around it would else become one
}

// AppendCut appends a text without its cuts.
func AppendCut(dst, text []byte, cuts []Cut) []byte {
	at := 0
	for _, cut := range cuts {
		dst = append(dst, text[min(at, len(text)):min(cut.Start, len(text))]...)
		if cut.Space {
			dst = append(dst, ' ')
		}
		at = cut.End
	}
	return append(dst, text[min(at, len(text)):]...)
}

// CannotCut is the refusal to cut passages from a column.
func CannotCut(column, why string) error {
	return BadInputf("passages cannot be cut from column %q: %s", column, why)
}

// AppendLines joins values, and the items of lists, by newlines. The spans of a row count in that text.
func AppendLines(dst []byte, values []Value) []byte {
	for _, v := range values {
		if v.Kind != KindList {
			dst = append(v.AppendText(dst), '\n')
		}
		for _, item := range v.Items {
			dst = append(append(dst, item...), '\n')
		}
	}
	return dst[:max(len(dst)-1, 0)]
}
