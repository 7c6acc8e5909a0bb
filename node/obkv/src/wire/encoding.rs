//! Numbers, strings, lists and records.

/// An item of two bytes can take a hundred in memory, so a message's lists are bounded together.
const ITEMS_MAX: usize = 1 << 20;
const RECORD_VERSION: i64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("it ends in the middle of a field")]
    Truncated,
    #[error("a number has more than 64 bits")]
    LongNumber,
    #[error("a name is not UTF-8")]
    NotUtf8,
    #[error("its lists hold more than {ITEMS_MAX} items")]
    TooManyItems,
    #[error("it holds a value of type {0}, which is not supported")]
    UnknownType(u8),
}

pub type Decoded<T> = Result<T, Malformed>;

pub trait Wire: Sized {
    fn put(&self, out: &mut Vec<u8>);

    fn take(input: &mut Input) -> Decoded<Self>;

    fn decode(bytes: &[u8]) -> Decoded<Self> {
        Self::take(&mut Input { rest: bytes, items_left: ITEMS_MAX })
    }
}

pub struct Input<'a> {
    rest: &'a [u8],
    items_left: usize,
}

impl<'a> Input<'a> {
    pub(super) fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub(super) fn take<T: Wire>(&mut self) -> Decoded<T> {
        T::take(self)
    }

    pub(super) fn array<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        let (array, rest) = self.rest.split_first_chunk().ok_or(Malformed::Truncated)?;
        self.rest = rest;
        Ok(*array)
    }

    /// Bytes after their count.
    fn counted(&mut self) -> Decoded<&'a [u8]> {
        let length = self.take::<u64>()?.try_into().unwrap_or(usize::MAX);
        self.rest.split_off(..length).ok_or(Malformed::Truncated)
    }

    /// Counted bytes, and then a zero that the count leaves out.
    pub(super) fn string(&mut self) -> Decoded<&'a [u8]> {
        let bytes = self.counted()?;
        self.array::<1>().map(|_| bytes)
    }

    pub(super) fn items<T>(
        &mut self,
        count: u64,
        mut item: impl FnMut(&mut Self) -> Decoded<T>,
    ) -> Decoded<Vec<T>> {
        let left = (self.items_left as u64).checked_sub(count).ok_or(Malformed::TooManyItems)?;
        self.items_left = left as usize;
        (0..count).map(|_| item(self)).collect()
    }

    /// `fields` sees only the record's body, and what it leaves of that is skipped.
    pub(super) fn record<T>(&mut self, fields: impl FnOnce(&mut Self) -> Decoded<T>) -> Decoded<T> {
        let _version: i64 = self.take()?;
        let mut body = Self { rest: self.counted()?, items_left: self.items_left };
        let record = fields(&mut body);
        self.items_left = body.items_left;
        record
    }
}

pub(super) fn put_string(out: &mut Vec<u8>, bytes: &[u8]) {
    (bytes.len() as u64).put(out);
    out.extend_from_slice(bytes);
    out.push(0);
}

/// What `content` writes, after its length.
pub(super) fn put_counted(out: &mut Vec<u8>, content: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    content(out);
    let end = out.len();
    ((end - start) as u64).put(out);
    let count_bytes = out.len() - end;
    out[start..].rotate_right(count_bytes);
}

pub(super) fn put_record(out: &mut Vec<u8>, fields: impl FnOnce(&mut Vec<u8>)) {
    RECORD_VERSION.put(out);
    put_counted(out, fields);
}

/// Declares a record. A field that a sender left off the end has its default.
macro_rules! record {
    ($(#[$doc:meta])* $name:ident {
        $($(#[$field_doc:meta])* $field:ident: $type:ty $(= $default:expr)?,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: record!(@default $($default)?),)* }
            }
        }

        impl Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                put_record(out, |out| { $(self.$field.put(out);)* });
            }

            fn take(input: &mut Input) -> Decoded<Self> {
                input.record(|body| Ok(Self {$(
                    $field: if body.is_empty() { record!(@default $($default)?) } else { body.take()? },
                )*}))
            }
        }
    };
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
}
pub(super) use record;

/// Declares a number whose values have names. Any other value still decodes.
macro_rules! numbered {
    ($(#[$doc:meta])* $name:ident($type:ty) { $($(#[$its_doc:meta])* $label:ident = $number:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name(pub $type);

        impl $name {
            $($(#[$its_doc])* pub const $label: Self = Self($number);)*
        }

        impl Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                self.0.put(out);
            }

            fn take(input: &mut Input) -> Decoded<Self> {
                input.take().map(Self)
            }
        }
    };
}
pub(super) use numbered;

impl Wire for u8 {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }

    fn take(input: &mut Input) -> Decoded<Self> {
        input.array().map(|[byte]| byte)
    }
}

impl Wire for bool {
    fn put(&self, out: &mut Vec<u8>) {
        out.push((*self).into());
    }

    fn take(input: &mut Input) -> Decoded<Self> {
        Ok(input.take::<u8>()? != 0)
    }
}

/// LEB128.
impl Wire for u64 {
    fn put(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    fn take(input: &mut Input) -> Decoded<Self> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte: u8 = input.take()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(Malformed::LongNumber)
    }
}

impl Wire for i64 {
    fn put(&self, out: &mut Vec<u8>) {
        self.cast_unsigned().put(out);
    }

    fn take(input: &mut Input) -> Decoded<Self> {
        input.take().map(u64::cast_signed)
    }
}

impl Wire for i32 {
    fn put(&self, out: &mut Vec<u8>) {
        u64::from(self.cast_unsigned()).put(out);
    }

    fn take(input: &mut Input) -> Decoded<Self> {
        Ok(input.take::<u64>()? as i32)
    }
}

impl Wire for String {
    fn put(&self, out: &mut Vec<u8>) {
        put_string(out, self.as_bytes());
    }

    fn take(input: &mut Input) -> Decoded<Self> {
        str::from_utf8(input.string()?).map(str::to_owned).map_err(|_| Malformed::NotUtf8)
    }
}

/// A string of any bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Blob(pub Vec<u8>);

impl Wire for Blob {
    fn put(&self, out: &mut Vec<u8>) {
        put_string(out, &self.0);
    }

    fn take(input: &mut Input) -> Decoded<Self> {
        Ok(Self(input.string()?.to_vec()))
    }
}

/// Words for a person. Unlike a string's, their final zero is counted, and left out if they are none.
pub(super) fn put_message(out: &mut Vec<u8>, message: &str) {
    put_counted(out, |out| out.extend(message.bytes().chain((!message.is_empty()).then_some(0))));
}

pub(super) fn take_message(input: &mut Input) -> Decoded<String> {
    let bytes = input.counted()?;
    Ok(String::from_utf8_lossy(bytes.strip_suffix(&[0]).unwrap_or(bytes)).into_owned())
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u64).put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(input: &mut Input) -> Decoded<Self> {
        let count = input.take()?;
        input.items(count, T::take)
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }

    fn take(input: &mut Input) -> Decoded<Self> {
        Ok((input.take()?, input.take()?))
    }
}

/// A record without fields.
impl Wire for () {
    fn put(&self, out: &mut Vec<u8>) {
        put_record(out, |_| {});
    }

    fn take(input: &mut Input) -> Decoded<Self> {
        input.record(|_| Ok(()))
    }
}
