//! A profile in the formats that other tools read.

mod cpuprofile;
mod folded;
mod pprof;
mod stacks;

use serde::Deserialize;

use crate::profile::TimedProfile;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Pprof,
    Cpuprofile,
    Folded,
}

pub fn encode(profile: &TimedProfile, format: Format) -> Vec<u8> {
    let stacks = stacks::Stacks::of(profile);
    match format {
        Format::Pprof => pprof::encode(&stacks, profile.from, profile.to),
        Format::Cpuprofile => cpuprofile::encode(&stacks),
        Format::Folded => folded::encode(&stacks),
    }
}
