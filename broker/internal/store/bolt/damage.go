package bolt

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

// Bolt trusts its file. Given a damaged one it goes back a commit unnoticed, loops, or faults on a goroutine of its own,
// as does its checker. So the file's structure is first read here, with every number in doubt.
const (
	// A page begins with its ID (8 bytes), type (2), count of elements (2) and count of further pages (4). An element of a
	// branch has its key's offset and size (4 each) and a child (8); one of a leaf has flags, offset, and two sizes.
	headerBytes, elementBytes          = 16, 16
	branchPage, leafPage, freelistPage = 0x01, 0x02, 0x10
	bucketElement                      = 0x01
	// A bucket is its root page and its sequence number, and then, if the root is 0, a leaf.
	bucketBytes = 16
	noFreelist  = ^uint64(0)
)

var native = binary.NativeEndian

func damage(format string, args ...any) error {
	return fmt.Errorf("%w: %s", store.ErrCorrupt, fmt.Sprintf(format, args...))
}

// An inspection is one walk through a file.
type inspection struct {
	file           *os.File
	root, freelist uint64
	reached        []bool // for each page
}

func inspect(path string, size int64) (err error) {
	in := &inspection{}
	if in.file, err = os.Open(path); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, in.file.Close()) }()
	if err := in.metaPages(size); err != nil {
		return err
	}
	missing := slices.Clone(store.Tables)
	_, err = in.subtree(in.root, nil, nil, func(name, bucket []byte) error {
		missing = slices.DeleteFunc(missing, func(t store.Table) bool { return string(t) == string(name) })
		return in.bucket(bucket, func(_, box []byte) error { return in.bucket(box, nil) })
	})
	if err == nil && len(missing) > 0 {
		err = damage("the table %s is missing", missing[0])
	}
	if err != nil || in.freelist == noFreelist {
		return err
	}
	return in.freePages()
}

// metaPages requires both of them to be whole. Each record is within one sector, which a power loss does not tear.
func (in *inspection) metaPages(size int64) error {
	const rootAt, freelistAt, pagesAt, transactionAt, checksumAt = 16, 32, 40, 48, 56
	var pages [2 * pageBytes]byte
	if size < int64(len(pages)) {
		return damage("the file is cut short, at %d bytes", size)
	} else if _, err := in.file.ReadAt(pages[:], 0); err != nil {
		return err
	}
	var latest uint64
	for i := range 2 {
		page := pages[i*pageBytes:]
		field := func(at int) uint64 { return native.Uint64(page[headerBytes+at:]) }
		hash := fnv.New64a()
		hash.Write(page[headerBytes:][:checksumAt])
		switch want := int64(field(pagesAt)) * pageBytes; {
		case hash.Sum64() != field(checksumAt) || native.Uint64(page) != uint64(i) || field(transactionAt)%2 != uint64(i):
			return damage("meta page %d fails its checksum", i)
		case size < want:
			return damage("the file is cut short, at %d of %d bytes", size, want)
		case field(transactionAt) >= latest:
			latest, in.root, in.freelist, in.reached = field(transactionAt), field(rootAt), field(freelistAt), make([]bool, field(pagesAt))
		}
	}
	return nil
}

func (in *inspection) reach(id uint64) error {
	if id < 2 || id >= uint64(len(in.reached)) || in.reached[id] {
		return damage("page %d is out of range or used twice", id)
	}
	in.reached[id] = true
	return nil
}

// A page is read only as far as is needed, which leaves out the large values.
type page struct {
	file     *os.File
	id, size uint64
	data     []byte
}

func (in *inspection) page(id uint64) (*page, error) {
	p := &page{file: in.file, id: id, size: pageBytes}
	if err := in.reach(id); err != nil {
		return nil, err
	} else if _, err := p.slice(0, pageBytes); err != nil {
		return nil, err
	} else if native.Uint64(p.data) != id {
		return nil, p.malformed()
	}
	for i := range uint64(native.Uint32(p.data[12:])) {
		if err := in.reach(id + 1 + i); err != nil {
			return nil, err
		}
		p.size += pageBytes
	}
	return p, nil
}

