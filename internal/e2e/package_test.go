//go:build unix

package e2e

import (
	"archive/zip"
	"crypto/sha256"
	"crypto/tls"
	"debug/buildinfo"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/terraformtest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/tfplan"
)

var dist = flag.String("dist", "", "the folder that `make dist` wrote, to test the packages in it")

// newUser returns an empty folder that is the home of a user with no Terraform settings.
func newUser(t *testing.T) *terraformtest.Folder {
	if *dist == "" {
		t.Skip("needs -dist; run make package-test")
	}
	home := terraformtest.Empty(t, nil)
	return home.With("HOME="+home.Dir, "TF_CLI_CONFIG_FILE=", "XDG_DATA_HOME=")
}

func inDist(t *testing.T, pattern string) []string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(*dist, pattern))
	if len(paths) == 0 {
		t.Fatalf("%s has no %s", *dist, pattern)
	}
	return paths
}

// runQuickstart uses nothing but an installed command, the provider that the user's Terraform finds, and the examples.
func runQuickstart(t *testing.T, user *terraformtest.Folder, command, examples string) {
	b, hook := brokertest.StartDaemon(t, brokertest.Program(command)), brokertest.NewWebhook(t)
	f := user.With("PONTOON_URL="+b.AdminURL(), "PONTOON_TOKEN="+b.AdminToken(), "TF_VAR_webhook_url="+hook.URL)
	f.Dir = filepath.Join(examples, "quickstart")
	f.Run(0, "init")
	f.Expect(0, f.Cmd(command, "apply", "--auto-approve")).Has(t, "committed revision 1")
	b.Publish("shop@store:shop-secret", "/TOPIC/orders/eu/created", `{"id":1}`)
	hook.Expect(`{"id":1}`)
	brokertest.Contains(t, b.Do(http.MethodGet, b.AdminURL()+"/console/console.js", "").Body, "topologyPage")
	b.AwaitMessages("store/to-warehouse", 0)
	b.AwaitMessages("warehouse/picking", 0)
	f.Run(0, "destroy", "-auto-approve")
}

func TestPackageForThisMachineRunsTheQuickstart(t *testing.T) {
	user := newUser(t)
	archive := inDist(t, fmt.Sprintf("pontoon_*_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH))[0]
	user.Expect(0, user.Cmd("sh", "-ec", `tar xzf "$0" --strip-components=1; mkdir -p ~/.terraform.d; cp -R plugins ~/.terraform.d/`, archive))
	command := filepath.Join(user.Dir, "pontoon")
	commit, _ := exec.Command("git", "rev-parse", "HEAD").Output()
	user.Expect(0, user.Cmd(command, "version")).Has(t, fmt.Sprintf("pontoon %s (commit %.12s,", strings.Split(filepath.Base(archive), "_")[1], commit))
	user.Expect(0, user.Cmd("bash", "-ec", "source completions/pontoon.bash; complete -p pontoon"))
	brokertest.Contains(t, user.ReadFile("licences/go.etcd.io/bbolt/LICENSE")+user.ReadFile("docs/install.md"), "MIT License", "# Installing")
	runQuickstart(t, user, command, filepath.Join(user.Dir, "examples"))
}

func TestPackageFromACloneRunsTheQuickstart(t *testing.T) {
	user := newUser(t)
	root, _ := filepath.Abs("../..")
	// The new user borrows this one's modules and build cache.
	for _, name := range []string{"GOENV", "GOMODCACHE", "GOCACHE"} {
		value, err := exec.Command("go", "env", name).Output()
		if err != nil {
			t.Fatal(err)
		}
		user = user.With(name + "=" + strings.TrimSpace(string(value)))
	}
	user = user.With("GOBIN=" + filepath.Join(user.Dir, "bin"))
	user.Expect(0, user.Cmd("git", "clone", "--quiet", "file://"+root, "clone"))
	user.Expect(0, user.Cmd("make", "-C", "clone", "install")).Has(t, "Installed the provider as version 0.0.1")
	runQuickstart(t, user, filepath.Join(user.Dir, "bin", "pontoon"), filepath.Join(user.Dir, "clone", "examples"))
}

func TestPackagesOfTheProviderMakeAMirror(t *testing.T) {
	mirror, authority := filepath.Join(*dist, "mirror"), brokertest.NewAuthority(t)
	server := httptest.NewUnstartedServer(http.FileServer(http.Dir(mirror)))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{authority.Issue("mirror")}}
	server.StartTLS()
	defer server.Close()
	for _, method := range []string{fmt.Sprintf("filesystem_mirror { path = %q }", mirror), fmt.Sprintf("network_mirror { url = %q }", server.URL+"/")} {
		user := newUser(t)
		if runtime.GOOS == "darwin" && strings.HasPrefix(method, "network") {
			continue // its trust cannot be set by a variable
		}
		user.WriteFile(".terraformrc", "provider_installation {\n"+method+"\n}\n")
		user.WriteFile("ca.pem", authority.PEM)
		user.Write(terraformtest.Requirements + shop)
		user.With("SSL_CERT_FILE=ca.pem").Run(0, "init")
		user.Run(0, "validate")
	}
}

func TestPackagesAreStaticAndHaveTheirChecksums(t *testing.T) {
	user := newUser(t)
	providers := filepath.Join("mirror", tfplan.ProviderAddress)
	for sums, pattern := range map[string]string{"pontoon_*_SHA256SUMS": "pontoon_*.*[pz]", providers + "/*_SHA256SUMS": providers + "/terraform-*.*[pn]"} {
		listed, _ := os.ReadFile(inDist(t, sums)[0])
		for _, path := range inDist(t, pattern) {
			data, _ := os.ReadFile(path)
			brokertest.Contains(t, string(listed), fmt.Sprintf("%x %s", sha256.Sum256(data), filepath.Base(path)))
		}
	}
	for _, path := range inDist(t, providers+"/*.zip") {
		name := regexp.MustCompile(`^(terraform-provider-pontoon)_(.+)_(\w+)_(\w+)\.zip$`).FindStringSubmatch(filepath.Base(path))
		archive, err := zip.OpenReader(path)
		if err != nil {
			t.Fatal(err)
		}
		if err := os.CopyFS(filepath.Join(user.Dir, name[0]), archive); err != nil {
			t.Fatal(err)
		}
		_ = archive.Close()
		info, err := buildinfo.ReadFile(filepath.Join(user.Dir, name[0], name[1]+"_v"+name[2]+map[string]string{"windows": ".exe"}[name[3]]))
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range []string{"CGO_ENABLED=0", "GOOS=" + name[3], "GOARCH=" + name[4]} {
			if !slices.Contains(strings.Fields(info.String()), want) {
				t.Errorf("%s was not built with %s", path, want)
			}
		}
	}
}
