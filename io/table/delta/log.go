// Package delta reads Delta Lake tables, and removes rows from them, by the protocol in Delta's PROTOCOL.md.
package delta

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/locate"
	"github.com/batchdedup/batchdedup/io/internal/stream"
	"github.com/batchdedup/batchdedup/io/parquetio"
	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/io/table"
)

// LogFolder holds a table's log, in its root.
const LogFolder = "_delta_log"

// An action is one line of a commit, or one row of a checkpoint.
type action struct {
	CommitInfo *commitInfo  `json:"commitInfo,omitempty"`
	Protocol   *protocol    `json:"protocol,omitempty"`
	MetaData   *metadata    `json:"metaData,omitempty"`
	Txn        *transaction `json:"txn,omitempty"`
	Add        *fileAction  `json:"add,omitempty"`
	Remove     *fileAction  `json:"remove,omitempty"`
	Change     *fileAction  `json:"cdc,omitempty"`
	Sidecar    *fileAction  `json:"sidecar,omitempty"`
}

// A commitInfo is free in form.
type commitInfo map[string]any

type transaction struct {
	AppID       string `json:"appId"`
	Version     int64  `json:"version"`
	LastUpdated int64  `json:"lastUpdated,omitempty"`
}

// A fileAction has the fields of the actions that name a file.
type fileAction struct {
	Path                    string             `json:"path"`
	PartitionValues         map[string]*string `json:"partitionValues"`
	Size                    int64              `json:"size"`
	DataChange              bool               `json:"dataChange"`
	ModificationTime        int64              `json:"modificationTime,omitempty"`
	DeletionTimestamp       int64              `json:"deletionTimestamp,omitempty"`
	ExtendedFileMetadata    bool               `json:"extendedFileMetadata,omitempty"`
	Stats                   string             `json:"stats,omitempty"`
	Tags                    map[string]*string `json:"tags,omitempty"`
	DeletionVector          *vector            `json:"deletionVector,omitempty"`
	BaseRowID               *int64             `json:"baseRowId,omitempty"`
	DefaultRowCommitVersion *int64             `json:"defaultRowCommitVersion,omitempty"`
	ClusteringProvider      string             `json:"clusteringProvider,omitempty"`
}

// resolve gives the location of a path in the log, which is a URI: relative to a folder, or absolute.
func resolve(folder, uri string) (string, error) {
	name, err := url.PathUnescape(uri)
	if err != nil {
		name = uri
	}
	return table.Resolve(folder, name)
}

var (
	commitName     = regexp.MustCompile(`^(\d{20})\.json$`)
	stagedName     = regexp.MustCompile(`^(\.tmp/\d{20}\.json\..+|_commit_.+\.json\.tmp)$`) // by Spark, and by delta-rs
	checkpointName = regexp.MustCompile(`^(\d{20})\.checkpoint(?:\.\d{10}\.(\d{10})|\.([^./]+))?\.(?:parquet|json)$`)
)

// A segment is the files of the log that make up one version: commits, newest first, and then a checkpoint's parts.
type segment struct {
	version    int64
	commits    []string
	checkpoint []string
	staged     string // a file by which a writer has committed through DynamoDB, if there is one
}

func findSegment(ctx context.Context, root string, selection table.Selection) (segment, error) {
	log := store.Join(root, LogFolder)
	entries, err := locate.List(ctx, log)
	if err != nil {
		return segment{}, err
	}
	commits := map[int64]string{}
	checkpoints := map[int64][]string{} // a complete one for each version that has any
	parts := map[string][]string{}
	staged := ""
	for _, entry := range entries {
		if stagedName.MatchString(entry.Name) {
			staged = store.Join(log, entry.Name)
		}
		if match := commitName.FindStringSubmatch(entry.Name); match != nil {
			version, _ := strconv.ParseInt(match[1], 10, 64)
			commits[version] = store.Join(log, entry.Name)
		} else if match := checkpointName.FindStringSubmatch(entry.Name); match != nil && entry.Size > 0 {
			version, _ := strconv.ParseInt(match[1], 10, 64)
			count, _ := strconv.Atoi(match[2])
			key := strings.Join(match[1:], ".")
			parts[key] = append(parts[key], store.Join(log, entry.Name))
			if len(parts[key]) == max(count, 1) {
				checkpoints[version] = parts[key]
			}
		}
	}
	versions := slices.AppendSeq(slices.Collect(maps.Keys(commits)), maps.Keys(checkpoints))
	if len(versions) == 0 {
		return segment{}, corpus.BadInputf("the Delta table %s has no commits", root)
	}
	s := segment{version: slices.Max(versions), staged: staged}
	if selection.Version != nil {
		if *selection.Version < 0 || *selection.Version > s.version {
			return s, corpus.BadInputf("%s has no version %d: its latest is %d", root, *selection.Version, s.version)
		}
		s.version = *selection.Version
	}
	for version := s.version; version >= 0; version-- {
		if s.checkpoint = checkpoints[version]; s.checkpoint != nil {
			break
		}
		if commits[version] == "" {
			return s, corpus.BadInputf("version %d of %s cannot be read, as the log no longer has commit %d", s.version, root, version)
		}
		s.commits = append(s.commits, commits[version])
	}
	return s, nil
}

