"""An HTTP proxy on loopback that delays requests and injects faults. Bodies move in the kernel."""

import contextlib
import fcntl
import os
import re
import socket
import socketserver
import threading
import time
from dataclasses import dataclass

PIPE_BYTES = 1 << 20
LOSE_REPLY = "lose reply"  # the server acts, and the client hears nothing
CUT_REPLY = "cut reply"  # the server acts, and the client gets half of the body


@dataclass(frozen=True)
class Refuse:
    """An S3 error, given without asking the server."""

    status: int
    code: str

    def reply(self):
        body = f"<Error><Code>{self.code}</Code><Message>injected</Message></Error>"
        return f"HTTP/1.1 {self.status} -\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


@dataclass
class Fault:
    pattern: str
    action: object
    times: float
    hits: int = 0


def read_through(source, end):
    """Takes nothing beyond `end`, so that the rest can be spliced."""
    data = b""
    while not data.endswith(end):
        waiting = source.recv(8192, socket.MSG_PEEK)
        if not waiting:
            raise ConnectionError
        found = (data + waiting).find(end)
        data += source.recv(len(waiting) if found < 0 else found + len(end) - len(data))
    return data


def content_length(head):
    found = re.search(rb"\r\ncontent-length: *(\d+)", head, re.IGNORECASE)
    return int(found[1]) if found else 0


class Connection(socketserver.BaseRequestHandler):
    def handle(self):
        with contextlib.ExitStack() as stack, contextlib.suppress(ConnectionError):
            self.upstream = stack.enter_context(socket.create_connection(self.server.target))
            self.sink = stack.enter_context(open(os.devnull, "wb"))
            self.pipe = os.pipe()
            for end in self.pipe:
                stack.callback(os.close, end)
            with contextlib.suppress(PermissionError):
                fcntl.fcntl(self.pipe[1], fcntl.F_SETPIPE_SZ, PIPE_BYTES)
            for peer in self.request, self.upstream:
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self.exchange():
                pass

    def exchange(self):
        """Gives whether the connection goes on."""
        head = read_through(self.request, b"\r\n\r\n")
        action = self.server.note(head.decode())
        time.sleep(self.server.delay_seconds)
        head, expects = re.subn(rb"\r\nexpect: 100-continue", b"", head, flags=re.IGNORECASE)
        if expects:
            self.request.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        if isinstance(action, Refuse):
            self.pass_body(head, self.request, self.sink)
            self.request.sendall(action.reply())
            return True

        self.upstream.sendall(head)
        self.pass_body(head, self.request, self.upstream)
        reply = read_through(self.upstream, b"\r\n\r\n")
        if action == LOSE_REPLY:
            return False
        self.request.sendall(reply)
        if action == CUT_REPLY:
            self.splice(self.upstream, self.request, content_length(reply) // 2)
            return False
        if not head.startswith(b"HEAD "):
            self.pass_body(reply, self.upstream, self.request)
        return b"\r\nconnection: close" not in reply.lower()

    def pass_body(self, head, source, target):
        if b"\r\ntransfer-encoding: chunked" not in head.lower():
            self.splice(source, target, content_length(head))
            return
        size = None
        while size != 0:
            line = read_through(source, b"\r\n")
            os.write(target.fileno(), line)
            size = int(line.split(b";")[0], 16)
            self.splice(source, target, size + len(b"\r\n"))

    def splice(self, source, target, count):
        while count > 0:
            held = os.splice(source.fileno(), self.pipe[1], min(count, PIPE_BYTES))
            if held == 0:
                raise ConnectionError
            count -= held
            while held > 0:
                held -= os.splice(self.pipe[0], target.fileno(), held)


class Proxy(socketserver.ThreadingTCPServer):
    """Stands before a port of this machine. `requests` holds each one's head. Use it in `with`."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, port, delay_seconds=0):
        super().__init__(("127.0.0.1", 0), Connection)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.target = ("127.0.0.1", port)
        self.delay_seconds = delay_seconds
        self.requests = []
        self.faults = []
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def inject(self, pattern, action, times=1):
        """For the next requests whose head matches the regular expression from its start."""
        self.faults.append(Fault(pattern, action, times))
        return self.faults[-1]

    def note(self, head):
        with self._lock:
            self.requests.append(head)
            for fault in self.faults:
                if fault.hits < fault.times and re.match(fault.pattern, head):
                    fault.hits += 1
                    return fault.action
        return None

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
