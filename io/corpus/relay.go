package corpus

// A Relay joins the readers of a file that can only be decoded from its start. Each takes the decoder from
// the one before, holds its own part in memory, and passes the decoder on before it looks at the rows.
type Relay struct {
	// From gives the decoder. If it is nil or closed, the reader decodes the file from its start.
	From <-chan any
	// To has room for the decoder. It is nil if no reader follows.
	To chan<- any
	// Stop is closed when a reader is to wait no longer.
	Stop <-chan struct{}
	// Processors is how many the decoder may use, if the compression allows more than one.
	Processors int
	// RowsBefore is set by the reader, to the number of the file's rows before its part.
	RowsBefore int64
}
