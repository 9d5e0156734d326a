"""boto3 uses three S3 stores as one, through conf/s3.click.

The stores are `rclone serve s3`. They check signatures, so a request fails if the proxy changes its
path, its query or a signed field.
"""

import http.client
import os
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest

from support.proxy import LOOPBACK, free_port

boto3 = pytest.importorskip("boto3", reason="scripts/test installs boto3")
Config = pytest.importorskip("botocore.config").Config
ClientError = pytest.importorskip("botocore.exceptions").ClientError

ACCESS_KEY, SECRET_KEY = "weir-test", "not-a-real-secret"
MEBIBYTE = 1 << 20


@pytest.fixture
def connect(monkeypatch):
    """Makes clients that use none of the machine's AWS settings, and that never retry."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "RCLONE_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    session = boto3.Session(ACCESS_KEY, SECRET_KEY, region_name="us-east-1")
    config = Config(
        signature_version="s3v4",
        s3={"addressing_style": "path"},
        retries={"total_max_attempts": 1},
        proxies={},
        # rclone sends the checksum of the whole object with a part of it.
        response_checksum_validation="when_required",
        read_timeout=30,
    )
    clients = []

    def make(address, secret=SECRET_KEY):
        keys = {"aws_access_key_id": ACCESS_KEY, "aws_secret_access_key": secret}
        clients.append(
            session.client("s3", endpoint_url=f"http://{address}", config=config, **keys)
        )
        return clients[-1]

    yield make
    for client in clients:
        client.close()


@pytest.fixture
def stores(servers, connect, tool_folder, tmp_path):
    """Maps the address of each store to a client that goes there directly."""
    rclone = tool_folder("rclone", "micromamba") / "prefix/bin/rclone"
    clients = {}
    for _ in range(3):
        port = free_port()
        address, folder = f"{LOOPBACK}:{port}", tmp_path / f"store-{port}"
        folder.mkdir()
        options = ["--addr", address, "--auth-key", f"{ACCESS_KEY},{SECRET_KEY}"]
        options += ["--config", os.devnull, "--cache-dir", tmp_path / "rclone-cache"]
        # rclone's directory cache can lose entries when two requests create one bucket at once.
        options += ["--dir-cache-time", "0s"]
        servers.start([rclone, "serve", "s3", folder, *options], port)
        clients[address] = connect(address)
    return clients


@pytest.fixture
def start(stores, etcd, proxy, connect):
    """Starts one more proxy over the same stores and etcd, and returns a client of it."""

    def start(addresses=tuple(stores)):
        return connect(proxy("conf/s3.click", BACKENDS=" ".join(addresses), ETCD=etcd.url).address)

    return start


@pytest.fixture
def s3(start):
    return start()


def buckets_of(client):
    return [bucket["Name"] for bucket in client.list_buckets()["Buckets"]]


def keys_of(client, bucket, **options):
    pages = client.get_paginator("list_objects_v2").paginate(Bucket=bucket, **options)
    return [item["Key"] for page in pages for item in page.get("Contents", [])]


def read(client, bucket, key, **options):
    return client.get_object(Bucket=bucket, Key=key, **options)["Body"].read()


def refusal(call, *arguments, **options):
    """Returns the HTTP status and the S3 error code of a call that must fail."""
    with pytest.raises(ClientError) as caught:
        call(*arguments, **options)
    response = caught.value.response
    return response["ResponseMetadata"]["HTTPStatusCode"], response["Error"]["Code"]


def placement(stores):
    """Maps each bucket to the address of its store, and requires that no bucket is on two."""
    pairs = [(name, address) for address, store in stores.items() for name in buckets_of(store)]
    assert len(dict(pairs)) == len(pairs), sorted(pairs)
    return dict(pairs)


def create_buckets(client, count):
    """Makes buckets that each hold their own name under the key `name`."""
    names = [f"bucket-{number:02}" for number in range(count)]
    for name in names:
        client.create_bucket(Bucket=name)
        client.put_object(Bucket=name, Key="name", Body=name.encode())
    return names


def fetch(method, url, body=None):
    address, _, target = url.removeprefix("http://").partition("/")
    with closing(http.client.HTTPConnection(address, timeout=30)) as connection:
        connection.request(method, f"/{target}", body)
        reply = connection.getresponse()
        return reply.status, reply.read()


def test_buckets_are_spread_over_the_stores_and_listed_as_one(s3, stores):
    assert buckets_of(s3) == []
    # Even a random choice leaves a store empty less than once in a million runs.
    names = create_buckets(s3, 40)

    homes = placement(stores)
    assert sorted(homes) == names
    assert set(homes.values()) == set(stores), Counter(homes.values())
    for name in names:
        assert read(stores[homes[name]], name, "name") == name.encode()
    assert buckets_of(s3) == names


def test_objects_are_put_read_listed_and_deleted(s3, stores):
    s3.create_bucket(Bucket="things")
    sizes = {"a/empty": 0, "a/small": 1, "b/large": 3 * MEBIBYTE + 1, "c": 4096}
    bodies = {key: random.Random(size).randbytes(size) for key, size in sizes.items()}
    for key, body in bodies.items():
        s3.put_object(Bucket="things", Key=key, Body=body, Metadata={"colour": "green"})

    for key, body in bodies.items():
        assert read(s3, "things", key) == body
        head = s3.head_object(Bucket="things", Key=key)
        assert head["ContentLength"] == len(body)
        assert list(head["Metadata"].values()) == ["green"]
    assert read(s3, "things", "c", Range="bytes=10-19") == bodies["c"][10:20]
    assert keys_of(s3, "things") == list(bodies)
    assert keys_of(s3, "things", Prefix="a/") == ["a/empty", "a/small"]

    s3.delete_object(Bucket="things", Key="c")
    assert refusal(read, s3, "things", "c") == (404, "NoSuchKey")
    rest = [{"Key": key} for key in keys_of(s3, "things")]
    s3.delete_objects(Bucket="things", Delete={"Objects": rest})
    assert keys_of(s3, "things") == []


def test_a_deleted_bucket_is_gone_and_can_be_made_again(s3, stores):
    s3.create_bucket(Bucket="bucket-00")
    s3.delete_bucket(Bucket="bucket-00")
    assert placement(stores) == {}
    assert buckets_of(s3) == []
    assert refusal(keys_of, s3, "bucket-00") == (404, "NoSuchBucket")

    create_buckets(s3, 1)
    assert read(s3, "bucket-00", "name") == b"bucket-00"


def test_an_unknown_bucket_is_not_found(s3):
    assert refusal(read, s3, "missing", "key") == (404, "NoSuchBucket")
    assert refusal(s3.head_bucket, Bucket="missing")[0] == 404


def test_keys_may_hold_odd_characters(s3):
    s3.create_bucket(Bucket="odd")
    keys = ["a b", "a+b", "a%2Fb", "100%", "a?b=c&d", "a#b", "a;b,c:d@e", "~(a)*!'", "naïve/日本語"]
    for key in keys:
        s3.put_object(Bucket="odd", Key=key, Body=key.encode())
    assert [read(s3, "odd", key).decode() for key in keys] == keys


def test_empty_and_dot_segments_in_a_key_reach_the_bucket_unchanged(s3, stores):
    """A store on a file system cannot keep these keys apart, so it is compared with itself."""

    def outcome(client, bucket, key):
        try:
            return read(client, bucket, key)
        except ClientError as error:
            return error.response["Error"]["Code"]

    names = create_buckets(s3, 12)
    homes = placement(stores)
    bucket = names[0]
    elsewhere = next(name for name in names if homes[name] != homes[bucket])
    s3.put_object(Bucket=bucket, Key="a/b", Body=b"ab")

    # If the proxy routed the last key by its normalised path, it would choose the other store.
    for key in ["a//b", "/name", "a/./b", "a/../name", f"../{elsewhere}/name"]:
        direct = outcome(stores[homes[bucket]], bucket, key)
        assert direct != "SignatureDoesNotMatch"
        assert outcome(s3, bucket, key) == direct, key


def test_a_multipart_upload_is_put_together(s3):
    s3.create_bucket(Bucket="parts")
    where = {"Bucket": "parts", "Key": "whole"}
    upload = where | {"UploadId": s3.create_multipart_upload(**where)["UploadId"]}
    bodies = [random.Random(size).randbytes(size) for size in (5 * MEBIBYTE, 6 * MEBIBYTE, 100)]

    def send(number):
        reply = s3.upload_part(**upload, PartNumber=number, Body=bodies[number - 1])
        return {"PartNumber": number, "ETag": reply["ETag"]}

    with ThreadPoolExecutor() as pool:
        parts = list(pool.map(send, (1, 2, 3)))
    s3.complete_multipart_upload(**upload, MultipartUpload={"Parts": parts})
    assert read(s3, "parts", "whole") == b"".join(bodies)


def test_presigned_urls_work_only_as_signed(s3):
    s3.create_bucket(Bucket="signed")
    where = {"Bucket": "signed", "Key": "a file+1"}
    put, get = (s3.generate_presigned_url(call, where) for call in ("put_object", "get_object"))

    assert fetch("PUT", put, b"contents")[0] == 200
    assert fetch("GET", get) == (200, b"contents")
    assert fetch("GET", get.replace("file", "fill"))[0] == 403


def test_a_wrong_signature_is_refused(s3, stores, connect):
    create_buckets(s3, 1)
    assert buckets_of(s3) == ["bucket-00"]
    stranger = connect(s3.meta.endpoint_url.removeprefix("http://"), secret="wrong")

    refused = (403, "SignatureDoesNotMatch")
    assert refusal(read, stranger, "bucket-00", "name") == refused
    assert refusal(stranger.put_object, Bucket="bucket-00", Key="name", Body=b"x") == refused
    assert refusal(stranger.delete_bucket, Bucket="bucket-00") == refused
    assert refusal(stranger.create_bucket, Bucket="another") == refused
    assert refusal(stranger.list_buckets) == refused

    assert read(s3, "bucket-00", "name") == b"bucket-00"
    assert buckets_of(s3) == ["bucket-00"]


def test_a_second_proxy_finds_the_buckets_of_the_first(start, stores):
    # The second proxy lists the stores in another order, so a position in the list cannot serve.
    first, second = start(), start(reversed(stores))
    assert refusal(read, second, "bucket-00", "name") == (404, "NoSuchBucket")

    for name in create_buckets(first, 9):
        assert read(second, name, "name") == name.encode()


def test_proxies_that_race_to_create_a_bucket_choose_one_store(start, stores):
    clients = [start(), start(reversed(stores))]
    names = [f"race-{number:02}" for number in range(20)]
    together = Barrier(len(clients), timeout=30)

    def create_all(client):
        for name in names:
            together.wait()
            try:
                client.create_bucket(Bucket=name)
            except ClientError as error:
                if error.response["ResponseMetadata"]["HTTPStatusCode"] != 409:
                    raise

    with ThreadPoolExecutor() as pool:
        list(pool.map(create_all, clients))

    assert sorted(placement(stores)) == names
    for name in names:
        clients[0].put_object(Bucket=name, Key="name", Body=name.encode())
        assert read(clients[1], name, "name") == name.encode()


def test_existing_buckets_are_usable_once_they_have_been_listed(start, stores):
    homes = {f"old-{number}": address for number, address in enumerate([*stores] * 2)}
    for name, address in homes.items():
        stores[address].create_bucket(Bucket=name)
        stores[address].put_object(Bucket=name, Key="name", Body=name.encode())
    s3 = start()

    assert buckets_of(s3) == list(homes)
    for name, address in homes.items():
        assert read(s3, name, "name") == name.encode()
        s3.put_object(Bucket=name, Key="new", Body=b"new")
        assert read(stores[address], name, "new") == b"new"
    assert placement(stores) == homes


def test_known_buckets_are_served_while_etcd_is_stopped(s3, stores, etcd):
    names = create_buckets(s3, 6)
    etcd.stop()

    for name in names:
        assert read(s3, name, "name") == name.encode()
        s3.put_object(Bucket=name, Key="more", Body=b"more")
    # Without etcd, two proxies could put one new bucket on different stores.
    assert refusal(s3.create_bucket, Bucket="new")[0] >= 500
    assert sorted(placement(stores)) == names


def test_an_object_is_copied_only_within_one_store(s3, stores):
    names = create_buckets(s3, 12)
    homes = placement(stores)
    fullest = Counter(homes.values()).most_common(1)[0][0]
    source, near, *_ = (name for name in names if homes[name] == fullest)
    far = next(name for name in names if homes[name] != fullest)
    copy = {"CopySource": {"Bucket": source, "Key": "name"}, "Key": "copy"}

    s3.copy_object(Bucket=near, **copy)
    assert read(s3, near, "copy") == source.encode()
    assert refusal(s3.copy_object, Bucket=far, **copy) == (501, "NotImplemented")
    assert keys_of(s3, far) == ["name"]
