//! Puts untrusted text into GitHub's Markdown as text. Nothing in code becomes a mention, a link or HTML.

/// At most `limit` bytes, cut between characters and marked as cut.
pub fn clip(text: &str, limit: usize) -> String {
    const MARK: &str = "…";
    if text.len() <= limit {
        return text.to_owned();
    }
    [&text[..text.floor_char_boundary(limit.saturating_sub(MARK.len()))], MARK].concat()
}

/// Inline code. It is safe in a table's cell only through [`cell`].
pub(super) fn code(text: &str, limit: usize) -> String {
    let text = legible(&clip(text, limit)).replace(['\n', '\t'], " ");
    let fence = fence(&text, 1);
    let padding = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// A table is split at its bars before code is recognised.
pub(super) fn cell(text: &str, limit: usize) -> String {
    code(&text.replace('|', "¦"), limit)
}

/// A block of code, to be put at the start of a line and outside any list.
pub(super) fn block(text: &str, limit: usize) -> String {
    let text = legible(&clip(text.trim_end(), limit));
    let fence = fence(&text, 3);
    format!("{fence}text\n{text}\n{fence}\n")
}

/// A sentence in the middle of a line. It becomes code unless it is plainly harmless.
pub(super) fn prose(text: &str, limit: usize) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " ,.:;()%'-".contains(c);
    let lower = text.to_ascii_lowercase();
    if text.chars().all(is_plain) && !lower.contains("www.") && !lower.contains("gh-") {
        clip(text, limit)
    } else {
        code(text, limit)
    }
}

/// Without control characters, and without those that make text read in another order than it has.
pub(super) fn legible(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().filter(|&c| matches!(c, '\n' | '\t') || !(c.is_control() || reorders(c))).collect()
}

fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// Markdown that grows by whole pieces, so that no cut leaves code open.
#[derive(Default)]
pub(super) struct Document(pub String);

impl Document {
    pub fn push(&mut self, piece: &str) {
        self.0.push_str(piece);
    }

    /// Adds the pieces that fit in `budget` bytes, and returns how many did.
    pub fn fill(&mut self, pieces: impl IntoIterator<Item = String>, budget: usize) -> usize {
        let end = self.0.len() + budget;
        let fits = |piece: &String| (self.0.len() + piece.len() <= end).then(|| self.0.push_str(piece)).is_some();
        pieces.into_iter().take_while(fits).count()
    }
}
