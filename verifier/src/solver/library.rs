//! Finds Z3's shared library and loads it, when it is first needed.
//!
//! Nothing links to Z3. So building needs none, commands that prove nothing start sooner, and a
//! missing or old library is an error with a remedy instead of a program that will not start.

#![allow(unsafe_code, reason = "these are the calls into Z3")]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

const OLDEST: [c_uint; 3] = [4, 13, 3];
const FILE: &str = "libz3.so";
/// Names the one library to try.
const VARIABLE: &str = "LOCKSTEP_Z3";

/// No usable Z3 was found. The message says where it was looked for, and what to do.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct MissingSolver(String);

/// Any of Z3's objects.
pub(super) type Handle = *mut c_void;
type Text = *const c_char;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        /// The part of Z3's C interface that we use, by its names without `Z3_`.
        pub(super) struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
            _loaded: libloading::Library,
        }

        impl Api {
            fn open(path: &Path) -> Result<Api, libloading::Error> {
                // SAFETY: loading Z3 only sets up its own state. Each type is that of `z3_api.h`, and
                // the functions live as long as the library beside them.
                unsafe {
                    let library = libloading::Library::new(path)?;
                    Ok(Api {
                        $($name: *library.get(concat!("Z3_", stringify!($name), "\0").as_bytes())?,)*
                        _loaded: library,
                    })
                }
            }
        }
    };
}

functions! {
    get_version(*mut c_uint, *mut c_uint, *mut c_uint, *mut c_uint);
    get_full_version() -> Text;
    mk_context(Handle) -> Handle;
    del_context(Handle);
    set_error_handler(Handle, Handle);
    get_error_code(Handle) -> c_uint;
    get_error_msg(Handle, c_uint) -> Text;
    mk_string_symbol(Handle, Text) -> Handle;
    mk_tactic(Handle, Text) -> Handle;
    tactic_inc_ref(Handle, Handle);
    tactic_dec_ref(Handle, Handle);
    tactic_and_then(Handle, Handle, Handle) -> Handle;
    mk_params(Handle) -> Handle;
    params_inc_ref(Handle, Handle);
    params_dec_ref(Handle, Handle);
    params_set_uint(Handle, Handle, Handle, c_uint);
    params_set_bool(Handle, Handle, Handle, bool);
    mk_solver_from_tactic(Handle, Handle) -> Handle;
    solver_inc_ref(Handle, Handle);
    solver_dec_ref(Handle, Handle);
    solver_set_params(Handle, Handle, Handle);
    solver_from_string(Handle, Handle, Text);
    solver_check(Handle, Handle) -> c_int;
    solver_get_reason_unknown(Handle, Handle) -> Text;
    solver_get_model(Handle, Handle) -> Handle;
    model_inc_ref(Handle, Handle);
    model_dec_ref(Handle, Handle);
    model_eval(Handle, Handle, Handle, bool, *mut Handle) -> bool;
    mk_bool_sort(Handle) -> Handle;
    mk_int_sort(Handle) -> Handle;
    mk_bv_sort(Handle, c_uint) -> Handle;
    mk_const(Handle, Handle, Handle) -> Handle;
    get_bool_value(Handle, Handle) -> c_int;
    get_numeral_string(Handle, Handle) -> Text;
}

pub(super) struct Library {
    pub api: Api,
    pub version: String,
}

/// The version of the Z3 that proofs will use.
pub fn solver_version() -> Result<&'static str, MissingSolver> {
    Ok(&library()?.version)
}

pub(super) fn library() -> Result<&'static Library, MissingSolver> {
    static LIBRARY: OnceLock<Result<Library, MissingSolver>> = OnceLock::new();
    let search = || {
        let mut tried = String::new();
        for path in places() {
            match load(&path) {
                Ok(library) => return Ok(library),
                Err(why) => tried += &format!("  {why}\n"),
            }
        }
        Err(missing(&tried))
    };
    LIBRARY.get_or_init(search).as_ref().map_err(Clone::clone)
}

/// Where `pip install --target` is told to put Z3.
fn own_folder() -> Option<PathBuf> {
    Some(dirs::data_dir()?.join("lockstep"))
}

/// The last has no folder, and so is wherever the system keeps libraries.
fn places() -> Vec<PathBuf> {
    if let Some(path) = std::env::var_os(VARIABLE).filter(|path| !path.is_empty()) {
        return vec![path.into()];
    }
    let beside = std::env::current_exe().ok().map(|program| program.with_file_name(FILE));
    let checkout =
        Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(".deps").join("lib").join(FILE);
    let installed = own_folder().map(|folder| folder.join("z3/lib").join(FILE));
    let places =
        [beside, Some(checkout).filter(|path| path.exists()), installed, Some(FILE.into())];
    places.into_iter().flatten().collect()
}

fn load(path: &Path) -> Result<Library, String> {
    let api = Api::open(path).map_err(|error| error.to_string())?;
    let [mut major, mut minor, mut patch, mut revision] = [0; 4];
    // SAFETY: the pointers are to live numbers, and the text is a constant of the library's.
    let version = unsafe {
        (api.get_version)(&mut major, &mut minor, &mut patch, &mut revision);
        CStr::from_ptr((api.get_full_version)()).to_string_lossy().into_owned()
    };
    if [major, minor, patch] < OLDEST {
        return Err(format!("{}: version {major}.{minor}.{patch} is too old", path.display()));
    }
    Ok(Library { api, version })
}

fn missing(tried: &str) -> MissingSolver {
    let [major, minor, patch] = OLDEST;
    let folder = own_folder().map_or("~/.local/share/lockstep".into(), |folder| {
        shlex::try_quote(&folder.to_string_lossy()).unwrap_or_default().into_owned()
    });
    MissingSolver(format!(
        "Z3 {major}.{minor}.{patch} or later was not found:\n{tried}\
         Install it with `python3 -m pip install --upgrade --target {folder} z3-solver`, or set \
         {VARIABLE} to the path of a {FILE}."
    ))
}
