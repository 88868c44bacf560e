package table

import (
	"fmt"
	"math/big"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/batchdedup/batchdedup/io/corpus"
)

var timeLayouts = []string{time.RFC3339Nano, time.DateTime, time.DateOnly}

// Parse reads a value that a log holds as text. A time without a zone is taken to be in UTC.
func Parse(text string, t corpus.Type) (corpus.Value, error) {
	v := corpus.Value{Kind: t.Kind()}
	var err error
	switch v.Kind {
	case corpus.KindText:
		v.Bytes = []byte(text)
	case corpus.KindInt:
		v.Int, err = strconv.ParseInt(text, 10, 64)
	case corpus.KindFloat:
		bits := 64
		if t == corpus.Float32 {
			bits = 32
		}
		v.Float, err = strconv.ParseFloat(text, bits)
	case corpus.KindBool:
		var truth bool
		truth, err = strconv.ParseBool(text)
		v = corpus.Boolean(truth)
	case corpus.KindUUID:
		var id uuid.UUID
		id, err = uuid.Parse(text)
		v.Bytes = id[:]
	case corpus.KindDate, corpus.KindMicros:
		v.Int, err = parseTime(text, v.Kind)
	case corpus.KindDecimal:
		v, err = parseDecimal(text, t)
	default:
		err = strconv.ErrSyntax
	}
	if err != nil {
		return v, fmt.Errorf("%.40q is no value of the table's type for it, %s", text, t)
	}
	return v, nil
}

func parseTime(text string, kind corpus.Kind) (_ int64, err error) {
	var moment time.Time
	for _, layout := range timeLayouts {
		if moment, err = time.Parse(layout, text); err == nil {
			break
		}
	}
	if kind == corpus.KindDate {
		return moment.Unix() / (24 * 60 * 60), err
	}
	return moment.UnixMicro(), err
}

func parseDecimal(text string, t corpus.Type) (corpus.Value, error) {
	_, scale := t.Decimal()
	number, ok := new(big.Rat).SetString(text)
	if !ok {
		return corpus.Value{}, strconv.ErrSyntax
	}
	digits, _ := new(big.Int).SetString(strings.Replace(number.FloatString(scale), ".", "", 1), 10)
	// The remainder is never negative, and so is the two's complement.
	digits.Mod(digits, new(big.Int).Lsh(big.NewInt(1), 8*corpus.MaxDecimalBytes))
	unscaled := digits.FillBytes(make([]byte, corpus.MaxDecimalBytes))
	return corpus.Value{Kind: corpus.KindDecimal, Int: int64(scale), Bytes: unscaled}, nil
}

// widen gives a value from a file that was written before its column got the type t.
func widen(v corpus.Value, t corpus.Type) (corpus.Value, error) {
	if t == corpus.UUID && len(v.Bytes) == len(uuid.UUID{}) {
		v.Kind = corpus.KindUUID
		return v, nil
	}
	return Parse(string(v.AppendText(nil)), t)
}

// PartitionFolder names a folder as Hive does, so that a plain copy of a file keeps its partition's value.
func PartitionFolder(column string, value *string) string {
	if value == nil || *value == "" {
		return escape(column) + "=__HIVE_DEFAULT_PARTITION__"
	}
	return escape(column) + "=" + escape(*value)
}

// escape also hides an equals sign, which would confuse a reader, and a colon, which Hadoop and Windows refuse in a name.
func escape(name string) string { return strings.ReplaceAll(url.QueryEscape(name), "+", "%20") }

// Nested gives the dotted name of a member of a struct, or its own at the top.
func Nested(outer, name string) string {
	if outer == "" {
		return name
	}
	return outer + "." + name
}
