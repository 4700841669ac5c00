//! Labels samples with their phase, route and cause. A stall's cause is decided only when its iteration
//! ends, so a sample waits here until then.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::model::incident::Cause;
use crate::model::profile::{CAUSE_LABEL, PHASE_LABEL, ProfileSample, ROUTE_LABEL};
use crate::model::series::Phase;
use crate::model::stack::Site;

/// A sample can wait seconds for its route, and this many stalls of a few milliseconds take as long.
const MOST_STALLS: usize = 1200;
const MOST_WAITING: usize = 4096;

/// A sample with the time that it stands for.
pub struct TimedSample {
    pub at: u64,
    pub phase: Option<Phase>,
    pub sites: Vec<Arc<Site>>,
    pub time: u64,
}

#[derive(Default)]
pub struct Labeller {
    /// Each with its start and end, oldest first.
    stalls: VecDeque<(u64, u64, Cause)>,
    waiting: Vec<(TimedSample, Option<Arc<str>>)>,
}

impl Labeller {
    pub fn note_stall(&mut self, start: u64, end: u64, cause: Cause) {
        if self.stalls.len() == MOST_STALLS {
            self.stalls.pop_front();
        }
        self.stalls.push_back((start, end, cause));
    }

    pub fn add(&mut self, sample: TimedSample, route: Option<Arc<str>>) {
        self.waiting.push((sample, route));
    }

    /// Every stall that began before `settled` has been noted. In an endless iteration, samples go without a cause.
    pub fn take_labelled(&mut self, settled: u64) -> Vec<ProfileSample> {
        let settled = if self.waiting.len() > MOST_WAITING { u64::MAX } else { settled };
        let label = |(TimedSample { at, phase, sites, time }, route): (TimedSample, Option<Arc<str>>)| {
            let stall = self.stalls.get(self.stalls.partition_point(|&(_, end, _)| end < at));
            let cause = stall.filter(|(start, ..)| *start <= at).map(|(.., cause)| cause.name().into());
            let labels =
                [(PHASE_LABEL, phase.map(|phase| phase.name().into())), (CAUSE_LABEL, cause), (ROUTE_LABEL, route)];
            let labels = labels.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect();
            ProfileSample { sites, labels, is_folded: false, time }
        };
        self.waiting.extract_if(.., |(sample, _)| sample.at < settled).map(label).collect()
    }
}
