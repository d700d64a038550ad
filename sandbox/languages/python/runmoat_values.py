"""Plain values as JSON, for crossing between a solution's sandbox and its tests'. No code crosses with them.

None, booleans, numbers and strings are JSON's own. Any other value is a list that begins with its kind. A container
that can change is only named, as ["ref", N], and its contents are entry N of a table. So shared and circular parts
cross as they are, and a reply that has the same table says what became of each argument. A subclass crosses as
its base.
"""

import collections
import importlib
import sys
from collections.abc import Iterable
from typing import Any

ATOMS = {type(None), bool, int, float, str}
# A subclass comes before its base.
CONTAINERS: dict[str, type] = {
    "list": list,
    "set": set,
    "deque": collections.deque,
    "bytearray": bytearray,
    "Counter": collections.Counter,
    "OrderedDict": collections.OrderedDict,
    "dict": dict,
}
# Each crosses as its text. Their modules are slow to import, and a program that has not done so has no such value.
NUMBERS = {"Decimal": "decimal", "Fraction": "fractions"}


class CannotCross(Exception):
    """Its text names the value's type."""


def is_numpy(value: object) -> bool:
    return type(value).__module__ == "numpy" and hasattr(value, "tolist")


def kind_of(value: object) -> str | None:
    return next((kind for kind, container in CONTAINERS.items() if isinstance(value, container)), None)


class Table:
    """The containers of one call and its reply."""

    def __init__(self) -> None:
        self.containers: list[Any] = []
        self.places: dict[int, int] = {}
        self.sent: list[Any] = []

    def place_of(self, container: object) -> int:
        if id(container) not in self.places:
            self.places[id(container)] = len(self.containers)
            self.containers.append(container)
        return self.places[id(container)]

    def dump(self, value: object) -> list[Any]:
        root = self.encode(value)
        self.sent = []
        for container in self.containers:  # which grows as it is read
            items = [part for pair in container.items() for part in pair] if isinstance(container, dict) else container
            self.sent.append([kind_of(container), self.encode_all(items)])
        return [root, self.sent]

    def encode_all(self, values: Iterable[Any]) -> list[Any]:
        items = list(values)
        return items if ATOMS.issuperset(map(type, items)) else [self.encode(item) for item in items]

    def encode(self, value: Any) -> Any:
        if value is None or isinstance(value, int | float | str):
            return value
        if kind_of(value):
            return ["ref", self.place_of(value)]
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return ["namedtuple", type(value).__name__, list(value._fields), self.encode_all(value)]
        if isinstance(value, tuple | frozenset):
            return ["tuple" if isinstance(value, tuple) else "frozenset", self.encode_all(value)]
        if isinstance(value, bytes):
            return ["bytes", value.hex()]
        if isinstance(value, complex):
            return ["complex", value.real, value.imag]
        if isinstance(value, range):
            return ["range", value.start, value.stop, value.step]
        if is_numpy(value) and value.ndim == 0 and not is_numpy(value.tolist()):
            return self.encode(value.tolist())
        for kind, module in NUMBERS.items():
            if isinstance(value, getattr(sys.modules.get(module), kind, ())):
                return [kind, str(value)]
        raise CannotCross(type(value).__name__)

    def load(self, message: Any) -> Any:
        """Containers that were sent are changed in place. A message that is malformed raises some Exception."""
        root, entries = message
        for kind, _ in entries[len(self.containers) :]:
            self.place_of(CONTAINERS[kind]())
        for place, (container, (_, encoded)) in enumerate(zip(self.containers, entries, strict=True)):
            # One that has not changed is left alone, since the tests may be in the middle of a loop over it.
            if place >= len(self.sent) or repr(self.sent[place][1]) != repr(encoded):
                self.fill(container, self.decode_all(encoded))
        return self.decode(root)

    def fill(self, container: Any, items: list[Any]) -> None:
        container.clear()
        if isinstance(container, dict):
            for key, value in zip(items[::2], items[1::2], strict=True):
                container[key] = value
        elif isinstance(container, set):
            container.update(items)
        else:
            container.extend(items)

    def decode_all(self, encoded: Any) -> list[Any]:
        items = list(encoded)
        return items if ATOMS.issuperset(map(type, items)) else [self.decode(item) for item in items]

    def decode(self, encoded: Any) -> Any:
        match encoded:
            case None | int() | float() | str():
                return encoded
            case ["ref", int(place)]:
                return self.containers[place]
            case ["tuple", items]:
                return tuple(self.decode_all(items))
            case ["frozenset", items]:
                return frozenset(self.decode_all(items))
            case ["namedtuple", str(name), list(fields), items]:
                return collections.namedtuple(name, fields, rename=True)(*self.decode_all(items))
            case ["bytes", str(digits)]:
                return bytes.fromhex(digits)
            case ["complex", float(real), float(imaginary)]:
                return complex(real, imaginary)
            case ["range", int(start), int(stop), int(step)]:
                return range(start, stop, step)
            case [str(kind), str(text)]:
                return getattr(importlib.import_module(NUMBERS[kind]), kind)(text)
        raise ValueError("not a value")
