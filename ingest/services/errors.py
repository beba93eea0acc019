"""The exceptions of the service clients."""

from methylhouse.ingest.services.addresses import redact_credentials
from methylhouse.warehouse.errors import MethylhouseError


class ServiceError(MethylhouseError):
    """A service is unreachable, or its response is unusable. Credentials in URLs are removed from the message."""

    def __init__(self, message: str) -> None:
        super().__init__(redact_credentials(message))


class NotPublishedError(ServiceError):
    """The service responded, but does not have the requested resource."""


class ForbiddenError(ServiceError):
    """The service responded with status 403, which does not say whether the resource exists."""


class DownloadRequiredError(Exception):
    """A dry run reached a resource that is new or changed on the service."""


class RetryableError(Exception):
    """A request failed for a reason that may be transient. `Downloader` catches it and retries.

    Attributes:
        retry_after_seconds: The minimum delay that the server requested.
    """

    def __init__(self, cause: str, retry_after_seconds: float = 0.0) -> None:
        super().__init__(cause)
        self.retry_after_seconds = retry_after_seconds
