//! Whose request a sample was for. A context says only who made a socket, a timer or a promise, and one task can work
//! for several requests. So each lead counts only where it cannot be another's, and otherwise the sample is nobody's.

mod habits;
mod lending;
mod path;
mod timeline;

use std::collections::VecDeque;

use super::code_map::CodeMap;
use super::samples::Sample;
use crate::model::routes::RequestToken;
use habits::Habits;
use lending::{Belief, Lending};
use path::{Path, Source};
use timeline::Scene;
pub use timeline::{Life, Timeline};

const MOST_LENT_TOKENS: usize = 64;

/// The token is zero where only the route is known. A request's router may not have chosen a route yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Owner {
    pub route: Option<u16>,
    pub token: RequestToken,
}

impl Owner {
    fn of(request: &Life, is_certain_which: bool) -> Self {
        Self { route: request.route, token: if is_certain_which { request.token } else { 0 } }
    }

    /// The request that has most of the time, or else the route that has.
    pub fn of_most(times: &[(Self, u64)]) -> Self {
        let time_of = |wanted: &dyn Fn(&Self) -> bool| -> u64 {
            times.iter().filter(|(owner, _)| wanted(owner)).map(|(_, time)| time).sum()
        };
        let (half, owners) = (time_of(&|_| true) / 2, || times.iter().map(|&(owner, _)| owner));
        let request = owners().find(|it| it.token != 0 && time_of(&|other| other.token == it.token) > half);
        let route = || owners().find(|it| time_of(&|other| other.route == it.route) > half)?.route;
        request.unwrap_or_else(|| Self { route: route(), token: 0 })
    }
}

/// What a sample's own moment says.
#[derive(Clone, Copy)]
enum Lead {
    /// Its task began that request, or answered it and can have worked for no other route.
    Sure(Owner),
    /// Its context, which nothing has discredited so far.
    Context(Owner),
    /// The next of its task's `answers` is this request's. It counts for code that always leads to that route.
    Likely {
        owner: Owner,
        answers: usize,
        /// Answers to several routes follow in microtasks, whose order says nothing of whom the code worked for.
        is_by_chance: bool,
    },
    /// A limiter may be running it because the turn of its context's request is over. So that one's being open misleads.
    Contested,
    /// Its context may have been lent by a limiter, which is no evidence either way.
    Doubted,
    None,
}

#[derive(Default)]
pub struct Owners {
    pub timeline: Timeline,
    habits: Habits,
    lending: Lending,
    /// Contexts that were seen on a connection, which lends them to whoever uses it.
    lent_tokens: VecDeque<RequestToken>,
}

impl Owners {
    /// For a sample whose task has ended.
    pub fn decide(&mut self, sample: &Sample, code: &CodeMap) -> Owner {
        let Some(scene) = self.timeline.scene(sample) else { return Owner::default() };
        let path = Path::of(sample);
        self.habits.meet(&path, &scene, code);
        let lead = self.lead(sample, &path, &scene);
        self.habits.learn(&path, &scene, lead);
        let owner = match lead {
            Lead::Context(owner) if self.habits.contradicts(&path, owner.route) => return Owner::default(),
            Lead::Context(owner) => return owner,
            Lead::Doubted => return Owner::default(),
            Lead::Sure(owner) => owner,
            Lead::Likely { owner, .. } if self.habits.always_leads_to(&path, owner.route) => owner,
            _ => return Owner { route: self.habits.route_of(&path, &scene), token: 0 },
        };
        self.habits.rule_out_others(&path, owner.route);
        owner
    }

    /// It shows whose a handler is, and what is a library's job, which a sample of their short starts seldom would.
    pub fn note_first_call(&mut self, call: &Sample) {
        let Some((called, scene)) = call.sites.first().zip(self.timeline.scene(call)) else { return };
        let Some(newest) = scene.open.iter().max_by_key(|request| request.began_at) else { return };
        let (path, is_start) = (Path::of(call), !call.in_drain && newest.began_at >= call.task_since);
        // What calls the application as a request starts is a router, known or not.
        if !path.handovers.is_empty() || (path.is_handed_over && !is_start) {
            self.lending.note_job(called.function);
        } else if is_start || (!call.in_drain && scene.has_one_route()) {
            self.lending.note_served(called.function, newest);
        }
    }

    fn lead(&mut self, sample: &Sample, path: &Path, scene: &Scene) -> Lead {
        let context = scene.open.iter().find(|request| request.token == sample.request);
        if let Some(request) = context.filter(|request| request.began_at >= scene.task_since)
            && (!sample.in_drain || scene.open.iter().all(|other| other.began_at <= request.began_at))
        {
            return Lead::Sure(Owner::of(request, true));
        }
        let (is_alone, has_one_route) = (scene.open.len() == 1, scene.has_one_route());
        if path.is_handed_over || (sample.request != 0 && context.is_none()) {
            path.functions.iter().for_each(|site| self.lending.note_job(site.function));
        }
        if sample.request != 0 && path.source == Source::Connection {
            self.note_lent(sample.request);
        } else if sample.request != 0 && !scene.context_has_just_ended {
            let is_reliable = self.habits.note_context(path, scene, context.is_some());
            let is_own = !path.is_handed_over && !self.lent_tokens.contains(&sample.request);
            if let Some(request) = context.filter(|_| is_reliable && (is_own || has_one_route)) {
                let functions = Vec::from_iter(path.root.iter().chain(&path.functions).map(|site| site.function));
                let belief = self.lending.weigh(&functions, path.is_writing, request, scene);
                return match belief {
                    Belief::Nothing => Lead::Doubted,
                    _ => Lead::Context(Owner::of(request, (is_own && belief == Belief::Request) || is_alone)),
                };
            }
        }
        // A limiter starts the next job in the drain in which its last user goes on, and answers.
        if sample.in_drain && path.is_handed_over && !has_one_route && !scene.are_answers_of_microtask {
            return if context.is_some() { Lead::Contested } else { Lead::None };
        }
        let answered = scene.previous_answer().filter(|_| path.is_writing).or(scene.next_answer());
        let (Some(request), answers) = (answered, scene.answers.len()) else { return Lead::None };
        let is_one_callback = (path.source == Source::Operation || scene.are_answers_of_microtask)
            && answers == 1
            && !path.is_handed_over;
        match is_one_callback || has_one_route {
            true => Lead::Sure(Owner::of(request, is_one_callback || is_alone)),
            false => Lead::Likely {
                owner: Owner::of(request, answers == 1),
                answers,
                is_by_chance: !path.is_writing && scene.has_later_microtask_for_rival_of(request),
            },
        }
    }

    fn note_lent(&mut self, token: RequestToken) {
        self.lent_tokens.retain(|&known| known != token);
        self.lent_tokens.truncate(MOST_LENT_TOKENS - 1);
        self.lent_tokens.push_front(token);
    }
}
