//! The header of a VCF or BCF. Only what the records need is parsed, so a flaw elsewhere never stops a run.

use std::io::{self, BufRead, Read};

use memchr::memmem;
use noodles_vcf::header::parser::FileFormatOption;
use noodles_vcf::header::{FileFormat, Parser, StringMaps};

use crate::limits::MAX_CONTIGS;
use crate::stream::chunks::Chunks;
use crate::stream::fault::{Decoded, Fault};
use crate::stream::{BYTE_ORDER_MARK, MAX_HEADER_BYTES};

const BCF_MAGIC: &[u8] = b"BCF\x02";
const COLUMNS: &[u8] = b"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO";
const INDEX_KEY: &[u8] = b"IDX=";
const COLUMNS_BEFORE_SAMPLES: usize = 9;
/// The lines whose names a BCF's records refer to by number.
const DICTIONARIES: [&[u8]; 4] = [b"##contig=", b"##FILTER=", b"##INFO=", b"##FORMAT="];
/// noodles holds later versions to the types that they reserve for keys, which real files break.
const LENIENT_VERSION: FileFormat = FileFormat::new(4, 2);

pub struct Header {
    pub parsed: noodles_vcf::Header,
    pub samples: Vec<String>,
    pub is_binary: bool,
    /// The lines of text that the header took.
    pub lines: u64,
}

impl Header {
    pub fn read(chunks: &mut Chunks) -> Decoded<Self> {
        if chunks.peek()?.starts_with(BCF_MAGIC) {
            let mut start = [0; 9];
            chunks.read_exact(&mut start)?;
            let [.., a, b, c, d] = start;
            let mut text = chunks.take(u32::from_le_bytes([a, b, c, d]).into());
            let header = Self::read_text(&mut text, true)?;
            io::copy(&mut text, &mut io::sink())?;
            return Ok(header);
        }
        if chunks.peek()?.starts_with(BYTE_ORDER_MARK) {
            chunks.consume(BYTE_ORDER_MARK.len());
        }
        Self::read_text(chunks, false)
    }

    fn read_text(stream: &mut impl BufRead, is_binary: bool) -> Decoded<Self> {
        let mut stream = stream.take(MAX_HEADER_BYTES);
        let mut parser =
            Parser::builder().set_file_format_option(FileFormatOption::FileFormat(LENIENT_VERSION)).build();
        parser.parse_partial(b"##fileformat=VCFv4.2").map_err(Fault::malformed)?;
        let (mut dictionaries, mut line, mut lines) = (StringMaps::default(), Vec::new(), 0);
        while !line.starts_with(b"#CHROM") {
            if !matches!(stream.fill_buf()?.first(), Some(b'#' | b'\r' | b'\n')) {
                let cause =
                    "this is no VCF or BCF: it lacks the header line that starts with #CHROM".to_owned();
                return Err(Fault::Refused(
                    cause,
                    "give a VCF or BCF with its header, as `bcftools view` writes it",
                ));
            }
            line.clear();
            stream.read_until(b'\n', &mut line)?;
            lines += 1;
            if DICTIONARIES.iter().any(|start| line.starts_with(start)) {
                check_index(&line)?;
                let entry = parser.parse_partial(String::from_utf8_lossy(&line).trim_end().as_bytes());
                let entered = entry.and_then(|entry| dictionaries.insert_entry(&entry));
                if is_binary {
                    entered
                        .map_err(|error| Fault::malformed(format!("line {lines} of the header: {error}")))?;
                }
            }
        }
        parser.parse_partial(COLUMNS).map_err(Fault::malformed)?;
        let mut parsed = parser.finish().map_err(Fault::malformed)?;
        *parsed.string_maps_mut() = dictionaries;
        let columns = String::from_utf8_lossy(line.trim_ascii_end());
        let samples = columns.split('\t').skip(COLUMNS_BEFORE_SAMPLES).map(str::to_owned).collect();
        Ok(Self { parsed, samples, is_binary, lines })
    }
}

/// A line may state its place in its dictionary, and noodles makes room for all before it.
fn check_index(line: &[u8]) -> Decoded<()> {
    for start in memmem::find_iter(line, INDEX_KEY) {
        let value = line[start + INDEX_KEY.len()..].iter().skip_while(|byte| b"\"+".contains(byte));
        let digits = value.take_while(|byte| byte.is_ascii_digit()).map(|digit| usize::from(digit - b'0'));
        if digits.fold(0, |index, digit| (10 * index + digit).min(MAX_CONTIGS)) == MAX_CONTIGS {
            return Err(Fault::past_limit("an IDX in the header", MAX_CONTIGS));
        }
    }
    Ok(())
}
