"""Writes, in LLVM IR, a `main` that makes the call of a finding's run line and prints what comes of it."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass

# As a run line counts them.
WIDTHS = {"void": 0, "half": 16, "float": 32, "double": 64, "fp128": 128, "ptr": 64}
# Where a run line's pointers stand for buffers.
BUFFERS = {"aarch64": 0x5540000000, "mips": 0x40000000, "mipsel": 0x40000000}
BUFFERS_SIZE = 32 << 20
# The bytes that a pointer is given on each side.
REACH = 128
# More values than any target has callee-saved registers for.
KEPT = 12
# The bytes of the caller's stack that are watched, just above the arguments.
GUARD = 64
LEAF = "|".join([r"i\d+", *WIDTHS])
LIBRARY = re.compile(r"llvm\..*|mem(cpy|move|set|cmp)|bcmp")
ATTRIBUTE = re.compile(r"signext|zeroext|(?:byval|sret)\(.*\)|align \d+")


@dataclass
class Type:
    text: str
    parts: list["Type"]

    @staticmethod
    def read(text: str) -> tuple["Type", str]:
        """The type at the start of `text`, and the rest."""
        if opening := re.match(r"[\[<](\d+) x ", text):
            part, rest = Type.read(text[opening.end():])
            parts, rest = [part] * int(opening[1]), rest[1:]
        elif opening := re.match(r"<?{ ?", text):
            parts, rest = [], text[opening.end():]
            while not rest.startswith("}"):
                part, rest = Type.read(rest)
                parts, rest = [*parts, part], rest.lstrip(", ")
            rest = rest[1 + text.startswith("<"):]
        elif word := re.match(rf"({LEAF})\b", text):
            parts, rest = [], text[word.end():]
        else:
            raise ValueError(f"no type starts `{text}`")
        return Type(text[:len(text) - len(rest)], parts), rest

    @staticmethod
    def of_bytes(count: int) -> "Type":
        return Type(f"[{count} x i8]", [Type("i8", [])] * count)

    def is_leaf(self) -> bool:
        return self.text[0].isalpha()

    def width(self) -> int:
        if not self.is_leaf():
            return sum(part.width() for part in self.parts)
        return int(self.text[1:]) if self.text.startswith("i") else WIDTHS[self.text]


@dataclass
class Signature:
    name: str
    result: Type
    result_attributes: str
    params: list[tuple[Type, str]]
    is_variadic: bool

    @staticmethod
    def read(line: str) -> "Signature":
        head, name, rest = re.fullmatch(r"(.*?) @([\w.]+)\((.*)", line).groups()
        start = re.search(rf"[\[<{{]|\b({LEAF})$", head).start()
        params = []
        while not rest.startswith((")", "...")):
            ty, rest = Type.read(rest)
            words = re.match(r"(\([^)]*\)|[^,)])*", rest)[0]
            params.append((ty, " ".join(ATTRIBUTE.findall(words))))
            rest = rest[len(words):].lstrip(", ")
        extension = " ".join(re.findall("signext|zeroext", head))
        return Signature(name, Type.read(head[start:])[0], extension, params, rest.startswith("..."))

    def head(self, params: list[str]) -> str:
        listed = ", ".join(params + ["..."] * self.is_variadic)
        return f"{self.result_attributes} {self.result.text} @{self.name}({listed})"


class Caller:
    def __init__(self, text: str, target: str) -> None:
        self.target = target
        name, arguments, stated = re.search(r"; run: ([\w.]+)\((.*)\)(?: == (\S+))?", text).groups()
        self.arguments = [int(word, 0) for word in arguments.replace(",", " ").split()]
        self.callee = re.sub(rf"(= |define )(?:internal|private) (?=.*(global|@{name}\())", r"\1", text)
        self.function = Signature.read(re.search(rf"^define .* @{name}\(.*", text, re.M)[0])
        declared = map(Signature.read, re.findall(r"^declare .*", text, re.M))
        self.undefined = [it for it in declared if not LIBRARY.fullmatch(it.name)]
        found = re.findall(r"^(@[\w.]+) = .*?(thread_local )?global (.*)", self.callee, re.M)
        self.globals = [(symbol, thread_local, Type.read(rest)[0]) for symbol, thread_local, rest in found]
        types = [self.function.result, *(ty for ty, _ in self.function.params)]
        has_address = any("ptr" in ty.text for ty in types) or re.search(r"ptrtoint ptr @|alloca", text)
        # A result that may depend on an address, a drawn byte or a stand-in is not compared.
        self.stated = int(stated, 0) if stated and not (has_address or self.undefined) else None
        self.lines: list[str] = []

    def is_as_stated(self, printed: list[str]) -> bool:
        if self.stated is None:
            return True
        words = (int(line.split()[1], 16) for line in printed if line.startswith("result"))
        value, place = 0, 0
        for leaf in leaves(self.function.result):
            for word in range(0, leaf.width(), 64):
                value |= next(words, 0) << place + word
            place += leaf.width()
        return value == self.stated % (1 << place)

    def text(self, trial: int, has_junk: bool) -> str:
        """Each trial has other bytes in memory. With junk, the unspecified bits of arguments are not zeros."""
        self.lines, self.buffers, self.labels = [], {}, []
        junk = random.Random(trial) if has_junk else None
        passed = [self.argument(*param, value, junk) for param, value in zip(self.function.params, self.arguments)]
        for signature in self.undefined:
            self.stand_in(signature)
        self.lines.append("define weak void @scramble(...) { ret void }")
        self.lines.append("define i32 @main() {")
        kept = [self.emit(f"load volatile i32, ptr @kept.{index}") for index in range(KEPT)]
        if junk:
            # This leaves junk where arguments are passed.
            words = [f"{ty} bitcast (i64 {junk.getrandbits(64)} to {ty})" for ty in ["i64", "double"] * 16]
            self.lines.append(f"call void (...) @scramble({', '.join(words)})")
        # An `alloca` of unknown size is placed last, so only the arguments lie below it.
        guard = self.emit(f"alloca i8, i32 {self.emit('load volatile i32, ptr @guard.size')}")
        watched = Type.of_bytes(GUARD)
        self.lines.append(f"store volatile {watched.text} c\"{'Z' * GUARD}\", ptr {guard}")
        types = ", ".join([ty for ty, _, _ in passed] + ["..."] * self.function.is_variadic)
        call = f"call {self.function.result_attributes} {self.function.result.text} ({types}) @{self.function.name}"
        call += f"({', '.join(map(' '.join, passed))})"
        result = self.lines.append(call) if self.function.result.text == "void" else self.emit(call)
        for index, value in enumerate(kept):
            self.show(f"saved.{index}", Type("i32", []), value)
        self.show("stack", watched, self.emit(f"load volatile {watched.text}, ptr {guard}"))
        self.show("result", self.function.result, result)
        for name, _, ty in self.globals:
            self.show_bytes(name, ty)
        for name in self.buffers.values():
            self.show_bytes(name, Type.of_bytes(2 * REACH))
        self.lines.append("ret i32 0\n}")
        self.lines.append(f"declare {self.function.head([f'{ty} {words}' for ty, words, _ in passed])}")
        return "\n".join(self.lines + list(self.data(random.Random(trial)))) + "\n"

    def data(self, dice: random.Random) -> Iterator[str]:
        yield "declare i32 @dprintf(i32, ptr, ...)"
        yield f"@guard.size = global i32 {GUARD}"
        yield from (f"@kept.{index} = global i32 {0x1234567 * (index + 1)}" for index in range(KEPT))
        for name, thread_local, ty in self.globals:
            yield f"{name} = external {thread_local}global {ty.text}"
        for name in self.buffers.values():
            content = "".join(f"\\{byte:02x}" for byte in dice.randbytes(2 * REACH))
            yield f'{name} = internal global [{2 * REACH} x i8] c"{content}", align {REACH}'
        for index, label in enumerate(self.labels):
            yield f'@label.{index} = private constant [{len(label) + 7} x i8] c"{label} %llx\\0a\\00"'

    def emit(self, instruction: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {instruction}")
        return f"%v{len(self.lines) - 1}"

    def argument(self, ty: Type, words: str, value: int, junk: random.Random | None) -> tuple[str, str, str]:
        """A type, attributes and a constant."""
        register, width = 64 if self.target == "aarch64" else 32, ty.width()
        value %= 1 << width
        is_all_specified = width % register == 0 or ("ext" in words and width > 32)
        if not junk or not ty.text.startswith("i") or is_all_specified:
            return ty.text, words, self.constant(ty, value)
        specified = 32 if "ext" in words else 8 if (width, register) == (1, 64) else width
        if "signext" in words and value >> width - 1:
            value += (1 << specified) - (1 << width)
        whole = -(-width // register) * register
        return f"i{whole}", "", str((value | junk.getrandbits(whole) << specified) % (1 << whole))

    def constant(self, ty: Type, value: int) -> str:
        if not ty.is_leaf():
            members = []
            for part in ty.parts:
                members.append(f"{part.text} {self.constant(part, value % (1 << part.width()))}")
                value >>= part.width()
            opening, closing = ("<{", "}>") if ty.text.startswith("<{") else (ty.text[0], ty.text[-1])
            return opening + ", ".join(members) + closing
        if ty.text != "ptr":
            return f"bitcast (i{ty.width()} {value} to {ty.text})"
        if not 0 <= value - BUFFERS[self.target] < BUFFERS_SIZE:
            return f"inttoptr (i64 {value} to ptr)"
        start = next((it for it in self.buffers if 0 <= value - it < 2 * REACH), value - value % 64 - 64)
        name = self.buffers.setdefault(start, f"@buffer.{len(self.buffers)}")
        return f"getelementptr (i8, ptr {name}, i32 {value - start})"

    def stand_in(self, signature: Signature) -> None:
        params = [f"{ty.text} {words} %p{index}" for index, (ty, words) in enumerate(signature.params)]
        self.lines.append(f"define {signature.head(params)} {{")
        for index, (ty, _) in enumerate(signature.params):
            self.show(f"{signature.name}.argument.{index}", ty, f"%p{index}")
        result = signature.result.text
        self.lines.append("ret void\n}" if result == "void" else f"ret {result} zeroinitializer\n}}")

    def print(self, label: str, word: str) -> None:
        self.labels.append(label)
        self.emit(f"call i32 (i32, ptr, ...) @dprintf(i32 1, ptr @label.{len(self.labels) - 1}, i64 {word})")

    def show(self, label: str, ty: Type, value: str | None) -> None:
        """Addresses differ between builds, so they are left out."""
        for index, part in enumerate(ty.parts):
            is_vector = re.match(r"<\d", ty.text)
            take = f"extractelement {ty.text} {value}, i32" if is_vector else f"extractvalue {ty.text} {value},"
            self.show(label, part, self.emit(f"{take} {index}"))
        if ty.is_leaf() and ty.text != "ptr":
            for place in range(0, width := ty.width(), 64):
                bits = self.emit(f"bitcast {ty.text} {value} to i{width}")
                bits = self.emit(f"lshr i{width} {bits}, {place}")
                cast = "zext" if width < 64 else "trunc" if width > 64 else "bitcast"
                self.print(label, self.emit(f"{cast} i{width} {bits} to i64"))

    def show_bytes(self, name: str, ty: Type) -> None:
        if ty != Type.of_bytes(len(ty.parts)):
            return self.show(name, ty, self.emit(f"load {ty.text}, ptr {name}"))
        for offset in range(min(len(ty.parts), 2 * REACH)):
            byte = self.emit(f"load i8, ptr getelementptr (i8, ptr {name}, i32 {offset})")
            self.print(f"{name}+{offset}", self.emit(f"zext i8 {byte} to i64"))


def leaves(ty: Type) -> list[Type]:
    return [ty] if ty.is_leaf() else [leaf for part in ty.parts for leaf in leaves(part)]
