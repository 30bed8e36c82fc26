//! Shows a job's progress on standard error.

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use gfxboard::model::Outcome;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::runner::{Lines, Progress};
use crate::summary::inert;

const TICK: Duration = Duration::from_millis(250);

/// Prints each stage and each failure. A terminal also gets a line that shows what is running.
pub struct Live {
    status: ProgressBar,
    /// The log's unfinished line, if the whole log is shown.
    log: Option<Mutex<Lines>>,
}

impl Live {
    pub fn new(whole_log: bool) -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {pos} done  {wide_msg}");
        let status = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
        status.enable_steady_tick(TICK);
        Self { status: status.with_finish(ProgressFinish::AndClear), log: whole_log.then(Mutex::default) }
    }

    pub fn show(&self, progress: Progress<'_>) {
        match (progress, &self.log) {
            (Progress::Output(bytes), Some(lines)) => {
                self.print(&lines.lock().unwrap_or_else(PoisonError::into_inner).feed(bytes));
            }
            (Progress::Stage(stage), None) => {
                self.status.set_message("");
                self.print(&[stage.to_owned()]);
            }
            (Progress::Started(name), _) => self.status.set_message(inert(name).into_owned()),
            (Progress::Finished(name, status), log) => {
                self.status.inc(1);
                if status.outcome() == Outcome::Fail && log.is_none() {
                    self.print(&[format!("  failed: {name}")]);
                }
            }
            (Progress::Output(_) | Progress::Stage(_) | Progress::Mishap(_), _) => {}
        }
    }

    fn print(&self, lines: &[String]) {
        // A job goes on when nobody is reading.
        self.status.suspend(|| lines.iter().try_for_each(|line| writeln!(io::stderr(), "{}", inert(line))).ok());
    }
}
