//! What a figure is and the rise in it that matters, and the whole loop's figures.

use super::conditions::Conditions;
use super::statistics::{Drift, Estimate, Resampled, Scale, estimate};
use super::sums::LoopSums;
use crate::model::series::{Features, Phase, Series};
use crate::model::{MICROSECOND, MILLISECOND, SECOND};

pub const MS: f64 = MILLISECOND as f64;
pub const TAIL_DRIFT: f64 = 0.25;
pub const COST_DRIFT: f64 = 0.12;
/// A neighbour also slows the time that a thread does get, through shared caches and cores.
const COST_OF_A_NEIGHBOUR: f64 = 0.25;

pub const STORMS: &str = "microtasks.stormsPerSecond";
pub const LARGE_DRAINS: &str = "microtasks.largeDrainsPerSecond";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Of the whole loop, in wall-clock time.
    Lag,
    /// Of the whole loop, in the code's own time.
    TaskLength,
    Cost,
    /// Of one route.
    Median,
    Mean,
    Tail,
    LoopTime,
    Errors,
    /// A fall is as bad as a rise.
    Status,
    /// These two never decide.
    Explains,
    /// More is not worse.
    Describes,
}

/// A rise matters when it reaches both.
#[derive(Clone, Copy, Debug)]
pub struct Matters {
    pub ratio: f64,
    pub difference: f64,
}

impl Matters {
    pub fn rise_from(self, value: f64) -> f64 {
        (value * (self.ratio - 1.0)).max(self.difference)
    }

    pub fn scale(self) -> Scale {
        Scale::Logarithm { floor: self.difference / (self.ratio - 1.0) }
    }
}

/// The second argument is the starvation to tolerate; a wall-clock figure leaves out what exceeds it.
type Value<T> = Box<dyn Fn(&T, f64) -> f64>;

pub struct Figure<T> {
    pub metric: String,
    kind: Kind,
    matters: Matters,
    drift: f64,
    value: Value<T>,
}

pub struct Measured {
    pub metric: String,
    pub kind: Kind,
    pub matters: Matters,
    pub route: Option<String>,
    pub as_recorded: Estimate,
    /// As if both sides had been starved no more than the luckier one.
    pub levelled: Estimate,
}

impl<T> Figure<T> {
    pub fn new(kind: Kind, metric: &str, difference: f64, value: impl Fn(&T, f64) -> f64 + 'static) -> Self {
        let (ratio, drift) = match kind {
            Kind::Cost | Kind::Explains => (1.2, COST_DRIFT),
            Kind::Median | Kind::Mean => (1.25, COST_DRIFT),
            _ => (1.5, TAIL_DRIFT),
        };
        let matters = Matters { ratio, difference };
        Self { metric: metric.into(), kind, matters, drift, value: Box::new(value) }
    }

    pub fn measure(self, sides: &[Resampled<T>; 2], conditions: &Conditions) -> Measured {
        let Self { metric, kind, matters, drift, value } = self;
        let is_own_time = matches!(kind, Kind::TaskLength | Kind::Cost | Kind::LoopTime);
        let between_sides = if is_own_time { COST_OF_A_NEIGHBOUR * conditions.starved_gap() } else { 0.0 };
        let drift = Drift { between_runs: drift, between_sides };
        let [as_recorded, levelled] = [f64::INFINITY, conditions.least_starvation()]
            .map(|tolerated| estimate(sides, |sums| value(sums, tolerated), matters.scale(), drift));
        Measured { metric, kind, matters, route: None, as_recorded, levelled }
    }
}

fn seconds(sums: &LoopSums) -> f64 {
    sums.elapsed() / SECOND as f64
}

/// The length of the task that a random moment of work lies in. A lost yield raises it, and a neighbour does not.
fn task_length(sums: &LoopSums) -> f64 {
    sums.counters.task_squares as f64 * (MICROSECOND as f64).powi(2) / sums.scheduling().own.max(1.0) / MS
}

