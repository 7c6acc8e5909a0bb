use super::*;

fn decimal(text: &str) -> Decimal {
    text.parse().unwrap()
}

#[test]
fn text_keeps_all_sixty_five_digits() {
    let widest = format!("-{}.{}", "9".repeat(35), "9".repeat(30));
    for text in ["0", "0.00", "-0.05", "9223372036854775808", &widest] {
        assert_eq!(decimal(text).to_string(), text);
        assert_eq!(Decimal::from_bytes(&decimal(text).to_bytes()), Some(decimal(text)));
    }
    for (text, expected) in [("1.5e2", "150"), ("+.5E-2", "0.005"), ("-0.0", "0.0"), ("0e99", "0")]
    {
        assert_eq!(decimal(text).to_string(), expected);
    }
    for text in ["", "1x", "1e65", "1e99999999999"] {
        assert!(text.parse::<Decimal>().is_err(), "{text}");
    }
}

#[test]
fn a_quotient_keeps_more_than_it_shows() {
    let third = decimal("1").divided_by(&decimal("3")).unwrap();
    assert_eq!(third.to_string(), "0.3333");
    assert_eq!(third.times(&decimal("3")).to_string(), "1.0000");
    assert_eq!(third.rescaled(10).to_string(), "0.3333333330");
    assert_eq!(third.divided_by(&Decimal::ZERO), None);
}

#[test]
fn each_rounding_goes_its_own_way() {
    use Rounding::{Ceiling, Floor, Nearest, TowardZero};
    for (text, places, expected) in [
        ("2.5", 0, ["3", "2", "2", "3"]),
        ("-2.5", 0, ["-3", "-2", "-3", "-2"]),
        ("-0.04", 1, ["0.0", "0.0", "-0.1", "0.0"]),
        ("149", -2, ["100", "100", "100", "200"]),
        ("7", 2, ["7.00"; 4]),
    ] {
        let rounded = |rounding| decimal(text).rounded(places, rounding).to_string();
        assert_eq!([Nearest, TowardZero, Floor, Ceiling].map(rounded), expected);
    }
}

#[test]
fn arithmetic_and_keys_agree_with_integers_at_any_size() {
    let mut random = fastrand::Rng::with_seed(1);
    let key = |number: &Decimal, next_column| {
        let mut key = Vec::new();
        number.write_sort_key(&mut key);
        key.push(next_column);
        key
    };
    for _ in 0..5000 {
        let [(a, a_scale), (b, b_scale)] =
            [(); 2].map(|()| (random.i128(..) >> random.u32(62..128), random.u8(0..4)));
        let (x, y) = (Decimal::new(a, a_scale), Decimal::new(b, b_scale));
        let (a, b) = (a * 10_i128.pow((3 - a_scale).into()), b * 10_i128.pow((3 - b_scale).into()));
        assert_eq!(x.plus(&y).rescaled(3), Decimal::new(a + b, 3));
        assert_eq!(key(&x, 255).cmp(&key(&y, 0)), a.cmp(&b).then(Ordering::Greater));
        if let Some(rest) = x.remainder(&y) {
            assert_eq!(rest.rescaled(3), Decimal::new(a % b, 3));
            assert_eq!(x.times(&y).divided_by(&y).unwrap().compare(&x), Ordering::Equal);
        }
    }
}
