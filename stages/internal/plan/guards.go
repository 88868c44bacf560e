package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// The flags that keep documents safe must not depend on anyone's remembering them.

// None is the value of --status, --protect-where and --scope that turns them off.
const None = "none"

// inheritGuards returns the config with the --status and --protect-where that apply, and enters them in the plan.
func inheritGuards(ctx context.Context, given *Config, p *Plan, in *Inputs, offered []corpus.Column) *Config {
	c := *given
	c.ProtectWhere = nil
	if in.Index != nil {
		c.Status = cmp.Or(c.Status, in.Index.Status)
		if !slices.Contains(given.ProtectWhere, None) {
			c.ProtectWhere = slices.Clone(in.Index.ProtectWhere)
		}
	}
	for _, condition := range given.ProtectWhere {
		if condition != None && !slices.Contains(c.ProtectWhere, condition) {
			c.ProtectWhere = append(c.ProtectWhere, condition)
			p.Given.HasNewConditions = true
		}
	}
	if c.Status == "" && !p.Kind.FindsPassages() {
		c.Status = guessStatus(ctx, in.Files, offered)
	}
	p.Given.HasUsualText = takesUsualText(given, in.Index)
	p.Given.Status = c.Status
	p.Given.ProtectWhere = c.ProtectWhere
	if c.Status == None {
		c.Status = ""
	}
	return &c
}

// A FileKind is the files with one extension in one input.
type FileKind struct {
	Input     string `json:"input"`
	Extension string `json:"extension"`
}

func fileKindOf(file corpus.File) FileKind {
	return FileKind{strings.TrimSuffix(filepath.ToSlash(file.Name), file.Relative), path.Ext(file.Relative)}
}

// Has reports whether the named file is of the kind.
func (k FileKind) Has(name string) bool {
	return strings.HasPrefix(filepath.ToSlash(name), k.Input) && path.Ext(name) == k.Extension
}

// kindsWithout returns, in order, those kinds that none of the files has.
func kindsWithout(kinds map[FileKind]bool, files []corpus.File) []FileKind {
	for i := 0; i < len(files) && len(kinds) > 0; i++ {
		delete(kinds, fileKindOf(files[i]))
	}
	return slices.SortedFunc(maps.Keys(kinds), func(a, b FileKind) int {
		return cmp.Or(cmp.Compare(a.Input, b.Input), cmp.Compare(a.Extension, b.Extension))
	})
}

// ErrGuard is wrapped by the error of a job that a guard has stopped.
var ErrGuard = errors.New("nothing was published")

// Stopf returns the error of a guard.
func Stopf(format string, args ...any) error {
	return fmt.Errorf("%w; %w", fmt.Errorf(format, args...), ErrGuard)
}
