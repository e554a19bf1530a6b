"""Connections that outlast a long call. A NAT drops one that is silent for two minutes, billed or not."""

import socket
from ssl import SSLContext

import aiohttp

# Seconds of silence before the first probe (macOS has its own name), seconds between probes, and how many.
_OPTIONS = {"TCP_KEEPIDLE": 45, "TCP_KEEPALIVE": 45, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 8}
# Below the 5 seconds after which local servers hang up: a call lost that way would count as billed.
_IDLE_SECONDS = 4


def connector(ssl: SSLContext | bool = True) -> aiohttp.TCPConnector:
    """It has no limit, since the hub counts the calls."""
    return aiohttp.TCPConnector(limit=0, ssl=ssl, keepalive_timeout=_IDLE_SECONDS, socket_factory=_socket)


def _socket(address: aiohttp.AddrInfoType) -> socket.socket:
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _OPTIONS.items():
        if hasattr(socket, name):
            made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return made
