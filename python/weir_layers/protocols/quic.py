"""QUIC, versions 1 and 2 (RFC 9000, 9001 and 9369), as far as an observer can read it.

A connection is followed by its IDs. Anyone can derive the keys of its Initial packets, which hold
the start of the TLS handshake. All else is encrypted.
"""

from weir_layers import (
    AnyUntil,
    Assign,
    Bit,
    Callback,
    Choose,
    Connectionless,
    ConnectionOriented,
    Elif,
    Ends,
    If,
    Layer,
    Layout,
    Native,
    Octets,
    Pred,
    PSMState,
    Receiver,
    Rest,
    Sequence,
    Stack,
    Text,
    VarInt,
    packet,
    peek,
)

from .tls import tls_hello

VERSION_1, VERSION_2, NEGOTIATION = 1, 0x6B3343CF, 0
INITIAL, ZERO_RTT, HANDSHAKE, RETRY = range(4)
PADDING, PING, ACK, ACK_WITH_ECN, CRYPTO, CLOSE = 0, 1, 2, 3, 6, 0x1C
MAX_ID = 20

open_initial = Native("weir::quic::open_initial", "quic_initial.hh", bytes, ("crypto",))


class First(Layout):
    is_long = Bit(1)
    fixed = Bit(1)
    type = Bit(2)
    protected = Bit(4)


class Long(Layout):
    version = Bit(32)
    _dcid_size = Bit(8)
    dcid = Octets(_dcid_size)
    _scid_size = Bit(8)
    scid = Octets(_scid_size)


class Token(Layout):
    length = VarInt()
    token = Octets(length)


class Protected(Layout):
    length = VarInt()


class Connection(Layout):
    version = Bit(32)
    original_dcid = Octets(MAX_ID)
    _keying_id = Octets(MAX_ID)


class Endpoint(Layout):
    scid = Octets(MAX_ID)


class Opened(Layout):
    frames = Rest()


class Frame(Layout):
    type = Bit(8)


class Padding(Layout):
    zero = Bit(8)


class Ack(Layout):
    largest = VarInt()
    delay = VarInt()
    ranges = VarInt()
    first_range = VarInt()


class AckRange(Layout):
    gap = VarInt()
    length = VarInt()


class Ecn(Layout):
    ect0 = VarInt()
    ect1 = VarInt()
    congested = VarInt()


class Crypto(Layout):
    offset = VarInt()
    length = VarInt()
    data = Octets(length)


class Close(Layout):
    error = VarInt()
    _frame = VarInt()
    _size = VarInt()
    reason = Text(_size)


class Counted(Layout):
    ranges = Bit(64)


def add_quic(st: Stack) -> Layer:
    """Adds the layers quic, quic_frame and tls, and returns the first."""
    st.quic, st.quic_frame, st.tls = _packet(), _frame(), tls_hello()
    st += (st.quic >> st.quic_frame) + Pred(Opened.frames.size != 0)
    st += st.quic_frame.stream >> st.tls
    return st.quic


def _packet() -> Layer:
    layer = ConnectionOriented()
    kind = (First.type + Choose(Long.version == VERSION_2, 3, 0)) % 4
    is_known = First.is_long & Long.version.among(VERSION_1, VERSION_2)
    is_initial, is_retry = is_known & (kind == INITIAL), is_known & (kind == RETRY)
    layer.header = (
        First
        + (If(First.is_long) >> Long)
        + (If(is_initial) >> Token)
        + (If(is_known & ~is_retry) >> Protected)
    )
    # A datagram holds several packets, if all but the last state their length.
    stated = layer.header_size + Protected.length
    layer.length = Choose(layer.has(Protected), stated, layer.available)
    layer.repeats = True

    # A short header does not say how long its ID is, and later IDs are issued in secret.
    dcid = Choose(First.is_long, Long.dcid, layer.payload[:MAX_ID])
    by_id = Receiver(
        [packet.destination, packet.destination_port, dcid],
        when=dcid.size != 0,
        prefix=~First.is_long,
    )
    may_start = is_initial & (Long.dcid.size >= 8) & (layer.available >= 1200)
    layer.selector = [by_id, Ends(when=~may_start | (Token.length != 0))]
    layer.opens = is_known
    layer.app_proto = "quic"

    layer.perm, layer.each_end, layer.temp = Connection, Endpoint, Opened
    layer.prep = (
        (
            If(is_known)
            >> Assign(Connection.version, Long.version) + Assign(Endpoint.scid, Long.scid)
        )
        + (
            If(First.is_long & (Long.scid.size != 0))
            >> by_id.names_sender([packet.source, packet.source_port, Long.scid])
        )
        + (
            If(is_initial & layer.to_server & (Connection.original_dcid.size == 0))
            >> Assign(Connection.original_dcid, Long.dcid)
            + Assign(Connection._keying_id, Long.dcid)
            >> Elif(is_retry & ~layer.to_server)
            >> Assign(Connection._keying_id, Long.scid)
        )
        + (
            If(is_initial)
            >> Assign(
                Opened.frames,
                open_initial(
                    layer.unit,
                    layer.header_size,
                    Long.version,
                    Connection._keying_id,
                    layer.to_server,
                ),
            )
        )
    )
    layer.passes = Opened.frames

    initial, handshake = PSMState("initial", start=True), PSMState("handshake", opening=True)
    established = PSMState("established")
    layer.psm.handshake = (initial >> handshake) + Pred(is_known & (kind == HANDSHAKE))
    layer.psm.established = (handshake >> established) + Pred(~First.is_long)

    layer.event.long_header = If(First.is_long) >> Callback(Long, type=kind)
    layer.event.unreadable = If(is_initial & (Opened.frames.size == 0)) >> Callback(Long)
    return layer


def _frame() -> Layer:
    layer = Connectionless()
    layer.temp = Counted
    ranges = AnyUntil(
        [AckRange + Assign(Counted.ranges, Counted.ranges + 1)], Counted.ranges == Ack.ranges
    )
    is_padded = (layer.header_size == layer.available) | (peek() != PADDING)
    layer.header = Frame + (
        If(Frame.type == PADDING)
        >> AnyUntil([Padding], is_padded)
        >> Elif(Frame.type.among(ACK, ACK_WITH_ECN))
        >> Ack + ranges + (If(Frame.type == ACK_WITH_ECN) >> Ecn)
        >> Elif(Frame.type == CRYPTO)
        >> Crypto
        >> Elif(Frame.type == CLOSE)
        >> Close
    )
    layer.repeats = True
    layer.requires = Frame.type.among(PADDING, PING, ACK, ACK_WITH_ECN, CRYPTO, CLOSE)
    layer.seq = Sequence(
        meta=Crypto.offset, data=Crypto.data, zero_based=True, when=Frame.type == CRYPTO
    )
    layer.event.close = If(Frame.type == CLOSE) >> Callback(Close)
    return layer
