package input_test

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/input"
)

// repository writes a card with some YAML, unless that is empty, and a row in each named file.
func repository(t *testing.T, metadata, names string) string {
	root := t.TempDir()
	write := func(name, content string) {
		must(0, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o777))
		must(0, os.WriteFile(filepath.Join(root, name), []byte(content), 0o666))
	}
	if metadata != "" {
		write("README.md", "---\n"+metadata+"\n---\n")
	}
	for name := range strings.FieldsSeq(names) {
		write(name, map[string]string{".jsonl": `{"text":"a"}`, ".csv": "title\n1;one, two\n2;\"three\n"}[filepath.Ext(name)])
		switch filepath.Base(name) {
		case "state.json":
			write(name, `{"_data_files": [{"filename": "data.arrow"}], "_split": "train"}`)
			write(filepath.Join(filepath.Dir(name), "dataset_info.json"), "{}")
			write(filepath.Join(filepath.Dir(name), "data.arrow"), "")
		case "dataset_dict.json":
			write(name, `{"splits": ["big", "dev"]}`)
		}
	}
	return root
}

// The right values are what load_dataset gives in datasets 5.2.
func TestADatasetIsWhatItsLibraryWouldLoad(t *testing.T) {
	const twoConfigs = "configs:\n- {config_name: all, data_files: data/*}\n" +
		"- config_name: bench\n  data_files: [{split: train, path: data/a.jsonl}, {split: test, path: data/b.jsonl}]"
	for _, c := range []struct{ metadata, names, want string }{
		{"configs:\n- {config_name: default, data_dir: en}", "en/all.jsonl en/train.jsonl en/test.jsonl", "en/test.jsonl:test en/train.jsonl:train"},
		{twoConfigs, "data/a.jsonl data/b.jsonl data/LICENSE", "data/a.jsonl:train data/b.jsonl:test"},
		{"", "data/train.jsonl data/train.parquet", "data/train.parquet:train"},
		{"", "all.jsonl train.jsonl", "train.jsonl:train"},
		{"", "dev/train.jsonl test.jsonl", "dev/train.jsonl:validation"},
		{"", "data/extra-00000-of-00001.jsonl train/a.jsonl", "data/extra-00000-of-00001.jsonl:extra"},
		{"license: mit", "a.jsonl __old/b.jsonl", "a.jsonl:train"},
		// These hold what save_to_disk wrote.
		{"", "test/state.json train/state.json train/cache-1.arrow", "test/data.arrow:test train/data.arrow:train"},
		{"", "a/dataset_dict.json a/big/state.json a/dev/state.json b/state.json", "a/big/data.arrow:big a/dev/data.arrow:dev b/data.arrow:train"},
		// This is the library's cache.
		{"", "cache-1.arrow dataset_info.json x-test.arrow x-train.arrow", "x-test.arrow:test x-train.arrow:train"},
		// These are plain folders.
		{"", "cooking.jsonl training-videos.jsonl", "cooking.jsonl: training-videos.jsonl:"},
		{"", "lang=en/train.jsonl lang=fr/train.jsonl", "lang=en/train.jsonl: lang=fr/train.jsonl:"},
		{"title: A site", "a.md b.md c.md d.md package.json", "README.md: a.md: b.md: c.md: d.md:"},
	} {
		var got []string
		for _, file := range must(input.List(t.Context(), []string{repository(t, c.metadata, c.names)}, nil)) {
			got = append(got, file.Relative+":"+must(url.ParseQuery(file.Entry)).Get("split"))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s gave %v, want %s", c.names, got, c.want)
		}
	}
}

