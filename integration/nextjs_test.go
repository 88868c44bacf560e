//go:build integration

package integration

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

// startNextJS builds and starts a site that has every page, with some redirects, and returns its URL.
func startNextJS(t *testing.T, rules string) string {
	dir := t.TempDir()
	program := must(filepath.EvalSymlinks(must(exec.LookPath("next"))))
	modules, _, _ := strings.Cut(program, "/next/dist/")
	check(os.CopyFS(dir, fstest.MapFS{
		"redirects.cjs": {Data: []byte(rules)},
		"next.config.js": {Data: []byte(`module.exports = {
			redirects: async () => require("./redirects.cjs"), experimental: {cpus: 1},
			webpack: (config) => ({...config, cache: false, optimization: {...config.optimization, minimize: false}}),
		}`)},
		"pages/[[...path]].js": {Data: []byte(`export default function Page() { return "live" }`)},
	}))
	check(os.Symlink(modules, dir+"/node_modules"))
	next := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "NEXT_TELEMETRY_DISABLED=1", "NEXT_IGNORE_INCORRECT_LOCKFILE=1")
		return cmd
	}
	output(t, next("build", "--no-lint", "--experimental-build-mode", "compile"))
	port := freePort()
	server := next("start", "--hostname", "127.0.0.1", "--port", port)
	check(server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait() // it ends by being killed
	})
	waitFor(t, "Next.js", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
	return "http://127.0.0.1:" + port
}

func TestNextJSNeitherLoopsNorLosesALivePage(t *testing.T) {
	t.Parallel()
	const host = "https://site.example"
	s := site{answers: map[string]string{}}
	for _, move := range [][2]string{
		{"/plain", "/new"}, {"/a(b):c*", "/signs"}, {"/caf%C3%A9", "/coffee"}, {"/p?id=5", "/five"}, {"/shop", "/store"},
		{"/v?id=1", "/v?id=2"}, {"/products?page=1", "/products"}, {"/About", "/about"}, {"/slash/", "/slash"}, {"/q?print", "/printed"},
		{"/blog/a", "/news/a"}, {"/blog/b/c", "/news/b/c"},
		{"", "/p?id=5&page=2"}, {"", "/shop?item=1"}, {"", "/q?print=1"},
	} {
		s.add(strings.TrimSuffix(host+move[0], host), host+move[1])
	}
	rules, _ := exportRules(t, s.findMoves(t), "nextjs", "--patterns")
	origin := startNextJS(t, rules)
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	location := func(uri string) string {
		response, err := client.Get(origin + uri)
		check(err)
		check(response.Body.Close())
		if response.StatusCode != http.StatusOK && response.StatusCode/100 != 3 {
			t.Errorf("%s answers %d", uri, response.StatusCode)
		}
		return strings.TrimPrefix(response.Header.Get("Location"), host)
	}
	for uri, want := range map[string]string{
		"/plain": "/new", "/PLAIN?gclid=1": "/new?gclid=1", "/a(b):c*": "/signs", "/caf%C3%A9": "/coffee", "/blog/b/c": "/news/b/c",
		"/p?id=5": "/five?id=5", "/p?id=5&utm_source=x": "/five?id=5&utm_source=x", "/p?id=55": "", "/p?id=5&page=2": "",
		"/shop": "/store", "/shop?item=1": "", "/v?id=1": "/v?id=2", "/products?page=1": "", "/about": "", "/slash/": "/slash",
		"/q?print=1": "",
	} {
		if got := location(uri); got != want {
			t.Errorf("%s leads to %q, want %q", uri, got, want)
		} else if want != "" && location(want) != "" {
			t.Errorf("%s is redirected twice", uri)
		}
	}
}
