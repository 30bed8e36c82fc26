//! Build steps: skipping one whose inputs are unchanged, and finding the first errors of one that fails.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use gfxboard::model::{Abort, AbortKind};
use gfxboard::suite::{BuildFailure, BuildStep};
use regex::Regex;
use walkdir::WalkDir;

use super::fingerprint::Fingerprint;
use super::log::{Lines, Log};
use super::process::Ending;
use super::shell::{self, Command, Exit, Shell, Stop, Watcher};
use super::variables;

const EXCERPT_LINES: usize = 40;
/// The lines before an error say which file included which, and in which function.
const LINES_BEFORE_ERROR: usize = 4;
const EXCERPT_LINE_BYTES: usize = 400;

/// Runs the build's step at `index`, and returns why the job cannot go on, if so.
pub async fn run(
    index: usize,
    step: &BuildStep,
    shell: &Shell,
    build_dir: &Path,
    log: &mut Log<'_>,
) -> io::Result<Option<Abort>> {
    let title = step.name.as_ref().map_or_else(|| "the build".to_owned(), |name| format!("the build step `{name}`"));
    // It says what the inputs were when the step last succeeded.
    let (stamp, inputs) = (build_dir.join(format!(".gfxboard-stamp-{index}")), fingerprint(step, shell));
    if inputs.is_some() && fs::read_to_string(&stamp).ok() == inputs {
        log.stage(&format!("Reusing {title}"))?;
        return Ok(None);
    }

    log.stage(&format!("Running {title}"))?;
    let command = Command::strict(&step.run);
    log.note(&command.to_string())?;
    // A step that fails halfway has spoilt what the last one made.
    fs::write(&stamp, "")?;
    let mut watch = Watch { log, lines: Lines::default(), excerpt: Excerpt::default() };
    let exit = shell.execute(&command, &mut watch).await?;
    watch.lines.rest().iter().for_each(|line| watch.excerpt.add(line));

    let how = match exit {
        Exit { stopped: None, ending: Ending::SUCCESS } => {
            return fs::write(&stamp, inputs.unwrap_or_default()).map(|()| None);
        }
        Exit { stopped: Some(Stop::Cancelled), .. } => return Ok(Some(shell::cancelled())),
        Exit { stopped: Some(_), .. } => format!("was still going at the job's limit of {}", shell.job_limit),
        Exit { ending, .. } => ending.to_string(),
    };
    let kind = if step.on_failure == BuildFailure::InfraError || exit.lacks_program() {
        AbortKind::InfraError
    } else {
        AbortKind::BuildFailed
    };
    let lines: Vec<_> = [format!("{title} {how}")].into_iter().chain(watch.excerpt.lines).collect();
    Ok(Some(Abort { kind, message: lines.join("\n") }))
}

/// Of a step's command and inputs. There is none for a step that names no inputs, or one that is not there.
fn fingerprint(step: &BuildStep, shell: &Shell) -> Option<String> {
    if step.inputs.is_empty() {
        return None;
    }
    let mut inputs = Fingerprint::default();
    inputs.add(step.run.as_str());
    let words = step.run.as_str().split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.for_each(|word| inputs.add(shell.get(word)));
    inputs.add(shell.own_variables().filter(|(name, _)| *name != variables::TEMP_DIR).collect::<Vec<_>>());
    for input in &step.inputs {
        let mut roots = glob::glob(&absolute_glob(input, shell)?).ok()?.peekable();
        roots.peek()?;
        for root in roots {
            for entry in WalkDir::new(root.ok()?).follow_links(true).sort_by_file_name() {
                inputs.add_file(entry.ok()?.path());
            }
        }
    }
    Some(inputs.finish())
}

/// Roots an input in the variable that it starts with, or else in the source.
fn absolute_glob(input: &str, shell: &Shell) -> Option<String> {
    let (variable, rest) = match input.strip_prefix('$') {
        Some(input) => input.split_once('/').unwrap_or((input, "")),
        None => (variables::SOURCE_DIR, input),
    };
    let root = Path::new(shell.get(variables::SOURCE_DIR)?).join(shell.get(variable)?);
    let root = PathBuf::from(glob::Pattern::escape(root.to_str()?));
    if rest.is_empty() { root } else { root.join(rest) }.into_os_string().into_string().ok()
}

struct Watch<'a, 'log> {
    log: &'a mut Log<'log>,
    lines: Lines,
    excerpt: Excerpt,
}

impl Watcher for Watch<'_, '_> {
    fn stdout(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.lines.feed(bytes).iter().for_each(|line| self.excerpt.add(line));
        self.log.write(bytes)
    }
}

/// The lines from the first error on or, until there is one, the latest.
#[derive(Default)]
struct Excerpt {
    lines: VecDeque<String>,
    found_error: bool,
}

impl Excerpt {
    fn add(&mut self, line: &str) {
        static ERROR: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(^|[: ])error( #[0-9]+(-D)?)?: |^CMake Error|undefined reference to").expect("a valid pattern")
        });

        if !self.found_error && ERROR.is_match(line) {
            self.found_error = true;
            self.lines.drain(..self.lines.len().saturating_sub(LINES_BEFORE_ERROR));
        }
        if self.lines.len() == EXCERPT_LINES {
            if self.found_error {
                return;
            }
            self.lines.pop_front();
        }
        self.lines.push_back(line[..line.floor_char_boundary(EXCERPT_LINE_BYTES)].to_owned());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excerpt(error: &str) -> VecDeque<String> {
        let mut excerpt = Excerpt::default();
        (0..100).for_each(|n| excerpt.add(&format!("c++ -Werror -c error_codes_{n}.cpp")));
        excerpt.add(error);
        (0..100).for_each(|n| excerpt.add(&format!("later.cpp:{n}: note")));
        excerpt.lines
    }

    #[test]
    fn the_first_error_outlasts_what_follows() {
        for error in ["a.cpp:3:1: error: static assertion failed", "a.cu(3): error #20: x", "CMake Error at a:1 (b):"] {
            assert_eq!(excerpt(error)[LINES_BEFORE_ERROR], error);
        }
    }

    #[test]
    fn without_an_error_the_end_is_kept() {
        assert_eq!(excerpt("nothing wrong").back().unwrap(), "later.cpp:99: note");
    }
}
