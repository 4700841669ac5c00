//! The files that follow from the table of metrics.

use serde_json::{Value, json};

use super::family::{Exported, Family};
use super::incident::Cause;
use super::metric_source::{Metric, Source};
use super::metrics::{COLUMNS, Figures, matching};
use super::route_figures::plain_paths;
use super::series::Series;
use super::snapshot::Snapshot;
use super::stack::{FileName, NOT_OWN};
use super::statuses::Status;
use super::table::{CAUSE, FAMILIES, METRICS};

fn assert_written(file: &str, expected: impl FnOnce(&str) -> String) {
    let path = format!("{}/../../{file}", env!("CARGO_MANIFEST_DIR"));
    let found = std::fs::read_to_string(&path).unwrap_or_default();
    let expected = expected(&found);
    if std::env::var_os("UPDATE_TABLE").is_some() {
        return std::fs::write(path, expected).unwrap();
    }
    assert!(
        found == expected,
        "{file} is out of date: run UPDATE_TABLE=1 cargo test --workspace --no-default-features table"
    );
}

fn describe(&Family { prometheus, otel, unit, source, help }: &Family) -> Value {
    let mut family = json!({ "prometheus": prometheus, "otel": otel, "type": "histogram", "unit": unit, "help": help });
    match source {
        Exported::One(path) | Exported::Each(path, _) => {
            let (keys, columns): (Vec<_>, Vec<_>) = matching(path).unzip();
            family["type"] = json!(if columns[0].is_additive { "counter" } else { "gauge" });
            if let Exported::Each(_, dimension) = source {
                family["by"] = json!(dimension);
                family["by"]["keys"] = json!(keys);
            }
        }
        Exported::StallsByCause => {
            (family["type"], family["by"]) = (json!("counter"), json!(CAUSE));
            family["by"]["keys"] = Cause::ALL.iter().map(|cause| json!(cause)).chain([json!("unknown")]).collect();
        }
        Exported::Histogram(series) => family["series"] = json!(series),
        Exported::Lag => family["series"] = json!("lag"),
        Exported::TaskSquares | Exported::PoolBusy => family["type"] = json!("counter"),
        Exported::PoolWait(_) => family["series"] = json!("poolWait"),
    }
    family
}

#[test]
fn javascript_has_the_table() {
    let Figures(empty) = Figures::of(Snapshot::default().whole());
    let mut columns = COLUMNS.iter().peekable();
    let metrics = METRICS.iter().map(|metric| {
        let first = columns.next().unwrap();
        let is_own = |path: &str| path.starts_with(metric.path) && METRICS.iter().all(|other| other.path != path);
        let own = [first].into_iter().chain(std::iter::from_fn(|| columns.next_if(|column| is_own(&column.path))));
        let paths: Vec<_> = own.map(|column| &column.path).collect();
        json!({ "paths": paths, "isList": first.is_list, "isOptional": empty[first.index].is_nan() }).to_string()
    });
    let metrics = metrics.collect::<Vec<_>>().join(",\n");
    let families = FAMILIES.iter().map(|family| describe(family).to_string()).collect::<Vec<_>>().join(",\n");
    let (paths, statuses) = (json!(Vec::from_iter(plain_paths())), json!(Vec::from_iter(Status::all())));
    let of_routes = format!("\"routePaths\":{paths},\n\"statuses\":{statuses}");
    assert_written("lib/native/table.json", |_| {
        format!("{{\"metrics\":[\n{metrics}\n],\"families\":[\n{families}\n],\n{of_routes}}}\n")
    });
}

#[test]
fn javascript_has_the_table_of_own_code() {
    const START: &str = "const NOT_OWN = ";
    let patterns = NOT_OWN.map(|name| match name {
        FileName::Is(text) => format!("^{text}$"),
        FileName::BeginsWith(text) => format!("^{text}"),
        FileName::Contains(text) => text.to_owned(),
    });
    let pattern = patterns.join("|").replace('/', r"\/").replace('.', r"\.");
    assert_written("lib/wording/frames.js", |source| {
        let line = source.lines().find(|line| line.starts_with(START)).unwrap();
        source.replace(line, &format!("{START}/{pattern}/"))
    });
}

fn series_of(metric: &Metric) -> Option<Series> {
    if let Source::Distribution(series) | Source::Sizes(series) = metric.source { Some(series) } else { None }
}

#[test]
fn the_manual_has_the_table() {
    const HEAD: &str = "| Field | Kind | Recorded series | Meaning |\n|---|---|---|---|\n";
    let row = |metric: &Metric| {
        let kind = match metric.source {
            Source::Count(_) | Source::Time(_) => "sum",
            Source::Gauge(_) | Source::Bytes(_) => "value",
            Source::Distribution(_) => "distribution",
            Source::Sizes(_) | Source::Lag | Source::PoolWait(_) => "percentiles",
            Source::List => "list",
        };
        let series = series_of(metric).map(|series| json!(series).to_string().replace('"', "`")).unwrap_or_default();
        format!("| `{}` | {kind} | {series} | {} |\n", metric.path, metric.meaning)
    };
    let rows: String = METRICS.iter().map(row).collect();
    assert_written("docs/metrics.md", |page| format!("{}{HEAD}{rows}", page.split(HEAD).next().unwrap()));
}

#[test]
fn the_table_shows_every_series_once() {
    let mut shown: Vec<_> = METRICS.iter().filter_map(series_of).collect();
    shown.sort();
    assert_eq!(shown, Series::ALL);
}
