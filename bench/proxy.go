package main

import (
	"bytes"
	"cmp"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// proxy stands between a tool and moto. It delays and records each call, and may throttle it.
type proxy struct {
	*httptest.Server
	route

	mu       sync.Mutex
	seen     *timeline
	admitted map[string][]time.Time // in the last second, by operation
}

// route is where a proxy sends calls, and what it does to them on the way.
type route struct {
	target         *url.URL
	latency        time.Duration
	limit          int  // calls a second of each operation on resources; zero is any number
	describesTypes bool // the target has DescribeType, which moto lacks
}

func startProxy(to route) *proxy {
	p := &proxy{route: to}
	p.begin()
	p.Server = httptest.NewUnstartedServer(p)
	p.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.seen.connections++
		}
	}
	p.Start()
	return p
}

func (p *proxy) begin() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seen, p.admitted = &timeline{started: time.Now()}, map[string][]time.Time{}
}

// end gives the calls since begin, in the order in which they arrived.
func (p *proxy) end() timeline {
	p.mu.Lock()
	defer p.mu.Unlock()
	seen := *p.seen
	seen.calls = slices.Clone(seen.calls)
	return seen
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the tool has gone
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	c := describe(r, body)
	p.mu.Lock()
	seen, i := p.seen, len(p.seen.calls)
	c.start = time.Since(seen.started)
	c.end = c.start // until it is answered
	seen.calls = append(seen.calls, c)
	admitted := p.admit(c, time.Now())
	p.mu.Unlock()
	answered := func(status int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		seen.calls[i].end, seen.calls[i].status = time.Since(seen.started), status
	}

	time.Sleep(p.latency)
	switch {
	case c.operation == "DescribeType" && !p.describesTypes: // a tool would retry moto's 500 in vain
		answered(refuse(w, r, c, "AccessDenied"))
		return
	case !admitted:
		answered(refuse(w, r, c, "ThrottlingException"))
		return
	}
	(&httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(p.target); r.Out.Host = r.In.Host }, // queue URLs then name the proxy
		ModifyResponse: func(r *http.Response) error { answered(r.StatusCode); return nil },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			answered(http.StatusBadGateway)
			w.WriteHeader(http.StatusBadGateway)
		},
	}).ServeHTTP(w, r)
}

func (p *proxy) admit(c call, now time.Time) bool {
	if p.limit == 0 || c.data {
		return true
	}
	key := c.service + " " + c.operation
	recent := slices.DeleteFunc(p.admitted[key], func(at time.Time) bool { return now.Sub(at) >= time.Second })
	room := len(recent) < p.limit
	if room {
		recent = append(recent, now)
	}
	p.admitted[key] = recent
	return room
}

// allows is the least time in which admit lets so many calls of one operation through, and they are answered.
func (r route) allows(calls int) time.Duration {
	return time.Duration((calls-1)/r.limit)*time.Second + r.latency
}

// refuse answers a call with an error in its protocol's form, and gives the status.
func refuse(w http.ResponseWriter, r *http.Request, c call, code string) int {
	status, body := http.StatusBadRequest, `{"__type":"`+code+`"}`
	switch {
	case c.service == "s3": // which is only ever throttled
		status, body = http.StatusServiceUnavailable, "<Error><Code>SlowDown</Code></Error>"
	case isForm(r):
		body = "<ErrorResponse><Error><Code>" + code + "</Code></Error></ErrorResponse>"
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // the tool may have gone
	return status
}

func isForm(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded")
}

var credentialScope = regexp.MustCompile(`/([\w-]+)/aws4_request`)

// describe names a call, from wherever its protocol has the name.
func describe(r *http.Request, body []byte) (c call) {
	if scope := credentialScope.FindStringSubmatch(r.Header.Get("Authorization")); scope != nil {
		c.service = scope[1]
	}
	_, target, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	if isForm(r) {
		form, _ := url.ParseQuery(string(body)) // moto is the judge of that
		target = form.Get("Action")
	}
	if target != "" {
		c.operation, c.data = target, c.service == "dynamodb" && strings.HasSuffix(target, "Item")
		return c
	}
	c.operation, c.path = r.Method, cmp.Or(r.URL.Path, "/")
	if c.service == "s3" {
		c.data = strings.Contains(strings.Trim(c.path, "/"), "/")
		if part, _, _ := strings.Cut(r.URL.RawQuery, "="); part != "" && part != "x-id" {
			c.operation += " " + part
		}
	}
	return c
}