var checkpointColumn = regexp.MustCompile(`^(add|metaData|protocol|txn|sidecar)\.`)

// errEnough ends the reading of a file early.
var errEnough = errors.New("enough was read")

// readActions calls each for the actions in a commit or a part of a checkpoint. It may return errEnough.
func readActions(ctx context.Context, location string, each func(*action) error) error {
	return table.With(ctx, location, func(src corpus.Source) error {
		read := readJSON
		if strings.HasSuffix(location, ".parquet") {
			read = readParquet
		}
		if err := read(src, each); !errors.Is(err, errEnough) {
			return err
		}
		return nil
	})
}

func readJSON(src corpus.Source, each func(*action) error) error {
	const decodedSize = 8 // times that of the JSON
	limit := corpus.ProcessLimits()
	limit = limit.Within(limit.Memory / decodedSize)
	in := bufio.NewReaderSize(io.NewSectionReader(src, 0, src.Size), int(min(src.Size, int64(src.Block))))
	limiter := &stream.RecordLimiter{Source: src, In: in, Longest: limit.Memory, TooLong: limit.Exceeded("an action of the log")}
	decoder := json.NewDecoder(limiter)
	decoder.UseNumber()
	for ; ; limiter.StartRecord() {
		var a action
		if err := decoder.Decode(&a); err == io.EOF { //nolint:errorlint // only the bare error is the end
			return nil
		} else if err != nil {
			return err
		}
		if err := each(&a); err != nil {
			return err
		}
	}
}

func readParquet(src corpus.Source, each func(*action) error) error {
	wanted := func(name string) bool {
		return checkpointColumn.MatchString(name) && !strings.Contains(name, "_parsed.")
	}
	return parquetio.ReadObjects(src, wanted, corpus.ProcessLimits(), func(object map[string]any) error {
		encoded, err := json.Marshal(object)
		if err != nil {
			return err
		}
		var a action
		if err := json.Unmarshal(encoded, &a); err != nil {
			return err
		}
		return each(&a)
	})
}

// A snapshot is one version of a table, but for its files.
type snapshot struct {
	segment
	root         string
	protocol     *protocol
	metadata     *metadata
	definedIn    string          // the file of the log that has the metadata
	transactions map[string]bool // by application id
}

// replay reads a version's log from the newest commit back, and calls live for each of its files with their location.
// The newest action on a file, with a given deletion vector, is the one that counts.
func replay(
	ctx context.Context, root string, selection table.Selection, live func(string, *fileAction) error,
) (*snapshot, error) {
	found, err := findSegment(ctx, root, selection)
	if err != nil {
		return nil, err
	}
	s := &snapshot{segment: found, root: root, transactions: map[string]bool{}}
	settled := map[string]bool{}
	files := slices.Concat(s.commits, s.checkpoint)
	for i := 0; i < len(files); i++ {
		isCommit := i < len(s.commits)
		var removed []string
		err := readActions(ctx, files[i], func(a *action) error {
			s.note(a, files[i])
			if a.Sidecar != nil && !isCommit {
				sidecar, err := resolve(store.Join(root, LogFolder, "_sidecars"), a.Sidecar.Path)
				files = append(files, sidecar)
				return err
			}
			if a.Remove != nil && isCommit {
				location, err := resolve(root, a.Remove.Path)
				removed = append(removed, location+"\n"+a.Remove.DeletionVector.id())
				return err
			}
			if a.Add == nil {
				return nil
			}
			location, err := resolve(root, a.Add.Path)
			key := location + "\n" + a.Add.DeletionVector.id()
			if err != nil || settled[key] {
				return err
			}
			if isCommit {
				settled[key] = true
			}
			return live(location, a.Add)
		})
		if err != nil {
			return nil, err
		}
		for _, key := range removed {
			settled[key] = true
		}
	}
	if s.protocol == nil || s.metadata == nil {
		return nil, corpus.BadInputf("the log of %s has no protocol or no schema", root)
	}
	return s, s.checkReadable()
}

func (s *snapshot) note(a *action, file string) {
	if a.Protocol != nil && s.protocol == nil {
		s.protocol = a.Protocol
	}
	if a.MetaData != nil && s.metadata == nil {
		s.metadata = a.MetaData
		s.definedIn = file
	}
	if a.Txn != nil {
		s.transactions[a.Txn.AppID] = true
	}
}
