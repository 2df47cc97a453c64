package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"

	"golang.org/x/mod/sumdb/dirhash"
)

// manifest tells a registry which plugin protocol the provider speaks.
const manifest = `{"version": 1, "metadata": {"protocol_versions": ["6.0"]}}` + "\n"

// A mirrorVersion is the network mirror protocol's list of one version's packages, by platform.
type mirrorVersion struct {
	Archives map[string]mirrorArchive `json:"archives"`
}

type mirrorArchive struct {
	URL    string   `json:"url"`
	Hashes []string `json:"hashes"`
}

func packProvider(providers *folder, name string, files []file) (mirrorArchive, error) {
	if err := providers.writeArchive(name, zipped, files); err != nil {
		return mirrorArchive{}, err
	}
	hash, err := dirhash.HashZip(filepath.Join(providers.dir, name), dirhash.Hash1)
	return mirrorArchive{name, []string{hash}}, err
}

// describeProvider writes what a registry needs beside the packages, and then what a network mirror does.
func describeProvider(providers *folder, version string, packages mirrorVersion) error {
	prefix := providerName + "_" + version
	listing, err := json.MarshalIndent(packages, "", "  ")
	return cmp.Or(err,
		providers.write(prefix+"_manifest.json", []byte(manifest)),
		providers.writeSums(prefix),
		providers.write(version+".json", append(listing, '\n')),
		providers.write("index.json", fmt.Appendf(nil, "{\"versions\": {%q: {}}}\n", version)),
	)
}
