//! The samples of the last fifteen minutes by time, and of all time by stack, in bounded memory.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use super::history::LONGEST_WINDOW;
use crate::model::profile::{Fold, GARBAGE_COLLECTOR, Labels, Profile, ProfileSample, TimedProfile};
use crate::model::snapshot::{Snapshot, Span};
use crate::model::stack::Site;
use crate::model::{MILLISECOND, SECOND, to_ms};

/// How much further back than asked a window can reach.
const STEP: u64 = 250 * MILLISECOND;
const MOST_FRAMES: usize = 1 << 17;
/// More than the sampler's budget gives in the longest window.
const MOST_TIMES: usize = 1 << 17;

/// Where something begins: in measured time, and in epoch milliseconds.
#[derive(Clone, Copy, Default)]
struct Start {
    elapsed: u64,
    at: f64,
}

/// What was charged between two snapshots.
pub struct Addition {
    samples: Vec<ProfileSample>,
    start: Start,
    end: u64,
}

impl Addition {
    /// `None` if nothing was.
    pub fn of(span: Span, profile: Profile) -> Option<Self> {
        let samples: Vec<_> = profile.into_samples().chain(ProfileSample::of_collections(span)).collect();
        let start = Start { elapsed: span.older.elapsed(), at: span.from() };
        (span.newer.features.sampler && !samples.is_empty()).then(|| Self { samples, start, end: span.newer.elapsed() })
    }
}

struct Row {
    key: u64,
    sites: Box<[Arc<Site>]>,
    labels: Arc<Labels>,
    is_folded: bool,
    /// Since monitoring began.
    total: u64,
}

impl Row {
    fn to_sample(&self, time: u64) -> ProfileSample {
        ProfileSample { sites: self.sites.to_vec(), labels: (*self.labels).clone(), is_folded: self.is_folded, time }
    }

    fn size(&self) -> usize {
        ProfileSample::size_of(&self.sites, &self.labels)
    }
}

/// Each stack with its labels, once.
#[derive(Default)]
struct Rows {
    all: Vec<Row>,
    indexes: HashMap<u64, u32>,
    /// A map of labels takes more memory than most stacks, so rows share them.
    labels: HashSet<Arc<Labels>>,
    size: usize,
}

impl Rows {
    fn add_sample(&mut self, sample: ProfileSample) -> u32 {
        let (key, ProfileSample { sites, labels, is_folded, time }) = (sample.key(), sample);
        self.add(Row { key, sites: sites.into(), labels: Arc::new(labels), is_folded, total: time })
    }

    fn add(&mut self, row: Row) -> u32 {
        let time = row.total;
        let index = *self.indexes.entry(row.key).or_insert_with(|| {
            let labels = Arc::clone(self.labels.get(&row.labels).unwrap_or(&row.labels));
            self.labels.insert(Arc::clone(&labels));
            self.size += row.size();
            self.all.push(Row { labels, total: 0, ..row });
            self.all.len() as u32 - 1
        });
        self.all[index as usize].total += time;
        index
    }
}

struct Step {
    start: Start,
    end: u64,
    /// A row and its nanoseconds.
    times: Vec<(u32, f32)>,
}

#[derive(Default)]
pub struct ProfileHistory {
    rows: Rows,
    /// Oldest first. There are none for time without samples.
    steps: VecDeque<Step>,
    times_kept: usize,
    /// The end of the last step that was dropped.
    kept_since: u64,
}

impl ProfileHistory {
    pub fn add(&mut self, Addition { samples, start, end }: Addition) {
        if self.steps.back().is_none_or(|step| end > step.start.elapsed + STEP) {
            self.steps.back_mut().into_iter().for_each(|step| step.times.shrink_to_fit());
            self.steps.push_back(Step { start, end, times: Vec::new() });
        }
        for sample in samples {
            let (time, row) = (sample.time as f32, self.rows.add_sample(sample));
            let Some(step) = self.steps.back_mut() else { return };
            step.end = end;
            if let Some((_, known)) = step.times.iter_mut().find(|(known, _)| *known == row) {
                *known += time;
            } else {
                step.times.push((row, time));
                self.times_kept += 1;
            }
        }
        while let Some(oldest) = self.steps.front()
            && (oldest.end + LONGEST_WINDOW < end || self.times_kept > MOST_TIMES)
        {
            (self.kept_since, self.times_kept) = (oldest.end, self.times_kept - oldest.times.len());
            self.steps.pop_front();
        }
        if self.rows.size > MOST_FRAMES {
            self.fold_lightest(end);
        }
    }

    /// Time weighs less with age, or the stacks of a long life would leave no room for those of an incident.
    fn fold_lightest(&mut self, now: u64) {
        let old = std::mem::take(&mut self.rows).all;
        let mut weights: Vec<f32> = old.iter().map(|row| row.total as f32 / (now + SECOND) as f32).collect();
        for step in &self.steps {
            let age = (now - step.end + SECOND) as f32;
            step.times.iter().for_each(|&(row, time)| weights[row as usize] += time / age);
        }
        let mut old: Vec<_> = old.into_iter().enumerate().collect();
        old.sort_by(|(a, _), (b, _)| weights[*b].total_cmp(&weights[*a]));
        let mut moved = vec![0; old.len()];
        for (index, row) in old {
            let folded = |fold| row.to_sample(row.total).folded(fold);
            moved[index] = match (self.rows.size + row.size()) * 16 / MOST_FRAMES {
                ..10 => self.rows.add(row),
                10..12 => self.rows.add_sample(folded(Fold::HotspotAndCallee)),
                12 => self.rows.add_sample(folded(Fold::Hotspot)),
                _ => self.add_without_room(folded(Fold::Hotspot)),
            };
        }
        self.steps.iter_mut().flat_map(|step| &mut step.times).for_each(|(row, _)| *row = moved[*row as usize]);
    }