/// Costs are per request where both sides served requests throughout, and otherwise per second.
pub fn of_loop(features: Features, per_request: bool, utilization: f64) -> Vec<Figure<LoopSums>> {
    use Kind::*;
    let load = move |sums: &LoopSums| if per_request { sums.counters.requests as f64 } else { seconds(sums) };
    let suffix = if per_request { "PerRequest" } else { "PerSecond" };
    let cost = |decides: bool, metric: &str, time: Box<dyn Fn(&LoopSums) -> f64>| {
        let (kind, difference) =
            (if decides && per_request { Cost } else { Explains }, if per_request { 0.01 } else { 10.0 });
        Figure::new(kind, &format!("{metric}.ms{suffix}"), difference, move |sums, _| time(sums) / MS / load(sums))
    };
    let total =
        |series: Vec<Series>| Box::new(move |sums: &LoopSums| series.iter().map(|&each| sums.total(each)).sum());
    let rate = |metric, count: fn(&LoopSums) -> u64| {
        Figure::new(Explains, metric, 0.1, move |sums, _| count(sums) as f64 / seconds(sums))
    };

    let mut figures = vec![
        Figure::new(Lag, "lag.p99Ms", 3.0, |sums: &LoopSums, tolerated| sums.lag(tolerated).quantile(0.99) / MS),
        Figure::new(Lag, "lag.meanMs", 0.5, |sums: &LoopSums, tolerated| sums.lag(tolerated).mean() / MS),
        Figure::new(Lag, "stalls.msPerSecond", 2.0, |sums: &LoopSums, tolerated| {
            sums.stalled(tolerated) / MS / seconds(sums)
        }),
    ];
    if features.scheduling && features.tasks {
        // On a busy loop the many short tasks water down a few long ones.
        let difference = (0.25 / utilization).min(1.0);
        figures.push(Figure::new(TaskLength, "tasks.weightedMs", difference, |sums, _| task_length(sums)));
    }
    if features.scheduling {
        figures.push(cost(true, "own", Box::new(|sums| sums.scheduling().own)));
        figures.push(cost(false, "cpu", Box::new(|sums| sums.counters.cpu as f64)));
        let starved = cost(false, "starved", Box::new(|sums| sums.scheduling().starved));
        figures.push(Figure { kind: Describes, ..starved });
    }
    figures.push(cost(!features.scheduling, "busy", total(vec![Series::Busy])));
    figures.push(Figure::new(Explains, "utilization", 0.05, |sums: &LoopSums, _| {
        sums.total(Series::Busy) / sums.elapsed()
    }));
    for phase in Phase::ALL.into_iter().filter(|&phase| features.separates(phase)) {
        figures.push(cost(false, &format!("phases.{}", phase.name()), total(vec![phase.series()])));
    }
    if features.tasks {
        figures.push(cost(false, "microtasks", total(vec![Series::Drains])));
        figures.push(rate(LARGE_DRAINS, |sums| sums.counters.large_drains));
    }
    if features.microtask_count && features.storms {
        figures.push(rate(STORMS, |sums| sums.counters.storms));
    }
    if features.microtask_count {
        let metric = format!("microtasks.executed{suffix}");
        figures.push(Figure::new(Describes, &metric, 1.0, move |sums: &LoopSums, _| {
            sums.total(Series::PerDrain) / load(sums)
        }));
    }
    if features.gc {
        figures.push(cost(false, "gc", total(Series::GC.to_vec())));
    }
    figures
}

pub fn measure_loop(sides: &[Resampled<LoopSums>; 2], conditions: &Conditions) -> Vec<Measured> {
    let before = &sides[0].whole;
    let figures = of_loop(conditions.features, conditions.per_request(), before.scheduling().own / before.elapsed());
    figures.into_iter().map(|figure| figure.measure(sides, conditions)).collect()
}
