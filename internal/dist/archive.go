package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// stamp is the time of every file, so that one commit always gives the same bytes.
var stamp = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func tarGzip(to io.Writer, files []file) error {
	compressor := gzip.NewWriter(to)
	w := tar.NewWriter(compressor)
	for _, f := range files {
		if err := w.WriteHeader(&tar.Header{Name: f.name, Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: stamp}); err != nil {
			return err
		}
		if _, err := w.Write(f.data); err != nil {
			return err
		}
	}
	return cmp.Or(w.Close(), compressor.Close())
}

func zipped(to io.Writer, files []file) error {
	w := zip.NewWriter(to)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: stamp}
		header.SetMode(f.mode)
		entry, err := w.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := entry.Write(f.data); err != nil {
			return err
		}
	}
	return w.Close()
}

// A folder keeps the checksums of what is written to it.
type folder struct {
	dir  string
	sums []byte
}

func newFolder(dir string) *folder { return &folder{dir: dir} }

func (f *folder) write(name string, data []byte) error {
	f.sums = fmt.Appendf(f.sums, "%x  %s\n", sha256.Sum256(data), name)
	if err := os.MkdirAll(f.dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(f.dir, name), data, 0o644)
}

func (f *folder) writeArchive(name string, format func(io.Writer, []file) error, files []file) error {
	var archive bytes.Buffer
	if err := format(&archive, files); err != nil {
		return err
	}
	return f.write(name, archive.Bytes())
}

// writeSums lists what has been written so far, as sha256sum does.
func (f *folder) writeSums(prefix string) error { return f.write(prefix+"_SHA256SUMS", f.sums) }
