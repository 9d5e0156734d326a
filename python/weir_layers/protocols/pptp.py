"""PPTP's control connection (RFC 2637). It reads a TCP stream."""

from weir_layers import (
    ANY_STATE,
    Assign,
    Bit,
    Callback,
    Connectionless,
    Elif,
    If,
    Layer,
    Layout,
    Octets,
    Pred,
    PSMState,
    Text,
)

PORT = 1723
START, START_REPLY, STOP, STOP_REPLY, ECHO, ECHO_REPLY, CALL_OUT, CALL_OUT_REPLY = range(1, 9)
CALL_IN, CALL_IN_REPLY, CONNECTED, CLEAR, DISCONNECT, WAN_ERROR, LINK_INFO = range(9, 16)
SUCCESS = 1


class Pptp(Layout):
    length = Bit(16)
    _control = Bit(16, const=1)
    _cookie = Bit(32, const=0x1A2B3C4D)
    type = Bit(16)
    _reserved = Bit(16)


class Start(Layout):
    version = Bit(16)
    result = Bit(8)
    error = Bit(8)
    framing = Bit(32)
    bearer = Bit(32)
    channels = Bit(16)
    firmware = Bit(16)
    host = Text(64, padded=True)
    vendor = Text(64, padded=True)


class Call(Layout):
    call_id = Bit(16)


class OutgoingCall(Layout):
    serial = Bit(16)
    least_rate = Bit(32)
    most_rate = Bit(32)
    _details = Octets(16)
    phone = Text(64, padded=True)


class CallReply(Layout):
    peer_call_id = Bit(16)
    result = Bit(8)
    error = Bit(8)


class Disconnect(Layout):
    result = Bit(8)
    error = Bit(8)
    cause = Bit(16)


class Peer(Layout):
    host = Text(64)
    vendor = Text(64)
    call_id = Bit(16)  # of its last call: GRE packets to this end carry it


def pptp() -> Layer:
    layer = Connectionless()
    layer.doc = "The control connection of PPTP."
    is_start = Pptp.type.among(START, START_REPLY)
    is_reply = Pptp.type.among(CALL_OUT_REPLY, CALL_IN_REPLY)
    is_call, is_disconnect = Pptp.type.among(CALL_OUT, CALL_IN), Pptp.type == DISCONNECT
    layer.header = (
        Pptp
        + (If(is_start) >> Start >> Elif(is_call | is_reply | is_disconnect) >> Call)
        + (If(Pptp.type == CALL_OUT) >> OutgoingCall)
        + (If(is_reply) >> CallReply >> Elif(is_disconnect) >> Disconnect)
    )
    layer.length = Pptp.length
    layer.app_proto = "pptp"
    layer.each_end = Peer
    layer.prep = (
        If(is_start)
        >> Assign(Peer.host, Start.host) + Assign(Peer.vendor, Start.vendor)
        >> Elif(is_call | is_reply)
        >> Assign(Peer.call_id, Call.call_id)
    )

    idle, starting = PSMState("idle", start=True), PSMState("starting")
    ready, in_call = PSMState("ready"), PSMState("in_call")
    layer.psm.start = (idle >> starting) + Pred(Pptp.type == START)
    layer.psm.ready = (ANY_STATE >> ready) + Pred(
        ((Pptp.type == START_REPLY) & (Start.result == SUCCESS)) | is_disconnect
    )
    layer.psm.call = (ANY_STATE >> in_call) + Pred(is_reply & (CallReply.result == SUCCESS))
    layer.psm.stop = (ANY_STATE >> idle) + Pred(Pptp.type.among(STOP, STOP_REPLY))

    layer.event.message = Callback(Pptp)
    layer.event.start = If(is_start) >> Callback(Start)
    layer.event.call = If(is_call) >> Callback(Call, OutgoingCall)
    layer.event.call_reply = If(is_reply) >> Callback(Call, CallReply)
    layer.event.disconnect = If(is_disconnect) >> Callback(Call, Disconnect)
    return layer
