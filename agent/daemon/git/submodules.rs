//! Finds a commit's submodules without checking it out, and decides which may be fetched.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use gfxboard::api::fleet::Source;
use gfxboard::model::{CommitId, Trust};
use gfxboard::suite::CheckoutRules;

use super::mirror::Mirror;

/// The place in the checkout, and the source, of each wanted submodule of the repository at `place`.
pub async fn wanted(
    mirror: &Mirror,
    commit: &CommitId,
    place: &str,
    rules: &CheckoutRules,
    trust: Trust,
) -> Result<Vec<(String, Source)>> {
    let mut found = Vec::new();
    for (path, repository) in declared(mirror, commit.as_str()).await? {
        let place = if place.is_empty() { path.clone() } else { format!("{place}/{path}") };
        if !rules.wants_submodule(&place) {
            continue;
        }
        // `.gitmodules` often outlives a submodule. Only the tree says what is one.
        let entry = mirror.git(&["ls-tree", "-z", commit.as_str(), "--", &path]).await?;
        let link = entry.strip_circumfix("160000 commit ", &format!("\t{path}\0"));
        if let Some(commit) = link {
            ensure!(
                is_local(&mirror.address) || !is_local(&repository),
                "the submodule {place} is at {repository}, a path on the node; give it an address"
            );
            found.push((place, Source { repository, commit: commit.parse()?, reference: None }));
        }
    }

    // Otherwise a fork could have the daemon's credentials fetch it any repository that they can read.
    if trust == Trust::Untrusted && !found.is_empty() {
        let tip = mirror.fetch_default_branch().await.context("cannot see which submodules the default branch has")?;
        let known = declared(mirror, tip).await?;
        for (place, Source { repository, .. }) in &found {
            ensure!(
                known.iter().any(|(_, address)| address == repository),
                "the submodule {place} is at {repository}, and untrusted work gets only repositories that the default \
                 branch has as submodules"
            );
        }
    }
    Ok(found)
}

/// The path and the address of each entry in a revision's `.gitmodules`.
async fn declared(mirror: &Mirror, revision: &str) -> Result<Vec<(String, String)>> {
    if mirror.git(&["ls-tree", revision, "--", ".gitmodules"]).await?.is_empty() {
        return Ok(Vec::new());
    }
    let file = format!("{revision}:.gitmodules");
    let listing = mirror.git(&["config", "--no-includes", "--null", "--list", "--blob", &file]).await?;
    let settings: BTreeMap<_, _> = listing.split('\0').filter_map(|setting| setting.split_once('\n')).collect();
    let entry = |(key, path): (&&str, &&str)| {
        let address = settings.get(format!("{}.url", key.strip_suffix(".path")?).as_str())?;
        Some((path.trim_end_matches('/').to_owned(), resolve(&mirror.address, address)))
    };
    Ok(settings.iter().filter_map(entry).collect())
}

/// As in git, an address that starts with `./` or `../` is relative to that of the repository that names it.
fn resolve(parent: &str, address: &str) -> String {
    let (mut base, mut rest, mut separator) = (parent.trim_end_matches('/'), address, "/");
    while let Some((step @ ("." | ".."), after)) = rest.split_once('/') {
        if let Some(cut) = base.rfind(['/', ':']).filter(|_| step == "..") {
            (base, separator) = (&base[..cut], &base[cut..=cut]);
        }
        rest = after;
    }
    if rest == address { address.to_owned() } else { format!("{base}{separator}{rest}") }
}

/// Git takes `host:path` for SSH only if no slash comes before the colon.
fn is_local(address: &str) -> bool {
    address.split_once(':').is_none_or(|(start, _)| start == "file" || start.contains('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_addresses_follow_their_parent() {
        for (parent, address, resolved) in [
            ("https://host/org/a.git", "../b.git", "https://host/org/b.git"),
            ("https://host/org/a/", "../../other/b", "https://host/other/b"),
            ("git@host:a.git", "../b.git", "git@host:b.git"),
            ("/srv/a", "./inner", "/srv/a/inner"),
            ("/srv/a", "https://host/b", "https://host/b"),
        ] {
            assert_eq!(resolve(parent, address), resolved);
        }
    }

    #[test]
    fn paths_are_told_from_addresses() {
        assert_eq!(["/srv/a", "file:///srv/a", "a", "/srv/a:b"].map(is_local), [true; 4]);
        assert_eq!(["https://host/a", "git@host:a/b"].map(is_local), [false; 2]);
    }
}
