package sheetio

// A workbook is a ZIP archive with an XML file for each sheet. A cell holds a number, its own text, or
// the index of a text in a table that all sheets share.

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
)

const maxColumns = 16384 // as in Excel

// ErrNoSheet reports a sheet past a workbook's last.
var ErrNoSheet = errors.New("no such sheet")

func isWorkbook(src corpus.Source) bool {
	var magic [2]byte
	if _, err := src.ReadAt(magic[:], 0); err != nil || string(magic[:]) != "PK" {
		return false
	}
	archive, err := zip.NewReader(src, src.Size)
	return err == nil && slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == "xl/workbook.xml" })
}

// A richText is plain, or in runs that differ in style.
type richText struct {
	Plain string   `xml:"t"`
	Runs  []string `xml:"r>t"`
}

func (t richText) String() string { return t.Plain + strings.Join(t.Runs, "") }

type sheetRow struct {
	Number int `xml:"r,attr"`
	Cells  []struct {
		Reference string   `xml:"r,attr"`
		Type      string   `xml:"t,attr"`
		Value     string   `xml:"v"`
		Inline    richText `xml:"is"`
	} `xml:"c"`
}

func readWorkbook(src corpus.Source, sheet int, limit corpus.Limits, each RowFunc) error {
	archive, err := zip.NewReader(src, src.Size)
	if err != nil {
		return fault(src, err)
	}
	var sheets []*zip.File
	var shared []string
	for _, member := range archive.File {
		if isSheet, _ := path.Match("xl/worksheets/*.xml", member.Name); isSheet {
			sheets = append(sheets, member)
		}
		if strings.EqualFold(member.Name, "xl/sharedStrings.xml") {
			shared, err = readSharedStrings(src, member, limit)
			if err != nil {
				return err
			}
		}
	}
	if sheet >= len(sheets) {
		return ErrNoSheet
	}
	slices.SortFunc(sheets, func(a, b *zip.File) int { return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name)) })
	number := 0
	return eachOfMember(src, sheets[sheet], "row", func(row *sheetRow) error {
		number = max(number+1, row.Number)
		cells, err := row.texts(shared)
		if err != nil {
			return fault(src, fmt.Errorf("row %d: %w", number, err))
		}
		if isBlank(cells) {
			return nil
		}
		return each(number, cells)
	})
}

// readSharedStrings goes on counting past the limit, for a while, so that a refusal can say how much is needed.
func readSharedStrings(src corpus.Source, member *zip.File, limit corpus.Limits) (shared []string, err error) {
	const stringOverhead, mostCounted = 40, 256 << 20
	var size int64
	err = eachOfMember(src, member, "si", func(cell *richText) error {
		text := cell.String()
		size += int64(len(text) + stringOverhead)
		if size <= limit.Memory {
			shared = append(shared, text)
		} else if size > limit.Memory+mostCounted {
			return fault(src, limit.Exceeded("the workbook's table of texts"))
		}
		return nil
	})
	return shared, cmp.Or(err, fault(src, limit.CheckMemory("the workbook's table of texts", size)))
}

func (row *sheetRow) texts(shared []string) ([]string, error) {
	var cells []string
	for _, cell := range row.Cells {
		column := 0
		for _, letter := range strings.TrimRight(cell.Reference, "0123456789") {
			column = min(26*column+int(letter-'A')+1, maxColumns)
		}
		for len(cells) < column-1 { // empty cells are not stored
			cells = append(cells, "")
		}
		text := cell.Value + cell.Inline.String()
		if cell.Type == "s" {
			index, err := strconv.Atoi(cell.Value)
			if err != nil || index < 0 || index >= len(shared) {
				return nil, fmt.Errorf("cell %.20s names a text that the workbook lacks", cell.Reference)
			}
			text = shared[index]
		}
		cells = append(cells, text)
	}
	return cells, nil
}

// eachOfMember decodes the elements of one name in a member of the archive.
func eachOfMember[T any](src corpus.Source, member *zip.File, name string, each func(*T) error) error {
	r, err := member.Open()
	if err != nil {
		return fault(src, err)
	}
	defer r.Close()
	return eachElement(newXMLReader(src, r), func(other string) bool { return other == name }, each)
}
