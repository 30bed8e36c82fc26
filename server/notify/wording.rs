//! Notifications in words. Whatever came from a report, a commit or a node goes through `quote`.

use std::collections::BTreeSet;

use gfxboard::api::{Event, Incident, IncidentSighting, News, Notification};
use gfxboard::judge::bisect::Culprit;

const NAMED: usize = 5;
const LONGEST_QUOTE: usize = 200;

type Quote = fn(&str) -> String;

pub(super) fn plain(notification: &Notification) -> String {
    lines(notification, one_line).join("\n")
}

/// Slack acts on nothing inside backticks but `&`, `<` and `>`, and has no way to escape a backtick.
pub(super) fn slack(notification: &Notification) -> String {
    let text = lines(notification, |text| format!("`{}`", one_line(text).replace('`', "'"))).join("\n");
    format!("{}\n<{}|Open in gfxboard>", escape(&text), escape(&notification.url))
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn one_line(text: &str) -> String {
    let words: Vec<_> =
        text.split(|c: char| c.is_control() || c.is_whitespace()).filter(|word| !word.is_empty()).collect();
    let line = words.join(" ");
    match line.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None if line.is_empty() => "…".to_owned(),
        None => line,
    }
}

/// The first few of `count` things.
fn some(things: impl IntoIterator<Item = impl AsRef<str>>, count: usize, quote: Quote) -> String {
    let named: Vec<_> = things.into_iter().take(NAMED).map(|thing| quote(thing.as_ref())).collect();
    let rest = count.saturating_sub(named.len());
    if rest == 0 { named.join(", ") } else { format!("{} and {rest} more", named.join(", ")) }
}

fn lines(Notification { event, project, simulated, news, .. }: &Notification, quote: Quote) -> Vec<String> {
    let project = format!("{}{}", quote(project.as_str()), if *simulated { " (simulated data)" } else { "" });
    match news {
        News::Incident(incident) => incident_lines(*event, &project, incident, quote),
        News::Quarantine { node, arch, gpus } => {
            let (node, arch, gpus) = (quote(node.as_str()), quote(arch.as_str()), some(gpus, gpus.len(), quote));
            vec![format!("GPU quarantined: {gpus} ({arch}) on {node}, which runs jobs of {project}.")]
        }
        News::KnownIssue(issue) => vec![
            format!("A known issue of {project} expires on {}.", issue.expires_at.strftime("%F at %H:%M UTC")),
            format!(
                "It covers {} in {}, and is owned by {}: {}",
                quote(&issue.test.to_string()),
                quote(issue.suite.as_str()),
                quote(&issue.owner),
                quote(&issue.link.to_string())
            ),
        ],
        News::Trial { by } => vec![format!("{} is trying out this destination of {project}.", quote(by))],
    }
}

fn incident_lines(event: Event, project: &str, incident: &Incident, quote: Quote) -> Vec<String> {
    let Incident { kind, branch, signature, culprit, sightings, .. } = incident;
    let heading = match (event, kind) {
        (Event::CulpritFound, _) => "Culprit found",
        (Event::Mended, Event::CoverageLost) => "Coverage is back",
        (Event::Mended, Event::Stale) => "Running again",
        (Event::Mended, _) => "Mended",
        (_, Event::CoverageLost) => "Coverage lost",
        (_, Event::Stale) => "Gone stale",
        _ => "Broken",
    };
    let list = |part: fn(&IncidentSighting) -> String| {
        let distinct: BTreeSet<_> = sightings.iter().map(part).collect();
        some(&distinct, distinct.len(), quote)
    };
    let (suites, variants) = (list(|it| it.suite.to_string()), list(|it| it.variant.to_string()));
    let mut lines = vec![format!("{heading} in {project}, branch {}: {suites} on {variants}", quote(branch.as_str()))];
    let (Some(first), Some(widest)) = (sightings.first(), sightings.iter().max_by_key(|it| it.tests.count)) else {
        return lines;
    };

    if *kind != Event::Stale {
        let count = usize::try_from(widest.tests.count).unwrap_or(usize::MAX);
        lines.push(format!("Tests ({count}): {}", some(&widest.tests.names, count, quote)));
    }
    lines.extend(signature.iter().map(|signature| format!("Cause: {}", quote(signature))));
    let (seen, mended) = (first.run.commit.short(), sightings.iter().find_map(|it| it.mended_in.as_ref()));
    lines.push(match (mended.filter(|_| event == Event::Mended), culprit, &first.last_good) {
        (Some(run), ..) => format!("As of {}.", run.commit.short()),
        (None, Some(Culprit { commit, submodule }), _) => format!(
            "Culprit: {}{}, by {}: {}",
            commit.id.short(),
            submodule.as_ref().map_or_default(|path| format!(" in {}", quote(path))),
            quote(&commit.author),
            quote(&commit.subject)
        ),
        (None, None, Some(good)) => format!("First seen at {seen}, and not at {}.", good.short()),
        (None, None, None) => format!("No test has executed since {}, at {seen}.", first.run.ran_at.strftime("%F")),
    });
    lines
}
