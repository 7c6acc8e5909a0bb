//! Keeps what strangers cause from flooding the log.

use std::time::Duration;

use tokio::time::Instant;

const PERIOD: Duration = Duration::from_secs(60);
const PER_PERIOD_MAX: usize = 16;

#[derive(Default)]
pub struct Complaints {
    recent: Vec<(Instant, String)>,
}

impl Complaints {
    /// Whether `complaint` is worth a line. If so, it counts as made.
    pub fn is_news(&mut self, complaint: &str, now: Instant) -> bool {
        self.recent.retain(|(at, _)| now < *at + PERIOD);
        let is_news = self.recent.len() < PER_PERIOD_MAX
            && self.recent.iter().all(|(_, made)| made != complaint);
        if is_news {
            self.recent.push((now, complaint.to_owned()));
        }
        is_news
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_has_each_complaint_once_and_few_in_all() {
        let (mut complaints, now) = (Complaints::default(), Instant::now());
        assert!(complaints.is_news("a", now) && !complaints.is_news("a", now + PERIOD / 2));
        let made = (0..1000).filter(|it| complaints.is_news(&it.to_string(), now)).count();
        assert_eq!(made, PER_PERIOD_MAX - 1);
        assert!(complaints.is_news("a", now + PERIOD));
    }
}
