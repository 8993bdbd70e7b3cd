"""The guards, over real HTTP and a real socket, on a studio that the tests start."""

import re
import socket
from functools import cache
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

nicegui = pytest.importorskip("nicegui")
from websockets.exceptions import InvalidStatus  # noqa: E402
from websockets.sync.client import connect  # noqa: E402

from flowbss.studio.guard import Guard  # noqa: E402

pytestmark = pytest.mark.slow
SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport="
OPEN_TO_THE_PAGE = [
    "/",
    f"/_nicegui/{nicegui.__version__}/static/nicegui.js",
    "/favicon.ico",
    f"{SOCKET}polling",
]
UPLOAD = "/_nicegui/client/0/upload/0"


def ask_root(served, path, method="GET", **headers):
    connection = HTTPConnection("127.0.0.1", served.port, timeout=60)
    connection.request(method, path, headers={name.replace("_", "-"): v for name, v in headers.items()})
    response = connection.getresponse()
    response.text = response.read().decode(errors="replace")
    connection.close()
    return response


def welcome(served, more="", **headers):
    return ask_root(served, f"/?{urlsplit(served.address).query}{more}", **headers)


@cache
def place(served):
    return re.search(r"Path=(/\w+)", welcome(served).getheader("set-cookie"))[1]


def ask(served, path, method="GET", **headers):
    return ask_root(served, place(served) + path, method, **headers)


@pytest.fixture(scope="module")
def cookie(served):
    return welcome(served).getheader("set-cookie").split(";")[0]


def test_the_token_becomes_a_cookie_and_leaves_the_address(served):
    token, response = served.address.partition("token=")[2], welcome(served, '&lesson=2"><b>')
    name, *flags = response.getheader("set-cookie").lower().split("; ")
    assert name.startswith(f"flowbss-studio-{served.port}=")
    assert {"httponly", "samesite=strict"} <= set(flags)
    assert len(token) >= 32 and token not in response.text + str(response.headers)
    assert f'url={place(served)}/?lesson=2%22%3E%3Cb%3E"' in response.text
    assert response.getheader("referrer-policy") == "no-referrer"


@pytest.mark.parametrize("path", OPEN_TO_THE_PAGE)
def test_a_route_answers_only_the_page(served, cookie, path):
    assert ask(served, path, Cookie=cookie, Origin=served.origin, Sec_Fetch_Site="same-origin").status == 200
    for headers in (
        {},
        {"Cookie": cookie[:-1]},
        {"Cookie": cookie + "é"},
        {"Cookie": cookie, "Host": f"elsewhere.invalid:{served.port}"},
        {"Cookie": cookie, "Host": "127.0.0.1"},
        {"Cookie": cookie, "Origin": "http://elsewhere.invalid"},
        {"Cookie": cookie, "Origin": f"{served.origin}0"},
        {"Cookie": cookie, "Origin": "null"},
        {"Cookie": cookie, "Sec_Fetch_Site": "same-site"},
    ):
        assert ask(served, path, **headers).status == 403, headers


def test_a_wrong_token_or_host_gets_no_cookie(served):
    refused = [ask_root(served, f"/?token={token}") for token in ("", "wrong", "%C3%A9", "%FF")]
    refused += [welcome(served, Host="elsewhere.invalid"), ask(served, UPLOAD, "POST"), ask(served, "/none")]
    assert {(response.status, response.getheader("set-cookie")) for response in refused} == {(403, None)}


def test_the_socket_needs_the_cookie_the_origin_and_the_host(served, cookie):
    def opened(origin, cookie, host="127.0.0.1"):
        with (
            socket.create_connection(("127.0.0.1", served.port)) as plain,
            connect(
                f"ws://{host}:{served.port}{place(served)}{SOCKET}websocket",
                sock=plain,
                origin=origin,
                additional_headers={"Cookie": cookie},
            ) as connection,
        ):
            return connection.recv(timeout=10)

    assert '"sid"' in opened(served.origin, cookie)
    for arguments in (
        (served.origin, "a=b"),
        (None, cookie),
        ("http://elsewhere.invalid", cookie),
        (f"http://elsewhere.invalid:{served.port}", cookie, "elsewhere.invalid"),
    ):
        with pytest.raises(InvalidStatus, match="403"):
            opened(*arguments)


def test_an_upload_is_refused_before_its_body_is_sent(served, cookie):
    assert ask(served, UPLOAD, "POST", Cookie=cookie, Content_Length="201000000").status == 413
    assert ask(served, UPLOAD, "POST", Cookie=cookie, Transfer_Encoding="chunked").status == 411


def test_there_are_no_api_docs(served, cookie):
    for path in ("/docs", "/redoc", "/openapi.json"):
        assert ask(served, path, Cookie=cookie).status == ask_root(served, path, Cookie=cookie).status == 404


def test_the_policy_names_no_other_source(served, cookie):
    policy = ask(served, "/", Cookie=cookie).getheader("content-security-policy")
    sources = {source for rule in policy.split("; ") for source in rule.split()[1:]}
    assert policy.startswith("default-src 'self'") and "frame-ancestors 'none'" in policy
    assert sources <= {"'self'", "'none'", "'unsafe-inline'", "'unsafe-eval'", "data:", "blob:"}


def test_an_address_opens_no_graph_outside_the_folder(served, cookie, tmp_path):
    outside = tmp_path / "outside.yaml"
    outside.write_text("version: 1\nextends: mobile\n")
    (served.folder / "link.yaml").symlink_to(outside)
    for name in (outside, "link.yaml", f"../{tmp_path.name}/outside.yaml"):
        text = ask(served, f"/?graph={name}", Cookie=cookie).text
        assert "Back to the studio" in text and not re.search(r"\?tab=\w", text), name


def test_the_browser_is_started_with_a_token_that_works_once():
    guard = Guard(None, 1234, "/place", 0)
    once, printed = (a.partition("token=")[2] for a in (guard.address_for_one_use(), guard.address()))
    assert [guard._admits(token) for token in (once, once, "", printed, printed)] == [1, 0, 0, 1, 1]


def test_it_listens_on_loopback_only():
    from flowbss.studio.server import _listening

    with _listening(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"
