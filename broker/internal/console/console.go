// Package console serves the web console: the files in web/, as they are written, with no build step.
//
// The files hold nothing of the broker, so they need no token. The page asks for one, and sends it to the admin API in a
// header. There is no cookie, and so nothing that another site's request could ride on.
package console

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
	"strings"
)

// Path is where the console is on the admin listener.
const Path = "/console/"

// policy lets the page load only its own files and call only its own broker. With trusted types and no policy to make
// any, the browser refuses every way of turning text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed web
var embedded embed.FS

// Beside returns a handler that serves the console, and passes every other request on.
func Beside(api http.Handler) http.Handler {
	web, _ := fs.Sub(embedded, "web") // fails only for an invalid name
	files := http.StripPrefix(Path, http.FileServerFS(web))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch header := w.Header(); {
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			api.ServeHTTP(w, r)
		case r.URL.Path == "/" || r.URL.Path == path.Clean(Path):
			header.Set("Location", "."+Path) // relative, for a proxy that adds a prefix
			w.WriteHeader(http.StatusFound)
		case strings.HasPrefix(r.URL.Path, Path):
			header.Set("Content-Security-Policy", policy)
			header.Set("X-Content-Type-Options", "nosniff")
			header.Set("Referrer-Policy", "no-referrer")
			header.Set("Cache-Control", "no-cache")
			files.ServeHTTP(w, r)
		default:
			api.ServeHTTP(w, r)
		}
	})
}
