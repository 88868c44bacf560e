//go:build integration

package integration

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
)

// apacheConfig is the start of each configuration of Apache.
const apacheConfig = `ServerRoot /usr/lib/apache2
	LoadModule mpm_prefork_module modules/mod_mpm_prefork.so
	LoadModule authz_core_module modules/mod_authz_core.so
	LoadModule dir_module modules/mod_dir.so
	LoadModule rewrite_module modules/mod_rewrite.so
	ServerName localhost
	Listen %[2]s
	PidFile %[1]s/pid
	ErrorLog %[1]s/log
	MaxKeepAliveRequests 0`

// webServers has, for each format, a command and its configuration. That takes a folder and an address.
var webServers = map[string]struct{ command, config string }{
	"nginx": {"/usr/sbin/nginx -e stderr -c", `daemon off; master_process off; pid %[1]s/pid; error_log stderr warn; events {}
		http {
			access_log off; keepalive_requests 1000000;
			client_body_temp_path %[1]s/t; proxy_temp_path %[1]s/t; fastcgi_temp_path %[1]s/t; uwsgi_temp_path %[1]s/t; scgi_temp_path %[1]s/t;
			include %[1]s/rules;
			server {
				listen %[2]s; root %[1]s/root;
				if ($moves_gone) { return 410; }
				if ($moves_to) { return 301 $moves_to; }
			}
		}`},
	"apache": {"/usr/sbin/apache2 -X -f", apacheConfig + `
		<VirtualHost *>
		DocumentRoot %[1]s/root
		Include %[1]s/rules
		</VirtualHost>`},
	"htaccess": {"/usr/sbin/apache2 -X -f", apacheConfig + `
		DocumentRoot %[1]s/root
		<Directory %[1]s/root>
		AllowOverride FileInfo
		</Directory>`},
	"caddy": {"/usr/bin/caddy run --adapter caddyfile --config", `{
			admin off
			auto_https off
			default_bind 127.0.0.1
		}
		:%[3]s {
			import %[1]s/rules
			root * %[1]s/root
			file_server
		}
		`},
}

// A site is two crawls in the making, and what each URL must answer afterwards.
type site struct {
	old, new bytes.Buffer
	answers  map[string]string // a target, or a status
}

// add adds a page of its own text, at the URL that it has in each crawl, if any.
func (s *site) add(was, now string) {
	var text string
	for random, i := rand.New(rand.NewPCG(uint64(s.old.Len()), uint64(s.new.Len()))), 0; i < 12; i++ {
		text += fmt.Sprintf("w%x ", random.Uint32())
	}
	for crawl, url := range map[*bytes.Buffer]string{&s.old: was, &s.new: now} {
		if url != "" {
			check(json.NewEncoder(crawl).Encode(map[string]string{"url": url, "text": text}))
		}
	}
	switch {
	case now == "":
		s.answers[was] = "410"
	case was == "" || was == now:
		s.answers[now] = "404" // no rule has caught it
	default:
		s.answers[was] = now
	}
}

// findMoves returns the folder of the site's result.
func (s *site) findMoves(t *testing.T) string {
	dir := t.TempDir()
	check(os.WriteFile(dir+"/old.jsonl", s.old.Bytes(), 0o666))
	check(os.WriteFile(dir+"/new.jsonl", s.new.Bytes(), 0o666))
	output(t, command("moves", "--old", dir+"/old.jsonl", "--new", dir+"/new.jsonl", "--out", dir+"/result", "--memory",
		"128MiB"))
	return dir + "/result"
}

