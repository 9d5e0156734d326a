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
    peer,
)

from .tls import tls_hello

VERSION_1, VERSION_2, NEGOTIATION = 1, 0x6B3343CF, 0
INITIAL, ZERO_RTT, HANDSHAKE, RETRY = range(4)
PADDING, PING, ACK, ACK_WITH_ECN, CRYPTO, CLOSE = 0, 1, 2, 3, 6, 0x1C
MIN_FIRST_ID, MAX_ID = 8, 20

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
    _dcid = Octets(MAX_ID)
    _number = Bit(32)  # of its last Initial


class Opened(Layout):
    plain = Rest()  # four bytes of packet number, and the frames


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
    st += (st.quic >> st.quic_frame) + Pred(Opened.plain.size != 0)
    st += st.quic_frame.stream >> st.tls
    return st.quic


def _packet() -> Layer:
    layer = ConnectionOriented()
    layer.doc = "The packets of a QUIC connection."
    kind = (First.type + Choose(Long.version == VERSION_2, 3, 0)) % 4
    is_short, is_known = ~First.is_long, Long.version.among(VERSION_1, VERSION_2)
    is_initial, is_open = is_known & (kind == INITIAL), Opened.plain.size != 0
    stated = layer.header_size + Protected.length
    sealed = layer.offered[:stated], layer.header_size, Long.version
    layer.header = (
        First
        + (If(First.is_long) >> Long)
        + (If(is_initial) >> Token)
        + (If(is_known & (kind != RETRY)) >> Protected)
        # Only a client's first Initial packets decrypt with keys derived from their own DCID.
        + (If(is_initial) >> Assign(Opened.plain, open_initial(*sealed, Long.dcid, True, 0)))
    )
    layer.requires = ~is_known | ((Long.dcid.size <= MAX_ID) & (Long.scid.size <= MAX_ID))
    # A datagram holds several packets, if all but the last state their length.
    layer.length = Choose(layer.has(Protected), stated, layer.available)
    layer.repeats = True

    # A short header does not say how long its ID is.
    dcid = Choose(is_short, layer.payload[:MAX_ID], Long.dcid)
    receiver = [packet.destination, packet.destination_port]
    by_id = Receiver([*receiver, dcid], when=dcid.size != 0, prefix=is_short)
    layer.selector = [by_id, Ends(finds=~is_open | (dcid.size < MIN_FIRST_ID))]
    layer.opens = is_known | First.fixed
    layer.app_proto = "quic"
    layer.perm, layer.each_end, layer.temp = Connection, Endpoint, Opened

    keep_keys = Assign(Connection._keying_id, Long.dcid) + (
        If(Connection.original_dcid.size == 0) >> Assign(Connection.original_dcid, Long.dcid)
    )
    with_keys = open_initial(*sealed, Connection._keying_id, layer.to_server, Endpoint._number)
    number = Opened.plain[0] << 24 | Opened.plain[1] << 16 | Opened.plain[2] << 8 | Opened.plain[3]
    keep_id = Assign(Connection.version, Long.version) + Assign(Endpoint.scid, Long.scid)
    keep_id += If(Long.scid.size != 0) >> by_id.names_sender(
        [packet.source, packet.source_port, Long.scid]
    )
    # Later connection IDs are sent encrypted, but tend to be as long as the first.
    later_id = layer.payload[: peer(Endpoint.scid).size]
    follow_id = Assign(Endpoint._dcid, later_id) + by_id.names_receiver([*receiver, later_id])
    layer.prep = (
        (If(is_open) >> keep_keys >> Elif(is_initial) >> Assign(Opened.plain, with_keys))
        + (If(is_open) >> Assign(Endpoint._number, number))
        + (If(Long.version != NEGOTIATION) >> keep_id)
        + (If(is_short & First.fixed & (later_id != Endpoint._dcid)) >> follow_id)
    )
    layer.passes = Opened.plain[4:]

    initial, handshake = PSMState("initial", start=True), PSMState("handshake", opening=True)
    established = PSMState("established")
    layer.psm.handshake = (initial >> handshake) + Pred(is_known & (kind == HANDSHAKE))
    layer.psm.established = ((initial | handshake) >> established) + Pred(is_short & First.fixed)

    layer.event.long_header = If(First.is_long) >> Callback(Long, type=kind)
    layer.event.unreadable = If(is_initial & ~is_open) >> Callback(Long)
    return layer


def _frame() -> Layer:
    layer = Connectionless()
    layer.doc = "The frames in QUIC's Initial packets."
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
