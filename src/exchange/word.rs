//! What travels in the ring from the loop thread: a sample in one word, and a finished request in several.

use super::message::{Kind, Measured};
use crate::model::routes::FinishedRequest;

const VALUE_BITS: u32 = 56;
const VALUE_MASK: u64 = (1 << VALUE_BITS) - 1;
/// A sample's weight lies above its value, which leaves that 78 hours.
const WEIGHT_SHIFT: u32 = 48;
const LARGEST_SAMPLE: u64 = (1 << WEIGHT_SHIFT) - 1;
/// No kind has this index.
const REQUEST_TAG: usize = 0xff;
pub const REQUEST_WORDS: usize = 6;
const ROUTE_SHIFT: u32 = 32;
const STATUS_SHIFT: u32 = 40;
const ABANDONED_SHIFT: u32 = 50;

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

    /// `None` for the first word of a request.
    #[inline]
    pub fn sample(self) -> Option<Measured> {
        let kind = Kind::at((self.0 >> VALUE_BITS) as usize)?;
        Some(Measured { kind, value: self.0 & LARGEST_SAMPLE, weight: (self.0 >> WEIGHT_SHIFT) as u8 })
    }

    #[inline]
    pub fn of_request(request: FinishedRequest) -> [Self; REQUEST_WORDS] {
        let FinishedRequest { token, route, status, abandoned, duration, ended_at, answered_at, answered_in, .. } =
            request;
        let head = u64::from(token)
            | u64::from(route) << ROUTE_SHIFT
            | u64::from(status) << STATUS_SHIFT
            | u64::from(abandoned) << ABANDONED_SHIFT;
        // The instants count from boot, and can outgrow a tagged word. The reader knows their places from the head.
        [
            Self::tagged(REQUEST_TAG, head),
            Self(duration),
            Self(ended_at),
            Self(answered_at.unwrap_or(0)),
            Self(answered_in),
            Self(request.answered_after),
        ]
    }

    #[inline]
    pub fn request(words: [Self; REQUEST_WORDS]) -> FinishedRequest {
        let [head, duration, ended_at, answered_at, answered_in, answered_after] = words.map(|word| word.0);
        FinishedRequest {
            token: head as u32,
            route: (head >> ROUTE_SHIFT) as u16 & 0xff,
            status: (head >> STATUS_SHIFT) as u16 & 0x3ff,
            abandoned: head >> ABANDONED_SHIFT & 1 == 1,
            duration,
            ended_at,
            answered_at: Some(answered_at).filter(|&at| at != 0),
            answered_in,
            answered_after,
        }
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
                route: random.u16(..256),
                status: random.u16(..1000),
                abandoned: random.bool(),
                duration: value,
                ended_at: random.u64(..),
                answered_at: random.bool().then(|| random.u64(1..)),
                answered_in: random.u64(..),
                answered_after: random.u64(..),
            };
            let words = Word::of_request(request);
            assert_eq!((Word::request(words), words[0].sample()), (request, None));
        }
    }
}
