package input_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

// tree makes the named files in a new working folder.
func tree(t *testing.T, names string) {
	t.Chdir(t.TempDir())
	for name := range strings.FieldsSeq(names) {
		write(t, "", name, "words")
	}
}

func TestList(t *testing.T) {
	const table = "t/b.parquet t/a/z.parquet t/a.parquet t/_SUCCESS t/.a.parquet.crc t/_temporary/0/c.parquet t/out/clusters/0.parquet "
	for _, c := range []struct{ files, patterns, want, warning string }{
		{table, "t", "a.parquet a/z.parquet b.parquet", ""},
		{table + "t/README.md t/info.json", "t/", "a.parquet a/z.parquet b.parquet", "left out 2 of 5"},
		{table, "t/b.parquet t/*.parquet", "b.parquet a.parquet", ""},
		{table, "t/**/z.* t/a", "a/z.parquet", ""},
		{"x/k=1/p.csv y/k=1/p.csv", "y x", "y/k=1/p.csv x/k=1/p.csv", ""},
		{"t/[a].csv t/a.csv", "t/[a].csv", "[a].csv", ""},
		{"s/a.html s/_static/b.HTM s/c.css s/d.png s/e.csv s/robots.txt", "s", "_static/b.HTM a.html", "left out 4 of 6"},
		{"s/a.csv s/README.md s/LICENSE", "s", "a.csv", "left out 2"},
		{"t/_old/a.parquet t/_k=1/a.parquet t/b.parquet", "t", "_k=1/a.parquet b.parquet", "underscore"},
		{"t/a.jsonl.xz t/README.md", "t", "a.jsonl.xz", "left out 1"},
		{"l/t/a.parquet l/t/_delta_log/0.json l/u/a.csv", "l/*/*.csv", "u/a.csv", ""},
		{"s/a.go s/b.md s/.git/HEAD", "s", "a.go b.md", ""},
	} {
		tree(t, c.files)
		var got []string
		var warning string
		files, err := input.List(t.Context(), strings.Fields(c.patterns), []string{"t/out"}, input.Warn(func(m string) { warning = m }))
		for _, f := range files {
			got = append(got, f.Relative)
		}
		if err != nil || strings.Join(got, " ") != c.want || !strings.Contains(warning, c.warning) || c.warning == "" && warning != "" {
			t.Errorf("%s: got %q, %q, %v; want %q", c.patterns, got, warning, err, c.want)
		}
	}
}

func TestListRefuses(t *testing.T) {
	for _, c := range []struct{ files, pattern, want string }{
		{"t/a.parquet t/_delta_log/0.json", "t", "Delta"},
		{"t/a.parquet t/_delta_log/0.json", "t/*.parquet", "live rows"},
		{"t/k=1/a.parquet t/_delta_log/0.json", "t/k=1", "Delta"},
		{"t/a.parquet t/_delta_log/0.json", "t/a.parquet", "Delta"},
		{"l/t/a.parquet l/t/_delta_log/0.json", "l/*/*.parquet", "Delta"},
		{"t/data/k=1/a.parquet t/metadata/v1.metadata.json", "t/data", "Iceberg"},
		{"t/a.parquet t/_spark_metadata/0", "t", "Spark stream"},
		{"t/p/a.parquet t/.hoodie/hoodie.properties", "t/p", "Hudi"},
		{"t/a.orc t/README.md", "t", "a.orc"},
		{"t/data/a.parquet t/metadata/v1.metadata.json", "t", "Iceberg"},
		{"out/a.parquet", "out/a.parquet", "where this job writes"},
		{"out/a.parquet", "out", "where this job writes"},
		{"t/a.parquet", "u", "no such file"},
		{"t/a.parquet", "t/*.csv", "no such file"},
		{"t/_SUCCESS", "t", "only hidden"},
		{"t/a.png", "t", "--features bytes"},
		{"", "hdfs://host/a", "s3://"},
	} {
		tree(t, c.files)
		_, err := input.List(t.Context(), []string{c.pattern}, []string{"out"})
		wantInputError(t, err, c.want)
	}
}

func TestOutputIsKnownThroughALink(t *testing.T) {
	tree(t, "t/a.csv t/out/b.csv")
	if err := os.Symlink("t", "link"); err != nil {
		t.Skip(err)
	}
	if files := must(input.List(t.Context(), []string{"link"}, []string{"t/out"})); len(files) != 1 {
		t.Errorf("listed %v", files)
	}
}

func TestFolderOfDocuments(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "a/index.html", "<meta charset=koi8-r>\xc4\xc1")
	write(t, dir, "b.html.gz", gzipped("<p>é"))
	write(t, dir, "page.php@id=3", "<!DOCTYPE html>")
	write(t, dir, "logo.png", "\x89PNG")
	wantRows(t, dir, "id html", "'a/index.html' '<meta charset=koi8-r>да'", "'b.html.gz' '<p>é'", "'page.php@id=3' '<!DOCTYPE html>'")

	files := must(input.List(t.Context(), []string{dir}, nil, input.WholeFiles()))
	if columns := must(input.Columns(t.Context(), files)); len(files) != 4 || columns[1] != (corpus.Column{Name: "content", Type: corpus.Binary}) {
		t.Errorf("%d files with %v", len(files), columns)
	}
}

func TestHiveKeysAreColumns(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "lang=en%2Fgb/year=2024/a.parquet", parquetOf([]document{{1, "one"}}))
	write(t, dir, "lang=__HIVE_DEFAULT_PARTITION__/year=999/a.jsonl", `{"id":2,"text":"two"}`)
	wantRows(t, dir, "id lang year", "2 null 999", "1 'en/gb' 2024")
	wantRows(t, filepath.Join(dir, "lang=en*"), "lang", "'en/gb'")
}

func TestSmallFilesShareASplit(t *testing.T) {
	tree(t, "a.txt b.txt c.txt d.txt")
	files := must(input.List(t.Context(), []string{"."}, nil))
	splits := must(input.Splits(t.Context(), files, nil, func(total int64) int64 { return total / 2 }))
	if len(splits) != 2 || len(splits[1].Parts) != 2 || splits[1].Parts[0].File.Name != "c.txt" {
		t.Errorf("got %v", splits)
	}
}
