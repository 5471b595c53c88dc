//! Our calling convention against clang's, on seeded random signatures.
//!
//! Callers and callees are separate modules, and both print every value that they receive. The
//! output must be the same whichever compiler builds which side.

use crate::support::{Folder, LEVELS, for_each_target};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use std::fmt::Write;

const SIGNATURES: usize = 60;
const DRIVER: &str = r#"
    int printf(const char *, ...);
    void call_all(void);
    void note(unsigned long long value) { printf("%llx\n", value); }
    void note_bytes(const unsigned char *bytes, unsigned size) {
        while (size--) printf(size ? "%02x" : "%02x\n", *bytes++);
    }
    int main(void) { call_all(); }"#;

/// `callers.ll` and `callees.ll` are in the folder.
fn compare_both_ways(folder: &Folder, target: &str) {
    folder.write("driver.c", DRIVER);
    folder.clang(target, "-c driver.c callers.ll callees.ll");
    let run = |objects: &str| {
        String::from_utf8(folder.link_and_run(target, &format!("driver.o {objects}"))).unwrap()
    };
    let expected = run("callers.o callees.o");
    assert!(expected.lines().count() > 3 * SIGNATURES);
    for level in LEVELS {
        for (ours, theirs) in [("callers", "callees"), ("callees", "callers")] {
            folder
                .lockstep(&format!("compile {ours}.ll --target {target} {level} --check -o ours.o"))
                .exits(0);
            let actual = run(&format!("ours.o {theirs}.o"));
            let difference =
                expected.lines().zip(actual.lines()).position(|(left, right)| left != right);
            assert!(actual == expected, "our {ours} at {level} differ at line {difference:?}");
        }
    }
}

for_each_target!(c_signatures, |target| {
    let (folder, mut random) = (Folder::new(), StdRng::seed_from_u64(1));
    let (mut callers, mut callees, mut calls) = (String::new(), String::new(), String::new());
    for index in 0..SIGNATURES {
        let result = random_c_type(&mut random);
        let params: Vec<_> =
            (0..random.random_range(1..16)).map(|_| random_c_type(&mut random)).collect();
        let fixed =
            if index % 3 == 0 { random.random_range(1..=params.len()) } else { params.len() };
        let mut list: Vec<_> = params[..fixed]
            .iter()
            .enumerate()
            .map(|(place, ty)| format!("{} p{place}", ty.0))
            .collect();
        let mut body = String::new();
        if fixed < params.len() {
            list.push("...".into());
            body = format!(
                "va_list first, list; va_start(first, p{}); va_copy(list, first);",
                fixed - 1
            );
        }
        for (place, ty) in params.iter().enumerate() {
            if place >= fixed {
                write!(body, "{0} p{place} = va_arg(list, PROMOTED({0}));", ty.0).unwrap();
            }
            body += &c_notes(ty, &format!("p{place}"));
        }
        let head = format!("{} f{index}({})", result.0, list.join(", "));
        writeln!(callees, "{head} {{ {body} return {}; }}", c_value(&result, &mut random)).unwrap();
        writeln!(callers, "{head};").unwrap();
        let arguments: Vec<_> = params.iter().map(|ty| c_value(ty, &mut random)).collect();
        writeln!(
            calls,
            "{{ {} r = f{index}({}); {} }}",
            result.0,
            arguments.join(", "),
            c_notes(&result, "r")
        )
        .unwrap();
    }
    let variadic = r#"printf("%d %llx %a %d %llx %s %La %d %d %d %llx\n", 1, 2ull << 40, 2.5, 3, 4ull << 40, "five", 5.5l, 6, 7, 8, 9ull << 40);"#;
    folder.write("callees.c", format!("{C_HEADER}{callees}"));
    folder.write(
        "callers.c",
        format!("{C_HEADER}{callers} void call_all(void) {{ {calls} {variadic} }}"),
    );
    folder.clang(target, "-S -emit-llvm callers.c callees.c");
    compare_both_ways(&folder, target);
});

