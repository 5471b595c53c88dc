"""What a linker sees of a little-endian ELF object, and whether one object can stand for another."""

import re
import struct
from dataclasses import dataclass

SHT_SYMTAB, SHT_GROUP = 2, 17
SHN_COMMON = 0xFFF2
STT_OBJECT, STT_TLS = 1, 6
BINDINGS = {1: "global", 2: "weak"}
TYPES = {0: "untyped", STT_OBJECT: "object", 2: "function", STT_TLS: "thread-local"}
VISIBILITIES = ("default", "internal", "hidden", "protected")
FLAGS = {"writable": 1, "allocated": 2, "executable": 4, "thread-local": 0x400, "retained": 0x200000}
USUAL_SECTION = r"\.(text|s?data|s?bss|rodata|tdata|tbss)(\.|$)"


@dataclass(frozen=True)
class Section:
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int


@dataclass(frozen=True)
class Symbol:
    """A definition that other objects can refer to. `size` is 0 but for data."""

    binding: str
    type: str
    visibility: str
    size: int
    alignment: int = 1
    section: str = ""
    flags: int = 0
    group: str = ""


@dataclass(frozen=True)
class View:
    symbols: dict[str, Symbol]
    # The bytes in each section of constructors or destructors, whose name gives the priority.
    structors: dict[str, int]


def read(data: bytes) -> View:
    is_wide = data[4] == 2
    [table] = struct.unpack_from("<Q", data, 0x28) if is_wide else struct.unpack_from("<I", data, 0x20)
    stride, count, names = struct.unpack_from("<3H", data, 0x3A if is_wide else 0x2E)
    layout = "<2I4Q2IQ" if is_wide else "<9I"
    sections = [Section(*struct.unpack_from(layout, data, table + stride * it)) for it in range(count)]

    def contents(section: Section) -> bytes:
        return data[section.offset : section.offset + section.size]

    def string(strings: int, offset: int) -> str:
        return contents(sections[strings])[offset:].partition(b"\0")[0].decode(errors="replace")

    [symtab] = [it for it in sections if it.type == SHT_SYMTAB]
    if is_wide:
        rows = list(struct.iter_unpack("<IBBHQQ", contents(symtab)))
    else:
        rows = [(it[0], *it[3:], *it[1:3]) for it in struct.iter_unpack("<IIIBBH", contents(symtab))]
    groups = {
        member: string(symtab.link, rows[section.info][0])
        for section in sections
        if section.type == SHT_GROUP
        for [member] in struct.iter_unpack("<I", contents(section)[4:])
    }

    symbols = {}
    for name, info, other, index, value, size in rows:
        if info >> 4 == 0 or index == 0:
            continue
        is_data = info & 15 in (STT_OBJECT, STT_TLS)
        binding = "common" if index == SHN_COMMON else BINDINGS.get(info >> 4, "other")
        identity = (binding, TYPES.get(info & 15, "other"), VISIBILITIES[other & 3], size if is_data else 0)
        if index < count:
            home = sections[index]
            bits = value | max(home.alignment, 1)
            alignment = bits & -bits if is_data else 1
            symbol = Symbol(*identity, alignment, string(names, home.name), home.flags, groups.get(index, ""))
        else:
            symbol = Symbol(*identity, value)
        symbols[string(symtab.link, name)] = symbol

    structors: dict[str, int] = {}
    for section in sections:
        title = string(names, section.name)
        if section.size and title.startswith((".init_array", ".fini_array")):
            structors[title] = structors.get(title, 0) + section.size
    return View(symbols, structors)


def difference(source: View, target: View) -> str | None:
    """The target may align a symbol more, and may allow more of its section."""
    for name in sorted(source.symbols.keys() ^ target.symbols.keys()):
        return f"only the {'source' if name in source.symbols else 'target'} exports `{name}`"
    for name, old in source.symbols.items():
        new = target.symbols[name]
        changed = [it for it in ("binding", "type", "visibility", "size", "group") if vars(old)[it] != vars(new)[it]]
        if new.alignment < old.alignment:
            changed.append("alignment")
        if new.section != old.section and not re.match(USUAL_SECTION, old.section):
            changed.append("section")
        if changed:
            return f"the {changed[0]} of `{name}` was `{vars(old)[changed[0]]}`, and is `{vars(new)[changed[0]]}`"
        for word, flag in FLAGS.items():
            if old.flags & flag & ~new.flags:
                return f"the section of `{name}` is no longer {word}"
    if source.structors != target.structors:
        return f"the constructors and destructors were {source.structors}, and are {target.structors}"
    return None
