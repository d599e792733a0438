//! Reads plain decimals such as `-12.375` eight digits at a time.
//!
//! A general float parser spends most of its time on mispredicted branches: the sign, the number of digits, and
//! which method suits them. This one has few, and declines whatever it cannot round correctly.

/// Three words of digits, of which at least one comes before the mark.
const MAX_DECIMALS: usize = 23;

const POWERS_OF_TEN: [u64; 9] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// For each n, the 64-bit r and the e for which 10⁻ⁿ lies between r·2⁻ᵉ and (r + 1)·2⁻ᵉ.
const RECIPROCALS: [(u64, u32); MAX_DECIMALS + 1] = {
    let mut table = [(0, 0); MAX_DECIMALS + 1];
    let mut n = 0;
    while n < table.len() {
        let power = 5_u128.pow(n as u32);
        let shift = 64 + power.ilog2();
        table[n] = ((((1 << shift) - 1) / power) as u64, shift + n as u32);
        n += 1;
    }
    table
};

/// Factors that shift all but n bytes out of a word. A shift by 64 bits would need a branch.
const SHIFTS: [u64; 9] = [0, 1 << 56, 1 << 48, 1 << 40, 1 << 32, 1 << 24, 1 << 16, 1 << 8, 1];

const EACH_BYTE: u64 = u64::MAX / 255;

/// The decimal at the start of `bytes`, and its length. It may stop short, as it does at an exponent, so the
/// caller checks that the cell ends there.
#[inline]
pub(super) fn parse(bytes: &[u8], mark: u8) -> Option<(Decimal, usize)> {
    let window: &[u8; 32] = bytes.first_chunk()?;
    let sign = usize::from(window[0] == b'-');
    // Eight bytes in which digits have become 0 to 9.
    let word = |at: usize| Some(u64::from_le_bytes(*window[sign + at..].first_chunk()?) ^ (EACH_BYTE * 0x30));

    // Closing the gap at the decimal mark leaves one run of digits.
    let whole = leading_digits(word(0)?);
    let gap = usize::from(window[sign + whole] == mark);
    let after_mark = u64::MAX.unbounded_shl(8 * whole as u32);
    let (mut mantissa, mut count) = digits(word(0)? & !after_mark | word(gap)? & after_mark);
    for at in [8, 16] {
        if count < at {
            break;
        }
        let (value, more) = digits(word(gap + at)?);
        mantissa = mantissa.checked_mul(POWERS_OF_TEN[more])?.checked_add(value)?;
        count += more;
    }
    let decimals = gap * (count - whole);
    if whole == 0 || decimals < gap {
        return None;
    }
    Some((Decimal { mantissa, decimals: decimals as u32, sign: sign as u32 }, sign + gap + count))
}

/// A number that is read but not yet rounded. The processor overlaps the rounding of several cells only if
/// that has a loop to itself.
#[derive(Clone, Copy)]
pub(super) struct Decimal {
    mantissa: u64,
    decimals: u32,
    sign: u32,
}

impl Decimal {
    /// Stands for a cell that is no plain decimal.
    pub const NONE: Self = Self { mantissa: 0, decimals: u32::MAX, sign: 0 };

    #[inline]
    pub fn round(self) -> Option<f64> {
        let magnitude = scale(self.mantissa, self.decimals as usize)?;
        Some(f64::from_bits(magnitude.to_bits() | u64::from(self.sign) << 63))
    }
}

#[inline]
fn leading_digits(word: u64) -> usize {
    // Adding 118 sets the top bit of any byte above 9.
    ((word.wrapping_add(EACH_BYTE * 118) | word) & (EACH_BYTE * 128)).trailing_zeros() as usize / 8
}

/// The value and the count of a word's leading digits, merged into pairs, then fours, then all eight.
#[inline]
fn digits(word: u64) -> (u64, usize) {
    let count = leading_digits(word);
    let ones = word.wrapping_mul(SHIFTS[count]);
    let pairs = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32, count)
}

/// The `f64` nearest to mantissa · 10⁻ᵈᵉᶜⁱᵐᵃˡˢ.
#[inline]
fn scale(mantissa: u64, decimals: usize) -> Option<f64> {
    if decimals < POWERS_OF_TEN.len() && mantissa < 1 << 53 {
        // Both operands are exact, so the division rounds once.
        return Some(mantissa as i64 as f64 / POWERS_OF_TEN[decimals] as i64 as f64);
    }
    let (reciprocal, shift) = *RECIPROCALS.get(decimals)?;
    let zeros = mantissa.leading_zeros();
    let product = ((u128::from(mantissa.unbounded_shl(zeros)) * u128::from(reciprocal)) >> 66) as i64;
    let power_of_two = f64::from_bits(u64::from(1023 + 66 - shift - zeros) << 52);
    // The exact product is less than 2 above this one, so where both ends round alike, it does too.
    (product as f64 == (product + 2) as f64).then_some(product as f64 * power_of_two)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    fn parse(text: &str) -> Option<u64> {
        let padded = format!("{text},{:032}", 0);
        super::parse(padded.as_bytes(), b'.')
            .filter(|&(_, length)| length == text.len())
            .and_then(|(decimal, _)| decimal.round())
            .map(f64::to_bits)
    }

    #[test]
    fn takes_plain_decimals_and_declines_the_rest() {
        for text in ["0", "-0", "12", "-12.375", "0.30000000000000004", "17000000.123456", "1700000000123"] {
            assert_eq!(parse(text), text.parse().ok().map(f64::to_bits), "{text}");
        }
        // The last lies halfway between two floats.
        for text in ["", "-", ".", "1.", "1e3", "1.2.3", "18446744073709551616", "9007199254740993"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            cases: std::cmp::max(20_000, ProptestConfig::default().cases),
            ..ProptestConfig::default()
        })]

        #[test]
        fn agrees_with_the_standard_library(bits: u64, shift in 0..64, decimals in 0..30_usize) {
            let mut text = format!("{:01$}", bits >> shift, decimals + 1);
            text.insert(text.len() - decimals, '.');
            let text = text.trim_end_matches('.');
            prop_assert!(parse(text).is_none_or(|bits| Ok(f64::from_bits(bits)) == text.parse()), "{}", text);
        }
    }
}
