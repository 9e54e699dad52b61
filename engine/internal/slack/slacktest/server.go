// Package slacktest is a stand-in for Slack on a loopback port. It serves the methods that
// stackrun calls, refuses what is over Slack's limits, and signs clicks as Slack does.
// It shares no code with the client, so it can catch the client's mistakes.
package slacktest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// What the stand-in's workspace holds.
const (
	BotToken      = "xoxb-stand-in"
	SigningSecret = "stand-in-signing-secret"
	Workspace     = "T0STANDIN"
	Channel       = "C0DEPLOYS"
	Approver      = "U0APPROVER" // listed in Secret
	Group         = "S0APPROVERS"
	GroupMember   = "U0ONCALL" // in Group, which is listed in Secret
	Bystander     = "U0BYSTANDER"
)

// Server is a running stand-in. It is safe for concurrent use.
type Server struct {
	http *httptest.Server

	mu       sync.Mutex
	posted   int
	messages []Message
	threaded []Message
	groups   map[string][]string
	clicks   []response
	replies  []Reply
	refused  []string
	outages  []int
}

// New starts a stand-in. Close it after use.
func New() *Server {
	s := &Server{groups: map[string][]string{Group: {GroupMember}}}
	mux := http.NewServeMux()
	mux.HandleFunc("/api/{method}", s.serveAPI)
	mux.HandleFunc("POST /respond/{click}", s.serveResponse)
	s.http = httptest.NewServer(mux)
	return s
}

// Close stops the server. Calls to it then fail, as when Slack cannot be reached.
func (s *Server) Close() { s.http.Close() }

// Secret is the JSON secret of an installation that uses this stand-in.
func (s *Server) Secret() string {
	return fmt.Sprintf(`{"botToken":%q,"signingSecret":%q,"workspace":%q,"channel":%q,"approverUsers":[%q],"approverGroups":[%q],"apiUrl":%q}`,
		BotToken, SigningSecret, Workspace, Channel, Approver, Group, s.http.URL+"/api/")
}

// Messages lists the channel as it now reads, oldest first.
func (s *Server) Messages() []Message { return snapshot(s, &s.messages) }

// Threaded lists the replies in threads, oldest first. Messages leaves them out.
func (s *Server) Threaded() []Message { return snapshot(s, &s.threaded) }

// Replies lists what clickers were told in private.
func (s *Server) Replies() []Reply { return snapshot(s, &s.replies) }

// Refused lists the limits that calls broke. Since a run goes on without Slack, a test
// should check that it is empty.
func (s *Server) Refused() []string { return snapshot(s, &s.refused) }

func snapshot[T any](s *Server, list *[]T) []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(*list)
}

// SetGroup replaces a user group's members.
func (s *Server) SetGroup(id string, members ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.groups[id] = members
}

// Delete removes a message, as an administrator can.
func (s *Server) Delete(ts string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.messages = slices.DeleteFunc(s.messages, func(m Message) bool { return m.TS == ts })
}

// Fail answers the next n API calls with an HTTP status. A 429 asks for a second's pause.
func (s *Server) Fail(n, status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outages = slices.Repeat([]int{status}, n)
}

// Failing reports whether calls that Fail asked for are still to come.
func (s *Server) Failing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.outages) > 0
}

type answer struct {
	OK      bool     `json:"ok"`
	Error   string   `json:"error,omitempty"`
	Channel string   `json:"channel,omitempty"`
	TS      string   `json:"ts,omitempty"`
	Users   []string `json:"users,omitempty"`
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.outages) > 0 {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(s.outages[0])
		s.outages = s.outages[1:]
		return
	}
	a := s.call(r)
	a.OK = a.Error == ""
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(a)
}

func (s *Server) call(r *http.Request) answer {
	if r.FormValue("token") != BotToken && r.Header.Get("Authorization") != "Bearer "+BotToken {
		return answer{Error: "invalid_auth"}
	}
	switch method := r.PathValue("method"); method {
	case "chat.postMessage", "chat.update":
		return s.write(r, method == "chat.update")
	case "usergroups.users.list":
		if members, ok := s.groups[r.FormValue("usergroup")]; ok {
			return answer{Users: members}
		}
		return answer{Error: "no_such_subteam"}
	}
	return answer{Error: "unknown_method"}
}

func (s *Server) write(r *http.Request, update bool) answer {
	if r.FormValue("channel") != Channel {
		return answer{Error: "channel_not_found"}
	}
	m, code := s.read(r.FormValue("text"), []byte(r.FormValue("blocks")))
	if code != "" {
		return answer{Error: code}
	}
	if !update {
		s.posted++
		m.TS = fmt.Sprintf("1700000000.%06d", s.posted)
		m.Thread, m.Broadcast = r.FormValue("thread_ts"), r.FormValue("reply_broadcast") == "true"
		if m.Thread == "" {
			s.messages = append(s.messages, m)
		} else {
			s.threaded = append(s.threaded, m)
		}
		return answer{Channel: Channel, TS: m.TS}
	}
	i := slices.IndexFunc(s.messages, func(m Message) bool { return m.TS == r.FormValue("ts") })
	if i < 0 {
		return answer{Error: "message_not_found"}
	}
	old := s.messages[i]
	if m.JSON == "" { // an update that names no blocks keeps them
		m.Blocks, m.JSON = old.Blocks, old.JSON
	}
	m.TS, m.Edits = old.TS, old.Edits+1
	s.messages[i] = m
	return answer{Channel: Channel, TS: m.TS}
}

// read gives a message, or the error code with which Slack refuses it.
func (s *Server) read(text string, blocks []byte) (Message, string) {
	m := Message{Text: text, JSON: string(blocks)}
	code, faults := m.check()
	if code != "" {
		s.refused = append(s.refused, code+": "+strings.Join(faults, "; "))
	}
	return m, code
}
