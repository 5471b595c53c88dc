"""The words of each language: which can replace which, and where one can be inserted."""

from .tokens import MADE_UP, Language, Slot, TokenClass, any_of


def words(text: str) -> list[str]:
    """Splits at blanks. A `~` is a blank inside a word."""
    return [word.replace("~", " ") for word in text.split()]


def group(text: str, weight: int = 2) -> TokenClass:
    return TokenClass(any_of(words(text)), words(text), weight)


def near(token: str) -> list[str]:
    number = int(token, 16 if "x" in token else 10)
    return [str(it) for it in (number + 1, number - 1, number * 2, number // 2, number + 4, -number, 0, 1)]


def powers_near(token: str) -> list[str]:
    return [str(it) for it in (1, int(token) * 2, int(token) * 4, 64)]


ALIGNMENTS = TokenClass(r"(?<=align )\d+|(?<=alignment:       )\d+", neighbours=powers_near)
NUMBERS = TokenClass(
    r"(?<!align )(?<!alignment:       )(?<![-\w.%@$!+])-?(?:0x[0-9a-f]+|0|[1-9]\d*)(?![\w.:])",
    weight=8,
    neighbours=near,
)
GLOBALS = TokenClass(r"@(?!llvm)[\w.]+")
FLOATS = TokenClass(r"-?\d\.\d+e[-+]\d+", words("0.0 -0.0 1.0 -1.0 2.0 0x7FF0000000000000"))
INTEGER_PREDICATES = group("eq ne ult ule ugt uge slt sle sgt sge", 3)
FLOAT_PREDICATES = group("oeq one olt ole ogt oge ord uno ueq une")
ORDERINGS = group("unordered monotonic acquire release acq_rel seq_cst")
FLOAT_FLAGS = words("nnan ninf nsz arcp contract afn reassoc")

CONVENTIONS = words("fastcc coldcc ghccc preserve_allcc preserve_nonecc swiftcc tailcc")
VALUE_ATTRIBUTES = words("""
    noundef signext zeroext inreg returned range(i32~0,~100) range(i8~0,~2) nofpclass(nan) nofpclass(zero)
""")
POINTER_ATTRIBUTES = words("""
    noundef nonnull noalias readonly readnone writeonly captures(none) nofree align~64 dereferenceable(4096)
    byval(i32) sret(i32) nest dead_on_return dead_on_unwind initializes((0,~4))
""")
FUNCTION_ATTRIBUTES = words("""
    nounwind noreturn willreturn nofree nosync norecurse nocallback mustprogress speculatable cold noinline
    memory(none) memory(read) memory(write) memory(argmem:~readwrite) memory(inaccessiblemem:~readwrite)
    naked returns_twice strictfp null_pointer_is_valid minsize "no-nans-fp-math"="true"
    "no-signed-zeros-fp-math"="true" "denormal-fp-math"="preserve-sign" "use-soft-float"="true" "frobnicate"
""")
METADATA = words("""
    ,~!range~!{i32~0,~i32~2} ,~!range~!{i8~0,~i8~2} ,~!noundef~!{} ,~!nonnull~!{} ,~!invariant.load~!{}
    ,~!invariant.group~!{} ,~!nontemporal~!{i32~1} ,~!frobnicate~!{}
""")
SIGNATURE_SLOTS = [
    Slot(r"(?<=[(,]) ?(?:i\d+|float|double)(?=[ ,)])(?=.*\))", VALUE_ATTRIBUTES),
    Slot(r"(?<=[(,]) ?ptr(?=[ ,)])(?=.*\))", POINTER_ATTRIBUTES, 3),
    Slot(r"(?:^define|^declare|\bcall)(?: (?:internal|weak\w*|hidden))?", CONVENTIONS + VALUE_ATTRIBUTES),
    Slot(r"(?:^define|^declare|\bcall) .*\)", FUNCTION_ATTRIBUTES, 5),
]
TYPES = group("i1 i8 i16 i32 i64 float double ptr", 1)

IR = Language(
    r"\s*[^\s}]",
    [
        NUMBERS,
        ALIGNMENTS,
        GLOBALS,
        FLOATS,
        TYPES,
        INTEGER_PREDICATES,
        FLOAT_PREDICATES,
        ORDERINGS,
        TokenClass(r"%[\w.]+(?![\w.]| =)", words("undef poison"), 5),
        group("add sub mul and or xor shl lshr ashr udiv sdiv urem srem", 6),
        group("fadd fsub fmul fdiv"),
        group("zext sext"),
        group("sitofp uitofp"),
        group("nuw nsw exact disjoint"),
        group("signext zeroext"),
        group("xchg nand max min umax umin"),
        TokenClass(r"(?<=@llvm\.)(?:[su]m(?:in|ax)|[su](?:add|sub)\.sat)", words("smin umax sadd.sat usub.sat")),
        TokenClass(r"(?<=@llvm\.)(?:fsh[lr]|ct[lt]z|bswap|ctpop)", words("fshl fshr cttz bitreverse")),
        TokenClass(r"(?<=@llvm\.)mem(?:cpy|move)|(?<=lifetime\.)(?:start|end)", words("memcpy start end")),
        group("true false"),
    ],
    [
        *SIGNATURE_SLOTS,
        Slot(r"= (?:add|sub|mul|shl|trunc)\b", words("nuw nsw"), 4),
        Slot(r"= (?:[us]div|[la]shr)\b", ["exact"]),
        Slot(r"= or\b", ["disjoint"]),
        Slot(r"= (?:zext|uitofp)\b", ["nneg"]),
        Slot(r"= icmp\b", ["samesign"]),
        Slot(r"= getelementptr\b", words("inbounds nuw nusw")),
        Slot(r"= (?:fadd|fsub|fmul|fdiv|fneg|fcmp|fpext|fptrunc)\b", [*FLOAT_FLAGS, "fast"], 4),
        Slot(r"\b(?:load|store|atomicrmw|cmpxchg)\b", words("volatile volatile weak")),
        Slot(r" (?=call\b)", words("tail musttail notail"), 3),
        Slot(r"\b(?:load|store|call) .*$", METADATA, 4),
        Slot(r" (?=monotonic|acquire|release|acq_rel|seq_cst)", ['syncscope("singlethread")']),
    ],
)

LINKAGES = "private internal weak weak_odr linkonce linkonce_odr common available_externally extern_weak external"
SYMBOL = r"(?:^@[\w.]+ =|^define|^declare)"
HAS_LINKAGE = rf" (?:appending|{any_of(words(LINKAGES))})"

MODULE = Language(
    r"[@$!]|define|declare",
    [
        NUMBERS,
        ALIGNMENTS,
        FLOATS,
        TYPES,
        TokenClass(r"(?<=ptr )@[\w.]+", ["null"], 4),
        TokenClass(r"^@[\w.]+|@\w+(?=\()", neighbours=lambda _: [f"@{MADE_UP}", "@llvm.compiler.used"], weight=1),
        TokenClass(r'(?<=section )"[^"]*"', words('".data" ".rodata" ".init_array" "other"')),
        TokenClass(r'(?<=c")\w', words("a Z 0")),
        TokenClass(r"\b(?:zeroinitializer|null)\b", words("undef poison zeroinitializer")),
        group(LINKAGES, 4),
        group("hidden protected default"),
        group("global constant", 3),
        group("any exactmatch largest nodeduplicate", 1),
        group("localdynamic initialexec localexec", 1),
        group("signext zeroext"),
    ],
    [
        *SIGNATURE_SLOTS,
        Slot(rf"{SYMBOL}(?!{HAS_LINKAGE})", words(LINKAGES), 5),
        Slot(rf"{SYMBOL}(?:{HAS_LINKAGE})?+(?! hidden| protected| dso_)", words("hidden protected dso_local"), 3),
        Slot(
            r" (?=global |constant |alias )",
            words("thread_local unnamed_addr local_unnamed_addr externally_initialized addrspace(1)"),
            3,
        ),
        Slot(r"^@.*(?=, align)", words(',~section~"other" ,~section~".rodata" ,~comdat ,~partition~"other"')),
        Slot(r"^define.*(?= \{)", words('section~"other" comdat align~64 prefix~i32~0 prologue~i32~0')),
    ],
)

MIR = Language(
    r"(?!\s*(?:- \{ id: \d+, class|- \{ reg|name:|body:|\w+:\s*$|\.\.\.|---))\s*\S",
    [
        NUMBERS,
        ALIGNMENTS,
        GLOBALS,
        FLOATS,
        INTEGER_PREDICATES,
        FLOAT_PREDICATES,
        ORDERINGS,
        TokenClass(r"%\d+\b(?!:)", weight=5),
        TokenClass(r"%bb\.\d+"),
        TokenClass(r"%(?:fixed-)?stack\.[\w.]+"),
        TokenClass(r"%ir\.[\w.]+"),
        TokenClass(r"\$w\d+", words("$w1 $w8 $w19 $wzr")),
        TokenClass(r"\$x\d+|\$sp|\$lr", words("$x1 $x8 $x19 $fp")),
        TokenClass(r"\$[sd]\d+", words("$s1 $d1")),
        TokenClass(r"\$[av]\d", words("$a1 $v1 $s0 $zero")),
        TokenClass(r"csr_\w+", words("csr_aarch64_allregs csr_aarch64_noregs csr_interrupt_32")),
        group("s1 s8 s16 s32 s64 p0", 1),
        group("G_ADD G_SUB G_MUL G_AND G_OR G_XOR G_SMIN G_UMAX G_UDIV G_SDIV G_UREM G_SREM G_UMULH", 6),
        group("G_SHL G_LSHR G_ASHR G_ROTR"),
        group("G_FADD G_FSUB G_FMUL G_FDIV"),
        group("G_ZEXT G_SEXT G_ANYEXT"),
        group("G_LOAD G_ZEXTLOAD G_SEXTLOAD"),
        group("G_SITOFP G_UITOFP"),
        group("G_ASSERT_ZEXT G_ASSERT_SEXT G_SEXT_INREG"),
        group("G_UADDO G_USUBO G_SADDO"),
        group("G_ATOMICRMW_ADD G_ATOMICRMW_SUB G_ATOMICRMW_XCHG G_ATOMICRMW_OR"),
        group("LIFETIME_START LIFETIME_END"),
        group("aarch64-page aarch64-pageoff aarch64-got aarch64-nc aarch64-tls mips-abs-hi mips-abs-lo"),
        group("implicit implicit-def"),
        group("true false", 1),
    ],
    [
        Slot(r"= (?=G_)", words("nuw nsw exact disjoint nneg samesign inbounds nusw frame-setup"), 1),
        Slot(r"= (?=G_(?:ADD|SUB|MUL|SHL|TRUNC|PTR_ADD) )", words("nuw nsw"), 3),
        Slot(r"= (?=G_(?:[US]DIV|[LA]SHR) )", ["exact"]),
        Slot(r"= (?=G_OR )", ["disjoint"]),
        Slot(r"= (?=G_ZEXT )", ["nneg"]),
        Slot(r"= (?=G_ICMP )", ["samesign"]),
        Slot(r"= (?=G_F)", FLOAT_FLAGS, 3),
        Slot(r":: \(", words("volatile invariant dereferenceable non-temporal dereferenceable~invariant"), 4),
        Slot(r":: \(.*(?=\)$)", words(",~align~1 ,~align~16 ,~addrspace~1 ,~!range~!{i32~0,~i32~2} +~4"), 3),
        Slot(r"(?:COPY|G_\w+|,|implicit|implicit-def) (?=[%$])", words("undef undef killed renamable"), 4),
        Slot(r"^ +(?=[%$]\S+ =)|implicit-def ", ["dead"], 1),
        Slot(r" (?=@)", words("target-flags(aarch64-got) target-flags(aarch64-tls) target-flags(mips-got)")),
        Slot(r"@[\w.]+", ["+ 4"]),
    ],
)

ASSEMBLY_LINES = r"(?!\s*(?:\.cfi_|\.file|\.f?mask|\.frame|//|#))\s*\S"
DIRECTIVES = [
    NUMBERS,
    group(".globl .weak .local .hidden .protected", 3),
    group(".byte .hword .2byte .word .4byte .xword .8byte .zero .space"),
    group(".ascii .asciz", 1),
    group("@function @object @progbits @nobits @init_array @fini_array", 1),
    TokenClass(r'"a[wxTGR]*"', words('"a" "aw" "ax" "awT" ""')),
    TokenClass(r"(?<![\w.])\.(?:text|data|bss|rodata|tdata|tbss|init_array|fini_array)\b", words(".data .rodata")),
    TokenClass(r"(?:\.L|\$)BB\d+_\d+(?![\d:])"),
    TokenClass(r"(?<=[\s:(])[a-z_]{4,}(?=[)\]]|$)"),
]

AARCH64 = Language(
    ASSEMBLY_LINES,
    [
        *DIRECTIVES,
        TokenClass(r"\bw(?:\d+|zr)\b", words("wzr w16 w18 w19"), 4),
        TokenClass(r"\bx\d+\b|\bsp\b", words("xzr x16 x18 x19"), 3),
        TokenClass(r"\bs\d+\b", ["s8"], 1),
        TokenClass(r"\bd\d+\b", ["d8"], 1),
        TokenClass(r"\bv\d+\b", ["v8"], 1),
        TokenClass(r":\w+:", words(":lo12: :got: :got_lo12: :tprel_lo12_nc: :tprel_hi12: :gottprel:"), 3),
        TokenClass(r"\b(?:eq|ne|lo|ls|hi|hs|lt|le|gt|ge|mi|pl|vs|vc)$", words("eq ne lo ls hi hs lt le gt ge")),
        group("add sub adds subs and orr eor bic mul udiv sdiv", 4),
        group("lsl lsr asr ror"),
        group("uxtb uxth uxtw sxtb sxth sxtw"),
        group("csel csinc csinv csneg"),
        group("cmp cmn tst"),
        group("cbz cbnz"),
        group("fadd fsub fmul fdiv"),
        group("ldr ldrb ldrh ldrsb ldrsh ldar ldxr ldaxr str strb strh stlr", 3),
        group("stxr stlxr"),
        group("ish ishld ishst"),
        group("b bl"),
    ],
    [Slot(r"\]$", ["!"]), Slot(r", [wx]\d+$", words(",~lsl~#1 ,~lsr~#31 ,~uxth")), Slot(r":\w+:\w+", ["+4"])],
)

MIPS = Language(
    ASSEMBLY_LINES,
    [
        *DIRECTIVES,
        TokenClass(r"\$(?:\d+|zero|sp|ra)\b", words("$zero $16 $25 $26 $gp"), 7),
        TokenClass(r"\$f\d+", ["$f20"]),
        TokenClass(r"%\w+", words("%hi %lo %got %gp_rel %tprel_hi %tprel_lo %dtprel_lo"), 3),
        group("addu subu add and or xor nor slt sltu mul movn movz sllv srlv srav", 4),
        group("addiu addi andi ori xori slti sltiu", 3),
        group("sll srl sra"),
        group("beqz bnez bltz bgez"),
        group("beq bne"),
        group("mfhi mflo"),
        group("lw lh lhu lb lbu ll sw sh sb sc", 3),
        group("add.s sub.s mul.s div.s"),
        group("add.d sub.d mul.d div.d"),
        group("nop sync"),
        group("j jal"),
    ],
    [Slot(r"%\w+\(\w+", ["+4"])],
)

ASSEMBLY = {"aarch64": AARCH64, "mipsel": MIPS}
