//! What travels in the ring from the loop thread: a sample in one word, and a finished request in two.

use super::message::{Kind, Measured};
use crate::model::routes::FinishedRequest;

const VALUE_BITS: u32 = 56;
const VALUE_MASK: u64 = (1 << VALUE_BITS) - 1;
/// A sample's weight lies above its value, which leaves that 78 hours.
const WEIGHT_SHIFT: u32 = 48;
const LARGEST_SAMPLE: u64 = (1 << WEIGHT_SHIFT) - 1;
/// No kind has this index.
const REQUEST_TAG: usize = 0xff;
const ROUTE_SHIFT: u32 = 32;
const FAILED_SHIFT: u32 = 48;

#[derive(Clone, Copy, Debug)]
pub struct Word(pub u64);

impl Word {
    #[inline]
    fn tagged(tag: usize, value: u64) -> Self {
        Self((tag as u64) << VALUE_BITS | value & VALUE_MASK)
    }

    #[inline]
    pub fn of_sample(Measured { kind, value, weight }: Measured) -> Self {
        Self::tagged(kind.index(), u64::from(weight) << WEIGHT_SHIFT | value.min(LARGEST_SAMPLE))
    }

    /// `None` for either word of a request.
    #[inline]
    pub fn sample(self) -> Option<Measured> {
        let kind = Kind::at((self.0 >> VALUE_BITS) as usize)?;
        Some(Measured { kind, value: self.0 & LARGEST_SAMPLE, weight: (self.0 >> WEIGHT_SHIFT) as u8 })
    }

    #[inline]
    pub fn of_request(FinishedRequest { token, route, failed, duration }: FinishedRequest) -> [Self; 2] {
        let head = u64::from(token) | u64::from(route) << ROUTE_SHIFT | u64::from(failed) << FAILED_SHIFT;
        [head, duration].map(|value| Self::tagged(REQUEST_TAG, value))
    }

    #[inline]
    pub fn request([Self(head), Self(tail)]: [Self; 2]) -> FinishedRequest {
        let (route, failed) = ((head >> ROUTE_SHIFT) as u16, head >> FAILED_SHIFT & 1 == 1);
        FinishedRequest { token: head as u32, route, failed, duration: tail & VALUE_MASK }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_and_requests_come_out_as_they_went_in_and_are_told_apart() {
        let mut random = fastrand::Rng::with_seed(1);
        for kind in Kind::all().flat_map(|kind| [kind; 100]) {
            let value = VALUE_MASK >> random.u32(..=VALUE_BITS);
            let sample = Measured { kind, value: value.min(LARGEST_SAMPLE), weight: random.u8(..) };
            assert_eq!(Word::of_sample(Measured { value, ..sample }).sample(), Some(sample));

            let request = FinishedRequest {
                token: random.u32(..),
                route: random.u16(..),
                failed: random.bool(),
                duration: value,
            };
            let words = Word::of_request(request);
            assert_eq!((Word::request(words), words.map(Word::sample)), (request, [None; 2]));
        }
    }
}
