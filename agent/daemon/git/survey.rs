//! Lists the commits that a bisection searches, and the submodules that each moves.

use std::collections::HashMap;
use std::num::NonZeroU32;

use anyhow::{Context, Result};
use gfxboard::api::fleet::{Assignment, Bump, MAX_SURVEYED, Survey, Surveyed};
use gfxboard::model::CommitId;
use gfxboard::suite::CheckoutRules;

use super::mirror::Mirror;
use super::{Fetched, submodules};
use crate::daemon::cache::Cache;

/// Short fields keep the longest listing within what is read of a tool's output.
const FIELDS: &str = "--format=%H%n%P%n%<(40,trunc)%an%n%<(100,trunc)%s";

/// The commits after `since` in the project or, if the job has pins, in the last one's submodule.
pub async fn survey(
    cache: &Cache,
    assignment: &Assignment,
    fetched: &Fetched,
    rules: &CheckoutRules,
    since: &CommitId,
) -> Result<Survey> {
    let place = assignment.pins.last().map_or("", |pin| &pin.path);
    let (tree, used) = fetched
        .trees
        .iter()
        .zip(&fetched.mirrors)
        .find(|(tree, _)| tree.place == place)
        .context("it is not checked out")?;
    // Deep enough to show the oldest commit's parent, in a mirror that the shallow checkouts do not share.
    let depth = rules.depth.and(NonZeroU32::new(MAX_SURVEYED + 1));
    let mirror = Mirror::open(cache, assignment.trust, used.address.clone(), depth, &tree.commit).await?;
    mirror.fetch(&tree.commit, None).await?;
    if mirror.git(&["cat-file", "-e", &format!("{since}^{{commit}}")]).await.is_err() {
        mirror.fetch(since, None).await?;
    }

    let (range, most) = (format!("{since}..{}", tree.commit), format!("--max-count={MAX_SURVEYED}"));
    let log = ["log", "-z", "--first-parent", "--no-show-signature", "--no-color", &most, &range];
    let listing = mirror.git(&[&log[..], &[FIELDS, "--"]].concat()).await?;
    let mut line: Vec<_> = listing.split('\0').map_while(entry).collect();
    line.reverse();
    let base = line.first().map(|(parent, _)| parent.clone()).context("no commit leads from the one to the other")?;

    let inner = submodules::wanted(&mirror, &tree.commit, place, rules, assignment.trust).await?;
    let prefix = if place.is_empty() { String::new() } else { format!("{place}/") };
    let paths: Vec<_> = inner.iter().filter_map(|(place, _)| place.strip_prefix(&prefix)).collect();
    let mut moves = HashMap::new();
    if !paths.is_empty() {
        let raw = ["--format=%H", "--raw", "-m", "--no-abbrev", "--no-renames", "--ignore-submodules=none", "--"];
        moves = bumps(&mirror.git(&[&log[..], &raw, &paths].concat()).await?, &prefix);
    }
    let with_bumps =
        |(_, commit): (_, Surveyed)| Surveyed { bumps: moves.remove(&commit.id).unwrap_or_default(), ..commit };
    Ok(Survey { base, commits: line.into_iter().map(with_bumps).collect() })
}

/// A commit in the form of [`FIELDS`], with its first parent.
fn entry(text: &str) -> Option<(CommitId, Surveyed)> {
    let mut fields = text.split('\n').map(str::trim);
    let (id, parents, author, subject) = (fields.next()?, fields.next()?, fields.next()?, fields.next()?);
    let commit =
        Surveyed { id: id.parse().ok()?, author: author.to_owned(), subject: subject.to_owned(), bumps: Vec::new() };
    Some((parents.split(' ').next()?.parse().ok()?, commit))
}

/// Reads `git log -z --raw`, in which a commit's id is followed by a pair of fields for each change.
fn bumps(listing: &str, prefix: &str) -> HashMap<CommitId, Vec<Bump>> {
    let (mut found, mut commit) = (HashMap::<_, Vec<_>>::new(), None::<CommitId>);
    let mut fields = listing.split('\0');
    while let Some(field) = fields.next().map(str::trim) {
        let Some(change) = field.strip_prefix(':') else {
            commit = field.parse().ok();
            continue;
        };
        if let (Some(commit), Some(path), ["160000", "160000", from, to, _]) =
            (&commit, fields.next(), &change.split(' ').collect::<Vec<_>>()[..])
            && let (Ok(from), Ok(to)) = (from.parse(), to.parse())
        {
            found.entry(commit.clone()).or_default().push(Bump { path: format!("{prefix}{path}"), from, to });
        }
    }
    found
}
