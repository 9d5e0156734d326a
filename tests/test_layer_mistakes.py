"""A wrong description gets one line that names the user's own file and line, and no C++."""

import re
import textwrap

import pytest
from weir_layers.__main__ import main

START = """\
from weir_layers import *
class H(Layout):
    kind = Bit(8)
    flag = Bit(1)
    size = Bit(7)
    name = Text(4)
class More(Layout):
    code = Bit(16)
class Kept(Layout):
    count = Bit(32)
st = Stack()
st.plain, st.flow = plain, flow = Connectionless(), ConnectionOriented()
plain.header, flow.header = H, More
st += builtin.udp >> plain
st += plain >> flow
a, b = PSMState("a", start=True), PSMState("b")
"""
IN_STREAM = "st.up = up = Connectionless(); st += builtin.tcp.stream >> up\n"
ABOVE = "st.up = up = Connectionless(); st += flow >> up\n"
INSTANCES = "plain.selector = [H.kind]\n"
SEQUENCE = "flow.seq = Sequence(data=flow.payload)\n"


def layout(*lines, use="plain.header = L"):
    return "class L(Layout):\n" + textwrap.indent("\n".join(lines), "    ") + f"\n{use}"


# Each follows START. The mistake is on the line marked #!, or else on the last.
PYTHON = [
    ("x = (1,", "was never closed"),
    ("if True:\nx = 1", "expected an indented block"),
    ("plain.requires = H.kind = 1 == ", "invalid syntax"),
    ("x = Bits(8)", "name 'Bits' is not defined; did you mean 'Bit'?"),
    ("from weir_layers import Octet", "cannot import name 'Octet'"),
    ("import nowhere", "No module named 'nowhere'"),
    ("import json; json.loads('{')", "JSONDecodeError"),
    ("raise ValueError('two\\nlines')", "two lines"),
    ("raise SystemExit(0)", "SystemExit"),
    ("def f(): f() #!\nf()", "RecursionError"),
    ("def f():\n    return Bit(0) #!\nf()", "Bit() takes from 1 to 64"),
    ("x = plain.paylod", "no attribute 'paylod'; did you mean 'payload'?"),
    ("x = packet.dest_port", "did you mean 'destination_port'?"),
    ("x = builtin.upd", "did you mean 'udp'?"),
    ("x = Sequence(plain.payload)", "positional argument"),
]
VALUES = [
    ("x = H.kind == 1 & H.size == 2", "each comparison in parentheses"),
    ("x = H.flag & H.kind == 1", "each comparison in parentheses"),
    ("x = (H.kind == 1) and H.flag", "in place of and, or, not"),
    ("x = not H.flag", "in place of and, or, not"),
    ("x = H.kind in (1, 2)", "among()"),
    ("x = 1 < H.kind < 5", "known only when a packet comes"),
    ("if H.flag: pass", "If()"),
    ("x = H.kind / 2", "write //"),
    ("x = len(H.name)", "write .size"),
    ("x = H.kind + 1.5", "not float"),
    ("x = H.kind.among([1, 2])", "not list"),
    ("x = H.kind == None", "not NoneType"),
    ("x = H.kind & ~3", "-4 is not an unsigned number"),
    ("x = H.kind + 2**64", "not an unsigned number of 64 bits"),
    ("x = H.name + 1", "expected a number, not bytes"),
    ("x = H.name == 5", "expected bytes, not a number"),
    ("x = H.kind[0]", "expected bytes"),
    ("x = H.name[::2]", "no step"),
    ("x, y = H.name", "a value is not a list"),
    ("x = Pred(H.kind)", "expected a condition, not a number"),
    ("x = Choose(H.flag, H.name, 0)", "expected a number, not bytes"),
    ("x = H.knid", "H has no field 'knid'; did you mean 'kind'?"),
    ("x = H.kind\nfor _ in range(500): x = x + 1", "nested 200 deep"),
    ("x = H.kind\nfor _ in range(64): x = x + x", "at most 10000 parts"),
    ("x = Native('no name', 'x.hh', int)", "not the name of a C++ function"),
    ("x = Native('f', 'absent.hh', int)", "there is no file"),
    ("x = Native('f', __file__, str)", "int, bool or bytes"),
    ("x = Native('f', __file__, int, 'crypto')", "a list of names"),
]
LAYOUTS = [
    ("x = Bit(128)", "use Octets()"),
    ("x = Bit(H.size)", "use Octets()"),
    ("x = Bit(4, const=16)", "16 does not fit in 4 bits"),
    ("x = Bit(8, const=b'x')", "const is a number"),
    ("x = Bit(12, little=True)", "whole bytes"),
    ("x = Address(4)", "32 or 128 bits"),
    ("x = Octets(4, 'text')", "use Text()"),
    ("class L(H): pass", "does not inherit"),
    ("class Größe(Layout): pass", "cannot name a layout"),
    (layout("x = Bit(8)", "größe = Bit(8) #!"), "cannot name a field"),
    (layout("x = Bit(8)", "y = VarInt #!"), "'y' needs parentheses"),
    (layout("x = Bit(8)", "y = H.kind #!"), "has a name already"),
    (layout("x = Bit(8)", "y = x #!"), "has a name already"),
    (layout("x = Bit(8)", "y = Bit(8), #!"), "remove the comma"),
    (layout("x = Bit(8)", "y: Bit(8) #!"), "write y = "),
    (layout("x = Bit(8)", "y = Bit(8)", "x = Bit(8) #!"), "already has a field 'x'"),
    (layout("x = Bit(8)", "y = More #!"), "join layouts with '+'"),
    (layout("x = Bit(8)", "y = Bit(3) #!"), "11 bits, which is not whole bytes"),
    (layout("x = Bit(4)", "y = Octets(1) #!", "z = Bit(4)"), "L.y must start on a whole byte"),
    (layout("x = Bit(4)", "y = Bit(64) #!", "z = Bit(4)"), "L.y must start on a whole byte"),
    (layout("x = Octets(H.size) #!", use="plain.header = L + H"), "H.size has not been read"),
    (layout("x = Rest() #!", use=IN_STREAM + "up.header = L"), "a stream has no end"),
    (layout("x = VarInt() #!", use="flow.perm = L"), "kept between packets"),
    (layout("x = Text(5000) #!", use="flow.perm = L"), "from 1 to 4096"),
    (layout("state = Bit(8) #!", use="flow.perm = L; flow.psm.t = a >> b"), "'state' already"),
    ("class L:\n    x = Bit(8)\nplain.header = L", "write class L(Layout)"),
    ("plain.header = H()", "without parentheses"),
    ("plain.header = H, More", "join them with '+'"),
    ("plain.header = H.kind", "expected a layout or an action, not Bit"),
    ("plain.header = H + Assemble()", "does not belong in a header"),
    ("plain.header = H + If(H.flag) >> More", "put both in parentheses"),
    ("plain.header = If(H.flag) >> More + H", "H.flag has not been read"),
    ("x = If(H.flag) + More", "an If() needs '>>'"),
    ("x = If(H.flag) >> More >> H", "write If(a) >> x >> Elif(b)"),
    ("x = If(H.flag) >> More >> Else >> H", "write If(a) >> x >> Elif(b)"),
    ("x = Else() >> H", "write If(a) >> x >> Elif(b)"),
    ("x = If(H.flag) >> H >> Else() >> H >> Else() >> H", "nothing can follow Else()"),
    ("x = AnyUntil(More)", "takes a list of layouts"),
    ("plain.header = AnyUntil([H, More])", "H.kind needs a const"),
    (layout("x = Rest()", use="plain.header = AnyUntil([L])"), "a field that takes room"),
    (layout("x = Bit(8, const=1)", use="plain.header = AnyUntil([L, L])"), "an earlier item"),
    ("plain.header = AnyUntil([H + AnyUntil([Kept])], within=9)", "needs its own"),
    (IN_STREAM + "up.header = AnyUntil([H])", "a stream has no end for this list"),
    ("plain.header = H + (If(plain.payload[0] == 1) >> Kept)", "not known before the header"),
    (ABOVE + "up.perm = Kept\nup.header = Assign(Kept.count, 1)", "assigns only to temp"),
]
LAYERS = [
    ("plain.headers = H", "no setting 'headers'; did you mean 'header'?"),
    ("plain.opens = True", "Connectionless has no setting 'opens'"),
    ("plain.event = Callback()", "write layer.event.NAME = "),
    ("plain.align = 0", "from 1 to 64"),
    ("plain.repeats = 1", "expected True or False"),
    ("plain.ports = H.kind", "expected a pair"),
    ("plain.addresses = H.name, H.name", "expected an Address field"),
    ("plain.addresses = Address(32), Address(128)", "the same size"),
    (layout("x = Address(32)", use="plain.addresses = L.x, L.x"), "in this layer's header"),
    ("flow.perm = Kept.count", "expected a Layout class"),
    ("flow.perm = Kept\nflow.temp = Kept", "Kept is in this layer's perm already"),
    ("flow.perm = Kept\nflow.each_end = Kept", "Kept is in this layer's perm already"),
    ("flow.perm = More", "More is in this layer's header"),
    ("plain.perm = Kept", "keeps state, but is not always in a flow"),
    ("plain.psm.t = a >> b", "keeps state, but is not always in a flow"),
    (INSTANCES + "plain.each_end = Kept", "only a flow has each_end"),
    (INSTANCES + "plain.requires = plain.to_server", "only a flow has 'to_server'"),
    ("plain.requires = plain.to_server", "needs the flow of 'plain'"),
    ("plain.requires = More.code == 1", "neither in 'plain' nor in a layer below it"),
    ("plain.requires = Bit(1)", "in no Layout class"),
    ("plain.requires = peek() == 1", "peek() belongs in a header"),
    ("plain.requires = plain.has(More)", "the header of 'plain' has no More"),
    ("plain.requires = Connectionless().payload.size == 1", "'payload' is not known here"),
    ("flow.requires = plain.payload.size == 1", "known only in 'plain' itself"),
    (IN_STREAM + "up.length = up.available", "depends on how it was cut"),
    ("plain.selector = H.kind", "a list of values, even of one"),
    ("flow.selector = [H.kind]", "a connection's selector is"),
    ("flow.selector = [H.kind], [H.name]", "numbers and bytes in the same places"),
    ("flow.selector = [Ends() for _ in range(17)]", "at most 16 selectors"),
    ("flow.selector = Within([H.kind])", "Within() needs a flow below"),
    ("flow.selector = Receiver([Kept.count])", "neither in 'flow' nor"),
    ("x = Receiver([H.kind], prefix=H.flag)", "the last part must be bytes"),
    ("flow.prep = Receiver([H.kind]).names_sender([H.size])", "exactly one layer"),
    ("flow.perm = Kept\nflow.opens = Kept.count == 0", "before the selector has found the flow"),
    ("plain.perm = Kept\nplain.selector = [Kept.count]", "before the selector has found the inst"),
    (INSTANCES + "plain.perm = Kept\nflow.opens = Kept.count == 0", "copy it to its temp"),
    (
        "st.up = up = Connectionless() #!\nst += flow >> up\n"
        "up.perm = type(H)('L', (Layout,), {f'f{n}': Bit(8) for n in range(65)})",
        "logs more than 64 fields",
    ),
    (
        "L = type(H)('L', (Layout,), {f'f{n}': Text(1) for n in range(22)}) #!\n"
        "plain.header = L\nflow.event.e = Callback(L)",
        "more than 512 bytes",
    ),
]
SEQUENCES = [
    ("x = Sequence(data=H.kind)", "expected bytes"),
    ("x = Sequence(data=H.name, meta=1, bits=64)", "wrap at 8 to 32 bits"),
    ("x = Sequence(data=H.name, meta=1, zero_based=True, messages=True)", "not zero_based"),
    ("x = Sequence(data=H.name, ack=1)", "need a meta"),
    ("x = Sequence(data=H.name, meta=1, zero_based=True, starts=H.flag)", "takes no `starts`"),
    ("x = Sequence(data=H.name, meta=1, window=H.size)", "window is a pair"),
    ("flow.seq = Sequence(data=H.name, meta=1, window=(Kept.count, 9))", "neither in 'flow'"),
    ("flow.seq = flow.payload", "expected a Sequence"),
    ("flow.prep = Assemble()", "needs the layer to have a seq"),
    ("flow.prep = Assemble", "write Assemble(...)"),
    ("flow.event.e = If(flow.rexmit) >> Callback()", "'rexmit' needs 'flow' to have a seq"),
    (
        "flow.prep = Assemble()\nflow.seq = Sequence(data=H.name, meta=1, messages=True)",
        "one by one",
    ),
    (INSTANCES + "plain.seq = Sequence(data=H.name, meta=1)", "zero_based, or has no meta"),
    (SEQUENCE + ABOVE + "up.seq = Sequence(data=up.payload)", "have a sequence already"),
]
ACTIONS = [
    ("x = Assign(1, 2)", "needs a field"),
    ("x = Assign(Kept.count, H.name)", "expected a number"),
    ("flow.prep = Assign(More.code, 1)", "not in this layer's temp"),
    ("flow.prep = More", "a layout belongs in a header"),
    ("flow.prep = Callback()", "belongs in an event"),
    ("flow.event.e = Callback() + Callback()", "has a Callback() already"),
    ("flow.event.e = Callback(); flow.event.e = Callback()", "already has the event 'e'"),
    ("flow.event.e = If(H.flag)", "an If() needs '>>'"),
    ("flow.event.e = Pred(H.flag) >> Callback()", "write If("),
    ("flow.event.e = Callback(Kept)", "Kept.count is neither in 'flow'"),
    ("x = flow.event.later", "so far, the layer has no event 'later'"),
    ("x = Callback(H.kind)", "name=value"),
    (layout("kind = Bit(8)", use="x = Callback(H, L)"), "two fields are called 'kind'"),
    ("x = Callback(**{f'f{n}': n for n in range(65)})", "at most 64 fields"),
    ("x = peer(1)", "peer() takes a field"),
    ("flow.perm = Kept\nflow.event.e = Callback(x=peer(Kept.count))", "which Kept.count is not"),
    ("x = PSMState('half closed')", "cannot name a state"),
    ("x = PSMState(1)", "cannot name a state"),
    ("flow.psm.t = a >> b + Pred(H.flag)", "put the states in parentheses"),
    ("flow.psm.t = a | b >> b", "put the states in parentheses"),
    ("flow.psm.t = a >> 'b'", "write a transition as"),
    ("flow.psm.t = (a >> b) + H.flag", "expected a layout or an action"),
    ("flow.psm.t = a", "expected a transition"),
    ("flow.psm.t = b >> b", "exactly one state with start=True"),
    ("flow.psm.t = a >> b\nflow.psm.u = b >> PSMState('b')", "two states are called 'b'"),
    ("for n in range(255): setattr(flow.psm, f't{n}', a >> PSMState(f's{n}'))", "at most 255"),
    ("flow.event.e = If(flow.at(b)) >> Callback()", "no transition of 'flow' has the state 'b'"),
]
STACKS = [
    ("st.other = Connectionless", "call it"),
    ("st.plain = Connectionless()", "already has a layer 'plain'"),
    ("st.other = plain", "this layer is 'plain' already"),
    ("st.other = Connectionless()", "no edge leads from a builtin layer to 'other'"),
    ("st.other = Layer(); st += flow >> st.other", "Connectionless() or ConnectionOriented()"),
    ("for n in range(200): setattr(st, f'l{n}', Connectionless())", "at most 200 layers"),
    ("st += st.plian >> flow", "no layer 'plian'; did you mean 'plain'?"),
    ("st += plain", "add an edge to a stack"),
    ("st += plain >> flow + Pred(H.flag)", "put the layers in parentheses"),
    ("st += (plain >> flow) + H.flag", "only a Pred(...)"),
    ("st += builtin.udp >> plain >> flow", "an edge joins two layers"),
    ("st += plain >> H", "leads to a layer"),
    ("st += plain >> Connectionless()", "not in the stack"),
    ("st += builtin.ppp >> plain", "cannot start at builtin.ppp"),
    ("st += plain >> builtin.udp", "cannot end in builtin.udp"),
    ("st += builtin.udp >> builtin.ip", "put a layer between"),
    ("st += builtin.tcp >> plain", "write builtin.tcp.stream"),
    ("st += plain.stream >> flow", "'plain' has no stream"),
    (
        "flow.perm = Kept; st += flow >> builtin.ip\n"
        "st += (builtin.ip >> plain) + Pred(Kept.count == 1)",
        "Kept.count is neither in 'builtin.ip'",
    ),
    ("st += (builtin.ip >> plain) + Pred(H.flag)", "H.flag is neither in 'builtin.ip'"),
    (SEQUENCE + "flow.prep = Assemble(); st += flow.stream >> plain", "leave out '.stream'"),
    (
        SEQUENCE + "st.up = Connectionless()\nst += (flow.stream >> st.up) + Pred(More.code == 1)",
        "a stream has many",
    ),
    (
        SEQUENCE + "st.up = Connectionless(); st += flow.stream >> st.up\nst.up.requires = H.flag",
        "H.flag belongs to one packet",
    ),
    ("st = Stack()", "the stack has no layers"),
    ("other = Stack()", "a file makes one Stack()"),
    (
        "from weir_layers.protocols.sctp import add_sctp\nadd_sctp(st)\nadd_sctp(st)",
        "already has a layer 'sctp' (in weir_layers/protocols/sctp.py:",
    ),
    ("from weir_layers.protocols.sctp import add_sctp\nadd_sctp(None)", "'NoneType'"),
]
MISTAKES = PYTHON + VALUES + LAYOUTS + LAYERS + SEQUENCES + ACTIONS + STACKS