const C_HEADER: &str = "
    #include <stdarg.h>
    int printf(const char *, ...);
    void note(unsigned long long);
    void note_bytes(const void *, unsigned);
    #define PROMOTED(T) __typeof__(_Generic((T){0}, float: 0.0, _Bool: 0, signed char: 0, \\
        unsigned char: 0, short: 0, unsigned short: 0, default: (T){0}))
    #ifdef __SIZEOF_INT128__
    typedef __int128 Widest;
    #else
    typedef long long Widest;
    #endif
    typedef int Lanes __attribute__((vector_size(16)));
    typedef struct { char a, b, c; } Bytes;
    typedef struct { short a; int b; } Pair;
    typedef struct { int a; long long b; } Padded;
    typedef struct { int a, b, c, d, e, f; } Large;
    typedef struct { long long a, b, c, d, e; char f[300]; short g; } Huge;
    typedef struct { float a; } OneFloat;
    typedef struct { float a, b, c; } Floats;
    typedef struct { double a, b, c, d; } Doubles;
    typedef struct { long double a, b; } LongDoubles;
    typedef struct { float a, b, c, d, e; } TooMany;
    typedef struct { float a; int b; double c; } Mixed;
    typedef struct { Widest a; } Wrapped;
    typedef struct { _Alignas(16) double a; double b; } Aligned;
";

/// A type's name, and the fields to print if it is a struct.
type CType = (&'static str, &'static str);

fn random_c_type(random: &mut StdRng) -> CType {
    const INTEGERS: [&str; 12] = [
        "_Bool",
        "signed char",
        "unsigned char",
        "short",
        "unsigned short",
        "int",
        "unsigned",
        "long",
        "long long",
        "void *",
        "_BitInt(19)",
        "unsigned _BitInt(45)",
    ];
    const STRUCTS: [CType; 13] = [
        ("Bytes", "abc"),
        ("Pair", "ab"),
        ("Padded", "ab"),
        ("Large", "abcdef"),
        ("Huge", "abcdeg"),
        ("OneFloat", "a"),
        ("Floats", "abc"),
        ("Doubles", "abcd"),
        ("LongDoubles", "ab"),
        ("TooMany", "abcde"),
        ("Mixed", "abc"),
        ("Wrapped", "a"),
        ("Aligned", "ab"),
    ];
    match random.random_range(0..3) {
        0 => *STRUCTS.choose(random).unwrap(),
        1 => (REALS_AND_WIDE.choose(random).unwrap(), ""),
        _ => (INTEGERS.choose(random).unwrap(), ""),
    }
}

/// These are printed by their bytes, and the others after a conversion that shows their extension.
const REALS_AND_WIDE: [&str; 8] =
    ["float", "float", "double", "double", "long double", "double _Complex", "Widest", "Lanes"];

fn c_value((name, fields): &CType, random: &mut StdRng) -> String {
    let mut number = || format!("{}ull", random.random::<u64>());
    match *name {
        "Lanes" => format!("(Lanes){{{}}}", [(); 4].map(|()| number()).join(", ")),
        "double _Complex" => format!("__builtin_complex(1.0 * {}, 1.0 * {})", number(), number()),
        "Widest" => format!("(Widest)({} * (Widest)0x7edcba9876543211ull)", number()),
        _ if fields.is_empty() => format!("({name}){}", number()),
        _ => format!(
            "({name}){{{}}}",
            fields.chars().map(|field| format!(".{field} = {},", number())).collect::<String>()
        ),
    }
}

fn c_notes((ty, fields): &CType, name: &str) -> String {
    let bytes = |place: String| format!("note_bytes(&{place}, sizeof {place});");
    match *fields {
        "" if REALS_AND_WIDE.contains(ty) => bytes(name.into()),
        "" => format!("note((unsigned long long){name});"),
        _ => fields.chars().map(|field| bytes(format!("{name}.{field}"))).collect(),
    }
}