func TestAFileIsComparedOnlyWithThoseInTheSameConfigurations(t *testing.T) {
	const names = "de/test.jsonl de/train.jsonl en/test.jsonl en/train.jsonl"
	for configs, want := range map[string]string{
		"{config_name: all}, {config_name: de, data_dir: de}, {config_name: en, data_dir: en}": "all+de all+de all+en all+en",
		"{config_name: all}, {config_name: few, data_files: en/train.jsonl}":                   "all all all all+few",
		"{config_name: quiz, data_files: [{split: test, path: en/test*}]}, {config_name: all}": "all all all all",
	} {
		var got []string
		files := must(input.List(t.Context(), []string{repository(t, "configs: ["+configs+"]", names)}, nil))
		for _, file := range files {
			got = append(got, must(url.ParseQuery(file.Entry)).Get("config"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gave %v, want %s", configs, got, want)
		}
	}
}

func TestSplitsForDifferentUsesAreConfigurations(t *testing.T) {
	for splits, want := range map[string]string{
		"test_dpo test_sft train_dpo train_sft": "dpo,sft,dpo,sft",
		"test test_sft train train_sft":         "default,sft,default,sft",
		"test train_books train_web":            ",,",
	} {
		var names string
		for split := range strings.FieldsSeq(splits) {
			names += " data/" + split + "-00000-of-00001.jsonl"
		}
		var got []string
		for _, file := range must(input.List(t.Context(), []string{repository(t, "", names)}, nil)) {
			got = append(got, must(url.ParseQuery(file.Entry)).Get("config"))
		}
		if strings.Join(got, ",") != want {
			t.Errorf("%s gave %q, want %s", splits, got, want)
		}
	}
}

func TestTheCopyOfAFolderOfSavedDatasetsDescribesEach(t *testing.T) {
	files := must(input.List(t.Context(), []string{repository(t, "", "a/dataset_dict.json a/big/state.json a/dev/state.json b/state.json")}, nil))
	var got []string
	must(0, input.CopyDescriptions(t.Context(), slices.Values(files), nil, nil, func(name string, _ []byte) error {
		got = append(got, name)
		return nil
	}))
	const want = "a/big/dataset_info.json a/big/state.json a/dataset_dict.json a/dev/dataset_info.json a/dev/state.json b/dataset_info.json b/state.json"
	if strings.Join(got, " ") != want {
		t.Errorf("the copy has %v", got)
	}
}

func TestALoadersOptionsAreFollowedOrRefused(t *testing.T) {
	const card = "configs:\n- {config_name: default, data_files: a.csv, %s}"
	wantRows(t, repository(t, fmt.Sprintf(card, "names: [id, text], sep: ';', skiprows: 1, quoting: 3"), "a.csv"), "id text", "1 'one, two'", `2 '"three'`)
	_, err := read(repository(t, fmt.Sprintf(card, "nrows: 1"), "a.csv"), roomy)
	wantInputError(t, err, "nrows")
}

func TestTheCardOfACopyNamesOnlyWhatHasRows(t *testing.T) {
	root := repository(t, "configs:\n- config_name: a\n  features: [{name: text, dtype: string}]\n"+
		"  data_files: [{split: train, path: [a.jsonl, b.jsonl]}, {split: test, path: c*}]\n"+
		"- {config_name: d, data_dir: d}\ndataset_info: [{config_name: a, splits: []}, {config_name: d}]", "a.jsonl b.jsonl c.jsonl d/e.jsonl")
	files := must(input.List(t.Context(), []string{root}, nil))
	dropAll := corpus.Editor{Next: func() (corpus.Edit, error) { return corpus.Edit{Drop: true}, nil }}
	if err := input.Copy(t.Context(), files[1], io.Discard, roomy, dropAll); !errors.Is(err, input.ErrDropped) {
		t.Errorf("a file without rows gave %v", err)
	}
	var card string
	added := []corpus.Column{{Name: "weight", Type: corpus.Int64}}
	must(0, input.CopyDescriptions(t.Context(), slices.Values(files), []string{"a.jsonl"}, added, func(_ string, data []byte) error {
		card = strings.Join(strings.Fields(string(data)), " ")
		return nil
	}))
	const want = "--- configs: - config_name: a features: [{name: text, dtype: string}, {name: weight, dtype: int64}] " +
		"data_files: [{split: train, path: [a.jsonl]}] dataset_info: [{config_name: a}] ---"
	if card != want {
		t.Errorf("the card is %s", card)
	}
}
