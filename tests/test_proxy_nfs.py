"""libnfs uses nfs-ganesha through conf/nfs.click. The clients cache nothing themselves."""

import errno
import os
import random
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.nfs import ganesha, nfs_obstacle
from support.postmark import Postmark

ALICE, BOB, ALICE_GROUP, BOB_GROUP = 1001, 1002, 2001, 2002
SECRET = b"Only for those who may read it."
FOLDERS = ["/d", "/e", "/d/e"]
FILES = [f"{folder}/{name}" for folder in ["", *FOLDERS] for name in "ab"]


@pytest.fixture
def server(servers):
    if obstacle := nfs_obstacle():
        pytest.skip(obstacle)
    with ganesha(servers) as running:
        yield running


@pytest.fixture
def link(server):
    """Lies between the proxy and the server, and records the calls that pass."""
    return server.link()


@pytest.fixture
def mount(server, link, proxy):
    """Makes clients of one proxy."""
    port = proxy("conf/nfs.click", BACKENDS=link.address).port

    def mount(uid=0, gid=0, folder=""):
        client = server.mount(port, folder)
        client.become(uid, gid)
        return client

    return mount


class Model:
    """Gives a local folder the methods of a client, so that the kernel says what is right."""

    def __init__(self, root):
        root.mkdir()
        self.root = str(root)

    def call(self, name, *arguments):
        getattr(os, name)(*(self.root + one if isinstance(one, str) else one for one in arguments))
        return 0

    def create(self, path, data):
        with self.open(path, "xb") as file:
            os.fchmod(file.fileno(), 0o644)
            file.write(data)

    def read(self, path, offset, count):
        with self.open(path, "rb") as file:
            return os.pread(file.fileno(), count, offset)

    def write(self, path, offset, data):
        with self.open(path, "r+b") as file:
            os.pwrite(file.fileno(), data, offset)

    def truncate(self, path, size):
        self.call("truncate", path, size)

    def open(self, path, mode):
        return Path(self.root + path).open(mode)

    def names(self, path):
        return sorted(entry.name for entry in Path(self.root + path).iterdir())

    def describe(self, path):
        found = os.lstat(self.root + path)
        return summary(found.st_mode, found.st_nlink, found.st_size)


def summary(mode, links, size):
    """Keeps the attributes that do not depend on the type of the file system."""
    return "directory" if stat.S_ISDIR(mode) else (oct(mode), links, size)


def describe(client, path):
    found = client.stat(path)
    return summary(found.mode, found.nlink, found.size)


def attributes(client, path):
    """Returns all but the access time, which a read from the cache does not move."""
    return client.stat(path)._replace(atime=0, atime_nsec=0)


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]


def random_operation(rng, model):
    """Returns the name of a method of the client and of the model, followed by its arguments."""

    def size():
        return rng.choice([rng.randrange(1, 100), rng.randrange(1, 70_000), 4096, 8192, 65_536])

    # Most operations should succeed, so `file` usually exists and `other` usually has a folder.
    present = [path for path in FILES if Path(model.root + path).exists()]
    possible = [path for path in FILES if Path(model.root + path).parent.exists()]
    file = rng.choice(present if present and rng.random() < 0.9 else FILES)
    other = rng.choice(possible if rng.random() < 0.9 else FILES)
    weighted = [
        (4, ("create", other, rng.randbytes(size()))),
        (5, ("write", file, rng.choice([0, size()]), rng.randbytes(size()))),
        (5, ("read", file, 0, 200_000)),
        (5, ("read", file, size(), size())),
        (2, ("truncate", file, rng.choice([0, size()]))),
        (2, ("call", "rename", file, other)),
        (3, ("call", "link", file, other)),
        (2, ("call", "chmod", file, rng.choice([0o600, 0o640, 0o755]))),
        (3, ("call", "unlink", file)),
        (2, ("call", "mkdir", rng.choice(FOLDERS))),
        (1, ("call", "rmdir", rng.choice(FOLDERS))),
        (1, ("call", "rename", *rng.sample(["/d", "/e"], 2))),
        (1, ("names", rng.choice(["/", *FOLDERS]))),
    ]
    weights, operations = zip(*weighted, strict=True)
    return rng.choices(operations, weights)[0]


