"""Blocks that are put in order."""

from .errors import DescriptionError, here
from .values import Operand, condition, number, octets


class Sequence:
    """One block of `data` for each packet for which `when` holds.

    `meta` is the block's number. It counts bytes and wraps at `bits`, unless it is `zero_based` or
    counts `messages`. Without it, blocks follow each other as they come.

    A block that `starts` fixes the first number or, without numbers, drops what was not assembled.
    While `acks` holds, `ack` is the next number that the sender awaits from its peer. A block
    outside the `window`, a first number and a size, is refused.
    """

    def __init__(
        self,
        *,
        data: Operand,
        meta: Operand | None = None,
        bits: int = 32,
        zero_based: bool = False,
        messages: bool = False,
        when: Operand = True,
        starts: Operand = False,
        ends: Operand = False,
        ack: Operand | None = None,
        acks: Operand = True,
        window: tuple[Operand, Operand] | None = None,
    ) -> None:
        if not 8 <= bits <= 32:
            raise DescriptionError("numbers wrap at 8 to 32 bits; wider ones must be zero_based")
        if zero_based and messages:
            raise DescriptionError("a sequence of messages is not zero_based; give it `starts`")
        if meta is None and (zero_based or messages or ack is not None or window is not None):
            raise DescriptionError("zero_based, messages, ack and window each need a meta")
        if window is not None and (not isinstance(window, tuple | list) or len(window) != 2):
            raise DescriptionError("a window is a pair: (first number, size)")
        if zero_based and starts is not False:
            raise DescriptionError("a zero_based sequence starts at 0, so it takes no `starts`")
        self.numbering = (
            "none"
            if meta is None
            else "zero_based"
            if zero_based
            else "messages"
            if messages
            else "wrapping"
        )
        self.data = octets(data)
        self.meta = number(0 if meta is None else meta)
        self.bits = bits
        self.when, self.starts, self.ends = condition(when), condition(starts), condition(ends)
        self.ack = number(0 if ack is None else ack)
        self.acks = condition(False if ack is None else acks)
        self.window = window and (number(window[0]), number(window[1]))
        self.place = here()
