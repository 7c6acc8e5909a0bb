//! Which partition a row is in, exactly as OceanBase 4.2.1 has it.

use ttl::calendar::DAY;

use crate::value::{Collation, Value};

/// `PARTITION BY HASH`. An unsigned value is read as a signed one.
pub fn by_hash(value: &Value, count: usize) -> usize {
    let number = match *value {
        Value::Int(number) => number,
        Value::UInt(number) => number.cast_signed(),
        _ => 0,
    };
    (number.saturating_abs().cast_unsigned() % count as u64) as usize
}

/// `PARTITION BY KEY`.
pub fn by_key<'a>(values: impl IntoIterator<Item = &'a Value>, count: usize) -> usize {
    (hash(values).cast_signed().unsigned_abs() % count as u64) as usize
}

fn hash<'a>(values: impl IntoIterator<Item = &'a Value>) -> u64 {
    values.into_iter().fold(0, |seed, value| match value {
        Value::Null => murmur(&[0; 4], seed),
        Value::Int(number)
        | Value::Time(number, _)
        | Value::DateTime(number, _)
        | Value::Timestamp(number, _) => murmur(&number.to_le_bytes(), seed),
        Value::UInt(number) => murmur(&number.to_le_bytes(), seed),
        Value::Bytes(bytes) => murmur(bytes, seed),
        Value::Text(text, Collation::Bin) => murmur(text.trim_end_matches(' ').as_bytes(), seed),
        Value::Text(text, Collation::GeneralCi) => hash_weights(text.trim_end_matches(' '), seed),
        Value::Date(micros) => murmur(&(micros / DAY).to_le_bytes(), seed),
        // Adding zero turns -0 into 0.
        Value::Float(number) => murmur(&(f64::from(*number) + 0.0).to_le_bytes(), seed),
        Value::Double(number) => murmur(&(number + 0.0).to_le_bytes(), seed),
        // OceanBase's way with the rest is not known.
        Value::Enum(.., index) => murmur(&u64::from(*index).to_le_bytes(), seed),
        Value::Decimal(number) => {
            let mut key = Vec::new();
            number.write_sort_key(&mut key);
            murmur(&key, seed)
        }
        Value::Json(text) => murmur(text.as_bytes(), seed),
    })
}

/// Hashes two bytes of weight for each character, 128 bytes at a time.
fn hash_weights(text: &str, mut seed: u64) -> u64 {
    let mut weights = text.chars().map(|character| Collation::GeneralCi.weight(character) as u16);
    let mut chunk = [[0; 2]; 64];
    loop {
        let slots = chunk.iter_mut().zip(&mut weights);
        let filled = slots.map(|(slot, weight)| *slot = weight.to_le_bytes()).count();
        if filled == 0 {
            return seed;
        }
        seed = murmur(chunk[..filled].as_flattened(), seed);
    }
}

/// MurmurHash64A.
fn murmur(data: &[u8], seed: u64) -> u64 {
    const M: u64 = 0xc6a4_a793_5bd1_e995;
    let mix = |x: u64| x ^ (x >> 47);
    let (words, tail) = data.as_chunks();
    let mut x = seed ^ (data.len() as u64).wrapping_mul(M);
    for &word in words {
        x = (x ^ mix(u64::from_le_bytes(word).wrapping_mul(M)).wrapping_mul(M)).wrapping_mul(M);
    }
    if !tail.is_empty() {
        let tail = tail.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        x = (x ^ tail).wrapping_mul(M);
    }
    mix(mix(x).wrapping_mul(M))
}

/// The expected values were recorded from OceanBase's engine.
#[cfg(test)]
mod tests {
    use ttl::Zone;

    use super::*;
    use crate::value::ColumnType;

