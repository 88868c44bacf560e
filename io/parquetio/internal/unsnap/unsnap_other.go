//go:build !amd64 || purego

package unsnap

func decodeFast(_, _ []byte) bool { return false }