@pytest.mark.parametrize(("seed", "second_group"), [(1, 0), (2, 0), (3, 1), (4, 1)])
def test_two_clients_always_agree_with_a_model(server, mount, tmp_path, seed, second_group):
    """With another group, the second client has its own entries in the cache to go stale."""
    rng = random.Random(seed)
    clients, direct = [mount(), mount(gid=second_group)], server.mount()
    model = Model(tmp_path / "model")
    successes = set()

    for step in range(400):
        method, *arguments = random_operation(rng, model)
        where = f"step {step}: {method} {[one for one in arguments if not isinstance(one, bytes)]}"
        expected = outcome(getattr(model, method), *arguments)
        assert outcome(getattr(rng.choice(clients), method), *arguments) == expected, where
        if not isinstance(expected, str):
            successes.add(arguments[0] if method == "call" else method)

        # These look-ups also fill the cache with entries that the next steps must invalidate.
        client = rng.choice(clients)
        for path in rng.sample(["/", *FOLDERS, *FILES], 3):
            context = f"{path} after {where}"
            assert outcome(describe, client, path) == outcome(model.describe, path), context
            assert outcome(attributes, client, path) == outcome(attributes, direct, path), context

    wanted = {"create", "write", "read", "truncate", "rename", "link", "chmod", "unlink", "mkdir"}
    assert wanted <= successes


def test_clients_that_work_at_once_get_their_own_replies(mount):
    root = mount()
    for number in range(4):
        root.call("mkdir", f"/{number}")
    mixes = [Postmark(mount(folder=str(seed)), seed) for seed in range(4)]

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda mix: mix.run(files=5, transactions=25), mixes))

    assert [root.names(f"/{number}") for number in range(4)] == [[]] * 4


def test_repeated_reads_and_lookups_do_not_reach_the_server(server, link, mount):
    data = random.Random(1).randbytes(100_000)
    direct = server.mount()
    direct.call("mkdir", "/folder")
    direct.create("/folder/file", data)

    def look(client):
        assert client.stat("/folder/file").size == len(data)
        assert client.read("/folder/file") == data
        assert client.read("/folder/file", 5000, 100) == data[5000:5100]

    first, second = mount(), mount()
    look(first)
    assert {"LOOKUP", "READ"} <= set(link.calls)
    link.calls.clear()
    for client in (first, second, first):
        look(client)
    assert link.calls == []


def test_writes_reach_the_server_at_once_and_are_read_from_the_cache(server, link, mount):
    client, direct = mount(), server.mount()
    client.create("/file", b"first")
    with client.open("/file", os.O_RDWR) as file:
        file.write(5, b" second")
        assert direct.read("/file") == b"first second"
        assert file.read(0, 12) == b"first second"
    assert "WRITE" in link.calls
    assert "READ" not in link.calls


@pytest.fixture
def alice(mount):
    """Is a client whose user owns the folder /home."""
    root = mount()
    root.call("mkdir", "/home")
    root.call("chown", "/home", ALICE, ALICE_GROUP)
    return mount(ALICE, ALICE_GROUP)


@pytest.mark.parametrize(("uid", "gid"), [(BOB, BOB_GROUP), (BOB, ALICE_GROUP)])
def test_a_user_without_permission_gets_no_cached_data(alice, mount, uid, gid):
    alice.create("/home/secret", SECRET, 0o600)
    assert alice.read("/home/secret") == SECRET

    assert outcome(mount(uid, gid).read, "/home/secret") == "EACCES"
    # A file that is already open needs no ACCESS call, so this checks READ itself.
    with alice.open("/home/secret") as file:
        assert file.read(0, 100) == SECRET
        alice.become(uid, gid)
        with pytest.raises(OSError):
            file.read(0, 100)
        alice.become(ALICE, ALICE_GROUP)
        assert file.read(0, 100) == SECRET


def test_the_group_is_part_of_the_credential(alice, mount):
    alice.create("/home/shared", SECRET, 0o640)
    assert mount(BOB, ALICE_GROUP).read("/home/shared") == SECRET
    assert outcome(mount(BOB, BOB_GROUP).read, "/home/shared") == "EACCES"


def test_a_user_without_permission_gets_no_cached_names(alice, mount):
    alice.call("chmod", "/home", 0o700)
    alice.create("/home/secret", SECRET)
    assert alice.stat("/home/secret").size == len(SECRET)
    assert alice.names("/home") == ["secret"]

    bob = mount(BOB, BOB_GROUP)
    assert outcome(bob.stat, "/home/secret") == "EACCES"
    assert outcome(bob.names, "/home") == "EACCES"


def test_chmod_takes_away_what_a_user_has_cached(alice, mount):
    alice.create("/home/file", SECRET)
    bob = mount(BOB, BOB_GROUP)
    with bob.open("/home/file") as file:
        assert file.read(0, 100) == SECRET
        alice.call("chmod", "/home/file", 0o600)
        with pytest.raises(OSError):
            file.read(0, 100)
    assert outcome(bob.read, "/home/file") == "EACCES"

    assert bob.stat("/home/file").size == len(SECRET)
    alice.call("chmod", "/home", 0o700)
    assert outcome(bob.stat, "/home/file") == "EACCES"
