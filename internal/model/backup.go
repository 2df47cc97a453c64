package model

// BackupType is the media type of a backup.
const BackupType = "application/octet-stream"

// Contents counts what a data folder or a backup holds.
type Contents struct {
	BrokerID string `json:"broker_id"`
	Revision uint64 `json:"revision"`
	Objects  int    `json:"objects"`
	Messages int    `json:"messages"`
	// Damaged counts the messages, and the receipts in the history, that fail their checksums.
	Damaged int `json:"damaged"`
}
