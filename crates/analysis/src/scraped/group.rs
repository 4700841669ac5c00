//! The totals of some processes at the ends of slices of time, and what each slice added to them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::buckets::Bucket;
use crate::model::SECOND;

pub const ROUTE_BUCKETS: &str = "loopscope_route_duration_seconds_bucket";

#[derive(Deserialize)]
pub struct Totals {
    pub name: String,
    pub route: Option<String>,
    /// Its phase, status, bound or the like, or nothing.
    pub key: String,
    /// One for each cut.
    values: Vec<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Group {
    pub processes: usize,
    /// If they began shortly before the first cut, what they did until then is their first slice.
    born_at: Option<f64>,
    cuts: Vec<f64>,
    series: Vec<Totals>,
}

/// One slice of the whole loop's series, or of one route's.
pub struct Slice<'a> {
    series: Vec<&'a Totals>,
    cut: usize,
    has_start: bool,
}

/// A slice's number among its processes' own, its instants, and the cut that ends it.
pub struct Extent {
    pub seq: u32,
    pub from: f64,
    pub to: f64,
    pub cut: usize,
}

impl Group {
    pub fn extents(&self) -> impl Iterator<Item = Extent> {
        let starts = [self.born_at].into_iter().chain(self.cuts.iter().copied().map(Some));
        let extent =
            |(cut, (from, &to)): (usize, (Option<f64>, _))| Some(Extent { seq: cut as u32, from: from?, to, cut });
        starts.zip(&self.cuts).enumerate().filter_map(extent)
    }

    pub fn has(&self, name: &str) -> bool {
        self.series.iter().any(|totals| totals.name == name)
    }

    /// At the last cut.
    pub fn total(&self, name: &str, key: &str) -> f64 {
        let series = self.series.iter().filter(|totals| totals.name == name && totals.key == key);
        series.filter_map(|totals| totals.values.last()).sum()
    }

    /// The whole loop's is under `None`.
    pub fn slices(&self, cut: usize) -> BTreeMap<Option<&str>, Slice<'_>> {
        let empty = || Slice { series: Vec::new(), cut, has_start: self.born_at.is_some() };
        let mut slices = BTreeMap::from([(None, empty())]);
        for totals in &self.series {
            slices.entry(totals.route.as_deref()).or_insert_with(empty).series.push(totals);
        }
        slices
    }
}

fn bound_of(totals: &Totals) -> Option<u64> {
    totals.key.parse::<f64>().ok().map(|seconds| (seconds * SECOND as f64).round() as u64)
}

/// In nanoseconds, ascending, without the infinite one.
pub fn route_bounds<'a>(groups: impl Iterator<Item = &'a Group>) -> Vec<f64> {
    let buckets = groups.flat_map(|group| &group.series).filter(|totals| totals.name == ROUTE_BUCKETS);
    let bounds = BTreeSet::from_iter(buckets.filter_map(bound_of).filter(|&bound| bound < u64::MAX));
    bounds.into_iter().map(|bound| bound as f64).collect()
}

impl Slice<'_> {
    fn named(&self, name: &str) -> impl Iterator<Item = &Totals> {
        self.series.iter().copied().filter(move |totals| totals.name == name)
    }

    fn value(totals: &Totals, cut: Option<usize>) -> f64 {
        cut.and_then(|cut| totals.values.get(cut)).copied().unwrap_or(0.0)
    }

    fn rise(&self, totals: &Totals) -> f64 {
        (Self::value(totals, Some(self.cut)) - Self::value(totals, self.cut.checked_sub(1))).max(0.0)
    }

    /// A gauge, at the slice's end.
    pub fn latest(&self, name: &str) -> f64 {
        self.named(name).map(|totals| Self::value(totals, Some(self.cut))).sum()
    }

    /// A gauge, before the first slice. Requests may have been stuck for days.
    pub fn inherited(&self, name: &str) -> f64 {
        self.named(name).map(|totals| Self::value(totals, (!self.has_start).then_some(0))).sum()
    }

    pub fn added(&self, name: &str) -> f64 {
        self.named(name).map(|totals| self.rise(totals)).sum()
    }

    pub fn added_by_key(&self, name: &str) -> impl Iterator<Item = (&str, f64)> {
        self.named(name).map(|totals| (&*totals.key, self.rise(totals)))
    }

    pub fn added_to(&self, name: &str, key: &str) -> f64 {
        self.added_by_key(name).filter(|&(own, _)| own == key).map(|(_, rise)| rise).sum()
    }

    /// Bounds are told apart by their value, since Prometheus 3 writes `1` as `1.0`.
    pub fn buckets(&self, name: &str) -> Vec<Bucket> {
        let mut within = BTreeMap::<u64, f64>::new();
        for (bound, totals) in self.named(name).filter_map(|totals| Some((bound_of(totals)?, totals))) {
            *within.entry(bound).or_default() += self.rise(totals);
        }
        let mut below = 0.0;
        let bucket = |(bound, count): (u64, f64)| {
            let content = (count - below).max(0.0);
            below += content;
            (if bound == u64::MAX { f64::INFINITY } else { bound as f64 }, content)
        };
        within.into_iter().map(bucket).collect()
    }
}
