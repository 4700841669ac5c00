//! A limiter starts a waiting job as the one before it ends, so the job has that one's context across all its awaits.
//! No stack shows this once the job has resumed. But its own request is open meanwhile, and is often answered as it ends.

use std::collections::HashMap;

use super::timeline::{Life, Scene};
use crate::model::routes::MOST_ROUTES;
use crate::model::stack::FunctionId;

const MOST_FUNCTIONS: usize = 4096;
/// Being open says nothing of a route that is open over 70% of the time, which is so many bits.
const ORDINARY_BITS: f32 = 0.5;
const MOST_BITS: f32 = 4.0;
/// A job is doubted in a new route's context for so many tasks. One that borrows soon outlives a context, and shows it.
const TASKS_ON_TRIAL: u32 = 16;

const _: () = assert!(MOST_ROUTES <= u128::BITS as usize);

/// How much of a context can be believed.
#[derive(Debug, PartialEq)]
pub enum Belief {
    Request,
    Route,
    Nothing,
}

#[derive(Default)]
struct Record {
    /// The routes that had a request open at each of its samples, for as long as that is unlikely: by so many bits.
    suspects: Option<Vec<(u16, f32)>>,
    last_task: u64,
    /// A bit for each route that it has run for beyond doubt.
    served: u128,
    is_job: bool,
    /// Tasks in the contexts of other routes, since it last served a new one.
    tried: u32,
}

impl Record {
    /// Counts a task once, since the samples of a long one all say the same.
    fn note_sample(&mut self, context: &Life, scene: &Scene) {
        let is_new_route = !self.has_served(context);
        let suspects = self.suspects.get_or_insert_with(|| scene.routes.iter().map(|open| (open.route, 0.0)).collect());
        if std::mem::replace(&mut self.last_task, scene.task_since) != scene.task_since {
            self.tried = self.tried.saturating_add(is_new_route.into());
            suspects.retain_mut(|(route, bits)| {
                let Some(open) = scene.routes.iter().find(|open| open.route == *route) else { return false };
                *bits = (*bits + open.rarity.log2() - ORDINARY_BITS).min(MOST_BITS);
                *bits > 0.0
            });
        }
    }

    fn has_served(&self, request: &Life) -> bool {
        self.served & route_bit(request) != 0
    }

    /// Whether there is reason to think that it works for `rival`, whose route is not the context's.
    fn may_prefer(&self, rival: &Life, context: &Life) -> bool {
        let is_suspect = self.suspects.iter().flatten().any(|&(route, _)| Some(route) == rival.route);
        match self.has_served(context) {
            true => self.is_job && is_suspect,
            false => is_suspect || (self.is_job && self.tried <= TASKS_ON_TRIAL),
        }
    }
}

fn route_bit(request: &Life) -> u128 {
    request.route.map_or(0, |route| 1u128.unbounded_shl(route.into()))
}

#[derive(Default)]
pub struct Lending {
    records: HashMap<FunctionId, Record>,
}

impl Lending {
    /// A library has started this function, or it has outlived its context.
    pub fn note_job(&mut self, function: FunctionId) {
        self.record(function).is_job = true;
    }

    pub fn note_served(&mut self, function: FunctionId, request: &Life) {
        let record = self.record(function);
        if !record.has_served(request) {
            (record.served, record.tried) = (record.served | route_bit(request), 0);
        }
    }

    /// `functions` are the sample's, the outermost first.
    pub fn weigh(&mut self, functions: &[FunctionId], is_writing: bool, context: &Life, scene: &Scene) -> Belief {
        // The requests that it may be working for instead.
        let (own_answer, answered): (Vec<&Life>, Vec<_>) =
            scene.answers.iter().filter(|it| it.answered_at >= scene.at).partition(|it| it.token == context.token);
        let waiting = || scene.open.iter().filter(|it| it.began_at > context.began_at && own_answer.is_empty());

        let is_familiar = functions.iter().all(|&function| self.record(function).has_served(context));
        // A queue of callbacks goes straight on from one job's answer to the next job.
        let has_moved_on = !is_familiar && !is_writing && scene.previous_answer().is_some();
        let Some(root) = functions.first().map(|&function| self.record(function)) else { return Belief::Request };
        root.note_sample(context, scene);
        if answered.iter().any(|it| it.route != context.route && !is_familiar)
            || waiting().any(|it| it.route != context.route && (has_moved_on || root.may_prefer(it, context)))
        {
            return Belief::Nothing;
        }
        let may_be_for = |it: &Life| root.is_job && (it.route == context.route || root.has_served(it));
        let is_sure_which = answered.is_empty() && !waiting().any(may_be_for);
        functions.iter().for_each(|&function| self.note_served(function, context));
        if is_sure_which { Belief::Request } else { Belief::Route }
    }

