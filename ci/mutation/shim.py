"""Writes the IR between driver.c and one seed: calls of its entries, and its outside functions."""

from .elf import View
from .programs import Function, Program, Value


def _bits(value: Value, name: str) -> list[str]:
    """Defines `NAME.bits`, an `i64` that is the same for every NaN."""
    type_ = value.type
    if type_ == "ptr":
        return [f"{name}.bits = ptrtoint ptr {name} to i64"]
    if type_ in ("float", "double"):
        return [
            f"{name}.wide = {'fpext' if type_ == 'float' else 'bitcast'} {type_} {name} to double",
            f"{name}.raw = bitcast double {name}.wide to i64",
            f"{name}.nan = fcmp uno {type_} {name}, 0.0",
            f"{name}.bits = select i1 {name}.nan, i64 -1, i64 {name}.raw",
        ]
    cast = "bitcast" if type_ == "i64" else "sext" if value.extension == "signext" else "zext"
    return [f"{name}.bits = {cast} {type_} {name} to i64"]


def _from_bits(value: Value, bits: str, name: str) -> str:
    cast = {"i64": "bitcast", "float": "sitofp", "double": "sitofp"}.get(value.type, "trunc")
    return f"{name} = {cast} i64 {bits} to {value.type}"


def caller(program: Program, linkage: str = "") -> str:
    """`driver_enter`, which calls the entry with a given index."""
    entries = program.entries()
    cases = " ".join(f"i32 {index}, label %call{index}" for index in range(len(entries)))
    lines = [
        "declare void @driver_result(i64)",
        f"define {linkage} void @driver_enter(i32 %entry, ptr %arguments) {{",
        f"switch i32 %entry, label %none [{cases}]",
        "none: ret void",
    ]
    for index, function in enumerate(entries):
        lines.append(f"call{index}:")
        passed = []
        for position, parameter in enumerate(function.parameters):
            name = f"%a{index}.{position}"
            lines.append(f"{name}.at = getelementptr i64, ptr %arguments, i32 {position}")
            lines.append(f"{name} = load {parameter.type}, ptr {name}.at")
            passed.append(f"{parameter.type} {parameter.extension} {name}")
        result = function.result
        call = f"call {result.extension} {result.type} @{function.name}({', '.join(passed)})"
        if result.type == "void":
            lines.append(call)
        else:
            lines += [f"%r{index} = {call}", *_bits(result, f"%r{index}")]
            lines.append(f"call void @driver_result(i64 %r{index}.bits)")
        lines.append("ret void")
    return "\n".join([*lines, "}", ""])


def _label(name: str) -> str:
    return f'@label.{name} = private constant [{len(name) + 1} x i8] c"{name}\\00"'


def _stand_in(function: Function) -> list[str]:
    result = function.result
    parameters = ", ".join(f"{it.type} {it.extension} %a{index}" for index, it in enumerate(function.parameters))
    lines = [_label(function.name), f"define {result.extension} {result.type} @{function.name}({parameters}) {{"]
    for index, parameter in enumerate(function.parameters):
        if parameter.type == "ptr":
            lines.append(f"call void @driver_pointee(ptr %a{index})")
        else:
            lines += [*_bits(parameter, f"%a{index}"), f"call void @driver_argument(i64 %a{index}.bits)"]
    lines.append(f"%drawn = call i64 @driver_call(ptr @label.{function.name})")
    if result.type == "void":
        return [*lines, "ret void", "}"]
    return [*lines, _from_bits(result, "%drawn", "%r"), f"ret {result.type} %r", "}"]


def write(program: Program, view: View) -> str:
    """`view` is of the seed's own object. The caller is weak, so that a side may bring its own."""
    lines = [
        caller(program, "weak"),
        "declare void @driver_argument(i64)",
        "declare void @driver_pointee(ptr)",
        "declare i64 @driver_call(ptr)",
        "declare void @driver_bytes(ptr, ptr, i32)",
    ]
    for function in program.entries():
        parameters = ", ".join(it.type for it in function.parameters)
        lines.append(f"declare {function.result.type} @{function.name}({parameters})")
    for function in program.outside_functions():
        lines += _stand_in(function)
    # Addresses differ from one link to the next, so a table of them is seen only through its users.
    variables = {name: it for name, it in view.symbols.items() if it.size and not program.holds_address(name)}
    for name, symbol in variables.items():
        storage = "thread_local(localexec)" if symbol.type == "thread-local" else ""
        lines += [_label(name), f"@{name} = external {storage} global [{symbol.size} x i8]"]
    lines.append("define void @driver_variables() {")
    for name, symbol in variables.items():
        lines.append(f"call void @driver_bytes(ptr @label.{name}, ptr @{name}, i32 {symbol.size})")
    return "\n".join([*lines, "ret void", "}", ""])
