//! The fast path for rows that carry on where the last one ended.
//!
//! Nearly all of such a row is known beforehand, so it is compared eight bytes at a time, not parsed. At the first
//! line that differs in any way these loops stop, and leave it to the general parser.

use std::io::Write;

use super::lines::Columns;
use super::scanning::{Pattern, Tail, decimal};

const MAX_PATTERN_BYTES: usize = 64;
/// Longer runs are cheaper to hand on as rows, and this bounds the depths that a chunk can make.
const MAX_RUN_BASES: usize = 128;
/// Most runs are shorter, and writing a fixed number needs no branch on the length.
const USUAL_RUN_BASES: usize = 16;

/// Depth for consecutive bases. The buffer outlasts its content, so that it is not zeroed again.
#[derive(Debug, Default)]
pub(super) struct Depths {
    buffer: Vec<u32>,
    pub len: usize,
}

impl Depths {
    pub fn as_slice(&self) -> &[u32] {
        &self.buffer[..self.len]
    }

    #[inline(always)]
    fn room(&mut self) -> &mut [u32] {
        if self.buffer.len() < self.len + MAX_RUN_BASES {
            self.buffer.resize(2 * (self.len + MAX_RUN_BASES), 0);
        }
        &mut self.buffer[self.len..][..MAX_RUN_BASES]
    }
}

/// Reads the lines at the start of `text` that go on from 0-based `end` of `contig`. Returns their bytes and number.
pub(super) fn read(
    text: &[u8],
    columns: &Columns,
    contig: &[u8],
    end: u64,
    depths: &mut Depths,
) -> (usize, u64) {
    let first_value = if columns.end.is_some() { 3 } else { 2 };
    let is_usual = (columns.contig, columns.start) == (0, 1)
        && columns.end.is_none_or(|end| end == 2 && columns.origin == 0)
        && (first_value..columns.fields).contains(&columns.value);
    let mut known = [0; MAX_PATTERN_BYTES];
    let mut unwritten = &mut known[..];
    let mut written = unwritten.write_all(contig).and_then(|()| unwritten.write_all(&[columns.separator]));
    let next = end.saturating_add(columns.origin);
    if columns.end.is_none() {
        written = written.and_then(|()| write!(unwritten, "{}", next / 100));
    }
    let known_bytes = MAX_PATTERN_BYTES - unwritten.len();
    if !is_usual || written.is_err() {
        return (0, 0);
    }
    let (before, after) = (columns.value - first_value, columns.fields - columns.value - 1);
    let (tail, known) = (Tail { separator: columns.separator, before, after }, &mut known[..known_bytes]);
    match (columns.end, known_bytes) {
        (None, ..=16) => bases::<2>(text, known, next, tail, depths),
        (None, _) => bases::<8>(text, known, next, tail, depths),
        (Some(_), ..=16) => runs::<2>(text, known, next, tail, depths),
        (Some(_), _) => runs::<8>(text, known, next, tail, depths),
    }
}

/// Reads `chrom position depth` lines. `stem` is what a hundred of them share: all before the last two digits.
fn bases<const WORDS: usize>(
    text: &[u8],
    stem: &mut [u8],
    next: u64,
    tail: Tail,
    depths: &mut Depths,
) -> (usize, u64) {
    let (mut rest, mut first, before, mut digits) = (text, (next % 100) as usize, depths.len, 0);
    loop {
        let (pattern, room) = (Pattern::<WORDS>::new(stem), &mut depths.room()[..100 - first]);
        let mut count = 0;
        loop {
            count += even_lines(
                &mut rest,
                &pattern,
                &TWO_DIGITS[first + count..],
                tail,
                digits,
                &mut room[count..],
            );
            let Some((slot, line)) = room.get_mut(count).zip(pattern.strip(rest)) else { break };
            let [tens, ones] = TWO_DIGITS[first + count];
            let Some(line) = line.strip_prefix(&[tens, ones, tail.separator]) else { break };
            let Some((depth, after)) = tail.read(line) else { break };
            (*slot, rest, digits) = (depth, after, line.len() - after.len() - 1);
            count += 1;
        }
        depths.len += count;
        if first + count < 100 || !increment(stem) {
            return (text.len() - rest.len(), (depths.len - before) as u64);
        }
        first = 0;
    }
}

