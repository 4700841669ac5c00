//! What each function's samples have had in common, which speaks for those that have no lead of their own.

use std::collections::{HashMap, VecDeque};
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::Lead;
use super::path::Path;
use super::timeline::Scene;
use crate::model::SECOND;
use crate::model::stack::{FunctionId, Place, Site};
use crate::profile::code_map::CodeMap;

const MOST_FUNCTIONS: usize = 2048;
const MOST_FLOWS: usize = 256;
/// Everything is learned afresh this often, so that no accident counts for ever.
const KEPT_FOR: u64 = 600 * SECOND;
/// "Always" allows one exception in twenty.
const HITS_FOR_A_MISS: f32 = 19.0;
/// Older tasks count half each time that a tally reaches this.
const MOST_COUNTED: f32 = 256.0;
/// In how many tasks a function must have led to one route, to confirm a lead and to speak for other samples.
const TASKS_TO_CONFIRM: f32 = 3.0;
const TASKS_TO_SPEAK: f32 = 5.0;
/// A function that runs only while one route has a request open is that route's, once chance would do that one time
/// in fifty, which is so many bits...
const CONVINCING_BITS: f32 = 5.6;
/// ...unless another route has this share of its bits.
const RIVAL_SHARE: f32 = 0.25;

/// Counts a task once, since the samples of a long one all say the same.
#[derive(Default)]
struct Tally {
    hits: f32,
    misses: f32,
    last_task: u64,
}

impl Tally {
    /// `hit` is how much it counts for, and `None` is a miss. Says whether it was counted.
    fn add(&mut self, scene: &Scene, hit: Option<f32>) -> bool {
        if std::mem::replace(&mut self.last_task, scene.task_since) == scene.task_since {
            return false;
        }
        let kept = if self.hits + self.misses >= MOST_COUNTED { 0.5 } else { 1.0 };
        self.hits = self.hits * kept + hit.unwrap_or(0.0);
        self.misses = self.misses * kept + f32::from(hit.is_none());
        true
    }

    fn is_always(&self, least: f32) -> bool {
        self.hits >= least + HITS_FOR_A_MISS * self.misses
    }
}

/// A function that itself writes the responses of one route is that route's handler, also where it does not answer.
#[derive(Default)]
struct Responses {
    route: Option<u16>,
    written: Tally,
    /// It has been seen working for a second route, or as middleware.
    is_shared: bool,
}

/// Where a function is written.
#[derive(PartialEq)]
struct Text {
    places: RangeInclusive<Place>,
    file: Arc<str>,
}

impl Text {
    fn of(site: &Site, code: &CodeMap) -> Self {
        let file = Arc::clone(&site.generated.file);
        Self { places: site.start..=code.end_of(&file, site.start).unwrap_or(site.start), file }
    }

    fn encloses(&self, other: &Self) -> bool {
        let start = other.places.start();
        self.places.start() != start && self.places.contains(start) && self.file == other.file
    }
}

struct Habit {
    text: Text,
    /// As the outermost function: whether its context was that of an open request.
    contexts: Tally,
    /// The route that it leads to, and whether each sample did.
    route: Option<u16>,
    leads: Tally,
    /// The hits in which it did the work itself. Others may be for a callback that only one route passes it.
    own_hits: f32,
    responses: Responses,
    /// The routes that had a request open at each of its samples, and in bits, how unlikely that is by chance.
    candidates: Vec<(u16, f32)>,
    last_seen_at: u64,
}

impl Habit {
    fn route_if_always(&self, tasks: f32) -> Option<u16> {
        self.route.filter(|_| self.leads.is_always(tasks))
    }

    fn handled_route(&self) -> Option<u16> {
        let Responses { route, written, is_shared } = &self.responses;
        route.filter(|_| !is_shared && written.is_always(TASKS_TO_CONFIRM))
    }

    /// The route of the functions that are written inside or around it, or in its flow.
    fn speaks_for(&self) -> Option<u16> {
        self.route_if_always(TASKS_TO_SPEAK).filter(|_| self.own_hits >= TASKS_TO_CONFIRM).or(self.handled_route())
    }

    fn only_route_open(&self) -> Option<u16> {
        let &(route, most) = self.candidates.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let rivals = self.candidates.iter().filter(|&&(_, bits)| bits >= most * RIVAL_SHARE).count() - 1;
        (most >= CONVINCING_BITS && rivals == 0).then_some(route)
    }
}

#[derive(Default)]
pub struct Habits {
    all: HashMap<FunctionId, Habit>,
    /// Functions that, for a request, give a library steps that are written inside them, as to `async.waterfall`.
    flows: VecDeque<Text>,
    since: u64,
}

impl Habits {
    /// Comes first for each sample.
    pub fn meet(&mut self, path: &Path, scene: &Scene, code: &CodeMap) {
        if self.all.len() >= MOST_FUNCTIONS || scene.at >= self.since + KEPT_FOR {
            (self.all, self.since) = (HashMap::new(), scene.at);
        }
        for &[caller, step] in path.handovers.iter().filter(|_| !scene.open.is_empty()) {
            let flow = Text::of(caller, code);
            if flow.encloses(&Text::of(step, code)) && !self.flows.contains(&flow) {
                self.flows.truncate(MOST_FLOWS - 1);
                self.flows.push_front(flow);
            }
        }
        for site in path.functions.iter().chain(&path.root) {
            self.all.entry(site.function).or_insert_with(|| Habit {
                text: Text::of(site, code),
                contexts: Tally::default(),
                route: None,
                leads: Tally::default(),
                own_hits: 0.0,
                responses: Responses::default(),
                candidates: scene.routes.iter().map(|open| (open.route, 0.0)).collect(),
                last_seen_at: scene.at,
            });
        }
    }

