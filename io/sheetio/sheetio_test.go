package sheetio

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/io/corpus"
)

func sourceOf(content string) corpus.Source {
	return corpus.Source{ReaderAt: strings.NewReader(content), File: corpus.File{Name: "urls", Size: int64(len(content))}, Block: 4096}
}

func workbookOf(sheet, shared string) string {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, content := range map[string]string{"xl/worksheets/sheet1.xml": sheet, "xl/sharedStrings.xml": shared} {
		member, _ := archive.CreateHeader(&zip.FileHeader{Name: name}) // a buffer does not fail
		_, _ = io.WriteString(member, content)
	}
	_ = archive.Close()
	return file.String()
}

var limits = corpus.Limits{Memory: 1 << 20, Document: 1 << 20}

func ignore(int, []string) error { return nil }

func TestWhatIsPastALimitIsRefusedWithItsCause(t *testing.T) {
	long := strings.Repeat("a", 2*maxRow)
	for _, c := range []struct {
		format        Format
		content, want string
	}{
		{Sitemap, "<urlset>\n<url><loc>" + long, "line 2: a row is longer than 1 MiB"},
		{Sitemap, "<urlset><!--" + long, "a row is longer than 1 MiB"},
		{Sitemap, "<urlset>" + strings.Repeat("<a>", 200), "nested over 100 deep"},
		{List, "/a\n/" + long, "line 2 is longer than 1 MiB"},
		{AccessLog, long, "line 1 is longer than 1 MiB"},
		{Delimited, "/a,/b\n/c,\"" + strings.Repeat("/d,/e\n", maxRow), "a quote or a tag may be left open"},
		{Workbook, workbookOf("<row><c><v>"+long, ""), "a row is longer than 1 MiB"},
		{Workbook, workbookOf("", strings.Repeat("<si><t>"+long[:984]+"</t></si>", 3072)), "needs 3.0 MiB"},
	} {
		err := Read(sourceOf(c.content), c.format, 0, limits, ignore)
		if !corpus.IsInputError(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.format, err, c.want)
		}
	}
}

func TestAnInterruptionEndsASitemap(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	src := sourceOf("<urlset><url><loc>/a</loc></url>" + strings.Repeat("<!---->", 10_000))
	src.Done = ctx.Done()
	err := Read(src, Sitemap, 0, limits, func(line int, _ []string) error {
		if line > 0 {
			cancel()
		}
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// checkAny holds that any content gives rows in order, or else an error about the input.
func checkAny(t *testing.T, format Format, content string) {
	last := -1
	err := Read(sourceOf(content), format, 0, limits, func(number int, cells []string) error {
		if number < last || len(cells) == 0 {
			t.Errorf("row %d follows row %d, and has %d cells", number, last, len(cells))
		}
		last = number
		return nil
	})
	if err != nil && !corpus.IsInputError(err) {
		t.Errorf("the error is not one of the input: %v", err)
	}
}

func FuzzSitemap(f *testing.F) {
	f.Add(`<?xml version="1.0" encoding="latin1"?><urlset><url><loc> /a?b&c </loc><image><loc>/i</loc></image></url></urlset>`)
	f.Fuzz(func(t *testing.T, content string) { checkAny(t, Sitemap, content) })
}

func FuzzAccessLog(f *testing.F) {
	f.Add(`192.0.2.1 - - [01/Jan/2026:00:00:00 +0000] "GET /caf\xC3\xA9 HTTP/1.1" 200 5` + "\n# no request\n")
	f.Fuzz(func(t *testing.T, content string) { checkAny(t, AccessLog, content) })
}

func FuzzWorkbook(f *testing.F) {
	f.Add(`<worksheet><row r="2"><c r="B2" t="s"><v>0</v></c><c><is><r><t>/b</t></r></is></c></row><row><c><v>1</v></c></row></worksheet>`,
		`<sst><si><t>/a</t></si></sst>`)
	f.Fuzz(func(t *testing.T, sheet, shared string) { checkAny(t, Workbook, workbookOf(sheet, shared)) })
}
