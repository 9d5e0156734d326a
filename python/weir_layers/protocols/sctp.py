"""SCTP (RFC 9260). An association is a flow, found by its tags on any of its addresses, and each of
its streams is a flow within that."""

from weir_layers import (
    ANY_STATE,
    Address,
    Assemble,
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
    Pred,
    PSMState,
    Receiver,
    Sequence,
    Stack,
    Within,
    distance,
    packet,
    peer,
)

from .ipv4 import SCTP

DATA, INIT, INIT_ACK, SACK, HEARTBEAT, HEARTBEAT_ACK, ABORT, SHUTDOWN = range(8)
COOKIE_ECHO, COOKIE_ACK, SHUTDOWN_COMPLETE = 10, 11, 14
IPV4_ADDRESS, IPV6_ADDRESS = 5, 6


class Common(Layout):
    source = Bit(16)
    destination = Bit(16)
    tag = Bit(32)
    checksum = Bit(32)


class Chunk(Layout):
    type = Bit(8)
    _flags = Bit(5)
    _unordered = Bit(1)
    _begins = Bit(1)
    _ends = Bit(1)
    length = Bit(16)


class Tsn(Layout):
    tsn = Bit(32)


class Init(Layout):
    tag = Bit(32)
    window = Bit(32)
    streams_out = Bit(16)
    streams_in = Bit(16)


class Parameter(Layout):
    type = Bit(16)
    length = Bit(16)


class OverIpv4(Layout):
    address = Address(32)


class OverIpv6(Layout):
    address = Address(128)


class Data(Layout):
    _type = Bit(13)
    unordered = Bit(1)
    _begins = Bit(1)
    _ends = Bit(1)
    _length = Bit(16)
    _tsn = Bit(32)
    stream = Bit(16)
    ssn = Bit(16)
    ppid = Bit(32)


class Endpoint(Layout):
    tag = Bit(32)  # that its packets carry
    _agrees = Bit(1)  # its last packet had that tag


class Offer(Layout):
    _tag = Bit(32)
    _tsn = Bit(32)


class Stream(Layout):
    id = Bit(16)


class Sender(Layout):
    messages = Bit(64)
    _last_tsn = Bit(32)
    _in_message = Bit(1)


def add_sctp(st: Stack) -> Layer:
    """Adds the layers sctp, sctp_chunk, sctp_parameter and sctp_stream, and returns the first."""
    by_tag = Receiver([Common.source, Common.destination, Common.tag], when=Common.tag != 0)
    st.sctp, st.sctp_chunk = _association(by_tag), _chunk(by_tag)
    st.sctp_parameter, st.sctp_stream = _parameter(), _stream()
    st += (st.sctp >> st.sctp_chunk) + Pred(Endpoint._agrees)
    st += (st.sctp_chunk >> st.sctp_parameter) + Pred(Chunk.type.among(INIT, INIT_ACK))
    st += st.sctp_chunk.stream >> st.sctp_stream
    return st.sctp


def _association(by_tag: Receiver) -> Layer:
    layer = ConnectionOriented()
    layer.doc = "An SCTP association."
    layer.header = Common
    layer.ports = (Common.source, Common.destination)
    layer.protocol = SCTP  # also inside UDP
    layer.requires = layer.payload.size != 0

    # Each INIT begins an association of its own, so a forged one does no harm to another.
    first = layer.payload[0]
    by_init = Receiver([Common.source, Common.destination, layer.payload[4:8]], when=first == INIT)
    layer.selector = [by_tag, by_init, Ends(finds=first != INIT)]

    layer.each_end = Endpoint
    is_reflected = first.among(ABORT, SHUTDOWN_COMPLETE) & (Common.tag == peer(Endpoint.tag))
    agrees = Endpoint.tag.among(0, Common.tag) | is_reflected | (first == INIT)
    layer.restarts = ~agrees & ~peer(Endpoint._agrees)  # its handshake was missed
    layer.prep = Assign(Endpoint._agrees, agrees) + (
        If(Endpoint.tag == 0) >> Assign(Endpoint.tag, Common.tag)
    )
    layer.event.wrong_tag = If(~Endpoint._agrees) >> Callback(tag=Common.tag)
    return layer