func (p *page) kind() uint16     { return native.Uint16(p.data[8:]) }
func (p *page) count() uint64    { return uint64(native.Uint16(p.data[10:])) }
func (p *page) malformed() error { return damage("page %d is malformed", p.id) }

func (p *page) slice(at, n uint64) ([]byte, error) {
	if n > p.size || at > p.size-n {
		return nil, p.malformed()
	}
	if have := uint64(len(p.data)); at+n > have {
		p.data = append(p.data, make([]byte, min(p.size, max(at+n, 2*have))-have)...)
		if _, err := p.file.ReadAt(p.data[have:], int64(p.id*pageBytes+have)); err != nil {
			return nil, err
		}
	}
	return p.data[at : at+n], nil
}

type bucketVisitor func(name, bucket []byte) error

// bucket checks a table, which has boxes within it, or a box, which has nothing.
func (in *inspection) bucket(value []byte, within bucketVisitor) (err error) {
	var sum uint64
	switch {
	case len(value) >= bucketBytes && native.Uint64(value) != 0:
		sum, err = in.subtree(native.Uint64(value), nil, nil, within)
	case len(value) >= bucketBytes+headerBytes:
		sum, err = in.elements(&page{data: value[bucketBytes:], size: uint64(len(value) - bucketBytes)}, nil, nil, nil)
	default:
		return damage("a bucket is cut short")
	}
	if err == nil && (within != nil && sum != native.Uint64(value[8:]) || within == nil && sum != keyDigest(boxedKey)) {
		err = damage("records are missing from a table")
	}
	return err
}

// subtree returns the sum of the digests of its keys, which must be at least low and, unless that is nil, below high.
func (in *inspection) subtree(id uint64, low, high []byte, visit bucketVisitor) (uint64, error) {
	p, err := in.page(id)
	if err != nil {
		return 0, err
	}
	return in.elements(p, low, high, visit)
}

func (in *inspection) elements(p *page, low, high []byte, visit bucketVisitor) (sum uint64, err error) {
	branch := p.kind() == branchPage
	if p.kind() != leafPage && (!branch || p.count() == 0 || p.file == nil) {
		return 0, p.malformed()
	}
	table, err := p.slice(headerBytes, p.count()*elementBytes)
	if err != nil {
		return 0, err
	}
	// From the last, since each key is the upper bound of the element before it.
	for i := p.count(); i > 0 && err == nil; i-- {
		element := table[(i-1)*elementBytes:]
		field := func(n int) uint64 { return uint64(native.Uint32(element[4*n:])) }
		offset, keySize := field(1), field(2)
		if branch {
			offset, keySize = field(0), field(1)
		}
		var key, value []byte
		at := headerBytes + (i-1)*elementBytes + offset
		if key, err = p.slice(at, keySize); err != nil {
			break
		}
		digest := keyDigest(key)
		switch {
		case bytes.Compare(key, low) < 0 || high != nil && bytes.Compare(key, high) >= 0:
			err = damage("the keys of page %d are out of order", p.id)
		case branch:
			digest, err = in.subtree(native.Uint64(element[8:]), key, high, visit)
		case field(0) == bucketElement && visit != nil:
			if value, err = p.slice(at+keySize, field(3)); err == nil {
				err = visit(key, value)
			}
		case field(0) != 0 || field(3) == 0 || at+keySize+field(3) > p.size || p.id == in.root:
			err = p.malformed()
		}
		sum, high = sum+digest, key
	}
	return sum, err
}

// freePages makes sure that no page in use is listed as free.
func (in *inspection) freePages() error {
	p, err := in.page(in.freelist)
	if err != nil {
		return err
	}
	at, count := uint64(headerBytes), p.count()
	if count == 0xFFFF {
		at, count = at+8, native.Uint64(p.data[at:])
	}
	if p.kind() != freelistPage || count > p.size {
		return p.malformed()
	}
	ids, err := p.slice(at, 8*count)
	for ; len(ids) > 0 && err == nil; ids = ids[8:] {
		err = in.reach(native.Uint64(ids))
	}
	return err
}
