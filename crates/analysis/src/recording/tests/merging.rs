//! What is read back is what was measured, however it is split, ordered or repeated.

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{EVENTFUL, LINES, as_version_1, edited, figures, json, read, record};
use crate::model::line::record::Record;
use crate::model::series::{Features, Series};
use crate::model::stack::Frame;
use crate::recording::read::{Reader, Skipped};
use crate::recording::report::Report;
use loopscope::probe::fake::{EPOCH_MS, FakeLoop, PHASES_ONLY, Turn, ms, seeded};

fn intervals() -> impl Strategy<Value = Vec<Vec<Turn>>> {
    vec(vec(Turn::any(), 1..8), 1..12)
}

/// A merge shows the stack of the worst interval, and a monitor that of a task about as long as the worst.
fn without_blockers_stacks(mut figures: Value) -> Value {
    figures["blockers"].as_array_mut().unwrap().iter_mut().for_each(|blocker| blocker["stack"] = Value::Null);
    figures
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_recording_reads_back_as_the_figures_of_its_run(intervals in intervals(), bits in 0..32u16) {
        let features = Features { six_phases: true, ..Features::from_bits(bits) };
        let (lines, whole) = record("a", &mut FakeLoop::with(features), &intervals);
        let reader = read(lines.concat());
        prop_assert_eq!(&reader.skipped, &Skipped::default());
        let measured = json(whole.whole().metrics());
        prop_assert_eq!(without_blockers_stacks(figures(&reader)), without_blockers_stacks(measured));
    }

    #[test]
    fn any_split_over_files_in_any_order_merges_as_the_whole(
        runs in vec(intervals(), 1..4),
        places in vec((0..5usize, any::<u16>()), 36),
    ) {
        let lines: Vec<String> = runs.iter().enumerate().flat_map(|(run, intervals)| {
            let mut fake = FakeLoop::starting(Features::ALL, true);
            // No two stalls begin at one instant.
            fake.run("main", 1000 * run as u64).poll();
            record(&run.to_string(), &mut fake, intervals).0
        }).collect();
        let mut placed: Vec<_> = places.into_iter().zip(&lines).collect();
        placed.sort();

        let mut split = Reader::default();
        for file in placed.chunk_by(|((a, _), _), ((b, _), _)| a == b) {
            let text: String = file.iter().map(|(_, line)| line.as_str()).collect();
            prop_assert_eq!(split.read("part", text.as_bytes(), &mut || {}), Ok(file.len() as u64));
        }
        let whole = read(lines.concat());
        prop_assert_eq!(split.merge.runs(), runs.len());
        prop_assert_eq!(json(Report::of(&split)), json(Report::of(&whole)));
    }

    #[test]
    fn an_interval_counts_once_however_often_it_is_given(seqs in vec(prop_oneof![0..12u32, u32::MAX - 3..], 1..40)) {
        let text: String = seqs.iter().map(|&seq| edited(&LINES[0], |record| record["seq"] = seq.into())).collect();
        let distinct = seqs.iter().collect::<std::collections::BTreeSet<_>>().len() as u64;
        let reader = read(text);
        prop_assert_eq!(&figures(&reader)["iterations"], &json!(distinct));
        prop_assert_eq!(reader.skipped.duplicates, seqs.len() as u64 - distinct);
    }
}

#[test]
fn runs_add_up_and_their_percentiles_are_those_of_all_samples() {
    let turn = |busy| Turn { wait: ms(1), drain: busy, microtasks: 1, ..Turn::default() };
    let (quick, _) = record("quick", &mut FakeLoop::new(), &[vec![turn(ms(1)); 95]]);
    let (slow, _) = record("slow", &mut FakeLoop::new(), &[vec![turn(ms(40)); 5]]);
    let metrics = read([quick, slow].concat().concat()).merge.snapshot().whole().metrics();
    assert_eq!((metrics.iterations, metrics.busy.total_ms, metrics.elapsed_ms), (100, 295.0, 395.0));
    assert_eq!((metrics.busy.summary.p90_ms.round(), metrics.busy.summary.p99_ms.round()), (1.0, 40.0));
}

#[test]
fn dropped_samples_stay_in_the_totals_of_a_recording() {
    let mut fake = FakeLoop::new();
    fake.side_is_stuck = true;
    let flood = vec![Turn { drain: 500, microtasks: 1, ..Turn::default() }; 40_000];
    let (lines, whole) = record("a", &mut fake, &[flood, vec![EVENTFUL]]);
    assert!(whole.counters.dropped > 0);
    assert_eq!(figures(&read(lines.concat())), json(whole.whole().metrics()));
}

