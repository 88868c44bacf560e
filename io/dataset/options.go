package dataset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// unreadOptions are the options of loaders that change which rows a file has, and that we do not follow.
var unreadOptions = strings.Fields("nrows skipfooter comment escapechar lineterminator dialect filters field")

// quoteNone is the value of the option quoting by which quotes are plain text.
const quoteNone = 3

// options are what a configuration tells its loader, as far as that decides a file's rows.
type options struct {
	Sep, Delimiter, Quotechar, Encoding string
	Names                               []string
	ColumnNames                         []string `yaml:"column_names"`
	Header                              yaml.Node
	Skiprows, Quoting                   int
	SampleBy                            string `yaml:"sample_by"`
}

// applyOptions has a member read as its configuration's loader would, or refuses an option by name.
func applyOptions(config *yaml.Node, m *Member) error {
	refuse := func(option string) error {
		return fmt.Errorf("its loader option %s cannot be followed; load the dataset, write it with save_to_disk, and give that", option)
	}
	var o options
	if err := config.Decode(&o); err != nil {
		return refuse(fmt.Sprintf("(%v)", err))
	}
	if at := slices.IndexFunc(unreadOptions, func(option string) bool { return valueOf(config, option).Kind != 0 }); at >= 0 {
		return refuse(unreadOptions[at])
	}
	m.IsOneDocument = o.SampleBy == "document"
	m.CSV = corpus.CSVLayout{Names: strings.Join(append(o.ColumnNames, o.Names...), "\n"), Skip: o.Skiprows, Unquoted: o.Quoting == quoteNone}
	separator := strings.ReplaceAll(cmp.Or(o.Delimiter, o.Sep), `\t`, "\t")
	var titleLines int
	hasHeaderLine := o.Header.Tag == "!!int" && o.Header.Decode(&titleLines) == nil
	switch {
	case o.SampleBy == "paragraph":
		return refuse("sample_by: paragraph")
	case o.Quotechar != "" && o.Quotechar != `"` && !m.CSV.Unquoted:
		return refuse("quotechar")
	case o.Encoding != "" && !strings.HasPrefix(strings.ReplaceAll(strings.ToLower(o.Encoding), "-", ""), "utf8"):
		return refuse("encoding")
	case len(separator) > 1:
		return refuse("sep")
	case o.Header.Kind == yaml.SequenceNode, o.Header.Tag == "!!null" && m.CSV.Names == "":
		return refuse("header")
	case hasHeaderLine && m.CSV.Names != "": // the names replace that line
		titleLines++
	}
	m.CSV.Skip += titleLines
	if separator != "" {
		m.CSV.Separator = separator[0]
	}
	return nil
}
