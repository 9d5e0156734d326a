"""Descriptions whose values are easy to compile wrongly, and protocols that repeat."""

from weir_layers import (
    ANY_STATE,
    Assemble,
    Assign,
    Bit,
    Callback,
    Choose,
    Connectionless,
    ConnectionOriented,
    Ends,
    If,
    Layout,
    Pred,
    PSMState,
    Receiver,
    Sequence,
    Stack,
    Text,
    builtin,
    packet,
)

st = Stack()


class Word(Layout):
    size = Bit(8)
    text = Text(size)


class Kept(Layout):
    last = Text(16)


class Passing(Layout):
    before = Text(16)
    short = Text(2)


st.word = Connectionless()
st.word.header, st.word.perm, st.word.temp = Word, Kept, Passing
st.word.prep = (
    Assign(Passing.before, Kept.last)
    + Assign(Kept.last, Word.text)
    + Assign(Passing.short, Word.text)
)
st.word.event.seen = Callback(
    before=Passing.before,
    short=Passing.short,
    start=Choose(Word.size > 0, Word.text, b"none").as_text()[:3].as_text(),
)
st += (builtin.tcp.stream >> st.word) + Pred(packet.has_port(7001))


class Numbered(Layout):
    seq = Bit(16)


class Unread(Layout):
    flag = Bit(1)


st.named = ConnectionOriented()
st.named.header, st.named.temp = Numbered, Unread
st.named.selector = [Ends(), Receiver([Numbered.seq], when=False)]
st.named.prep = Assign(Unread.flag, st.named.to_server & (Numbered.seq != 0))
st.named.seq = Sequence(data=st.named.payload, meta=Numbered.seq, bits=16)
st.named.event.seen = Callback(expected=st.named.expected)
st += (builtin.udp >> st.named) + Pred(packet.has_port(7002))


class Unit(Layout):
    kind = Bit(8)
    length = Bit(8)


class Shim(Layout):
    tenant = Bit(8)


st.unit, st.shim, st.leaf = Connectionless(), Connectionless(), Connectionless()
st.unit.header, st.unit.length, st.unit.repeats = Unit, Unit.length, True
st.shim.header = Shim
st.leaf.event.seen = Callback(tenant=Shim.tenant)
st += (builtin.udp >> st.unit) + Pred(packet.has_port(7003))
st += (st.unit >> st.shim) + Pred(Unit.kind == 1)
st += st.unit >> st.leaf
st += st.shim >> st.leaf


class Piece(Layout):
    length = Bit(8)
    id = Bit(8)
    more = Bit(1)
    offset = Bit(7)


def pieces() -> Connectionless:
    layer = Connectionless()
    layer.header, layer.length, layer.repeats = Piece, Piece.length, True
    layer.selector = [Piece.id]
    layer.seq = Sequence(data=layer.payload, meta=Piece.offset, zero_based=True)
    idle = PSMState("idle", start=True, accept=True)
    layer.psm.done = (ANY_STATE >> idle) + Pred(layer.ordered(~Piece.more))
    layer.psm.first = idle >> PSMState("waiting")
    layer.event.whole = If(layer.psm.done) >> Assemble()
    return layer


st.piece, st.streamed_piece = pieces(), pieces()
st += (builtin.udp >> st.piece) + Pred(packet.has_port(7004))
st += (builtin.tcp.stream >> st.streamed_piece) + Pred(packet.has_port(7004))
