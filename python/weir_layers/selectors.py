"""How a packet finds its connection."""

from __future__ import annotations

from dataclasses import dataclass

from .errors import DescriptionError, here
from .steps import Step, Steps
from .values import Kind, Operand, Value, condition, packet, value


def parts_of(parts: object) -> tuple[Value, ...]:
    if not isinstance(parts, list | tuple):
        raise DescriptionError("a selector is a list of values, even of one")
    return tuple(map(value, parts))


def _require_alike(these: tuple[Value, ...], those: tuple[Value, ...]) -> None:
    def shape(parts: tuple[Value, ...]) -> list[bool]:
        return [part.kind is Kind.BYTES for part in parts]

    if shape(these) != shape(those):
        raise DescriptionError("the two lists must have numbers and bytes in the same places")


class Selector:
    def __init__(self, parts: list[Operand], when: Operand) -> None:
        self.parts = parts_of(parts)
        self.when = condition(when)
        self.place = here()


class Ends(Selector):
    """What names the sender and the receiver. A reply has the two the other way round.

    Unless `finds` holds, a packet is not looked up by these names, but its flow still takes them.
    """

    def __init__(
        self,
        sender: list[Operand] | None = None,
        receiver: list[Operand] | None = None,
        *,
        when: Operand = True,
        finds: Operand = True,
    ) -> None:
        usual = [packet.source, packet.source_port], [packet.destination, packet.destination_port]
        super().__init__([*usual[0]] if sender is None else sender, when)
        self.receiver = parts_of(usual[1] if receiver is None else receiver)
        _require_alike(self.parts, self.receiver)
        self.finds = condition(finds)
        given = [*map(id, self.parts + self.receiver)]
        self.is_route = when is True and finds is True and given == [*map(id, usual[0] + usual[1])]


class Receiver(Selector):
    """What names the receiver alone, as a connection ID or a tag does.

    While `prefix` holds, the last part is bytes that only start with the name.
    """

    def __init__(
        self, parts: list[Operand], *, when: Operand = True, prefix: Operand = False
    ) -> None:
        super().__init__(parts, when)
        self.prefix = condition(prefix)
        self.ends_in_bytes = bool(self.parts) and self.parts[-1].kind is Kind.BYTES
        if prefix is not False and not self.ends_in_bytes:
            raise DescriptionError("with a prefix, the last part must be bytes")

    def names_sender(self, parts: list[Operand]) -> Steps:
        """An action: packets with these values go to the end that sent this one."""
        return self._naming(parts, to_sender=True)

    def names_receiver(self, parts: list[Operand]) -> Steps:
        """An action: packets with these values go where this one goes."""
        return self._naming(parts, to_sender=False)

    def _naming(self, parts: list[Operand], *, to_sender: bool) -> Steps:
        naming = Naming(self, parts_of(parts), to_sender)
        _require_alike(self.parts, naming.parts)
        return Steps(naming)


class Within(Selector):
    """One of several flows inside the flow below, with the same client and server."""

    def __init__(self, parts: list[Operand]) -> None:
        super().__init__(parts, True)


@dataclass(eq=False)
class Naming(Step):
    selector: Receiver
    parts: tuple[Value, ...]
    to_sender: bool
