//! Samples with a signal, which finds the thread wherever it is, and follows with an interrupt where
//! that can add inlined functions and lines.

use std::collections::VecDeque;

use super::samples::{Sample, Samples};
use super::signal_schedule::{LONG_AFTER, SignalSchedule};
use super::source_maps;
use super::symbols::{Located, Symbols};
use super::{SignalSource, StackSource};
use crate::model::MICROSECOND;
use crate::model::code::{AddressSample, CodeEvent};
use crate::model::live::Live;
use crate::model::message::Capture;
use crate::model::stack::FunctionId;

/// A running thread answers a signal, or an interrupt, well within this. A later answer is of a later moment.
const PROMPT: u64 = 250 * MICROSECOND;
/// A thread that has used less CPU time than this since its last sample is still in the same wait.
const STOOD_STILL: u64 = 60 * MICROSECOND;
/// After this many interrupts in a row that contradict the code events, those have been taken from us.
const MOST_MISFITS: u32 = 12;
/// A stack that is in doubt is checked with an interrupt once in this many samples.
const CHECK_EVERY: u64 = 16;
const MOST_OUTERMOST: usize = 64;

#[derive(Default)]
pub struct SignalSampler {
    pub schedule: SignalSchedule,
    symbols: Symbols,
    code_events_applied: u64,
    /// The sample that an interrupt was asked for: its instant and its frames.
    followed: Option<(u64, Vec<Located>)>,
    /// The last real sample's instant, and the thread's CPU time then.
    last_taken: (u64, u64),
    /// Of the sample that was last asked for.
    weight: u64,
    names_native_work: bool,
    taken: u64,
    misfits: u32,
    outermost: VecDeque<FunctionId>,
    pub has_seen_inline_map: bool,
}

impl SignalSampler {
    pub fn has_lost_code_events(&self) -> bool {
        self.misfits >= MOST_MISFITS
    }

    /// For a new start, from which V8 announces all code again. The budget carries over.
    pub fn restart(&mut self) {
        *self = Self { schedule: std::mem::take(&mut self.schedule), ..Self::default() };
    }

    /// Takes in the answers that have come. Each is looked up in the code as it lay at that moment.
    pub fn receive(
        &mut self,
        source: &dyn SignalSource,
        captures: impl Iterator<Item = Capture>,
        samples: &mut Samples,
    ) {
        // Read first, so that whatever is answered from here on comes after these events.
        let announced = source.code_events_sent();
        let mut signalled = source.take_sample();
        for capture in captures {
            if let Some(earlier) = signalled.take_if(|sample| sample.at < capture.taken_at) {
                self.add(source, &earlier, samples);
            }
            self.refine(source, &capture, samples);
        }
        if let Some(sample) = signalled {
            self.add(source, &sample, samples);
        }
        self.apply_code_events(source, announced);
    }

    /// Samples the work that has been under way since `since`.
    pub fn sample(
        &mut self,
        thread: &impl StackSource,
        source: &dyn SignalSource,
        live: &Live,
        since: u64,
        samples: &mut Samples,
    ) {
        let now = thread.now();
        self.weight = self.schedule.weight(now.saturating_sub(since));
        self.names_native_work = now.saturating_sub(since) >= LONG_AFTER / 2;
        let (last_at, last_cpu) = self.last_taken;
        // A signal cuts short some waits in native code, so a waiting thread gets one only as its task's age doubles.
        let stood_still = last_at >= since
            && now - since < 2 * (last_at - since)
            && thread.cpu_time().unwrap_or(0) < last_cpu + STOOD_STILL;
        if let Some(last) = samples.last().filter(|last| stood_still && last.at >= since && last.is_telling()) {
            let repeated = Sample { at: now, weight: self.weight, ..last.clone() };
            return samples.push(repeated);
        }
        let Some(sample) = source.signal(PROMPT) else { return };
        self.last_taken = (sample.at, thread.cpu_time().unwrap_or(0));
        let Some((frames, is_doubtful)) = self.add(source, &sample, samples) else { return };
        if live.stack_requested_at.get() != 0 || !sample.in_task {
            return;
        }
        self.taken += 1;
        let needs_check = is_doubtful && (self.misfits > 0 || self.taken.is_multiple_of(CHECK_EVERY));
        let is_wanted = self.symbols.may_hide_inlined(&frames) || needs_check || now - since >= LONG_AFTER;
        // Any later, and a regular expression might have begun and be far along.
        if is_wanted && thread.now() < sample.at + PROMPT {
            self.followed = Some((sample.at, frames));
            live.stack_requested_at.set(thread.now());
            thread.request_interrupt();
        }
    }

    /// Gives the frames, and whether they are in doubt, if an interrupt would do no harm there.
    fn add(
        &mut self,
        source: &dyn SignalSource,
        raw: &AddressSample,
        samples: &mut Samples,
    ) -> Option<(Vec<Located>, bool)> {
        self.schedule.charge_for(raw.cost);
        self.apply_code_events(source, raw.code_events);
        let mut sample = Sample {
            at: raw.at,
            weight: self.weight,
            phase: raw.phase,
            request: raw.request,
            in_drain: raw.microtask.is_some(),
            job: raw.microtask,
            ..Sample::default()
        };
        if raw.is_native {
            // Naming it is slow, and of no use for the moment between two tasks.
            self.names_native_work.then_some(())?;
            sample.sites = self.symbols.native_sites(&raw.callers, |address| source.native_name(address));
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

    fn apply_code_events(&mut self, source: &dyn SignalSource, up_to: u64) {
        while self.code_events_applied < up_to
            && let Some(event) = source.next_code_event()
        {
            self.code_events_applied += 1;
            match event {
                CodeEvent::Added { start, length, code } => self.symbols.code.add(start, length, code),
                CodeEvent::Moved { from, to } => self.symbols.code.relocate(from, to),
                CodeEvent::InlineMap { file, url } => {
                    self.has_seen_inline_map = true;
                    source_maps::keep_inline(file, url);
                }
            }
        }
    }
}
