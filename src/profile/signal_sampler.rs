//! Samples a running thread with a signal and a waiting one from outside, wherever it is, and follows with an interrupt
//! where that can add inlined functions and lines.

use std::collections::VecDeque;

use super::samples::{Sample, Samples};
use super::signal_schedule::{LONG_AFTER, SignalSchedule};
use super::source_maps;
use super::symbols::{Located, Symbols};
use super::{SignalSource, StackSource};
use crate::exchange::code::{AddressSample, CodeEvent};
use crate::exchange::live::Live;
use crate::exchange::message::Capture;
use crate::model::stack::FunctionId;
use crate::model::{MICROSECOND, MILLISECOND};

/// The side thread wakes, and a running thread answers an interrupt, well within this.
const PROMPT: u64 = 400 * MICROSECOND;
/// After this many interrupts in a row that contradict the code events, the loop's thread checks that those still
/// come. The number doubles with each check.
const FIRST_MOST_MISFITS: u64 = 6;
/// A stack that is in doubt is checked with an interrupt once in this many samples.
const CHECK_EVERY: u64 = 16;
const MOST_OUTERMOST: usize = 64;
const MOST_FIRST_CALLS: usize = 256;

/// The loop thread, in one step of the side thread.
pub struct Look<'a, T> {
    pub thread: &'a T,
    pub sampler: &'a dyn SignalSource,
    pub live: &'a Live,
    pub busy_since: Option<u64>,
}

#[derive(Default)]
pub struct SignalSampler {
    pub schedule: SignalSchedule,
    pub symbols: Symbols,
    code_events_applied: u64,
    /// The sample that an interrupt was asked for: its instant and its frames.
    followed: Option<(u64, Vec<Located>)>,
    taken: u64,
    misfits: u64,
    checks: u32,
    outermost: VecDeque<FunctionId>,
    /// Of the application's own functions, until their requests are known.
    pub first_calls: Vec<Sample>,
    pub has_doubts: bool,
    pub has_seen_inline_map: bool,
}

impl SignalSampler {
    /// For a new start, from which V8 announces all code again. The budget carries over.
    pub fn restart(&mut self) {
        *self = Self { schedule: std::mem::take(&mut self.schedule), ..Self::default() };
    }

    /// Takes in the answers that have come. Each is looked up in the code as it lay at that moment.
    pub fn receive(
        &mut self,
        look: &Look<impl StackSource>,
        captures: impl Iterator<Item = Capture>,
        samples: &mut Samples,
    ) {
        // Read first, so that whatever is answered from here on comes after these events.
        let announced = look.sampler.code_events_sent();
        let mut signalled = look.sampler.take_sample().map(|mut sample| {
            sample.in_long_task &= self.schedule.wanted().or_in_long_task;
            (self.schedule.note_answer(sample.in_long_task), sample)
        });
        for capture in captures {
            if let Some((weight, earlier)) = signalled.take_if(|(_, sample)| sample.at < capture.taken_at) {
                self.add(look, &earlier, weight, samples);
            }
            self.refine(look.sampler, &capture, samples);
        }
        if let Some((weight, sample)) = signalled {
            self.add_and_follow(look, &sample, weight, samples);
        }
        self.apply_code_events(look.sampler, announced);
        if self.misfits >= FIRST_MOST_MISFITS << self.checks {
            (self.misfits, self.checks, self.has_doubts) = (0, self.checks + 1, true);
            look.live.doubts_code_events.set(1);
        }
    }

    /// Samples the work under way, if it is waiting for something.
    pub fn sample_waiting(&mut self, look: &Look<impl StackSource>, samples: &mut Samples) {
        let Some(mut sample) = look.sampler.sample_waiting() else { return };
        look.live.note_sighting(sample.at, sample.microtask.is_some());
        // Samples are kept in order, and the thread may have answered a signal just before its wait.
        self.receive(look, std::iter::empty(), samples);
        self.apply_code_events(look.sampler, sample.code_events);
        sample.callers.extend(self.symbols.callers_among(&sample.copied));
        let weight = self.schedule.take_weight_of_wait();
        self.add_and_follow(look, &sample, weight, samples);
    }

    fn add_and_follow(
        &mut self,
        look: &Look<impl StackSource>,
        raw: &AddressSample,
        weight: u64,
        samples: &mut Samples,
    ) {
        let Some((frames, is_doubtful)) = self.add(look, raw, weight, samples) else { return };
        let Look { thread, live, .. } = look;
        let Some(since) = live.task_start().filter(|&since| since <= raw.at) else { return };
        // Any later, and a regular expression might have begun and be far along.
        if live.stack_requested_at.get() != 0 || thread.now() >= raw.at + PROMPT {
            return;
        }
        self.taken += 1;
        let needs_check = is_doubtful && (self.misfits > 0 || self.taken.is_multiple_of(CHECK_EVERY));
        let is_wanted = self.symbols.may_hide_inlined(&frames) || needs_check || raw.at - since >= LONG_AFTER;
        if is_wanted {
            self.followed = Some((raw.at, frames));
            live.stack_requested_at.set(thread.now());
            thread.request_interrupt();
        }
    }

