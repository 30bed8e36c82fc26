//! Follows one launch of a framework: what is running, and whether it has run for too long.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::time::Duration;

use gfxboard::report::{CappedText, limits};
use gfxboard::suite::{Emulator, Limit, TestStep};
use tokio::time::Instant;

use super::drivers::{Driver, Request, Schedule, Sign, Unit};
use super::job::Progress;
use super::log::{Lines, Log};
use super::shell::Watcher;

const DEFAULT_SILENCE: Limit = Limit::minutes(30);
/// How much longer than a case may take a command may be silent, so that the more precise limit comes first.
const SILENCE_MARGIN: Duration = Duration::from_mins(1);
/// How long a framework gets to act on a case's limit by itself.
const FRAMEWORK_MARGIN: Duration = Duration::from_secs(10);
/// How much of one test's output is stored, so that a test that prints without end cannot fill the disk.
const MOST_CASE_BYTES: usize = 64 << 20;
const MOST_RUNNING: usize = 1024;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub case: Option<Limit>,
    pub silence: Limit,
}

impl Limits {
    pub fn of(step: &TestStep, emulator: Option<&Emulator>) -> Self {
        let factor = emulator.and_then(|emulator| emulator.slowdown).map_or(1, u8::from);
        let silence = step.silence_timeout.or(step.case_timeout.map(|limit| limit.plus(SILENCE_MARGIN)));
        Self {
            case: step.case_timeout.map(|limit| limit.times(factor)),
            silence: silence.unwrap_or(DEFAULT_SILENCE).times(factor),
        }
    }
}

/// Which limit a launch broke.
#[derive(Debug, Clone, Copy)]
pub enum Overrun {
    Case(Limit),
    Silence(Limit),
}

/// What the console showed up to its end or, if the launch was stopped, up to that moment.
pub struct Seen {
    /// Whether a list was asked for, and no test has run in spite of that.
    pub is_list: bool,
    pub listed: Vec<String>,
    /// How many times the framework started.
    pub starts: usize,
    pub gave_up: bool,
    pub finished: HashSet<String>,
    /// The units that had started and not finished, oldest first.
    pub running: Vec<(String, Instant)>,
    pub fixture: Option<String>,
    /// Which limit was nearest when the launch was stopped.
    pub overrun: Option<Overrun>,
    /// What was printed since the running units began or, with none, since the last one ended.
    pub output: CappedText,
}

pub struct Watch<'a, 'log> {
    driver: &'a mut dyn Driver,
    log: &'a mut Log<'log>,
    limits: Limits,
    wants_list: bool,
    lines: Lines,
    console: BufWriter<File>,
    case_bytes: usize,
    start: Instant,
    last_output: Instant,
    seen: Seen,
}

impl<'a, 'log> Watch<'a, 'log> {
    pub fn new(
        driver: &'a mut dyn Driver,
        log: &'a mut Log<'log>,
        request: Request<'_>,
        limits: Limits,
        console: File,
    ) -> Self {
        let wants_list = matches!(request, Request::List);
        let seen = Seen {
            is_list: wants_list,
            listed: Vec::new(),
            starts: 0,
            gave_up: false,
            finished: HashSet::new(),
            running: Vec::new(),
            fixture: None,
            overrun: None,
            output: CappedText::new(limits::OUTPUT_BYTES),
        };
        let (lines, console, start) = (Lines::default(), BufWriter::new(console), Instant::now());
        Self { driver, log, limits, wants_list, lines, console, case_bytes: 0, start, last_output: start, seen }
    }

    pub fn finish(mut self) -> io::Result<Seen> {
        if let Some(line) = self.lines.rest() {
            self.line(&line)?;
        }
        self.console.flush()?;
        Ok(self.seen)
    }

    fn line(&mut self, line: &str) -> io::Result<()> {
        if self.wants_list && self.seen.running.is_empty() && self.seen.listed.len() < limits::RESULTS {
            self.seen.listed.extend(self.driver.read_listed(line));
        }
        if self.seen.overrun.is_some() {
            // A framework that is being stopped may give verdicts that no test has earned.
        } else if let Some(sign) = self.driver.read(line) {
            self.seen.is_list &= !matches!(sign, Sign::Started(_));
            // The line that shows a start may also say why it failed.
            if sign == Sign::Began {
                self.seen.output.push_line(line);
            }
            self.heed(sign);
            self.case_bytes = 0;
            return writeln!(self.console, "{line}");
        } else if self.case_bytes < MOST_CASE_BYTES {
            self.case_bytes += line.len() + 1;
            writeln!(self.console, "{line}")?;
        }
        self.seen.output.push_line(line);
        Ok(())
    }

    fn heed(&mut self, sign: Sign) {
        match sign {
            Sign::Began => self.seen.starts += 1,
            Sign::GaveUp => self.seen.gave_up = true,
            Sign::Started(name) => self.start(name),
            Sign::Finished(name, status) => {
                // lit lists its tests by pretending to run them.
                if !self.seen.is_list {
                    self.log.tell(Progress::Finished(&name, status));
                }
                self.end(name);
            }
            Sign::Script(next) => {
                if let Some((script, _)) = self.seen.running.first() {
                    self.end(script.clone());
                }
                if let Some(script) = next {
                    self.start(script);
                }
            }
            Sign::Fixture(fixture) => self.seen.fixture = fixture,
        }
    }

    fn start(&mut self, name: String) {
        let Seen { running, output, .. } = &mut self.seen;
        if running.is_empty() {
            output.clear();
        }
        // MPI ranks, and a test that runs itself again in a child, announce one test several times.
        if running.len() < MOST_RUNNING && running.iter().all(|(other, _)| *other != name) {
            self.log.tell(Progress::Started(&name));
            running.push((name, Instant::now()));
        }
    }

    fn end(&mut self, name: String) {
        let Seen { running, output, finished, .. } = &mut self.seen;
        let Some(place) = running.iter().position(|(other, _)| *other == name) else { return };
        match self.driver.traits().schedule {
            // Whatever started later was this test's child.
            Schedule::OneAtATime => running.truncate(place),
            Schedule::Parallel | Schedule::Unannounced => drop(running.remove(place)),
        }
        if running.is_empty() {
            output.clear();
        }
        finished.insert(name);
    }

    fn nearest_limit(&self) -> (Instant, Overrun) {
        let silence = (self.last_output + self.limits.silence.duration(), Overrun::Silence(self.limits.silence));
        let margin = if self.driver.traits().times_cases { FRAMEWORK_MARGIN } else { Duration::ZERO };
        let oldest = self.seen.running.first().map(|(_, start)| *start);
        let case = oldest.or((self.driver.traits().unit == Unit::Command).then_some(self.start)).zip(self.limits.case);
        let case = case.map(|(start, limit)| (start + limit.duration() + margin, Overrun::Case(limit)));
        case.filter(|(deadline, _)| *deadline <= silence.0).unwrap_or(silence)
    }
}

impl Watcher for Watch<'_, '_> {
    fn stdout(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.last_output = Instant::now();
        self.lines.feed(bytes).iter().try_for_each(|line| self.line(line))?;
        if self.seen.is_list { Ok(()) } else { self.log.write(bytes) }
    }

    fn deadline(&self) -> Option<Instant> {
        Some(self.nearest_limit().0)
    }

    fn stopping(&mut self) {
        self.seen.overrun = Some(self.nearest_limit().1);
    }
}
