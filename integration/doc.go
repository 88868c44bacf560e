// Package integration tests the built program with real components: signals, limits, Spark,
// SeaweedFS, pyarrow and DuckDB. Its tests have the build tag integration, and .ci/run installs
// what they need.
package integration
