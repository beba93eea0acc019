"""The access control, without a server."""

from starlette.responses import Response
from starlette.testclient import TestClient

from methylhouse.explorer.security import AccessControl


def test_launch_token_grants_access_once():
    application = AccessControl(Response(), "session")
    url = f"http://localhost/?token={application.launch_token}"
    first_client, second_client = TestClient(application), TestClient(application)
    assert first_client.get(url).status_code == 200
    assert second_client.get(url).status_code == 403
    assert first_client.get(url).status_code == 200
