//! Why a delivery failed, and when to try again.

use jiff::{SignedDuration, Timestamp};

use crate::error::Error;

const LONGEST_BACKOFF: SignedDuration = SignedDuration::from_mins(5);
/// A destination cannot silence its lane for longer, whatever it asks.
const LONGEST_REST: SignedDuration = SignedDuration::from_hours(2);
/// Long enough for a weekend.
const PERSISTENCE: SignedDuration = SignedDuration::from_hours(3 * 24);

/// The text is for the operator, and holds no secret.
#[derive(Debug)]
pub enum Setback {
    /// This message is tried again later, and the rest of its lane goes ahead of it.
    Failed(String),
    /// The destination takes nothing now. The whole lane rests, and keeps its order.
    Unavailable { cause: String, retry_after: Option<SignedDuration> },
    /// To try again would not help. The message is kept for the operator to see.
    Refused(String),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Next {
    RetryAt(Timestamp),
    RestLaneUntil(Timestamp),
    GiveUp,
}

impl Setback {
    pub(super) fn cause(&self) -> &str {
        match self {
            Self::Failed(cause) | Self::Unavailable { cause, .. } | Self::Refused(cause) => cause,
        }
    }

    pub(super) fn next(&self, earlier_tries: u32, failing_since: Option<Timestamp>, now: Timestamp) -> Next {
        let backoff = SignedDuration::from_millis(500 << earlier_tries.min(16)).min(LONGEST_BACKOFF);
        match self {
            Self::Refused(_) => Next::GiveUp,
            _ if failing_since.is_some_and(|since| now.duration_since(since) > PERSISTENCE) => Next::GiveUp,
            Self::Failed(_) => Next::RetryAt(now + backoff),
            Self::Unavailable { retry_after, .. } => {
                Next::RestLaneUntil(now + retry_after.unwrap_or_default().clamp(backoff, LONGEST_REST))
            }
        }
    }
}

impl From<anyhow::Error> for Setback {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(format!("{error:#}"))
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        match error {
            Error::Internal(cause) => cause.into(),
            refusal => Self::Refused(refusal.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Timestamp = Timestamp::constant(1_800_000_000, 0);

    fn unavailable(retry_after: Option<SignedDuration>) -> Setback {
        Setback::Unavailable { cause: String::new(), retry_after }
    }

    #[test]
    fn an_hours_outage_costs_few_tries_and_a_short_wait_after_it() {
        let end = START + SignedDuration::from_hours(1);
        let (mut now, mut tries) = (START, 0);
        while now < end {
            let Next::RestLaneUntil(later) = unavailable(None).next(tries, Some(START), now) else {
                panic!("given up after {tries} tries");
            };
            (now, tries) = (later, tries + 1);
        }
        assert!(tries <= 25 && now <= end + LONGEST_BACKOFF, "{tries} tries, the next at {now}");
    }

    #[test]
    fn retry_after_is_obeyed_within_bounds() {
        let rest = |seconds| unavailable(Some(SignedDuration::from_secs(seconds))).next(1, None, START);
        assert_eq!(rest(900), Next::RestLaneUntil(START + SignedDuration::from_secs(900)));
        assert_eq!(rest(-5), Next::RestLaneUntil(START + SignedDuration::from_secs(1)));
        assert_eq!(rest(i64::MAX), Next::RestLaneUntil(START + LONGEST_REST));
    }

    #[test]
    fn a_message_is_given_up_when_refused_or_after_days() {
        let failed = Setback::Failed(String::new());
        assert_eq!(Setback::Refused(String::new()).next(0, None, START), Next::GiveUp);
        assert_eq!(failed.next(u32::MAX, Some(START - PERSISTENCE), START), Next::RetryAt(START + LONGEST_BACKOFF));
        assert_eq!(failed.next(900, Some(START - PERSISTENCE * 2), START), Next::GiveUp);
    }
}
