//! Dumps, alone and beside other copies of the same time.

use std::sync::Arc;

use loopscope::aggregate::dump::Dump;
use loopscope::aggregate::history::{History, LONGEST_WINDOW};
use loopscope::aggregate::profile_history::{Addition, ProfileHistory};
use loopscope::probe::fake::{EPOCH_MS, FakeLoop, ms};
use serde_json::{Value, json};

use super::{edited, figures, json, read};
use crate::model::line::record::Origin;
use crate::model::series::GcKind;
use crate::model::snapshot::Snapshot;
use crate::model::{SECOND, to_ms};

/// A loop whose past is kept as the side thread keeps it.
struct Pod {
    fake: FakeLoop,
    profiles: ProfileHistory,
    published: Arc<Snapshot>,
    alerts: Value,
}

impl Pod {
    fn new() -> Self {
        Self { fake: FakeLoop::sampled(), profiles: Default::default(), published: Arc::default(), alerts: json!([]) }
    }

    /// Each second has one task of this function, and a collection.
    fn play(&mut self, seconds: u64, function: &str, task_ms: u64) -> &mut Self {
        for _ in 0..seconds {
            self.fake.sleep(ms(998 - task_ms)).callback(function, ms(task_ms)).collect(GcKind::Minor, ms(2)).poll();
            let older = std::mem::replace(&mut self.published, self.fake.snapshot());
            let addition = Addition::of(self.published.since(&older), self.fake.aggregator.profiler.take_unpublished());
            addition.into_iter().for_each(|addition| self.profiles.add(addition));
        }
        self
    }

    fn history(&self) -> &History {
        self.fake.aggregator.history()
    }

    fn dump(&self, window: u64) -> String {
        let cuts = self.history().cuts(window, 10 * SECOND, self.profiles.kept_since());
        let alerts = Arc::new(serde_json::from_value(self.alerts.clone()).unwrap());
        let dump = Dump { cuts, thread: "a".into(), origin: Origin::default(), alerts };
        dump.to_text(|span| self.profiles.of_line(span, self.published.elapsed()))
    }
}

fn named(list: &Value, fields: &[&str]) -> Value {
    let row = |item: &Value| Value::from_iter(["function"].iter().chain(fields).map(|field| item[field].clone()));
    list.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn a_dump_has_the_figures_of_its_window() {
    let mut pod = Pod::new();
    pod.play(200, "early", 5).play(5, "render", 300).play(100, "late", 5).play(3, "sign", 80).play(20, "late", 5);
    for window in [SECOND, 25 * SECOND, 150 * SECOND, LONGEST_WINDOW] {
        let (dumped, live) = (figures(&read(pod.dump(window))), json(pod.history().window(window).metrics()));
        for name in ["from", "to", "elapsedMs", "iterations", "utilization", "stalls"] {
            assert_eq!(dumped[name], live[name], "{name} of {window}");
        }
        assert_eq!(dumped["lag"]["p99Ms"], live["lag"]["p99Ms"]);
        let fields = ["count", "totalMs", "maxMs"];
        assert_eq!(named(&dumped["blockers"], &fields), named(&live["blockers"], &fields));
        let totals = |figures: &Value| {
            let hotspots = figures["hotspots"].as_array().unwrap().iter();
            Vec::from_iter(hotspots.map(|each| (each["function"].clone(), each["totalMs"].as_f64().unwrap().round())))
        };
        assert_eq!(totals(&dumped), totals(&live));
    }
}

#[test]
fn each_line_has_what_happened_in_its_own_time() {
    let mut pod = Pod::new();
    let alert = json!({ "name": "slow", "metric": "lag.p99Ms", "limit": 1, "value": 2 });
    let (fired_at, resolved_at) = (EPOCH_MS + 102_500.0, EPOCH_MS + 160_500.0);
    pod.alerts = json!([alert]);
    (pod.alerts[0]["firedAt"], pod.alerts[0]["resolvedAt"]) = (fired_at.into(), resolved_at.into());
    let dump =
        pod.play(100, "calm", 1).play(1, "render", 100).play(100, "calm", 1).play(1, "render", 400).dump(u64::MAX);
    assert!(dump.lines().count() > 8);
    let mut blocks = Vec::new();
    for line in dump.lines() {
        let (reader, figures) = (read(line), figures(&read(line)));
        let [from, to] = ["from", "to"].map(|name| figures[name].as_f64().unwrap());
        let alerts = Vec::from_iter(reader.merge.alerts.list().iter().map(|alert| alert.episode.resolved_at));
        let expected = (to >= fired_at && from < resolved_at).then(|| Some(resolved_at).filter(|&at| at <= to));
        assert_eq!(alerts, Vec::from_iter(expected));
        for stall in figures["stalls"]["recent"].as_array().unwrap() {
            assert!((from..to).contains(&stall["startedAt"].as_f64().unwrap()));
            blocks.push(figures["blockers"][0]["maxMs"].as_f64().unwrap().round());
        }
    }
    assert_eq!(blocks, [100.0, 400.0]);
}

#[test]
fn a_long_life_gives_at_most_the_longest_window_in_few_lines_that_all_have_their_profile() {
    let dump = Pod::new().play(2000, "work", 5).dump(LONGEST_WINDOW);
    let figures = figures(&read(&dump));
    let elapsed_ms = figures["elapsedMs"].as_f64().unwrap();
    assert!((to_ms(LONGEST_WINDOW) * 6.0 / 7.0..=to_ms(LONGEST_WINDOW)).contains(&elapsed_ms), "{elapsed_ms}");
    assert!(dump.lines().count() < 40);
    let share = figures["hotspots"][0]["totalMs"].as_f64().unwrap() / figures["tasks"]["totalMs"].as_f64().unwrap();
    assert!((share - 1.0).abs() < 0.01, "{share}");
}

#[test]
fn time_that_is_in_two_dumps_or_also_in_a_file_or_log_counts_once() {
    let mut pod = Pod::new();
    let first = pod.play(95, "work", 60).dump(LONGEST_WINDOW);
    let second = pod.play(48, "work", 60).dump(LONGEST_WINDOW);
    let copy = |medium: &str| -> String {
        let as_written = |line| {
            edited(line, |record| (record["run"], record["placement"]["medium"]) = (medium.into(), medium.into()))
        };
        first.lines().map(as_written).collect()
    };
    let stalls = |texts: [&str; 2]| {
        let reader = read(texts.concat());
        assert!(reader.skipped.duplicates > 0);
        figures(&reader)["stalls"]["count"].as_u64().unwrap()
    };
    assert_eq!(stalls([&second, &first]), 143);
    assert_eq!(stalls([&second, &copy("file")]), 143);
    assert_eq!(stalls([&copy("log"), &copy("file")]), 95);
    // The line that straddles the first one's end is left out whole.
    assert!((123..=143).contains(&stalls([&first, &second])));
    assert!((123..=143).contains(&stalls([&copy("file"), &second])));
    assert_eq!(read([first, second].concat()).merge.runs(), 1);
}
