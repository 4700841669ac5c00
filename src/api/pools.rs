//! Worker pools, which the main thread reads with no help from the workers' loops.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use napi::Result;
use napi_derive::napi;
use serde::Serialize;

use super::{from_json, to_json, with_monitor};
use crate::export::pool::{Pool, sum};
use crate::export::{Export, export};

const MOST_POOLS: usize = 32;

struct Pools {
    by_name: BTreeMap<String, Pool>,
    overflowed: bool,
}

/// One table for the process, since every thread loads the same library.
fn lock_pools() -> MutexGuard<'static, Pools> {
    static POOLS: Mutex<Pools> = Mutex::new(Pools { by_name: BTreeMap::new(), overflowed: false });
    POOLS.lock().unwrap_or_else(PoisonError::into_inner)
}

#[napi(catch_unwind)]
pub fn join_pool(name: String) -> Result<()> {
    let published = with_monitor(|monitor| monitor.published())?;
    let mut pools = lock_pools();
    if pools.by_name.values().any(|pool| pool.has(&published)) {
        return Ok(());
    }
    if pools.by_name.len() < MOST_POOLS || pools.by_name.contains_key(&name) {
        pools.by_name.entry(name).or_default().join(published);
    } else {
        pools.overflowed = true;
    }
    Ok(())
}

#[derive(Serialize)]
struct PoolExports {
    pools: Vec<(String, Export)>,
    overflowed: bool,
}

#[napi(catch_unwind)]
pub fn cumulative_of_pools(bounds: String) -> Result<String> {
    let bounds = from_json(&bounds)?;
    let (parts, overflowed): (Vec<_>, _) = {
        let mut pools = lock_pools();
        (pools.by_name.iter_mut().map(|(name, pool)| (name.clone(), pool.collect_parts())).collect(), pools.overflowed)
    };
    let pools = parts.into_iter().map(|(name, parts)| (name, export(sum(&parts).whole(), &parts, &bounds))).collect();
    to_json(&PoolExports { pools, overflowed })
}
