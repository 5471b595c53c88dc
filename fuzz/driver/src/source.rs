//! Reads the user's programs and rules, and says where they are wrong.

use crate::InputError;
use crate::llc::bitcode;
use lockstep_codegen::Target;
use lockstep_codegen::rules::RuleSet;
use lockstep_ir::llvm::{self, FuncId, Module, RunLine};
use lockstep_ir::mir;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 1 << 30;

/// A file's name for messages, and its bytes. `-` is standard input.
pub fn read_bytes(path: &Path) -> Result<(String, Vec<u8>), InputError> {
    let standard = path == Path::new("-");
    let name = if standard { "<stdin>".into() } else { path.display().to_string() };
    let expected = path.metadata().map_or(0, |found| found.len().min(MAX_FILE_BYTES));
    let mut bytes = Vec::with_capacity(expected as usize + 1);
    let mut read = |from: &mut dyn Read| from.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes);
    let length = if standard {
        read(&mut io::stdin())
    } else {
        File::open(path).and_then(|mut file| read(&mut file))
    };
    match length {
        Ok(length) if length as u64 <= MAX_FILE_BYTES => Ok((name, bytes)),
        Ok(_) => Err(InputError::in_file(name, "the file is larger than the limit of 1 GiB")),
        Err(error) => Err(InputError::in_file(name, error)),
    }
}

pub fn read_text(path: &Path) -> Result<(String, String), InputError> {
    decode(read_bytes(path)?)
}

fn decode((name, bytes): (String, Vec<u8>)) -> Result<(String, String), InputError> {
    let lossy =
        str::from_utf8(&bytes).is_err().then(|| String::from_utf8_lossy(&bytes).into_owned());
    match (lockstep_ir::decode(bytes), lossy) {
        (Ok(text), _) => Ok((name, text)),
        (Err(diagnostic), Some(text)) if diagnostic.span.start > 0 => {
            Err(InputError::at(&name, &text, &diagnostic))
        }
        (Err(diagnostic), _) => Err(InputError::in_file(name, diagnostic)),
    }
}

/// The built-in rules with those of the user's files.
pub fn read_rules(paths: &[PathBuf]) -> Result<RuleSet, InputError> {
    // A bare carriage return ends a line too, and an error must count it as one.
    let read = |path: &PathBuf| {
        read_text(path).map(|(name, text)| (name, text.replace("\r\n", "\n").replace('\r', "\n")))
    };
    let files = paths.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let files: Vec<(&str, &str)> = files.iter().map(|(name, text)| (&**name, &**text)).collect();
    RuleSet::with_files(&files)
        .map_err(|(file, diagnostic)| InputError::at(files[file].0, files[file].1, &diagnostic))
}

/// A file of IR, as text or bitcode, or of MIR with the IR that is embedded in it.
pub struct Source {
    pub name: String,
    pub text: String,
    pub module: Module,
    pub run_lines: Vec<RunLine>,
    pub is_mir: bool,
}

impl Source {
    pub fn read(path: &Path) -> Result<Source, InputError> {
        Source::of_bytes(read_bytes(path)?)
    }

    /// For a file that the llc with this command is to get.
    pub fn read_for(path: &Path, llc: Option<&str>) -> Result<Source, InputError> {
        Source::of_file(read_bytes(path)?, llc)
    }

    /// From what [`read_bytes`] gives.
    pub fn of_bytes(file: (String, Vec<u8>)) -> Result<Source, InputError> {
        Source::of_file(file, None)
    }

    fn of_file(file: (String, Vec<u8>), llc: Option<&str>) -> Result<Source, InputError> {
        Source::unparsed(file, llc)?.parse()
    }

