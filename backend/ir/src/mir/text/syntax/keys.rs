//! What each key of a function's document means in each dialect. A key that is not here is a gap.

use super::yaml::Field;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Both dialects have it.
    Read,
    /// Only our own MIR has it.
    Ours,
    /// Only llc's MIR has it, and it is modelled there.
    Llcs,
    /// It cannot change a result.
    Harmless,
    /// It may steer llc, so a pass must leave it as it is. Our own MIR has only the default.
    Kept,
    Unknown,
}

/// The role of a field. One that has its default value is harmless.
pub fn role(field: &Field) -> Role {
    let (owner, key) = field.path.rsplit_once('.').unwrap_or(("", &field.path));
    let unless = |default: &str, role| if field.value == default { Role::Harmless } else { role };
    match (owner, key) {
        ("", "name" | "body" | "legalized" | "selected")
        | ("stack", "id" | "size" | "alignment") => Role::Read,
        ("", "stage" | "returnsTwice") | ("stack", "incoming") => Role::Ours,
        ("fixedStack", "id" | "offset") | ("jumpTable.entries", "id" | "blocks") => Role::Llcs,
        ("constants", "id" | "value" | "alignment") => Role::Llcs,
        ("", "failedISel") => unless("false", Role::Llcs),

        ("registers", "id" | "class") => Role::Read,

        // These say which passes have run, and what llc's verifier is to check.
        ("", "regBankSelected" | "tracksRegLiveness" | "failsVerification")
        // These restate the body, and llc works them out again before it uses them.
        | ("", "isSSA" | "noPhis" | "noVRegs" | "hasFakeUses")
        | ("liveins", "reg")
        | ("frameInfo", "maxAlignment" | "adjustsStack" | "hasCalls" | "hasTailCall")
        | ("frameInfo", "maxCallFrameSize")
        // A hint to the register allocator.
        | ("registers", "preferred-register")
        // Debug information.
        | ("", "debugInstrRef" | "tracksDebugUserValues")
        | ("callSites", "bb" | "offset" | "fwdArgRegs")
        | ("callSites.fwdArgRegs", "arg" | "reg")
        | ("debugValueSubstitutions", "srcinst" | "srcop" | "dstinst" | "dstop" | "subreg")
        | ("entry_values", "entry-value-register")
        | (
            "stack" | "fixedStack" | "entry_values",
            "debug-info-variable" | "debug-info-expression" | "debug-info-location",
        ) => Role::Harmless,

        ("", "alignment") | ("fixedStack", "alignment") => unless("1", Role::Kept),
        ("", "exposesReturnsTwice" | "hasWinCFI" | "callsEHReturn" | "callsUnwindInit")
        | ("", "hasEHContTarget" | "hasEHCatchret" | "hasEHScopes" | "hasEHFunclets")
        | ("", "isOutlined")
        | ("frameInfo", "isFrameAddressTaken" | "isReturnAddressTaken" | "hasStackMap")
        | ("frameInfo", "hasPatchPoint" | "hasOpaqueSPAdjustment" | "hasVAStart")
        | ("frameInfo", "hasMustTailInVarArgFunc" | "isCalleeSavedInfoValid")
        | ("fixedStack", "isImmutable" | "isAliased")
        | ("constants", "isTargetSpecific") => unless("false", Role::Kept),
        ("frameInfo", "stackSize" | "offsetAdjustment" | "cvBytesOfCalleeSavedRegisters")
        | ("frameInfo", "localFrameSize")
        | ("stack", "offset")
        | ("fixedStack", "size") => unless("0", Role::Kept),
        ("stack" | "fixedStack", "type") => unless("default", Role::Kept),
        ("frameInfo", "stackProtector")
        | ("stack", "name" | "local-offset")
        | ("liveins", "virtual-reg")
        | ("jumpTable", "kind")
        | ("machineFunctionInfo", "hasRedZone" | "hasStackFrame" | "hasStreamingModeChanges") => {
            unless("", Role::Kept)
        }

        // Any other value belongs to code that is past selection, or to a feature that we lack.
        ("stack" | "fixedStack", "stack-id") => unless("default", Role::Unknown),
        ("stack" | "fixedStack", "callee-saved-restored") => unless("true", Role::Unknown),
        ("machineFunctionInfo", "stackSizeZPR" | "stackSizePPR" | "stackSizeSVE") => {
            unless("0", Role::Unknown)
        }
        ("stack" | "fixedStack", "callee-saved-register")
        | ("frameInfo", "functionContext" | "savePoint" | "restorePoint")
        | ("registers", "flags")
        // Lists and maps, when they are empty.
        | ("jumpTable", "entries")
        | ("", "registers" | "liveins" | "frameInfo" | "fixedStack" | "stack" | "entry_values")
        | ("", "callSites" | "debugValueSubstitutions" | "constants" | "machineFunctionInfo")
        | ("", "jumpTable" | "calledGlobals" | "machineMetadataNodes") => unless("", Role::Unknown),
        _ => Role::Unknown,
    }
}
