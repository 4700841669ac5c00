//! Requests by their status. The codes that are told apart are fixed, so that every merge is exact and labels are bounded.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::requests::NO_STATUS;

/// Any other counts with its class, such as `4xx`. docs/routes.md lists them.
const CODES: [u16; 38] = [
    101, 200, 201, 202, 204, 206, 207, 301, 302, 303, 304, 307, 308, 400, 401, 402, 403, 404, 405, 406, 408, 409, 410,
    412, 413, 415, 416, 418, 422, 423, 428, 429, 431, 500, 501, 502, 503, 504,
];
/// Node sends any code from 100 to 999.
const CLASSES: usize = 9;

/// A code, the rest of a class, or `none`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Status(u8);

static BY_CODE: [Option<Status>; 1000] = {
    let (mut table, mut code, mut index) = ([None; 1000], 100, 0);
    while code < table.len() {
        table[code] = Some(Status((CODES.len() + code / 100 - 1) as u8));
        code += 1;
    }
    while index < CODES.len() {
        table[CODES[index] as usize] = Some(Status(index as u8));
        index += 1;
    }
    table[NO_STATUS as usize] = Some(Status::NONE);
    table
};

impl Status {
    pub const COUNT: usize = CODES.len() + CLASSES + 1;
    pub const NONE: Self = Self(Self::COUNT as u8 - 1);

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self)
    }

    /// `None` for a job.
    #[inline]
    pub fn of(code: u16) -> Option<Self> {
        *BY_CODE.get(usize::from(code))?
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn is_error(self) -> bool {
        self.class().is_none_or(|class| class >= 5)
    }

    /// Its first digit.
    fn class(self) -> Option<usize> {
        let of_code = CODES.get(self.index()).map(|code| usize::from(code / 100));
        of_code.or_else(|| (self != Self::NONE).then(|| self.index() - CODES.len() + 1))
    }

    /// A code that only another release tells apart goes to its class.
    fn parse(name: &str) -> Option<Self> {
        match name.strip_suffix("xx") {
            _ if name == "none" => Some(Self::NONE),
            Some(class) => Self::of(u16::from(class.parse::<u8>().ok().filter(|&class| class > 0)?) * 100 + 99),
            None => Self::of(name.parse().ok().filter(|&code| code != NO_STATUS)?),
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (CODES.get(self.index()), self.class()) {
            (Some(code), _) => write!(out, "{code}"),
            (None, Some(class)) => write!(out, "{class}xx"),
            (None, None) => out.write_str("none"),
        }
    }
}

impl Serialize for Status {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// No count is zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Statuses(BTreeMap<Status, u64>);

impl Statuses {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Status, u64)> {
        self.0.iter().map(|(&status, &count)| (status, count))
    }

    pub fn total(&self) -> u64 {
        self.0.values().fold(0, |sum, &count| sum.saturating_add(count))
    }

    pub fn since(&self, older: &Self) -> Self {
        self.iter().map(|(status, count)| (status, count - older.0.get(&status).unwrap_or(&0))).collect()
    }

    /// Of a code, of `none`, or of a whole class with its codes. `None` for a name that is not told apart.
    pub fn count_of(&self, name: &str) -> Option<u64> {
        let wanted = Status::parse(name).filter(|status| status.to_string() == name)?;
        let is_wanted =
            |status: Status| if name.ends_with("xx") { status.class() == wanted.class() } else { status == wanted };
        Some(self.iter().filter(|&(status, _)| is_wanted(status)).map(|(_, count)| count).fold(0, u64::saturating_add))
    }
}

impl Extend<(Status, u64)> for Statuses {
    fn extend<T: IntoIterator<Item = (Status, u64)>>(&mut self, counts: T) {
        for (status, count) in counts.into_iter().filter(|&(_, count)| count > 0) {
            let sum = self.0.entry(status).or_default();
            *sum = sum.saturating_add(count);
        }
    }
}

impl FromIterator<(Status, u64)> for Statuses {
    fn from_iter<T: IntoIterator<Item = (Status, u64)>>(counts: T) -> Self {
        let mut statuses = Self::default();
        statuses.extend(counts);
        statuses
    }
}

impl<'de> Deserialize<'de> for Statuses {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let counts = BTreeMap::<String, u64>::deserialize(deserializer)?;
        let parsed = counts.into_iter().map(|(name, count)| Some((Status::parse(&name)?, count)));
        parsed.collect::<Option<_>>().ok_or_else(|| D::Error::custom("not a status"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::requests::{JOB_DONE, JOB_FAILED};

    #[test]
    fn every_code_counts_once_under_a_bounded_number_of_names() {
        let statuses: Statuses = (0..=u16::MAX).filter_map(Status::of).map(|status| (status, 1)).collect();
        let shown = json!(statuses);
        assert_eq!((statuses.total(), statuses.iter().count()), (901, Status::COUNT));
        assert_eq!([&shown["401"], &shown["none"], &shown["5xx"], &shown["9xx"]], [1, 1, 95, 100]);
        assert_eq!(from_value::<Statuses>(shown).unwrap(), statuses);
        assert_eq!([JOB_DONE, JOB_FAILED].map(Status::of), [None; 2]);
    }

    #[test]
    fn a_class_is_asked_for_with_its_codes() {
        let statuses: Statuses = from_value(json!({ "401": 3, "499": 1, "4xx": 2, "500": 7, "none": 9 })).unwrap();
        let counts = ["401", "4xx", "none", "404", "499", "0xx", "x"].map(|name| statuses.count_of(name));
        assert_eq!(counts, [Some(3), Some(6), Some(9), Some(0), None, None, None]);
    }
}
