//! Blocked time by the function that is to be changed, for a counter that must never fall.
//!
//! A blocker is no such counter: the caller that is shown for it can change, and takes all its time along.

use std::sync::Arc;

use super::recurrence::Stretch;
use super::stack::{ANONYMOUS, Site, hotspot_at};
use super::{SECOND, shorten};

const MOST_OFFENDERS: usize = 64;
/// So that today's offender outweighs last week's.
const HALF_LIFE: u64 = 600 * SECOND;

#[derive(Clone, Debug)]
pub struct Offender {
    pub site: Arc<Site>,
    pub total: u64,
    count: u64,
    stretch: Stretch,
    /// Its time, faded by age, at its last block.
    weight: f64,
}

impl Offender {
    /// A file's unnamed functions are told apart by a line: if possible the first, which is the same in every process.
    pub fn labels(&self) -> (String, String) {
        let (site, frame) = (&self.site, self.site.frame());
        let line = if *frame == site.generated && site.start.0 > 0 { site.start.0 } else { frame.line };
        let function = match &*frame.function {
            ANONYMOUS if line > 0 => format!("{ANONYMOUS}:{line}"),
            name => shorten::name(name).into_owned(),
        };
        (function, shorten::name(&frame.file).into_owned())
    }

    pub fn weight(&self, now: u64) -> f64 {
        self.weight * (-(now.saturating_sub(self.stretch.last) as f64) / HALF_LIFE as f64).exp2()
    }

    /// Over the time since it first blocked, so that one which begins in an old process shows at once.
    pub fn recurs(&self, now: u64) -> bool {
        self.stretch.recurs(self.count, now.saturating_sub(self.stretch.first))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Offenders(Arc<Vec<Offender>>);

impl Offenders {
    pub fn iter(&self) -> impl Iterator<Item = &Offender> {
        self.0.iter()
    }

    /// `count` blocks in this stack took `time` together.
    pub fn charge(&mut self, stack: &[Arc<Site>], count: u64, time: u64, now: u64) {
        let Some(site) = stack.get(hotspot_at(stack)) else { return };
        let all = Arc::make_mut(&mut self.0);
        let at = all.iter().position(|known| known.site.key() == site.key()).unwrap_or_else(|| {
            if all.len() == MOST_OFFENDERS {
                all.sort_by(|a, b| b.weight(now).total_cmp(&a.weight(now)));
                // Functions with the same labels share a series.
                if let Some((labels, total)) = all.pop().map(|least| (least.labels(), least.total))
                    && let Some(namesake) = all.iter_mut().find(|known| known.labels() == labels)
                {
                    namesake.total += total;
                }
            }
            all.push(Offender { site: Arc::clone(site), total: 0, count: 0, stretch: Stretch::at(now), weight: 0.0 });
            all.len() - 1
        });
        let offender = &mut all[at];
        offender.weight = offender.weight(now) + time as f64;
        offender.stretch = offender.stretch.with(Stretch::at(now));
        offender.count += count;
        offender.total += time;
    }
}