    fn add_without_room(&mut self, sample: ProfileSample) -> u32 {
        let nameless = ProfileSample { is_folded: true, time: sample.time, ..ProfileSample::default() };
        self.rows.add_sample(if self.rows.indexes.contains_key(&sample.key()) { sample } else { nameless })
    }

    /// The measured time before which samples have been dropped.
    pub fn kept_since(&self) -> u64 {
        self.kept_since
    }

    /// For a line of a recording, which has collections apart. Of spans that follow each other up to `last_end`,
    /// the one in which a step ends gets it.
    pub fn of_line(&self, span: Span, last_end: u64) -> Profile {
        let ends = span.older.elapsed() + 1..=span.newer.elapsed();
        let steps = self.steps.iter().take_while(|step| step.start.elapsed <= last_end);
        let mut times = vec![0; self.rows.all.len()];
        for step in steps.filter(|step| ends.contains(&step.end.min(last_end))) {
            step.times.iter().for_each(|&(row, time)| times[row as usize] += time as u64);
        }
        let is_collection = |row: &Row| matches!(&*row.sites, [site] if &*site.generated.function == GARBAGE_COLLECTOR);
        let mut profile = Profile::default();
        for (row, time) in self.rows.all.iter().zip(times).filter(|&(row, time)| time > 0 && !is_collection(row)) {
            profile.add(row.to_sample(time));
        }
        profile
    }

    /// At least the last `window` of measured time before `newest`, or else everything.
    pub fn profile(&self, newest: &Snapshot, window: Option<u64>) -> TimedProfile {
        let Some(since) = window.and_then(|window| newest.elapsed().checked_sub(window)) else {
            let samples = self.rows.all.iter().map(|row| row.to_sample(row.total)).collect();
            return TimedProfile { samples, from: newest.began_at, to: newest.at };
        };
        let since = since.max(self.kept_since);
        let (mut times, mut from) =
            (vec![0; self.rows.all.len()], newest.at - to_ms(newest.elapsed().saturating_sub(since)));
        for step in self.steps.iter().rev().take_while(|step| step.end > since) {
            from = from.min(step.start.at);
            step.times.iter().for_each(|&(row, time)| times[row as usize] += time as u64);
        }
        // A long task is charged a moment after its end, and can have begun before its step.
        from = from.min(newest.at - to_ms(times.iter().sum())).max(newest.began_at);
        let within = self.rows.all.iter().zip(times).filter(|&(_, time)| time > 0);
        TimedProfile { samples: within.map(|(row, time)| row.to_sample(time)).collect(), from, to: newest.at }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::snapshot::Counters;
    use crate::model::stack::Frame;

    /// Adds a sample of a millisecond, 30 calls deep in a library, for each 10 ms.
    fn play(history: &mut ProfileHistory, ticks: std::ops::Range<u64>, handler: &str) -> Snapshot {
        let site = |function: &str, file: &str, line| {
            Site::of_frame(Frame { function: function.into(), file: file.into(), line, column: 1 })
        };
        let (library, own) = ("/node_modules/a/a.js", site(handler, "/app.js", 1));
        let callers = vec![site("call", library, 1); 28];
        for tick in ticks.clone() {
            let sites = [vec![site("leaf", library, tick as u32), Arc::clone(&own)], callers.clone()].concat();
            let samples = vec![ProfileSample { sites, time: MILLISECOND, ..ProfileSample::default() }];
            let start = Start { elapsed: tick * 10 * MILLISECOND, at: tick as f64 * 10.0 };
            history.add(Addition { samples, start, end: start.elapsed + 10 * MILLISECOND });
        }
        let counters = Counters { wait: ticks.end * 10 * MILLISECOND, ..Counters::default() };
        Snapshot { counters, at: ticks.end as f64 * 10.0, ..Snapshot::default() }
    }

    fn total_ms(profile: &TimedProfile) -> f64 {
        to_ms(profile.samples.iter().map(|sample| sample.time).sum())
    }

    #[test]
    fn a_window_says_what_it_covers() {
        let mut history = ProfileHistory::default();
        let newest = play(&mut history, 0..1000, "handler");
        for (window, least_ms) in [(Some(1100 * MILLISECOND), 1100.0), (Some(60 * SECOND), 10_000.0), (None, 10_000.0)]
        {
            let profile = history.profile(&newest, window);
            assert!((least_ms..=least_ms + to_ms(STEP)).contains(&(profile.to - profile.from)));
            assert_eq!(total_ms(&profile), (profile.to - profile.from) / 10.0);
        }
    }

    #[test]
    fn endless_stacks_leave_memory_bounded_the_total_exact_and_the_latest_whole() {
        let (mut history, mut newest) = (ProfileHistory::default(), Snapshot::default());
        let allocated = allocation_counter::measure(|| {
            play(&mut history, 0..100_000, "old");
            newest = play(&mut history, 100_000..101_500, "new");
        });
        assert!(allocated.bytes_max < 4 << 20, "{}", allocated.bytes_max);
        assert_eq!(total_ms(&history.profile(&newest, None)), 101_500.0);
        let latest = history.profile(&newest, Some(15 * SECOND));
        assert_eq!(total_ms(&latest), 1500.0);
        assert!(latest.samples.iter().all(|sample| !sample.is_folded && &*sample.sites[1].frame().function == "new"));
    }
}
