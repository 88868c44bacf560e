package delta

import (
	"os"
	"slices"
	"strings"

	"github.com/batchdedup/batchdedup/io/corpus"
)

type protocol struct {
	MinReaderVersion int      `json:"minReaderVersion"`
	MinWriterVersion int      `json:"minWriterVersion"`
	ReaderFeatures   []string `json:"readerFeatures"`
	WriterFeatures   []string `json:"writerFeatures"`
}

type metadata struct {
	ID     string `json:"id"`
	Format struct {
		Provider string `json:"provider"`
	} `json:"format"`
	SchemaString     string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	Configuration    map[string]string `json:"configuration"`
}

func (m *metadata) enables(property string) bool {
	return strings.EqualFold(m.Configuration[property], "true")
}

const (
	newestReader = 3
	newestWriter = 7
)

// readerFeatures are those that reading honours. A variant column is not offered, so its encoding does not matter.
var readerFeatures = []string{
	"columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck",
	"typeWidening", "typeWidening-preview", "variantType", "variantType-preview", "variantShredding", "variantShredding-preview",
}

// writerFeatures are the others that a removal honours. Most are rules for new values, which a removal cannot break.
var writerFeatures = []string{
	"appendOnly", "changeDataFeed", "rowTracking", "inCommitTimestamp",
	"invariants", "checkConstraints", "generatedColumns", "identityColumns", "allowColumnDefaults",
	"domainMetadata", "clustering", "checkpointProtection",
}

func (s *snapshot) checkReadable() error {
	if s.protocol.MinReaderVersion > newestReader {
		return corpus.BadInputf("%s needs a Delta reader of version %d, and this is one of %d",
			s.root, s.protocol.MinReaderVersion, newestReader)
	}
	for _, feature := range s.protocol.ReaderFeatures {
		if !slices.Contains(readerFeatures, feature) {
			return corpus.BadInputf("%s has the Delta feature %s, which batchdedup cannot read", s.root, feature)
		}
	}
	if provider := s.metadata.Format.Provider; provider != "parquet" {
		return corpus.BadInputf("%s keeps its rows as %q, and only Parquet is read", s.root, provider)
	}
	return nil
}

func (s *snapshot) has(feature string) bool {
	return slices.Contains(s.protocol.WriterFeatures, feature)
}

// usesVectors reports whether rows are removed by deletion vectors, rather than by writing their files again.
func (s *snapshot) usesVectors() bool {
	return s.has("deletionVectors") && s.metadata.enables("delta.enableDeletionVectors")
}

func (s *snapshot) checkWritable() error {
	const advice = "`batchdedup export --to sql` writes a statement for the table's own engine"
	if s.protocol.MinWriterVersion > newestWriter {
		return corpus.BadInputf("%s needs a Delta writer of version %d, and this is one of %d; %s",
			s.root, s.protocol.MinWriterVersion, newestWriter, advice)
	}
	for _, feature := range s.protocol.WriterFeatures {
		if !slices.Contains(readerFeatures, feature) && !slices.Contains(writerFeatures, feature) {
			return corpus.BadInputf("%s has the Delta feature %s, which batchdedup cannot write; %s", s.root, feature, advice)
		}
	}
	if s.metadata.enables("delta.appendOnly") {
		return corpus.BadInputf("%s is append-only (delta.appendOnly), so no row may be removed", s.root)
	}
	if formats := s.metadata.Configuration["delta.universalFormat.enabledFormats"]; formats != "" {
		return corpus.BadInputf("%s has UniForm (delta.universalFormat.enabledFormats), and its readers as %s would miss our commit; %s",
			s.root, formats, advice)
	}
	sign := s.staged
	if strings.EqualFold(os.Getenv("AWS_S3_LOCKING_PROVIDER"), "dynamodb") {
		sign = "AWS_S3_LOCKING_PROVIDER"
	}
	if sign != "" && strings.HasPrefix(s.root, "s3://") {
		return corpus.BadInputf("%s shows that a writer of %s commits through DynamoDB, and that writer could overwrite our commit; %s",
			sign, s.root, advice)
	}
	if s.has("rowTracking") && !s.usesVectors() {
		return corpus.BadInputf("%s has the Delta feature rowTracking, which batchdedup honours only with "+
			"delta.enableDeletionVectors; %s", s.root, advice)
	}
	return nil
}
