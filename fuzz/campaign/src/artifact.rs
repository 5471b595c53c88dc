//! What the path of one of libFuzzer's artifacts tells of it.

use lockstep_codegen::Target;
use std::path::Path;

/// The starts of the names that libFuzzer gives them.
const PREFIXES: [&str; 5] = ["crash-", "timeout-", "oom-", "slow-unit-", "minimized-from-"];

pub fn is_artifact(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    !name.contains('.') && PREFIXES.iter().any(|start| name.starts_with(start))
}

/// Each `execute_` fuzz target fixes a machine, which the artifact's folder is named for.
pub fn target(path: &Path) -> Option<&'static Target> {
    let path = std::path::absolute(path).ok()?;
    Target::named(path.parent()?.file_name()?.to_str()?.strip_prefix("execute_")?)
}
