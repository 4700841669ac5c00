//! The HDR histograms and exact totals that samples are recorded into.

use hdrhistogram::Histogram;

use crate::model::counts::{HIGHEST, new_histogram, octave_of};
use crate::model::live::Live;
use crate::model::message::{Batch, Kind};
use crate::model::series::{Phase, Series};
use crate::model::snapshot::Snapshot;

#[derive(Clone, Copy, Default)]
struct Totals {
    count: u64,
    total: u64,
    max: u64,
}

struct Book {
    histogram: Histogram<u64>,
    /// One bit for each octave that changed since the last snapshot.
    changed: u64,
}

pub struct Ledger {
    books: [Book; Series::COUNT],
    totals: [Totals; Kind::COUNT],
}

impl Default for Ledger {
    fn default() -> Self {
        let books = std::array::from_fn(|_| Book { histogram: new_histogram(), changed: 0 });
        Self { books, totals: Default::default() }
    }
}

impl Ledger {
    #[inline]
    pub fn record(&mut self, batch: &Batch) {
        for (kind, value) in batch.samples() {
            let totals = &mut self.totals[kind.index()];
            totals.count += 1;
            totals.total += value;
            totals.max = totals.max.max(value);
            let (book, value) = (&mut self.books[kind.series() as usize], value.min(HIGHEST));
            book.histogram.saturating_record(value);
            book.changed |= 1 << octave_of(value);
        }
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
        snapshot.counters.large_drains = counts[Kind::LARGE_DRAIN.index()];

        let recorded_iterations = self.books[Series::Busy as usize].histogram.len();
        for phase in Phase::ALL.into_iter().filter(|&phase| snapshot.features.separates(phase)) {
            sums[phase as usize].count = sums[Series::Busy as usize].count;
            let book = &mut self.books[phase as usize];
            let skipped = recorded_iterations.saturating_sub(book.histogram.len());
            if skipped > 0 {
                book.histogram.saturating_record_n(0, skipped);
                book.changed |= 1;
            }
        }

        for ((tally, book), sum) in snapshot.tallies.iter_mut().zip(&mut self.books).zip(sums) {
            (tally.count, tally.total, tally.max) = (tally.count.max(sum.count), sum.total, sum.max);
            tally.counts.refresh(&book.histogram, std::mem::take(&mut book.changed));
        }
    }
}
