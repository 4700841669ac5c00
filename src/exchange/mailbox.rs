//! Memory that JavaScript shares with the binary. A load or a store there costs far less than a call's argument.

use super::live::Gauge;

pub const MOST_ARGUMENTS: usize = 4;

/// lib/routes/calls.js has the same layout. All but `wanted_requests` hold doubles.
#[derive(Debug, Default)]
#[repr(C, align(64))]
pub struct Mailbox {
    /// Written by the side thread: for each request that it wants described, the bit of its token's remainder.
    pub wanted_requests: Gauge,
    pub requests: Gauge,
    result: Gauge,
    arguments: [Gauge; MOST_ARGUMENTS],
}

impl Mailbox {
    pub fn request_count(&self) -> u64 {
        f64::from_bits(self.requests.get()) as u64
    }

    #[inline]
    pub fn arguments<const N: usize>(&self) -> [f64; N] {
        std::array::from_fn(|at| f64::from_bits(self.arguments[at].get()))
    }

    #[inline]
    pub fn set_result(&self, result: f64) {
        self.result.set(result.to_bits());
    }
}
