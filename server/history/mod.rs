//! Answers questions about stored runs.

pub mod compare;
pub mod log;
pub mod matrix;
pub mod overview;
pub mod pull_request;
pub mod results;
pub mod runs;
pub mod test;
pub mod timeline;

const DEFAULT_LIMIT: u32 = 100;
const BAD_CURSOR: &str = "it is not one that this server gave; follow the `next` of the page before";

/// A stretch of a list, and where the next one starts.
pub struct Slice<T, Cursor> {
    pub items: Vec<T>,
    pub next: Option<Cursor>,
}

impl<T, Cursor> Slice<T, Cursor> {
    /// A stretch for which one item more than `limit` was fetched, to show whether there is another.
    pub fn cut(mut items: Vec<T>, limit: u32, after: impl FnOnce(&T) -> Cursor) -> Self {
        let has_more = items.len() > limit as usize;
        items.truncate(limit as usize);
        Self { next: items.last().filter(|_| has_more).map(after), items }
    }

    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Slice<U, Cursor> {
        Slice { items: self.items.into_iter().map(convert).collect(), next: self.next }
    }
}

impl<T> Slice<T, usize> {
    /// A stretch of a list that is worked out whole, for which a cursor is just a number of items to skip.
    pub fn of(all: impl IntoIterator<Item = T>, cursor: Option<usize>, limit: u32) -> Self {
        let start = cursor.unwrap_or(0);
        let mut rest = all.into_iter().skip(start);
        let items: Vec<_> = rest.by_ref().take(limit as usize).collect();
        Self { next: rest.next().map(|_| start + items.len()), items }
    }
}

/// A caller's `limit` as it is applied. One past `most` just means further pages.
pub fn limit(asked: Option<u32>, most: u32) -> u32 {
    asked.unwrap_or(DEFAULT_LIMIT).clamp(1, most)
}
