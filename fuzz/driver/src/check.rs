//! Puts a case before every oracle: the compiler's own checks, the validator and the emulator.
//!
//! Whatever is not shown right or wrong is reported as a gap, so a report with neither findings nor
//! gaps means that every step asked for was proved, and that every function had a run compared.

use crate::{Case, Gap, GapKind, Oracles, Report, llc_check};
use lockstep_emulator::Run;
use lockstep_ir::Bits;
use lockstep_ir::llvm::FuncId;

impl Oracles<'_> {
    /// Compiles, validates and runs.
    pub fn check(&self, case: &Case<'_>) -> Report {
        let report = match case.llvm {
            Some(llvm) => llc_check::check_all(self, llvm, std::slice::from_ref(case)).remove(0),
            None => self.check_ours(case),
        };
        self.concluded(case, report)
    }

    /// As [`Oracles::check`] on each of many small cases, but faster. They must share any llc.
    pub fn check_all(&self, cases: &[Case<'_>]) -> Vec<Report> {
        let reports = match cases.first().and_then(|case| case.llvm) {
            Some(llvm) => llc_check::check_all(self, llvm, cases),
            None => self.check_in_stages(cases),
        };
        cases.iter().zip(reports).map(|(case, report)| self.concluded(case, report)).collect()
    }

    fn concluded(&self, case: &Case<'_>, mut report: Report) -> Report {
        if report.functions.total == 0 {
            let reason = "no function is defined".into();
            report.gaps.push(Gap::new(GapKind::NotCompared, "", case.target, reason));
        } else if !self.makes_runs
            && report.steps.total + report.code.total + report.functions.proved == 0
        {
            let reason = "there was no step to prove, and no run was asked for".into();
            report.gaps.push(Gap::new(GapKind::Undecided, "", case.target, reason));
        }
        report.findings.dedup();
        report
    }

    /// Compiles, validates, and makes one call. The run is missing if there is no code to call.
    pub fn call(
        &self,
        case: &Case<'_>,
        function: FuncId,
        arguments: &[Bits],
    ) -> (Report, Option<Run>) {
        match case.llvm {
            Some(llvm) => llc_check::call(self, llvm, case, function, arguments),
            None => self.call_ours(case, function, arguments),
        }
    }
}
