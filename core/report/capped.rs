//! Text of any length in bounded memory.

/// Stands where text was dropped.
pub(super) const ELISION: &str = " [... left out ...] ";

/// Gathers text, keeping its head and its tail once it outgrows a limit.
#[derive(Debug, Clone)]
pub struct CappedText {
    text: String,
    limit: usize,
    /// Where the middle was taken out, if it was.
    cut: Option<usize>,
}

impl CappedText {
    /// `limit` is in bytes.
    pub fn new(limit: usize) -> Self {
        Self { text: String::new(), limit: limit.max(ELISION.len()), cut: None }
    }

    /// Returns `text` unchanged if it fits in `limit` bytes, and otherwise its head and tail.
    pub fn shorten(text: String, limit: usize) -> String {
        Self { text, ..Self::new(limit) }.take()
    }

    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
        // Cutting only at twice the limit keeps the cost of a push constant on average.
        if self.text.len() / 2 > self.limit {
            self.drop_middle();
        }
    }

    pub fn push_line(&mut self, line: &str) {
        self.push(line);
        self.push("\n");
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.cut.is_none()
    }

    /// Whether more was pushed than fits.
    pub fn overflowed(&self) -> bool {
        self.cut.is_some() || self.text.len() > self.limit
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.cut = None;
    }

    /// Returns the text, which is no longer than the limit, and starts afresh.
    pub fn take(&mut self) -> String {
        if self.overflowed() {
            self.drop_middle();
        }
        let text = std::mem::take(&mut self.text);
        match self.cut.take() {
            Some(cut) => [&text[..cut], ELISION, &text[cut..]].concat(),
            None => text,
        }
    }

    fn drop_middle(&mut self) {
        let half = (self.limit - ELISION.len()) / 2;
        let head = *self.cut.get_or_insert_with(|| self.text.floor_char_boundary(half));
        let tail = self.text.ceil_char_boundary(self.text.len().saturating_sub(half));
        self.text.drain(head..tail.max(head));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn keeps_what_fits_and_otherwise_both_ends(pieces in prop::collection::vec("[aé日\n]{0,40}", 0..20), limit in 40..200_usize) {
            let mut capped = CappedText::new(limit);
            for piece in &pieces {
                capped.push(piece);
            }
            let (whole, kept) = (pieces.concat(), capped.take());
            prop_assert!(kept.len() <= limit);
            if whole.len() <= limit {
                prop_assert_eq!(kept, whole);
            } else {
                let (head, tail) = kept.split_once(ELISION).unwrap();
                prop_assert!(whole.starts_with(head) && whole.ends_with(tail));
                prop_assert!(!head.is_empty() && !tail.is_empty());
            }
        }
    }
}
