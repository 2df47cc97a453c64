// Command dist builds the release packages, in the layout that docs/install.md describes. `make dist` runs it at the
// root of the repository.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
)

const (
	commandPackage  = "./broker/cmd/pontoon"
	providerPackage = "."
	providerName    = "terraform-provider-pontoon"
)

type platform struct{ os, arch string }

func (p platform) String() string { return p.os + "_" + p.arch }

type release struct {
	version, dir string
	// shared is in the command's archive for every platform.
	shared []file
}

func main() {
	log.SetFlags(0)
	var r release
	flag.StringVar(&r.version, "version", "", "the version, such as 1.2.3")
	flag.StringVar(&r.dir, "dir", "dist", "the folder to make")
	flag.Parse()
	if err := r.build(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func (r *release) build(platforms []string) (err error) {
	if !regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`).MatchString(r.version) {
		return fmt.Errorf("the version must be such as 1.2.3 or 1.2.3-rc1, with no v, not %q", r.version)
	}
	if len(platforms) == 0 {
		return errors.New("name at least one platform, such as linux/amd64")
	}
	if r.shared, err = sharedFiles(); err != nil {
		return err
	}
	commands, providers := newFolder(r.dir), newFolder(filepath.Join(r.dir, "mirror", tfplan.ProviderAddress))
	mirror := mirrorVersion{Archives: map[string]mirrorArchive{}}
	for _, name := range platforms {
		var p platform
		p.os, p.arch, _ = strings.Cut(name, "/")
		if p.os == "" || p.arch == "" {
			return fmt.Errorf("a platform is such as linux/amd64, not %q", name)
		}
		log.Printf("Building %s for %s", r.version, name)
		if mirror.Archives[p.String()], err = r.pack(p, commands, providers); err != nil {
			return err
		}
	}
	return cmp.Or(commands.writeSums("pontoon_"+r.version), describeProvider(providers, r.version, mirror))
}

// pack writes the two archives of a platform.
func (r *release) pack(p platform, commands, providers *folder) (mirrorArchive, error) {
	command, commandErr := r.compile(p, commandPackage, "pontoon")
	provider, providerErr := r.compile(p, providerPackage, providerName+"_v"+r.version)
	licences, licenceErr := licenceFiles(p)
	if err := cmp.Or(commandErr, providerErr, licenceErr); err != nil {
		return mirrorArchive{}, err
	}
	root := fmt.Sprintf("pontoon_%s_%s", r.version, p)
	name, format := root+".tar.gz", tarGzip
	if p.os == "windows" {
		name, format = root+".zip", zipped
	}
	plugin := under(path.Join("plugins", tfplan.ProviderAddress, r.version, p.String()), []file{provider})
	if err := commands.writeArchive(name, format, under(root, []file{command}, plugin, r.shared, licences)); err != nil {
		return mirrorArchive{}, err
	}
	return packProvider(providers, fmt.Sprintf("%s_%s_%s.zip", providerName, r.version, p), append(licences, provider))
}

func (r *release) compile(p platform, pkg, name string) (file, error) {
	scratch, err := os.MkdirTemp("", "pontoon-dist-")
	if err != nil {
		return file{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if p.os == "windows" {
		name += ".exe"
	}
	if _, err := goFor(p, "build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w -X main.version="+r.version, "-o", filepath.Join(scratch, name), pkg); err != nil {
		return file{}, err
	}
	return readFile(name, filepath.Join(scratch, name))
}

// goFor runs the go command for a platform. The zero platform is this machine's.
func goFor(p platform, args ...string) ([]byte, error) {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+p.arch)
	return output(cmd)
}

func output(cmd *exec.Cmd) ([]byte, error) {
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmd, err)
	}
	return out, nil
}