    /// Says whether this code's contexts can be believed. Code that outlives them may run in anybody's.
    pub fn note_context(&mut self, path: &Path, scene: &Scene, is_open: bool) -> bool {
        let Some(habit) = path.root.and_then(|site| self.all.get_mut(&site.function)) else { return true };
        habit.contexts.add(scene, is_open.then_some(1.0));
        habit.contexts.is_always(0.0)
    }

    pub fn learn(&mut self, path: &Path, scene: &Scene, lead: Lead) {
        let led_to = match lead {
            Lead::Sure(owner) | Lead::Context(owner) => Some((owner.route, 1.0)),
            // In a task with many answers, any code is followed by one.
            Lead::Likely { owner, answers, is_by_chance: false } => Some((owner.route, 1.0 / answers as f32)),
            Lead::Likely { .. } | Lead::Doubted => Some((None, 0.0)),
            Lead::Contested | Lead::None => None,
        };
        self.note_responses(path, scene, lead);
        let mut has_worker = false;
        for site in path.functions.iter().rev() {
            let Some(habit) = self.all.get_mut(&site.function) else { continue };
            let last_seen_at = std::mem::replace(&mut habit.last_seen_at, scene.at);
            habit.candidates.retain_mut(|(route, bits)| {
                let Some(open) = scene.routes.iter().find(|open| open.route == *route) else { return false };
                if open.since > last_seen_at && !matches!(lead, Lead::Contested) {
                    *bits += open.rarity.log2();
                }
                true
            });
            match led_to {
                Some((Some(route), weight)) => {
                    if habit.route != Some(route) && habit.leads.misses >= habit.leads.hits {
                        habit.leads.misses += std::mem::take(&mut habit.leads.hits);
                        (habit.route, habit.own_hits) = (Some(route), 0.0);
                    }
                    let is_hit = habit.route == Some(route);
                    let is_counted = habit.leads.add(scene, is_hit.then_some(weight));
                    if is_hit && habit.leads.is_always(0.0) && !std::mem::replace(&mut has_worker, true) && is_counted {
                        habit.own_hits += weight;
                    }
                }
                Some((None, _)) => {}
                // A function goes on for a little after its answer.
                None if scene.previous_answer().is_some_and(|request| request.route == habit.route) => {}
                None => _ = habit.leads.add(scene, None),
            }
        }
    }

    fn note_responses(&mut self, path: &Path, scene: &Scene, lead: Lead) {
        let owner = match lead {
            Lead::Sure(owner) | Lead::Context(owner) => Some(owner),
            Lead::Likely { owner, answers: 1, .. } if path.is_writing => Some(owner),
            _ => None,
        };
        let route = owner.and_then(|owner| owner.route);
        let is_writing =
            path.is_writing && route.is_some() && scene.previous_answer().is_some_and(|it| it.route == route);
        for (depth, site) in path.functions.iter().enumerate() {
            let Some(Habit { responses, .. }) = self.all.get_mut(&site.function) else { continue };
            responses.route = responses.route.or(route);
            responses.is_shared |= depth < path.middleware || (route.is_some() && route != responses.route);
            if is_writing && depth + 1 == path.functions.len() {
                responses.written.add(scene, Some(1.0));
            }
        }
    }

    /// Whether some of these functions is known to be another route's.
    pub fn contradicts(&self, path: &Path, route: Option<u16>) -> bool {
        route.is_some() && self.along(path).filter_map(Habit::only_route_open).any(|other| Some(other) != route)
    }

    /// These functions have worked for that route, so none is another's alone.
    pub fn rule_out_others(&mut self, path: &Path, route: Option<u16>) {
        let Some(route) = route else { return };
        for site in &path.functions {
            self.all.entry(site.function).and_modify(|habit| habit.candidates.retain(|&(other, _)| other == route));
        }
    }

    pub fn always_leads_to(&self, path: &Path, route: Option<u16>) -> bool {
        route.is_some() && self.along(path).any(|habit| habit.route_if_always(TASKS_TO_CONFIRM) == route)
    }

    /// The route that alone runs some of these functions, if all that is known agrees.
    pub fn route_of(&self, path: &Path, scene: &Scene) -> Option<u16> {
        let just_answered = scene.previous_answer().and_then(|request| request.route).filter(|_| !path.is_writing);
        // What a function calls after its answer may be the next job of a queue.
        if just_answered.is_some() && self.along(path).any(|habit| habit.speaks_for() == just_answered) {
            return None;
        }
        let speakers = Vec::from_iter(self.all.values().filter_map(|habit| Some((habit, habit.speaks_for()?))));
        let mut routes = Vec::new();
        for habit in self.along(path) {
            let is_candidate = |route: &u16| habit.candidates.iter().any(|it| it.0 == *route);
            routes.extend(habit.only_route_open().into_iter().chain(habit.handled_route().filter(is_candidate)));
            // The callbacks of one request are written one inside the other, or side by side as the steps of a flow.
            let flows = Vec::from_iter(self.flows.iter().filter(|flow| flow.encloses(&habit.text)));
            let is_related = |other: &Text| {
                other.encloses(&habit.text)
                    || habit.text.encloses(other)
                    || (*other != habit.text && flows.iter().any(|flow| flow.encloses(other)))
            };
            let related = Vec::from_iter(speakers.iter().filter(|it| is_related(&it.0.text)).map(|it| it.1));
            routes.extend(agreed(&related).filter(is_candidate));
        }
        agreed(&routes)
    }

    fn along(&self, path: &Path) -> impl Iterator<Item = &Habit> {
        path.functions.iter().filter_map(|site| self.all.get(&site.function))
    }
}

fn agreed(routes: &[u16]) -> Option<u16> {
    routes.first().copied().filter(|&first| routes.iter().all(|&route| route == first))
}