@pytest.fixture
def complaint(tmp_path, monkeypatch, capsys):
    """What building this text as mine.py prints."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CXX", "no C++ may be compiled")

    def build(text):
        (tmp_path / "mine.py").write_bytes(text if isinstance(text, bytes) else text.encode())
        assert main(["build", "mine.py"]) == 1
        printed = capsys.readouterr()
        assert (printed.out, printed.err.count("\n")) == ("", 1)
        return printed.err

    return build


@pytest.mark.parametrize(
    ("text", "words"), MISTAKES, ids=[re.sub(r"\W+", "-", words) for _, words in MISTAKES]
)
def test_a_mistake_is_reported_at_its_line(complaint, text, words):
    line = (START + text).partition("#!")[0].count("\n") + 1

    said = complaint(START + text + "\n")

    assert said.startswith(f"mine.py:{line}: ")
    assert words in said


def test_a_file_without_a_stack(complaint):
    assert complaint("") == "mine.py:1: the file makes no Stack()\n"


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_a_file_in_another_encoding(complaint, encoding):
    assert re.match(r"mine.py:1: .*utf-8", complaint("name = 'é'\n".encode(encoding)), re.I)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("unparsed", "x = = 1", "invalid syntax"),
        ("unknown", "x = y", "name 'y' is not defined"),
        ("wide", "x = Bit(99)", "Bit() takes"),
        ("late", "def finish(layer): layer.prep = Callback()", "belongs in an event"),
    ],
)
def test_a_mistake_in_a_neighbour_is_reported_there(complaint, tmp_path, name, text, words):
    (tmp_path / f"{name}.py").write_text(f"from weir_layers import *\n{text}\n")

    said = complaint(f"{START}import {name}\n{name}.finish(flow)\n")

    assert re.match(rf"(\S*/)?{name}.py:2: ", said)
    assert words in said


def test_a_machine_may_have_all_the_states_that_the_limit_allows(tmp_path):
    chain = """
        states = [a, *(PSMState(f"s{n}") for n in range(254))]
        for n in range(254):
            setattr(flow.psm, f"t{n}", (states[n] >> states[n + 1]) + Pred(More.code == n))
    """
    (tmp_path / "long.py").write_text(START + textwrap.dedent(chain))

    assert main(["check", str(tmp_path / "long.py")]) == 0
