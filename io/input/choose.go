package input

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/fileio"
)

// asset stands for the format of a file that comes with documents but is none.
const asset = "asset"

func init() {
	for extension := range strings.FieldsSeq(".css .js .map .svg .png .jpg .jpeg .gif .webp .ico .woff .woff2 .ttf .eot .pdf .zip .mp4") {
		formatByExtension[extension] = asset
	}
}

var compressedExtensions = strings.Fields(".gz .gzip .bgz .zst .zstd .xz .lzma .bz2 .lz4 .snappy .sz .br .deflate .zz")

// unreadExtensions are those of tables and archives that are not read, and must not lose to a README beside them.
var unreadExtensions = strings.Fields(".orc .avro .xlsx .xls .sqlite .db .bson .tar .tgz .zip .7z .rar")

// extension gives the name's last extension before any for compression, in lower case.
func extension(name string) (ext string, compressed bool) {
	name = strings.ToLower(name)
	ext = path.Ext(name)
	inner := path.Ext(strings.TrimSuffix(name, ext))
	if slices.Contains(compressedExtensions, ext) || ext == ".zip" && isTable(formatByExtension[inner]) {
		return inner, true
	}
	return ext, false
}

var jsonStart = regexp.MustCompile(`^\x{feff}?\s*(\[\s*)?\{\s*"`)

// formatOf goes by the file's name or, if that says nothing, by its first bytes.
func formatOf(ctx context.Context, file corpus.File) (string, error) {
	ext, _ := extension(file.Relative)
	if format := formatByExtension[ext]; format != "" {
		return format, nil
	}
	var head []byte
	err := with(ctx, file, func(s *session) error {
		head, _ = fileio.Head(s.source()) // what cannot be decompressed is mere bytes
		return nil
	})
	for magic, format := range formatByMagic {
		if bytes.HasPrefix(head, []byte(magic)) {
			return format, err
		}
	}
	switch media := http.DetectContentType(head); {
	case len(head) == 0:
		return formatBytes, err
	case jsonStart.Match(head):
		return formatJSONL, err
	case strings.HasPrefix(media, "text/html") || strings.HasPrefix(media, "text/xml") && bytes.Contains(head, []byte("html")):
		return formatHTML, err
	case strings.HasPrefix(media, "text/"):
		return formatText, err
	}
	return formatBytes, err
}

func isTable(format string) bool { return is(format, tabular) }

// isDataset is false for CSV and plain .json, which also lie in sites and beside data sets.
func isDataset(f corpus.File) bool {
	ext, compressed := extension(f.Relative)
	format := formatByExtension[ext]
	return isTable(format) && !is(format, incidental) && (ext != ".json" || compressed)
}

const unknownFormat = "convert a table to Parquet, JSON Lines or CSV, unpack an archive, name the format with --format, " +
	"or pass --features bytes to compare whole files"

// formatOfNamed gives the format of a file that the user named, which is never left out.
func (l *lister) formatOfNamed(ctx context.Context, file corpus.File) (string, error) {
	if l.format != "" {
		return l.format, nil
	}
	format, err := formatOf(ctx, file)
	switch {
	case err != nil || isTable(format):
		return format, err
	case l.wholeFiles:
		return formatBytes, nil
	case format == asset || format == formatBytes && file.Size > 0:
		return "", corpus.BadInputf("%s is in no format that is read as text: %s", file.Name, unknownFormat)
	case format == formatBytes:
		return formatText, nil
	}
	return format, nil
}

