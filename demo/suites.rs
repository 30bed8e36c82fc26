//! Made-up suites, and the troubles that they have.

use fastrand::Rng;
use gfxboard::model::{AbortKind, FailureKind, Location, Report, Status, TestResult, Variant};

use crate::fleet::{COMMITS, ROCM_UPGRADE};

pub struct Circumstances<'a> {
    pub variant: &'a Variant,
    /// The commit's number on main or, for a pull request, its base's.
    pub commit: u32,
    pub pr: Option<u32>,
}

impl Circumstances<'_> {
    fn arch(&self) -> &str {
        self.variant.arch.as_str()
    }

    fn is_wave32(&self) -> bool {
        self.arch().starts_with("gfx1")
    }
}

type Verdict = fn(&str, &Circumstances<'_>, &mut Rng) -> TestResult;

pub fn run(suite: &str, at: &Circumstances<'_>, random: &mut Rng) -> Report {
    match (suite, at.arch(), at.commit) {
        ("device-ir", _, 20) => {
            return Report::aborted(AbortKind::BuildFailed, "ir/wave.h:41:9: error: unknown type name 'lane_t'");
        }
        ("debugger", "gfx1201", COMMITS) => return Report::aborted(AbortKind::InfraError, "The node has no /dev/kfd."),
        _ => {}
    }
    let (groups, cases, verdict): (&[&str], &[&str], Verdict) = match suite {
        "collectives" => (
            &["AllReduce", "AllGather", "Broadcast", "ReduceScatter", "SendRecv", "AllToAll"],
            &[
                "Float32",
                "Float16",
                "Bfloat16",
                "Fp8",
                "Int64",
                "InPlace",
                "Unaligned",
                "LargeBuffer",
                "Graph",
                "TwoStreams",
            ],
            collectives,
        ),
        "debugger" => (
            &["Breakpoint", "Watchpoint", "Step", "Registers", "Lanes", "CoreDump", "GridSync", "Displaced"],
            &[
                "Attach",
                "Run",
                "Continue",
                "Backtrace",
                "Print",
                "Fork",
                "ManyWaves",
                "Signal",
                "Detach",
                "PreciseMemory",
            ],
            debugger,
        ),
        "device-ir" => {
            (&["LaneMask", "Barrier", "Team"], &["Rank", "Size", "Sync", "Partial", "UpperHalf", "Nested"], device_ir)
        }
        _ => (&["Pipeline"], &["Thread", "Block", "Group"], pipeline),
    };
    let mut report = Report::default();
    for (group, case) in groups.iter().flat_map(|group| cases.iter().map(move |case| (group, case))) {
        let name = format!("{group}.{case}");
        let mut result = verdict(&name, at, random);
        if result.status.outcome().executed() {
            let usual = 20 + name.bytes().map(u32::from).sum::<u32>() * 37 % 900;
            let has_slowed = name == "AllReduce.LargeBuffer" && at.arch() == "gfx942" && at.commit >= COMMITS - 4;
            let usual = if has_slowed { 4 * usual + 600 } else { usual };
            result.duration_ms = Some(usual + random.u32(..usual / 8));
        }
        if result.status.failure_kind().is_some() {
            result.detail_mut().location = Some(Location { file: format!("test/{group}.cpp"), line: Some(88) });
            result.detail_mut().reproduce = format!("ROCR_VISIBLE_DEVICES=0 build/{suite} --gtest_filter={name}");
        }
        report.results.add(&name, group, result);
    }
    report
}

fn collectives(name: &str, at: &Circumstances<'_>, random: &mut Rng) -> TestResult {
    let has_fp8 = matches!(at.arch(), "gfx942" | "gfx950" | "gfx1201");
    if name.ends_with(".Fp8") && !has_fp8 {
        skip("This GPU has no FP8.")
    } else if name.ends_with(".Unaligned") && (12..17).contains(&at.commit) {
        fail(FailureKind::Assertion, "The last 3 elements differ from the reference.")
    } else if name.starts_with("AllToAll") && at.arch() == "gfx942" && at.pr == Some(102) {
        let address = random.u32(..);
        fail(FailureKind::Crash, &format!("Memory access fault by GPU node-2 on address 0x7f{address:08x}000."))
    } else if name == "SendRecv.TwoStreams" && at.arch() == "gfx942" && random.f32() < 0.3 {
        let mut result = fail(FailureKind::Timeout, "It printed nothing for 120 s.");
        result.add_retry(TestResult::new(Status::Pass));
        result
    } else {
        TestResult::new(Status::Pass)
    }
}

fn debugger(name: &str, at: &Circumstances<'_>, _: &mut Rng) -> TestResult {
    if name.starts_with("GridSync") && at.arch() == "gfx1100" {
        skip("Cooperative launches cannot be debugged on this GPU.")
    } else if at.arch() == "gfx1030" && !name.starts_with("Breakpoint") {
        skip("The debugger cannot stop this GPU's waves.")
    } else if name.starts_with("Displaced") && at.arch() == "gfx950" && at.commit >= ROCM_UPGRADE {
        skip("Displaced stepping is off in this ROCm.")
    } else if name == "Watchpoint.PreciseMemory" && at.is_wave32() {
        TestResult::new(Status::Xfail)
    } else if name == "CoreDump.ManyWaves" && at.arch() == "gfx90a" && at.commit >= ROCM_UPGRADE {
        fail(FailureKind::Timeout, "No prompt came within 60 s of `generate-core-file`.")
    } else {
        TestResult::new(Status::Pass)
    }
}

fn device_ir(name: &str, at: &Circumstances<'_>, _: &mut Rng) -> TestResult {
    if name.ends_with(".UpperHalf") && at.is_wave32() {
        skip("It needs 64 lanes.")
    } else if name.ends_with(".Partial") && at.is_wave32() && at.commit >= COMMITS - 3 {
        fail(FailureKind::Assertion, "Expected equality of these values:\n  active_lanes(mask)\n    Which is: 64\n  32")
    } else if name == "LaneMask.Nested" && at.variant.is_emulated() && at.commit >= 25 {
        fail(FailureKind::Assertion, "Lane 32 read rank 0.")
    } else {
        TestResult::new(Status::Pass)
    }
}

fn pipeline(_: &str, at: &Circumstances<'_>, _: &mut Rng) -> TestResult {
    if at.arch().starts_with("gfx") { skip("Unsupported with HIP compilers.") } else { TestResult::new(Status::Pass) }
}

fn skip(reason: &str) -> TestResult {
    TestResult::new(Status::Skip).with_message(reason)
}

fn fail(kind: FailureKind, message: &str) -> TestResult {
    TestResult::new(Status::Fail(kind)).with_message(message)
}
