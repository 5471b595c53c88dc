//! A generated program outside the generator: as a file that needs none, and as triage sees it.

use crate::generator::Program;
use lockstep_driver::Finding;
use lockstep_driver::llc::Llvm;
use lockstep_triage::reduce::Reproducer;
use lockstep_triage::replay::{REPLAY, replay_command};
use lockstep_triage::{Shape, Subject};
use std::path::{Path, PathBuf};

impl Program {
    /// The command that checks this program as a campaign does, once it is saved at `path`.
    pub fn replay_command(
        &self,
        path: &Path,
        rule_files: &[PathBuf],
        llvm: Option<&Llvm>,
    ) -> String {
        replay_command(path, self.target, &self.options, rule_files, llvm, self.input_seed)
    }

    pub fn file(&self, replay_command: &str, finding: Option<&Finding>) -> String {
        let mut module = self.module.clone();
        module.triple = Some(self.target.triple().into());
        let headline = finding.map(|finding| format!("; {}", finding.headline()));
        let run_line = finding.and_then(|finding| finding.run_line.clone());
        let comments = [headline, Some(format!("{REPLAY}{replay_command}")), run_line];
        let header: String =
            comments.iter().flatten().map(|line| line.replace(['\n', '\r'], " ") + "\n").collect();
        format!("{header}\n{module}")
    }

    pub(crate) fn shape(&self) -> Shape {
        Shape::of_program(&self.module, self.target, self.options.level)
    }

    pub fn into_subject(self) -> Subject {
        let Program { module, target, options, input_seed } = self;
        let reproducer = Reproducer { module, runs: Vec::new() };
        Subject { reproducer, text: None, target, options, seed: input_seed }
    }
}
