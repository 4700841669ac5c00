//! Which requests were open, and which were answered, around a sample. An ended request is kept only until the samples
//! from before its end have been decided.

use std::collections::VecDeque;

use crate::model::routes::{MOST_ROUTES, RequestToken};
use crate::profile::samples::Sample;

const MOST_ENDED: usize = 32_768;
/// The first request after a quiet hour says no more than any of a route that is idle three quarters of the time.
const MOST_RARITY: f32 = 4.0;

/// A request or a job, from its start to its end or until now.
#[derive(Clone, Copy, Debug)]
pub struct Life {
    pub token: RequestToken,
    pub route: Option<u16>,
    pub began_at: u64,
    /// When its response's head was written, and the start of that task. Both are zero if it was not.
    pub answered_at: u64,
    pub answered_in: u64,
    /// How many microtasks had finished by then.
    pub answered_after: u64,
}

struct Ended {
    life: Life,
    at: u64,
    rarity: f32,
}

/// A route with an open request.
pub struct OpenRoute {
    pub route: u16,
    pub since: u64,
    /// One in this many instants thereabouts finds it so.
    pub rarity: f32,
}

#[derive(Default)]
pub struct Scene {
    pub at: u64,
    pub task_since: u64,
    pub open: Vec<Life>,
    pub routes: Vec<OpenRoute>,
    /// The request of the sample's context ended earlier in this same task.
    pub context_has_just_ended: bool,
    /// Those that the sample's own microtask answered, or if there are none, those that its task did.
    pub answers: Vec<Life>,
    pub are_answers_of_microtask: bool,
}

impl Scene {
    pub fn has_one_route(&self) -> bool {
        self.open.len() == 1 || (self.routes.len() == 1 && self.open.iter().all(|request| request.route.is_some()))
    }

    pub fn previous_answer(&self) -> Option<&Life> {
        self.answers.iter().filter(|it| it.answered_at < self.at).max_by_key(|it| it.answered_at)
    }

    pub fn next_answer(&self) -> Option<&Life> {
        self.answers.iter().filter(|it| it.answered_at >= self.at).min_by_key(|it| it.answered_at)
    }

    pub fn has_later_microtask_for_rival_of(&self, request: &Life) -> bool {
        self.answers.iter().any(|it| it.answered_after > request.answered_after && it.route != request.route)
    }

    fn add(&mut self, life: Life, ended_at: u64, rarity: f32) {
        if life.answered_in == self.task_since {
            self.answers.push(life);
        }
        if ended_at < self.at {
            return;
        }
        self.open.push(life);
        let Some(route) = life.route else { return };
        match self.routes.iter_mut().find(|known| known.route == route) {
            Some(known) => (known.since, known.rarity) = (known.since.min(life.began_at), known.rarity.min(rarity)),
            None => self.routes.push(OpenRoute { route, since: life.began_at, rarity }),
        }
    }
}

#[derive(Default)]
pub struct Timeline {
    /// By token. Some have ended since.
    open: Vec<(Life, bool)>,
    ended: VecDeque<Ended>,
    /// Requests that ended before this have been forgotten.
    known_from: u64,
    /// For each route, the end and the duration of its latest request.
    latest: Vec<(u64, u64)>,
}

impl Timeline {
    /// Any of them may yet be told to [`Self::end`].
    pub fn set_open(&mut self, requests: impl Iterator<Item = Life>) {
        self.open.clear();
        self.open.extend(requests.map(|life| (life, false)));
        self.open.sort_unstable_by_key(|(life, _)| life.token);
    }

    pub fn open(&self, token: RequestToken) -> Option<&Life> {
        self.place_of(token).map(|at| &self.open[at].0)
    }

    #[inline]
    pub fn end(&mut self, life: Life, at: u64) {
        if let Some(at) = self.place_of(life.token) {
            self.open[at].1 = true;
        }
        if self.ended.len() == MOST_ENDED {
            self.known_from = self.known_from.max(self.ended.pop_front().map_or(0, |oldest| oldest.at));
        }
        let duration = at.saturating_sub(life.began_at);
        self.ended.push_back(Ended { life, at, rarity: self.rarity(&life, |_| duration) });
        self.latest.resize(MOST_ROUTES, (0, 0));
        if let Some(latest) = life.route.and_then(|route| self.latest.get_mut(usize::from(route))) {
            *latest = (at.max(latest.0), duration);
        }
    }

    /// Every sample from before that instant has been decided.
    pub fn forget_before(&mut self, instant: u64) {
        self.known_from = self.known_from.max(instant);
        while self.ended.front().is_some_and(|oldest| oldest.at < instant) {
            self.ended.pop_front();
        }
    }

    /// `None` outside every task, and where requests are missing.
    pub fn scene(&self, sample: &Sample) -> Option<Scene> {
        let (at, task_since) = (sample.at, sample.task_since);
        (task_since != 0 && at >= self.known_from).then_some(())?;
        let mut scene = Scene { at, task_since, ..Scene::default() };
        // The sample's clock is not quite the probe's, so its context can seem to have begun just after it.
        let had_begun = |life: &Life| life.began_at <= at || life.token == sample.request;
        for ended in self.ended.iter().filter(|ended| ended.at >= task_since && had_begun(&ended.life)) {
            scene.context_has_just_ended |= ended.life.token == sample.request && ended.at < at;
            scene.add(ended.life, ended.at, ended.rarity);
        }
        for (life, _) in self.open.iter().filter(|(life, has_ended)| !has_ended && had_begun(life)) {
            scene.add(*life, u64::MAX, self.rarity(life, |usual| usual.max(at.saturating_sub(life.began_at))));
        }
        let microtask = sample.job.filter(|&count| sample.in_drain && count != 0);
        if scene.answers.iter().any(|life| Some(life.answered_after) == microtask) {
            scene.answers.retain(|life| Some(life.answered_after) == microtask);
            scene.are_answers_of_microtask = true;
        }
        Some(scene)
    }

    fn place_of(&self, token: RequestToken) -> Option<usize> {
        self.open.binary_search_by_key(&token, |(life, _)| life.token).ok()
    }

    /// Its duration with the pause before it, over its duration. `duration` is given that of the route's latest.
    fn rarity(&self, life: &Life, duration: impl Fn(u64) -> u64) -> f32 {
        let latest = life.route.and_then(|route| self.latest.get(usize::from(route)));
        let (ended_at, usual) = latest.copied().unwrap_or_default();
        (1.0 + life.began_at.saturating_sub(ended_at) as f32 / duration(usual).max(1) as f32).min(MOST_RARITY)
    }
}
