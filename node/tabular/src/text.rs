//! Bytes to text. A byte that its encoding does not have is an error, never a replacement.

use std::io::{self, BufRead, BufReader, Read};

pub use encoding_rs::Encoding;
use encoding_rs::{Decoder, DecoderResult, UTF_16BE, UTF_16LE};

pub const NAME_THE_ENCODING: &str = "Name the file's encoding with --encoding";
const BUFFER_BYTES: usize = 64 << 10;

/// Files that are taken for text by mistake, by how they start.
const SIGNATURES: [(&[u8], &str); 6] = [
    (b"PK\x03\x04", "a workbook or a zip archive: save it as CSV"),
    (b"\xd0\xcf\x11\xe0", "a workbook: save it as CSV"),
    (b"\x1f\x8b", "compressed: pipe it through `gzip -d`"),
    (b"PAR1\x15", "Parquet: save it as CSV"),
    (b"\xff\xfe\0\0", "UTF-32: save it as UTF-8"),
    (b"\0\0\xfe\xff", "UTF-32: save it as UTF-8"),
];

pub fn encoding_named(label: &str) -> Result<&'static Encoding, String> {
    let label = match label.to_ascii_lowercase().as_str() {
        "cp932" => "shift_jis",
        "cp936" => "gbk",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        "latin-1" => "latin1",
        _ => label,
    };
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| "no such encoding".into())
}

/// The encoding that a file's first four bytes show: by a mark, or by the zeros of UTF-16.
pub fn evident_encoding(start: &[u8]) -> io::Result<Option<&'static Encoding>> {
    if let Some((_, what)) = SIGNATURES.iter().find(|(mark, _)| start.starts_with(mark)) {
        return Err(io::Error::other(format!("the input is {what}")));
    }
    Ok(match start {
        _ if let Some((encoding, _)) = Encoding::for_bom(start) => Some(encoding),
        [1..=127, 0, 1..=127, 0, ..] => Some(UTF_16LE),
        [0, 1..=127, 0, 1..=127, ..] => Some(UTF_16BE),
        _ => None,
    })
}

/// Reads as UTF-8, without a byte-order mark. All that comes before a bad byte can be read.
pub struct Decoded<R> {
    source: BufReader<R>,
    decoder: Decoder,
    advice: String,
    buffer: Box<[u8]>,
    unread: std::ops::Range<usize>,
    state: State,
}

#[derive(PartialEq)]
enum State {
    Open,
    Ended,
    Malformed,
}

impl<R: Read> Decoded<R> {
    pub fn new(source: R, encoding: &'static Encoding) -> Self {
        Self {
            source: BufReader::with_capacity(BUFFER_BYTES, source),
            decoder: encoding.new_decoder_with_bom_removal(),
            advice: NAME_THE_ENCODING.into(),
            buffer: vec![0; BUFFER_BYTES].into(),
            unread: 0..0,
            state: State::Open,
        }
    }

    /// Sets what to tell the user at a byte that does not fit.
    pub(crate) fn advising(self, advice: String) -> Self {
        Self { advice, ..self }
    }
}

impl<R: Read> BufRead for Decoded<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.unread.is_empty() && self.state != State::Ended {
            if self.state == State::Malformed {
                let name = self.decoder.encoding().name();
                let message = format!("the text is not {name}. {}", self.advice);
                return Err(io::Error::new(io::ErrorKind::InvalidData, message));
            }
            let input = self.source.fill_buf()?;
            let is_last = input.is_empty();
            let (result, read, written) =
                self.decoder.decode_to_utf8_without_replacement(input, &mut self.buffer, is_last);
            self.source.consume(read);
            self.unread = 0..written;
            self.state = match result {
                DecoderResult::Malformed(..) => State::Malformed,
                DecoderResult::InputEmpty if is_last => State::Ended,
                DecoderResult::InputEmpty | DecoderResult::OutputFull => State::Open,
            };
        }
        Ok(&self.buffer[self.unread.clone()])
    }

    fn consume(&mut self, bytes: usize) {
        self.unread.start += bytes;
    }
}

impl<R: Read> Read for Decoded<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let bytes = self.fill_buf()?.read(out)?;
        self.consume(bytes);
        Ok(bytes)
    }
}
