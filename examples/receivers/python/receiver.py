"""A webhook receiver that needs only Python 3.9 or later:

    WEBHOOK_SECRET=whsec_… python3 examples/receivers/python/receiver.py

PORT defaults to 9000, and WEBHOOK_HEADER_PREFIX to X-Hookline.
"""

import base64
import contextlib
import hmac
import json
import os
import re
import sys
import threading
import time
from collections import OrderedDict
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

TOLERANCE_SECONDS = 5 * 60  # how long a captured request can be replayed
MAX_BODY_BYTES = 4 << 20
MAX_SEEN = 100_000

SECRET = os.environ.get("WEBHOOK_SECRET", "").strip()
if not re.fullmatch(r"whsec_[A-Za-z0-9+/]{32,}=*", SECRET):
    sys.exit("set WEBHOOK_SECRET to the webhook's secret, which starts with whsec_")
KEY = base64.b64decode(SECRET.removeprefix("whsec_") + "==")
PREFIXED_HEADER = (os.environ.get("WEBHOOK_HEADER_PREFIX") or "X-Hookline") + "-Signature"


def verify_standard_signature(headers: Message, body: bytes) -> bool:
    """Checks Standard Webhooks: "v1,<base64> v1,<base64>"."""
    timestamp = headers.get("webhook-timestamp", "")
    digest = hmac.digest(KEY, f"{headers.get('webhook-id', '')}.{timestamp}.".encode() + body, "sha256")
    signatures = headers.get("webhook-signature", "").split()
    return is_recent(timestamp) and contains_signature(signatures, "v1," + base64.b64encode(digest).decode())


def verify_prefixed_signature(headers: Message, body: bytes) -> bool:
    """Checks "t=<seconds>,v1=<hex>,v1=<hex>"."""
    first, *signatures = headers.get(PREFIXED_HEADER, "").split(",")
    timestamp = first.removeprefix("t=")
    digest = hmac.digest(SECRET.encode(), f"{timestamp}.".encode() + body, "sha256")
    return is_recent(timestamp) and contains_signature(signatures, "v1=" + digest.hex())


def is_recent(timestamp: str) -> bool:
    return timestamp.isdecimal() and abs(time.time() - float(timestamp)) <= TOLERANCE_SECONDS


def contains_signature(signatures: list[str], expected: str) -> bool:
    """Compares in constant time. While a secret is being rotated there are two signatures."""
    return any(hmac.compare_digest(signature.encode(), expected.encode()) for signature in signatures)


# A real receiver keeps the IDs in its database, under a unique index.
seen: OrderedDict[str, None] = OrderedDict()
seen_lock = threading.Lock()


def store_event(envelope: dict[str, Any]) -> None:
    """This is where a real receiver stores the event, deferring slow work until after the response."""
    event_id = envelope["id"]
    event_type = envelope.get("type") or envelope["event"]  # camel_case calls it "event"
    with seen_lock:
        print("repeat" if event_id in seen else "verified", event_type, event_id, flush=True)
        seen[event_id] = None
        if len(seen) > MAX_SEEN:
            seen.popitem(last=False)


class Receiver(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # enables keep-alive
    timeout = 10

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or float(length) > MAX_BODY_BYTES:
            return self.reject(413, "the body is too large, or has no Content-Length")

        # The signatures cover these exact bytes, so check them before parsing.
        body = self.rfile.read(int(length))
        # Either signature is enough. Both are checked here, to show both.
        if not verify_standard_signature(self.headers, body):
            return self.reject(401, "webhook-signature is invalid, missing or expired")
        if not verify_prefixed_signature(self.headers, body):
            return self.reject(401, f"{PREFIXED_HEADER} is invalid, missing or expired")

        envelope = json.loads(body)
        for event in envelope["events"] if envelope.get("type") == "webhook.batch" else [envelope]:
            store_event(event)
        self.send_response(204)
        self.end_headers()

    def reject(self, status: int, reason: str) -> None:
        print("rejected:", reason, flush=True)
        self.send_error(status, reason)

    def log_message(self, format: str, *args: Any) -> None:
        """Disables the access log, so that each event prints one line."""


def main() -> None:
    try:
        server = ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT") or 9000)), Receiver)
    except OSError as error:
        sys.exit(f"{error}; choose another port with PORT")
    print(f"The receiver is listening on http://127.0.0.1:{server.server_port}", flush=True)
    with server, contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main()
