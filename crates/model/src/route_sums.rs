//! Adds up routes by their name, over threads or intervals whose own tables differ.

use std::collections::HashMap;
use std::sync::Arc;

use super::counts::Recorder;
use super::requests::TimedRequest;
use super::routes::RouteTotals;
use super::slowest::Slowest;

/// The row of all routes that there was no room for, as in lib/routes/names.js.
pub const OTHER_ROUTES: &str = "(other)";

/// A row for each of the first `MOST` names, in the order in which they came, and one for all the rest.
#[derive(Default)]
pub struct ByRoute<T, const MOST: usize> {
    rows: Vec<(Arc<str>, T)>,
    places: HashMap<Arc<str>, usize>,
}

impl<T: Default, const MOST: usize> ByRoute<T, MOST> {
    pub fn row(&mut self, name: &str) -> &mut T {
        let place = self.place(name);
        &mut self.rows[place].1
    }

    pub fn place(&mut self, name: &str) -> usize {
        let name = if self.rows.len() < MOST || self.places.contains_key(name) { name } else { OTHER_ROUTES };
        self.places.get(name).copied().unwrap_or_else(|| {
            let name: Arc<str> = name.into();
            self.places.insert(Arc::clone(&name), self.rows.len());
            self.rows.push((name, T::default()));
            self.rows.len() - 1
        })
    }

    pub fn rows(&self) -> &[(Arc<str>, T)] {
        &self.rows
    }
}

#[derive(Default)]
pub struct RouteSum {
    totals: RouteTotals,
    durations: Recorder,
    slowest: Option<TimedRequest>,
}

impl RouteSum {
    /// The histogram is taken from `buckets`: each one's middle and count. Open requests do not add up over time.
    pub fn add(&mut self, more: &RouteTotals, buckets: impl Iterator<Item = (u64, u64)>) {
        let RouteTotals { statuses, errors, abandoned, loop_time, duration, .. } = &mut self.totals;
        statuses.extend(more.statuses.iter());
        *abandoned = abandoned.saturating_add(more.abandoned);
        TimedRequest::keep_longer(&mut self.slowest, more.slowest.after(0));
        *errors = errors.saturating_add(more.errors);
        *loop_time = loop_time.saturating_add(more.loop_time);
        duration.count = duration.count.saturating_add(more.duration.count);
        duration.total = duration.total.saturating_add(more.duration.total);
        duration.max = duration.max.max(more.duration.max);
        buckets.for_each(|(middle, count)| self.durations.record(middle, count));
    }
}

impl<const MOST: usize> ByRoute<RouteSum, MOST> {
    pub fn totals(&self) -> Arc<Vec<Arc<RouteTotals>>> {
        let totals = |(name, sum): &(Arc<str>, RouteSum)| {
            let slowest = Slowest::of_whole(sum.slowest.clone());
            let mut totals = RouteTotals { name: Arc::clone(name), slowest, ..sum.totals.clone() };
            sum.durations.copy_changes(&mut totals.duration.counts);
            Arc::new(totals)
        };
        Arc::new(self.rows.iter().map(totals).collect())
    }
}

#[cfg(any(test, feature = "test-support"))]
impl RouteTotals {
    pub fn of(name: &str, errors: u64, loop_time: u64, durations: &[u64]) -> Arc<Self> {
        let (mut totals, mut recorder) =
            (Self { name: name.into(), errors, loop_time, ..Self::default() }, Recorder::default());
        durations.iter().for_each(|&duration| recorder.record(duration, 1));
        let tally = &mut totals.duration;
        recorder.update(&mut tally.counts);
        (tally.count, tally.total) = (durations.len() as u64, durations.iter().sum());
        tally.max = durations.iter().copied().max().unwrap_or(0);
        let slowest = (tally.count > 0).then(|| TimedRequest { duration: tally.max, ..TimedRequest::default() });
        totals.slowest = Slowest::of_whole(slowest);
        Arc::new(totals)
    }
}
