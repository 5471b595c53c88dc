//! Turns bitcode into text, with LLVM's own `llvm-dis`.
//!
//! One that is older than the bitcode is never used. It might succeed, and drop the flags that it does
//! not know.

use super::process::release_in;
use super::tools::{self, run};

const MAGIC: &[u8] = b"BC\xC0\xDE";
/// Of the header that Darwin puts first.
const WRAPPER_MAGIC: &[u8] = b"\xDE\xC0\x17\x0B";
const TOOL: &str = "llvm-dis";

pub(crate) fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

/// `llc` is the command of the llc in use, which reads best what its own `llvm-dis` writes.
pub(crate) fn disassemble(bitcode: &[u8], llc: Option<&str>) -> Result<Vec<u8>, String> {
    let producer = producer(bitcode);
    let (mut failure, mut too_old) = (None, None);
    for tool in tools::candidates(TOOL, llc) {
        let banner = run(&tool, &["--version"], &[]).unwrap_or_default();
        let version = release_in(&String::from_utf8_lossy(&banner)).map(|it| it.1);
        if version.is_some() && version < producer {
            too_old = too_old.max(version);
            continue;
        }
        match run(&tool, &["-o", "-"], bitcode) {
            Ok(text) => return Ok(text),
            Err(why) => {
                _ = failure.get_or_insert(format!("`{}` cannot read it: {why}", tool.display()))
            }
        }
        // Another is worth a try only if this one may be too old.
        if version.is_some() && producer.is_some() {
            break;
        }
    }
    let place = if llc.is_some() { "beside llc or on the PATH" } else { "on the PATH" };
    let why = failure.unwrap_or_else(|| match too_old {
        Some(version) => format!("the newest {TOOL} {place} is of LLVM {version}"),
        None => format!("there is no {TOOL} {place} to turn it into text"),
    });
    Err(match producer {
        Some(version) => format!("this is bitcode of LLVM {version}, and {why}"),
        None => format!("this is LLVM bitcode, and {why}"),
    })
}

struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl BitReader<'_> {
    fn fixed(&mut self, width: usize) -> Option<u32> {
        let start = self.position;
        self.position += width;
        let bit =
            |at: usize| Some(u32::from(self.bytes.get(at / 8)? >> (at % 8) & 1) << (at - start));
        (start..self.position).map(bit).sum()
    }

    /// A number in pieces, each with a bit that says whether another follows. Ours need two at most.
    fn variable(&mut self, width: usize) -> Option<u32> {
        let (low, more) = (self.fixed(width - 1)?, self.fixed(1)?);
        Some(if more == 0 { low } else { low | self.fixed(width)? << (width - 1) })
    }
}

/// The major version in the first record of the identification block, if that is LLVM's own.
fn producer(bitcode: &[u8]) -> Option<u32> {
    const CHAR6: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
    /// Enters block 13, whose abbreviations have five bits.
    const IDENTIFICATION: u32 = 1 | 13 << 2 | 5 << 10;
    /// Defines the abbreviation for record 1, as an array of those characters.
    const ABBREVIATION: u32 = 2 | 3 << 5 | 1 << 10 | 1 << 11 | 3 << 20 | 4 << 24;
    let mut bits = BitReader { bytes: bitcode, position: 0 };
    if bitcode.starts_with(WRAPPER_MAGIC) {
        bits.position = 64;
        bits.position = 8 * bits.fixed(32)? as usize;
    }
    let [_magic, block, _length] = [bits.fixed(32)?, bits.fixed(32)?, bits.fixed(32)?];
    (block == IDENTIFICATION && bits.fixed(27)? == ABBREVIATION).then_some(())?;
    // A name with other characters, such as rustc's, is written with no abbreviation.
    let is_abbreviated = bits.fixed(5)? == 4;
    (is_abbreviated || bits.variable(6)? == 1).then_some(())?;
    let length = bits.variable(6)?;
    let character = |_| match is_abbreviated {
        true => Some(char::from(CHAR6[bits.fixed(6)? as usize])),
        false => char::from_u32(bits.variable(6)?),
    };
    let name: String = (0..length).map(character).collect::<Option<_>>()?;
    name.strip_prefix("LLVM")?.split('.').next()?.parse().ok()
}
