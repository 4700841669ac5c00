//! The list of alerts over many lines.

use serde::Serialize;

use crate::model::alert_episode::AlertEpisode;
use crate::model::line::alerts::{MOST_IN_A_LINE, shortened};
use crate::model::line::record::Record;

pub const MOST_ALERTS: usize = 512;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MergedAlert {
    #[serde(flatten)]
    pub episode: AlertEpisode,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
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
                host: record.origin.short_host(),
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
