"""What a layer does: in `prep`, in transitions and in events."""

from dataclasses import dataclass

from .errors import DescriptionError, checked_name
from .layouts import Field, LayoutType, fields_of
from .steps import Step, Steps
from .values import Kind, Operand, Value, condition, number, octets, value

MAX_FIELDS = 64


@dataclass(eq=False)
class Assignment(Step):
    target: Value
    source: Value


@dataclass(eq=False)
class Assembly(Step):
    pass


@dataclass(eq=False)
class Raising(Step):
    fields: dict[str, Value]


def Assign(target: Value, source: Operand) -> Steps:
    """Sets a field. A number or bytes that are too long for the field are truncated."""
    if not isinstance(target, Value) or target.op not in ("field", "peer"):
        raise DescriptionError("Assign() needs a field of a layer's temp, perm or each_end")
    convert = {Kind.NUMBER: number, Kind.FLAG: condition, Kind.BYTES: octets}[target.kind]
    if target.kind is Kind.FLAG and isinstance(source, int) and source in (0, 1):
        source = bool(source)
    return Steps(Assignment(target, convert(source)))


def Assemble() -> Steps:
    """Takes what the sequence has in order. That becomes `sdu`, and goes to the next layer."""
    return Steps(Assembly())


def Callback(*layouts: LayoutType, **fields: Operand) -> Steps:
    """Raises the event in the graph, with the fields of these layouts and these further ones."""
    named: dict[str, Value] = {}
    for layout in layouts:
        if not isinstance(layout, LayoutType):
            raise DescriptionError("give each value of a Callback() a name: name=value")
        own = {field.name: field for field in fields_of(layout) if field.is_logged}
        if twice := sorted(own.keys() & named.keys() - fields.keys()):
            raise DescriptionError(
                f"two fields are called '{twice[0]}'; choose one with {twice[0]}=..."
            )
        named |= own
    named |= {checked_name(name, "a field"): value(given) for name, given in fields.items()}
    if len(named) > MAX_FIELDS:
        raise DescriptionError(f"an event has at most {MAX_FIELDS} fields")
    return Steps(Raising(named))


def peer(field: Field) -> Value:
    """A field of `each_end` is the sender's. This is the same field of the receiver."""
    if not isinstance(field, Field):
        raise DescriptionError("peer() takes a field of a layer's each_end")
    return Value("peer", field.kind, datum=field, format=field.format)