/// Reads lines of one sample while its depth keeps that many `digits`, so that all after the stem is one word.
#[inline(never)]
fn even_lines<const WORDS: usize>(
    text: &mut &[u8],
    stem: &Pattern<WORDS>,
    positions: &[[u8; 2]],
    tail: Tail,
    digits: usize,
    room: &mut [u32],
) -> usize {
    if !(1..=4).contains(&digits) || tail.before + tail.after > 0 {
        return 0;
    }
    let ones = (0x0101_0101 >> (8 * (4 - digits))) << 24;
    let expected = u64::from(tail.separator) << 16 | (0x30 * ones) | u64::from(b'\n') << (8 * (3 + digits));
    let must_be_zero = (u64::MAX >> (8 * (4 - digits))) & !(0x0f * ones);
    let (mut rest, mut count) = (*text, 0);
    for (slot, position) in room.iter_mut().zip(positions) {
        let Some(word) = stem.strip(rest).and_then(<[u8]>::first_chunk) else { break };
        // Only the depth's digits remain, and adding 6 carries any that is above 9.
        let word = u64::from_le_bytes(*word) ^ expected ^ u64::from(u16::from_le_bytes(*position));
        if (word.wrapping_add(6 * ones) | word) & must_be_zero != 0 {
            break;
        }
        let depth = ((word >> 24) as u32) << (8 * (4 - digits));
        *slot = ((depth.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff).wrapping_mul(100 << 16 | 1) >> 16;
        rest = &rest[stem.bytes + 4 + digits..];
        count += 1;
    }
    *text = rest;
    count
}

/// Reads `chrom start end depth` lines whose positions have as many digits as `start`.
fn runs<const WORDS: usize>(
    text: &[u8],
    name: &[u8],
    mut start: u64,
    tail: Tail,
    depths: &mut Depths,
) -> (usize, u64) {
    let mut spelled = [0; 16];
    let width = start.checked_ilog10().unwrap_or(0) as usize + 1;
    if width >= spelled.len() || write!(&mut spelled[..], "{start}{}", char::from(tail.separator)).is_err() {
        return (0, 0);
    }
    let (pattern, mask) = (Pattern::<WORDS>::new(name), u128::MAX >> (8 * (15 - width)));
    let (mut rest, mut lines, mut expected) = (text, 0, u128::from_le_bytes(spelled));
    while let Some((line, window)) =
        pattern.strip(rest).and_then(|line| Some((line, line.first_chunk::<32>()?)))
    {
        let field =
            |at: usize| window[at..].first_chunk().map_or(0, |bytes| u128::from_le_bytes(*bytes) & mask);
        let end_field = field(width + 1);
        if field(0) != expected || window[2 * width + 1] != tail.separator {
            break;
        }
        let (Some(end), Some((depth, after))) =
            (decimal(end_field, width), tail.read(&line[2 * width + 2..]))
        else {
            break;
        };
        let bases @ 1..=MAX_RUN_BASES = end.wrapping_sub(start) as usize else { break };
        let room = depths.room();
        room[..USUAL_RUN_BASES].fill(depth);
        if bases > USUAL_RUN_BASES {
            room[..bases].fill(depth);
        }
        depths.len += bases;
        (rest, lines, expected, start) = (after, lines + 1, end_field, end);
    }
    (text.len() - rest.len(), lines)
}

/// Adds one to the number that `text` ends with, unless that takes another digit.
fn increment(text: &mut [u8]) -> bool {
    for byte in text.iter_mut().rev().take_while(|byte| byte.is_ascii_digit()) {
        *byte = if *byte == b'9' { b'0' } else { *byte + 1 };
        if *byte != b'0' {
            return true;
        }
    }
    false
}

const TWO_DIGITS: [[u8; 2]; 100] = {
    let (mut table, mut number) = ([[0; 2]; 100], 0);
    while number < 100 {
        table[number as usize] = [b'0' + number / 10, b'0' + number % 10];
        number += 1;
    }
    table
};
