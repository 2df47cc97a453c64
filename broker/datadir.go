package broker

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// The files in a data folder.
const (
	databaseFile = "pontoon.db"
	tokenFile    = "admin.token"
)

// makeDataDir creates a folder, private to its user, and syncs each parent that gains an entry.
func makeDataDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(filepath.Clean(dir))
	if parent != dir {
		if err := makeDataDir(parent); err != nil {
			return err
		}
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(parent)
}

// syncDir makes the names in a folder survive a power loss. Windows has no such call, and needs none.
func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// adminToken returns the operator's token: the configured one, the one in the data folder, or a new one, saved there.
func adminToken(config Config) (string, error) {
	token, origin := config.AdminToken, "the admin token"
	if token == "" {
		origin = filepath.Join(config.DataDir, tokenFile)
		data, err := os.ReadFile(origin)
		if errors.Is(err, fs.ErrNotExist) {
			token = rand.Text()
			config.Logger.Info("generated the operator's token", "file", origin)
			return token, writeFile(origin, token+"\n")
		} else if err != nil {
			return "", err
		}
		token = string(data)
	}
	token = strings.TrimSpace(token)
	if err := model.CheckToken(token); err != nil {
		return "", fmt.Errorf("%s %w", origin, err)
	}
	return token, nil
}

// writeFile gives a file all of its text or none. The caller syncs the folder.
func writeFile(path, text string) error {
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
