"""Small protocols on and under the built-in layers, which between them use the whole language."""

from weir_layers import (
    ANY_STATE,
    AnyUntil,
    Assemble,
    Assign,
    Bit,
    Callback,
    Connectionless,
    ConnectionOriented,
    If,
    Layout,
    Octets,
    Pred,
    PSMState,
    Rest,
    Sequence,
    Stack,
    Text,
    VarInt,
    builtin,
    packet,
)

st = Stack()


class Tunnel(Layout):
    magic = Bit(4, const=7)
    tenant = Bit(12)
    length = Bit(16, little=True)


st.tunnel = Connectionless()
st.tunnel.header = Tunnel
st.tunnel.length = Tunnel.length + 4
st.tunnel.event.seen = Callback(tenant=Tunnel.tenant)
st += (builtin.udp >> st.tunnel) + Pred(packet.has_port(7000))
st += st.tunnel >> builtin.ip


class Record(Layout):
    type = Bit(8)
    length = VarInt()


class Tally(Layout):
    records = Bit(32)


st.record = Connectionless()
st.record.header = Record
st.record.length = st.record.header_size + Record.length
st.record.each_end = Tally
st.record.requires = Record.type <= 2
st.record.prep = Assign(Tally.records, Tally.records + 1)
st.record.event.note = If(Record.type == 1) >> Callback(
    text=st.record.payload.as_text(), after_gap=packet.after_gap
)
st += (builtin.tcp.stream >> st.record) + Pred(packet.has_port(7001))
st += (st.record >> builtin.ip) + Pred(Record.type == 2)


class Letter(Layout):
    code = Bit(8)


st.line = Connectionless()
st.line.header = AnyUntil([Letter], Letter.code == ord("\n"))
st.line.event.line = Callback(length=st.line.header_size)
st += (builtin.tcp.stream >> st.line) + Pred(packet.has_port(7002))


class Reliable(Layout):
    sender = Bit(8)
    receiver = Bit(8)
    seq = Bit(16)
    spare = Bit(6)
    first = Bit(1)
    last = Bit(1)


st.reliable = ConnectionOriented()
st.reliable.header = Reliable
st.reliable.selector = ([Reliable.sender], [Reliable.receiver])
st.reliable.from_server = Reliable.sender > 100
st.reliable.opens = Reliable.first
st.reliable.seq = Sequence(
    meta=Reliable.seq,
    bits=16,
    data=st.reliable.payload,
    starts=Reliable.first,
    window=(st.reliable.expected - 1000, 2000),
)
new, live = PSMState("new", start=True), PSMState("live")
st.reliable.psm.close = (ANY_STATE >> PSMState("over", accept=True)) + Pred(
    st.reliable.ordered(Reliable.last)
)
st.reliable.psm.open = new >> live
st.reliable.event.again = If(st.reliable.rexmit) >> Callback(seq=Reliable.seq)
st.reliable.event.stray = If(st.reliable.out_of_window) >> Callback(seq=Reliable.seq)
st.reliable.event.closed = If(st.reliable.psm.close) >> Callback()
st.reliable.event.after = If(st.reliable.event.closed) >> Callback(port=packet.source_port)
st += (builtin.udp >> st.reliable) + Pred(packet.has_port(7003))


class Piece(Layout):
    id = Bit(8)
    more = Bit(1)
    offset = Bit(15)


class Pieces(Layout):
    count = Bit(8)


st.piece = Connectionless()
st.piece.header = Piece
st.piece.selector = [packet.source, Piece.id]
st.piece.perm = Pieces
st.piece.prep = Assign(Pieces.count, Pieces.count + 1)
st.piece.seq = Sequence(meta=Piece.offset, data=st.piece.payload, zero_based=True)
idle = PSMState("idle", start=True, accept=True)
st.piece.psm.whole = (ANY_STATE >> idle) + Pred(st.piece.ordered(~Piece.more))
st.piece.psm.wait = idle >> PSMState("waiting")
st.piece.event.whole = If(st.piece.psm.whole) >> Assemble() + Callback(
    pieces=Pieces.count, size=st.piece.sdu.size
)
st += (builtin.udp >> st.piece) + Pred(packet.has_port(7004))
st += st.piece >> builtin.ip


class Probe(Layout):
    size = Bit(8)


class Name(Layout):
    kind = Bit(8, const=1)
    length = Bit(8)
    name = Text(length)


class Cookie(Layout):
    kind = Bit(8, const=2)
    cookie = Octets(2)


class Trailer(Layout):
    trailer = Rest()


class Known(Layout):
    name = Text(4)


st.probe = ConnectionOriented()
st.probe.header = Probe + AnyUntil([Name, Cookie], within=Probe.size) + Trailer
st.probe.app_proto = "probe"
st.probe.perm = Known
st.probe.prep = If(st.probe.has(Name)) >> Assign(Known.name, Name.name)
st.probe.event.probe = Callback(
    Trailer,
    name=Name.name,
    cookie=Cookie.cookie,
    is_me=Name.name == "me",
    ratio=Probe.size // Trailer.trailer.size,
    source=packet.source,
)
st += (builtin.ip >> st.probe) + Pred(packet.protocol == 253)
