mod alerts;
mod damage;
mod dumps;
mod files;
mod hostile;
mod limits;
mod logs;
mod merging;
mod profiles;
mod recurrence;
mod roles;
mod routes;
mod version_1;

use std::io::Write;
use std::sync::{Arc, LazyLock};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::Value;

use super::read::Reader;
use crate::model::line::record::{Origin, Record};
use crate::model::snapshot::Snapshot;
use loopscope::probe::fake::{FakeLoop, Turn, ms};

/// One line for each group of turns, and the snapshot that the lines add up to.
fn record(run: &str, fake: &mut FakeLoop, intervals: &[Vec<Turn>]) -> (Vec<String>, Arc<Snapshot>) {
    let origin =
        Origin { node: "22.1.0".into(), labels: [("service".into(), "sso".into())].into(), ..Origin::default() };
    let mut written = Arc::<Snapshot>::default();
    let lines = (0..).zip(intervals).map(|(seq, turns)| {
        let before = std::mem::replace(&mut written, fake.play_all(turns).snapshot());
        Record::of(written.since(&before), &fake.aggregator.profiler.take_profile(), None, run, seq, origin.clone())
            .to_line()
    });
    (lines.collect(), written)
}

/// Has a stall, blockers, a pause and a large drain, and takes a second.
const EVENTFUL: Turn =
    Turn { wait: ms(900), callbacks: [ms(5), 0, 0, ms(80), ms(1), 0], gc: ms(2), drain: ms(12), microtasks: 1500 };

/// Four intervals of one run.
static LINES: LazyLock<Vec<String>> = LazyLock::new(|| record("a", &mut FakeLoop::new(), &vec![vec![EVENTFUL]; 4]).0);

fn try_read(bytes: impl AsRef<[u8]>) -> Result<Reader, String> {
    let mut reader = Reader::default();
    reader.read("day.ndjson", bytes.as_ref(), &mut || {}).map(|_| reader)
}

fn read(bytes: impl AsRef<[u8]>) -> Reader {
    try_read(bytes).unwrap()
}

fn json(value: impl serde::Serialize) -> Value {
    serde_json::to_value(value).unwrap()
}

fn figures(reader: &Reader) -> Value {
    json(reader.merge.snapshot().whole().metrics())
}

fn edited(line: &str, edit: impl FnOnce(&mut Value)) -> String {
    let mut record = serde_json::from_str(line).unwrap();
    edit(&mut record);
    format!("{record}\n")
}

/// With only what every line of version 1 has: each stack in place, and no profile.
fn as_version_1(line: &str) -> String {
    let profile = serde_json::from_str::<Record>(line).unwrap().unfold().unwrap();
    edited(line, |record| {
        record["version"] = 1.into();
        record.as_object_mut().unwrap().remove("profile");
        for list in ["/blockers", "/stalls/recent"] {
            for incident in record.pointer_mut(list).unwrap().as_array_mut().unwrap() {
                incident["stack"] = json(incident["stack"].as_u64().map(|index| profile.stack(index as usize)));
                incident.as_object_mut().unwrap().remove("endsNs");
            }
        }
    })
}

fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_ref()).unwrap();
    encoder.finish().unwrap()
}
