//! Reads a function's exception table, as the personalities of GCC, LLVM and Rust do.

use super::{Obstacle, Result, Site};
use crate::loader::Image;
use crate::memory::Memory;
use gimli::{DwEhPe, EndianSlice, Pointer, Reader as _, RunTimeEndian};
use lockstep_ir::handlers::{Clause, Handlers};
use lockstep_ir::llvm::DataLayout;

/// A chain of actions that is longer than this is taken to go round.
const MOST_CLAUSES: usize = 1 << 16;
const OUTSIDE: Obstacle = Obstacle::Wrong("an exception table that leads outside its section");

pub(super) struct Reader<'a> {
    pub memory: &'a mut Memory,
    pub layout: DataLayout,
    pub image: &'a Image,
    pub endian: RunTimeEndian,
}

/// Where the list of types ends, and how each is written.
type Types = Option<(u64, DwEhPe)>;

impl Reader<'_> {
    /// Reads from `at`, and moves that on.
    fn take<T>(
        &mut self,
        at: &mut u64,
        read: impl FnOnce(&mut EndianSlice<'_, RunTimeEndian>) -> gimli::Result<T>,
    ) -> Result<T> {
        let room = self.image.rest_of_section(*at).ok_or(OUTSIDE)?;
        let mut bytes = EndianSlice::new(self.memory.bytes(*at, room).ok_or(OUTSIDE)?, self.endian);
        let value = read(&mut bytes).map_err(|_| OUTSIDE)?;
        *at += room - bytes.len() as u64;
        Ok(value)
    }

    fn unsigned(&mut self, at: &mut u64) -> Result<u64> {
        self.take(at, |it| it.read_uleb128())
    }

    fn encoding(&mut self, at: &mut u64) -> Result<DwEhPe> {
        self.take(at, |it| it.read_u8()).map(DwEhPe)
    }

    /// The bytes of a number that has a fixed size.
    fn size(&self, encoding: DwEhPe) -> Result<u64> {
        match encoding.format() {
            gimli::DW_EH_PE_absptr => Ok((self.layout.pointer_width / 8).into()),
            gimli::DW_EH_PE_udata4 | gimli::DW_EH_PE_sdata4 => Ok(4),
            gimli::DW_EH_PE_udata8 | gimli::DW_EH_PE_sdata8 => Ok(8),
            _ => Err(unknown(encoding)),
        }
    }

    fn number(&mut self, at: &mut u64, encoding: DwEhPe) -> Result<u64> {
        match encoding.format() {
            gimli::DW_EH_PE_uleb128 => self.unsigned(at),
            gimli::DW_EH_PE_sdata4 => self.take(at, |it| it.read_i32()).map(|it| it as u64),
            _ => {
                self.size(encoding).and_then(|size| self.take(at, |it| it.read_uint(size as usize)))
            }
        }
    }

    pub fn follow(&mut self, pointer: Pointer) -> Result<u64> {
        match pointer {
            Pointer::Direct(address) => Ok(address),
            Pointer::Indirect(mut at) => self.number(&mut at, gimli::DW_EH_PE_absptr),
        }
    }

    /// `None` for every type.
    fn ty(&mut self, types: Types, index: u64) -> Result<Option<u64>> {
        let (end, encoding) = types.ok_or(Obstacle::Wrong("a catch with no list of types"))?;
        let at = end.wrapping_sub(index.wrapping_mul(self.size(encoding)?));
        let address = match (self.number(&mut { at }, encoding)?, encoding.application()) {
            (0, _) => return Ok(None),
            (number, gimli::DW_EH_PE_absptr) => number,
            (number, gimli::DW_EH_PE_pcrel) => at.wrapping_add(number),
            _ => return Err(unknown(encoding)),
        };
        let pointer = if encoding.is_indirect() {
            Pointer::Indirect(address)
        } else {
            Pointer::Direct(address)
        };
        self.follow(pointer).map(Some)
    }

    fn filter(&mut self, types: Types, offset: u64) -> Result<Clause<u64>> {
        let (mut at, mut allowed) = (types.map_or(0, |it| it.0.wrapping_add(offset)), Vec::new());
        while let index @ 1.. = self.unsigned(&mut at)? {
            allowed
                .push(self.ty(types, index)?.ok_or(Obstacle::Wrong("a filter with a null type"))?);
        }
        Ok(Clause::Filter(allowed))
    }

    fn clauses(&mut self, types: Types, mut at: u64) -> Result<Vec<Clause<u64>>> {
        let (mut clauses, mut is_cleanup) = (Vec::new(), false);
        for _ in 0..MOST_CLAUSES {
            match self.take(&mut at, |it| it.read_sleb128())? {
                // Rust's personality reads no further.
                0 if clauses.is_empty() && self.take(&mut { at }, |it| it.read_sleb128())? != 0 => {
                    return Err(Obstacle::Unmodelled("a cleanup that comes before a catch".into()));
                }
                0 => is_cleanup = true,
                selector @ 1..0x8000_0000 => {
                    clauses.push(Clause::Catch(selector as u32, self.ty(types, selector as u64)?))
                }
                filter => clauses.push(self.filter(types, !filter as u64)?),
            }
            match self.take(&mut { at }, |it| it.read_sleb128())? {
                0 => {
                    return Ok(clauses
                        .into_iter()
                        .chain(is_cleanup.then_some(Clause::Cleanup))
                        .collect());
                }
                distance => at = at.wrapping_add_signed(distance),
            }
        }
        Err(Obstacle::Wrong("a chain of actions with no end"))
    }

    /// For the function at `start`.
    pub fn sites(&mut self, start: u64, personality: u64, table: Pointer) -> Result<Vec<Site>> {
        let at = &mut self.follow(table)?;
        if !self.encoding(at)?.is_absent() {
            return Err(Obstacle::Unmodelled("landing pads outside their function".into()));
        }
        let types = Some(self.encoding(at)?).filter(|it| !it.is_absent());
        let types = types
            .map(|it| Ok::<_, Obstacle>((self.unsigned(at)?.wrapping_add(*at), it)))
            .transpose()?;
        let encoding = self.encoding(at)?;
        if encoding != encoding.format() {
            return Err(unknown(encoding));
        }
        let (actions, mut sites) = (self.unsigned(at)?.wrapping_add(*at), Vec::<Site>::new());
        while *at < actions {
            let mut next = || self.number(at, encoding);
            let (first, length, pad) = (start.wrapping_add(next()?), next()?, next()?);
            if sites.last().is_some_and(|it| it.calls.end > first) {
                return Err(Obstacle::Wrong("ranges that are out of order"));
            }
            let clauses = match self.unsigned(at)? {
                action @ 1.. if pad != 0 => {
                    self.clauses(types, actions.wrapping_add(action - 1))?
                }
                _ => vec![Clause::Cleanup],
            };
            let landing =
                (pad != 0).then(|| (start.wrapping_add(pad), Handlers { personality, clauses }));
            sites.push(Site { calls: first..first.saturating_add(length), landing });
        }
        Ok(sites)
    }
}

fn unknown(encoding: DwEhPe) -> Obstacle {
    Obstacle::Unmodelled(format!("the encoding {:#x} in an exception table", encoding.0))
}
