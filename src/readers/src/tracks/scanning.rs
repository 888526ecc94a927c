//! The pieces of the fast path, which compare and convert several bytes at a time.

use std::array;

/// The start of a line, as words to compare.
pub(super) struct Pattern<const WORDS: usize> {
    words: [u64; WORDS],
    masks: [u64; WORDS],
    pub bytes: usize,
}

impl<const WORDS: usize> Pattern<WORDS> {
    pub fn new(start: &[u8]) -> Self {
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
    pub fn strip<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let words = text.get(..8 * WORDS)?.as_chunks().0;
        let differences: [u64; WORDS] =
            array::from_fn(|i| (u64::from_le_bytes(words[i]) ^ self.words[i]) & self.masks[i]);
        text.get(self.bytes..).filter(|_| differences.iter().fold(0, |all, word| all | word) == 0)
    }
}

/// The end of a line: the depths of one sample or several.
#[derive(Clone, Copy)]
pub(super) struct Tail {
    pub separator: u8,
    pub before: usize,
    pub after: usize,
}

impl Tail {
    /// Returns the chosen sample's depth, and the text after the line.
    #[inline(always)]
    pub fn read(self, mut text: &[u8]) -> Option<(u32, &[u8])> {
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
pub(super) fn decimal(field: u128, width: usize) -> Option<u64> {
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
