package crawl

import (
	"context"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
	"github.com/batchdedup/batchdedup/io/sheetio"
)

const (
	// splitBytes does not depend on the workers, so that a job can resume with others.
	splitBytes = 32 << 20
	// Columns are told by so many of the first rows, or bytes.
	sampleRows, sampleBytes = 2000, 2 << 20
)

var (
	errEnough = errors.New("the sample is complete")
)

// Options say how to read an input.
type Options struct {
	Content Content
	Named   map[Field]string // the columns that the user has named
	Exclude []string         // the job's own folders
	Warn    func(message string)
}

// Plan returns the sources of a path, a folder or a glob.
func Plan(ctx context.Context, pattern string, o Options) ([]Source, error) {
	files, err := input.List(ctx, []string{pattern}, o.Exclude, input.Format("bytes"))
	if err != nil {
		return nil, err
	}
	formats := make([]sheetio.Format, len(files))
	for i, file := range files {
		formats[i], err = detect(ctx, file)
		if err != nil {
			return nil, err
		}
		if formats[i] == sheetio.Unknown {
			return planTable(ctx, pattern, o)
		}
	}
	return planSheets(ctx, files, formats, o)
}

func planSheets(ctx context.Context, files []corpus.File, formats []sheetio.Format, o Options) ([]Source, error) {
	p := sheetPlanner{Options: o, planned: map[string]bool{}}
	for i, file := range files {
		if err := p.add(ctx, file, formats[i]); err != nil {
			return nil, err
		}
	}
	return p.sources, nil
}

func detect(ctx context.Context, file corpus.File) (format sheetio.Format, err error) {
	err = input.WithSource(ctx, file, func(src corpus.Source) error {
		format = sheetio.Detect(src)
		return nil
	})
	return format, err
}

func planTable(ctx context.Context, pattern string, o Options) ([]Source, error) {
	files, err := input.List(ctx, []string{pattern}, o.Exclude, input.Warn(o.Warn))
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(f corpus.File) bool { return strings.HasSuffix(f.Relative, ".orig") }) // wget's backups
	offered, err := input.Columns(ctx, files)
	if err != nil || len(offered) == 0 {
		return nil, err
	}
	s, err := sampleTable(ctx, files, offered)
	if err != nil {
		return nil, err
	}
	if isDelimited(files) && (o.Content == Traffic || s.hasLowerHeader(o.Content)) {
		// Reports have rows of totals and of group names, which need not have as many cells as the others.
		return planSheets(ctx, files, slices.Repeat([]sheetio.Format{sheetio.Delimited}, len(files)), o)
	}
	source, err := s.choose(pattern, o)
	if err != nil {
		return nil, err
	}
	for field, place := range source.Places {
		if place < 0 {
			continue
		}
		column := offered[place]
		column.Optional = Field(field) != URL
		if Field(field) == Visits && column.Inferred { // 1.200 may be twelve hundred
			column.Type = corpus.String
		}
		if corpus.Find(source.Columns, column.Name) < 0 {
			source.Columns = append(source.Columns, column)
		}
		source.Places[field] = corpus.Find(source.Columns, column.Name)
	}
	splits, err := input.Splits(ctx, files, source.Columns, func(int64) int64 { return splitBytes })
	sources := make([]Source, len(splits))
	for i, split := range splits {
		sources[i] = source
		sources[i].Split = split
	}
	return sources, err
}

func isDelimited(files []corpus.File) bool {
	return !slices.ContainsFunc(files, func(f corpus.File) bool { return f.Format != "csv" })
}

// sampleTable reads the first rows of the first file. A fault there is left for the job to report, with its row.
func sampleTable(ctx context.Context, files []corpus.File, offered []corpus.Column) (*sample, error) {
	s := &sample{}
	var wanted []corpus.Column
	var places []int
	for place, column := range offered {
		s.names = append(s.names, column.Name)
		if column.Type.Scalar() && column.Name != "" && !strings.EqualFold(column.Name, "html") {
			column.Optional = true
			wanted = append(wanted, column)
			places = append(places, place)
		}
	}
	splits, err := input.Splits(ctx, files[:1], wanted, func(int64) int64 { return splitBytes })
	if err != nil || len(splits) == 0 {
		return s, ctx.Err()
	}
	_ = input.Read(ctx, splits[0], wanted, corpus.ProcessLimits(), func(row *corpus.Row) error {
		cells := make([]string, len(offered))
		for i, place := range places {
			cells[place] = string(TextOf(&row.Values[i]))
		}
		return s.add(cells)
	})
	return s, ctx.Err()
}

