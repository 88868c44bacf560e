package input

import (
	"net/url"
	"path"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
)

const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// partitions gives the keys and values of the folders such as lang=en/ on the way to a file.
// Only those below the input count, as in Spark. A null value is empty.
func partitions(file corpus.File) (columns []corpus.Column, values [][]byte) {
	if file.Table.HasLog() { // the log has the values, and their types
		return nil, nil
	}
	columns, values = datasetValues(file)
	for folder := range strings.SplitSeq(path.Dir(file.Relative), "/") {
		key, value, ok := strings.Cut(folder, "=")
		if !ok || key == "" {
			continue
		}
		if value == hiveNull {
			value = ""
		}
		text := []byte(unescape(value))
		columns = append(columns, corpus.Column{Name: unescape(key), Type: corpus.Infer(text), Inferred: true})
		values = append(values, text)
	}
	return columns, values
}

// unescape undoes Hive's percent escapes. A name that is not so escaped stands as it is.
func unescape(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		return plain
	}
	return name
}

// partitionValues gives each column's value by the file's folders, or null.
func partitionValues(file corpus.File, columns []corpus.Column) ([]corpus.Value, error) {
	keys, texts := partitions(file)
	values := make([]corpus.Value, len(columns))
	for i, c := range columns {
		if at := corpus.Find(keys, c.Name); at >= 0 && len(texts[at]) > 0 {
			var ok bool
			if values[i], ok = corpus.Parse(texts[at], c.Type); !ok {
				return nil, corpus.Misfit(c, texts[at])
			}
		}
	}
	return values, nil
}
