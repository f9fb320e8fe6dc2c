//! How a float's bits are divided, from which all its limits follow.

/// A sign bit, then the exponent, then the fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FloatFormat {
    pub exponent_bits: u32,
    pub fraction_bits: u32,
    /// Without one, all ones are NaN and every other pattern is a number.
    pub has_infinity: bool,
}

impl FloatFormat {
    /// The format with infinities and NaNs in its top exponent, as IEEE 754 has them.
    pub(super) const fn ieee(exponent_bits: u32, fraction_bits: u32) -> Self {
        Self {
            exponent_bits,
            fraction_bits,
            has_infinity: true,
        }
    }

    /// Magnitudes are ordered as their bits are, and from these bits on they are not finite.
    pub const fn least_not_finite(self) -> u64 {
        match self.has_infinity {
            true => ((1 << self.exponent_bits) - 1) << self.fraction_bits,
            false => (1 << (self.exponent_bits + self.fraction_bits)) - 1,
        }
    }

    /// The least bits of a magnitude that are a NaN. All greater ones are too.
    pub const fn least_nan(self) -> u64 {
        self.least_not_finite() + self.has_infinity as u64
    }

    /// The bits of the NaN that arithmetic gives.
    pub const fn usual_nan(self) -> u64 {
        self.least_not_finite() | 1 << (self.fraction_bits - 1)
    }

    fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// The gap above 1.
    pub fn epsilon(self) -> f64 {
        2f64.powi(-(self.fraction_bits as i32))
    }

    /// The least positive value that has all the bits of precision.
    pub fn least_normal(self) -> f64 {
        2f64.powi(1 - self.bias())
    }

    /// The greatest finite value.
    pub fn greatest(self) -> f64 {
        let bits = self.least_not_finite() - 1;
        let fraction = (bits % (1 << self.fraction_bits)) as f64 * self.epsilon();
        (1.0 + fraction) * 2f64.powi((bits >> self.fraction_bits) as i32 - self.bias())
    }
}
