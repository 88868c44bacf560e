package dataset

// A dataset of pictures or recordings has a file for each, and tables called metadata that list them.

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
)

// MediaColumn is the column in which such a list names the files.
const MediaColumn = "file_name"

var (
	mediaList       = regexp.MustCompile(`(^|/)metadata\.(jsonl|csv|parquet)$`)
	mediaExtensions = strings.Fields("jpg jpeg png gif webp tif tiff wav mp3 flac ogg mp4")
	mediaFile       = regexp.MustCompile(`(?i)\.(` + strings.Join(mediaExtensions, "|") + `)$`)
)

// IsMediaList reports whether a file has the name of such a list.
func IsMediaList(name string) bool { return mediaList.MatchString(name) }

// CheckNotMedia refuses such a dataset, given the names of all its files and of those that would be read.
func CheckNotMedia(root string, all, read []string) error {
	isOther := func(name string) bool { return !IsMediaList(name) }
	if len(read) == 0 || slices.ContainsFunc(read, isOther) || !slices.ContainsFunc(all, mediaFile.MatchString) {
		return nil
	}
	return corpus.BadInputf("%s is a dataset of pictures or recordings, which a copy would lack; to read only its lists of them, "+
		"name those, as in '%s/**/%s'", root, root, path.Base(read[0]))
}