    #[test]
    fn hash_takes_the_absolute_signed_value() {
        assert_eq!(by_hash(&Value::Int(-100), 97), 3);
        assert_eq!(by_hash(&Value::UInt(u64::MAX - 4), 97), 5);
        assert_eq!(by_hash(&Value::Int(i64::MIN), 97), 78);
        assert_eq!(by_hash(&Value::Null, 97), 0);
    }

    #[test]
    fn key_places_text_by_its_weights() {
        let place = |count| move |text: &str| by_key([&text.into()], count);
        assert_eq!(["k1", "k2", "k3"].map(place(3)), [2, 1, 2]);
        let texts = ["", "B", "a", "Привет", "蚂蚁", "résumé", "Straße", "Ünï", "a b"];
        assert_eq!(texts.map(place(7)), [0, 0, 1, 1, 2, 3, 3, 5, 5]);
    }

    #[test]
    fn key_places_a_float_as_a_double() {
        let place = |number| by_key([&Value::Float(number)], 5);
        assert_eq!([0.0, -0.0, 1.5, 2.0].map(place), [1, 1, 3, 3]);
    }

    #[test]
    fn key_hashes_every_type() {
        let bin = |text: &str| Value::Text(text.into(), Collation::Bin);
        let bytes = |bytes: &[u8]| Value::Bytes(bytes.into());
        let time = |of: ColumnType| {
            let zone = Zone::parse("+08:00").unwrap();
            of.store("2024-01-02 03:04:05.678901".into(), "c", &zone).unwrap()
        };
        let vectors = [
            (vec![Value::Int(1)], 0x8fbb_8d81_5c9e_092e, 76),
            (vec![Value::UInt(1)], 0x8fbb_8d81_5c9e_092e, 76),
            (vec![Value::Int(-1)], 0x3a8e_59c4_e2c5_76dd, 53),
            (vec![Value::Int(42)], 0xd2df_4d44_ebb8_b210, 74),
            (vec![Value::Null], 0x6097_d7ce_f65a_a5e7, 92),
            (vec!["k1".into()], 0xb270_328a_e4d4_4b65, 39),
            (vec!["K1  ".into()], 0xb270_328a_e4d4_4b65, 39),
            (vec!["".into()], 0, 0),
            (vec!["Straße".into()], 0xd5af_1fd4_0609_a5c0, 62),
            (vec!["😀".into()], 0x2943_117e_63e5_9537, 45),
            (vec!["x".repeat(64).into()], 0xd48e_aac2_9e21_5c0f, 47),
            (vec!["x".repeat(65).into()], 0x619f_7072_f3c1_ff80, 50),
            (vec![bin("k1")], 0x0ba1_757a_bdb1_9190, 64),
            (vec![bin("k1 ")], 0x0ba1_757a_bdb1_9190, 64),
            (vec![bytes(b"k1 ")], 0xde77_1fd5_caf3_bb03, 83),
            (vec![bytes(b"k1\0\0")], 0x3c00_9298_0903_9227, 87),
            (vec![time(ColumnType::DateTime(6))], 0x9a43_7988_8b90_c9ab, 16),
            (vec![time(ColumnType::Timestamp(6))], 0x60f6_7fe3_59a6_4cb0, 78),
            (vec![time(ColumnType::Date)], 0xb661_7251_75f0_fbc5, 56),
            (vec![Value::Int(42), "k1".into()], 0xdd19_3c38_11cc_d45f, 4),
            (vec!["k1".into(), Value::Int(42)], 0x3b5c_3eeb_fa96_98f9, 91),
            (vec![Value::Int(42), "".into()], 0xd2df_4d44_ebb8_b210, 74),
            (vec![Value::Int(42), bytes(b"")], 0x678e_0c19_d856_e95a, 47),
            (vec![Value::Int(42), Value::Null], 0x0d06_ea24_6525_265c, 65),
        ];
        for (values, expected_hash, partition) in vectors {
            assert_eq!(
                (hash(&values), by_key(&values, 97)),
                (expected_hash, partition),
                "{values:?}"
            );
        }
    }
}