    fn record(&mut self, function: FunctionId) -> &mut Record {
        if self.records.len() >= MOST_FUNCTIONS && !self.records.contains_key(&function) {
            self.records.clear();
        }
        self.records.entry(function).or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::super::timeline::OpenRoute;
    use super::*;

    const ROOT: FunctionId = FunctionId(7);
    const SELDOM: f32 = 4.0;
    const ALWAYS: f32 = 1.0;
    const CONTEXT: Life = request(10, 1);

    /// Requests begin in the order of their tokens.
    const fn request(token: u32, route: u16) -> Life {
        Life { token, route: Some(route), began_at: token as u64, answered_at: 0, answered_in: 0, answered_after: 0 }
    }

    #[derive(Default)]
    struct Service {
        lending: Lending,
        tasks: u64,
    }

    impl Service {
        /// `others` are open too, each with its route's rarity, and the task goes on to answer `answered`.
        fn sample(&mut self, context: Life, others: &[(Life, f32)], answered: &[Life]) -> Belief {
            self.tasks += 1;
            let (at, open) = (self.tasks * 100, || others.iter().copied().chain([(context, ALWAYS)]));
            let scene = Scene {
                at,
                task_since: at,
                open: open().map(|(life, _)| life).collect(),
                routes: Vec::from_iter(open().map(|(it, rarity)| OpenRoute {
                    route: it.route.unwrap(),
                    since: it.began_at,
                    rarity,
                })),
                answers: answered.iter().map(|&life| Life { answered_at: at + 1, ..life }).collect(),
                ..Scene::default()
            };
            self.lending.weigh(&[ROOT], false, &context, &scene)
        }
    }

    #[test]
    fn a_later_request_of_a_seldom_open_route_casts_doubt_until_the_code_runs_without_one() {
        let (mut service, later) = (Service::default(), [(request(11, 2), SELDOM)]);
        assert!((0..50).all(|_| service.sample(CONTEXT, &later, &[]) == Belief::Nothing));
        assert_eq!(service.sample(CONTEXT, &[], &[]), Belief::Request);
        assert_eq!(service.sample(CONTEXT, &later, &[]), Belief::Request);
    }

    #[test]
    fn steady_traffic_an_earlier_request_and_an_answer_of_its_own_leave_no_doubt() {
        let first = |others: &[_], answered: &[_]| Service::default().sample(CONTEXT, others, answered);
        assert_eq!(first(&[(request(11, 2), ALWAYS), (request(12, 1), SELDOM)], &[]), Belief::Request);
        assert_eq!(first(&[(request(9, 2), SELDOM)], &[]), Belief::Request);
        assert_eq!(first(&[(request(11, 2), SELDOM)], &[CONTEXT]), Belief::Request);
    }

    #[test]
    fn a_route_that_becomes_steady_is_no_longer_suspected() {
        let (mut service, later) = (Service::default(), request(11, 2));
        let beliefs = [SELDOM, ALWAYS, ALWAYS, ALWAYS].map(|rarity| service.sample(CONTEXT, &[(later, rarity)], &[]));
        assert_eq!(beliefs, [Belief::Nothing, Belief::Nothing, Belief::Nothing, Belief::Request]);
    }

    #[test]
    fn an_answer_to_another_request_leaves_at_most_a_route_that_the_code_has_served() {
        let (mut service, other) = (Service::default(), request(11, 2));
        assert_eq!(service.sample(CONTEXT, &[(other, ALWAYS)], &[CONTEXT, other]), Belief::Nothing);
        assert_eq!(service.sample(CONTEXT, &[], &[request(12, 1)]), Belief::Route);
        assert_eq!(service.sample(CONTEXT, &[(other, ALWAYS)], &[other]), Belief::Route);
    }

    #[test]
    fn code_that_has_served_the_route_is_believed_unless_it_is_a_job() {
        let (mut service, later) = (Service::default(), [(request(11, 2), SELDOM)]);
        service.lending.note_served(ROOT, &CONTEXT);
        assert_eq!(service.sample(CONTEXT, &later, &[]), Belief::Request);
        service.lending.note_job(ROOT);
        assert_eq!(service.sample(CONTEXT, &later, &[]), Belief::Nothing);
    }

    #[test]
    fn a_known_job_names_no_request_while_one_waits_and_a_new_route_only_after_a_trial() {
        let (mut service, later) = (Service::default(), request(11, 2));
        service.lending.note_job(ROOT);
        assert_eq!(service.sample(request(5, 2), &[], &[]), Belief::Request);
        assert_eq!(service.sample(request(5, 2), &[(later, ALWAYS)], &[]), Belief::Route);
        assert!((0..TASKS_ON_TRIAL).all(|_| service.sample(CONTEXT, &[(later, ALWAYS)], &[]) == Belief::Nothing));
        assert_eq!(service.sample(CONTEXT, &[(later, ALWAYS)], &[]), Belief::Route);
    }
}
