//! Test names with their groups, numbered in the order in which they came.

use super::NameTable;

#[derive(Debug, Clone, Default)]
pub struct Dictionary {
    names: NameTable,
    groups: NameTable,
    group_ids: Vec<u32>,
}

impl Dictionary {
    pub fn len(&self) -> u32 {
        self.names.len()
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// The length of all the tests' names together.
    pub fn text_len(&self) -> usize {
        self.names.text_len()
    }

    /// Returns the name's id, which is the former [`len`](Self::len) if the name is new. A name keeps its first group.
    pub fn intern(&mut self, name: &str, group: &str) -> u32 {
        let id = self.names.intern(name);
        if id as usize == self.group_ids.len() {
            // Tests come group by group, so most need no look-up.
            let last = self.group_ids.last().copied().filter(|&last| self.groups.get(last) == Some(group));
            self.group_ids.push(last.unwrap_or_else(|| self.groups.intern(group)));
        }
        id
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        self.names.find(name)
    }

    /// See [`NameTable::holding`].
    pub fn holding<'a>(&'a self, pattern: &'a regex::Regex) -> impl Iterator<Item = u32> + 'a {
        self.names.holding(pattern)
    }

    #[inline]
    pub fn name(&self, id: u32) -> Option<&str> {
        self.names.get(id)
    }

    pub fn group(&self, id: u32) -> Option<&str> {
        self.groups.get(*self.group_ids.get(id as usize)?)
    }
}

/// What the ids in one run's sets stand for: its suite's dictionary, and from `first_own` up names of its own.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub shared: &'a Dictionary,
    pub own: &'a Dictionary,
    pub first_own: u32,
}

impl<'a> Names<'a> {
    pub fn find(self, name: &str) -> Option<u32> {
        self.own.find(name).map(|id| self.first_own + id).or_else(|| self.shared.find(name))
    }

    pub fn name(self, test: u32) -> &'a str {
        let (holder, id) = self.locate(test);
        holder.name(id).unwrap_or_default()
    }

    pub fn group(self, test: u32) -> &'a str {
        let (holder, id) = self.locate(test);
        holder.group(id).unwrap_or_default()
    }

    pub fn groups(self) -> Groups<'a> {
        let shared = &self.shared.groups;
        let number = |(id, group)| shared.find(group).unwrap_or(shared.len() + id);
        Groups { names: self, own_numbers: (0..).zip(self.own.groups.iter()).map(number).collect() }
    }

    fn locate(self, test: u32) -> (&'a Dictionary, u32) {
        test.checked_sub(self.first_own).map_or((self.shared, test), |id| (self.own, id))
    }
}

impl<'a> From<&'a Dictionary> for Names<'a> {
    fn from(shared: &'a Dictionary) -> Self {
        static NONE: std::sync::LazyLock<Dictionary> = std::sync::LazyLock::new(Dictionary::default);
        Self { shared, own: &NONE, first_own: u32::MAX }
    }
}

/// Numbers the groups of a run's tests, so that they can be counted without reading their names.
pub struct Groups<'a> {
    names: Names<'a>,
    /// A group that both dictionaries hold has the shared one's number.
    own_numbers: Vec<u32>,
}

impl<'a> Groups<'a> {
    /// The groups' names, by number.
    pub fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.names.shared.groups.iter().chain(self.names.own.groups.iter())
    }

    #[inline]
    pub fn number(&self, test: u32) -> Option<usize> {
        let number = match test.checked_sub(self.names.first_own) {
            None => *self.names.shared.group_ids.get(test as usize)?,
            Some(own) => self.own_numbers[*self.names.own.group_ids.get(own as usize)? as usize],
        };
        Some(number as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_has_one_number_in_both_dictionaries() {
        let [mut shared, mut own] = [(); 2].map(|()| Dictionary::default());
        shared.intern("old", "both");
        own.intern("apart", "own");
        own.intern("renamed", "both");
        let groups = Names { shared: &shared, own: &own, first_own: 10 }.groups();
        let name = |test| groups.names().nth(groups.number(test)?);
        assert_eq!([0, 10, 11, 1].map(name), [Some("both"), Some("own"), Some("both"), None]);
        assert_eq!(groups.number(0), groups.number(11));
    }
}
