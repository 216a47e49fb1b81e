package resolvers

import (
	"encoding/json/v2"
	"errors"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/resolvers/transport"
	"github.com/hookline/hookline/service"
)

const (
	sessionCookieName      = "hookline_session"
	maxSessionRequestBytes = 4 << 10
)

var errCrossOrigin = apierror.New(apierror.Forbidden, "Cross-origin requests cannot create or delete a console session.")

// A sessionHandler serves /console/session. It exists because the session
// cookie is HttpOnly, and GraphQL resolvers cannot set response headers.
type sessionHandler struct {
	sessions    *service.Sessions
	originCheck *http.CrossOriginProtection
	isHTTPS     bool
	log         *slog.Logger
}

func newSessionHandler(sessions *service.Sessions, publicURL *url.URL, log *slog.Logger) *sessionHandler {
	originCheck := http.NewCrossOriginProtection()
	_ = originCheck.AddTrustedOrigin(publicURL.Scheme + "://" + publicURL.Host) // It fails only for a malformed origin.
	return &sessionHandler{sessions: sessions, originCheck: originCheck, isHTTPS: publicURL.Scheme == "https", log: log}
}

func (h *sessionHandler) mount(mux *http.ServeMux) {
	mux.Handle("POST /console/session", h.wrapHandler(h.createSession))
	mux.Handle("DELETE /console/session", h.wrapHandler(h.deleteSession))
}

// wrapHandler rejects cross-origin requests, and responds with 204 or with the error of handle.
func (h *sessionHandler) wrapHandler(handle func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if h.originCheck.Check(r) != nil {
			h.writeError(w, errCrossOrigin)
		} else if err := handle(w, r); err != nil {
			h.writeError(w, err)
		} else {
			w.WriteHeader(http.StatusNoContent)
		}
	}
}

func (h *sessionHandler) createSession(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Token string `json:"token"`
	}
	if err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, maxSessionRequestBytes), &body); err != nil {
		return apierror.Invalid("token", `The request body must be {"token":"…"}, with the token from the console link.`)
	}
	token, err := h.sessions.Create(r.Context(), body.Token)
	if err != nil {
		return err
	}
	h.setCookie(w, token, int(service.SessionTTL.Seconds()))
	return nil
}

func (h *sessionHandler) deleteSession(w http.ResponseWriter, r *http.Request) error {
	if cookie, err := r.Cookie(sessionCookieName); err == nil {
		if err := h.sessions.Delete(r.Context(), cookie.Value); err != nil {
			return err
		}
	}
	h.setCookie(w, "", -1)
	return nil
}

func (h *sessionHandler) setCookie(w http.ResponseWriter, token string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: sessionCookieName, Value: token, Path: "/", MaxAge: maxAge,
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: h.isHTTPS,
	})
}

// writeError writes err in the format of a GraphQL response.
func (h *sessionHandler) writeError(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if apiErr, ok := errors.AsType[*apierror.Error](err); ok {
		status = apiErr.Code.Status()
	} else {
		h.log.Error("console session request failed", "error", err)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, map[string][]any{"errors": {transport.PresentError(err)}})
}
