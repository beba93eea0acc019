"""The HTTP server, on the loopback interface."""

import socket
from contextlib import suppress

import uvicorn

from methylhouse.api.exploration.session import Exploration
from methylhouse.explorer.app import create_app
from methylhouse.explorer.security import AccessControl
from methylhouse.warehouse.errors import UsageError
from methylhouse.warehouse.messages import Option

_LOOPBACK_ADDRESS = "127.0.0.1"
_SHUTDOWN_TIMEOUT_SECONDS = 1


class ExplorerServer(uvicorn.Server):
    """A server that listens from its creation, and answers once `serve_requests` is called.

    Args:
        exploration: The warehouse to show.
        port: The TCP port, or 0 for a free one.

    Attributes:
        url: The address of the start page, with the access token.
        launch_url: The same with a single-use token, for a command line that other users can list.

    Raises:
        MethylhouseError: The warehouse cannot be opened, or the port is unavailable.
    """

    def __init__(self, exploration: Exploration, port: int = 0) -> None:
        exploration.list_cohorts()  # fails here, and not on the first page, if the file is not a warehouse
        try:
            self._listener = socket.create_server((_LOOPBACK_ADDRESS, port))
        except OSError:
            raise UsageError(t"Port {port} is in use or reserved. Choose another, or omit {Option('port')}.") from None
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = self._listener.getsockname()[1]
        application = AccessControl(create_app(exploration), f"methylhouse_{port}")
        self.url, self.launch_url = (
            f"http://{_LOOPBACK_ADDRESS}:{port}/?token={token}"
            for token in (application.token, application.launch_token)
        )
        super().__init__(
            uvicorn.Config(
                application,
                log_level="warning",
                ws="none",
                lifespan="off",
                proxy_headers=False,
                server_header=False,
                timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
            )
        )

    def serve_requests(self) -> None:
        """Serve until Ctrl-C, or until `should_exit` is set."""
        with self._listener, suppress(KeyboardInterrupt):
            self.run([self._listener])
