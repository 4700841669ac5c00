//! Sorts threads into like and like, and a role's threads into runs.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::survey::{Survey, Thread};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    is_worker: bool,
    pub serves_requests: bool,
    /// Only a script that both sides ran, since a change may rename one.
    script: Option<String>,
}

pub struct Role<'a> {
    pub job: Job,
    /// Before and after, each in the order in which they started. One side may have none.
    pub threads: [Vec<&'a Thread>; 2],
}

/// The one that users wait for comes first: the most requests, or else the busiest main thread.
pub fn roles(sides: [&Survey; 2]) -> Vec<Role<'_>> {
    let scripts = sides
        .map(|side| side.threads.values().filter_map(|thread| thread.origin.script.as_deref()).collect::<HashSet<_>>());
    let mut jobs = BTreeMap::<Job, [Vec<&Thread>; 2]>::new();
    for (side, survey) in sides.into_iter().enumerate() {
        for thread in survey.threads.values() {
            let job = Job {
                is_worker: thread.origin.thread_id != 0,
                serves_requests: thread.total.requests > 0.0,
                script: thread.origin.script.clone().filter(|script| scripts[1 - side].contains(&**script)),
            };
            jobs.entry(job).or_default()[side].push(thread);
        }
    }
    let mut jobs = Vec::from_iter(jobs);
    jobs.sort_by_cached_key(|(job, threads)| {
        let sum = |part: fn(&Thread) -> f64| threads.iter().flatten().map(|thread| part(thread)).sum::<f64>() as u64;
        let is_shared = threads.iter().all(|side| !side.is_empty());
        std::cmp::Reverse((
            sum(|thread| thread.total.requests),
            is_shared,
            !job.is_worker,
            sum(|thread| thread.total.own),
        ))
    });
    let role = |(job, mut threads): (Job, [Vec<_>; 2])| {
        threads.iter_mut().for_each(|side| side.sort_by(|a: &&Thread, b| a.total.from.total_cmp(&b.total.from)));
        Role { job, threads }
    };
    jobs.into_iter().map(role).collect()
}

/// Threads that ran at the same time met the same load and the same machine, so together they are one run.
pub fn runs<'a, 'b>(threads: &'b [&'a Thread]) -> impl Iterator<Item = &'b [&'a Thread]> {
    let mut end = f64::MIN;
    threads.chunk_by(move |earlier, later| {
        end = end.max(earlier.total.to);
        later.total.from < end
    })
}
