//! The fast path for rows that carry on where the last one ended.
//!
//! Nearly all of such a row is known beforehand, so it is compared eight bytes at a time, not parsed. At the first
//! line that differs in any way these loops stop, and leave it to the general parser.

use std::array;
use std::io::Write;

use super::layout::Columns;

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
    let is_usual = (columns.contig, columns.start) == (0, 1) && columns.end.is_none_or(|end| end == 2);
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
    let (mut rest, mut first, before) = (text, (next % 100) as usize, depths.len);
    loop {
        let (pattern, room) = (Pattern::<WORDS>::new(stem), depths.room());
        let mut count = 0;
        for (slot, digits) in room.iter_mut().zip(&TWO_DIGITS[first..]) {
            let Some(([tens, ones, separator], line)) =
                pattern.strip(rest).and_then(<[u8]>::split_first_chunk)
            else {
                break;
            };
            if [*tens, *ones] != *digits || *separator != tail.separator {
                break;
            }
            let Some((depth, after)) = tail.read(line) else { break };
            (*slot, rest) = (depth, after);
            count += 1;
        }
        depths.len += count;
        if first + count < 100 || !increment(stem) {
            return (text.len() - rest.len(), (depths.len - before) as u64);
        }
        first = 0;
    }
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

/// The start of a line, as words to compare.
struct Pattern<const WORDS: usize> {
    words: [u64; WORDS],
    masks: [u64; WORDS],
    bytes: usize,
}

impl<const WORDS: usize> Pattern<WORDS> {
    fn new(start: &[u8]) -> Self {
        let (mut words, mut masks) = ([[0; 8]; WORDS], [[0; 8]; WORDS]);
        words.as_flattened_mut()[..start.len()].copy_from_slice(start);
        masks.as_flattened_mut()[..start.len()].fill(u8::MAX);
        Self {
            words: words.map(u64::from_le_bytes),
            masks: masks.map(u64::from_le_bytes),
            bytes: start.len(),
        }
    }

    #[inline(always)]
    fn strip<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let words = text.get(..8 * WORDS)?.as_chunks().0;
        let differences: [u64; WORDS] =
            array::from_fn(|i| (u64::from_le_bytes(words[i]) ^ self.words[i]) & self.masks[i]);
        text.get(self.bytes..).filter(|_| differences.iter().fold(0, |all, word| all | word) == 0)
    }
}

/// The end of a line: the depths of one sample or several.
#[derive(Clone, Copy)]
struct Tail {
    separator: u8,
    before: usize,
    after: usize,
}

impl Tail {
    /// Returns the chosen sample's depth, and the text after the line.
    #[inline(always)]
    fn read(self, mut text: &[u8]) -> Option<(u32, &[u8])> {
        for _ in 0..self.before {
            text = leading_number(text)?.1.strip_prefix(&[self.separator])?;
        }
        let (depth, mut text) = leading_number(text)?;
        for _ in 0..self.after {
            text = leading_number(text.strip_prefix(&[self.separator])?)?.1;
        }
        match text {
            [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] => Some((depth, rest)),
            _ => None,
        }
    }
}

/// Depth rarely changes its number of digits, so these branches are predicted and the next line need not wait.
#[inline(always)]
fn leading_number(text: &[u8]) -> Option<(u32, &[u8])> {
    let mut number = 0;
    for (index, byte) in text.first_chunk::<8>()?.iter().enumerate() {
        if !byte.is_ascii_digit() {
            return (index > 0).then(|| (number, &text[index..]));
        }
        number = number * 10 + u32::from(byte - b'0');
    }
    None
}

/// The number that the low `width` bytes spell, found by joining pairs of digits, then fours, then eights.
#[inline(always)]
fn decimal(field: u128, width: usize) -> Option<u64> {
    const ONES: u128 = u128::MAX / 0xff;
    let digits = (field ^ (0x30 * ONES)) << (8 * (16 - width));
    let eight = |digits: u64| {
        let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        fours.wrapping_mul(10_000 << 32 | 1) >> 32
    };
    let are_digits = (digits.wrapping_add(0x76 * ONES) | digits) & (0x80 * ONES) == 0;
    are_digits.then(|| eight(digits as u64) * 100_000_000 + eight((digits >> 64) as u64))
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
