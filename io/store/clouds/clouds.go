// Package clouds lets a program open buckets on S3, Google Cloud Storage and Azure Blob Storage.
// Their libraries are large, so a program links them only by importing this package:
//
//	import _ "github.com/batchdedup/batchdedup/io/store/clouds"
package clouds

import (
	_ "github.com/batchdedup/batchdedup/io/store/internal/azure" // az://, abfs:// and abfss://
	_ "github.com/batchdedup/batchdedup/io/store/internal/gcs"   // gs://
	_ "github.com/batchdedup/batchdedup/io/store/internal/s3"    // s3://
)
