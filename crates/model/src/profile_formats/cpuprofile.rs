//! Chrome's `.cpuprofile`. Only each stack's total is known, so the stacks follow one another with no time between.

use std::collections::HashMap;

use serde::Serialize;

use super::stacks::{Function, Stacks, to_microseconds};

const ROOT: usize = 0;
/// Chrome DevTools leaves an event at time zero out of a trace's bounds, and then has no range to show.
const START: u64 = 1_000_000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CallFrame<'a> {
    function_name: &'a str,
    script_id: &'static str,
    url: &'a str,
    /// From zero; -1 is unknown.
    line_number: i64,
    column_number: i64,
}

#[derive(Serialize)]
struct LineTicks {
    line: u32,
    ticks: u64,
}

/// Some readers weigh a node by its hits rather than by its samples' times, so a hit is a microsecond.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Node<'a> {
    id: usize,
    call_frame: CallFrame<'a>,
    hit_count: u64,
    children: Vec<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    position_ticks: Vec<LineTicks>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct CpuProfile<'a> {
    nodes: Vec<Node<'a>>,
    start_time: u64,
    end_time: u64,
    samples: Vec<usize>,
    /// Each is the time before its sample, and so the length of the one before.
    time_deltas: Vec<u64>,
}

impl<'a> CallFrame<'a> {
    fn named(function_name: &'a str) -> Self {
        Self { function_name, script_id: "0", url: "", line_number: -1, column_number: -1 }
    }

    fn of(function: &'a Function) -> Self {
        Self {
            url: &function.file,
            line_number: i64::from(function.line) - 1,
            column_number: i64::from(function.column) - 1,
            ..Self::named(if function.is_anonymous() { "" } else { &function.name })
        }
    }
}

impl<'a> CpuProfile<'a> {
    /// Gives its index, which is one less than its id.
    fn add_node(&mut self, parent: Option<usize>, call_frame: CallFrame<'a>) -> usize {
        let id = self.nodes.len() + 1;
        parent.into_iter().for_each(|parent| self.nodes[parent].children.push(id));
        self.nodes.push(Node { id, call_frame, hit_count: 0, children: Vec::new(), position_ticks: Vec::new() });
        id - 1
    }

    fn add_sample(&mut self, node: usize, line: u32, time: u64) {
        let node = &mut self.nodes[node];
        node.hit_count = node.hit_count.saturating_add(time);
        match node.position_ticks.iter_mut().find(|known| known.line == line) {
            Some(known) => known.ticks = known.ticks.saturating_add(time),
            None => node.position_ticks.extend((line > 0).then_some(LineTicks { line, ticks: time })),
        }
        self.samples.push(node.id);
        self.time_deltas.push(time);
        self.end_time = self.end_time.saturating_add(time);
    }
}

pub fn encode(stacks: &Stacks) -> Vec<u8> {
    let mut profile = CpuProfile { start_time: START, end_time: START, time_deltas: vec![0], ..CpuProfile::default() };
    let mut children = HashMap::new();
    profile.add_node(None, CallFrame::named("(root)"));
    for stack in &stacks.all {
        let leaf = stack.functions().fold(ROOT, |parent, function| {
            let add = || profile.add_node(Some(parent), CallFrame::of(&stacks.functions[function]));
            *children.entry((parent, function)).or_insert_with(add)
        });
        profile.add_sample(leaf, stack.frames.last().map_or(0, |&(_, line)| line), to_microseconds(stack.time));
    }
    // A sample lasts until the next, so the last needs one after it.
    let idle = profile.add_node(Some(ROOT), CallFrame::named("(idle)"));
    profile.samples.push(idle + 1);
    serde_json::to_vec(&profile).expect("a profile has only string keys")
}
