//! The figures that are compared, and when a change in one counts.

use serde::Serialize;

use super::Verdict;
use super::statistics::estimate;
use super::units::Unit;
use crate::model::series::{Features, Phase, Series};
use crate::model::{MILLISECOND, SECOND};
use crate::recording::slices::Slice;

/// A change matters when it reaches both.
#[derive(Clone, Copy)]
struct Matters {
    ratio: f64,
    difference: f64,
}

struct Measure {
    metric: String,
    label: String,
    unit: &'static str,
    value: Box<dyn Fn(&Slice) -> f64>,
    matters: Matters,
    /// How far one run of the same code lies from the next, as a logarithm.
    drift: f64,
    /// The others only explain.
    decides: bool,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub metric: String,
    pub label: String,
    pub unit: &'static str,
    pub before: f64,
    pub after: f64,
    pub ratio: Option<f64>,
    pub low: f64,
    pub high: f64,
    pub verdict: Verdict,
    pub decides: bool,
    #[serde(skip)]
    pub units_needed: Option<f64>,
}

impl Change {
    pub fn is_rise_in_large_drains(&self) -> bool {
        self.metric == LARGE_DRAINS && self.verdict == Verdict::Regressed
    }
}

const LARGE_DRAINS: &str = "microtasks.largeDrainsPerSecond";
const TAIL_DRIFT: f64 = 0.25;
const COST_DRIFT: f64 = 0.15;
/// Several runs show most of their drift themselves. This is what stays common to one side's runs.
const DRIFT_LEFT_IN_RUNS: f64 = 0.4;

/// Costs are per request where both sides served requests throughout, and otherwise per second.
fn measures(features: Features, per_request: bool) -> Vec<Measure> {
    let ms = MILLISECOND as f64;
    let seconds = |slice: &Slice| slice.elapsed() / SECOND as f64;
    let load = move |slice: &Slice| if per_request { slice.requests } else { seconds(slice) };
    let (suffix, per) = if per_request { ("PerRequest", "per request") } else { ("PerSecond", "per second") };
    let tail = |metric: &str, label: &str, unit, difference, value: Box<dyn Fn(&Slice) -> f64>| Measure {
        metric: metric.into(),
        label: label.into(),
        unit,
        value,
        matters: Matters { ratio: 1.5, difference },
        drift: TAIL_DRIFT,
        decides: true,
    };
    let cost = |metric: &str, label: &str, series: Vec<Series>| Measure {
        metric: format!("{metric}.ms{suffix}"),
        label: format!("{label} {per}"),
        unit: "ms",
        value: Box::new(move |slice| series.iter().map(|&series| slice.total(series)).sum::<f64>() / ms / load(slice)),
        matters: Matters { ratio: 1.2, difference: if per_request { 0.01 } else { 10.0 } },
        drift: COST_DRIFT,
        decides: false,
    };
    let explains = |measure| Measure { decides: false, ..measure };

    let mut measures = vec![
        tail("lag.p99Ms", "lag p99", "ms", 3.0, Box::new(move |slice| slice.lag().quantile(0.99) / ms)),
        tail("lag.meanMs", "mean lag", "ms", 0.5, Box::new(move |slice| slice.lag().mean() / ms)),
        tail(
            "stalls.msPerSecond",
            "stalled time per second",
            "ms",
            2.0,
            Box::new(move |slice| slice.stalled / ms / seconds(slice)),
        ),
        Measure { decides: per_request, ..cost("busy", "busy time", vec![Series::Busy]) },
        Measure {
            drift: COST_DRIFT,
            ..explains(tail("utilization", "utilization", "", 0.05, Box::new(Slice::utilization)))
        },
    ];
    for phase in Phase::ALL.into_iter().filter(|&phase| features.separates(phase)) {
        measures.push(cost(
            &format!("phases.{}", phase.name()),
            &format!("{} phase", phase.name()),
            vec![phase.series()],
        ));
    }
    if features.tasks {
        measures.push(cost("microtasks", "microtask time", vec![Series::Drains]));
        let large = Box::new(move |slice: &Slice| slice.large_drains / seconds(slice));
        measures.push(explains(tail(LARGE_DRAINS, "large drains per second", "", 0.1, large)));
    }
    if features.microtask_count {
        let executed = Box::new(move |slice: &Slice| slice.total(Series::PerDrain) / load(slice));
        measures.push(explains(tail(
            &format!("microtasks.executed{suffix}"),
            &format!("microtasks {per}"),
            "",
            1.0,
            executed,
        )));
    }
    if features.gc {
        measures.push(cost("gc", "GC time", Series::GC.to_vec()));
    }
    measures
}

impl Measure {
    fn compare(self, unit: Unit, [before, after]: &[Vec<Slice>; 2]) -> Change {
        let values = |slices: &[Slice]| slices.iter().map(&self.value).collect::<Vec<_>>();
        let drift = self.drift * if unit == Unit::Run { DRIFT_LEFT_IN_RUNS } else { 1.0 };
        let found = estimate(&values(before), &values(after), self.matters.difference / 4.0, drift);
        let Matters { ratio, difference } = self.matters;
        let exceeds = |larger: f64, smaller: f64, ratio| larger >= smaller * ratio && larger - smaller >= difference;
        let verdict = if exceeds(found.after, found.before, ratio) {
            if found.low > 0.0 { Verdict::Regressed } else { Verdict::Inconclusive }
        } else if exceeds(found.before, found.after, ratio) && found.high < 0.0 {
            Verdict::Improved
        } else if exceeds(found.before + found.high, found.before + 2.0 * difference, ratio.powi(4)) {
            // Nothing seems to have moved, but the units scatter so widely that a large rise could hide in them.
            Verdict::Inconclusive
        } else {
            Verdict::Unchanged
        };
        Change {
            metric: self.metric,
            label: self.label,
            unit: self.unit,
            before: found.before,
            after: found.after,
            ratio: (found.before > 0.0).then(|| found.after / found.before),
            low: found.low,
            high: found.high,
            verdict,
            decides: self.decides,
            units_needed: found.units_needed,
        }
    }
}

pub fn changes(unit: Unit, units: &[Vec<Slice>; 2], features: Features) -> Vec<Change> {
    // A handful of health checks is not the load.
    let per_request = units.iter().flatten().all(|slice| slice.requests >= (slice.elapsed() / SECOND as f64).max(1.0));
    measures(features, per_request).into_iter().map(|measure| measure.compare(unit, units)).collect()
}
