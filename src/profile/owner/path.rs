//! How the code of a sample came to run, as far as its stack shows.

use std::sync::Arc;

use crate::model::stack::{Frame, Site};
use crate::profile::samples::Sample;

/// Node's readers of what outlives a request: sockets, pipes and message ports.
const CONNECTIONS: [&str; 5] = [
    "node:internal/stream_base_commons",
    "node:internal/http2/core",
    "node:internal/event_target",
    "node:internal/child_process",
    "node:dgram",
];
const RESPONSES: [&str; 2] = ["node:_http_outgoing", "node:internal/http2/compat"];
/// These call the application only for the request at hand. Any other package may hold a queue of others' work.
const ROUTERS: [&str; 10] = [
    "express",
    "router",
    "fastify",
    "koa",
    "koa-compose",
    "@koa/router",
    "@hapi/hapi",
    "@nestjs/core",
    "oidc-provider",
    "graphql",
];
const MOST_FUNCTIONS: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// One read can bring the replies of many requests, and its context is that of whoever connected.
    Connection,
    /// Microtasks and ticks, of any number of requests.
    Queue,
    /// A timer, an immediate, or the end of something like a file's read: one request's callback.
    Operation,
}

pub struct Path<'a> {
    pub source: Source,
    /// A library other than a router has called the application, perhaps with another request's work.
    pub is_handed_over: bool,
    pub is_writing: bool,
    /// The application's outermost function. Without any, the outermost of a library stands for it.
    pub root: Option<&'a Arc<Site>>,
    /// From there inward, but none from outside a library that may have handed over: those can be another request's.
    pub functions: Vec<&'a Arc<Site>>,
    /// How many of those have called on through a router, as middleware does.
    pub middleware: usize,
    /// Each function that has called such a library, with the one that the library has called.
    pub handovers: Vec<[&'a Arc<Site>; 2]>,
}

fn is_in(files: &[&str], frame: &Frame) -> bool {
    files.contains(&&*frame.file)
}

/// Whether these frames, which lie between two of the application's, are of a library and of no router.
fn may_queue(callers: &[&Arc<Site>]) -> bool {
    let mut packages = callers.iter().filter_map(|site| site.generated.package()).peekable();
    packages.peek().is_some() && packages.all(|package| !ROUTERS.contains(&package))
}

impl<'a> Path<'a> {
    pub fn of(sample: &'a Sample) -> Self {
        let inward = Vec::from_iter(sample.sites.iter().rev());
        let frames = || inward.iter().map(|site| &site.generated);
        let source = if sample.in_drain || sample.in_next_tick() {
            Source::Queue
        } else if frames().take_while(|frame| frame.is_nodes()).any(|frame| is_in(&CONNECTIONS, frame)) {
            Source::Connection
        } else {
            Source::Operation
        };

        let is_own = |site: &&Arc<Site>| site.generated.is_own();
        let to_innermost_own = &inward[..inward.iter().rposition(is_own).unwrap_or(0)];
        // A resumed function has its own context back, and passes the libraries that it calls only its own callbacks.
        let calls_that_count = if sample.in_drain { 1 } else { usize::MAX };
        let is_handed_over = to_innermost_own.split(is_own).take(calls_that_count).any(may_queue);

        let (mut functions, mut middleware, mut handovers) = (Vec::<&Arc<Site>>::new(), 0, Vec::new());
        for call in inward.split_inclusive(is_own) {
            let Some((&site, callers)) = call.split_last().filter(|(site, _)| is_own(site)) else { break };
            if may_queue(callers) {
                handovers.extend(functions.last().map(|&caller| [caller, site]));
                (functions, middleware) = (Vec::new(), 0);
            } else if callers.iter().any(|caller| caller.generated.package().is_some()) {
                middleware = functions.len();
            }
            if functions.len() < MOST_FUNCTIONS && functions.iter().all(|known| known.function != site.function) {
                functions.push(site);
            }
        }
        let root = inward.iter().copied().find(is_own).or(sample.root());
        if functions.is_empty() {
            functions.extend(root);
        }
        let is_writing = frames().any(|frame| is_in(&RESPONSES, frame));
        Self { source, is_handed_over, is_writing, root, functions, middleware, handovers }
    }
}
