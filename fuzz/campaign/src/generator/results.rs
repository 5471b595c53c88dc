//! Makes every value that nothing used part of what a run compares.
//!
//! Exact values are folded together by operations that lose no difference in any one of them.
//! A value that may be poison or arbitrary would hide the others, so it is stored by itself.

use super::builder::{Builder, Int, Live, Trust};
use super::pointers::{Pointer, constant_offset};
use super::views::width_of;
use lockstep_ir::Op;
use lockstep_ir::llvm::{Constant, Global, InstKind, Param, Type, Value, VarId};

/// The variable that stored results go to, each at its own offset.
#[derive(Default)]
pub(super) struct Output {
    variable: Option<VarId>,
    size: u32,
}

impl Builder<'_> {
    /// A place in the output that nothing else writes.
    pub fn output_slot(&mut self, size: u32) -> Pointer {
        let variable = match self.output.variable {
            Some(variable) => variable,
            None => self.add_variable(Constant::Zero(Type::array(0, Type::Int(8))), false, Some(8)),
        };
        let align = size.next_power_of_two().min(8);
        let offset = self.output.size.next_multiple_of(align);
        self.output = Output { variable: Some(variable), size: offset + size };
        let ty = Type::array(self.output.size.into(), Type::Int(8));
        self.module.variables[variable].initializer = Some(Constant::Zero(ty.clone()));
        self.module.variables[variable].ty = ty;
        let address = constant_offset(Constant::Global(Global::Variable(variable)), offset);
        Pointer::new(Value::Constant(address), size, align)
    }

    /// One exact value that depends on all the unobserved ones from index `start` on, but for those
    /// that were stored. It has the wanted width, or else that of the widest.
    pub fn summary(&mut self, start: usize, width: Option<u32>) -> Option<Int> {
        let unobserved = self.frame.live[start..].iter().filter(|live| !live.observed);
        let is_foldable = |live: &Live| {
            live.int.trust == Trust::Exact && (!live.is_vector() || width == Some(live.int.width))
        };
        let mut values: Vec<_> =
            unobserved.map(|live| (live.int.clone(), is_foldable(live))).collect();
        let foldable = values.iter().filter(|(_, is_foldable)| *is_foldable);
        let width = width.or(foldable.map(|(int, _)| int.width).max()).unwrap_or(1);
        let mut summary: Option<Int> = None;
        while let Some((int, is_foldable)) = values.pop() {
            let apart = summary.is_some() && self.dice.percent(self.mix.stores);
            if apart || !is_foldable || int.width > width {
                let slot = self.output_slot(int.width.div_ceil(8));
                self.store_to(&slot, &int);
                continue;
            }
            let wide = self.resize(int, width);
            let op = self.dice.pick(&[Op::Add, Op::Xor, Op::Sub]);
            summary = Some(summary.map_or(wide.clone(), |sum| self.binary(op, &sum, &wide)));
        }
        summary
    }

    /// Ends the block with a `ret` of the summary of the values from index `start` on.
    pub fn return_results(&mut self, start: usize) {
        self.publish_stack();
        if self.frame.result.is_none() && self.dice.percent(4) {
            let ty = if self.dice.percent(30) { Type::Void } else { self.aggregate_type(1) };
            self.frame.result = Some(ty.into());
        }
        if self.frame.result.is_none() {
            let last = self.frame.live.last().filter(|live| live.int.trust == Trust::Exact);
            let native = last.and_then(|live| live.native.clone()).filter(|ty| self.can_pass(ty));
            self.frame.result = native.map(Param::from);
        }
        let ty = self.frame.result.as_ref().map(|result| result.ty.clone());
        let result = match ty {
            None | Some(Type::Int(_) | Type::Float(_) | Type::Vector(..)) => {
                let width = ty.as_ref().map(width_of);
                let summary = self.summary(start, width);
                let int =
                    summary.unwrap_or_else(|| self.exact(width.unwrap_or(self.mix.widths[0])));
                if ty.is_none() {
                    self.frame.result = Some(self.passed(int.ty()));
                }
                Some(self.view(&int, &ty.unwrap_or(int.ty())).value)
            }
            Some(ty) => {
                let value = ty.is_aggregate().then(|| self.build_aggregate(&ty));
                if let Some(rest) = self.summary(start, None) {
                    let slot = self.output_slot(rest.width.div_ceil(8));
                    self.store_to(&slot, &rest);
                }
                value
            }
        };
        self.emit(InstKind::Return, Type::Void, result);
    }
}
