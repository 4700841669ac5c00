//! A limiter starts a waiting job as the one before it ends, so the job has that one's context across all its awaits.
//! No stack shows this once the job has resumed. But its own request is open meanwhile, and is often answered as it ends.

use std::collections::{HashMap, HashSet};

use super::timeline::{Life, Scene};
use crate::model::routes::MOST_ROUTES;
use crate::model::stack::FunctionId;

const MOST_FUNCTIONS: usize = 2048;
/// Being open says nothing of a route that is open over 70% of the time, which is so many bits.
const ORDINARY_BITS: f32 = 0.5;
const MOST_BITS: f32 = 4.0;

const _: () = assert!(MOST_ROUTES <= u128::BITS as usize);

/// How much of a context can be believed.
#[derive(Debug, PartialEq)]
pub enum Belief {
    Request,
    Route,
    Nothing,
}

struct Record {
    /// The routes that had a request open at each of its samples, for as long as that is unlikely: by so many bits.
    suspects: Vec<(u16, f32)>,
    last_task: u64,
    /// A bit for each route that it has run for beyond doubt.
    served: u128,
}

impl Record {
    fn new(scene: &Scene) -> Self {
        Self { suspects: scene.routes.iter().map(|open| (open.route, 0.0)).collect(), last_task: 0, served: 0 }
    }

    /// Counts a task once, since the samples of a long one all say the same.
    fn note(&mut self, scene: &Scene) {
        if std::mem::replace(&mut self.last_task, scene.task_since) != scene.task_since {
            self.suspects.retain_mut(|(route, bits)| {
                let Some(open) = scene.routes.iter().find(|open| open.route == *route) else { return false };
                *bits = (*bits + open.rarity.log2() - ORDINARY_BITS).min(MOST_BITS);
                *bits > 0.0
            });
        }
    }

    fn suspects(&self, request: &Life) -> bool {
        self.suspects.iter().any(|&(route, _)| Some(route) == request.route)
    }

    fn has_served(&self, request: &Life) -> bool {
        self.served & route_bit(request) != 0
    }
}

fn route_bit(request: &Life) -> u128 {
    request.route.map_or(0, |route| 1u128.unbounded_shl(route.into()))
}

#[derive(Default)]
pub struct Lending {
    by_root: HashMap<FunctionId, Record>,
    jobs: HashSet<FunctionId>,
}

impl Lending {
    /// A library has started this function, or it has outlived its context.
    pub fn note_job(&mut self, function: FunctionId) {
        if self.jobs.len() >= MOST_FUNCTIONS {
            self.jobs.clear();
        }
        self.jobs.insert(function);
    }

    /// `root` is the sample's outermost function.
    pub fn weigh(&mut self, root: FunctionId, context: &Life, scene: &Scene) -> Belief {
        if self.by_root.len() >= MOST_FUNCTIONS {
            self.by_root.clear();
        }
        let (record, is_job) =
            (self.by_root.entry(root).or_insert_with(|| Record::new(scene)), self.jobs.contains(&root));
        record.note(scene);

        // The requests that it may be working for instead.
        let (own_answer, answered): (Vec<&Life>, Vec<_>) =
            scene.answers.iter().filter(|it| it.answered_at >= scene.at).partition(|it| it.token == context.token);
        let waiting = || scene.open.iter().filter(|it| it.began_at > context.began_at && own_answer.is_empty());

        let is_new_route = !record.has_served(context);
        let is_likelier = |it: &Life| record.suspects(it) || (is_job && is_new_route && record.has_served(it));
        if answered.iter().any(|it| it.route != context.route && is_new_route)
            || waiting().any(|it| it.route != context.route && is_likelier(it))
        {
            return Belief::Nothing;
        }
        record.served |= route_bit(context);
        let has_rival = !answered.is_empty() || (is_job && waiting().any(|it| record.has_served(it)));
        if has_rival { Belief::Route } else { Belief::Request }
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
            self.lending.weigh(ROOT, &context, &scene)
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
    fn a_known_job_may_be_any_later_requests_whose_route_it_has_served() {
        let (mut service, later) = (Service::default(), request(11, 2));
        service.lending.note_job(ROOT);
        assert_eq!(service.sample(request(5, 2), &[], &[]), Belief::Request);
        assert_eq!(service.sample(request(5, 2), &[(later, ALWAYS)], &[]), Belief::Route);
        assert_eq!(service.sample(CONTEXT, &[(later, ALWAYS)], &[]), Belief::Nothing);
    }
}
