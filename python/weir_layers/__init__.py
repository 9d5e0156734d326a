"""Describes protocol stacks for Weir, after the Rubik language. See docs/layers.md."""

from .actions import Assemble, Assign, Callback, peer
from .errors import DescriptionError
from .layer import Connectionless, ConnectionOriented, Layer
from .layouts import Address, AnyUntil, Bit, Layout, Octets, Rest, Text, VarInt
from .machine import ANY_STATE, Pred, PSMState
from .selectors import Ends, Receiver, Within
from .sequence import Sequence
from .stack import Stack
from .steps import Elif, Else, If
from .tree import builtin
from .values import Choose, Native, Value, distance, packet, peek

__all__ = [
    "ANY_STATE",
    "Address",
    "AnyUntil",
    "Assemble",
    "Assign",
    "Bit",
    "Callback",
    "Choose",
    "ConnectionOriented",
    "Connectionless",
    "DescriptionError",
    "Elif",
    "Else",
    "Ends",
    "If",
    "Layer",
    "Layout",
    "Native",
    "Octets",
    "PSMState",
    "Pred",
    "Receiver",
    "Rest",
    "Sequence",
    "Stack",
    "Text",
    "Value",
    "VarInt",
    "Within",
    "builtin",
    "distance",
    "packet",
    "peek",
    "peer",
]
