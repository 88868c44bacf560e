package stages

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
)

func TestAnotherEncodingIsNamedOrRefused(t *testing.T) {
	encode := func(rows ...string) string {
		return must(charmap.Windows1251.NewEncoder().String(strings.Join(rows, "\n")))
	}
	rows := []string{"id,text", "1,Красная лиса shop", "2,Синяя птица shop", "3,красная лиса! shop", ""}
	config := Config{Inputs: []string{writeLines(t, filepath.Join(t.TempDir(), "a.csv"), []string{encode(rows...)})}, Out: t.TempDir()}
	if _, err := Run(t.Context(), config); !IsBadInput(err) || !strings.Contains(err.Error(), "a.csv is not UTF-8, in 3 of its 3 rows") {
		t.Fatalf("without --encoding: %v", err)
	}
	config.Encoding, config.WriteKept = "cp1251", true
	must(Run(t.Context(), config))
	same(t, string(must(os.ReadFile(filepath.Join(config.Out, "kept", "a.csv")))), encode(rows[0], rows[1], rows[2], ""))

	config.Encoding, config.Overwrite = "utf-8", true // so a row is a copy only of the same bytes
	same(t, must(Run(t.Context(), config)).Dropped, 0)
	config.Encoding = "klingon"
	if _, err := Run(t.Context(), config); !IsBadInput(err) {
		t.Errorf("an unknown encoding: %v", err)
	}
}
