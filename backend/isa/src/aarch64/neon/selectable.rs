//! The rows of Advanced SIMD that rules can name, each for every width of lanes.

use crate::arrangement::Arrangement;
use crate::row::{PSEUDO, Row, instr, named};
use lockstep_ir::mir::{Instr, LANE_WIDTHS, LaneForm, OperandKind, Width};

#[derive(Clone, Copy)]
enum Trait {
    Plain,
    Commutes,
    /// Its long form keeps half of the result's register, which is no operand.
    Short,
}

use Trait::*;

/// The name in rules and in MIR, and the row's.
#[rustfmt::skip]
const NAMES: &[(&str, &str, Trait)] = &[
    ("VADD", "add.same", Commutes), ("VMUL", "mul.same", Commutes),
    ("VAND", "and.same", Commutes), ("VORR", "orr.same", Commutes),
    ("VEOR", "eor.same", Commutes), ("VSMAX", "smax.same", Commutes),
    ("VSMIN", "smin.same", Commutes), ("VUMAX", "umax.same", Commutes),
    ("VUMIN", "umin.same", Commutes), ("VSQADD", "sqadd.same", Commutes),
    ("VUQADD", "uqadd.same", Commutes), ("VSABD", "sabd.same", Commutes),
    ("VUABD", "uabd.same", Commutes), ("VUHADD", "uhadd.same", Commutes),
     ("VCMEQ", "cmeq.same", Commutes),
    ("VCMTST", "cmtst.same", Commutes), ("VFADD", "fadd.same", Commutes),
    ("VFMUL", "fmul.same", Commutes), ("VFMAX", "fmax.same", Commutes),
    ("VFMIN", "fmin.same", Commutes), ("VFMAXNM", "fmaxnm.same", Commutes),
    ("VFMINNM", "fminnm.same", Commutes), ("VFCMEQ", "fcmeq.same", Commutes),
    ("VSUB", "sub.same", Plain), ("VBIC", "bic.same", Plain),
    ("VORN", "orn.same", Plain), ("VBSL", "bsl.same", Plain),
    ("VSQSUB", "sqsub.same", Plain), ("VUQSUB", "uqsub.same", Plain),
    ("VMLA", "mla.same", Plain), ("VMLS", "mls.same", Plain),
    ("VSSHL", "sshl.same", Plain), ("VUSHL", "ushl.same", Plain),
    ("VCMGT", "cmgt.same", Plain), ("VCMGE", "cmge.same", Plain),
    ("VCMHI", "cmhi.same", Plain), ("VCMHS", "cmhs.same", Plain),
    ("VFSUB", "fsub.same", Plain), ("VFDIV", "fdiv.same", Plain),
    ("VFMLA", "fmla.same", Plain), ("VFMLS", "fmls.same", Plain),
    ("VFCMGT", "fcmgt.same", Plain), ("VFCMGE", "fcmge.same", Plain),
    ("VMVN", "mvn.unary", Plain), ("VNEG", "neg.unary", Plain),
    ("VABS", "abs.unary", Plain), ("VCLZ", "clz.unary", Plain),
    ("VCNT", "cnt.unary", Plain), ("VRBIT", "rbit.unary", Plain),
    ("VFABS", "fabs.unary", Plain), ("VFNEG", "fneg.unary", Plain),
    ("VFSQRT", "fsqrt.unary", Plain), ("VFRINTN", "frintn.unary", Plain),
    ("VFRINTA", "frinta.unary", Plain), ("VFRINTP", "frintp.unary", Plain),
    ("VFRINTM", "frintm.unary", Plain), ("VFRINTZ", "frintz.unary", Plain),
    ("VFRINTX", "frintx.unary", Plain), ("VFRINTI", "frinti.unary", Plain),
    ("VSCVTF", "scvtf.unary", Plain), ("VUCVTF", "ucvtf.unary", Plain),
    ("VFCVTZS", "fcvtzs.unary", Plain), ("VFCVTZU", "fcvtzu.unary", Plain),
    ("VCMEQz", "cmeq.zero", Plain), ("VCMGTz", "cmgt.zero", Plain),
    ("VCMGEz", "cmge.zero", Plain), ("VCMLEz", "cmle.zero", Plain),
    ("VCMLTz", "cmlt.zero", Plain), ("VFCMEQz", "fcmeq.zero", Plain),
    ("VFCMGTz", "fcmgt.zero", Plain), ("VFCMLTz", "fcmlt.zero", Plain),
    ("VSHL", "shl.shift", Plain), ("VSSHR", "sshr.shift", Plain),
    ("VUSHR", "ushr.shift", Plain), ("VSSRA", "ssra.shift", Plain),
    ("VUSRA", "usra.shift", Plain), ("VSRI", "sri.shift", Plain),
    ("VSSHLL", "sshll.shift", Plain), ("VUSHLL", "ushll.shift", Plain),
    ("VSADDL", "saddl.long", Commutes), ("VUADDL", "uaddl.long", Commutes),
    ("VSMULL", "smull.long", Commutes), ("VUMULL", "umull.long", Commutes),
    ("VSABDL", "sabdl.long", Commutes), ("VUABDL", "uabdl.long", Commutes),
    ("VSSUBL", "ssubl.long", Plain), ("VUSUBL", "usubl.long", Plain),
    ("VSMLAL", "smlal.long", Plain), ("VUMLAL", "umlal.long", Plain),
    ("VFCVTL", "fcvtl.long", Plain), ("VSADDW", "saddw.wide", Plain),
    ("VUADDW", "uaddw.wide", Plain), ("VSSUBW", "ssubw.wide", Plain),
    ("VUSUBW", "usubw.wide", Plain), ("VXTN", "xtn.narrow", Short),
    ("VSHRN", "shrn.shift", Short), ("VFCVTN", "fcvtn.narrow", Short),
    ("VUADDLP", "uaddlp.pairs", Plain), ("VADDV", "addv.across", Plain),
    ("VADDP", "addp.across", Plain), ("VSMAXV", "smaxv.across", Plain),
    ("VUMAXV", "umaxv.across", Plain), ("VSMINV", "sminv.across", Plain),
    ("VUMINV", "uminv.across", Plain), ("VUZP1", "uzp1.permute", Plain),
    ("VUZP2", "uzp2.permute", Plain), ("VTRN1", "trn1.permute", Plain),
    ("VTRN2", "trn2.permute", Plain), ("VZIP1", "zip1.permute", Plain),
    ("VZIP2", "zip2.permute", Plain), ("VREV16", "rev16.permute", Plain),
    ("VREV32", "rev32.permute", Plain), ("VREV64", "rev64.permute", Plain),
    ("VEXT", "ext.permute", Plain), ("VDUP", "dup.lane", Plain),
    ("VDUPw", "dup.general", Plain), ("VUMOVw", "umov.w", Plain),
    ("VUMOVx", "umov.x", Plain), ("VSMOVw", "smov.w", Plain),
    ("VINS", "ins.lane", Plain), ("VINSw", "ins.w", Plain),
    ("VINSx", "ins.x", Plain), ("VMOVI", "movi.shifted", Plain),
    ("VMVNI", "mvni.shifted", Plain), ("VMOVIbytes", "movi.bytes", Plain),
    ("VMOVImask", "movi.mask", Plain),
];

