//! Commands as text that the user can paste into a shell.

/// The words as a shell must be given them.
pub fn shell_line(words: &[String]) -> String {
    shlex::Quoter::new()
        .allow_nul(true)
        .join(words.iter().map(String::as_str))
        .expect("only a nul cannot be quoted")
}
