"""A Messages API on loopback, for the real SDK to talk to. The `claude` fixture starts one."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "dummy-key-for-tests"
CONTENT = {"strengths": ["tidy"], "weaknesses": [], "recommendations": [], "summary": "It tests the hypothesis."}


def review(verdict="PROCEED", confidence="HIGH", *remarks):
    return CONTENT | {"verdict": verdict, "confidence": confidence, "weaknesses": list(remarks)}


def remark(quote="", *, blocking=True, problem="x2 is measured after the label", columns=()):
    return {"problem": problem, "fix": "Drop it.", "blocking": blocking, "quote": quote, "columns": list(columns)}


def message(answer, stop_reason="end_turn", **more):
    """A reply of 120 tokens, which begins with a thinking block as real ones may."""
    text = answer if isinstance(answer, str) else json.dumps(answer)
    content = [{"type": "thinking", "thinking": "Hm.", "signature": "s"}, {"type": "text", "text": text}]
    body = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": content if text else []}
    body |= {"stop_reason": stop_reason, "usage": {"input_tokens": 100, "output_tokens": 20}, **more}
    return 200, {"content-type": "text/event-stream"}, "".join(_events(body))


def _events(body):
    def event(kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    ending = {name: body.get(name) for name in ("stop_reason", "stop_details")}
    yield event("message_start", message=body | {"content": []} | dict.fromkeys(ending))
    for index, block in enumerate(body["content"]):
        kind = block["type"]
        yield event("content_block_start", index=index, content_block=block | {kind: ""})
        yield event("content_block_delta", index=index, delta={"type": f"{kind}_delta", kind: block[kind]})
        yield event("content_block_stop", index=index)
    yield event("message_delta", delta=ending, usage={"output_tokens": body["usage"]["output_tokens"]})
    yield event("message_stop")


def broken_off(reply, error=""):
    """The reply up to its last two events, and then perhaps an error."""
    status, headers, body = reply
    said = json.dumps({"type": "error", "error": {"type": "overloaded_error", "message": error}})
    return status, headers, body.partition("event: message_delta")[0] + f"event: error\ndata: {said}\n\n" * bool(error)


def failure(status, text="no", **headers):
    body = json.dumps({"type": "error", "error": {"type": "api_error", "message": text}})
    return status, {"content-type": "application/json", "retry-after-ms": "1", **headers}, body


class Server(ThreadingHTTPServer):
    """Gives the replies in order, and then the last one again. A reply of None never comes."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.replies, self.requests, self.closing = [message(review())], [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def will(self, *replies):
        self.replies = [message(reply) if isinstance(reply, dict) else reply for reply in replies]

    @property
    def sent(self):
        return "\n".join(request["messages"][0]["content"] for request in self.requests)

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        reply = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
        if self.headers["authorization"] != f"Bearer {KEY}" and self.headers["x-api-key"] != KEY:
            reply = failure(401, "invalid x-api-key")
        if reply is None:
            server.closing.wait()
            return
        status, headers, body = reply
        self.send_response(status)
        for name, value in {**headers, "content-length": len(body.encode())}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
