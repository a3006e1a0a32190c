"""Reaching an NI device on another PC through NI's gRPC Device Server."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import grpc

DEADLINE_S = 15.0


class _Deadline(grpc.UnaryUnaryClientInterceptor):
    """NI's client sets no deadline, so a stalled server would hold the recorder for ever."""

    def intercept_unary_unary(self, continuation: Callable[..., Any], client_call_details: Any, request: Any) -> Any:
        return continuation(SimpleNamespace(**client_call_details._asdict() | {"timeout": DEADLINE_S}), request)


def open_channel(server: str) -> grpc.Channel:
    # A tenth of a second of fast channels exceeds the default limit of 4 MiB, and a lab's PC is not behind a proxy.
    options = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
    return grpc.intercept_channel(grpc.insecure_channel(server, options), _Deadline())
