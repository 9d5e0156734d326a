"""What IPv4 and IPv6 do alike with fragments."""

from weir_layers import (
    Assemble,
    Callback,
    Connectionless,
    If,
    Pred,
    PSMState,
    Sequence,
    Value,
    packet,
)


def join_fragments(layer: Connectionless, id: Value, eighths: Value, more: Value) -> None:
    whole = ~more & (eighths == 0)
    layer.requires = whole | (eighths * 8 + layer.payload.size <= 0xFFFF)
    # With `whole` in the key, no datagram is taken for a piece of another that has its ID.
    layer.selector = [packet.source, packet.destination, packet.protocol, id, whole]
    layer.seq = Sequence(meta=eighths * 8, data=layer.payload, zero_based=True)

    idle, waiting = PSMState("idle", start=True, accept=True), PSMState("waiting")
    layer.psm.whole = (idle >> idle) + Pred(whole)
    layer.psm.first = idle >> waiting
    layer.psm.last = (waiting >> idle) + Pred(layer.ordered(~more))

    layer.event.fragment = If(~whole) >> Callback(
        source=packet.source, destination=packet.destination, id=id, offset=eighths * 8, more=more
    )
    layer.event.assembled = If(layer.psm.whole | layer.psm.last) >> Assemble()
