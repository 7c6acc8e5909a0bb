//! Bytes to text. A byte that its encoding does not have is an error, never a replacement.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read, Seek};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
pub use encoding_rs::Encoding;
use encoding_rs::{Decoder, DecoderResult, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1250, WINDOWS_1252};

use crate::problem::excerpt;
use crate::{Notes, Problem};

pub const NAME_THE_ENCODING: &str = "Name the file's encoding with --encoding";
const BUFFER_BYTES: usize = 64 << 10;
const SAMPLE_BYTES_MAX: usize = 256 << 10;
/// With fewer letters beyond ASCII than this, in different words, the detector often errs.
const EVIDENCE_LETTERS_MIN: usize = 16;
/// The Western and Central European code pages agree on these, or else one has a rare letter there.
const PLAIN_LETTERS: &str = "àáâäåçéëíîïóôöúüßÁÂÄÅÇÉËÍÎÓÔÖÚÜ";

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

/// How to decode a file.
#[derive(Clone, Debug)]
pub(crate) struct Charset {
    encoding: &'static Encoding,
    /// What to tell the user at a byte that does not fit.
    advice: String,
}

impl Charset {
    pub fn of(
        file: &mut (impl Read + Seek),
        given: Option<&'static Encoding>,
        notes: &mut Notes,
    ) -> Result<Self, Problem> {
        let mut start = Vec::new();
        file.rewind()?;
        file.take(8).read_to_end(&mut start)?;
        if let Some(encoding) = evident_encoding(&start)?.or(given) {
            return Ok(encoding.into());
        }
        match io::copy(&mut Self::from(UTF_8).open(file)?, &mut io::sink()) {
            Ok(_) => Ok(UTF_8.into()),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => Self::detect(file, notes),
            Err(error) => Err(error.into()),
        }
    }

    /// An uncertain file is read as UTF-8, so that it fails at the line and column in question.
    fn detect(file: &mut (impl Read + Seek), notes: &mut Notes) -> Result<Self, Problem> {
        file.rewind()?;
        let (sample, utf8_lines) = sample(BufReader::new(file))?;
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&sample, true);
        let guess = detector.guess(None, Utf8Detection::Deny);
        let (name, text) = (guess.name(), guess.decode_without_bom_handling(&sample).0);
        // Short lines in a two-byte encoding are now and then valid UTF-8 by chance.
        let by_chance = if guess.is_single_byte() { 0 } else { text.lines().count() / 20 };
        let word = text.split([',', ';', '\t', '|', '"', '\r', '\n']).find(|word| !word.is_ascii());
        let example = excerpt(word.unwrap_or_default().trim());
        let advice = if utf8_lines > by_chance {
            "Other lines are, so the file mixes encodings or is damaged. Repair it, or name one \
             encoding for all of it with --encoding"
                .into()
        } else if is_convincing(&text, guess) {
            notes.add(format!("read as {name}, as in {example}; --encoding names another"));
            return Ok(guess.into());
        } else {
            format!("If it reads {example}, pass --encoding {name}; otherwise name its encoding")
        };
        Ok(Self { encoding: UTF_8, advice })
    }

    /// Reads the file from its start.
    pub fn open<'f, F: Read + Seek>(&self, file: &'f mut F) -> io::Result<Decoded<&'f mut F>> {
        file.rewind()?;
        Ok(Decoded { advice: self.advice.clone(), ..Decoded::new(file, self.encoding) })
    }
}

impl From<&'static Encoding> for Charset {
    fn from(encoding: &'static Encoding) -> Self {
        Self { encoding, advice: NAME_THE_ENCODING.into() }
    }
}

/// Whether the detector had enough to go on, or other likely code pages would give the same text.
fn is_convincing(text: &str, guess: &'static Encoding) -> bool {
    let words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_ascii());
    let words: HashSet<&str> = words.collect();
    let letters = || words.iter().flat_map(|word| word.chars()).filter(|c| !c.is_ascii());
    let is_plain = [WINDOWS_1252, WINDOWS_1250].contains(&guess)
        && words.iter().all(|word| word.contains(|c: char| c.is_ascii()) || word.len() == 2)
        && text
            .chars()
            .all(|c| c.is_ascii() || PLAIN_LETTERS.contains(c) || "€°‘’“”–—…\u{a0}".contains(c));
    is_plain || letters().count() >= EVIDENCE_LETTERS_MIN
}

/// The first lines that are not UTF-8, and how many lines among them are UTF-8 beyond ASCII.
fn sample(mut file: impl BufRead) -> io::Result<(Vec<u8>, usize)> {
    let (mut sample, mut utf8_lines, mut line) = (Vec::new(), 0, Vec::new());
    while sample.len() < SAMPLE_BYTES_MAX
        && (&mut file).take(SAMPLE_BYTES_MAX as u64).read_until(b'\n', &mut line)? > 0
    {
        if str::from_utf8(&line).is_err() {
            sample.extend(&line);
        } else if !line.is_ascii() {
            utf8_lines += 1;
        }
        line.clear();
    }
    Ok((sample, utf8_lines))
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

/// Reads text a byte or a run at a time, and counts lines that end in LF, CRLF or CR.
pub(crate) struct Scanner<R> {
    source: R,
    pub line: u64,
    after_cr: bool,
}

impl<R: BufRead> Scanner<R> {
    pub fn new(source: R) -> Self {
        Self { source, line: 1, after_cr: false }
    }

    pub fn peek(&mut self) -> io::Result<Option<u8>> {
        Ok(self.source.fill_buf()?.first().copied())
    }

    pub fn next(&mut self) -> io::Result<Option<u8>> {
        let Some(byte) = self.peek()? else { return Ok(None) };
        self.source.consume(1);
        self.line += u64::from(byte == b'\r' || (byte == b'\n' && !self.after_cr));
        self.after_cr = byte == b'\r';
        Ok(Some(byte))
    }

    pub fn eat(&mut self, wanted: impl Fn(u8) -> bool) -> io::Result<Option<u8>> {
        if self.peek()?.is_some_and(wanted) { self.next() } else { Ok(None) }
    }

    /// Copies what is buffered up to `stop` or a line end. False if there was nothing before one.
    pub fn copy_run(&mut self, stop: impl Fn(u8) -> bool, out: &mut Vec<u8>) -> io::Result<bool> {
        let text = self.source.fill_buf()?;
        let ends = |&byte: &u8| stop(byte) || is_line_end(byte);
        let length = text.iter().position(ends).unwrap_or(text.len());
        out.extend(&text[..length]);
        self.source.consume(length);
        self.after_cr &= length == 0;
        Ok(length > 0)
    }

    /// Passes over the rest of the line, and its end.
    pub fn skip_line(&mut self) -> io::Result<()> {
        while self.eat(|byte| !is_line_end(byte))?.is_some() {}
        self.eat(|byte| byte == b'\r')?;
        self.eat(|byte| byte == b'\n').map(drop)
    }
}

pub(crate) fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}
