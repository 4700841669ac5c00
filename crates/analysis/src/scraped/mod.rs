//! Turns what Prometheus added up into the lines of a recording, so that one judge serves both.
//! Sums and counts are exact. Percentiles are known only to their bucket, and maxima not at all.

mod buckets;
mod group;
mod lines;

use serde::Deserialize;

use crate::compare::side_by_side::{Fleet, Health, Scraping};
use crate::compare::{Comparison, Criteria, Sides, compare};
use crate::model::line::record::Record;
use crate::recording::merge::Outcome;
use crate::recording::read::{Reader, Sink};
use group::Group;
pub use lines::NAMES;

#[derive(Deserialize)]
struct Side {
    groups: Vec<Group>,
    health: Health,
}

/// As lib/cli/canary/scrapes.js gives it. Instants are epoch milliseconds.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scrapes {
    from: f64,
    to: f64,
    slice_ms: f64,
    sides: [Side; 2],
}

struct Lines([Vec<Record<'static>>; 2]);

impl Sides for Lines {
    fn read<S: Sink>(&mut self, side: usize, mut sink: S) -> Result<Reader<S>, String> {
        match self.0[side].iter().all(|line| sink.add(line) == Outcome::Merged) {
            true => Ok(Reader::new(sink)),
            false => {
                Err("Prometheus's series contradict each other; are some dropped or rewritten by relabelling?".into())
            }
        }
    }
}

pub fn compare_scrapes(scrapes: &Scrapes, criteria: Criteria) -> Result<Comparison, String> {
    let Scrapes { from, to, slice_ms, ref sides } = *scrapes;
    let id = |side: usize, group: usize| format!("{side}-{group}");
    let lines = [0, 1].map(|side| {
        let features = lines::features(&sides[side].groups);
        let groups = sides[side].groups.iter().enumerate();
        let lines = Vec::from_iter(groups.flat_map(|(at, group)| lines::of_group(group, &id(side, at), features, to)));
        if lines.is_empty() { vec![lines::empty(&id(side, 0), features, from.min(to), to)] } else { lines }
    });
    let sizes = (0..2)
        .flat_map(|side| sides[side].groups.iter().enumerate().map(move |(at, group)| (id(side, at), group.processes)));
    let scraping = Scraping {
        sizes: sizes.collect(),
        slice_ms,
        health: sides.each_ref().map(|side| side.health),
        route_bounds: group::route_bounds(sides.iter().flat_map(|side| &side.groups)),
    };
    let criteria = Criteria { fleet: Some(Fleet { scraping: Some(scraping) }), ..criteria };
    Ok(compare(&mut Lines(lines), &criteria)?.comparison)
}
