//! Gzipped pprof: the fields that we fill of https://github.com/google/pprof/blob/main/proto/profile.proto.

use std::collections::HashMap;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;

use super::stacks::{self, Stacks};
use crate::from_ms;

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "3")]
    mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(int64, tag = "9")]
    time_nanos: i64,
    #[prost(int64, tag = "10")]
    duration_nanos: i64,
    #[prost(message, optional, tag = "11")]
    period_type: Option<ValueType>,
    #[prost(int64, tag = "12")]
    period: i64,
}

#[derive(Clone, Copy, Message)]
struct ValueType {
    #[prost(int64, tag = "1")]
    name: i64,
    #[prost(int64, tag = "2")]
    unit: i64,
}

#[derive(Message)]
struct Sample {
    /// Innermost first.
    #[prost(uint64, repeated, tag = "1")]
    location_ids: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
    #[prost(message, repeated, tag = "3")]
    labels: Vec<Label>,
}

#[derive(Message)]
struct Label {
    #[prost(int64, tag = "1")]
    key: i64,
    #[prost(int64, tag = "2")]
    text: i64,
}

/// One that has its names already keeps readers from looking for a binary.
#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(bool, tag = "7")]
    has_functions: bool,
    #[prost(bool, tag = "8")]
    has_filenames: bool,
    #[prost(bool, tag = "9")]
    has_line_numbers: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    mapping_id: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function_id: u64,
    #[prost(int64, tag = "2")]
    line: i64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(int64, tag = "2")]
    name: i64,
    #[prost(int64, tag = "4")]
    filename: i64,
    #[prost(int64, tag = "5")]
    start_line: i64,
}

const MAPPING_ID: u64 = 1;

#[derive(Default)]
struct Builder {
    profile: Profile,
    strings: HashMap<String, i64>,
    locations: HashMap<(usize, u32), u64>,
}

impl Builder {
    fn string(&mut self, text: &str) -> i64 {
        *self.strings.entry(text.to_owned()).or_insert_with(|| {
            self.profile.strings.push(text.to_owned());
            self.profile.strings.len() as i64 - 1
        })
    }

    fn location(&mut self, (function, line): (usize, u32)) -> u64 {
        *self.locations.entry((function, line)).or_insert_with(|| {
            let id = self.profile.locations.len() as u64 + 1;
            let lines = vec![Line { function_id: function as u64 + 1, line: line.into() }];
            self.profile.locations.push(Location { id, mapping_id: MAPPING_ID, lines });
            id
        })
    }

    fn add_function(&mut self, function: &stacks::Function) {
        // pprof adds up by name, which would make one function of all anonymous ones.
        let name = match function.file.rsplit('/').next().filter(|_| function.is_anonymous()) {
            Some(file) => self.string(&format!("(anonymous {file}:{})", function.line)),
            None => self.string(&function.name),
        };
        let (id, filename) = (self.profile.functions.len() as u64 + 1, self.string(&function.file));
        self.profile.functions.push(Function { id, name, filename, start_line: function.line.into() });
    }

    fn add_sample(&mut self, stack: &stacks::Stack) {
        let location_ids = stack.frames.iter().rev().map(|&frame| self.location(frame)).collect();
        let labels = stack.labels.iter().map(|(key, text)| Label { key: self.string(key), text: self.string(text) });
        let sample = Sample { location_ids, values: vec![signed(stack.time)], labels: labels.collect() };
        self.profile.samples.push(sample);
    }
}

fn signed(nanoseconds: u64) -> i64 {
    nanoseconds.try_into().unwrap_or(i64::MAX)
}

pub fn encode(stacks: &Stacks, from: f64, to: f64) -> Vec<u8> {
    let mut builder = Builder::default();
    builder.string("");
    // Not `cpu`: a synchronous wait holds the loop too.
    let wall = ValueType { name: builder.string("wall"), unit: builder.string("nanoseconds") };
    stacks.functions.iter().for_each(|function| builder.add_function(function));
    stacks.all.iter().for_each(|stack| builder.add_sample(stack));
    let profile = Profile {
        sample_types: vec![wall],
        mappings: vec![Mapping { id: MAPPING_ID, has_functions: true, has_filenames: true, has_line_numbers: true }],
        time_nanos: signed(from_ms(from)),
        duration_nanos: signed(from_ms(to - from)),
        period_type: Some(wall),
        period: 1,
        ..builder.profile
    };
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(&profile.encode_to_vec()).and_then(|()| gzip.finish()).expect("a Vec takes every write")
}
