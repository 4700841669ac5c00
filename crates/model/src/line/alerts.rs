//! A line's `alerts`. Every line repeats those that are firing, so that it stands alone.

use crate::alert_episode::AlertEpisode;
use crate::shorten;
use crate::stack::Frame;

/// Above the number of rules, so only a long outage of the disk loses any: the earliest that have resolved.
pub const MOST_IN_A_LINE: usize = 128;

pub fn shortened(episode: &AlertEpisode) -> AlertEpisode {
    let short = |text: &str| shorten::name(text).into_owned();
    let frame =
        |frame: &Frame| Frame { function: short(&frame.function).into(), file: short(&frame.file).into(), ..*frame };
    AlertEpisode {
        name: short(&episode.name),
        metric: short(&episode.metric),
        route: episode.route.as_deref().map(short),
        worst_route: episode.worst_route.as_deref().map(short),
        blocker: episode.blocker.as_ref().map(frame),
        ..*episode
    }
}

/// What the next line is to say.
#[derive(Default)]
pub struct UnwrittenAlerts(Vec<AlertEpisode>);

impl UnwrittenAlerts {
    pub fn update(&mut self, episodes: &[AlertEpisode]) {
        for episode in episodes.iter().map(shortened) {
            self.0.retain(|known| !known.is_same(&episode));
            self.0.push(episode);
        }
        self.0.drain(..self.0.len().saturating_sub(MOST_IN_A_LINE));
    }

    pub fn list(&self) -> Vec<AlertEpisode> {
        self.0.clone()
    }

    /// Those that are firing stay, for the next line.
    pub fn note_written(&mut self, written: &[AlertEpisode]) {
        self.0.retain(|known| known.resolved_at.is_none() || !written.contains(known));
    }
}
