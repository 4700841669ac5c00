//! V8's side of the sampler for a fake loop: each function that a test names gets code of its own.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::RangeInclusive;

use crate::exchange::code::{AddressSample, CodeEvent, Compiled, Position};
use crate::exchange::live::Live;
use crate::model::stack::Frame;
use crate::profile::Wanted;

const CODE_LENGTH: usize = 4096;

/// `stack` is outermost first: `"handler > lodash/map > node:pbkdf2Sync"`, or `"handler@7"` to give a line.
/// `"handler@7..9"` also gives its last line. The result is innermost first.
pub fn parse(stack: &str) -> impl Iterator<Item = (&str, Cow<'static, str>, RangeInclusive<u32>)> {
    stack.rsplit(" > ").filter(|frame| !frame.is_empty()).map(|frame| {
        let (name, lines) = frame.split_once('@').unwrap_or((frame, "1"));
        let (first, last) = lines.split_once("..").unwrap_or((lines, lines));
        let (name, file) = match (name.strip_prefix("node:"), name.split_once('/')) {
            (Some(name @ "processTicksAndRejections"), _) => (name, "node:internal/process/task_queues".into()),
            (Some(name @ "onStreamRead"), _) => (name, "node:internal/stream_base_commons".into()),
            (Some(name @ "end"), _) => (name, "node:_http_outgoing".into()),
            (Some(name), _) => (name, "node:internal".into()),
            (_, Some((package, name))) => (name, format!("/node_modules/{package}/index.js").into()),
            _ => (name, "app.js".into()),
        };
        (name, file, first.parse().unwrap()..=last.parse().unwrap())
    })
}

#[derive(Default)]
pub struct FakeSampler {
    pub is_installed: Cell<bool>,
    pub events: RefCell<VecDeque<CodeEvent>>,
    /// What a signal would find.
    pub running: RefCell<AddressSample>,
    pub signals: Cell<u64>,
    pub wanted: Cell<Option<Wanted>>,
    pub answer: Cell<Option<AddressSample>>,
    compiled: RefCell<Vec<Frame>>,
}

impl FakeSampler {
    pub fn events_sent(&self) -> u64 {
        self.compiled.borrow().len() as u64
    }

    /// Gives whether it was answered.
    pub fn tick(&self, live: &Live, at: u64) -> bool {
        live.note_sighting(at, self.running.borrow().microtask.is_some());
        let is_wanted = self.wanted.get().is_some_and(|wanted| wanted.is_now(live, at));
        if is_wanted {
            self.signals.update(|signals| signals + 1);
            self.wanted.set(None);
            self.answer.set(Some(AddressSample { in_long_task: live.is_in_long_task(at), ..self.sample(at) }));
        }
        is_wanted
    }

    pub fn sample(&self, at: u64) -> AddressSample {
        AddressSample { at, code_events: self.events_sent(), ..self.running.borrow().clone() }
    }

    pub fn addresses(&self, stack: &str) -> Vec<usize> {
        let address = |(function, file, lines): (&str, Cow<str>, RangeInclusive<u32>)| {
            let (line, last_line) = lines.into_inner();
            let frame = Frame { function: function.into(), file: file.as_ref().into(), line, column: 1 };
            let mut compiled = self.compiled.borrow_mut();
            let index = compiled.iter().position(|known| *known == frame).unwrap_or_else(|| {
                let title = format!("JS:~{function} {file}:{line}:1").into();
                let position = |offset, line| Position { offset, line, column: 1, in_script: 0 };
                let positions = [position(0, line), position(CODE_LENGTH as u32 - 1, last_line)].into();
                let code = Compiled::JavaScript { title, file: frame.file.clone(), is_bytecode: true, positions };
                let start = (compiled.len() + 1) * CODE_LENGTH;
                self.events.borrow_mut().push_back(CodeEvent::Added {
                    start,
                    length: CODE_LENGTH,
                    code,
                    first_call: None,
                });
                compiled.push(frame);
                compiled.len() - 1
            });
            (index + 1) * CODE_LENGTH
        };
        parse(stack).map(address).collect()
    }
}
