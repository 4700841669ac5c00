//! Absolute budgets for the after side.

use serde::{Deserialize, Serialize};

use super::changes::Change;
use super::figures;
use super::route_figures::{ABANDONED_RATE, ERROR_RATE, LOOP_TIME};
use crate::model::metrics::{COLUMNS, Figures};
use crate::model::route_figures::{is_route_path, route_figure};
use crate::model::series::Features;
use crate::model::snapshot::Span;

const OF_ROUTES: &str = "route.";
const OF_LOOP_TIME_BY_ROUTE: [&str; 2] = ["route.loopMs", LOOP_TIME];

#[derive(Clone, Debug, Deserialize)]
pub struct Limit {
    pub metric: String,
    pub value: f64,
    /// Without it, a metric of routes is limited for each.
    #[serde(default)]
    pub route: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CheckedLimit {
    pub metric: String,
    pub limit: f64,
    /// The highest of any role or route; `None` if it was not measured.
    pub value: Option<f64>,
    pub route: Option<String>,
    pub exceeded: bool,
}

impl Limit {
    pub fn refuse_unknown(&self) -> Result<(), String> {
        let metric = &self.metric;
        let of_loop = [true, false].map(|per_request| figures::of_loop(Features::ALL, per_request, 0.0));
        let is_known = COLUMNS.iter().any(|column| column.path == *metric && !column.is_list)
            || of_loop.iter().flatten().any(|figure| figure.metric == *metric)
            || [ERROR_RATE, ABANDONED_RATE, LOOP_TIME].contains(&&**metric)
            || metric.strip_prefix(OF_ROUTES).is_some_and(is_route_path);
        is_known.then_some(()).ok_or_else(|| match &self.route {
            Some(route) => format!(
                "--limit {route}:{} is not a metric of a route; use one such as duration.p99Ms, errorRate or \
                 statusShare.401",
                metric.strip_prefix(OF_ROUTES).unwrap_or(metric)
            ),
            None => format!(
                "--limit {metric} is not a metric; use a path in metrics(), such as lag.p99Ms or \
                 microtasks.perDrain.max, or one for every route, such as route.duration.p99Ms"
            ),
        })
    }

    /// `roles` are the steady parts of the after side.
    pub fn check(&self, roles: &[Span], changes: &[Change]) -> CheckedLimit {
        let compared = changes.iter().filter(|change| change.metric == self.metric);
        let mut values = Vec::from_iter(compared.map(|change| (change.after, change.route.clone())));
        for &span in roles {
            values.extend(Figures::of(span).get(&self.metric).map(|value| (value, None)));
            let Some(path) = self.metric.strip_prefix(OF_ROUTES) else { continue };
            for route in span.route_spans() {
                let name = &route.newer.name;
                let value = match &*self.metric {
                    ABANDONED_RATE => {
                        route_figure(span, name, "abandoned").map(|it| it / route.requests().max(1) as f64)
                    }
                    // A route whose requests are all still open has no durations, rather than short ones.
                    _ => route_figure(span, name, path)
                        .filter(|_| route.requests() > 0 || !path.starts_with("duration.")),
                };
                values.extend(value.map(|value| (value, Some(name.to_string()))));
            }
        }
        values.retain(|(_, route)| self.route.is_none() || *route == self.route);
        if OF_LOOP_TIME_BY_ROUTE.contains(&&*self.metric)
            && roles.iter().any(|span| span.is_mostly_unrouted() && span.route_spans().next().is_some())
        {
            values.clear();
        }
        let (value, route) = values.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).unzip();
        let exceeded = value.is_some_and(|value| value > self.value);
        let route = route.flatten().or_else(|| self.route.clone());
        CheckedLimit { metric: self.metric.clone(), limit: self.value, value, route, exceeded }
    }
}
