"""TCP (RFC 9293), for an observer that may miss any packet."""

from weir_layers import (
    ANY_STATE,
    AnyUntil,
    Assign,
    Bit,
    Choose,
    ConnectionOriented,
    Elif,
    Else,
    If,
    Layer,
    Layout,
    Octets,
    Pred,
    PSMState,
    Sequence,
    distance,
    peek,
    peer,
)

MAX_WINDOW = 2**30
#: How far from its connection's numbers a straggler may lie.
SLACK = 2**20


class Tcp(Layout):
    source = Bit(16)
    destination = Bit(16)
    seq = Bit(32)
    ack_number = Bit(32)
    words = Bit(4)
    other_flags = Bit(7)
    ack = Bit(1)
    psh = Bit(1)
    rst = Bit(1)
    syn = Bit(1)
    fin = Bit(1)
    window = Bit(16)
    checksum = Bit(16)
    urgent = Bit(16)


class NoOperation(Layout):
    kind = Bit(8, const=1)


class MaxSegment(Layout):
    kind = Bit(8, const=2)
    length = Bit(8, const=4)
    value = Bit(16)


class OtherOption(Layout):
    kind = Bit(8)
    length = Bit(8)
    value = Octets(length - 2)


class UnreadOptions(Layout):
    options = Octets(Tcp.words * 4 - 20)


class End(Layout):
    mss = Bit(16)
    _synchronised = Bit(1)
    _finished = Bit(1)
    _first = Bit(32)  # the sequence number of its SYN
    # The sequence number of another SYN, which counts as a new connection only once answered.
    _reuse_candidate = Bit(32)


def tcp() -> Layer:
    layer = ConnectionOriented()
    layer.doc = "A TCP connection."
    options = [NoOperation, MaxSegment, OtherOption]
    layer.header = Tcp + (
        If(Tcp.syn)
        >> AnyUntil(options, peek() == 0, within=Tcp.words * 4 - 20)
        >> Else()
        >> UnreadOptions
    )
    layer.ports = (Tcp.source, Tcp.destination)

    listen = PSMState("listen", start=True)
    syn_sent = PSMState("syn_sent", opening=True)
    syn_received = PSMState("syn_received", opening=True)
    established, half_closed = PSMState("established"), PSMState("half_closed")
    closed, reset = PSMState("closed", accept=True), PSMState("reset", accept=True)

    layer.each_end = End
    request, answer = Tcp.syn & ~Tcp.ack, Tcp.syn & Tcp.ack
    is_over = layer.at(closed) | layer.at(reset)
    is_far = layer.is_anchored & (distance(Tcp.seq, layer.expected) > SLACK)
    is_other_connection = Tcp.syn & Choose(End._synchronised, Tcp.seq != End._first, is_far)
    layer.restarts = (
        (request & (layer.at(closed) | (is_other_connection & (is_over | layer.at(syn_sent)))))
        | (
            answer
            & is_other_connection
            & (distance(Tcp.ack_number, peer(End._reuse_candidate)) == 1)
        )
        | (is_over & ~Tcp.rst & is_far & (layer.payload.size != 0))
    )
    is_reuse_candidate = is_other_connection & ~layer.at(syn_received)
    layer.prep = (
        If(is_reuse_candidate)
        >> Assign(End._reuse_candidate, Tcp.seq)
        >> Elif(Tcp.syn)
        >> Assign(End._first, Tcp.seq)
        + Assign(End._synchronised, True)
        + Assign(End.mss, MaxSegment.value)
    )
    layer.seq = Sequence(
        meta=Tcp.seq + Tcp.syn,
        data=layer.payload,
        when=~Tcp.rst & (~is_reuse_candidate | (layer.payload.size != 0)),
        starts=Tcp.syn,
        ends=Tcp.fin,
        ack=Tcp.ack_number,
        acks=Tcp.ack,
        window=(layer.expected - MAX_WINDOW, Choose(is_reuse_candidate, 0, 2 * MAX_WINDOW)),
    )

    fin = layer.ordered(Tcp.fin)
    opening = listen | syn_sent | syn_received
    layer.psm.reset = (ANY_STATE >> reset) + Pred(Tcp.rst & ~is_far & ~layer.at(closed))
    layer.psm.syn = ((listen | reset) >> syn_sent) + Pred(request)
    layer.psm.syn_ack = ((listen | syn_sent) >> syn_received) + Pred(answer)
    layer.psm.first_fin = (
        ((opening | established) >> half_closed) + Pred(fin) + Assign(End._finished, True)
    )
    layer.psm.second_fin = (half_closed >> closed) + Pred(fin & peer(End._finished))
    layer.psm.open = (opening >> established) + Pred(~Tcp.syn)
    return layer
