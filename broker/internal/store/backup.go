package store

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/record"
)

// A backup is the records of a store, whichever its backend: the line below, three texts for each record (table, key
// and value), an empty text, and the CRC-32C of all before it in 4 little-endian bytes. The meta record comes first.
const backupHeader = "pontoon backup 1\n"

// WriteBackup writes the records of one moment.
func WriteBackup(w io.Writer, s Store) error {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	out := bufio.NewWriterSize(io.MultiWriter(w, sum), 64<<10)
	_, _ = out.WriteString(backupHeader) // its first error stays
	var head []byte
	err := s.Snapshot(func(r Write) error {
		head = record.AppendText(record.AppendText(head[:0], string(r.Table)), r.Key)
		_, _ = out.Write(binary.AppendUvarint(head, uint64(len(r.Value))))
		_, err := out.Write(r.Value)
		return err
	})
	if err != nil {
		return err
	}
	_ = out.WriteByte(0)
	if err := out.Flush(); err != nil {
		return err
	}
	return binary.Write(w, binary.LittleEndian, sum.Sum32())
}

// ReadBackup passes each record to read, as Snapshot does. Only when it returns nil are they known to be whole.
func ReadBackup(r io.Reader, read func(Write) error) error {
	in := &backupReader{Reader: bufio.NewReaderSize(r, 64<<10), table: crc32.MakeTable(crc32.Castagnoli)}
	var header, table, key, value bytes.Buffer
	if in.copy(&header, uint64(len(backupHeader))); header.String() != backupHeader {
		if in.err != nil && !errors.Is(in.err, io.EOF) {
			return in.err
		}
		return errors.New("it is not a backup that this version of Pontoon can read")
	}
	for in.text(&table); in.err == nil && table.Len() > 0; in.text(&table) {
		in.text(&key)
		if in.text(&value); in.err != nil {
			break
		}
		if !slices.Contains(Tables, Table(table.String())) || key.Len() == 0 || key.Len() > maxKeyBytes || value.Len() == 0 {
			return fmt.Errorf("%w: the backup has a record that this version does not know", ErrCorrupt)
		}
		if err := read(Write{Table(table.String()), key.Bytes(), value.Bytes()}); err != nil {
			return err
		}
	}
	return in.finish()
}

// A backupReader keeps its first error, and the checksum of what it has read.
type backupReader struct {
	*bufio.Reader
	table *crc32.Table
	sum   uint32
	err   error
}

func (r *backupReader) copy(into *bytes.Buffer, size uint64) {
	if into.Reset(); r.err == nil {
		// The buffer grows as the bytes come, so a damaged length takes no more memory than the file has bytes.
		_, r.err = io.CopyN(into, r.Reader, int64(min(size, maxValueBytes)))
		r.sum = crc32.Update(r.sum, r.table, into.Bytes())
	}
}

func (r *backupReader) text(into *bytes.Buffer) {
	var size uint64
	if r.err == nil {
		size, r.err = binary.ReadUvarint(r.Reader)
		r.sum = crc32.Update(r.sum, r.table, binary.AppendUvarint(nil, size))
	}
	r.copy(into, size)
}

func (r *backupReader) finish() error {
	var want uint32
	if r.err == nil {
		r.err = binary.Read(r.Reader, binary.LittleEndian, &want)
	}
	switch _, after := r.ReadByte(); {
	case errors.Is(r.err, io.EOF) || errors.Is(r.err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w: the backup is cut short", ErrCorrupt)
	case r.err != nil:
		return r.err
	case want != r.sum || after == nil:
		return fmt.Errorf("%w: the backup fails its checksum", ErrCorrupt)
	}
	return nil
}

// Records passes each record of a snapshot or a backup to read, until that returns an error.
type Records func(read func(Write) error) error

// Fill commits records to an empty store, a few at a time.
func Fill(s Store, records Records) error {
	const batchBytes = 16 << 20
	var batch Batch
	var size int
	err := records(func(w Write) error {
		batch.Put(w.Table, bytes.Clone(w.Key), bytes.Clone(w.Value))
		if size += len(w.Key) + len(w.Value); size < batchBytes && len(batch) < 1<<16 {
			return nil
		}
		err := s.Commit(batch)
		batch, size = nil, 0
		return err
	})
	if err != nil {
		return err
	}
	return s.Commit(batch)
}

// IsBackup reports whether a file begins as a backup of any version does.
func IsBackup(r io.Reader) bool {
	want := strings.TrimRight(backupHeader, "0123456789\n")
	start, _ := io.ReadAll(io.LimitReader(r, int64(len(want))))
	return string(start) == want
}
