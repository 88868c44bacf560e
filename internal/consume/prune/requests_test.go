package prune

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/batchdedup/batchdedup/io/store"
	"github.com/batchdedup/batchdedup/io/store/storetest"
)

// A network mistreats one request, and lets the others through.
type network struct {
	fault   string
	victim  int // counted from 1
	delay   int // how many requests overtake it, if it is late
	mutex   sync.Mutex
	count   int
	arrival func() // of the late request
}

func (n *network) serve(w http.ResponseWriter, r *http.Request, server http.Handler) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	body := must(io.ReadAll(r.Body))
	send := func(w http.ResponseWriter) {
		again := r.Clone(context.Background())
		again.Body = io.NopCloser(bytes.NewReader(body))
		server.ServeHTTP(w, again)
	}
	unheard := func() { send(httptest.NewRecorder()) }
	if n.count++; n.count == n.victim+n.delay+1 {
		n.deliver()
	}
	switch {
	case n.count != n.victim:
		send(w)
	case n.fault == "answer lost":
		unheard()
		panic(http.ErrAbortHandler)
	case n.fault == "repeated":
		unheard()
		send(w)
	case n.fault == "late":
		n.arrival = unheard
		panic(http.ErrAbortHandler)
	default: // a proxy repeats it, and the repeat meets the first while that is still under way
		n.arrival = unheard
		w.WriteHeader(http.StatusConflict)
	}
}

func (n *network) deliver() {
	if n.arrival != nil {
		n.arrival()
		n.arrival = nil
	}
}

// mistreatEachRequest applies a result once for each request and each fault. Whatever apply says, the table must be whole.
func mistreatEachRequest(t *testing.T, l lake, intercept func(storetest.Interceptor), undo func()) {
	out := l.run(t)
	const afterApply = 1000
	for _, c := range []struct {
		fault string
		delay int
	}{{"answer lost", 0}, {"repeated", 0}, {"late", 2}, {"late", afterApply}, {"conflict", 3}, {"conflict", afterApply}} {
		for victim, wasHit := 1, true; wasHit; victim++ {
			n := &network{fault: c.fault, victim: victim, delay: c.delay}
			intercept(n.serve)
			_, err := Apply(t.Context(), out, Commit)
			intercept(nil)
			n.mutex.Lock()
			n.deliver()
			wasHit = n.count >= victim
			n.mutex.Unlock()
			trial := fmt.Sprintf("request %d, %s by %d", victim, c.fault, c.delay)
			if got := l.ids(); got != keptRows && (got != allRows || err == nil) {
				t.Fatalf("%s: apply gave %v, and the table has %s", trial, err, got)
			}
			if must(Apply(t.Context(), out, Commit)); l.ids() != keptRows {
				t.Fatalf("%s: after a second apply, the table has %s", trial, l.ids())
			}
			undo()
		}
	}
}

func TestNoAnswerHarmsADeltaTableInABucket(t *testing.T) {
	t.Setenv("AWS_MAX_ATTEMPTS", "1") // the network does the repeating, without the pauses
	server := storetest.StartS3(t)
	for name, features := range map[string]string{"rewritten": "", "vectors": vectors} {
		l := newDelta(server.URL+"/"+name, features, features, `"delta.enableDeletionVectors":"true"`)
		mistreatEachRequest(t, l, server.Intercept, func() {
			check(must(store.Open(t.Context(), l.root)).Remove(t.Context(), fmt.Sprintf("_delta_log/%020d.json", 1)))
		})
	}
}

func TestNoAnswerOfItsCatalogHarmsAnIcebergTable(t *testing.T) {
	l, c := newCatalog(t)
	mistreatEachRequest(t, l, c.intercept, c.reset)
}

func TestABusyCatalogIsAskedAgain(t *testing.T) {
	l, c := newCatalog(t)
	out := l.run(t)
	var count atomic.Int32
	c.intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if status := map[int32]int{1: http.StatusTooManyRequests, 4: http.StatusServiceUnavailable}[count.Add(1)]; status != 0 {
			w.WriteHeader(status)
			return
		}
		server.ServeHTTP(w, r)
	})
	if must(Apply(t.Context(), out, Commit)); l.ids() != keptRows {
		t.Errorf("the table has %s", l.ids())
	}
}
