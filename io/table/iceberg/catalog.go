package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/batchdedup/batchdedup/io/corpus"
	"github.com/batchdedup/batchdedup/io/internal/resend"
	"github.com/batchdedup/batchdedup/io/table"
)

const requestTimeout = 5 * time.Minute // for all attempts at one request

// A catalog is one table's place in a REST catalog.
type catalog struct {
	client   *http.Client
	tableURL string
}

// A refusal is a catalog's answer that is no success.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the catalog answered %d %s: %.500s", r.status, http.StatusText(r.status), r.message)
}

// connect asks a catalog for its settings. The query of its URL, such as ?warehouse=NAME, goes with that request.
func connect(ctx context.Context, of corpus.Table) (*catalog, error) {
	base, err := url.Parse(of.Catalog)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.User != nil {
		return nil, corpus.BadInputf("--catalog takes the http or https URL of an Iceberg REST catalog, with no password in it")
	}
	dot := strings.LastIndexByte(of.Name, '.')
	if dot <= 0 {
		return nil, corpus.BadInputf("with --catalog, an input is a table's name, as in namespace.table, and not %q", of.Name)
	}
	query := base.RawQuery
	base.RawQuery = ""
	root := strings.TrimSuffix(strings.TrimRight(base.String(), "/"), "/v1") + "/v1/"
	c := &catalog{client: authorized(ctx, root)}
	var config struct{ Defaults, Overrides map[string]string }
	if err := c.call(ctx, http.MethodGet, strings.TrimSuffix(root+"config?"+query, "?"), nil, &config); err != nil {
		return nil, err
	}
	setting := func(name string) string { return cmp.Or(config.Overrides[name], config.Defaults[name]) }
	if prefix := strings.Trim(setting("prefix"), "/"); prefix != "" {
		root += prefix + "/"
	}
	namespace := strings.ReplaceAll(url.PathEscape(of.Name[:dot]), ".", cmp.Or(setting("namespace-separator"), "%1F"))
	c.tableURL = root + "namespaces/" + namespace + "/tables/" + url.PathEscape(of.Name[dot+1:])
	return c, nil
}

// authorized gives a client that sends the environment's token, or gets one for its OAuth client.
func authorized(ctx context.Context, root string) *http.Client {
	// A commit is safe to repeat, as it names the snapshot that it follows.
	client := &http.Client{Transport: resend.Transport{Base: http.DefaultTransport}}
	ctx = context.WithValue(ctx, oauth2.HTTPClient, client)
	if token := os.Getenv("BATCHDEDUP_CATALOG_TOKEN"); token != "" {
		client = oauth2.NewClient(ctx, oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}))
	} else if id, secret, ok := strings.Cut(os.Getenv("BATCHDEDUP_CATALOG_CREDENTIAL"), ":"); ok {
		credentials := clientcredentials.Config{
			ClientID: id, ClientSecret: secret,
			TokenURL: cmp.Or(os.Getenv("BATCHDEDUP_CATALOG_TOKEN_URL"), root+"oauth/tokens"),
			Scopes:   []string{cmp.Or(os.Getenv("BATCHDEDUP_CATALOG_SCOPE"), "catalog")},
		}
		client = credentials.Client(ctx)
	}
	client.Timeout = requestTimeout
	// The token would follow a redirect to any host.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return client
}

func (c *catalog) call(ctx context.Context, method, address string, body []byte, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode == http.StatusOK {
		return json.Unmarshal(data, answer)
	}
	var explained struct{ Error struct{ Message string } }
	_ = json.Unmarshal(data, &explained)
	err = fmt.Errorf("%s: %w", address, &refusal{response.StatusCode, cmp.Or(explained.Error.Message, string(data))})
	if response.StatusCode == http.StatusUnauthorized {
		err = fmt.Errorf("%w; set BATCHDEDUP_CATALOG_TOKEN or BATCHDEDUP_CATALOG_CREDENTIAL", err)
	}
	if !resend.IsPassing(response.StatusCode) {
		return &corpus.InputError{Err: err}
	}
	return err
}

// statusOf gives the status with which a catalog refused, or 0.
func statusOf(err error) int {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.status
	}
	return 0
}

// load gives the table's current metadata, and the file that holds it.
func (c *catalog) load(ctx context.Context) (*metadata, string, error) {
	var answer struct {
		Location string          `json:"metadata-location"`
		Metadata json.RawMessage `json:"metadata"`
	}
	if err := c.call(ctx, http.MethodGet, c.tableURL, nil, &answer); err != nil {
		return nil, "", err
	}
	m, err := parseMetadata(answer.Metadata)
	if err != nil {
		return nil, "", corpus.BadInputf("%s: %w", c.tableURL, err)
	}
	location, err := table.Resolve(m.Location, answer.Location)
	return m, location, err
}

func loadFromCatalog(ctx context.Context, of corpus.Table) (*metadata, string, error) {
	c, err := connect(ctx, of)
	if err != nil {
		return nil, "", err
	}
	return c.load(ctx)
}

// commit makes a snapshot the head of the main branch, if its parent still is.
func (c *catalog) commit(ctx context.Context, m *metadata, s snapshot) error {
	type object = map[string]any
	body, err := json.Marshal(object{
		"requirements": []object{
			{"type": "assert-table-uuid", "uuid": m.UUID},
			{"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": s.ParentID},
		},
		"updates": []object{
			{"action": "add-snapshot", "snapshot": s},
			m.movedMain(s.ID),
		},
	})
	if err != nil {
		return err
	}
	return c.call(ctx, http.MethodPost, c.tableURL, body, new(struct{}))
}

// movedMain gives the update that points the main branch at a snapshot, and keeps the branch's rules of retention.
func (m *metadata) movedMain(id int64) map[string]any {
	update := map[string]any{}
	for name, value := range m.Refs["main"] {
		update[name] = value
	}
	update["action"] = "set-snapshot-ref"
	update["ref-name"] = "main"
	update["type"] = "branch"
	update["snapshot-id"] = id
	return update
}
