use std::time::Duration;

/// How a passing fault is tried again: after a delay that doubles, with jitter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Backoff {
    /// How many tries, counting the first.
    pub tries: u32,
    pub first_delay: Duration,
    /// No try starts later than this after the first did.
    pub total: Duration,
}

impl Default for Backoff {
    fn default() -> Self {
        Self { tries: 3, first_delay: Duration::from_secs(1), total: Duration::from_secs(30) }
    }
}

impl Backoff {
    /// How long to wait after `tried` tries that took `elapsed`, or `None` to give up. A delay that the other side
    /// `asked` for is never shortened.
    pub(crate) fn delay(&self, tried: u32, elapsed: Duration, asked: Option<Duration>) -> Option<Duration> {
        let doubled = self.first_delay.saturating_mul(2u32.saturating_pow(tried.saturating_sub(1)));
        let delay = asked.unwrap_or_else(|| doubled.saturating_add(doubled.mul_f64(rand::random_range(0.0..0.25))));
        (tried < self.tries && elapsed.saturating_add(delay) <= self.total).then_some(delay)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_until_tries_or_time_run_out() {
        let (backoff, seconds) = (Backoff::default(), Duration::from_secs_f64);
        let delay = |tried, elapsed| backoff.delay(tried, seconds(elapsed), None);
        assert!((seconds(1.0)..seconds(1.25)).contains(&delay(1, 0.0).unwrap()));
        assert!((seconds(2.0)..seconds(2.5)).contains(&delay(2, 1.0).unwrap()));
        assert_eq!((delay(3, 3.0), delay(2, 28.5)), (None, None));
        assert_eq!(backoff.delay(1, Duration::ZERO, Some(seconds(7.0))), Some(seconds(7.0)));
        assert_eq!(backoff.delay(1, Duration::ZERO, Some(seconds(31.0))), None);
    }
}
