//! Turns a file's packets into UTF-8, or leaves them as they are.

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

const MARK_BYTES_MAX: usize = 3;

pub enum Decoding {
    /// Waits for enough bytes to see a byte-order mark, which overrules the statement.
    Starting(Vec<u8>, Option<&'static Encoding>),
    Raw,
    From(Decoder),
}

impl Decoding {
    pub fn new(declared: Option<&'static Encoding>) -> Self {
        Self::Starting(Vec::new(), declared)
    }

    pub fn encoding(&self) -> Option<&'static Encoding> {
        if let Self::From(decoder) = self { Some(decoder.encoding()) } else { None }
    }

    /// Appends to `text`. Returns false if it stopped at a byte that the encoding does not have.
    pub fn decode(&mut self, bytes: &[u8], is_last: bool, text: &mut Vec<u8>) -> bool {
        match self {
            Self::Starting(start, declared) => {
                start.extend(bytes);
                if start.len() < MARK_BYTES_MAX && !is_last {
                    return true;
                }
                let start = std::mem::take(start);
                let (encoding, mark_bytes) = match Encoding::for_bom(&start) {
                    Some((marked, length)) => (Some(marked), length),
                    None => (*declared, 0),
                };
                *self = match encoding.filter(|encoding| *encoding != UTF_8) {
                    Some(encoding) => Self::From(encoding.new_decoder_without_bom_handling()),
                    None => Self::Raw,
                };
                self.decode(&start[mark_bytes..], is_last, text)
            }
            Self::Raw => {
                text.extend(bytes);
                true
            }
            Self::From(decoder) => {
                let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
                let mut decoded = String::with_capacity(room.unwrap_or_default());
                let (result, _) =
                    decoder.decode_to_string_without_replacement(bytes, &mut decoded, is_last);
                text.extend(decoded.bytes());
                result == DecoderResult::InputEmpty
            }
        }
    }
}
