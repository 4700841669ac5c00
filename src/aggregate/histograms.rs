//! The HDR histograms and exact totals that samples are recorded into.

use crate::exchange::live::Live;
use crate::exchange::message::Kind;
use crate::model::counts::Recorder;
use crate::model::series::{Phase, Series};
use crate::model::snapshot::Snapshot;

#[derive(Clone, Copy, Default)]
struct Totals {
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
}

impl Histograms {
    #[inline]
    pub fn record(&mut self, kind: Kind, value: u64) {
        let totals = &mut self.totals[kind.index()];
        totals.count += 1;
        totals.total += value;
        totals.max = totals.max.max(value);
        self.by_series[kind.series() as usize].record(value, 1);
    }

    /// Brings the snapshot's tallies and sample counters up to date, with what the loop thread could not send.
    pub fn write_to(&mut self, snapshot: &mut Snapshot, live: &Live) {
        let mut sums = [Totals::default(); Series::COUNT];
        let mut counts = [0; Kind::COUNT];
        snapshot.counters.dropped = 0;
        for kind in Kind::all() {
            let (sent, lost) = (self.totals[kind.index()], &live.lost[kind.index()]);
            let (sum, dropped) = (&mut sums[kind.series() as usize], lost.count.get());
            counts[kind.index()] = sent.count + dropped;
            sum.count += sent.count + dropped;
            sum.total += sent.total + lost.total.get();
            sum.max = sum.max.max(sent.max).max(lost.max.get());
            snapshot.counters.dropped += dropped;
        }
        snapshot.counters.tasks_by_phase = Phase::ALL.map(|phase| counts[Kind::task_in(phase).index()]);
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
