//go:build !linux

package pool

// Lasting returns an empty buffer of at least the given capacity, which will be filled once and kept.
func Lasting(capacity int) []byte { return make([]byte, 0, capacity) }