type sheetPlanner struct {
	Options
	planned map[string]bool // by path, as a sitemap may be named both by a glob and by its index
	sources []Source
}

func (p *sheetPlanner) add(ctx context.Context, file corpus.File, format sheetio.Format) error {
	if p.planned[file.Path] {
		return nil
	}
	p.planned[file.Path] = true
	if format == sheetio.SitemapIndex {
		return p.addIndex(ctx, file)
	}
	s, sheet, err := sampleSheet(ctx, file, format)
	if err != nil {
		return err
	}
	headerRows := s.takeHeader()
	options := p.Options
	if format != sheetio.Workbook && format != sheetio.Delimited {
		options.Named = nil // the file has no names of its own
	}
	s.countsRows = format == sheetio.AccessLog
	source, err := s.choose(file.Name, options)
	if err != nil {
		return err
	}
	source.Split = corpus.Split{Parts: []corpus.Part{{File: &file}}, Bytes: file.Size}
	source.Format = format
	source.Sheet = sheet
	source.HeaderRows = headerRows
	source.ListsMissing = source.ListsMissing || format == sheetio.AccessLog
	p.sources = append(p.sources, source)
	return nil
}

// sampleSheet returns the first rows of a file or, in a workbook, of the first sheet that has a column of URLs.
func sampleSheet(ctx context.Context, file corpus.File, format sheetio.Format) (s *sample, sheet int, err error) {
	for ; ; sheet++ {
		s = &sample{}
		err = ReadCells(ctx, file, format, sheet, corpus.ProcessLimits(), func(_ int, cells []string) error { return s.add(cells) })
		if errors.Is(err, sheetio.ErrNoSheet) {
			return nil, 0, corpus.BadInputf("%s has no sheet with a column of URLs", file.Name)
		}
		if err != nil && !errors.Is(err, errEnough) {
			return nil, 0, err
		}
		withURL := 0
		for _, cells := range s.rows {
			if slices.ContainsFunc(cells, isAddress) {
				withURL++
			}
		}
		if format != sheetio.Workbook || withURL > 0 && 3*withURL >= len(s.rows) {
			return s, sheet, nil
		}
	}
}

// addIndex adds the sitemaps that an index names. Nothing is downloaded, so they must lie beside it.
func (p *sheetPlanner) addIndex(ctx context.Context, index corpus.File) error {
	var addresses []string
	err := ReadCells(ctx, index, sheetio.SitemapIndex, 0, corpus.ProcessLimits(), func(_ int, cells []string) error {
		addresses = append(addresses, cells[0])
		return nil
	})
	if err != nil {
		return err
	}
	folder := index.Name[:strings.LastIndexAny(index.Name, `/\`)+1]
	for _, address := range addresses[1:] { // below the header
		file, found := p.findSitemap(ctx, folder, address)
		if !found {
			return corpus.BadInputf("%s names the sitemap %.200s, which is not beside it; download that into the same folder",
				index.Name, address)
		}
		format, err := detect(ctx, file)
		if err != nil {
			return err
		}
		if format == sheetio.Unknown {
			return corpus.BadInputf("%s, which %s names, is no sitemap", file.Name, index.Name)
		}
		if err := p.add(ctx, file, format); err != nil {
			return err
		}
	}
	return nil
}

// findSitemap looks for a sitemap under the names that downloading or unpacking it would give.
func (p *sheetPlanner) findSitemap(ctx context.Context, folder, address string) (corpus.File, bool) {
	u, err := url.Parse(address)
	if err != nil {
		return corpus.File{}, false
	}
	below := strings.TrimPrefix(path.Clean("/"+u.Path), "/")
	name := path.Base(below)
	names := []string{below, name, name + ".gz", strings.TrimSuffix(name, ".gz")}
	if u.RawQuery != "" {
		names = []string{name + "?" + strings.ReplaceAll(u.RawQuery, "/", "%2F"), name}
	}
	for _, name := range names {
		files, err := input.List(ctx, []string{folder + name}, p.Exclude, input.Format("bytes"))
		if err == nil && len(files) == 1 {
			return files[0], true
		}
	}
	return corpus.File{}, false
}
