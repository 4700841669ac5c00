//! Threads that serve no requests are told from those that do.

use serde_json::Value;

use super::{LINES, edited, json, read, record};
use crate::recording::report::Report;
use loopscope::probe::fake::{FakeLoop, Turn, ms};

#[test]
fn an_idle_thread_is_kept_out_of_the_figures_of_those_that_serve() {
    // It serves only in its third interval.
    let served =
        (0..).zip(&*LINES).map(|(at, line)| edited(line, |record| record["requests"] = u8::from(at == 2).into()));
    let served: String = served.collect();
    let idle = record(
        "idle",
        &mut FakeLoop::new(),
        &vec![vec![Turn { wait: ms(999), drain: ms(1), microtasks: 1, ..Turn::default() }]; 4],
    );
    let (idle, report) = (idle.0.concat(), |text: &str| json(Report::of(&read(text))));
    for both in [report(&format!("{idle}{served}")), report(&format!("{served}{idle}"))] {
        for (role, alone) in [("serving", report(&served)), ("others", report(&idle))] {
            assert_eq!((&both["roles"][role]["runs"], &alone["roles"]), (&1.into(), &Value::Null));
            for figure in ["elapsedMs", "utilization", "requests", "lag", "busy", "microtasks"] {
                assert_eq!(both["roles"][role]["figures"][figure], alone["figures"][figure], "{role} {figure}");
            }
        }
    }
}