// What C cannot say: odd and wide integers, and aggregates as values.
for_each_target!(ir_signatures, |target| {
    let (folder, mut random) = (Folder::new(), StdRng::seed_from_u64(2));
    let header = "declare void @note(i64)\n";
    let (mut callers, mut callees, mut calls) =
        (header.to_owned(), header.to_owned(), String::new());
    for index in 0..SIGNATURES {
        let result = IrType::random(&mut random);
        let params: Vec<_> =
            (0..random.random_range(1..12)).map(|_| IrType::random(&mut random)).collect();
        let list = |each: &mut dyn FnMut(usize, &IrType) -> String| {
            let typed = params
                .iter()
                .enumerate()
                .map(|(place, ty)| format!("{} {} {}", ty.name, ty.extension, each(place, ty)));
            format!(
                "{} {} @f{index}({})",
                result.extension,
                result.name,
                typed.collect::<Vec<_>>().join(", ")
            )
        };
        let head = list(&mut |place, _| format!("%p{place}"));
        let notes: String =
            params.iter().enumerate().map(|(place, ty)| ty.notes(&format!("%p{place}"))).collect();
        writeln!(
            callees,
            "define {head} {{\n{notes}ret {} {}\n}}",
            result.name,
            result.value(&mut random)
        )
        .unwrap();
        writeln!(callers, "declare {head}").unwrap();
        let call = list(&mut |_, ty| ty.value(&mut random));
        write!(calls, "%r{index} = call {call}\n{}", result.notes(&format!("%r{index}"))).unwrap();
    }
    folder.write("callees.ll", callees);
    folder
        .write("callers.ll", format!("{callers}define void @call_all() {{\n{calls}ret void\n}}\n"));
    compare_both_ways(&folder, target);
});

struct IrType {
    name: String,
    extension: &'static str,
    widths: Vec<u32>,
}

impl IrType {
    fn random(random: &mut StdRng) -> IrType {
        const WIDTHS: [u32; 16] = [1, 5, 8, 16, 24, 32, 32, 32, 33, 64, 64, 64, 65, 96, 128, 200];
        let mut widths: Vec<u32> =
            (0..random.random_range(2..5)).map(|_| *WIDTHS.choose(random).unwrap()).collect();
        let (first, count) = (widths[0], widths.len());
        match random.random_range(0..8) {
            0 => IrType {
                name: format!("[{count} x i{first}]"),
                extension: "",
                widths: vec![first; count],
            },
            1 => {
                let fields: Vec<_> = widths.iter().map(|width| format!("i{width}")).collect();
                IrType { name: format!("{{ {} }}", fields.join(", ")), extension: "", widths }
            }
            _ => {
                widths.truncate(1);
                IrType {
                    name: format!("i{first}"),
                    extension: ["", "zeroext", "signext"].choose(random).unwrap(),
                    widths,
                }
            }
        }
    }

    fn value(&self, random: &mut StdRng) -> String {
        let mut number = |width: u32| random.random::<i128>() >> 128u32.saturating_sub(width);
        if let [width] = self.widths[..] {
            return number(width).to_string();
        }
        let members: Vec<_> =
            self.widths.iter().map(|&width| format!("i{width} {}", number(width))).collect();
        let (open, close) = (&self.name[..1], &self.name[self.name.len() - 1..]);
        format!("{open}{}{close}", members.join(", "))
    }

    /// Prints each 64 bits of each member, extended as the attribute promises.
    fn notes(&self, value: &str) -> String {
        let extend = if self.extension == "signext" { "sext" } else { "zext" };
        let mut text = String::new();
        for (index, width) in self.widths.iter().enumerate() {
            let mut member = value.to_owned();
            if self.widths.len() > 1 {
                member = format!("{value}.{index}");
                writeln!(text, "{member} = extractvalue {} {value}, {index}", self.name).unwrap();
            }
            writeln!(text, "{member}.wide = {extend} i{width} {member} to i256").unwrap();
            for low in (0..*width).step_by(64) {
                writeln!(text, "{member}.at{low} = lshr i256 {member}.wide, {low}").unwrap();
                writeln!(text, "{member}.word{low} = trunc i256 {member}.at{low} to i64").unwrap();
                writeln!(text, "call void @note(i64 {member}.word{low})").unwrap();
            }
        }
        text
    }
}
