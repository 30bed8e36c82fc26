//! Short names that are checked once, where they enter, and trusted from then on.

/// A name that breaks the rule for its kind.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not {kind}: {rule}")]
pub struct InvalidLabel {
    text: String,
    kind: &'static str,
    rule: &'static str,
}

impl InvalidLabel {
    pub(super) fn new(text: &str, kind: &'static str, rule: &'static str) -> Self {
        Self { text: text.chars().take(80).collect(), kind, rule }
    }
}

/// Declares a string newtype. `$check` returns the text as it is kept, or the rule that it breaks.
macro_rules! label {
    ($(#[$meta:meta])* $name:ident, $kind:literal, $check:expr) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde_with::DeserializeFromStr, schemars::JsonSchema)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::model::InvalidLabel;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                $check(text).map(Self).map_err(|rule| Self::Err::new(text, $kind, rule))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(&self.0)
            }
        }
    };
}
pub(super) use label;

pub(super) type Checked = Result<String, &'static str>;

label!(
    /// One repository's name in gfxboard.
    ProjectName,
    "a project name",
    slug
);
label!(
    /// The name of a set of tests.
    SuiteName,
    "a suite name",
    slug
);
label!(
    /// A git branch, without `refs/heads/`.
    Branch,
    "a branch name",
    branch
);
label!(
    /// A git commit's id, in lower case.
    CommitId,
    "a commit id",
    commit
);

impl CommitId {
    pub fn is_abbreviated(&self) -> bool {
        self.0.len() < 40
    }

    /// Enough of the id for a person to tell commits apart.
    pub fn short(&self) -> &str {
        self.0.get(..10).unwrap_or(&self.0)
    }
}

/// Text that is safe as it is in a URL's path, a file name and a command's argument.
pub(super) fn slug(text: &str) -> Checked {
    let valid = text.len() <= 64
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c));
    valid.then(|| text.to_owned()).ok_or("use 1 to 64 letters, digits and `-_.+`, starting with a letter or digit")
}

fn branch(text: &str) -> Checked {
    let name = text.trim_prefix("refs/heads/");
    let valid = (1..=255).contains(&name.len())
        && !name.starts_with('-')
        && name != "HEAD"
        && !name.contains(|c: char| c.is_control() || c == ' ');
    valid.then(|| name.to_owned()).ok_or("give the name that `git branch --show-current` prints, such as `main`")
}

fn commit(text: &str) -> Checked {
    let valid = (4..=64).contains(&text.len()) && text.chars().all(|c| c.is_ascii_hexdigit());
    valid.then(|| text.to_ascii_lowercase()).ok_or("give the hexadecimal id that `git rev-parse HEAD` prints")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_thing_are_equal() {
        assert_eq!("ABCDEF12".parse::<CommitId>(), "abcdef12".parse());
        assert_eq!("refs/heads/release/7.2".parse::<Branch>(), "release/7.2".parse());
    }

    #[test]
    fn names_that_could_act_as_paths_or_options_are_refused() {
        for name in ["", "..", "a/b", "-rf", "a b", &"x".repeat(65)] {
            assert!(name.parse::<SuiteName>().is_err(), "{name:?}");
        }
        for name in ["", "HEAD", "--upload-pack=x", "a\nb"] {
            assert!(name.parse::<Branch>().is_err(), "{name:?}");
        }
    }
}