// exportRules returns a result's rules, and the warnings about them.
func exportRules(t *testing.T, result, format string, flags ...string) (rules, warnings string) {
	var stdout, stderr strings.Builder
	cmd := command(append([]string{"export", result, "--to", format, "--gone"}, flags...)...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	return stdout.String(), stderr.String()
}

// startServer starts the server of a format on loopback with some rules and files, and returns its address.
func startServer(t *testing.T, format, rules string, files ...string) string {
	server := webServers[format]
	dir := t.TempDir()
	port := freePort()
	address := "127.0.0.1:" + port
	root := fstest.MapFS{}
	for _, name := range append(files, "folder/index.html") {
		root[name] = &fstest.MapFile{Data: []byte("live")}
	}
	check(os.CopyFS(dir+"/root", root))
	rulesFile := dir + "/rules"
	if format == "htaccess" {
		rulesFile = dir + "/root/.htaccess"
	}
	check(os.WriteFile(rulesFile, []byte(rules), 0o666))
	check(os.WriteFile(dir+"/config", fmt.Appendf(nil, server.config, dir, address, port), 0o666))
	words := append(strings.Fields(server.command), dir+"/config")
	if format != "caddy" {
		said, err := exec.Command(words[0], append(words[1:], "-t")...).CombinedOutput()
		if err != nil || bytes.Contains(said, []byte("warn")) {
			t.Fatalf("%v\n%s", err, said)
		}
	}
	var said bytes.Buffer
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env = append(os.Environ(), "XDG_CONFIG_HOME="+dir, "XDG_DATA_HOME="+dir)
	cmd.Stderr = &said
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Apache signals its whole group
	check(cmd.Start())
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // it ends by being killed
		close(ended)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-ended
	})
	waitFor(t, format, func() bool {
		select {
		case <-ended:
			t.Fatalf("%s has ended:\n%s", format, &said)
		default:
		}
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return address
}

// ask requests a URL byte for byte, and returns the target of a 301, or else the status.
func ask(t *testing.T, conn net.Conn, in *bufio.Reader, url string) string {
	parts := strings.SplitN(url, "/", 4)
	fmt.Fprintf(conn, "GET /%s HTTP/1.1\r\nHost: %s\r\n\r\n", strings.ReplaceAll(parts[3], " ", "%20"), parts[2])
	response, err := http.ReadResponse(in, nil)
	if err != nil {
		t.Fatalf("%s: %v", url, err)
	}
	must(io.Copy(io.Discard, response.Body))
	check(response.Body.Close())
	if response.StatusCode == http.StatusMovedPermanently {
		return response.Header.Get("Location")
	}
	return strconv.Itoa(response.StatusCode)
}

// checkServer has a server load a result's rules, and asks it for every URL that export has not warned of.
func checkServer(t *testing.T, format, result string, answers map[string]string, flags ...string) {
	const maxLeftOut = 2
	rules, warnings := exportRules(t, result, format, flags...)
	if strings.Count(warnings, "no rule for") > maxLeftOut {
		t.Errorf("too many rules are left out:\n%s", warnings)
	}
	conn := must(net.Dial("tcp", startServer(t, format, rules)))
	defer conn.Close()
	in := bufio.NewReader(conn)
	for url, want := range answers {
		if strings.Contains(warnings, fmt.Sprintf("no rule for %.200s: ", url)) {
			continue
		}
		if got := ask(t, conn, in, url); got != want {
			t.Errorf("%s: got %s, want %s", url, got, want)
		}
	}
}

func checkServers(t *testing.T, result string, answers map[string]string, flags ...string) {
	for format := range webServers {
		t.Run(format, func(t *testing.T) { checkServer(t, format, result, answers, flags...) })
	}
}

func (s *site) serve(t *testing.T) { checkServers(t, s.findMoves(t), s.answers) }

func TestServersRedirectAwkwardURLs(t *testing.T) {
	t.Parallel()
	const host = "https://site.example"
	s := site{answers: map[string]string{}}
	for i, path := range []string{
		"/a space", "/b%20space/", "/100%25", "/%2541", "/$uri", "/${x}", "/$1", `/"quoted"`, "/it's", "/a;b",
		"/{a}", `/back\n`, "/a+b", "/a.c", "/(a|b)*", "/~a",
		"/{$HOME}", "/{http.request.host}", "/`a`",
		"/café", "/CAF%C3%89", "/日本語", "/latin%E9", "/sharp%23", "/what%3F", "/a%2Fb", "/x => y",
		"/two//slashes", "/two//slashes?id=1", "//first", "/last//", "/dot/./segment",
		"/default", "/" + strings.Repeat("long", 300),
		"/Case", "/case", "/CASE", "/prefix", "/prefix/below", "/prefixed", "/",
		"/p", "/p?id=1", "/p?id=12", "/p?ID=1", "/p?b=2&a=1", "/p?q=a b", "/p?q=a%3Fb",
		"/p?q=$x;\"", "/p?q=é", "/p?flag", "/p?id=3&utm_source=x", "/?page=2",
	} {
		s.add(host+path, fmt.Sprintf("%s/new/%d", host, i))
	}
	for i, target := range []string{"/$uri", "/$1%20%25", "/it's;a", "/q?a=$1&b=%3F", "/caf%C3%A9/new#part"} {
		s.add(fmt.Sprintf("%s/plain/%d", host, i), host+"/to"+target)
	}
	s.add(host+"/asks%3F?q=%3F", host+"/q?a=1")
	s.add(host+"/deleted", "")
	s.add(host+"/shop", host+"/store")
	s.add(host+"/folder/index.html", host+"/folder/")
	for _, path := range []string{"/cASe", "/prefix/live", "/abc", "/shop?item=1", "/prefix%3Fx"} {
		s.add(host+path, host+path)
	}
	s.answers[host+"/folder/"] = "200"
	s.answers[host+"/Case/?utm_source=x"] = s.answers[host+"/Case"] + "?utm_source=x"
	s.answers[host+"/plain/3?x=%20{y}$1"] = host + "/to/q?a=$1&b=%3F&x=%20{y}$1"
	s.answers[host+"/plain/4?x=1"] = host + "/to/caf%C3%A9/new?x=1#part"
	s.answers[host+"/p?id=3"] = s.answers[host+"/p?id=3&utm_source=x"]
	s.answers[host+"/p?id=12&utm_source=x&gclid=y"] = s.answers[host+"/p?id=12"]
	s.answers[host+"/p?UTM_medium=x&id=1"] = s.answers[host+"/p?id=1"]
	s.answers[host+"/shop?gclid=y"] = host + "/store"
	s.answers[host+"/shop?item=1&gclid=y"] = "404"
	for was, now := range map[string]string{"/loses/": "/loses", "/gains": "/gains/", "/q/?a=2": "/q?a=2"} {
		s.add(host+was, host+now)
		s.answers[host+now] = "404"
	}
	s.answers[host+"/x%09%0A/x%20=>%20https://other.example%0A"] = "404"
	s.serve(t)
}

func TestServersTellHostsApart(t *testing.T) {
	t.Parallel()
	s := site{answers: map[string]string{}}
	s.add("https://a.example/page", "https://c.example/page")
	s.add("https://b.example/page", "https://b.example/other")
	s.answers["https://c.example/page"] = "404"
	s.serve(t)
}

func TestServersTakeFiftyThousandRules(t *testing.T) {
	t.Parallel()
	s := site{answers: map[string]string{}}
	for i := range 50_000 {
		s.add(fmt.Sprintf("https://site.example/archive/%d/story-%d.html", i%97, i),
			fmt.Sprintf("https://site.example/news/%d", i))
	}
	result := s.findMoves(t)
	for _, format := range []string{"nginx", "apache"} { // the others try their rules one by one
		t.Run(format, func(t *testing.T) { checkServer(t, format, result, s.answers) })
	}
}

// movedFolders is a site with one folder that has moved whole, and two that have not quite.
func movedFolders() *site {
	const host = "https://site.example"
	s := &site{answers: map[string]string{}}
	for _, rest := range []string{"a", "b/", "2020/c.html", "d%20e", "caf%C3%A9", "$1", "100%25"} {
		s.add(host+"/blog/"+rest, host+"/news/"+rest)
	}
	for _, rest := range []string{"a", "b"} {
		s.add(host+"/shop/"+rest, host+"/store/"+rest)
		s.add(host+"/help/"+rest, host+"/support/"+rest)
	}
	s.add(host+"/shop/live", host+"/shop/live")
	s.add(host+"/help/deleted", "")
	s.add(host+"/blogroll", host+"/blogroll")
	return s
}

func TestServersFollowPatterns(t *testing.T) {
	t.Parallel()
	const host = "https://site.example"
	s := movedFolders()
	result := s.findMoves(t)
	s.answers[host+"/blog/unlisted?utm_source=x"] = host + "/news/unlisted?utm_source=x"
	s.answers[host+"/shop/unlisted"] = "404"
	checkServers(t, result, s.answers, "--patterns")
	checkServers(t, result, map[string]string{host + "/blog/a?x=1": host + "/news/a", host + "/shop/a?x=1": host + "/store/a"},
		"--patterns", "--drop-query")
}

func TestCheckOnRealServers(t *testing.T) {
	t.Parallel()
	result := movedFolders().findMoves(t)
	const pages = "news/a news/b/index.html news/2020/c.html news/café news/$1 news/100% store/a store/b support/a support/b shop/live blogroll"
	runCheck := func(t *testing.T, format, rules string) (string, error) {
		site := "http://" + startServer(t, format, rules, append(strings.Fields(pages), "news/d e")...)
		said, err := command("moves", "check", result, "--site", site, "--gone", "--all", "--rate", "1000").Output()
		return string(said), err
	}
	for format := range webServers {
		for _, patterns := range []string{"--patterns=false", "--patterns"} {
			t.Run(format+patterns, func(t *testing.T) {
				rules, _ := exportRules(t, result, format, patterns)
				if said, err := runCheck(t, format, rules); err != nil || !strings.Contains(said, "Asked for 14 old URLs, and every answer is as it should be") {
					t.Errorf("with the right rules: %v\n%s", err, said)
				}
				said, err := runCheck(t, format, strings.ReplaceAll(rules, "/store/b", "/store/a"))
				if err == nil || strings.Count(said, "should reach") != 1 || !strings.Contains(said, "/shop/b") {
					t.Errorf("with one rule broken: %v\n%s", err, said)
				}
			})
		}
	}
}

// TestFromWgetToServers crawls the sample site before and after, as the manual does, and reads both
// the WARC files and the folders.
func TestFromWgetToServers(t *testing.T) {
	t.Parallel()
	dir, crawl := t.TempDir(), ""
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.FileServer(http.Dir(filepath.Join("../testdata/moves", crawl))).ServeHTTP(w, r)
	}))
	defer server.Close()
	for _, crawl = range []string{"old", "new"} {
		output(t, exec.Command("wget", "--no-proxy", "--recursive", "--level=inf", "--adjust-extension", "--warc-file",
			dir+"/"+crawl, "-P", dir+"/"+crawl, server.URL+"/"))
	}
	for _, suffix := range []string{".warc.gz", ""} {
		output(t, command("moves", "--old", dir+"/old"+suffix, "--new", dir+"/new"+suffix, "--base-url", server.URL, "--out",
			dir+"/result", "--overwrite"))
		checkServers(t, dir+"/result", map[string]string{
			server.URL + "/howto/basil.html":   server.URL + "/guides/herbs/basil/",
			server.URL + "/howto/compost.html": server.URL + "/guides/soil/",
			server.URL + "/news/fair.html":     "410",
		})
	}
}
