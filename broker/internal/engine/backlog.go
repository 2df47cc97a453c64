package engine

import (
	"cmp"
	"iter"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

// An entry is all that memory holds of a queued message: 24 bytes.
type entry struct {
	position store.Position
	expires  int64 // Unix milliseconds, or 0
	size     uint32
	failures uint32
}

func byPosition(a, b entry) int { return cmp.Compare(a.position, b.position) }

func (en entry) expired(now int64) bool { return en.expires != 0 && en.expires <= now }

// A backlog is a list of entries in the order of arrival. It is kept in chunks, so that it neither copies itself to
// grow nor keeps its memory once drained.
type backlog struct {
	chunks [][]entry // none is empty
}

const chunkEntries = 1024

func (b *backlog) empty() bool { return len(b.chunks) == 0 }

// push adds an entry that is newer than all the others.
func (b *backlog) push(en entry) {
	switch n := len(b.chunks); {
	case n == 0:
		b.chunks = append(b.chunks, []entry{en})
	case len(b.chunks[n-1]) < chunkEntries:
		b.chunks[n-1] = append(b.chunks[n-1], en)
	default: // append would round the capacity up by a third
		b.chunks = append(b.chunks, append(make([]entry, 0, chunkEntries), en))
	}
}

// front returns the oldest entry of a backlog that is not empty.
func (b *backlog) front() entry { return b.chunks[0][0] }

func (b *backlog) pop() entry {
	en := b.front()
	if b.chunks[0] = b.chunks[0][1:]; len(b.chunks[0]) == 0 {
		b.chunks[0] = nil
		b.chunks = b.chunks[1:]
	}
	return en
}

// restore puts entries that were popped back in their places. It takes over the slice.
func (b *backlog) restore(entries []entry) {
	if len(entries) == 0 {
		return
	}
	newest := slices.MaxFunc(entries, byPosition)
	for !b.empty() && b.front().position < newest.position {
		entries = append(entries, b.pop())
	}
	slices.SortFunc(entries, byPosition)
	b.chunks = slices.Insert(b.chunks, 0, slices.Clip(entries))
}

// deleteFunc removes the entries for which remove returns true, visiting them in order.
func (b *backlog) deleteFunc(remove func(entry) bool) {
	for i, chunk := range b.chunks {
		b.chunks[i] = slices.DeleteFunc(chunk, remove)
	}
	b.chunks = slices.DeleteFunc(b.chunks, func(chunk []entry) bool { return len(chunk) == 0 })
}

// search returns where the first entry at or after a position is, which may be past the last chunk.
func (b *backlog) search(position store.Position) (chunk, index int) {
	target := entry{position: position}
	chunk, _ = slices.BinarySearchFunc(b.chunks, target, func(c []entry, target entry) int { return byPosition(c[len(c)-1], target) })
	if chunk < len(b.chunks) {
		index, _ = slices.BinarySearchFunc(b.chunks[chunk], target, byPosition)
	}
	return chunk, index
}

// after yields the entries that come after a position, in order.
func (b *backlog) after(position store.Position) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		chunk, index := b.search(position + 1)
		for ; chunk < len(b.chunks); chunk, index = chunk+1, 0 {
			for _, en := range b.chunks[chunk][index:] {
				if !yield(en) {
					return
				}
			}
		}
	}
}

func (b *backlog) has(position store.Position) bool {
	chunk, index := b.search(position)
	return chunk < len(b.chunks) && b.chunks[chunk][index].position == position
}

// delete removes the entry at a position, and reports whether it was there.
func (b *backlog) delete(position store.Position) bool {
	if !b.has(position) {
		return false
	}
	chunk, index := b.search(position)
	if b.chunks[chunk] = slices.Delete(b.chunks[chunk], index, index+1); len(b.chunks[chunk]) == 0 {
		b.chunks = slices.Delete(b.chunks, chunk, chunk+1)
	}
	return true
}

// first returns up to n entries that come after a position.
func (b *backlog) first(n int, position store.Position) []entry {
	var entries []entry
	for en := range b.after(position) {
		if entries = append(entries, en); len(entries) == n {
			break
		}
	}
	return entries
}