    /// With an empty module. The text is MIR if the name says so, or if it has the markers of MIR's
    /// documents.
    pub fn unparsed(
        (name, mut bytes): (String, Vec<u8>),
        llc: Option<&str>,
    ) -> Result<Source, InputError> {
        if bitcode::is_bitcode(&bytes) {
            bytes =
                bitcode::disassemble(&bytes, llc).map_err(|why| InputError::in_file(&name, why))?;
        }
        let (name, text) = decode((name, bytes))?;
        let marked = || text.lines().any(|line| line.starts_with("---"));
        let is_mir = name.ends_with(".mir") || !name.ends_with(".ll") && marked();
        Ok(Source { name, text, module: Module::default(), run_lines: Vec::new(), is_mir })
    }

    pub fn parse(mut self) -> Result<Source, InputError> {
        let module =
            if self.is_mir { mir::embedded_ir(&self.text) } else { llvm::parse(&self.text) };
        self.complete(module.map_err(|it| InputError::at(&self.name, &self.text, &it))?)?;
        Ok(self)
    }

    /// With the module that its text gives.
    pub(crate) fn complete(&mut self, module: Module) -> Result<(), InputError> {
        let run_lines = llvm::run_lines(&self.text, &module);
        self.run_lines = run_lines.map_err(|it| InputError::at(&self.name, &self.text, &it))?;
        self.module = module;
        Ok(())
    }

    /// Refuses MIR, for work that edits the IR or hands it to llc.
    pub fn of_ir(self) -> Result<Source, InputError> {
        let refusal = InputError::in_file(
            &self.name,
            "only IR can be reduced, mutated or given to llc, and this is MIR",
        );
        if self.is_mir { Err(refusal) } else { Ok(self) }
    }

    /// The requested target, or else the module's, or else all that its data layout allows.
    pub fn targets(
        &self,
        requested: Option<&'static Target>,
    ) -> Result<Vec<&'static Target>, InputError> {
        targets(&self.name, &self.module, requested)
    }

    /// As [`Source::targets`], for work that has one product.
    pub fn sole_target(
        &self,
        requested: Option<&'static Target>,
    ) -> Result<&'static Target, InputError> {
        sole_target(&self.name, &self.module, requested)
    }

    /// The function of this name, which must have a body.
    pub fn definition(&self, name: &str) -> Result<FuncId, InputError> {
        let function = self.module.function_named(name);
        let function = function.filter(|&id| self.module.functions[id].body.is_some());
        function.ok_or_else(|| InputError::unknown_function(name))
    }

    /// The file's machine functions; a file of IR has none.
    pub fn machine_functions(
        &self,
        isa: &'static mir::Isa,
    ) -> Result<Vec<mir::Function>, InputError> {
        if !self.is_mir {
            return Ok(Vec::new());
        }
        let parsed = mir::parse(&self.text, isa);
        Ok(parsed
            .map_err(|diagnostic| InputError::at(&self.name, &self.text, &diagnostic))?
            .functions)
    }
}

fn targets(
    name: &str,
    module: &Module,
    requested: Option<&'static Target>,
) -> Result<Vec<&'static Target>, InputError> {
    let named = match (requested, &module.triple) {
        (None, Some(triple)) => Some(Target::named(triple).ok_or_else(|| {
            let hint = "--target takes aarch64, mips or mipsel";
            InputError::in_file(name, format!("there is no target for `{triple}`; {hint}"))
        })?),
        _ => requested,
    };
    let mut targets = named.map_or(Target::all().to_vec(), |target| vec![target]);
    let mut reasons = Vec::new();
    targets.retain(|target| {
        target.check_module(module).map_err(|reason| reasons.push(reason)).is_ok()
    });
    if targets.is_empty() { Err(InputError::in_file(name, &reasons[0])) } else { Ok(targets) }
}

pub(crate) fn sole_target(
    name: &str,
    module: &Module,
    requested: Option<&'static Target>,
) -> Result<&'static Target, InputError> {
    let [target] = targets(name, module, requested)?[..] else {
        let message = "the module names no target; choose aarch64, mips or mipsel with --target";
        return Err(InputError::in_file(name, message));
    };
    Ok(target)
}