// choose sets the formats of a folder's files, and keeps only one sort of file, because a folder also has
// a README beside its tables, or images beside its pages. If any file is in a data set's format, those are kept.
// Otherwise the pages are kept if they are a quarter of the readable files, else the tables if they are, else the texts.
func (l *lister) choose(ctx context.Context, pattern string, files []corpus.File) ([]corpus.File, error) {
	if l.format != "" {
		return l.allInFormat(pattern, files), nil
	}
	hasDataset := slices.ContainsFunc(files, isDataset)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(16, probesAtOnce(files)))
	for i, file := range files {
		if ext, _ := extension(file.Relative); formatByExtension[ext] != "" || hasDataset && ext != "" {
			files[i].Format = formatByExtension[ext]
			continue
		}
		group.Go(func() (err error) {
			files[i].Format, err = formatOf(ctx, file)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	count := func(is func(corpus.File) bool) (n int) {
		for _, f := range files {
			if is(f) {
				n++
			}
		}
		return n
	}
	table := func(f corpus.File) bool { return isTable(f.Format) }
	page := func(f corpus.File) bool { return f.Format == formatHTML }
	text := func(f corpus.File) bool { return f.Format == formatText }
	tables := count(table)
	pages := count(page)
	texts := count(text)
	var chosen func(corpus.File) bool
	switch voters := tables + pages + texts; {
	case l.wholeFiles && (!hasDataset || 2*tables < len(files)) && tables < len(files):
		for i := range files {
			files[i].Format = formatBytes
		}
		return files, nil
	case hasDataset:
		chosen = func(f corpus.File) bool {
			ext, _ := extension(f.Relative)
			return isDataset(f) || ext == "" && table(f)
		}
	case voters == 0:
		return nil, corpus.BadInputf("%s has no files that are read as text: %s", pattern, unknownFormat)
	case 4*pages >= voters:
		chosen = page
	case 4*tables >= voters:
		chosen = table
	default:
		chosen = text
		if unread := dominantUnread(files); unread != "" {
			return nil, corpus.BadInputf("%s is in no format that is read as text: %s", unread, unknownFormat)
		}
	}
	return l.only(pattern, files, chosen, "their format"), nil
}

// only keeps the chosen files, in the same slice, and warns of the others.
func (l *lister) only(pattern string, files []corpus.File, chosen func(corpus.File) bool, reason string) []corpus.File {
	isLeftOut := func(f corpus.File) bool { return !chosen(f) }
	leftOut := 0
	for _, file := range files {
		if isLeftOut(file) {
			l.leftOut(file)
			leftOut++
		}
	}
	if first := slices.IndexFunc(files, isLeftOut); first >= 0 {
		l.warn(fmt.Sprintf("%s: left out %d of %d files for %s, such as %s", pattern, leftOut, len(files), reason, files[first].Relative))
	}
	return slices.DeleteFunc(files, isLeftOut)
}

var aboutTheData = regexp.MustCompile(`(?i)(^|/)(readme|licen[cs]e)(\.\w+)?$`)

// allInFormat gives a folder's files the format that the user named. A README or a licence is no file of rows.
func (l *lister) allInFormat(pattern string, files []corpus.File) []corpus.File {
	for i := range files {
		files[i].Format = l.format
	}
	if is(l.format, anyContent) {
		return files
	}
	return l.only(pattern, files, func(f corpus.File) bool { return !aboutTheData.MatchString(f.Relative) }, "their names")
}

// dominantUnread names a table or archive that is not read, if the folder's only texts are about it.
func dominantUnread(files []corpus.File) (name string) {
	for _, f := range files {
		if ext, _ := extension(f.Relative); slices.Contains(unreadExtensions, ext) {
			name = f.Name
		} else if f.Format == formatText && !aboutTheData.MatchString(f.Relative) {
			return ""
		}
	}
	return name
}

// withoutUnderscored leaves out the files of a table that lie under a name with a leading underscore, as Spark
// and pyarrow do. A Hive folder, or a name that the glob spells out, is read. So is a table that has no other files.
func (l *lister) withoutUnderscored(pattern, glob string, files []corpus.File) []corpus.File {
	isVisible := func(f corpus.File) bool {
		return !isTable(f.Format) || !slices.ContainsFunc(strings.Split(f.Relative, "/"), func(element string) bool {
			return strings.HasPrefix(element, "_") && !strings.Contains(element, "=") && !spellsOut(glob, element)
		})
	}
	if !slices.ContainsFunc(files, isVisible) {
		return files
	}
	return l.only(pattern, files, isVisible, "a leading underscore")
}
