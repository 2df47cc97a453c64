package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A file is one in an archive.
type file struct {
	name string
	mode fs.FileMode
	data []byte
}

func readFile(name, source string) (file, error) {
	info, err := os.Stat(source)
	if err != nil {
		return file{}, err
	}
	f := file{name: name, mode: 0o644}
	if info.Mode()&0o100 != 0 {
		f.mode = 0o755
	}
	f.data, err = os.ReadFile(source)
	return f, err
}

// under returns files as they are called inside a folder.
func under(dir string, lists ...[]file) []file {
	files := slices.Concat(lists...)
	for i := range files {
		files[i].name = path.Join(dir, files[i].name)
	}
	return files
}

// sharedFiles returns the manual, the examples and the completions. It takes only what git tracks, since a run of an
// example leaves a state with secrets in it.
func sharedFiles() ([]file, error) {
	tracked, err := output(exec.Command("git", "ls-files", "-z", "README.md", "docs", "examples"))
	if err != nil {
		return nil, err
	}
	var files []file
	for name := range strings.SplitSeq(strings.TrimSuffix(string(tracked), "\x00"), "\x00") {
		f, err := readFile(name, name)
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	// Each has the name by which its shell looks for it.
	for _, c := range []struct{ shell, name string }{{"bash", "pontoon.bash"}, {"zsh", "_pontoon"}, {"fish", "pontoon.fish"}, {"powershell", "pontoon.ps1"}} {
		script, err := goFor(platform{}, "run", "-trimpath", commandPackage, "completion", c.shell)
		if err != nil {
			return nil, err
		}
		files = append(files, file{"completions/" + c.name, 0o644, script})
	}
	return files, nil
}

var licenceName = regexp.MustCompile(`^(?i:LICEN[CS]E|COPYING|NOTICE)`)

// licenceFiles returns the notices of Go and of the modules that are linked in, which must go wherever the programs do.
func licenceFiles(p platform) ([]file, error) {
	const format = `{{if eq .ImportPath "runtime"}}go {{.Root}}{{else if not (or .Standard .Module.Main)}}{{.Module.Path}} {{.Module.Dir}}{{end}}`
	listed, err := goFor(p, "list", "-deps", "-f", format, commandPackage, providerPackage)
	if err != nil {
		return nil, err
	}
	var files []file
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(string(listed)))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.Type().IsRegular() && licenceName.MatchString(entry.Name()) {
				f, err := readFile(path.Join("licences", module, entry.Name()), filepath.Join(dir, entry.Name()))
				if err != nil {
					return nil, err
				}
				files = append(files, f)
			}
		}
	}
	return files, nil
}
