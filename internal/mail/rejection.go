package mail

import (
	"errors"
	"fmt"
	"net/textproto"
	"regexp"
)

// IsPermanent reports whether a message must not be retried unchanged: no
// recipient has a valid mailbox, or some have already received it. No other
// failure is permanent, since the operator can fix the server or its policy.
func IsPermanent(err error) bool {
	rejection, ok := errors.AsType[*rejectionError](err)
	return ok && (rejection.partiallySent || len(rejection.deferred) == 0)
}

// DeferredRecipients returns the recipients that the server rejected but that may be valid.
// Retrying to only these creates no duplicates, even if IsPermanent reports true.
func DeferredRecipients(err error) []string {
	if rejection, ok := errors.AsType[*rejectionError](err); ok {
		return rejection.deferred
	}
	return nil
}

// A rejectionError reports that some or all recipients did not receive a message.
type rejectionError struct {
	causes        []error
	deferred      []string
	partiallySent bool
}

func (e *rejectionError) add(recipient string, cause error) {
	e.causes = append(e.causes, fmt.Errorf("%s: %w", recipient, cause))
	if !isInvalidMailbox(cause) {
		e.deferred = append(e.deferred, recipient)
	}
}

func (e *rejectionError) Error() string {
	if e.partiallySent {
		return "sent, but not to all recipients: " + errors.Join(e.causes...).Error()
	}
	return "not sent: " + errors.Join(e.causes...).Error()
}

// invalidMailboxPattern matches the enhanced status codes (RFC 3463, RFC 7505) for a
// recipient that is unknown, malformed, moved or disabled, or whose domain accepts no mail.
var invalidMailboxPattern = regexp.MustCompile(`^5\.(1\.(1|2|3|6|10)|2\.1)\b`)

// isInvalidMailbox reports whether err, a reply to RCPT, attributes the rejection to the
// recipient's address. The basic code cannot: servers also use 550, 551, 553 and 554
// to deny relaying or to reject the sender or the EHLO name.
func isInvalidMailbox(err error) bool {
	reply, ok := errors.AsType[*textproto.Error](err)
	return ok && reply.Code >= 500 && invalidMailboxPattern.MatchString(reply.Msg)
}
