//! The HDR histograms and exact totals that samples are recorded into.

use crate::exchange::live::{Live, SMALL_DRAINS};
use crate::exchange::message::{Kind, Measured};
use crate::model::counts::Recorder;
use crate::model::series::{Phase, Series};
use crate::model::snapshot::Snapshot;

#[derive(Clone, Copy, Default)]
struct Totals {
    samples: u64,
    /// With all that the samples stand for.
    count: u64,
    total: u64,
    max: u64,
}

#[derive(Default)]
pub struct Histograms {
    by_series: [Recorder; Series::COUNT],
    totals: [Totals; Kind::COUNT],
    /// For each phase, the iterations in which it did not run.
    zeros: [u64; Phase::ALL.len()],
    /// How much of `Live::small_drains` has been taken over.
    small_drains: [u64; SMALL_DRAINS],
}

impl Histograms {
    #[inline]
    pub fn record(&mut self, sample: Measured) {
        self.totals[sample.kind.index()].samples += 1;
        self.add(sample.kind, sample.value, sample.weight.into());
    }

    #[inline]
    fn add(&mut self, kind: Kind, value: u64, times: u64) {
        let totals = &mut self.totals[kind.index()];
        totals.count += times;
        totals.total += value * times;
        totals.max = totals.max.max(value);
        if let Some(series) = kind.series() {
            self.by_series[series as usize].record(value, times);
        }
    }

    fn take_small_drains(&mut self, live: &Live) {
        for (size, drains) in live.small_drains.iter().map(|drains| drains.get()).enumerate() {
            let added = drains - std::mem::replace(&mut self.small_drains[size], drains);
            if added > 0 {
                self.add(Kind::of(Series::PerDrain), size as u64, added);
            }
        }
    }

    /// Brings the snapshot's tallies and sample counters up to date, with what the loop thread could not send.
    pub fn write_to(&mut self, snapshot: &mut Snapshot, live: &Live) {
        self.take_small_drains(live);
        let mut sums = [Totals::default(); Series::COUNT];
        let mut counts = [0; Kind::COUNT];
        snapshot.counters.dropped = 0;
        for kind in Kind::all() {
            let (sent, lost) = (self.totals[kind.index()], &live.lost[kind.index()]);
            let Some(series) = kind.series() else {
                snapshot.counters.untimed = sent.total + lost.total.get();
                continue;
            };
            let (sum, dropped) = (&mut sums[series as usize], lost.count.get());
            counts[kind.index()] = sent.samples + dropped;
            sum.count += sent.count + lost.weight.get();
            sum.total += sent.total + lost.total.get();
            sum.max = sum.max.max(sent.max).max(lost.max.get());
            snapshot.counters.dropped += dropped;
        }
        snapshot.counters.tasks_by_phase =
            Phase::ALL.map(|phase| counts[Kind::task_in(phase).index()] + live.untimed_tasks[phase as usize].get());
        snapshot.counters.large_drains = counts[Kind::LARGE_DRAIN.index()] + counts[Kind::STORM.index()];
        snapshot.counters.storms = counts[Kind::STORM.index()];

        let received = |series| self.totals[Kind::of(series).index()].count;
        for phase in Phase::ALL.into_iter().filter(|&phase| snapshot.features.separates(phase)) {
            sums[phase as usize].count = sums[Series::Busy as usize].count;
            let zeros = &mut self.zeros[phase as usize];
            let skipped = received(Series::Busy).saturating_sub(received(phase.series()) + *zeros);
            if skipped > 0 {
                self.by_series[phase as usize].record(0, skipped);
                *zeros += skipped;
            }
        }

        for ((tally, histogram), sum) in snapshot.tallies.iter_mut().zip(&mut self.by_series).zip(sums) {
            (tally.count, tally.total, tally.max) = (tally.count.max(sum.count), sum.total, sum.max);
            histogram.update(&mut tally.counts);
        }
    }
}
