//go:build integration && linux

package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// A collection is one of SolrCloud, with two shards.
type collection struct {
	*testing.T
	url, dir string
}

func newCollection(t *testing.T, address, name, options string) collection {
	send(t, http.MethodGet, address+"/solr/admin/collections?action=CREATE&numShards=2&collection.configName=_default&name="+name+options, nil)
	return collection{t, address + "/solr/" + name, t.TempDir()}
}

func (c collection) update(body string) {
	send(c.T, http.MethodPost, c.url+"/update?commit=true", []byte(body))
}

// contents returns all documents, without their versions.
func (c collection) contents() string {
	var reply struct {
		Response struct{ Docs []map[string]any }
	}
	check(json.Unmarshal(send(c.T, http.MethodGet, c.url+"/select?q=*:*&sort=id+asc&rows=100", nil), &reply))
	for _, d := range reply.Response.Docs {
		delete(d, "_version_")
	}
	return fmt.Sprint(reply.Response.Docs)
}

func (c collection) found(query string) int {
	var reply struct{ Response struct{ NumFound int } }
	check(json.Unmarshal(send(c.T, http.MethodGet, c.url+"/select?rows=0&q="+query, nil), &reply))
	return reply.Response.NumFound
}

// judge runs a job on a saved reply with some fields, and returns its result.
func (c collection) judge(fields string, flags ...string) string {
	reply := writeFile(c.dir+"/reply.json", string(send(c.T, http.MethodGet, c.url+"/select?q=*:*&sort=id+asc&rows=100&fl="+fields, nil)))
	runJob(c.T, append([]string{reply, "--out", c.dir + "/result", "--overwrite"}, flags...)...)
	return c.dir + "/result"
}

func TestSolrCloud(t *testing.T) {
	t.Parallel()
	address := startEngine(t, "solr", "/solr/admin/collections?action=LIST", "cloud")
	const copies = `[{"id":"a","text":"red fox","site":"north"},{"id":"b","text":"red fox","site":"south","tags":["y","x"]},
		{"id":"c \"3\"","text":"red fox","site":"west"},{"id":"d","text":"red fox","site":"east"}]`

	t.Run("router.field", func(t *testing.T) {
		c := newCollection(t, address, "routed", "&router.field=site")
		c.update(copies)
		before := c.contents()
		refused(t, "had no _route_", c.judge("*"), "--to", c.url)
		result := c.judge("*,_route_:site", "--scope", "none")
		expect(t, apply(t, result, "--to", c.url).Done, 3)
		expect(t, c.found("*:*"), 1)
		expect(t, apply(t, result, "--to", c.url, "--undo").Done, 3)
		expect(t, c.contents(), before)
		expect(t, apply(t, result, "--to", c.url, "--action", "group").Done, 4)
		expect(t, []int{c.found("group_id:a"), c.found("*:*"), c.found("everything:fox")}, []int{4, 4, 4})
	})

	c := newCollection(t, address, "plain", "")
	t.Run("unstored fields", func(t *testing.T) {
		c.T = t
		for field, value := range map[string]string{"note_unstored": `"hidden"`, "rank": "7"} {
			c.update(strings.ReplaceAll(copies, `"site"`, fmt.Sprintf(`%q:%s,"site"`, field, value)))
			result := c.judge("*")
			refused(t, fmt.Sprintf("does not store the field %q, so an update would wipe", field), result, "--to", c.url, "--action", "group")
			refused(t, "--no-save", result, "--to", c.url)
			expect(t, c.found(field+":*"), 4)
			expect(t, apply(t, result, "--to", c.url, "--no-save").Done, 3)
		}
	})
	t.Run("fed targets of a copyField", func(t *testing.T) {
		c.T = t
		for field, document := range map[string]string{
			"labels":     `{"id":"b","text":"red fox","tags":["x"],"labels":["its own"]}`,
			"everything": `{"id":"b","everything":"an extracted text"}`,
		} {
			c.update(copies)
			c.update("[" + document + "]")
			result := c.judge("*")
			refused(t, fmt.Sprintf("fed straight into %q", field), result, "--to", c.url)
			refused(t, "an update would wipe", result, "--to", c.url, "--action", "group")
		}
	})
	t.Run("an upsert of a deleted id", func(t *testing.T) {
		c.T = t
		c.update(copies)
		c.update(`[{"id":"b","site":{"set":"upserted"}}]`)
		want := c.contents()
		c.update(copies)
		result := c.judge("*")
		expect(t, apply(t, result, "--to", c.url).Done, 3)
		c.update(`[{"id":"b","site":{"set":"upserted"}}]`)
		expect(t, []int{c.found("*:*"), c.found("everything:fox")}, []int{2, 1})
		expect(t, apply(t, result, "--to", c.url).Done, 0)
		expect(t, apply(t, result, "--to", c.url, "--undo").Done, 3)
		expect(t, c.contents(), want)
	})
	t.Run("versions in an export", func(t *testing.T) {
		c.T = t
		c.update(copies)
		c.judge("*", "--index", c.dir+"/index")
		c.update(`{"delete":["b"],"add":{"doc":{"id":"d","text":"blue hen"}}}`)
		c.update(string(output(t, command("export", c.dir+"/index", "--to", "solr"))))
		expect(t, []int{c.found("*:*"), c.found("id:a"), c.found("id:d")}, []int{2, 1, 1})
	})
	t.Run("nested documents", func(t *testing.T) {
		c.T = t
		c.update(copies)
		for _, children := range []string{"_childDocuments_", "parts"} {
			c.update(fmt.Sprintf(`[{"id":"b","text":"red fox",%q:[{"id":"b1","text":"a child of its own"}]}]`, children))
			before, result := c.contents(), c.judge("*")
			refused(t, "nested documents", result, "--to", c.url, "--no-save")
			refused(t, "nested documents", result, "--to", c.url, "--action", "cluster")
			expect(t, c.contents(), before)
		}
	})
}
