//! Gives a stall its route and ids. Only JavaScript knows them, and it can say so only once the stall is over.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::model::MILLISECOND;
use crate::model::incident::{RECENT_STALLS, Stall};
use crate::model::routes::RequestToken;
use crate::model::snapshot::Snapshot;
use crate::profile::owner::Owner;

/// How long a stall's announcement waits for its request to be described.
const PATIENCE: u64 = 200 * MILLISECOND;
const MOST_DESCRIPTIONS: usize = 64;

/// The request id, the trace id, and whether that trace is sampled.
type Ids = (Option<Arc<str>>, Option<Arc<str>>, bool);

struct Open {
    number: u64,
    stall: Arc<Stall>,
    owner: Owner,
    /// `None` once it has been announced.
    held_since: Option<u64>,
}

#[derive(Default)]
pub struct StallRequests {
    descriptions: VecDeque<(RequestToken, Ids)>,
    /// Stalls that have yet to be announced, or to get their route.
    open: VecDeque<Open>,
}

impl StallRequests {
    pub fn describe(&mut self, token: RequestToken, ids: Ids) {
        self.descriptions.retain(|(known, _)| *known != token);
        self.descriptions.truncate(MOST_DESCRIPTIONS - 1);
        self.descriptions.push_front((token, ids));
    }

    pub fn add(&mut self, number: u64, stall: Arc<Stall>, owner: Owner, now: u64) {
        self.open.push_back(Open { number, stall, owner, held_since: Some(now) });
    }

    /// A stall's announcement is held for its request's description.
    pub fn is_waiting(&self) -> bool {
        self.open.iter().any(|open| open.held_since.is_some())
    }

    /// Completes the snapshot's stalls, and gives those that are ready to be announced, in their order.
    pub fn complete(
        &mut self,
        draft: &mut Snapshot,
        route_of: impl Fn(Owner) -> Option<Arc<str>>,
        now: u64,
        has_stopped: bool,
    ) -> Vec<Arc<Stall>> {
        let (mut ready, mut is_behind_another) = (Vec::new(), false);
        for Open { number, stall, owner, held_since } in &mut self.open {
            let described =
                self.descriptions.iter().find(|(known, _)| *known == owner.token).map(|(_, ids)| ids.clone());
            let (route, is_described) = (route_of(*owner), described.is_some());
            let (request_id, trace_id, trace_is_sampled) =
                described.unwrap_or_else(|| (stall.request_id.clone(), stall.trace_id.clone(), stall.trace_is_sampled));
            if (&route, &request_id, &trace_id) != (&stall.route, &stall.request_id, &stall.trace_id) {
                *stall = Arc::new(Stall { route, request_id, trace_id, trace_is_sampled, ..Stall::clone(stall) });
                for list in [&mut draft.recent_stalls, &mut draft.long_stalls] {
                    Arc::make_mut(list)
                        .iter_mut()
                        .filter(|kept| kept.0 == *number)
                        .for_each(|kept| kept.1 = Arc::clone(stall));
                }
            }
            let Some(since) = *held_since else { continue };
            let is_known = owner.token == 0 || is_described || stall.route.is_some();
            is_behind_another |= !(is_known || has_stopped || now >= since + PATIENCE);
            if !is_behind_another {
                *held_since = None;
                ready.push(Arc::clone(stall));
            }
        }
        let newest = draft.counters.stalls;
        self.open.retain(|open| {
            open.held_since.is_some()
                || (open.owner.token != 0 && open.stall.route.is_none() && open.number + RECENT_STALLS as u64 > newest)
        });
        ready
    }
}
