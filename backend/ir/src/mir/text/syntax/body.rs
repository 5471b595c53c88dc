//! A body, line by line: labels, the lists of successors and of live registers, and instructions.

use super::{Line, ListedBlock, Reader, number_after};
use crate::Diagnostic;
use crate::diagnostic::LINE_ENDS;
use crate::llvm::text::lexer::{Cursor, Kind};
use crate::mir::Block;
use crate::mir::text::{Gap, Read, unmodelled};
use crate::source::span_of;
use std::collections::BTreeSet;
use std::ops::Range;

/// Harmless: they make debug information and profiles, and no code.
const REMARKS: [&str; 6] =
    ["DBG_VALUE", "DBG_VALUE_LIST", "DBG_LABEL", "DBG_INSTR_REF", "DBG_PHI", "PSEUDO_PROBE"];

impl Reader<'_> {
    pub(super) fn body(&mut self, body: Range<usize>) -> Read<()> {
        let text = self.listing.text;
        for line in text[body].split(LINE_ENDS).map(str::trim) {
            let (span, first) = (span_of(text, line), line.split(' ').next().unwrap_or_default());
            if line.is_empty() || line.starts_with([';', '#']) || REMARKS.contains(&first) {
                continue;
            }
            if line.starts_with("bb.") {
                self.label(line)?;
                continue;
            }
            let Some(last) = self.listing.blocks.len().checked_sub(1) else {
                let message = "expected a block's label, such as `bb.0:`";
                return Err(Diagnostic::new(span, message).into());
            };
            let block = &mut self.listing.blocks[last];
            if let Some(rest) = line.strip_prefix("successors:") {
                block.successors.get_or_insert_default().extend(list(text, rest, successor)?);
            } else if let Some(rest) = line.strip_prefix("liveins:") {
                block.live_ins.extend(list(text, rest, |tokens| {
                    tokens.expect(Kind::Dollar).map(|at| tokens.text_at(at))
                })?);
            } else if line.starts_with("INLINEASM") && !self.is_own() {
                return unmodelled(Gap::InlineAssembly);
            } else {
                let line = self.instruction(span)?;
                self.listing.blocks[last].lines.push(line);
            }
        }
        Ok(())
    }

    /// Such as `bb.1.name (%ir-block.0, align 16):`. The name, which llc does not quote, and the IR block
    /// that it came from are remarks. Its alignment only pads the code.
    fn label(&mut self, line: &str) -> Read<()> {
        let span = span_of(self.listing.text, line);
        let malformed =
            || Diagnostic::new(span.clone(), "a block's label has a number and a colon: `bb.0:`");
        let uncommented = || line.split([';', '#']).next()?.trim_end().strip_suffix(':');
        let head = uncommented().or(line.strip_suffix(':')).ok_or_else(malformed)?.trim_end();
        let (name, attributes) =
            head.strip_suffix(')').and_then(|it| it.split_once('(')).unwrap_or((head, ""));
        let mut words = name.split_whitespace();
        let number = words.next().and_then(|it| number_after("bb.", it)).ok_or_else(malformed)?;
        let is_harmless = |attribute: &&str| match attribute.split_once(' ') {
            Some((word, count)) => {
                matches!(word, "align" | "bb_id") && count.parse::<u64>().is_ok()
            }
            None => attribute.is_empty() || attribute.starts_with("%ir-block."),
        };
        let others = attributes.split(',').map(str::trim).filter(|it| !is_harmless(it));
        if let Some(unknown) = words.chain(others.flat_map(str::split_whitespace)).next() {
            self.lack(Gap::BlockAttribute(unknown.into()))?;
        }
        let listing = &mut self.listing;
        let block = Block::from_u32(listing.blocks.len() as u32);
        if listing.numbered_blocks.insert(number, block).is_some() {
            return Err(Diagnostic::new(span, "this block is defined twice").into());
        }
        let (label, successors) = (Line::at(span), (!listing.is_file).then(BTreeSet::new));
        listing.blocks.push(ListedBlock { number, label, successors, ..ListedBlock::default() });
        Ok(())
    }
}

/// The items after `successors:` or `liveins:`. `item` reads one.
fn list<'a, T>(
    text: &'a str,
    rest: &str,
    mut item: impl FnMut(&mut Cursor<'a>) -> Result<T, Diagnostic>,
) -> Result<Vec<T>, Diagnostic> {
    let (mut tokens, mut items) = (Cursor::new(text, span_of(text, rest), "line")?, Vec::new());
    while tokens.next_item(items.is_empty(), Kind::End)? {
        items.push(item(&mut tokens)?);
    }
    Ok(items)
}

/// A block's number. Its probability only guides the layout.
fn successor(tokens: &mut Cursor) -> Result<u32, Diagnostic> {
    let number = tokens.eat_with(|it| number_after("%bb.", it));
    let number = number.ok_or_else(|| tokens.expected("a block"))?;
    if tokens.eat(Kind::OpenParen) {
        tokens.expect(Kind::Number)?;
        tokens.expect(Kind::CloseParen)?;
    }
    Ok(number)
}