    /// Gives the frames, and whether they are in doubt, if an interrupt would do no harm there.
    fn add(
        &mut self,
        look: &Look<impl StackSource>,
        raw: &AddressSample,
        weight: u64,
        samples: &mut Samples,
    ) -> Option<(Vec<Located>, bool)> {
        self.schedule.charge_for(raw.cost);
        self.apply_code_events(look.sampler, raw.code_events);
        let mut sample = Sample {
            at: raw.at,
            weight,
            phase: raw.phase,
            task_since: raw.task_since,
            request: raw.request,
            in_drain: raw.microtask.is_some(),
            job: raw.microtask,
            came_early: raw.in_long_task,
            ..Sample::default()
        };
        if raw.is_native {
            // Naming it is slow, and of no use for the moment between two tasks.
            look.busy_since.filter(|&since| raw.at >= since.max(look.live.marked_at.get()) + MILLISECOND)?;
            sample.sites = self.symbols.native_sites(&raw.callers, |address| look.sampler.native_name(address));
            sample.is_native = true;
            samples.push(sample);
            return None;
        }
        let located = self.symbols.locate(raw);
        // With no callers V8 has given up on the walk, or the thread is in its outermost function.
        sample.is_blank =
            raw.in_gc || located.frames.is_empty() || (raw.callers.is_empty() && !self.is_outermost(&located.frames));
        if !sample.is_blank {
            sample.sites = self.symbols.sites(&located.frames, None);
        }
        let may_follow = !located.in_regexp && !raw.in_gc && (!located.frames.is_empty() || located.has_unknown);
        let is_doubtful = located.has_unknown || sample.is_blank;
        samples.push(sample);
        may_follow.then_some((located.frames, is_doubtful))
    }

    /// Native code calls some callbacks directly. An interrupt has shown whether this is one.
    fn is_outermost(&self, frames: &[Located]) -> bool {
        frames
            .last()
            .and_then(|(code, _)| code.function())
            .is_some_and(|function| self.outermost.contains(&function.id))
    }

    fn refine(&mut self, source: &dyn SignalSource, capture: &Capture, samples: &mut Samples) {
        self.schedule.charge_for(capture.cost);
        let followed = self.followed.take();
        if capture.is_empty() {
            return;
        }
        self.apply_code_events(source, capture.code_events);
        let lesson = self.symbols.learn(capture);
        self.misfits = if lesson.fits { 0 } else { self.misfits + 1 };
        if let Some(function) = lesson.outermost.filter(|function| !self.outermost.contains(function)) {
            self.outermost.truncate(MOST_OUTERMOST - 1);
            self.outermost.push_front(function);
        }
        let Some((at, frames)) = followed else { return };
        let Some(sample) = samples.at_mut(at).filter(|sample| !sample.is_blank) else { return };
        let innermost = lesson.innermost.filter(|_| capture.taken_at < at + 2 * PROMPT);
        sample.sites = self.symbols.sites(&frames, innermost.as_ref());
        if !sample.in_drain && !capture.in_drain {
            sample.job = capture.job;
        }
    }

    fn add_first_call(&mut self, call: &AddressSample) {
        if self.first_calls.len() < MOST_FIRST_CALLS {
            let (frames, in_drain) = (self.symbols.locate(call).frames, call.microtask.is_some());
            let sites = self.symbols.sites(&frames, None);
            self.first_calls.push(Sample {
                at: call.at,
                task_since: call.task_since,
                in_drain,
                sites,
                ..Sample::default()
            });
        }
    }

    fn apply_code_events(&mut self, source: &dyn SignalSource, up_to: u64) {
        while self.code_events_applied < up_to
            && let Some(event) = source.next_code_event()
        {
            self.code_events_applied += 1;
            match event {
                CodeEvent::Added { start, length, code, first_call } => {
                    self.symbols.code.add(start, length, code);
                    first_call.into_iter().for_each(|call| self.add_first_call(&call));
                }
                CodeEvent::Moved { from, to } => self.symbols.code.relocate(from, to),
                CodeEvent::InlineMap { file, url } => {
                    self.has_seen_inline_map = true;
                    source_maps::keep_inline(file, url);
                }
            }
        }
    }
}
