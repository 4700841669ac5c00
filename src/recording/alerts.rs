//! A line's `alerts`, and their list over many lines. Every line repeats those that are firing, so that it stands alone.

use serde::Serialize;

use super::format::Record;
use super::shorten;
use crate::model::alert_episode::AlertEpisode;
use crate::model::stack::Frame;

pub const MOST_ALERTS: usize = 512;
/// Above the number of rules, so only a long outage of the disk loses any: the earliest that have resolved.
const MOST_IN_A_LINE: usize = 128;

fn shortened(episode: &AlertEpisode) -> AlertEpisode {
    let short = |text: &str| shorten::name(text).into_owned();
    let frame =
        |frame: &Frame| Frame { function: short(&frame.function).into(), file: short(&frame.file).into(), ..*frame };
    AlertEpisode {
        name: short(&episode.name),
        metric: short(&episode.metric),
        route: episode.route.as_deref().map(short),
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

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MergedAlert {
    #[serde(flatten)]
    pub episode: AlertEpisode,
    pub pid: u32,
    pub thread_id: u32,
    /// When it resolved, or else the end of the last line that has it.
    pub last_seen_at: f64,
    #[serde(skip)]
    pub run: String,
}

/// The alerts that fired for longest.
#[derive(Default)]
pub struct MergedAlerts {
    kept: Vec<MergedAlert>,
    pub has_dropped: bool,
}

impl MergedAlerts {
    pub fn add(&mut self, record: &Record) {
        for episode in record.alerts.iter().take(MOST_IN_A_LINE).map(shortened) {
            let alert = MergedAlert {
                pid: record.origin.pid,
                thread_id: record.origin.thread_id,
                last_seen_at: episode.resolved_at.unwrap_or(record.seen_until()).max(episode.fired_at),
                run: record.run.clone(),
                episode,
            };
            let progress = |alert: &MergedAlert| (alert.episode.resolved_at.is_some(), alert.last_seen_at);
            match self.kept.iter_mut().find(|known| known.episode.is_same(&alert.episode) && known.run == alert.run) {
                Some(known) if progress(known) < progress(&alert) => *known = alert,
                Some(_) => {}
                None => self.kept.push(alert),
            }
            if self.kept.len() > MOST_ALERTS {
                self.drop_shortest();
            }
        }
    }

    fn drop_shortest(&mut self) {
        let length = |at: &usize| self.kept[*at].last_seen_at - self.kept[*at].episode.fired_at;
        let shortest = (0..self.kept.len()).min_by(|a, b| length(a).total_cmp(&length(b)));
        self.kept.swap_remove(shortest.unwrap_or(0));
        self.has_dropped = true;
    }

    /// In the order in which they fired.
    pub fn list(&self) -> Vec<MergedAlert> {
        let mut alerts = self.kept.clone();
        alerts.sort_by(|a, b| {
            let by_name = (&a.episode.name, &a.run).cmp(&(&b.episode.name, &b.run));
            a.episode.fired_at.total_cmp(&b.episode.fired_at).then(by_name)
        });
        alerts
    }
}
