package input

import (
	"golang.org/x/text/encoding/htmlindex"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// SetEncoding says that the files are text in an encoding, by one of the names that web browsers know.
func SetEncoding(files []corpus.File, name string) error {
	encoding, err := htmlindex.Get(name)
	if err != nil {
		return corpus.BadInputf("--encoding %q is unknown; give a name such as windows-1252, windows-1251, shift_jis or gbk", name)
	}
	if name, err = htmlindex.Name(encoding); err != nil || name == "utf-8" {
		return err
	}
	for i := range files {
		if !is(files[i].Format, plainText) {
			return corpus.BadInputf("--encoding applies to files of text, but %s is %s", files[i].Name, files[i].Format)
		}
		files[i].Encoding = name
	}
	return nil
}