#[test]
fn only_what_every_interval_measured_is_reported() {
    let (coarse, _) = record("coarse", &mut FakeLoop::with(PHASES_ONLY), &[vec![EVENTFUL]]);
    for text in [format!("{}{}", coarse[0], LINES[0]), format!("{}{}", LINES[0], coarse[0])] {
        let report = json(Report::of(&read(text)));
        assert_eq!(report["figures"]["iterations"], 2);
        for unknown in ["/figures/tasks", "/figures/gc", "/curves/drainsMs", "/timeline/0/largeDrainsPerSecond"] {
            assert_eq!(report.pointer(unknown), Some(&Value::Null), "{unknown}");
        }
        assert_eq!(report["figures"]["blockers"], json!([]));
        assert_eq!(report["notes"][0]["kind"], "mixedDetail");
    }
}

#[test]
fn a_named_blocker_is_one_entry_on_any_line_and_anonymous_ones_are_told_apart() {
    let blockers = |function: &str| {
        let line = |seq: usize| {
            edited(&as_version_1(&LINES[seq]), |record| {
                record["blockers"].as_array_mut().unwrap().truncate(1);
                record["blockers"][0]["stack"] =
                    json!([Frame { function: function.into(), line: seq as u32, ..Frame::default() }]);
            })
        };
        let metrics = read(line(1) + &line(2)).merge.snapshot().whole().metrics();
        metrics.blockers.iter().map(|blocker| blocker.count).collect::<Vec<_>>()
    };
    assert_eq!(blockers("sign"), [2]);
    assert_eq!(blockers("<anonymous>"), [1, 1]);
}

#[test]
fn names_that_json_must_escape_read_back_unchanged() {
    let name = "get \"\\\n\u{1b}é😀";
    let mut fake = FakeLoop::new();
    let (lines, _) = record("a", fake.callback(name, ms(200)).poll(), &[vec![]]);
    let figures = figures(&read(&lines[0]));
    assert_eq!(figures["blockers"][0]["function"], name);
    assert_eq!(figures["stalls"]["recent"][0]["stack"][0]["function"], name);
}

#[test]
fn a_report_describes_each_interval_and_the_whole() {
    let report = json(Report::of(&read(LINES.concat())));
    assert_eq!((&report["runs"], &report["intervals"]), (&json!(1), &json!(4)));
    assert_eq!((&report["labels"], &report["nodeVersions"]), (&json!({ "service": ["sso"] }), &json!(["22.1.0"])));
    assert_eq!((&report["stallsByCause"]["callback"], &report["notes"]), (&json!(4), &json!([])));

    let near = |value: &Value, expected: f64, margin: f64| (value.as_f64().unwrap() - expected).abs() <= margin;
    let timeline = report["timeline"].as_array().unwrap();
    assert_eq!(timeline.len(), 4);
    for (second, point) in timeline.iter().enumerate() {
        assert!(near(&point["at"], EPOCH_MS + 1000.0 * second as f64 + 500.0, 32.0), "{point}");
        assert!(near(&point["phaseShares"]["poll"], 0.094, 1e-9), "{point}");
        assert!(near(&point["lagP50Ms"], 0.0, 0.0) && near(&point["lagP99Ms"], 90.0, 1.0), "{point}");
        assert!(near(&point["largeDrainsPerSecond"], 1.0, 0.0) && near(&point["longestDrainMs"], 12.0, 0.1), "{point}");
    }

    let curves = &report["curves"];
    assert!(near(&curves["quantiles"][20], 0.99, 1e-9) && near(&curves["lagMs"][20], 90.0, 1.0), "{curves}");
    assert!(near(&curves["tasksMs"][0], 1.0, 0.01) && near(&curves["tasksMs"][40], 94.0, 1.0), "{curves}");
}

#[test]
fn processes_that_run_side_by_side_share_the_points_of_the_timeline() {
    let mut later = FakeLoop::starting(Features::ALL, true);
    later.run("main", ms(200)).poll();
    let (idle, _) = record("idle", &mut later, &vec![vec![Turn { wait: ms(1000), ..Turn::default() }]; 4]);
    let report = json(Report::of(&read(LINES.concat() + &idle.concat())));
    let elapsed: Vec<_> = report["timeline"].as_array().unwrap().iter().map(|point| &point["elapsedMs"]).collect();
    assert_eq!(elapsed, [2000.0; 4]);
}

#[test]
fn memory_does_not_grow_with_the_number_of_intervals() {
    let peak = |intervals: u32| {
        let mut reader = Reader::default();
        let mut record: Record = serde_json::from_str(&LINES[0]).unwrap();
        let allocated = allocation_counter::measure(|| {
            for seq in 0..intervals {
                (record.seq, record.from, record.to) = (seq, record.to, record.to + 1000.0);
                reader.merge.add(&record);
            }
        });
        let in_timeline: f64 = reader.merge.timeline.slices().map(|(_, slice)| slice.total(Series::Busy)).sum();
        assert_eq!(in_timeline, f64::from(intervals) * EVENTFUL.busy() as f64);
        allocated.bytes_max
    };
    let (few, many) = (peak(600), peak(6000));
    assert!(many < few + few / 10, "{few} bytes, then {many}");
}
