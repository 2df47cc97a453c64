package terraform

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// A backend is where the folder keeps its state, as `terraform init` has noted it. With no note it is local.
type backend struct {
	Type   string
	Config struct {
		Path         string
		WorkspaceDir string `json:"workspace_dir"`
	}
}

func dataFile(name string) []byte {
	data, _ := os.ReadFile(filepath.Join(cmp.Or(os.Getenv("TF_DATA_DIR"), ".terraform"), name))
	return data
}

func readBackend() backend {
	var note struct{ Backend backend }
	_ = json.Unmarshal(dataFile("terraform.tfstate"), &note)
	return note.Backend
}

// localFile returns the file of the current workspace's state, or "" if the backend is not local.
func (b backend) localFile() string {
	switch workspace := cmp.Or(os.Getenv("TF_WORKSPACE"), strings.TrimSpace(string(dataFile("environment"))), "default"); {
	case b.Type != "" && b.Type != "local":
		return ""
	case workspace == "default":
		return cmp.Or(b.Config.Path, "terraform.tfstate")
	default:
		return filepath.Join(cmp.Or(b.Config.WorkspaceDir, "terraform.tfstate.d"), workspace, "terraform.tfstate")
	}
}
