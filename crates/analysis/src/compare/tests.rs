//! Seeded simulations: of the interval alone, and of a service whose runs drift as real ones do.

mod code;
mod fleets;
mod intervals;
mod service;
mod threads;
mod verdicts;

use serde_json::{Value, json};

use super::findings::Finding;

struct Random(fastrand::Rng);

impl Random {
    fn seeded(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// A factor whose logarithm is normal, with this standard deviation.
    fn factor(&mut self, deviation: f64) -> f64 {
        (((0..12).map(|_| self.0.f64()).sum::<f64>() - 6.0) * deviation).exp()
    }
}

/// Whether `whole` has each field of `part`, at any depth, with a value that is `alike`.
fn has(whole: &Value, part: &Value, alike: fn(&Value, &Value) -> bool) -> bool {
    let Some(fields) = part.as_object().filter(|_| whole.is_object()) else { return alike(whole, part) };
    fields.iter().all(|(key, part)| whole.get(key).is_some_and(|whole| has(whole, part, alike)))
}

/// The first finding with these fields. Each must also have those of the examples that JavaScript's tests word.
#[track_caller]
fn assert_finds(findings: &[Finding], fields: Value) -> Value {
    let examples: Vec<(Value, String)> =
        serde_json::from_str(include_str!("../../../../test/fixtures/findings.json")).unwrap();
    let findings = Vec::from_iter(findings.iter().map(|finding| json!(finding)));
    for finding in &findings {
        let mut of_kind = examples.iter().filter(|(example, _)| example["kind"] == finding["kind"]);
        assert!(of_kind.any(|(example, _)| has(finding, example, |_, _| true)), "no example is like {finding}");
    }
    let Some(found) = findings.iter().find(|finding| has(finding, &fields, Value::eq)) else {
        panic!("no {fields} in {}", json!(findings))
    };
    found.clone()
}

fn rose(metric: &str, route: Option<&str>) -> Value {
    json!({ "kind": "moved", "change": { "metric": metric, "route": route, "verdict": "regressed" } })
}
