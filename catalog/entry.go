package catalog

import (
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/eskerdb/esker/internal/fault"
)

// Entries and checkpoints share a frame, which no later format may change:
//
//	magic (4) | format version (2) | body | CRC-32C of all before it (4)
//
// A new field that older readers may ignore keeps the version. Any other change raises it.
const (
	formatVersion   = 1
	entryMagic      = "ESKL"
	checkpointMagic = "ESKC"
	frameHeader     = 6
	frameTrailer    = 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func frame(magic string, version uint16, body []byte) []byte {
	data := make([]byte, 0, frameHeader+len(body)+frameTrailer)
	data = binary.LittleEndian.AppendUint16(append(data, magic...), version)
	data = append(data, body...)
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

func unframe(key, magic string, data []byte) ([]byte, error) {
	end := len(data) - frameTrailer
	if end < frameHeader || string(data[:len(magic)]) != magic {
		return nil, damaged(key, "it does not start as it should")
	}
	if binary.LittleEndian.Uint32(data[end:]) != crc32.Checksum(data[:end], castagnoli) {
		return nil, damaged(key, "its checksum does not match")
	}
	if version := binary.LittleEndian.Uint16(data[len(magic):]); version > formatVersion {
		return nil, fault.New(fault.UnknownFormatVersion,
			"Object %s has format version %d, but this Esker reads only up to %d: upgrade it", key, version, formatVersion)
	}
	return data[frameHeader:end], nil
}

func damaged(key, cause string) error {
	return fault.New(fault.CorruptedData, "Object %s is damaged: %s", key, cause)
}

// entry is one object of the log. Entry 0 founds the store, and its id is the store's.
type entry struct {
	Commit uint64   `cbor:"1,keyasint"`
	ID     uniqueID `cbor:"2,keyasint"`
	// Previous is the id of the entry before, which tells if the store was swapped under us.
	Previous uniqueID `cbor:"3,keyasint"`
	// Writer identifies the Catalog that wrote the entry.
	Writer uint64 `cbor:"4,keyasint"`
	// Time is in Unix nanoseconds, and never falls from one entry to the next.
	Time         int64         `cbor:"5,keyasint"`
	Transactions []Transaction `cbor:"6,keyasint"`
	// Changes summarize the transactions, so that the history needs no snapshot.
	Changes []Change `cbor:"7,keyasint,omitempty"`
}

func (e *entry) key() string { return numberedKey(logPrefix, e.Commit) }

func (e *entry) encode() []byte { return frame(entryMagic, formatVersion, must(Marshal(e))) }

func decodeEntry(commit uint64, data []byte) (*entry, error) {
	key := numberedKey(logPrefix, commit)
	body, err := unframe(key, entryMagic, data)
	if err != nil {
		return nil, err
	}
	e := new(entry)
	if err := Unmarshal(body, e); err != nil {
		return nil, damaged(key, err.Error())
	}
	if e.Commit != commit {
		return nil, damaged(key, "it holds another entry's number")
	}
	return e, nil
}

// add records an accepted transaction, without the dependencies that only validation needs.
func (e *entry) add(tx *Transaction, changes []Change) {
	logged := *tx
	logged.Writes = make([]*Write, len(tx.Writes))
	for i, w := range tx.Writes {
		effects := *w
		effects.Depends = Dependencies{}
		logged.Writes[i] = &effects
	}
	e.Transactions = append(e.Transactions, logged)
	e.Changes = append(e.Changes, changes...)
}

// opening returns s as the entry's first transaction finds it.
func (s *Snapshot) opening(e *entry) *Snapshot {
	next := *s
	next.Commit, next.Time, next.entry = e.Commit, time.Unix(0, e.Time), e.ID
	if e.Commit == 0 {
		next.store = e.ID
	}
	return &next
}

// replay returns the snapshot that follows from applying the next entry to s.
func (s *Snapshot) replay(e *entry) (*Snapshot, error) {
	if e.Previous != s.entry {
		return nil, damaged(e.key(), "it does not follow the entry before it; was the store replaced?")
	}
	next := s.opening(e)
	for i := range e.Transactions {
		var err error
		if next, _, err = next.apply(&e.Transactions[i]); err != nil {
			return nil, damaged(e.key(), err.Error())
		}
	}
	return next, nil
}
