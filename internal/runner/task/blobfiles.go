package task

import (
	"os"
	"sync"
)

// openBlobs is how many files of blobs stay open for each worker.
const openBlobs = 32

// blobFiles are the open files of blobs, which all tasks of a runner share. Opening one costs more than reading
// a value from it, and with many workers there are too many blobs for each task to keep its own open.
type blobFiles struct {
	mutex   sync.Mutex
	readers int
	byPath  map[string]*os.File
}

func (b *blobFiles) enter() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.readers++
}

// open returns a file. It is shared until the last reader leaves, unless so many are open already:
// then the caller closes it.
func (b *blobFiles) open(path string, most int) (file *os.File, shared bool, err error) {
	if file, err = b.share(path, most); file != nil || err != nil {
		return file, true, err
	}
	file, err = os.Open(path)
	return file, false, err
}

// share returns nil if there is no room for the file.
func (b *blobFiles) share(path string, most int) (*os.File, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if file := b.byPath[path]; file != nil || len(b.byPath) >= most {
		return file, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if b.byPath == nil {
		b.byPath = map[string]*os.File{}
	}
	b.byPath[path] = file
	return file, nil
}

func (b *blobFiles) leave() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.readers--
	if b.readers > 0 {
		return
	}
	for _, file := range b.byPath {
		_ = file.Close() // it was only read
	}
	b.byPath = nil
}
