//! Finds a file's encoding: by its first bytes, by an option, or by enough of its text.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read, Seek};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1250, WINDOWS_1252};

use crate::problem::excerpt;
use crate::text::{Decoded, NAME_THE_ENCODING, evident_encoding};
use crate::{Notes, Problem};

const SAMPLE_BYTES_MAX: usize = 256 << 10;
/// With fewer letters beyond ASCII than this, in different words, the detector often errs.
const EVIDENCE_LETTERS_MIN: usize = 16;
/// The Western and Central European code pages agree on these, or else one has a rare letter there.
const PLAIN_LETTERS: &str = "àáâäåçéëíîïóôöúüßÁÂÄÅÇÉËÍÎÓÔÖÚÜ";

/// How to decode a file.
#[derive(Clone, Debug)]
pub struct Charset {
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
        Ok(Decoded::new(file, self.encoding).advising(self.advice.clone()))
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
