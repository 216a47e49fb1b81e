// Package console serves the two web apps embedded in the binary: the console and the GraphQL Playground. Their build
// output is committed in dist, so that building Hookline does not require Node.js.
package console

import (
	"embed"
	"io/fs"
	"net/http"
	"path"

	"github.com/klauspost/compress/gzhttp"
)

//go:embed dist
var dist embed.FS

const (
	baseCSP = "default-src 'none'; script-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
	consoleCSP = baseCSP + "style-src 'self'; img-src 'self'; " +
		"require-trusted-types-for 'script'; trusted-types 'none'"
	// GraphiQL's editors add style elements, load an icon font, and run workers, which script-src covers.
	playgroundCSP = baseCSP + "style-src 'self' 'unsafe-inline'; img-src 'self' data:; font-src 'self'"
)

// Handler serves /console, /playground and their subpaths. Any path under /console that is not an asset returns
// index.html, for client-side routing.
func Handler() http.Handler {
	consolePage := withSecurityHeaders(consoleCSP, newUncachedFileHandler("dist/console/index.html"))
	playgroundPage := withSecurityHeaders(playgroundCSP, newUncachedFileHandler("dist/playground/index.html"))
	assets := withSecurityHeaders(consoleCSP, serveAsset)

	mux := http.NewServeMux()
	mux.Handle("GET /console", consolePage)
	mux.Handle("GET /console/", consolePage)
	mux.Handle("GET /console/assets/", assets)
	mux.Handle("GET /console/licenses.txt", withSecurityHeaders(consoleCSP, newUncachedFileHandler("dist/console/licenses.txt")))
	mux.Handle("GET /playground", playgroundPage)
	mux.Handle("GET /playground/{$}", playgroundPage)
	mux.Handle("GET /playground/assets/", assets)
	mux.Handle("GET /playground/licenses.txt", withSecurityHeaders(consoleCSP, newUncachedFileHandler("dist/playground/licenses.txt")))
	return gzhttp.GzipHandler(mux)
}

// newUncachedFileHandler serves the file name, whose content changes between releases and must be revalidated.
func newUncachedFileHandler(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-cache")
		http.ServeFileFS(w, r, dist, name)
	}
}

// serveAsset serves a file whose name contains its content hash, and which is therefore immutable.
func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := path.Join("dist", r.URL.Path)
	if info, err := fs.Stat(dist, name); err != nil || info.IsDir() {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	http.ServeFileFS(w, r, dist, name)
}

func withSecurityHeaders(csp string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", csp)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("X-Frame-Options", "DENY")
		next(w, r)
	}
}
