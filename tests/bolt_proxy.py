"""A loopback proxy that makes a real Neo4j behave as Aura or a member of a cluster does.

Statements still run on the server. The proxy can refuse one with a given error, cut a connection
before a reply, go silent, and hand out a routing table.
"""

import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit

RUN, BEGIN, FAILURE = b"\xb3\x10", b"\xb1\x11", b"\xb1\x7f"
ONLY_BOLT_5_8 = b"\x60\x60\xb0\x17\x00\x00\x08\x05" + bytes(12)
NOT_A_LEADER = "Neo.ClientError.Cluster.NotALeader", "No write operations are allowed here."


class BoltProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, uri):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.target = "127.0.0.1", urlsplit(uri).port
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.statements = []
        self.refuse = lambda statement, is_write: None  # or a code and a message
        self.cut = lambda statement: False  # once the server has run it
        self.roles = {"ROUTE": [self], "READ": [self], "WRITE": [self]}
        self.connections = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def silence_open_connections(self):
        for connection in self.connections:
            connection.is_silent = True


class _Connection(socketserver.BaseRequestHandler):
    is_silent = is_cut = False
    refusal = None

    def handle(self):
        self.server.connections.append(self)
        with suppress(OSError), socket.create_connection(self.server.target) as upstream:
            for end in (self.request, upstream):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.request.recv(20, socket.MSG_WAITALL)
            upstream.sendall(ONLY_BOLT_5_8)
            self.request.sendall(upstream.recv(4, socket.MSG_WAITALL))
            threading.Thread(target=self._answer, args=(upstream,), daemon=True).start()
            began = b""
            for message in _messages(self.request):
                began = message if message.startswith(BEGIN) else began
                if message.startswith(RUN):
                    mode = began if message.endswith(b"\xa0") else message
                    message = self._run(message, is_write=b"\x84mode\x81r" not in mode)
                if not self.is_silent:
                    upstream.sendall(_chunked(message))
            upstream.shutdown(socket.SHUT_RDWR)

    def _run(self, message, is_write):
        start = {0xD0: 4, 0xD1: 5, 0xD2: 7}.get(message[2], 3)
        end = start + (int.from_bytes(message[3:start]) or message[2] & 15)
        statement = message[start:end].decode()
        self.server.statements.append(statement)
        self.is_cut = self.server.cut(statement)
        self.refusal = self.server.refuse(statement, is_write)
        return RUN + _packed("not Cypher") + message[end:] if self.refusal else message

    def _answer(self, upstream):
        with suppress(OSError):
            for message in _messages(upstream):
                if self.is_cut and message.startswith(b"\xb1\x71"):  # its first record
                    break
                if message.startswith(FAILURE) and self.refusal:
                    code, words = self.refusal
                    fields = {"gql_status": "50N42", "description": words, "message": words}
                    message = FAILURE + _packed(fields | {"neo4j_code": code})
                elif message.startswith(b"\xb1\x70\xa1\x82rt"):
                    servers = [
                        {"role": role, "addresses": [member.address for member in members]}
                        for role, members in self.server.roles.items()
                    ]
                    message = b"\xb1\x70" + _packed({"rt": {"ttl": 100, "servers": servers}})
                self.request.sendall(_chunked(message))
        with suppress(OSError):
            self.request.shutdown(socket.SHUT_RDWR)


def _messages(connection):
    message = b""
    while head := connection.recv(2, socket.MSG_WAITALL):
        if size := int.from_bytes(head):
            message += connection.recv(size, socket.MSG_WAITALL)
        elif message:
            yield message
            message = b""


def _chunked(message):
    chunks = (message[at : at + 0xFFFF] for at in range(0, len(message), 0xFFFF))
    return b"".join(len(chunk).to_bytes(2) + chunk for chunk in chunks) + b"\0\0"


def _packed(value):
    match value:
        case int():
            return bytes([value])
        case str():
            return b"\xd1" + len(value.encode()).to_bytes(2) + value.encode()
        case list():
            return bytes([0x90 + len(value)]) + b"".join(map(_packed, value))
    return bytes([0xA0 + len(value)]) + b"".join(_packed(k) + _packed(v) for k, v in value.items())
