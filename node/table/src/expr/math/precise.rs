//! `exp` and `ln` to the nearest double, as MySQL's C library gives them. `libm`'s can be one off
//! in the last digit, which shows in results as common as `EXP(1)`.

use std::f64::consts::LN_2;

/// What [`LN_2`] lacks of the true value.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
/// Beyond this, results near the ends of a double's range, and `libm`'s will do.
const EXPONENT_MAX: f64 = 700.0;
const SERIES_TERMS: u8 = 20;

/// The sum of two doubles, of which the second is too small to change the first.
#[derive(Clone, Copy)]
struct Wide(f64, f64);

impl Wide {
    fn plus(self, other: f64) -> Self {
        let sum = self.0 + other;
        let taken = sum - self.0;
        Self::new(sum, (self.0 - (sum - taken)) + (other - taken) + self.1)
    }

    fn times(self, other: Self) -> Self {
        let product = self.0 * other.0;
        Self::new(product, self.0.mul_add(other.0, -product) + self.0 * other.1 + self.1 * other.0)
    }

    fn over(self, divisor: f64) -> Self {
        let quotient = self.0 / divisor;
        Self::new(quotient, (quotient.mul_add(-divisor, self.0) + self.1) / divisor)
    }

    fn new(large: f64, small: f64) -> Self {
        let sum = large + small;
        Self(sum, small - (sum - large))
    }
}

/// Takes out the powers of two, and sums Taylor's series for the rest.
fn wide_exp(x: f64) -> Wide {
    let twos = (x / LN_2).round();
    let rest = Wide(LN_2, LN_2_REST).times(Wide(-twos, 0.0)).plus(x);
    let next = |sum: Wide, term: u8| sum.times(rest).over(term.into()).plus(1.0);
    let Wide(large, small) = (1..=SERIES_TERMS).rev().fold(Wide(1.0, 0.0), next);
    Wide(libm::scalbn(large, twos as i32), libm::scalbn(small, twos as i32))
}

pub(in crate::expr) fn exp(x: f64) -> f64 {
    if x.abs() < EXPONENT_MAX { wide_exp(x).0 } else { libm::exp(x) }
}

/// One step of Newton's method from `libm`'s result.
pub(in crate::expr) fn ln(x: f64) -> f64 {
    let guess = libm::log(x);
    if guess.abs() < EXPONENT_MAX { guess - wide_exp(guess).plus(-x).0 / x } else { guess }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::{E, LN_10};

    use super::*;

    #[test]
    fn results_are_the_nearest_doubles() {
        assert_eq!([0.0, 1.0, -1.0].map(exp), [1.0, E, 0.367_879_441_171_442_33]);
        assert_eq!([1.0, 2.0, 3.0, 10.0].map(ln), [0.0, LN_2, 1.098_612_288_668_109_8, LN_10]);
    }
}
