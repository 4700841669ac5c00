//! The figures of several threads, added up so that no count falls when one of them ends.

use std::sync::Arc;

use arc_swap::ArcSwap;

use crate::aggregate::history::History;
use crate::model::counts::Recorder;
use crate::model::family::Exported;
use crate::model::memory::Memory;
use crate::model::route_sums::{ByRoute, RouteSum};
use crate::model::routes::{MOST_ROUTES, RouteTotals};
use crate::model::series::{Features, Series};
use crate::model::snapshot::Snapshot;
use crate::model::table::FAMILIES;

/// Where one thread's monitor publishes. The monitor holds the only other reference.
pub type Published = Arc<ArcSwap<History>>;

#[derive(Default)]
pub struct Pool {
    members: Vec<Published>,
    /// Also has a route for each name that the pool has shown, so that none is later pushed in among the "other" ones.
    ended: Arc<Snapshot>,
}

impl Pool {
    pub fn has(&self, thread: &Published) -> bool {
        self.members.iter().any(|member| Arc::ptr_eq(member, thread))
    }

    pub fn join(&mut self, thread: Published) {
        self.fold_ended();
        self.members.push(thread);
    }

    /// The parts to `sum`: one for all threads that have ended, and then one for each that lives.
    pub fn collect_parts(&mut self) -> Vec<Arc<Snapshot>> {
        self.fold_ended();
        let mut parts: Vec<_> = self.members.iter().map(newest).collect();
        self.reserve_routes(&parts);
        parts.insert(0, Arc::clone(&self.ended));
        parts
    }

    fn reserve_routes(&mut self, living: &[Arc<Snapshot>]) {
        let mut names = ByRoute::<(), MOST_ROUTES>::default();
        [&self.ended]
            .into_iter()
            .chain(living)
            .flat_map(|part| part.routes.iter())
            .for_each(|route| *names.row(&route.name) = ());
        for (name, ()) in &names.rows()[self.ended.routes.len()..] {
            let reserved = RouteTotals { name: Arc::clone(name), ..RouteTotals::default() };
            Arc::make_mut(&mut Arc::make_mut(&mut self.ended).routes).push(Arc::new(reserved));
        }
    }

    fn fold_ended(&mut self) {
        let has_ended = |member: &mut Published| Arc::get_mut(member).is_some();
        let mut parts: Vec<_> = self.members.extract_if(.., has_ended).map(|member| newest(&member)).collect();
        if !parts.is_empty() {
            parts.insert(0, Arc::clone(&self.ended));
            self.ended = Arc::new(Snapshot { routes: sum_routes(&parts), memory: None, ..sum(&parts) });
        }
    }
}

fn newest(thread: &Published) -> Arc<Snapshot> {
    Arc::clone(&thread.load().newest)
}

fn sum_routes(parts: &[Arc<Snapshot>]) -> Arc<Vec<Arc<RouteTotals>>> {
    let (mut sums, nothing) = (ByRoute::<RouteSum, MOST_ROUTES>::default(), Default::default());
    for route in parts.iter().flat_map(|part| part.routes.iter()) {
        sums.row(&route.name).add(route, route.duration.counts.since(&nothing).buckets());
    }
    sums.totals()
}

/// A figure is measured if any thread measures it. Stalls, blockers and routes are left out.
pub fn sum(parts: &[Arc<Snapshot>]) -> Snapshot {
    let mut total = Snapshot::default();
    for part in parts {
        total.startup = total.startup.max(part.startup);
        total.features = Features::from_bits(total.features.to_bits() | part.features.to_bits());
        total.counters = total.counters.combine(&part.counters, u64::saturating_add);
        for (tally, added) in total.tallies.iter_mut().zip(&part.tallies) {
            tally.count += added.count;
            tally.total = tally.total.saturating_add(added.total);
            tally.max = tally.max.max(added.max);
        }
    }
    // The thread pool and resident memory are the process's, and the main thread exports them.
    total.memory = Memory::nearest_limit(parts.iter().filter_map(|part| Some(Memory { rss: None, ..part.memory? })));
    total.features.thread_pool = false;
    // Series that no exporter shows as a histogram keep only their count, total and maximum.
    for family in FAMILIES {
        let series = match family.source {
            Exported::Histogram(series) => series,
            Exported::Lag => Series::Busy,
            _ => continue,
        };
        let mut recorder = Recorder::default();
        for part in parts {
            part.whole().added(series).buckets().for_each(|(middle, count)| recorder.record(middle, count));
        }
        recorder.update(&mut total.tallies[series as usize].counts);
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    fn thread_that_was_busy_for(duration: u64) -> Published {
        let (mut snapshot, mut recorder, mut history) = (Snapshot::default(), Recorder::default(), History::default());
        let busy = &mut snapshot.tallies[Series::Busy as usize];
        (busy.count, busy.total, busy.max) = (1, duration, duration);
        recorder.record(duration, 1);
        recorder.update(&mut busy.counts);
        history.push(snapshot);
        Arc::new(ArcSwap::from_pointee(history))
    }

    #[test]
    fn routes_of_threads_that_come_and_go_are_bounded_and_never_fall() {
        let (mut pool, mut living, mut random) = (Pool::default(), Vec::new(), fastrand::Rng::with_seed(1));
        let mut shown = std::collections::HashMap::new();
        for threads in 1..=40 {
            let first = random.u32(..200);
            let routes = (first..first + 10).map(|index| RouteTotals::of(&format!("job {index}"), 1, 1, &[5, 1 << 31]));
            let mut history = History::default();
            history.push(Snapshot { routes: Arc::new(routes.collect()), ..Snapshot::default() });
            living.push(Arc::new(ArcSwap::from_pointee(history)));
            pool.join(Arc::clone(&living[living.len() - 1]));
            living.retain(|_| random.u8(..4) > 0);

            let routes = crate::export::routes::export_routes(&pool.collect_parts(), &[1.0]);
            assert_eq!(routes.iter().map(|route| route.requests).sum::<u64>(), threads * 20);
            assert!(routes.iter().all(|route| route.duration.0 == [route.errors, route.requests]));
            let before =
                std::mem::replace(&mut shown, routes.into_iter().map(|each| (each.route, each.requests)).collect());
            assert!(before.iter().all(|(route, requests)| shown.get(route) >= Some(requests)));
        }
        assert_eq!(shown.len(), MOST_ROUTES + 1);
    }

    #[test]
    fn threads_come_and_go_and_each_counts_once_in_bounded_memory() {
        let (mut pool, mut living, mut random) = (Pool::default(), Vec::new(), fastrand::Rng::with_seed(1));
        let (mut total, mut max) = (0, 0);
        for count in 1..=300 {
            let duration = random.u64(1..1 << 32);
            (total, max) = (total + duration, duration.max(max));
            let thread = thread_that_was_busy_for(duration);
            pool.join(Arc::clone(&thread));
            living.push(thread);
            assert_eq!(pool.members.len(), living.len());
            living.retain(|_| random.u8(..4) > 0);
            if random.bool() {
                let all = sum(&pool.collect_parts());
                let busy = all.tally(Series::Busy);
                assert_eq!((busy.count, busy.total, busy.max), (count, total, max));
                assert_eq!(all.whole().added(Series::Busy).count(), count);
            }
        }
    }
}
