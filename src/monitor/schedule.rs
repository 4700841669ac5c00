//! Something that is due at a fixed interval, which may change.

#[derive(Default)]
pub struct Schedule {
    /// The interval, and the next instant.
    next: Option<(u64, u64)>,
}

impl Schedule {
    pub fn due_at(&self) -> Option<u64> {
        self.next.map(|(_, at)| at)
    }

    /// Whether it is due. If so, the next instant is set.
    pub fn take_due(&mut self, now: u64, interval: Option<u64>) -> bool {
        let next = self.next.filter(|&(every, _)| Some(every) == interval).map(|(_, at)| at);
        let due = next.is_some_and(|at| now >= at);
        self.next = interval.map(|every| match next {
            Some(at) if !due => (every, at),
            Some(at) if at + every > now => (every, at + every),
            _ => (every, now + every),
        });
        due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn due_at(looks: &[(u64, Option<u64>)]) -> Vec<u64> {
        let mut schedule = Schedule::default();
        looks.iter().filter(|&&(now, interval)| schedule.take_due(now, interval)).map(|&(now, _)| now).collect()
    }

    #[test]
    fn late_looks_do_not_add_up_and_missed_intervals_make_one() {
        assert_eq!(due_at(&[0, 99, 130, 199, 200, 750, 800, 850].map(|now| (now, Some(100)))), [130, 200, 750, 850]);
    }

    #[test]
    fn a_new_interval_counts_from_when_it_is_set() {
        let looks = [(0, Some(100)), (100, Some(10)), (110, Some(10)), (120, None), (500, Some(10)), (510, Some(10))];
        assert_eq!(due_at(&looks), [110, 510]);
    }
}