pub(in crate::aarch64) const COUNT: usize = LANE_WIDTHS.len() * NAMES.len();

/// `rows` has those of Advanced SIMD.
pub(in crate::aarch64) const fn instrs(rows: &'static [Row]) -> [Instr; COUNT] {
    let (mut table, mut index) = ([const { instr(&PSEUDO) }; COUNT], 0);
    let mut row = &rows[0];
    while index < COUNT {
        let (name, row_name, kind) = NAMES[index / LANE_WIDTHS.len()];
        let width = LANE_WIDTHS[index % LANE_WIDTHS.len()];
        if index % LANE_WIDTHS.len() == 0 {
            row = named(rows, row_name);
        }
        let long = if matches!(kind, Short) { None } else { size(row, width, 128) };
        let sizes = [size(row, width, 32), size(row, width, 64), long];
        let (lanes, commutative) = (Some(LaneForm { width, sizes }), matches!(kind, Commutes));
        table[index] = Instr { name, lanes, commutative, ..instr(row) };
        index += 1;
    }
    table
}

/// The row's size for such lanes in a register of `width` bits. A row with no register of its size
/// is asked about 64.
const fn size(row: &Row, lane: u32, width: u32) -> Option<u16> {
    let (mut kinds, mut is_sized) = (row.kinds, false);
    while let [kind, rest @ ..] = kinds {
        (kinds, is_sized) = (rest, is_sized || matches!(kind, OperandKind::Float(Width::Size)));
    }
    let wanted = match is_sized && width != lane {
        true => Arrangement { count: width / lane, lane }.size(),
        false if is_sized || width == 64 => lane,
        false => return None,
    };
    let mut sizes = row.shapes.expect("each of these rows has arrangements").sizes;
    while let [size, rest @ ..] = sizes {
        if *size == wanted && width >= lane {
            return Some(wanted as u16);
        }
        sizes = rest;
    }
    None
}
