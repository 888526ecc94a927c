//! Splits a line into fields, and reads numbers as programs write them.

use super::{Checked, flaw};

/// Stands for any run of spaces and tabs.
pub(super) const BLANKS: u8 = b' ';

/// The fields of `line` with no padding or quotes, up to the last that is not empty.
pub(super) fn split(line: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> {
    let end = line.iter().rposition(|&byte| byte != separator && !byte.is_ascii_whitespace());
    (line[..end.map_or(0, |last| last + 1)])
        .split(move |&byte| byte == separator || (separator == BLANKS && byte == b'\t'))
        .filter(move |field| separator != BLANKS || !field.is_empty())
        .map(|field| match field.trim_ascii() {
            [b'"', inner @ .., b'"'] => inner.trim_ascii(),
            bare => bare,
        })
}

/// Whether a line is blank, a comment, or a genome browser's setting.
pub(super) fn is_ignored(line: &[u8]) -> bool {
    let is_word = |word: &[u8]| matches!(line.strip_prefix(word), Some([] | [b' ' | b'\r', ..]));
    line.starts_with(b"#")
        || line.iter().all(|byte| b" \t\r,;|\"".contains(byte))
        || is_word(b"track")
        || is_word(b"browser")
}

/// A whole number that is not negative, such as `100000`, `100000.0` or R's `1e+05`.
pub(super) fn position(field: &[u8]) -> Checked<u64> {
    // 20.000 may be twenty thousand, and a spreadsheet's 1.23E+08 has lost digits.
    let is_spelled = || match field {
        [_, b'.', _, _, b'E', b'+', power @ ..] => digits(power) < Some(3),
        _ => field.ends_with(b".0") || field.iter().any(|byte| b"eE".contains(byte)),
    };
    let is_whole = |number: &f64| (0.0..1e18).contains(number) && number.fract() == 0.0 && is_spelled();
    match digits(field).or_else(|| float(field).filter(is_whole).map(|number| number as u64)) {
        Some(position) => Ok(position),
        None => {
            flaw(format!("{} is not a position", shown(field)), "write it as plain digits, such as 20000")
        }
    }
}

/// A finite number.
pub(super) fn number(field: &[u8]) -> Checked<f64> {
    match digits(field).map(|whole| whole as f64).or_else(|| float(field)) {
        Some(number) => Ok(number),
        None => flaw(
            format!("{} is not a plain number", shown(field)),
            "write numbers with a decimal point and no thousands separator; leave out rows with no value",
        ),
    }
}

fn float(field: &[u8]) -> Option<f64> {
    str::from_utf8(field).ok()?.parse().ok().filter(|number: &f64| number.is_finite())
}

/// A field in quotes, cut short, for a message.
pub(super) fn shown(field: &[u8]) -> String {
    format!("\"{}\"", String::from_utf8_lossy(&field[..field.len().min(60)]))
}

fn digits(field: &[u8]) -> Option<u64> {
    let append = |number: u64, byte: &u8| byte.is_ascii_digit().then(|| number * 10 + u64::from(byte - b'0'));
    (1..=18).contains(&field.len()).then(|| field.iter().try_fold(0, append))?
}