def _chunk(by_tag: Receiver) -> Layer:
    layer = Connectionless()
    layer.doc = "The chunks of an SCTP packet."
    is_init, acks = Chunk.type.among(INIT, INIT_ACK), Chunk.type.among(SACK, SHUTDOWN)
    layer.header = (
        Chunk + (If(is_init) >> Init) + (If(is_init | acks | (Chunk.type == DATA)) >> Tsn)
    )
    layer.length, layer.align, layer.repeats = Chunk.length, 4, True

    unknown = PSMState("unknown", start=True)
    cookie_wait = PSMState("cookie_wait", opening=True)
    established, shutting_down = PSMState("established"), PSMState("shutting_down")
    closed = PSMState("closed", accept=True)
    opening, is_opening = unknown | cookie_wait, layer.at(unknown) | layer.at(cookie_wait)
    layer.psm.init = (unknown >> cookie_wait) + Pred(is_init)
    layer.psm.open = (opening >> established) + Pred(Chunk.type.among(COOKIE_ACK, DATA, SACK))
    layer.psm.shutdown = ((opening | established) >> shutting_down) + Pred(Chunk.type == SHUTDOWN)
    layer.psm.close = (ANY_STATE >> closed) + Pred(Chunk.type.among(ABORT, SHUTDOWN_COMPLETE))

    # A server answers each copy of an INIT with a different tag and TSN. The tag in the client's
    # next packet shows which answer it accepted.
    layer.each_end = Offer
    layer.prep = If(is_init & is_opening) >> (
        by_tag.names_sender([Common.destination, Common.source, Init.tag])
        + Assign(Offer._tag, Init.tag)
        + Assign(Offer._tsn, Tsn.tsn)
    )
    is_taken = (Chunk.type == COOKIE_ACK) & (Offer._tag == peer(Endpoint.tag)) & (Offer._tag != 0)
    layer.seq = Sequence(
        meta=Choose(is_taken, Offer._tsn, Tsn.tsn),
        data=Choose(Chunk.type == DATA, layer.unit, b""),
        messages=True,
        starts=is_opening & ((Chunk.type == INIT) | is_taken),
        ack=Tsn.tsn + 1,
        acks=acks,
    )

    layer.event.chunk = Callback(Chunk, Tsn, source=packet.source, destination=packet.destination)
    layer.event.init = If(is_init) >> Callback(Init, Tsn)
    return layer


def _parameter() -> Layer:
    layer = Connectionless()
    layer.doc = "The parameters with which an SCTP association starts."
    is_ipv4, is_ipv6 = Parameter.type == IPV4_ADDRESS, Parameter.type == IPV6_ADDRESS
    layer.header = Parameter + (If(is_ipv4) >> OverIpv4 >> Elif(is_ipv6) >> OverIpv6)
    layer.length, layer.align, layer.repeats = Parameter.length, 4, True
    address = Choose(is_ipv4, OverIpv4.address, OverIpv6.address)
    layer.event.address = If(is_ipv4 | is_ipv6) >> Callback(address=address)
    return layer


def _stream() -> Layer:
    """It gets each DATA chunk once, in order. The fragments of a message follow each other."""
    layer = ConnectionOriented()
    layer.doc = "One stream of an SCTP association, and its messages."
    layer.header = Data
    layer.selector = Within([Data.stream])
    layer.app_proto = "sctp_stream"
    layer.perm, layer.each_end = Stream, Sender
    continues = Sender._in_message & (distance(Data._tsn, Sender._last_tsn) == 1)
    layer.prep = (
        Assign(Stream.id, Data.stream)
        + Assign(Sender._in_message, Data._begins | continues)
        + Assign(Sender._last_tsn, Data._tsn)
    )
    layer.seq = Sequence(data=layer.payload, starts=Data._begins)
    layer.event.message = If(Data._ends & (Data._begins | Sender._in_message)) >> (
        Assemble()
        + Assign(Sender.messages, Sender.messages + 1)
        + Assign(Sender._in_message, False)
        + Callback(Data, length=layer.sdu.size, data=layer.sdu)
    )
    return layer
