"""S3 at its worst, as real HTTP: a proxy in front of moto delays, drops and rewrites requests."""

import http.client
import os
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
import zarr
from obstore.store import S3Store
from zarr.storage import ObjectStore

import dask_al
from dask_al.storage import bucket, log, open_folder, s3_requests
from tests.support.helpers import clusters

pytestmark = pytest.mark.servers

POOL, ROWS = "s3://test/p", clusters(200)[0]


def refusal(status, code):
    return status, {}, f"<Error><Code>{code}</Code></Error>".encode()


@contextmanager
def proxying(port, context=None):
    """`rule(request)` gives the reply. By default it is `request.forward()`, which asks moto."""
    proxy = SimpleNamespace(rule=lambda request: request.forward(), pace=0)

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            connection = http.client.HTTPConnection("127.0.0.1", port)
            connection.request(self.command, self.path, self.body, dict(self.headers))
            reply = connection.getresponse()
            return reply.status, dict(reply.getheaders()), reply.read()

        def answer(self):
            self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
            status, headers, body = proxy.rule(self)
            with suppress(OSError):
                self.send_response_only(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                for start in range(0, len(body), 500):
                    time.sleep(proxy.pace)
                    self.wfile.write(body[start : start + 500])

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        proxy.url = f"http{'s' if context else ''}://127.0.0.1:{server.server_port}"
        yield proxy
        server.shutdown()


@pytest.fixture
def moto_port(s3, monkeypatch):
    monkeypatch.setattr(bucket, "_PROBED", set())
    return int(os.environ["AWS_ENDPOINT_URL"].rpartition(":")[2])


@pytest.fixture
def proxy(moto_port, monkeypatch):
    with proxying(moto_port) as started:
        monkeypatch.setenv("AWS_ENDPOINT_URL", started.url)
        dask_al.ingest(ROWS[:100], POOL, scale="none", chunk_rows=64)
        yield started


def stored_rows():
    assert dask_al.verify(POOL)
    store = S3Store("test", prefix="p", client_options={"allow_http": True})
    return zarr.open_array(ObjectStore(store, read_only=True), path="features", mode="r")[:]


def is_commit(request):
    return request.command == "PUT" and request.path.endswith(".jsonl")


def test_a_500_and_a_409_before_the_first_put_lands(proxy):
    held = []

    def rule(request):
        if is_commit(request):
            held.append(request)
            if len(held) < 3:
                return refusal(*[(500, "InternalError"), (409, "Conflict")][len(held) - 1])
            held[0].forward()
        return request.forward()

    proxy.rule = rule
    dask_al.ingest(ROWS[100:160], POOL, append=True)
    assert np.array_equal(stored_rows(), ROWS[:160])


@pytest.mark.parametrize("lands", ["at once", "after the next append"])
def test_a_commit_that_lands_after_its_error(proxy, lands, monkeypatch):
    held, forwarding = [], proxy.rule

    def rule(request):
        if not is_commit(request):
            return request.forward()
        held.append(request)
        return refusal(504, "GatewayTimeout")

    proxy.rule = rule
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    with pytest.raises(dask_al.StorageError, match="may be stored despite this error"):
        dask_al.ingest(ROWS[100:160], POOL, append=True)
    proxy.rule = forwarding
    if lands == "at once":
        held[0].forward()
    dask_al.ingest(ROWS[160:], POOL, append=True)
    held[1].forward()
    expected = ROWS if lands == "at once" else np.r_[ROWS[:100], ROWS[160:]]
    assert np.array_equal(stored_rows(), expected)


def test_every_write_of_an_append_comes_again_after_the_next(proxy):
    seen = []

    def rule(request):
        seen.append(request)
        return request.forward()

    proxy.rule = rule
    dask_al.ingest(ROWS[100:110], POOL, append=True)
    writes = [request for request in seen if request.command == "PUT"]
    dask_al.ingest(ROWS[110:], POOL, append=True)
    for request in writes:
        request.forward()
    assert np.array_equal(stored_rows(), ROWS)


def test_a_store_that_ignores_if_none_match_is_refused(proxy):
    def rule(request):
        del request.headers["if-none-match"]
        return request.forward()

    proxy.rule = rule
    bucket._PROBED.clear()
    with pytest.raises(dask_al.StorageError, match="ignores conditional writes"):
        dask_al.open_pool(POOL).label({0: "a"})
    with pytest.raises(dask_al.StorageError, match="ignores conditional writes"):
        dask_al.ingest(ROWS, "s3://test/other")
    assert dask_al.open_pool(POOL).status()["labelled"] == 0


@pytest.mark.parametrize("how", ["refuses", "ignores"])
def test_a_store_without_if_match_takes_no_append(proxy, how):
    def rule(request):
        if request.headers["if-match"] and how == "refuses":
            return refusal(501, "NotImplemented")
        del request.headers["if-match"]
        return request.forward()

    proxy.rule = rule
    with pytest.raises(dask_al.StorageError, match=r"lacks conditional writes \(If-Match"):
        dask_al.ingest(ROWS[100:], POOL, append=True)
    assert np.array_equal(stored_rows(), ROWS[:100])
    assert dask_al.open_pool(POOL).label({0: "a"}) == 1


@pytest.mark.parametrize(
    ("status", "code"), [(301, "PermanentRedirect"), (400, "AuthorizationHeaderMalformed")]
)
def test_a_bucket_in_another_region_is_explained(proxy, status, code):
    proxy.rule = lambda _: refusal(status, code)
    with pytest.raises(dask_al.StorageError, match=r"another region \(set AWS_REGION"):
        dask_al.open_pool(POOL)


def test_slow_down_is_waited_out_and_a_denial_is_not(proxy):
    replies = count()
    proxy.rule = lambda r: refusal(503, "SlowDown") if next(replies) < 6 else r.forward()
    assert dask_al.open_pool(POOL).status()["rows"] == 100
    denials = []
    proxy.rule = lambda r: denials.append(r) or refusal(403, "AccessDenied")
    with pytest.raises(dask_al.StorageError, match="AccessDenied"):
        dask_al.open_pool(POOL)
    assert len(denials) == 1


def test_a_stall_is_retried_and_a_slow_reply_is_not_cut(proxy, monkeypatch):
    monkeypatch.setattr(s3_requests, "_SILENCE_SECONDS", 1)
    s3_requests._client.cache_clear()
    open_folder(POOL).write("long", data := bytes(5000))
    requests = []

    def rule(request):
        requests.append(request)
        time.sleep(3 if len(requests) == 1 else 0)
        return request.forward()

    proxy.rule, proxy.pace = rule, 0.25
    assert open_folder(POOL).read("long") == data
    assert len(requests) == 2
    monkeypatch.setenv("AWS_TIMEOUT", "1s")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    with pytest.raises(dask_al.StorageError, match="did not answer in time"):
        open_folder(POOL).read("long")
    monkeypatch.setenv("AWS_TIMEOUT", "30")
    requests.clear()
    assert open_folder(POOL).read("long") == data


def cut_short(request):
    status, headers, body = request.forward()
    return status, headers, body[: len(body) // 2]


def stalled(request):
    time.sleep(2)
    return request.forward()


@pytest.mark.parametrize(
    ("is_hit", "fault"),
    [
        (lambda request: "list-type" in request.path, cut_short),
        (lambda request: request.headers["x-amz-copy-source"], cut_short),
        (lambda request: "features/c" in request.path, lambda _: refusal(400, "RequestTimeout")),
        (is_commit, stalled),
        (lambda request: request.command == "PUT" and request.headers["if-match"], stalled),
    ],
    ids=["cut listing", "cut copy", "RequestTimeout", "stalled create", "stalled replace"],
)
def test_faults_that_obstore_would_not_retry(proxy, monkeypatch, is_hit, fault):
    monkeypatch.setattr(s3_requests, "_SILENCE_SECONDS", 1)
    s3_requests._client.cache_clear()
    hits = count()
    proxy.rule = lambda r: fault(r) if is_hit(r) and next(hits) == 0 else r.forward()
    dask_al.ingest(ROWS[100:], POOL, append=True)
    assert next(hits) > 1
    assert np.array_equal(stored_rows(), ROWS)


def test_the_log_is_read_concurrently(proxy):
    for number in range(1, 9):
        log.append(open_folder(POOL), number, [{"kind": "budget", "budget": number}])
    together = threading.Barrier(9, timeout=15)

    def rule(request):
        if request.path.endswith(tuple(f"{number}.jsonl" for number in range(9))):
            together.wait()
        return request.forward()

    proxy.rule = rule
    assert dask_al.open_pool(POOL).status()["budget"] == 8


def test_a_long_listing_is_whole(moto_port, monkeypatch):
    monkeypatch.setattr(bucket, "_PAGE_KEYS", 2)
    keys = [f"a/{number}" for number in range(5)]
    for key in [*keys, "ab"]:
        open_folder(POOL).write(key, b"")
    assert list(open_folder(POOL).walk("a")) == keys


def test_a_private_authority_is_trusted_by_aws_ca_bundle(moto_port, certificates, monkeypatch):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates / "s3.pem", certificates / "s3.key")
    with proxying(moto_port, context) as secure:
        monkeypatch.setenv("AWS_ENDPOINT_URL", secure.url)
        monkeypatch.delenv("AWS_CA_BUNDLE", raising=False)
        with pytest.raises(dask_al.StorageError, match="certificate is not trusted"):
            dask_al.ingest(ROWS, POOL)
        monkeypatch.setenv("AWS_CA_BUNDLE", str(certificates / "none.pem"))
        with pytest.raises(dask_al.InputError, match=r"No such file.*none.pem"):
            dask_al.ingest(ROWS, POOL)
        monkeypatch.setenv("AWS_CA_BUNDLE", str(certificates / "ca.pem"))
        assert dask_al.ingest(ROWS, POOL).status()["rows"] == 200


@pytest.mark.parametrize("place", ["s3://test/x//y", "s3://test/x/../y"])
def test_a_path_that_s3_cannot_take_is_named(moto_port, place):
    with pytest.raises(dask_al.InputError, match=f"Cannot use {place}: .*segment"):
        dask_al.open_pool(place)
